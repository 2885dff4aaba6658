#include "plot.h"

#include "canvas.h"
#include "netcdf_common.h"
#include "output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { WIDTH = 1440, HEIGHT = 860, SHOWN_MODES = 3, MOST_ROWS = 200 };

/* The snapshot whose share of gaps is nearest to a half, among those that have some. */
static int64_t telling_snapshot(const dataset_t *data, const double *mean)
{
    int64_t best = 0;
    double nearest = INFINITY;
    for (int64_t s = 0; s < data->snapshots; s += most(data->snapshots / 500, 1)) {
        double gaps = 0, sea = 0;
        for (int64_t i = 0; i < data->fields->pixels; i++) {
            sea += !isnan(mean[i]);
            gaps += !isnan(mean[i]) && isnan(value_at(data->values, data->type, s * data->pixels + i));
        }
        const double distance = gaps > 0 && gaps < sea ? fabs(gaps / sea - 0.45) : 1;
        best = distance < nearest ? s : best;
        nearest = fmin(nearest, distance);
    }
    return best;
}

/* Maps have north up: their rows rise, unless the coordinate says otherwise. */
static bool rows_rise(const dataset_t *data)
{
    const field_t *field = data->fields;
    if (data->format != &netcdf_format || field->dimensions < 2)
        return false;
    const file_t file = open_netcdf(data->request.paths[0]), group = variable_named(file, field->name).file;
    const double *rows =
        coordinates_of(group, field->axes[field->dimensions - 2], field->shape[field->dimensions - 2]);
    const char *positive = text_of(group, field->axes[field->dimensions - 2], "positive");
    const bool down = *positive ? strcasecmp(positive, "down") == 0
                                : lists("depth lev level", field->axes[field->dimensions - 2]);
    check(file, nc_close(file.id));
    return rows && (rows[1] > rows[0]) != down;
}

static int rising(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* The range of all but the outermost hundredth of the values. */
static scale_t robust_scale(const raster_t *raster, palette_t palette)
{
    double *sorted = NEW(double, raster->rows * raster->columns + 1);
    int64_t count = 0;
    for (int64_t j = 0; j < raster->rows * raster->columns; j++)
        if (isfinite(raster->values[j]))
            sorted[count++] = raster->values[j];
    qsort(sorted, (size_t)count, sizeof *sorted, rising);
    const double low = sorted[count / 200], high = sorted[most(count - 1 - count / 200, 0)],
                 peak = fmax(-low, high);
    release(sorted);
    return palette == DIVERGING ? (scale_t){palette, -peak, peak}
                                : (scale_t){palette, palette == HEAT ? 0 : low, high};
}

/* CF writes "1" for a number without units. */
static const char *units_of(const field_t *field)
{
    return strcmp(field->units, "1") == 0 ? "" : field->units;
}

/* A grid shows one snapshot's first layer. Anything else shows many snapshots, one in each row. */
static void draw_cells(cairo_t *canvas, const dataset_t *data, gkl_fit_t *fit, const double *mean,
                       raster_t frame, bool is_log)
{
    const field_t *field = data->fields;
    const bool map = field->dimensions >= 2, table = data->format == &table_format;
    const int64_t first = map ? telling_snapshot(data, mean) : 0,
                  count =
                      map ? 1 : least(data->snapshots, most(least(MOST_ROWS, (1 << 22) / data->pixels), 1));
    frame.rows = map ? frame.rows : count;
    double *filled = NEW(double, count * data->pixels), *errors = NEW(double, count * data->pixels);
    must(gkl_fit_fill(fit, first, count, GKL_FLOAT64, filled, errors, nullptr));
    raster_t before = frame, after = frame, error = frame;
    before.values = NEW(double, frame.rows *frame.columns);
    after.values = NEW(double, frame.rows *frame.columns);
    error.values = NEW(double, frame.rows *frame.columns);
    for (int64_t i = 0, width = map ? frame.rows * frame.columns : frame.columns; i < width; i++) {
        double centre = 0, spread = 0; /* a table's columns are each shown in their own deviations */
        for (int64_t s = 0; table && s < count; s++)
            centre += filled[s * data->pixels + i] / (double)count;
        for (int64_t s = 0; table && s < count; s++)
            spread = hypot(spread, (filled[s * data->pixels + i] - centre) / sqrt((double)count));
        for (int64_t s = 0; s < count; s++) {
            const int64_t at = s * data->pixels + i, to = s * width + i;
            const bool gap = isnan(value_at(data->values, data->type, first * data->pixels + at)),
                       logs = is_log && !table;
            const double unit = logs ? filled[at] * M_LN10 : spread > 0 ? spread : 1;
            after.values[to] = logs ? log10(filled[at]) : (filled[at] - centre) / unit;
            before.values[to] = gap && !isnan(filled[at]) ? INFINITY : after.values[to];
            error.values[to] = gap ? errors[at] / unit : INFINITY;
        }
    }
    const char *units = table    ? "deviations of each column"
                        : is_log ? text("log10 %s", units_of(field))
                                 : units_of(field);
    const char *which = table  ? text("rows 1 to %" PRId64 " downward, columns across", count)
                        : !map ? text("snapshots 0 to %" PRId64 " downward, pixels across", count - 1)
                        : data->snapshot_names ? data->snapshot_names[first]
                                               : text("snapshot %" PRId64, first);
    const scale_t scale = robust_scale(&after, data->format == &image_format ? GREY : SEQUENTIAL);
    draw_raster(canvas, (box_t){30, 100, 440, 380}, &before, scale, text("Before: %s", which), units);
    draw_raster(canvas, (box_t){500, 100, 440, 380}, &after, scale, "After", units);
    draw_raster(canvas, (box_t){970, 100, 440, 380}, &error, robust_scale(&error, HEAT),
                "Standard error of the fill", units);
}

void draw_sheet(const char *staged, const dataset_t *data, const gkl_basis_t *basis, gkl_fit_t *fit)
{
    const field_t *field = data->fields;
    const int64_t count = (int64_t)basis_value(basis, GKL_BASIS_MODES);
    const double *mean = basis_array(basis, GKL_ARRAY_MEAN),
                 *explained = basis_array(basis, GKL_ARRAY_EXPLAINED);
    double *modes = basis_array(basis, GKL_ARRAY_MODES), expected = 0;
    int32_t is_log = 0;
    must(gkl_basis_variable(basis, 0, nullptr, nullptr, nullptr, &is_log, &expected));
    const bool map = field->dimensions >= 2;
    const raster_t frame = {nullptr, map ? field->shape[field->dimensions - 2] : 1,
                            map ? field->shape[field->dimensions - 1] : field->pixels, rows_rise(data), map};

    cairo_t *canvas = new_canvas(WIDTH, HEIGHT);
    const char *slash = strrchr(data->request.paths[0], '/');
    draw_text(canvas, 30, 36, 22, WIDTH - 60, LEFT,
              text("%s in %s", field->name, slash && slash[1] ? slash + 1 : data->request.paths[0]));
    const char *units = is_log ? "in natural logarithms" : units_of(field);
    draw_text(canvas, 30, 60, 14, WIDTH - 60, LEFT,
              text("%" PRId64 " snapshots of %s, %" PRId64 " modes%s. %sA blank is a gap, or has no error.",
                   data->snapshots, shape_text(field->dimensions, field->shape, field->pixels), count,
                   expected < 0 ? "" : text(", expected error %.3g%s%s", expected, *units ? " " : "", units),
                   basis_value(basis, GKL_BASIS_LAND) > 0 ? "Dark grey is land. " : ""));
    draw_cells(canvas, data, fit, mean, frame, is_log);
    for (int64_t k = 0; k < least(count, SHOWN_MODES); k++) {
        raster_t mode = frame;
        mode.values = modes + k * data->pixels;
        for (int64_t i = 0; i < frame.rows * frame.columns; i++)
            mode.values[i] = isnan(mean[i]) ? NAN : mode.values[i];
        const box_t box = {30 + 335 * (double)k, 550, 305, 280};
        const char *title = text("Mode %" PRId64 ": %.1f%% of the variance", k + 1, 100 * explained[k]);
        if (map)
            draw_raster(canvas, box, &mode, robust_scale(&mode, DIVERGING), title, "");
        else
            draw_chart(canvas, box, mode.values, field->pixels, data->format == &table_format, false, title,
                       data->format == &table_format ? "column of numbers" : "pixel");
    }
    draw_chart(canvas, (box_t){1035, 550, 375, 280}, basis_array(basis, GKL_ARRAY_EIGENVALUES), count, 1,
               true, "Spectrum: eigenvalues", "mode");
    save_canvas(canvas, staged);
}
