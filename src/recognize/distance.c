/* Each distance is a quadratic form in the coefficients, used for lengths or for angles. */
#include "core/engine.h"
#include "core/products.h"
#include "recognize/gallery.h"

#include <math.h>

gk_ruler_t gk_ruler(gk_arena_t *arena, const gk_roll_t *roll, gkl_distance_t distance)
{
    const int64_t modes = roll->coefficients.columns;
    return (gk_ruler_t){distance, gk_matrix(arena, modes + 1, modes), gk_matrix(arena, roll->count, modes),
                        GK_NEW(arena, double, roll->count), GK_NEW(arena, double, roll->count)};
}

/* The inverse of (covariance within a label + doubt / M): directions in which one label's snapshots differ
 * count for little, and so do those that the mask hides. The doubt is half that covariance's average. */
static gkl_status_t whiten(gk_work_t *work, const gk_roll_t *roll, double *form)
{
    const int64_t modes = roll->coefficients.columns;
    double doubt = 0;
    for (int64_t k = 0; k < modes; k++)
        doubt += roll->within[gk_diagonal(k)] / (double)modes / 2;
    if (doubt < 1e-20)
        return GKL_OK;
    for (int64_t k = 0; k < modes; k++)
        form[gk_diagonal(k)] += 1e-6;
    GK_TRY(gk_invert(work, modes, form, nullptr));
    for (int64_t j = 0; j < gk_packed(modes); j++)
        form[j] += roll->within[j] / doubt;
    return gk_invert(work, modes, form, nullptr);
}

gkl_status_t gk_ruler_set(gk_work_t *work, const gkl_gallery_t *gallery, const gk_roll_t *roll,
                          const double *matrix, double share, gk_ruler_t *ruler)
{
    const int64_t modes = roll->coefficients.columns, mark = work->arena.used;
    double *packed = GK_NEW(&work->arena, double, gk_packed(modes));
    const gk_matrix_t seen = gk_matrix(&work->arena, modes, modes),
                      spare = gk_matrix(&work->arena, modes, modes);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t j = 0; j < gk_packed(modes); j++)
        packed[j] = matrix[j] / share;
    if (ruler->distance == GKL_DISTANCE_WHITENED)
        GK_TRY(whiten(work, roll, packed));
    if (ruler->distance ==
        GKL_DISTANCE_MAHALANOBIS) { /* between the projections of the parts that were seen */
        gk_unpack(packed, seen);
        gk_zero(ruler->form.values, modes * ruler->form.stride);
        for (int64_t k = 0; k < modes; k++)
            gk_row(ruler->form, k)[k] = gallery->basis->deviations
                                            ? pow(gallery->probing.unit / gallery->basis->deviations[k], 2)
                                            : 1;
        gk_turn_square(work, seen, ruler->form, spare);
    } else {
        gk_unpack(packed, ruler->form);
    }
    GK_TRY(gk_transform(work, roll->count, roll->coefficients, ruler->form, ruler->formed));
    work->kernels->dots(roll->count, ruler->formed.values, ruler->formed.stride, roll->coefficients.values,
                        roll->coefficients.stride, ruler->squares);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

void gk_measure(const gk_work_t *work, const gkl_gallery_t *gallery, const gk_roll_t *roll,
                const gk_ruler_t *ruler, const double *coefficients)
{
    const int64_t modes = roll->coefficients.columns, stride = ruler->form.stride;
    const bool angle = ruler->distance == GKL_DISTANCE_WHITENED || ruler->distance == GKL_DISTANCE_COSINE;
    const double unit = ruler->distance == GKL_DISTANCE_EUCLIDEAN ? gallery->probing.unit : 1;
    double *formed = gk_row(ruler->form, modes), *distances = ruler->distances;
    work->kernels->dots(modes, ruler->form.values, stride, coefficients, 0, formed);
    work->kernels->dots(roll->count, ruler->formed.values, stride, coefficients, 0, distances);
    const double square = gk_dot(formed, coefficients, modes);
    for (int64_t j = 0; j < roll->count; j++) {
        const double lengths = square * ruler->squares[j];
        const double apart = !angle        ? square + ruler->squares[j] - 2 * distances[j]
                             : lengths > 0 ? 1 - distances[j] / sqrt(lengths)
                                           : 1;
        distances[j] = !(apart > 0) ? 0 : angle ? apart : unit * sqrt(apart);
    }
}
