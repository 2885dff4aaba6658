#include "exercise.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PROMISE(holds)                                                                                       \
    ((holds) ? (void)0 : (fprintf(stderr, "broken: %s (%s)\n", #holds, gkl_last_error()), abort()))

enum { CELLS = MOST_SNAPSHOTS * MOST_PIXELS, PROBES = 3 };

static double room[MOST_PIXELS * MOST_PIXELS];

void exercise_fit(gkl_fit_t *fit, int64_t snapshots, int64_t pixels, const double *data)
{
    static double filled[CELLS], errors[CELLS];
    static uint8_t flags[CELLS];
    if (gkl_fit_fill(fit, 0, snapshots, GKL_FLOAT64, filled, errors, flags) == GKL_OK) {
        for (int64_t j = 0; j < snapshots * pixels; j++) {
            PROMISE(flags[j] == GKL_FLAG_UNFILLABLE ||
                    (isfinite(filled[j]) && isfinite(errors[j]) && errors[j] >= 0));
            PROMISE(!data || flags[j] != GKL_FLAG_OBSERVED || filled[j] == data[j]);
        }
    }
    gkl_fit_coefficients(fit, 0, snapshots, room);
    gkl_fit_matrix(fit, snapshots - 1, room);
    for (int field = 0; field <= GKL_FIELD_OUTLIER; field++)
        gkl_fit_field(fit, (gkl_field_t)field, 0, snapshots, GKL_FLOAT32, room);
    for (int key = 0; key <= GKL_DIAGNOSTIC_STATUS; key++)
        gkl_fit_diagnostic(fit, (gkl_diagnostic_t)key, 0, snapshots, room);
}

/* A complete snapshot, a marred one and an empty one; NULL if the basis is too large. */
static gkl_ensemble_t *probes_for(const gkl_basis_t *basis, int64_t *pixels)
{
    static double values[PROBES * MOST_PIXELS];
    double count = 0, modes = 0;
    gkl_basis_value(basis, GKL_BASIS_PIXELS, &count);
    gkl_basis_value(basis, GKL_BASIS_MODES, &modes);
    gkl_ensemble_t *probes = nullptr;
    if (count > MOST_PIXELS || modes > MOST_PIXELS)
        return nullptr;
    *pixels = (int64_t)count;
    for (int64_t j = 0; j < PROBES * *pixels; j++)
        values[j] = j < *pixels || (j < 2 * *pixels && j % 3) ? 2 + sin((double)j) : NAN;
    gkl_ensemble_wrap(values, GKL_FLOAT64, PROBES, *pixels, *pixels, 1, nullptr, nullptr, &probes);
    gkl_ensemble_set_times(probes, (const double[]){0, 1, 3});
    return probes;
}

static void round_trip(const gkl_basis_t *basis)
{
    int64_t size = 0;
    PROMISE(gkl_basis_to_bytes(basis, nullptr, 0, &size) == GKL_OK);
    void *bytes = malloc((size_t)size);
    gkl_basis_t *copy = nullptr;
    PROMISE(gkl_basis_to_bytes(basis, bytes, size, &size) == GKL_OK);
    PROMISE(gkl_basis_from_bytes(bytes, size, &copy) == GKL_OK);
    gkl_basis_free(copy);
    free(bytes);
}

void exercise_basis(const gkl_basis_t *basis, const gkl_options_t *options)
{
    int64_t pixels = 0, positions[3];
    round_trip(basis);
    gkl_ensemble_t *probes = probes_for(basis, &pixels);
    if (!probes)
        return;
    for (int key = 0; key <= GKL_ARRAY_EXPLAINED; key++)
        gkl_basis_read(basis, (gkl_basis_array_t)key, room);
    gkl_basis_commonality(basis, basis, 1, nullptr, room);
    gkl_fit_t *fit = nullptr;
    if (gkl_fit(basis, probes, options, &fit) == GKL_OK)
        exercise_fit(fit, PROBES, pixels, nullptr);
    gkl_sensors_t *sensors = nullptr;
    if (gkl_place_sensors(basis, 3, nullptr, nullptr, 0, options, positions, room) == GKL_OK &&
        gkl_sensors_create(basis, positions, 3, options, &sensors) == GKL_OK)
        gkl_sensors_reconstruct(sensors, (const double[]){1, 2, 3}, 1, options, nullptr, GKL_FLOAT64, room);
    gkl_sensors_free(sensors);
    gkl_fit_free(fit);
    gkl_ensemble_free(probes);
}

void exercise_gallery(gkl_gallery_t *gallery, const gkl_options_t *options)
{
    const gkl_basis_t *basis = nullptr;
    int64_t pixels = 0, snapshots = 0, labels[MOST_PIXELS];
    int32_t verdicts[PROBES];
    gkl_gallery_contents(gallery, &snapshots, nullptr, &basis);
    gkl_ensemble_t *probes = probes_for(basis, &pixels), *lone = nullptr;
    gkl_ensemble_free(probes);
    if (!probes || snapshots >= MOST_PIXELS)
        return;
    for (int64_t i = 0; i < pixels; i++)
        room[i] = i % 4 == 3 ? NAN : 2 + cos((double)i);
    gkl_ensemble_copy(room, GKL_FLOAT64, 1, pixels, pixels, 1, nullptr, nullptr, &lone);
    gkl_gallery_query(gallery, lone, 1, options, labels, room, room + 1, verdicts);
    gkl_gallery_enroll(gallery, lone, (const int64_t[]){1}, options);
    gkl_gallery_cluster(gallery, 2, nullptr, labels);
    gkl_gallery_remove(gallery, 1);
    gkl_gallery_query(gallery, lone, 2, options, labels, room, room + 2, verdicts);
    gkl_ensemble_free(lone);
}
