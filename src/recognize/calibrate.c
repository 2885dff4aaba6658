/* Thresholds from the gallery itself: each enrolled snapshot is taken as a probe of the others. */
#include "core/engine.h"
#include "core/products.h"
#include "recognize/gallery.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PROBES = 400 };

static double quantile(double *values, int64_t count, double share)
{
    qsort(values, (size_t)count, sizeof *values, gk_rising);
    return values[(int64_t)(share * (double)(count - 1))];
}

static gkl_status_t find_within(gk_work_t *work, gk_roll_t *roll)
{
    const int64_t modes = roll->coefficients.columns;
    const gk_matrix_t sums = gk_matrix(&work->arena, roll->label_count, modes),
                      square = gk_matrix(&work->arena, modes, modes);
    const gk_matrix_t apart = gk_matrix(&work->arena, roll->count, modes);
    double *sizes = GK_ZEROS(&work->arena, double, roll->label_count);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t j = 0; j < roll->count; j++) {
        gk_add(gk_row(sums, roll->places[j]), gk_row(roll->coefficients, j), modes);
        sizes[roll->places[j]]++;
    }
    const double root = sqrt((double)gk_max(roll->count - roll->label_count, 1));
    for (int64_t j = 0; j < roll->count; j++)
        for (int64_t k = 0; k < modes; k++)
            gk_row(apart, j)[k] = (gk_row(roll->coefficients, j)[k] -
                                   gk_row(sums, roll->places[j])[k] / sizes[roll->places[j]]) /
                                  root;
    GK_TRY(gk_gram(work, roll->count, apart, nullptr, false, square));
    gk_pack(square, roll->within);
    return GKL_OK;
}

/* Midway between a typical distance to the same label and an unusually short one to another. With one label,
 * the mean stands in for a stranger; with one snapshot for each, the same label is taken to be a third as
 * far. */
static gkl_status_t find_threshold(gk_work_t *work, const gkl_gallery_t *gallery, gk_roll_t *roll,
                                   gkl_distance_t distance)
{
    gk_ruler_t ruler = gk_ruler(&work->arena, roll, distance);
    const gk_matrix_t origin = gk_matrix(&work->arena, 1, roll->coefficients.columns);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_ruler_set(work, gallery, roll, gallery->probing.design.whole, 1, &ruler));
    double same[MOST_PROBES], other[MOST_PROBES];
    const int64_t probes = gk_min(roll->count, MOST_PROBES);
    int64_t pairs = 0;
    for (int64_t p = 0; p < probes; p++) {
        const int64_t probe = p * roll->count / probes;
        double nearest[2] = {INFINITY, INFINITY};
        gk_measure(work, gallery, roll, &ruler, gk_row(roll->coefficients, probe));
        for (int64_t j = 0; j < roll->count; j++) {
            double *kept = nearest + (roll->places[j] != roll->places[probe]);
            *kept = j != probe && ruler.distances[j] < *kept ? ruler.distances[j] : *kept;
        }
        if (roll->label_count == 1) {
            gk_measure(work, gallery, roll, &ruler, origin.values);
            nearest[1] =
                ruler.distances[probe] *
                (distance == GKL_DISTANCE_EUCLIDEAN || distance == GKL_DISTANCE_MAHALANOBIS ? 0.8 : 0.4);
        }
        if (nearest[0] < INFINITY)
            same[pairs++] = nearest[0];
        other[p] = nearest[1];
    }
    const double stranger = quantile(other, probes, 0.1);
    roll->known[distance] = (stranger + (pairs > 0 ? quantile(same, pairs, 0.5) : stranger / 3)) / 2;
    return GKL_OK;
}

gkl_status_t gk_calibrate(gk_work_t *work, const gkl_gallery_t *gallery, gk_roll_t *roll)
{
    GK_TRY(find_within(work, roll));
    for (int64_t j = 0; j < roll->count; j++) {
        roll->residual += roll->traits[j].residual / (double)roll->count;
        roll->detail += roll->traits[j].detail / (double)roll->count;
        roll->contrast += roll->traits[j].contrast / (double)roll->count;
    }
    for (int distance = 0; distance < GK_DISTANCES && roll->count > 0; distance++)
        GK_TRY(find_threshold(work, gallery, roll, (gkl_distance_t)distance));
    return GKL_OK;
}
