#include "netcdf_common.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void check(file_t file, int status)
{
    if (status != NC_NOERR)
        die("%s: %s%s", file.path, nc_strerror(status),
            status == NC_EHDFERR ? " (a damaged or truncated file, or a full disk)" : "");
}

static double padded(double bytes)
{
    return 4 * ceil(bytes / 4);
}

/* What a list of attributes takes in a classic header whose counts are `word` bytes long. */
static double attribute_bytes(file_t file, int variable, double word)
{
    int count = 0;
    double bytes = 4 + word;
    check(file, nc_inq_varnatts(file.id, variable, &count));
    for (int j = 0; j < count; j++) {
        char name[NC_MAX_NAME + 1];
        nc_type type = NC_NAT;
        size_t size = 0, length = 0;
        check(file, nc_inq_attname(file.id, variable, j, name));
        check(file, nc_inq_att(file.id, variable, name, &type, &length));
        check(file, nc_inq_type(file.id, type, nullptr, &size));
        bytes += 4 + 2 * word + padded((double)strlen(name)) + padded((double)(length * size));
    }
    return bytes;
}

/* netCDF-C reads the missing end of a classic file as zeros, so the least size that the format allows is
 * compared with the file's. */
static void check_whole(file_t file)
{
    int format = 0, dimensions = 0, count = 0, unlimited = -1, in_records = 0;
    check(file, nc_inq_format(file.id, &format));
    if (format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC)
        return;
    check(file, nc_inq(file.id, &dimensions, &count, nullptr, &unlimited));
    const double word = format == NC_FORMAT_CDF5 ? 8 : 4, offset = format == NC_FORMAT_CLASSIC ? 4 : 8;
    double bytes = 12 + 3 * word + attribute_bytes(file, NC_GLOBAL, word), record_padding = 0;
    for (int id = 0; id < dimensions; id++)
        bytes += 2 * word + padded((double)strlen(dimension_name(file, id)));
    for (int id = 0; id < count; id++) {
        const variable_t variable = variable_of(file, id);
        size_t size = 0;
        check(file, nc_inq_type(file.id, variable.type, nullptr, &size));
        const double values = (double)slice(&variable, "").inner * (double)size;
        const bool has_records = variable.rank > 0 && variable.dimensions[0] == unlimited && values > 0;
        const double records = has_records ? (double)variable.shape[0] : 1;
        bytes += 4 + (3 + variable.rank) * word + offset + padded((double)strlen(variable.name)) +
                 attribute_bytes(file, id, word) + (has_records ? values : padded(values));
        record_padding += has_records ? records * padded(values / records) - values : 0;
        in_records += has_records;
    }
    bytes += in_records > 1 ? record_padding : 0; /* a lone variable's records are not padded */
    struct stat info;
    if (stat(file.path, &info) == 0 && padded((double)info.st_size) < bytes)
        die("%s is truncated: it declares %.0f bytes and has %.0f", file.path, bytes, (double)info.st_size);
}

file_t open_netcdf(const char *path)
{
    file_t file = {0, path};
    char resolved[PATH_MAX]; /* netCDF-C would fetch a path that reads as a URL */
    check(file, realpath(path, resolved) ? NC_NOERR : errno);
    const int status = nc_open(resolved, NC_NOWRITE, &file.id);
    if (status != NC_NOERR)
        refuse_foreign(path);
    if (status == EINVAL)
        die("%s: the header is damaged", path);
    check(file, status);
    check_whole(file);
    return file;
}

variable_t variable_of(file_t file, int id)
{
    variable_t variable = {file, id};
    check(file, nc_inq_var(file.id, id, variable.name, &variable.type, &variable.rank, nullptr, nullptr));
    if (variable.rank >= MOST_DIMENSIONS)
        die("%s: %s has %d dimensions, and the limit is %d", file.path, variable.name, variable.rank,
            MOST_DIMENSIONS - 1);
    check(file, nc_inq_vardimid(file.id, id, variable.dimensions));
    double cells = 1;
    for (int axis = 0; axis < variable.rank; axis++) {
        check(file, nc_inq_dimlen(file.id, variable.dimensions[axis], variable.shape + axis));
        cells *= (double)(variable.shape[axis] ? variable.shape[axis] : 1);
    }
    if (cells > 1e17)
        die("%s: %s declares %.3g values, which is beyond any memory", file.path, variable.name, cells);
    return variable;
}

const char *dimension_name(file_t file, int dimension)
{
    char name[NC_MAX_NAME + 1];
    check(file, nc_inq_dimname(file.id, dimension, name));
    return text("%s", name);
}

const char *text_attribute(file_t file, int variable, const char *name)
{
    nc_type type = NC_NAT;
    size_t length = 0;
    if (variable < NC_GLOBAL || nc_inq_att(file.id, variable, name, &type, &length) != NC_NOERR)
        return "";
    if (type == NC_CHAR) {
        char *value = NEW(char, (int64_t)length + 1);
        check(file, nc_get_att_text(file.id, variable, name, value));
        return value;
    }
    const char *joined = "";
    if (type == NC_STRING) {
        char **values = NEW(char *, (int64_t)length);
        check(file, nc_get_att_string(file.id, variable, name, values));
        for (size_t j = 0; j < length; j++)
            joined = text("%s%s%s", joined, j ? "\n" : "", values[j] ? values[j] : "");
        check(file, nc_free_string(length, values));
    }
    return joined;
}

const char *text_of(file_t file, const char *variable, const char *name)
{
    const variable_t found = variable_named(file, variable);
    return text_attribute(found.file, found.id, name);
}

bool lists(const char *list, const char *name)
{
    for (const char *word = list; *word; word += strspn(word, " \n")) {
        const size_t length = strcspn(word, " \n");
        if (length == strlen(name) && strncmp(word, name, length) == 0)
            return true;
        word += length;
    }
    return false;
}

bool is_latitude(const char *units)
{
    return lists("degrees_north degree_north degrees_N degree_N degreesN degreeN", units);
}

bool is_longitude(const char *units)
{
    return lists("degrees_east degree_east degrees_E degree_E degreesE degreeE", units);
}

slicing_t slice(const variable_t *variable, const char *clock)
{
    slicing_t slicing = {-1, 1, 1, 1};
    for (int axis = 0; axis < variable->rank; axis++) {
        if (slicing.axis < 0 && *clock &&
            strcmp(dimension_name(variable->file, variable->dimensions[axis]), clock) == 0)
            slicing = (slicing_t){axis, slicing.inner, (int64_t)variable->shape[axis], 1};
        else
            slicing.inner *= (int64_t)variable->shape[axis];
    }
    return slicing;
}

void select_steps(const variable_t *variable, int axis, int64_t first, int64_t count, size_t *corner,
                  size_t *edges)
{
    for (int j = 0; j < variable->rank; j++) {
        corner[j] = j == axis ? (size_t)first : 0;
        edges[j] = j == axis ? (size_t)count : variable->shape[j];
    }
}

double *coordinates_of(file_t file, const char *name, int64_t length)
{
    const variable_t variable = variable_named(file, name);
    if (variable.id < 0 || slice(&variable, "").inner != length || length > 1 << 24)
        return nullptr;
    double *values = NEW(double, length);
    return nc_get_var_double(variable.file.id, variable.id, values) == NC_NOERR ? values : nullptr;
}
