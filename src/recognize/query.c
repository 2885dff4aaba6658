/* Naming probes. */
#include "core/options.h"
#include "recognize/gallery.h"

#include <math.h>

typedef struct {
    const gkl_gallery_t *gallery;
    gkl_distance_t distance;
    int64_t nearest;
    int64_t *labels;
    double *distances, *residuals;
    int32_t *verdicts;
} query_t;

typedef struct {
    gk_ruler_t ruler;
    double *by_label;
} state_t;

/* The residual alone lets smooth things through, as the modes can make them. So four excesses over what is
 * usual add up: of the residual, of the coefficients, of the mean's own fine pattern that is missing, and of
 * the fit's bends that are. A probe that a constant explains as well as the modes do is blank, or noise. */
static bool is_outside(const gkl_gallery_t *gallery, const gk_probe_t *probe)
{
    const gk_probing_t *p = &gallery->probing;
    const gkl_basis_t *basis = gallery->basis;
    const double modes = (double)basis->modes.columns, sea = (double)basis->sea_count;
    const double usual = fmax(fmax(p->noise, gallery->roll.residual), 1e-6 / sqrt(sea));
    double size = 0;
    for (int64_t k = 0; basis->deviations && k < basis->modes.columns; k++)
        size += pow(probe->coefficients[k] * p->unit / basis->deviations[k], 2) / modes;
    const double excess =
        fmax(probe->traits.residual / usual - 1, 0) / (0.8 + 3 / sqrt(probe->traits.share * sea)) +
        fmax(sqrt(size) - 1 - 0.7 / sqrt(modes), 0) / (0.3 + 1.5 / sqrt(modes)) +
        fmax(probe->traits.lacking, 0) * fmin(2 * p->signature_size / usual, 1);
    const bool patterned = gallery->roll.contrast > 1.5 * usual;
    /* Enrolled snapshots that shaped the modes have more detail than a new one will. */
    const double detail = patterned ? fmin(gallery->roll.detail, 1 - usual / gallery->roll.contrast) : 0;
    const double painted =
        detail > 0 ? fmax(0.9 - (probe->traits.detail + 1.5 * probe->doubt) / detail, 0) / 0.35 : 0;
    return excess + painted > 1.3 || (patterned && probe->traits.contrast <= 1.05 * probe->traits.residual);
}

static gkl_status_t answer(gk_work_t *local, void *context, const gk_probe_t *probe, void **kept)
{
    const query_t *q = context;
    const gkl_gallery_t *gallery = q->gallery;
    const gk_roll_t *roll = &gallery->roll;
    const bool first = !*kept;
    state_t *state = *kept = first ? GK_NEW(&local->arena, state_t, 1) : *kept;
    if (first && state)
        *state = (state_t){gk_ruler(&local->arena, roll, q->distance),
                           GK_NEW(&local->arena, double, roll->label_count)};
    if (gk_arena_check(&local->arena) || !state)
        return GKL_ERROR_MEMORY;
    if (!probe->same_mask)
        GK_TRY(gk_ruler_set(local, gallery, roll, probe->matrix, probe->traits.share, &state->ruler));
    gk_measure(local, gallery, roll, &state->ruler, probe->coefficients);

    double *by_label = state->by_label, closest = 0, known = 0;
    for (int64_t place = 0; place < roll->label_count; place++)
        by_label[place] = INFINITY;
    for (int64_t j = 0; j < roll->count; j++)
        if (state->ruler.distances[j] < by_label[roll->places[j]])
            by_label[roll->places[j]] = state->ruler.distances[j];
    for (int64_t rank = 0, at = probe->snapshot * q->nearest; rank < q->nearest; rank++, at++) {
        int64_t best = 0;
        for (int64_t place = 1; place < roll->label_count; place++)
            best = by_label[place] < by_label[best] ? place : best;
        closest = rank == 0 ? by_label[best] : closest;
        if (q->labels)
            q->labels[at] = roll->distinct[best];
        if (q->distances)
            q->distances[at] = by_label[best];
        by_label[best] = INFINITY;
    }
    const double residual =
        probe->traits.residual * sqrt((double)gallery->basis->sea_count) * gallery->probing.unit;
    const bool outside = gallery->outside < 0 ? is_outside(gallery, probe) : residual > gallery->outside;
    GK_TRY(gkl_gallery_thresholds(gallery, q->distance, &known, nullptr));
    if (q->residuals)
        q->residuals[probe->snapshot] = residual;
    if (q->verdicts)
        q->verdicts[probe->snapshot] = outside            ? GKL_VERDICT_OUTSIDE
                                       : closest <= known ? GKL_VERDICT_KNOWN
                                                          : GKL_VERDICT_UNKNOWN;
    return GKL_OK;
}

gkl_status_t gkl_gallery_query(const gkl_gallery_t *gallery, const gkl_ensemble_t *probes, int64_t nearest,
                               const gkl_options_t *options, int64_t *labels, double *distances,
                               double *residuals, int32_t *verdicts)
{
    GK_REQUIRE(gallery);
    GK_REQUIRE(probes);
    query_t query = {gallery,   (gkl_distance_t)gk_option(options, GKL_OPTION_DISTANCE),
                     nearest,   labels,
                     distances, residuals,
                     verdicts};
    if (gallery->roll.count == 0)
        return GK_FAIL(GKL_ERROR_DATA, "the gallery is empty; enrol snapshots first");
    if (nearest < 1 || nearest > gallery->roll.label_count)
        return GK_FAIL(GKL_ERROR_SIZE,
                       "the %" PRId64 " nearest labels were asked for, and %" PRId64 " are enrolled", nearest,
                       gallery->roll.label_count);
    if (query.distance == GKL_DISTANCE_MAHALANOBIS && !gallery->basis->deviations)
        return GK_FAIL(GKL_ERROR_ARGUMENT,
                       "the Mahalanobis distance needs eigenvalues, and the basis has none");
    gk_work_t work = gk_work_begin(options, nullptr);
    const gkl_status_t status = gk_each_probe(&work, gallery, probes, answer, &query);
    return gk_work_end(&work, status == GKL_OK ? gk_step(&work, 1) : status);
}

static gkl_status_t check_distance(const gkl_gallery_t *gallery, gkl_distance_t distance)
{
    GK_REQUIRE(gallery);
    if ((unsigned)distance >= GK_DISTANCES)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "there is no distance %d", (int)distance);
    return GKL_OK;
}

gkl_status_t gkl_gallery_set_thresholds(gkl_gallery_t *gallery, gkl_distance_t distance, double known,
                                        double outside)
{
    GK_TRY(check_distance(gallery, distance));
    if (isnan(known) || isnan(outside))
        return GK_FAIL(GKL_ERROR_ARGUMENT, "a threshold cannot be NaN");
    gallery->known[distance] = known < 0 ? -1 : known;
    gallery->outside = outside < 0 ? -1 : outside;
    return GKL_OK;
}

gkl_status_t gkl_gallery_thresholds(const gkl_gallery_t *gallery, gkl_distance_t distance, double *known,
                                    double *outside)
{
    GK_TRY(check_distance(gallery, distance));
    GK_OUTPUT(known, gallery->known[distance] < 0 ? gallery->roll.known[distance] : gallery->known[distance]);
    GK_OUTPUT(outside, gallery->outside);
    return GKL_OK;
}
