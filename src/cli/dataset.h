/* Data from any kind of file, as snapshots of decoded values with NaN in the gaps. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "arguments.h"

typedef struct {
    const char *name, *units;
    int64_t first, pixels;
    int64_t dimensions, shape[3]; /* of its grid; 0 for a table */
    const char *axes[3];
    uint8_t periodic[3];
    double lower, upper;
} field_t;

/* What to read, and what for. */
typedef struct {
    const arguments_t *arguments;
    const char *const *paths;
    int path_count;
    const char *const *names; /* of the variables or columns; none lets the reader choose */
    int name_count;
    int channels; /* that images must have; 0 for as many as they do */
    bool is_mask;
    const char *beside; /* an output, in whose folder large data may be kept */
} request_t;

typedef struct dataset dataset_t;

/* Results for some snapshots, laid out like the data. */
typedef struct {
    int64_t first, count;
    const void *filled, *errors;
    const uint8_t *flags;
} block_t;

typedef struct {
    const char *name;
    void (*read)(dataset_t *data);
    /* Takes the staged outputs, `errors` perhaps NULL, and tells whether `write` needs errors and flags. */
    bool (*prepare)(dataset_t *data, const char *staged, const char *errors);
    void (*write)(dataset_t *data, const block_t *block); /* in order, from the first snapshot to the last */
} format_t;

extern const format_t netcdf_format, table_format, image_format;

struct dataset {
    request_t request;
    const format_t *format;
    void *source; /* the format's own */
    int64_t snapshots, pixels;
    gkl_type_t type;
    void *values;
    bool spilled;       /* `values` is a file */
    int64_t most_modes; /* 0 unless the memory limits them */
    int64_t field_count;
    field_t *fields;
    double *times;                                                /* in days; NULL for the snapshots' order */
    const char **snapshot_names, **snapshot_paths, **pixel_names; /* may be NULL */
    const char *snapshot_axis;
};

/* By the path's extension; NULL if that says nothing. */
const format_t *format_of(const char *path);

/* By the extension, or else by the first bytes. */
const format_t *format_to_read(const char *path);

/* Notes the files as inputs, and dies unless they are of one format. */
const format_t *input_format(const char *const *paths, int count);

/* Whether a NetCDF file's history says that this command wrote it. */
bool is_own_output(const char *path);

/* Dies if two NetCDF files give different coordinates to an axis of the field. */
void check_same_axes(const char *path, const char *model_path, const field_t *field);

/* Reads the files, and applies --mask. */
dataset_t *read_dataset(request_t request);

/* For readers: makes room for the values once the sizes and the type are set, or refuses them. */
void reserve_values(dataset_t *data);

/* Lets go of the pages of a dataset that is kept in a file. */
void shed_pages(const dataset_t *data);

/* For readers: appends a field without a grid. `fields` must have room. */
field_t *add_field(dataset_t *data, const char *name, int64_t pixels);

/* The names of the variables or columns, a line each, that this command left in a basis's note; else "". */
const char *basis_names(const gkl_basis_t *basis);

gkl_ensemble_t *make_ensemble(const dataset_t *data);

/* Dies unless the basis was made from data like this. */
void check_basis_suits(const gkl_basis_t *basis, const dataset_t *data);

/* Such as "144 x 216". */
const char *shape_text(int64_t dimensions, const int64_t *shape, int64_t pixels);

/* The same for one of a basis's variables, without its axes of length 1. */
const char *basis_shape(const gkl_basis_t *basis, int64_t variable);

#endif
