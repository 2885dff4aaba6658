/* Reading a series of one or more NetCDF files. */
#include "netcdf_common.h"
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool wraps_round(file_t file, const char *name, int64_t length)
{
    const double *east = is_longitude(text_of(file, name, "units")) || lists("lon longitude", name)
                             ? coordinates_of(file, name, length)
                             : nullptr;
    const double step = east ? fabs(east[length - 1] - east[0]) / (double)(length - 1) : 0;
    return fabs(step * (double)length - 360) < step / 10;
}

/* The grid is the axes other than time that are longer than 1; past three, the slowest are merged. */
static void describe_field(const variable_t *variable, int time_axis, field_t *field)
{
    field->units = text_attribute(variable->file, variable->id, "units");
    for (int axis = 0; axis < variable->rank; axis++) {
        if (axis == time_axis || variable->shape[axis] <= 1)
            continue;
        if (field->dimensions == 3) {
            *field = (field_t){field->name,
                               field->units,
                               field->first,
                               field->pixels,
                               2,
                               {field->shape[0] * field->shape[1], field->shape[2]},
                               {text("%s_%s", field->axes[0], field->axes[1]), field->axes[2]},
                               {0, field->periodic[2]},
                               field->lower,
                               field->upper};
        }
        const int64_t at = field->dimensions++;
        field->shape[at] = (int64_t)variable->shape[axis];
        field->axes[at] = dimension_name(variable->file, variable->dimensions[axis]);
        field->periodic[at] = wraps_round(variable->file, field->axes[at], field->shape[at]);
    }
}

/* To within rounding, and a quarter of a cell. A coordinate that either file lacks passes. */
static bool same_coordinates(file_t file, file_t model, const char *name, int64_t length)
{
    double *ours = coordinates_of(file, name, length), *theirs = coordinates_of(model, name, length);
    bool same = true;
    for (int64_t j = 0; same && ours && theirs && j < length; j++) {
        const double cell = length > 1 ? fabs(theirs[j] - theirs[j > 0 ? j - 1 : 1]) : INFINITY;
        const double slack = fmin(1e-5 * (fabs(theirs[0]) + fabs(theirs[length - 1])), cell / 4);
        same = !(fabs(ours[j] - theirs[j]) > slack + 2e-7 * fabs(theirs[j]));
    }
    if (ours)
        release(ours);
    if (theirs)
        release(theirs);
    return same;
}

/* Swaths and stations are placed by latitudes and longitudes that are not axes. */
static void check_same_places(file_t file, const variable_t *model, const char *clock)
{
    int count = 0;
    variable_t *all = variables_of(group_at(model->file, "/"), &count);
    for (const variable_t *place = all; place < all + count; place++) {
        const char *units = text_attribute(place->file, place->id, "units");
        int shared = 0;
        for (int axis = 0; axis < model->rank; axis++)
            for (int j = 0; j < place->rank; j++)
                shared += place->dimensions[j] == model->dimensions[axis];
        const slicing_t slicing = slice(place, clock);
        if ((is_latitude(units) || is_longitude(units)) && shared > 0 && shared == place->rank &&
            slicing.axis < 0 && !same_variable(place, model) &&
            !same_coordinates(file, group_at(model->file, "/"), variable_path(place), slicing.inner))
            die("%s is not on the same grid as %s: '%s' differs", file.path, model->file.path,
                variable_path(place));
    }
    release(all);
}

void check_same_axes(const char *path, const char *model_path, const field_t *field)
{
    const file_t file = open_netcdf(path), model = open_netcdf(model_path);
    int count = 0;
    const file_t ours = variable_named(file, *choose_variables(file, &(request_t){.is_mask = true}, &count))
                            .file,
                 theirs = variable_named(model, field->name).file;
    for (int64_t axis = 0; axis < field->dimensions; axis++)
        if (!same_coordinates(ours, theirs, field->axes[axis], field->shape[axis]))
            die("%s is not on the same grid as %s: '%s' differs", path, model_path, field->axes[axis]);
    check(file, nc_close(file.id));
    check(model, nc_close(model.id));
}

static void check_same_grid(const variable_t *variable, const variable_t *model, const char *clock)
{
    bool same = variable->rank == model->rank && slice(variable, clock).axis == slice(model, clock).axis;
    for (int axis = 0; same && axis < model->rank; axis++) {
        const char *name = dimension_name(model->file, model->dimensions[axis]);
        const int64_t length = (int64_t)model->shape[axis];
        if (strcmp(name, clock) == 0)
            continue;
        same = variable->shape[axis] == model->shape[axis] &&
               same_coordinates(variable->file, model->file, name, length);
    }
    if (!same)
        die("%s: %s is not on the same grid as in %s", variable->file.path, variable->name, model->file.path);
}

static int by_start(const void *first, const void *second)
{
    const part_t *a = first, *b = second;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->first > b->first) - (a->first < b->first);
}

/* Counts each file's steps, and checks that it goes with the first. */
static void survey_part(dataset_t *data, file_t first, part_t *part)
{
    const series_t *series = data->source;
    const file_t file = open_netcdf(part->path);
    for (int64_t v = 0; v < data->field_count; v++) {
        const variable_t variable = variable_named(file, data->fields[v].name),
                         model = variable_named(first, data->fields[v].name);
        if (variable.id < 0 || !is_numeric(variable.type))
            die("%s has no array of numbers called '%s'", file.path, data->fields[v].name);
        check_same_grid(&variable, &model, series->clock);
        if (v == 0 && part != series->parts)
            check_same_places(file, &model, series->clock);
        const char *units = text_attribute(variable.file, variable.id, "units");
        if (strcmp(units, data->fields[v].units) != 0)
            die("%s: %s is in '%s', but in %s it is in '%s'", file.path, model.name, units, first.path,
                data->fields[v].units);
        part->steps = slice(&variable, series->clock).steps;
        series->doubles[v] |= decoding_of(&variable).is_double;
        data->type = series->doubles[v] ? GKL_FLOAT64 : data->type;
    }
    part->first = data->snapshots;
    data->snapshots += part->steps;
    check(file, nc_close(file.id));
}

/* Reads every file's times, and tells whether all had them. */
static bool read_all_times(dataset_t *data, double *times)
{
    const series_t *series = data->source;
    reckoning_t reckoning = {};
    bool timed = true;
    int64_t first = 0;
    for (part_t *part = series->parts; part < series->parts + series->part_count; first += part++->steps) {
        const file_t file = open_netcdf(part->path);
        *part = (part_t){part->path, first, part->steps};
        timed &= read_times(group_at(file, series->group), series->clock, &reckoning, part, times + first);
        check(file, nc_close(file.id));
    }
    return timed;
}

/* Whole chunks are read at a time, so that none is inflated twice. */
static void read_variable(dataset_t *data, const variable_t *variable, const part_t *part,
                          const field_t *field)
{
    const file_t file = variable->file;
    const slicing_t slicing = slice(variable, ((const series_t *)data->source)->clock);
    const decoding_t decoding = decoding_of(variable);
    size_t size = 0, chunks[MOST_DIMENSIONS], corner[MOST_DIMENSIONS], edges[MOST_DIMENSIONS];
    int storage = NC_CONTIGUOUS;
    check(file, nc_inq_type(file.id, variable->type, nullptr, &size));
    check(file, nc_inq_var_chunking(file.id, variable->id, &storage, chunks));
    const int64_t step_bytes = field->pixels * (int64_t)size, wanted = slicing.outer > 1 ? 1 << 26 : 1 << 20;
    const int64_t chunk =
        storage == NC_CHUNKED && slicing.axis >= 0 ? least((int64_t)chunks[slicing.axis], slicing.steps) : 1;
    const int64_t room =
        most((data->spilled ? (int64_t)data->request.arguments->memory / 4 : 1 << 30) / step_bytes, 1);
    const int64_t batch = least(least(most(wanted / step_bytes / chunk, 1) * chunk, room), slicing.steps);
    if (storage == NC_CHUNKED)
        check(file, nc_set_var_chunk_cache(file.id, variable->id, 1, 1, 1));
    const bool in_place = size == type_size(data->type) && slicing.outer == 1 &&
                          field->pixels == data->pixels && !data->spilled;
    void *buffer = allocate(in_place ? 0 : batch * field->pixels, size);
    for (int64_t first = 0; first < slicing.steps; first += batch) {
        const int64_t count = least(batch, slicing.steps - first);
        void *stored = in_place ? (char *)data->values + (part->first + first) * step_bytes : buffer;
        select_steps(variable, slicing.axis, first, count, corner, edges);
        check(file, nc_get_vara(file.id, variable->id, corner, edges, stored));
        for (int64_t s = 0; s < count; s++) {
            for (int64_t o = 0; o < slicing.outer; o++) {
                const int64_t at =
                    (part->first + first + s) * data->pixels + field->first + o * slicing.inner;
                decode(&decoding, stored, (o * count + s) * slicing.inner, slicing.inner,
                       (char *)data->values + at * (int64_t)type_size(data->type), data->type);
            }
        }
        shed_pages(data);
        if (data->request.beside && field == data->fields)
            show_progress((double)(part->first + first) / (double)data->snapshots);
    }
    release(buffer);
}

static void read_netcdf(dataset_t *data)
{
    const request_t *request = &data->request;
    series_t *series = data->source = NEW(series_t, 1);
    const file_t first = open_netcdf(request->paths[0]);
    int count = 0;
    const char **names = choose_variables(first, request, &count);
    const variable_t leader = variable_named(first, names[0]);
    *series = (series_t){NEW(part_t, request->path_count), request->path_count, group_path(leader.file),
                         .doubles = NEW(bool, count)};
    stpcpy(series->clock, find_clock(&leader, request->path_count > 1));
    data->snapshot_axis = *series->clock ? series->clock : "time";
    data->fields = NEW(field_t, count);
    data->type = GKL_FLOAT32;
    for (int v = 0; v < count; v++) {
        const variable_t variable = variable_named(first, names[v]);
        const slicing_t slicing = slice(&variable, series->clock);
        if (*series->clock && slicing.axis < 0)
            die("%s: %s does not run along '%s', as %s does; choose with --var", first.path, variable.name,
                series->clock, leader.name);
        describe_field(&variable, slicing.axis, add_field(data, names[v], slicing.outer * slicing.inner));
    }
    for (int j = 0; j < series->part_count; j++) {
        series->parts[j].path = request->paths[j];
        survey_part(data, first, series->parts + j);
    }
    check(first, nc_close(first.id));
    reserve_values(data);

    data->times = NEW(double, data->snapshots);
    if (!read_all_times(data, data->times)) {
        data->times = nullptr;
    } else if (series->part_count > 1) {
        qsort(series->parts, (size_t)series->part_count, sizeof *series->parts, by_start);
        read_all_times(data, data->times);
    }
    for (const part_t *part = series->parts; part < series->parts + series->part_count; part++) {
        const file_t file = open_netcdf(part->path);
        for (int v = 0; v < count && part->steps > 0; v++) {
            const variable_t variable = variable_named(file, names[v]);
            if (data->fields[v].pixels > 0)
                read_variable(data, &variable, part, data->fields + v);
        }
        check(file, nc_close(file.id));
    }
}

const format_t netcdf_format = {"NetCDF", read_netcdf, prepare_netcdf, write_netcdf};
