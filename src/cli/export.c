#include "export.h"

#include "netcdf_common.h"
#include "output.h"
#include "picture.h"

#include <csv.h>
#include <math.h>
#include <string.h>

typedef struct {
    int64_t count;
    double *mean, *modes, *eigenvalues, *explained, *coefficients;
    bool is_log;
} parts_t;

export_t prepare_export(const format_t *input, const char *path)
{
    const bool folder = is_folder(path) || (*path && path[strlen(path) - 1] == '/');
    if (!folder && format_of(path) == &image_format)
        die("cannot write %s: for the modes as images, name a folder, ending in /", path);
    if (folder && input != &image_format)
        die("cannot write %s: only the modes of images go in a folder", path);
    if (folder)
        stage_folder(path);
    return (export_t){path, folder ? nullptr : stage_output(path), folder ? &image_format : format_of(path)};
}

static void write_images(const char *folder, const dataset_t *data, const parts_t *parts)
{
    const int64_t pixels = data->fields->pixels;
    const picture_t picture = {(int)data->fields->shape[1], (int)data->fields->shape[0],
                               (int)data->field_count, UINT8_MAX, NEW(uint16_t, data->pixels)};
    for (int64_t k = -1; k < parts->count; k++) {
        const double *values = k < 0 ? parts->mean : parts->modes + k * data->pixels;
        double peak = 0;
        for (int64_t j = 0; j < data->pixels; j++)
            peak = fmax(peak, fabs(values[j]));
        for (int64_t j = 0; j < data->pixels; j++) { /* a mode's zero is mid grey */
            const double level = k >= 0          ? 127.5 * (1 + values[j] / peak)
                                 : parts->is_log ? exp(values[j])
                                                 : values[j];
            picture.samples[j % pixels * data->field_count + j / pixels] =
                (uint16_t)lround(fmin(fmax(level, 0), UINT8_MAX));
        }
        save_picture(stage_output(k < 0 ? text("%s/mean.png", folder)
                                        : text("%s/mode_%03" PRId64 ".png", folder, k + 1)),
                     &picture);
    }
}

/* A spreadsheet would run a name that starts like a formula, so such a name gets an apostrophe. */
static void write_row(FILE *file, const char *kind, const char *name, double mean, const double *values,
                      int64_t count, int64_t step)
{
    name = *name && strchr("=+-@\t\r", *name) ? text("'%s", name) : name;
    (void)fprintf(file, "%s,", kind);
    csv_fwrite(file, name, strlen(name));
    (void)fprintf(file, isnan(mean) ? "," : ",%.17g", mean);
    for (int64_t k = 0; k < count; k++)
        (void)fprintf(file, ",%.17g", values[k * step]);
    (void)fputc('\n', file);
}

static void write_table(const char *staged, const dataset_t *data, const parts_t *parts)
{
    FILE *file = open_output(staged);
    char number[NC_MAX_NAME + 32];
    (void)fputs("kind,name,mean", file);
    for (int64_t k = 0; k < parts->count; k++)
        (void)fprintf(file, ",mode_%" PRId64, k + 1);
    (void)fputc('\n', file);
    write_row(file, "eigenvalue", "", NAN, parts->eigenvalues, parts->count, 1);
    write_row(file, "explained", "", NAN, parts->explained, parts->count, 1);
    for (const field_t *field = data->fields; field < data->fields + data->field_count; field++) {
        for (int64_t i = field->first; i < field->first + field->pixels; i++) {
            (void)snprintf(number, sizeof number, "%s[%" PRId64 "]", field->name, i - field->first);
            write_row(file, "mode", data->pixel_names ? data->pixel_names[i] : number, parts->mean[i],
                      parts->modes + i, parts->count, data->pixels);
        }
    }
    for (int64_t s = 0; s < data->snapshots; s++) {
        (void)snprintf(number, sizeof number, "%" PRId64, s);
        write_row(file, "coefficient", data->snapshot_names ? data->snapshot_names[s] : number, NAN,
                  parts->coefficients + s * parts->count, parts->count, 1);
    }
    close_output(file, staged);
}

/* Defines a dimension once, with the input's coordinates for it if there are any. */
static int dimension(file_t to, const dataset_t *data, const char *name, int64_t length)
{
    int id = 0;
    if (nc_inq_dimid(to.id, name, &id) == NC_NOERR)
        return id;
    check(to, nc_def_dim(to.id, name, (size_t)length, &id));
    if (data->format != &netcdf_format)
        return id;
    const series_t *series = data->source;
    const file_t from = open_netcdf(series->parts[0].path), group = group_at(from, series->group);
    const variable_t axis = variable_named(group, name);
    if (series->part_count > 1 && data->times && strcmp(name, data->snapshot_axis) == 0) {
        put_times(data, to, define_times(data, group, to));
    } else if (axis.id >= 0 && axis.rank == 1 && (int64_t)axis.shape[0] == length &&
               axis.type <= NC_MAX_ATOMIC_TYPE) {
        const int copy = define_like(&axis, to, name, axis.type, nullptr);
        copy_attributes(axis.file, axis.id, to, copy, "bounds climatology");
        copy_values(&axis, "", to, copy, 0);
    }
    check(from, nc_close(from.id));
    return id;
}

static int define(file_t to, const char *name, const char *meaning, int rank, const int *dimensions)
{
    int id = 0;
    check(to, nc_def_var(to.id, name, NC_DOUBLE, rank, dimensions, &id));
    check(to, nc_put_att_double(to.id, id, "_FillValue", NC_DOUBLE, 1, &(double){NAN}));
    put_text(to, id, "long_name", meaning);
    return id;
}

static void write_field(file_t to, const dataset_t *data, const field_t *field, const parts_t *parts,
                        int mode_axis)
{
    const int rank = (int)most(field->dimensions, 1);
    const char *slash = strrchr(field->name, '/'), *name = slash ? slash + 1 : field->name;
    int axes[4] = {mode_axis};
    size_t corner[4] = {}, edges[4] = {1};
    for (int j = 0; j < rank; j++) {
        edges[j + 1] = (size_t)(field->dimensions ? field->shape[j] : field->pixels);
        axes[j + 1] = dimension(to, data, field->dimensions ? field->axes[j] : text("%s_pixel", name),
                                (int64_t)edges[j + 1]);
    }
    const char *subject = text("%s%s", parts->is_log ? "the natural logarithm of " : "", field->name);
    const int mean = define(to, text("%s_mean", name), text("mean of %s", subject), rank, axes + 1);
    const int modes =
        define(to, text("%s_modes", name), text("orthonormal modes of %s", subject), rank + 1, axes);
    put_text(to, mean, "units", parts->is_log ? "" : field->units);
    check(to, nc_put_var_double(to.id, mean, parts->mean + field->first));
    for (; corner[0] < (size_t)parts->count; corner[0]++)
        check(to, nc_put_vara_double(to.id, modes, corner, edges,
                                     parts->modes + (int64_t)corner[0] * data->pixels + field->first));
}

static bool has_axis(const dataset_t *data, const char *name)
{
    bool found = strcmp(data->snapshot_axis, name) == 0;
    for (const field_t *field = data->fields; field < data->fields + data->field_count; field++)
        for (int64_t j = 0; j < field->dimensions; j++)
            found = found || strcmp(field->axes[j], name) == 0;
    return found;
}

static void write_modes(const export_t *export, const dataset_t *data, const parts_t *parts)
{
    file_t to = {0, export->path};
    check(to, nc_create(export->staged, NC_NETCDF4, &to.id));
    put_history(to, "", data->request.arguments);
    int axes[2] = {dimension(to, data, data->snapshot_axis, data->snapshots)};
    const char *name = "mode";
    while (has_axis(data, name))
        name = text("%s_", name);
    check(to, nc_def_dim(to.id, name, (size_t)parts->count, axes + 1));
    for (int64_t v = 0; v < data->field_count; v++)
        write_field(to, data, data->fields + v, parts, axes[1]);
    check(to, nc_put_var_double(to.id, define(to, "coefficients", "each snapshot's coefficients", 2, axes),
                                parts->coefficients));
    check(to, nc_put_var_double(to.id, define(to, "eigenvalues", "variance along each mode", 1, axes + 1),
                                parts->eigenvalues));
    check(to, nc_put_var_double(to.id, define(to, "explained", "share of the total variance", 1, axes + 1),
                                parts->explained));
    check(to, nc_close(to.id));
}

void export_basis(const export_t *export, const dataset_t *data, const gkl_basis_t *basis, gkl_fit_t *fit)
{
    if (!export->format) {
        save_staged(export->staged, basis, nullptr);
        return;
    }
    int32_t is_log = 0;
    must(gkl_basis_variable(basis, 0, nullptr, nullptr, nullptr, &is_log, nullptr));
    const int64_t count = (int64_t)basis_value(basis, GKL_BASIS_MODES);
    const parts_t parts = {count,
                           basis_array(basis, GKL_ARRAY_MEAN),
                           basis_array(basis, GKL_ARRAY_MODES),
                           basis_array(basis, GKL_ARRAY_EIGENVALUES),
                           basis_array(basis, GKL_ARRAY_EXPLAINED),
                           NEW(double, data->snapshots *count),
                           is_log};
    must(gkl_fit_coefficients(fit, 0, data->snapshots, parts.coefficients));
    if (export->format == &image_format)
        write_images(export->path, data, &parts);
    else if (export->format == &table_format)
        write_table(export->staged, data, &parts);
    else
        write_modes(export, data, &parts);
}

void save_staged(const char *staged, const gkl_basis_t *basis, const gkl_gallery_t *gallery)
{
    if ((basis ? gkl_basis_save(basis, staged) : gkl_gallery_save(gallery, staged)) != GKL_OK)
        die("%s%s", output_name(staged),
            strstr(gkl_last_error(), ": cannot") ? strstr(gkl_last_error(), ": cannot")
                                                 : text(": %s", gkl_last_error()));
}
