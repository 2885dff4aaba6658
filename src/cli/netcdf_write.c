/* The filled file: the input, with each chosen variable filled and followed by NAME_error and NAME_flag. */
#include "netcdf_common.h"
#include "output.h"

#include <math.h>
#include <string.h>

static const char packing[] =
    "scale_factor add_offset _Unsigned _FillValue missing_value valid_min valid_max valid_range actual_range "
    "unpacked_valid_range least_significant_digit _QuantizeBitGroomNumberOfSignificantDigits "
    "_QuantizeGranularBitRoundNumberOfSignificantDigits _QuantizeBitRoundNumberOfSignificantBits";

enum { FILLED, ERROR, FLAG, RESULTS };

struct netcdf_writer {
    file_t file;         /* the group of the fields */
    int (*ids)[RESULTS]; /* for each field */
    double *markers;     /* what stands for land in each */
    bool adds_clock;     /* the files are one snapshot each */
    bool deflates, is_classic;
};

/* What becomes of an input variable that is not filled. */
typedef struct {
    file_t group;
    int copy; /* -1 if nothing */
    bool is_time, in_steps;
} fate_t;

static int64_t field_named(const dataset_t *data, const char *name, const char *suffix)
{
    for (int64_t v = 0; v < data->field_count; v++) {
        const size_t length = strlen(data->fields[v].name);
        if (strncmp(name, data->fields[v].name, length) == 0 && strcmp(name + length, suffix) == 0)
            return v;
    }
    return -1;
}

static void define_dimensions(const dataset_t *data, file_t from, file_t to)
{
    const series_t *series = data->source;
    int count = 0, unlimited_count = 0, id = 0;
    check(from, nc_inq_dimids(from.id, &count, nullptr, 0));
    int *ids = NEW(int, count), *unlimited = NEW(int, count);
    check(from, nc_inq_dimids(from.id, &count, ids, 0));
    check(from, nc_inq_unlimdims(from.id, &unlimited_count, unlimited));
    for (int j = 0; j < count; j++) {
        const char *name = dimension_name(from, ids[j]);
        size_t length = 0;
        check(from, nc_inq_dimlen(from.id, ids[j], &length));
        length =
            series->part_count > 1 && strcmp(name, series->clock) == 0 ? (size_t)data->snapshots : length;
        for (int u = 0; u < unlimited_count; u++)
            length = unlimited[u] == ids[j] && !series->writer->adds_clock ? NC_UNLIMITED : length;
        if (!series->writer->adds_clock || strcmp(name, data->snapshot_axis) != 0)
            check(to, nc_def_dim(to.id, name, length, &id));
    }
}

/* Every group, with its dimensions and attributes. */
static void define_groups(const dataset_t *data, file_t from, file_t to)
{
    const series_t *series = data->source;
    int count = 0, id = 0;
    if (series->writer->adds_clock)
        check(to, nc_def_dim(to.id, data->snapshot_axis, (size_t)data->snapshots, &id));
    const file_t *groups = groups_of(from, &count);
    for (int g = 0; g < count; g++) {
        const char *path = group_path(groups[g]), *name = strrchr(path, '/') + 1;
        file_t copy = group_at(to, text("%.*s", (int)(name - path), path));
        if (g > 0)
            check(to, nc_def_grp(copy.id, name, &copy.id));
        define_dimensions(data, groups[g], copy);
        copy_attributes(groups[g], NC_GLOBAL, copy, NC_GLOBAL, g > 0 ? "" : "history");
    }
}

static int define_result(const dataset_t *data, const variable_t *model, const char *suffix, nc_type type)
{
    const series_t *series = data->source;
    const struct netcdf_writer *w = series->writer;
    const int id = define_like(model, w->file, text("%s%s", model->name, suffix), type,
                               w->adds_clock ? data->snapshot_axis : nullptr);
    int storage = NC_CONTIGUOUS;
    size_t chunks[MOST_DIMENSIONS] = {1};
    check(w->file, nc_inq_var_chunking(w->file.id, id, &storage, nullptr));
    if (w->deflates || storage == NC_CHUNKED) { /* chunks of whole steps are each written once */
        const slicing_t slicing = slice(model, series->clock);
        size_t corner[MOST_DIMENSIONS];
        select_steps(model, slicing.axis, 0,
                     least(most(4096 / (slicing.outer * slicing.inner), 1), data->snapshots), corner,
                     chunks + w->adds_clock);
        if (slicing.outer * slicing.inner < 1 << 28)
            check(w->file, nc_def_var_chunking(w->file.id, id, NC_CHUNKED, chunks));
        check(w->file, nc_set_var_chunk_cache(w->file.id, id, 1 << 20, 101, 1));
    }
    if (w->deflates)
        check(w->file, nc_def_var_deflate(w->file.id, id, 1, 1, 1));
    return id;
}

static void define_results(const dataset_t *data, const variable_t *model, int64_t v)
{
    static const signed char flags[] = {GKL_FLAG_OBSERVED, GKL_FLAG_FILLED, GKL_FLAG_WEAK,
                                        GKL_FLAG_UNFILLABLE};
    const series_t *series = data->source;
    const file_t from = model->file, to = series->writer->file;
    const nc_type type = series->doubles[v] ? NC_DOUBLE : NC_FLOAT;
    int *ids = series->writer->ids[v];
    ids[FILLED] = define_result(data, model, "", type);
    ids[ERROR] = define_result(data, model, "_error", type);
    ids[FLAG] = define_result(data, model, "_flag", NC_BYTE);
    /* The input's marker might lie among the filled values, or among another file's; the default cannot. */
    series->writer->markers[v] = series->doubles[v] ? NC_FILL_DOUBLE : NC_FILL_FLOAT;
    for (int result = FILLED; result <= ERROR; result++)
        check(to, nc_put_att_double(to.id, ids[result], "_FillValue", type, 1, series->writer->markers + v));
    copy_attributes(from, model->id, to, ids[FILLED], packing);

    const char *name = model->name, *standard = text_attribute(from, model->id, "standard_name");
    const char *earlier = text_attribute(from, model->id, "ancillary_variables");
    if (!lists(earlier, text("%s_flag", name)) || !lists(earlier, text("%s_error", name)))
        put_text(to, ids[FILLED], "ancillary_variables",
                 text("%s%s%s_error %s_flag", earlier, *earlier ? " " : "", name, name));
    put_text(to, ids[ERROR], "long_name", text("standard error of the filled values of %s", name));
    put_text(to, ids[ERROR], "standard_name",
             *standard && !strchr(standard, ' ') ? text("%s standard_error", standard) : "");
    put_text(to, ids[ERROR], "units", data->fields[v].units);
    put_text(to, ids[FLAG], "long_name", text("origin of the values of %s", name));
    put_text(to, ids[FLAG], "standard_name", "status_flag");
    check(to, nc_put_att_schar(to.id, ids[FLAG], "flag_values", NC_BYTE, sizeof flags, flags));
    put_text(to, ids[FLAG], "flag_meanings", "observed filled weakly_supported not_fillable");
    for (int result = ERROR; result <= FLAG; result++) {
        put_text(to, ids[result], "coordinates", text_attribute(from, model->id, "coordinates"));
        put_text(to, ids[result], "grid_mapping", text_attribute(from, model->id, "grid_mapping"));
    }
}

/* Whether a variable runs along some other dimension with the clock's name, as in another group. */
static bool keeps_own_time(const dataset_t *data, const variable_t *variable)
{
    const series_t *series = data->source;
    const slicing_t slicing = slice(variable, data->snapshot_axis);
    return slicing.axis >= 0 &&
           (*series->clock ? variable->dimensions[slicing.axis] !=
                                 dimension_named(group_at(variable->file, series->group), series->clock)
                           : slicing.steps != 1);
}

static fate_t define_copy(const dataset_t *data, const variable_t *variable)
{
    const series_t *series = data->source;
    const struct netcdf_writer *w = series->writer;
    const file_t from = variable->file;
    const char *clock = data->snapshot_axis, *path = variable_path(variable);
    const variable_t time = variable_named(group_at(from, series->group), clock),
                     bounds = variable_named(time.file, text_attribute(time.file, time.id, "bounds"));
    const bool numeric = is_numeric(variable->type);
    const bool joined = series->part_count > 1, has_clock = slice(variable, clock).axis >= 0;
    fate_t fate = {group_at(w->file, group_path(from)), -1,
                   joined && numeric && (same_variable(variable, &time) || same_variable(variable, &bounds))};
    fate.in_steps = joined && (fate.is_time || has_clock);
    const bool own_map = w->adds_clock && !fate.in_steps && variable->rank > 1 && !is_geometry(variable);
    if (variable->type > NC_MAX_ATOMIC_TYPE || own_map || (joined && keeps_own_time(data, variable)) ||
        (fate.in_steps && numeric && decoding_of(variable).packed)) {
        remark("%s is not copied: %s", path,
               variable->type > NC_MAX_ATOMIC_TYPE ? "it has a type of its own"
                                                   : "it cannot be joined across files");
        return fate;
    }
    const char *name = variable->name;
    if (field_named(data, path, "_error") >= 0 || field_named(data, path, "_flag") >= 0) {
        while (variable_named(from, name).id >= 0)
            name = text("%s_input", name);
        remark("the input's %s is kept as %s", path, name);
    }
    fate.copy = define_like(variable, fate.group, name, fate.is_time ? NC_DOUBLE : variable->type,
                            fate.is_time && !has_clock ? clock : nullptr);
    int shuffle = 0, deflate = 0, level = 0;
    if (!w->is_classic && nc_inq_var_deflate(from.id, variable->id, &shuffle, &deflate, &level) == NC_NOERR &&
        deflate && variable->type != NC_STRING)
        check(w->file, nc_def_var_deflate(fate.group.id, fate.copy, shuffle, 1, 1));
    copy_attributes(from, variable->id, fate.group, fate.copy, fate.is_time ? packing : "");
    return fate;
}

/* Times go in the first file's units. */
static void join_times(const dataset_t *data, const variable_t *variable, const part_t *part, file_t to,
                       int copy)
{
    const variable_t joined = variable_of(to, copy);
    const int64_t count = slice(variable, "").inner;
    size_t corner[MOST_DIMENSIONS], edges[MOST_DIMENSIONS];
    double *times = NEW(double, count);
    check(variable->file, nc_get_var_double(variable->file.id, variable->id, times));
    for (int64_t j = 0; j < count; j++)
        times[j] = times[j] * part->scale + part->offset;
    const slicing_t slicing = slice(&joined, data->snapshot_axis);
    if (count != slicing.outer * part->steps * slicing.inner)
        die("%s: %s has another shape than in the first file", part->path, variable->name);
    select_steps(&joined, slicing.axis, part->first, part->steps, corner, edges);
    check(to, nc_put_vara_double(to.id, copy, corner, edges, times));
}

static void copy_part(const dataset_t *data, const variable_t *models, const part_t *part,
                      const fate_t *fates, int count)
{
    const series_t *series = data->source;
    const char *clock = data->snapshot_axis;
    const file_t from = open_netcdf(part->path);
    for (int id = 0; id < count; id++) {
        if (fates[id].copy < 0 || (!fates[id].in_steps && part != series->parts))
            continue;
        const variable_t model = models[id], variable = variable_named(from, variable_path(&model));
        const slicing_t ours = slice(&variable, clock), theirs = slice(&model, clock);
        if (variable.id < 0 || (variable.type != model.type && !fates[id].is_time) ||
            variable.rank != model.rank || ours.outer != theirs.outer || ours.inner != theirs.inner ||
            (fates[id].in_steps && ours.steps != part->steps))
            die("%s: %s is missing, or not as in %s", part->path, variable_path(&model), model.file.path);
        if (fates[id].is_time)
            join_times(data, &variable, part, fates[id].group, fates[id].copy);
        else
            copy_values(&variable, clock, fates[id].group, fates[id].copy, part->first);
    }
    check(from, nc_close(from.id));
}

bool prepare_netcdf(dataset_t *data, const char *staged, const char *)
{
    series_t *series = data->source;
    const file_t from = open_netcdf(series->parts[0].path);
    int format = 0, count = 0;
    check(from, nc_inq_format(from.id, &format));
    const variable_t *variables = variables_of(from, &count);
    struct netcdf_writer *w = series->writer = NEW(struct netcdf_writer, 1);
    *w = (struct netcdf_writer){{0, output_name(staged)},
                                allocate(data->field_count, sizeof *w->ids),
                                NEW(double, data->field_count),
                                .adds_clock = !*series->clock && series->part_count > 1,
                                .deflates = data->request.arguments->compress};
    w->is_classic = (format == NC_FORMAT_CLASSIC || format == NC_FORMAT_64BIT_OFFSET) && !w->deflates &&
                    data->snapshots * data->pixels < 1 << 28;
    check(w->file, nc_create(staged, w->is_classic ? NC_64BIT_OFFSET : NC_NETCDF4, &w->file.id));
    check(w->file, nc_set_fill(w->file.id, NC_NOFILL, &format));
    const file_t to = w->file;
    define_groups(data, from, to);
    w->file = group_at(to, series->group);

    const file_t last = open_netcdf(series->parts[series->part_count - 1].path);
    put_text(to, NC_GLOBAL, "time_coverage_end", text_attribute(last, NC_GLOBAL, "time_coverage_end"));
    check(last, nc_close(last.id));
    put_history(to, text_attribute(from, NC_GLOBAL, "history"), data->request.arguments);
    fate_t *fates = NEW(fate_t, count);
    for (int j = 0; j < count; j++) {
        const int64_t field = field_named(data, variable_path(variables + j), "");
        if (field >= 0)
            define_results(data, variables + j, field);
        fates[j] = field >= 0 ? (fate_t){.copy = -1} : define_copy(data, variables + j);
    }
    const file_t group = group_at(from, series->group);
    const int dates = w->adds_clock && data->times && variable_named(group, "time").id < 0
                          ? define_times(data, group, to)
                          : -1;
    check(to, nc_enddef(to.id));
    if (dates >= 0)
        put_times(data, to, dates);
    for (int j = 0; j < series->part_count; j++)
        copy_part(data, variables, series->parts + j, fates, count);
    check(from, nc_close(from.id));
    return true;
}

/* Puts a block in the variable's own order and type, with the marker for NaN. */
static void arrange(const dataset_t *data, const field_t *field, slicing_t slicing, int64_t count,
                    const void *values, nc_type type, double marker, void *out)
{
    const gkl_type_t from = data->type, to = type == NC_DOUBLE ? GKL_FLOAT64 : GKL_FLOAT32;
    for (int64_t o = 0, at = 0; o < slicing.outer; o++) {
        for (int64_t s = 0; s < count; s++, at += slicing.inner) {
            const int64_t start = s * data->pixels + field->first + o * slicing.inner;
            if (type == NC_BYTE)
                memcpy((char *)out + at, (const char *)values + start, (size_t)slicing.inner);
            else if (from == GKL_FLOAT32)
                for (int64_t i = 0; i < slicing.inner; i++)
                    ((float *)out)[at + i] = isnan(((const float *)values)[start + i])
                                                 ? (float)marker
                                                 : ((const float *)values)[start + i];
            else
                for (int64_t i = 0; i < slicing.inner; i++)
                    set_value(out, to, at + i,
                              isnan(((const double *)values)[start + i])
                                  ? marker
                                  : ((const double *)values)[start + i]);
        }
    }
}

void write_netcdf(dataset_t *data, const block_t *block)
{
    const series_t *series = data->source;
    const struct netcdf_writer *w = series->writer;
    const void *const results[RESULTS] = {block->filled, block->errors, block->flags};
    for (int64_t v = 0; v < data->field_count; v++) {
        const field_t *field = data->fields + v;
        const variable_t variable = variable_of(w->file, w->ids[v][FILLED]);
        const slicing_t slicing =
            slice(&variable, *series->clock || w->adds_clock ? data->snapshot_axis : "");
        /* Runs of steps that stay in the cache, unless time is not the slowest axis and each write seeks. */
        const int64_t run = slicing.outer > 1
                                ? block->count
                                : least(most((1 << 16) / most(field->pixels, 1), 1), block->count);
        void *out = allocate(run * field->pixels, sizeof(double));
        for (int result = FILLED; result < RESULTS; result++) {
            const int64_t size = result == FLAG ? 1 : (int64_t)type_size(data->type);
            for (int64_t done = 0; done < block->count; done += run) {
                size_t corner[MOST_DIMENSIONS], edges[MOST_DIMENSIONS];
                const int64_t count = least(run, block->count - done);
                select_steps(&variable, slicing.axis, block->first + done, count, corner, edges);
                arrange(data, field, slicing, count,
                        (const char *)results[result] + done * data->pixels * size,
                        result == FLAG ? NC_BYTE : variable.type, w->markers[v], out);
                check(w->file, nc_put_vara(w->file.id, w->ids[v][result], corner, edges, out));
            }
        }
        release(out);
    }
    if (block->first + block->count == data->snapshots)
        check(w->file, nc_close(group_at(w->file, "/").id));
}
