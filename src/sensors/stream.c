/* Readings from fixed sensors. The fit is linear in them, so its matrix is found once. */
#include "basis/expand.h"
#include "core/engine.h"
#include "core/products.h"
#include "fit/fit.h"
#include "sensors/sensors.h"

#include <math.h>
#include <stdlib.h>

struct gkl_sensors {
    gk_arena_t memory;
    gkl_basis_t *basis;
    int64_t count;
    int64_t *positions;
    gk_matrix_t gain; /* the coefficients for a unit anomaly at each sensor */
};

gkl_status_t gk_check_positions(gk_work_t *work, const gkl_basis_t *basis, const int64_t *positions,
                                int64_t count)
{
    uint64_t *taken = GK_ZEROS(&work->arena, uint64_t, gk_words(basis->pixels));
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_check_block(count, 1, 0, 0));
    for (int64_t j = 0; j < count; j++) {
        const int64_t pixel = positions[j];
        const char *fault = pixel < 0 || pixel >= basis->pixels ? "outside the snapshot"
                            : !gk_bit(basis->sea, pixel)        ? "on land"
                            : gk_bit(taken, pixel)              ? "given twice"
                                                                : nullptr;
        if (fault)
            return GK_FAIL(GKL_ERROR_ARGUMENT, "sensor %" PRId64 ", at pixel %" PRId64 ", is %s", j, pixel,
                           fault);
        gk_set_bit(taken, pixel);
    }
    return GKL_OK;
}

void gkl_sensors_free(gkl_sensors_t *sensors)
{
    if (!sensors)
        return;
    gkl_basis_free(sensors->basis);
    gk_arena_free(&sensors->memory);
    free(sensors);
}

/* Turns the gain, which holds the sensors' weighted rows of the modes, by the inverse of M plus the ridge. */
static gkl_status_t apply_inverse(gk_work_t *work, gkl_sensors_t *sensors, const uint64_t *mask,
                                  const double *ridge)
{
    const gkl_basis_t *basis = sensors->basis;
    const int64_t modes = basis->modes.columns;
    const gk_matrix_t square = gk_matrix(&work->arena, modes, modes);
    double *inverse = GK_NEW(&work->arena, double, gk_packed(modes));
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_normal_matrices(work, gk_design(basis), (gk_bits_t){(uint64_t *)mask, 0}, 1, inverse));
    for (int64_t k = 0; ridge && k < modes; k++)
        inverse[gk_diagonal(k)] += ridge[k];
    GK_TRY(gk_invert(work, modes, inverse, nullptr));
    if (gk_is_sound(basis, inverse, ridge != nullptr)) {
        gk_unpack(inverse, square);
    } else {
        gk_stable_t stable;
        GK_TRY(gk_stable_factor(work, gk_design(basis), mask, (double)sensors->count, ridge,
                                ridge ? basis->prior : nullptr, &stable));
        GK_TRY(gk_transform(work, sensors->count, sensors->gain, stable.directions, sensors->gain));
        gk_stable_back(&stable, square);
    }
    return gk_transform(work, sensors->count, sensors->gain, square, sensors->gain);
}

static gkl_status_t prepare(gk_work_t *work, const gkl_basis_t *basis, const int64_t *positions,
                            int64_t count, const gkl_options_t *options, gkl_sensors_t *sensors)
{
    const int64_t modes = basis->modes.columns;
    bool shrunk = false;
    double noise = 0;
    GK_TRY(gk_fitting_settle(gk_fitting(options), basis, &shrunk, &noise));
    GK_TRY(gk_check_positions(work, basis, positions, count));
    sensors->basis = gk_basis_retain(basis);
    sensors->count = count;
    sensors->positions = GK_CLONE(&sensors->memory, int64_t, positions, count);
    sensors->gain = gk_matrix(&sensors->memory, count, modes);
    uint64_t *mask = GK_ZEROS(&work->arena, uint64_t, gk_words(basis->pixels));
    double *ridge = GK_NEW(&work->arena, double, modes);
    GK_TRY(gk_arena_check(&sensors->memory));
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t j = 0; j < count; j++) {
        gk_set_bit(mask, positions[j]);
        for (int64_t k = 0; k < modes; k++)
            gk_row(sensors->gain, j)[k] =
                basis->precision[positions[j]] * gk_row(basis->modes, positions[j])[k];
    }
    for (int64_t k = 0; shrunk && k < modes; k++)
        ridge[k] = gk_basis_ridge(basis, k, noise, (double)count, 1);
    return apply_inverse(work, sensors, mask, shrunk ? ridge : nullptr);
}

gkl_status_t gkl_sensors_create(const gkl_basis_t *basis, const int64_t *positions, int64_t count,
                                const gkl_options_t *options, gkl_sensors_t **sensors)
{
    GK_REQUIRE(sensors);
    *sensors = nullptr;
    GK_TRY(gk_basis_check_whole(basis));
    GK_REQUIRE(positions);
    gkl_sensors_t *made = calloc(1, sizeof *made);
    if (!made)
        return GK_NO_MEMORY();
    gk_work_t work = gk_work_begin(options, nullptr);
    const gkl_status_t status = gk_work_end(&work, prepare(&work, basis, positions, count, options, made));
    if (status == GKL_OK)
        *sensors = made;
    else
        gkl_sensors_free(made);
    return status;
}

typedef struct {
    const gkl_sensors_t *sensors;
    const double *readings;
    gk_output_t filled;
} stream_t;

static gkl_status_t store_fill(void *context, int64_t snapshot, int64_t first_pixel, int64_t count,
                               double *values)
{
    const stream_t *stream = context;
    const gkl_sensors_t *sensors = stream->sensors;
    gk_to_data_units(sensors->basis, first_pixel, count, true, values);
    for (int64_t j = 0; j < sensors->count; j++)
        if ((uint64_t)(sensors->positions[j] - first_pixel) < (uint64_t)count)
            values[sensors->positions[j] - first_pixel] = stream->readings[snapshot * sensors->count + j];
    return gk_store(stream->filled, snapshot, first_pixel, count, values);
}

static gkl_status_t reconstruct(gk_work_t *work, stream_t *stream, int64_t snapshots, double *coefficients)
{
    const gkl_sensors_t *sensors = stream->sensors;
    const gkl_basis_t *basis = sensors->basis;
    const int64_t modes = basis->modes.columns;
    const gk_matrix_t anomalies = gk_matrix(&work->arena, snapshots, sensors->count),
                      found = gk_matrix(&work->arena, snapshots, modes);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < snapshots; s++) {
        for (int64_t j = 0; j < sensors->count; j++) {
            const int64_t i = sensors->positions[j];
            const double reading = stream->readings[s * sensors->count + j];
            gk_row(anomalies, s)[j] =
                (basis->logs && basis->logs[i] ? log(reading) : reading) - basis->mean[i];
            if (!isfinite(gk_row(anomalies, s)[j]))
                return GK_FAIL(GKL_ERROR_DATA,
                               "reading %" PRId64 " of snapshot %" PRId64
                               " is %g; fit the snapshot with that pixel as a gap",
                               j, s, reading);
        }
    }
    GK_TRY(gk_transform(work, snapshots, anomalies, sensors->gain, found));
    for (int64_t s = 0; coefficients && s < snapshots; s++)
        GK_TRY(gk_store((gk_output_t){coefficients, GKL_FLOAT64, modes}, s, 0, modes, gk_row(found, s)));
    return stream->filled.values ? gk_expand_all(work, basis, found, snapshots, store_fill, stream) : GKL_OK;
}

gkl_status_t gkl_sensors_reconstruct(const gkl_sensors_t *sensors, const double *readings, int64_t snapshots,
                                     const gkl_options_t *options, double *coefficients, gkl_type_t type,
                                     void *filled)
{
    GK_REQUIRE(sensors);
    GK_REQUIRE(readings);
    GK_TRY(gk_check_output_type(type));
    GK_TRY(gk_check_block(snapshots, sensors->basis->pixels, 0, 0));
    gk_work_t work = gk_work_begin(options, nullptr);
    stream_t stream = {sensors, readings, {filled, type, sensors->basis->pixels}};
    return gk_work_end(&work, reconstruct(&work, &stream, snapshots, coefficients));
}
