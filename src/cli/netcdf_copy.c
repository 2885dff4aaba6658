/* Carrying what is not filled from one NetCDF file to another. */
#include "netcdf_common.h"

#include <string.h>
#include <time.h>

void put_text(file_t file, int variable, const char *name, const char *value)
{
    if (*value)
        check(file, nc_put_att_text(file.id, variable, name, strlen(value), value));
}

void put_history(file_t to, const char *earlier, const arguments_t *arguments)
{
    char stamp[32];
    struct tm now;
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(nullptr)}, &now));
    put_text(to, NC_GLOBAL, "history",
             text("%s%s%s: %s (version %s)", earlier, *earlier ? "\n" : "", stamp, arguments->line,
                  gkl_version()));
}

bool is_own_output(const char *path)
{
    const file_t file = open_netcdf(path);
    const bool own = strstr(text_attribute(file, NC_GLOBAL, "history"), "Z: gappykl ");
    check(file, nc_close(file.id));
    return own;
}

void copy_attributes(file_t from, int variable, file_t to, int copy, const char *except)
{
    int count = 0;
    check(from, nc_inq_varnatts(from.id, variable, &count));
    for (int j = 0; j < count; j++) {
        char name[NC_MAX_NAME + 1];
        nc_type type = NC_NAT;
        check(from, nc_inq_attname(from.id, variable, j, name));
        check(from, nc_inq_atttype(from.id, variable, name, &type));
        if (lists(except, name))
            continue;
        const int status =
            type > NC_MAX_ATOMIC_TYPE ? NC_EBADTYPE : nc_copy_att(from.id, variable, name, to.id, copy);
        if (status == NC_EBADTYPE || status == NC_ENAMEINUSE || status == NC_EBADNAME)
            remark("the attribute %s is not copied: %s", name, nc_strerror(status));
        else
            check(to, status);
    }
}

int define_like(const variable_t *variable, file_t to, const char *name, nc_type type, const char *leading)
{
    int dimensions[MOST_DIMENSIONS], rank = 0, id = 0;
    if (leading)
        check(to, nc_inq_dimid(to.id, leading, dimensions + rank++));
    for (int axis = 0; axis < variable->rank; axis++)
        check(to, nc_inq_dimid(to.id, dimension_name(variable->file, variable->dimensions[axis]),
                               dimensions + rank++));
    check(to, nc_def_var(to.id, name, type, rank, dimensions, &id));
    return id;
}

void copy_values(const variable_t *variable, const char *clock, file_t to, int copy, int64_t offset)
{
    const file_t from = variable->file;
    const int time_axis = slice(variable, clock).axis;
    const int64_t rows = variable->rank ? (int64_t)variable->shape[0] : 1, cells = slice(variable, "").inner;
    if (cells == 0)
        return;
    size_t size = 0, corner[MOST_DIMENSIONS], edges[MOST_DIMENSIONS];
    check(from, nc_inq_type(from.id, variable->type, nullptr, &size));
    const int64_t batch = least(most((1 << 24) / (cells / rows * (int64_t)size), 1), rows);
    void *values = allocate(batch * (cells / rows), size);
    for (int64_t first = 0; first < rows; first += batch) {
        const int64_t count = least(batch, rows - first);
        select_steps(variable, 0, first, count, corner, edges);
        check(from, nc_get_vara(from.id, variable->id, corner, edges, values));
        if (time_axis >= 0)
            corner[time_axis] += (size_t)offset;
        check(to, nc_put_vara(to.id, copy, corner, edges, values));
        if (variable->type == NC_STRING)
            check(from, nc_free_string((size_t)(count * (cells / rows)), values));
    }
    release(values);
}
