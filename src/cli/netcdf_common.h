/* What the NetCDF reader and writers share. */
#ifndef CLI_NETCDF_COMMON_H
#define CLI_NETCDF_COMMON_H

#include "dataset.h"

#include <netcdf.h>

enum { MOST_DIMENSIONS = 16 };

/* An open file, or a group in one. */
typedef struct {
    int id;
    const char *path;
} file_t;

typedef struct {
    file_t file; /* its group */
    int id, rank, dimensions[MOST_DIMENSIONS];
    size_t shape[MOST_DIMENSIONS];
    nc_type type;
    char name[NC_MAX_NAME + 1];
} variable_t;

/* A variable's values as outer x steps x inner, where steps run along its time axis. */
typedef struct {
    int axis; /* -1 if it has none */
    int64_t outer, steps, inner;
} slicing_t;

/* One of the files of a series. */
typedef struct {
    const char *path;
    int64_t first, steps;
    double start;         /* its first time, in days */
    double scale, offset; /* from its times to those of the first file */
} part_t;

typedef struct {
    part_t *parts;
    int part_count;
    const char *group;           /* the path of the one that holds the fields */
    char clock[NC_MAX_NAME + 1]; /* the time dimension; "" if each file is one snapshot */
    bool *doubles;               /* for each field, whether it decodes to double */
    struct netcdf_writer *writer;
} series_t;

static inline bool is_numeric(nc_type type)
{
    return type != NC_CHAR && type < NC_STRING;
}

/* Dies, naming the file, unless the status is NC_NOERR. */
void check(file_t file, int status);

file_t open_netcdf(const char *path);
variable_t variable_of(file_t file, int id);

const char *dimension_name(file_t file, int dimension);

/* "" if the attribute is missing or is not text. */
const char *text_attribute(file_t file, int variable, const char *name);

/* The same for the variable that `variable_named` finds. */
const char *text_of(file_t file, const char *variable, const char *name);

/* The values of a coordinate variable, or NULL unless it has that many. */
double *coordinates_of(file_t file, const char *name, int64_t length);

/* Whether a list of names, separated by blanks, has this one. */
bool lists(const char *list, const char *name);

/* By their units. */
bool is_latitude(const char *units);
bool is_longitude(const char *units);

slicing_t slice(const variable_t *variable, const char *clock);

/* The corner and the edges of some steps of a variable. */
void select_steps(const variable_t *variable, int axis, int64_t first, int64_t count, size_t *corner,
                  size_t *edges);

/* netcdf_groups.c: a group and all those inside it, parents first. */
file_t *groups_of(file_t file, int *count);

/* The variables of all those groups. */
variable_t *variables_of(file_t file, int *count);

/* By an absolute or relative path. Its id is negative if there is none. */
file_t group_at(file_t file, const char *path);

const char *group_path(file_t group);

/* From the root, and without a leading slash. */
const char *variable_path(const variable_t *variable);

/* By a path, or else the nearest of that name, as in section 2.7 of CF. Its id is negative if there is none.
 */
variable_t variable_named(file_t file, const char *name);

/* The dimension of that name that a group sees, or -1. */
int dimension_named(file_t group, const char *name);

static inline bool same_variable(const variable_t *a, const variable_t *b)
{
    return a->file.id == b->file.id && a->id == b->id;
}

/* netcdf_choose.c: the paths of variables of one group. */
const char **choose_variables(file_t file, const request_t *request, int *count);

/* Whether it describes the grid: a coordinate, a bound or a cell measure. */
bool is_geometry(const variable_t *variable);

/* The name of the variable's time dimension, or "". */
const char *find_clock(const variable_t *variable, bool in_series);

/* netcdf_decode.c: how stored values become numbers and gaps. */
typedef struct {
    nc_type type; /* after _Unsigned */
    double markers[15];
    int marker_count;
    double lowest, highest, scale, offset;
    bool packed, is_double;
} decoding_t;

decoding_t decoding_of(const variable_t *variable);
void decode(const decoding_t *decoding, const void *stored, int64_t first, int64_t count, void *out,
            gkl_type_t type);

/* How the first file of a series counts time; NULL until it is read. */
typedef struct {
    const char *units, *calendar;
} reckoning_t;

/* netcdf_time.c: reads a file's times in days since one epoch, and sets its part. False if it has none. */
bool read_times(file_t file, const char *clock, reckoning_t *first, part_t *part, double *days);

/* A coordinate for the times of a whole series, as its `first` file would state them. */
int define_times(const dataset_t *data, file_t first, file_t to);
void put_times(const dataset_t *data, file_t to, int id);

/* netcdf_write.c */
bool prepare_netcdf(dataset_t *data, const char *staged, const char *errors);
void write_netcdf(dataset_t *data, const block_t *block);

/* netcdf_copy.c */
void copy_attributes(file_t from, int variable, file_t to, int copy, const char *except);

/* Defines the variable in a group of another file, on the dimensions of the same names, and returns its id.
 */
int define_like(const variable_t *variable, file_t to, const char *name, nc_type type, const char *leading);

/* Copies the values as they are stored, `offset` steps along the clock. */
void copy_values(const variable_t *variable, const char *clock, file_t to, int copy, int64_t offset);

void put_text(file_t file, int variable, const char *name, const char *value);

/* Appends the command to the history. */
void put_history(file_t to, const char *earlier, const arguments_t *arguments);

#endif
