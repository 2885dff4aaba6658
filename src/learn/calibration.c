/* Scaling the error bars by the errors of cross-validation. */
#include "learn/validate.h"

#include <math.h>

/* A histogram of log2(|error| / deviation). Each point is split between two bins, so nothing jumps. */
enum { BINS_PER_OCTAVE = 16, OCTAVES = 64, BINS = BINS_PER_OCTAVE * OCTAVES + 2 };

typedef struct {
    double bins[GK_CLASSES][BINS], squares, count;
} tally_t;

static void tally_point(const gk_point_t *point, bool uses_grid, const double *weights, tally_t *tally)
{
    double beyond = 0;
    const int knot = gk_class_of(point, uses_grid, &beyond);
    const double *near = weights + (int64_t)knot * GK_FEATURES, *far = beyond > 0 ? near + GK_FEATURES : near;
    double sums[2][GK_CHANNELS] = {}, error = point->sources[GK_SOURCE_GUESSES].channel[GK_MISS];
    for (int source = uses_grid ? 0 : GK_SOURCE_GUESSES; source < GK_SOURCES; source++) {
        for (int c = 0, f = source * GK_CHANNELS; c < GK_CHANNELS; c++, f++) {
            sums[0][c] += near[f] * point->sources[source].channel[c];
            sums[1][c] += far[f] * point->sources[source].channel[c];
        }
    }
    for (int c = 0; c < GK_CHANNELS; c++)
        error -= sums[0][c] + beyond * (sums[1][c] - sums[0][c]);
    tally->squares += pow(error / point->gain, 2);
    tally->count++;
    const double octave = log2f((float)(fabs(error) / point->deviation)) + OCTAVES / 2.;
    const double place = BINS_PER_OCTAVE * (!(octave > 0) ? 0 : octave < OCTAVES ? octave : OCTAVES);
    const int bin = (int)place;
    for (int c = knot; c <= knot + (beyond > 0); c++) {
        const double share = c == knot ? 1 - beyond : beyond;
        tally->bins[c][bin] += share * (1 - (place - bin));
        tally->bins[c][bin + 1] += share * (place - bin);
    }
}

typedef struct {
    gk_points_t points;
    int64_t variable;
    bool uses_grid;
    const double *weights;
    double *partials;
} scoring_t;

static gkl_status_t tally_points(gk_work_t *local, void *context, int64_t task)
{
    scoring_t *s = context;
    const gk_point_t *end = s->points.points + gk_min((task + 1) * GK_POINTS_PER_TASK, s->points.count);
    for (const gk_point_t *point = s->points.points + task * GK_POINTS_PER_TASK; point < end; point++)
        if (point->variable == s->variable)
            tally_point(point, s->uses_grid,
                        s->weights + (int64_t)(point->snapshot % GK_FOLDS) * GK_CLASSES * GK_FEATURES,
                        (tally_t *)s->partials + local->index);
    return GKL_OK;
}

/* The factor that puts nine errors in ten within 1.645 deviations, pulled toward `prior` if points are few.
 */
static double calibration(const double *bins, double prior, double prior_count)
{
    double count = 0, below = 0;
    for (int bin = 0; bin < BINS; bin++)
        count += bins[bin];
    int bin = 0;
    while (bin < BINS - 1 && below + bins[bin] < 0.9 * count)
        below += bins[bin++];
    if (!(bins[bin] > 0))
        return prior;
    const double place = bin - 0.5 + (0.9 * count - below) / bins[bin], trust = count / (count + prior_count);
    return pow(exp2(place / BINS_PER_OCTAVE - OCTAVES / 2.) / 1.645, trust) * pow(prior, 1 - trust);
}

gkl_status_t gk_calibrate_blend(gk_work_t *work, gk_points_t points, int64_t variable, const double *weights,
                                gk_blend_t *blend, double *expected_error)
{
    scoring_t scoring = {points, variable, blend->uses_grid != 0, weights};
    tally_t *tally = GK_NEW(&work->arena, tally_t, 1);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_each_summing(work, gk_blocks(points.count, GK_POINTS_PER_TASK), 400. * GK_POINTS_PER_TASK,
                           tally_points, &scoring, &scoring.partials, tally->bins[0],
                           sizeof *tally / sizeof(double)));
    GK_TRY(gk_sum_all(work, tally->bins[0], sizeof *tally / sizeof(double)));
    double pooled[BINS] = {};
    for (int c = 0; c < GK_KNOTS; c++)
        gk_add(pooled, tally->bins[c], BINS);
    const double overall = calibration(pooled, 1, 4);
    for (int c = 0; c < GK_CLASSES; c++)
        blend->factors[c] =
            c < GK_KNOTS ? calibration(tally->bins[c], overall, 100) : calibration(tally->bins[c], 1, 4);
    *expected_error = tally->count > 0 ? sqrt(tally->squares / tally->count) : -1;
    return GKL_OK;
}
