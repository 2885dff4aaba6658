/* The iteration of Everson and Sirovich (1995), section 3. The repaired ensemble is the data with its gaps
 * read from the previous fit. Only a small one is stored, which saves computing it for each of a pass's
 * sweeps. */
#include "basis/decompose.h"
#include "core/moments.h"
#include "learn/learn.h"

#include <math.h>

enum { DEFAULT_PASSES = 100, PAPER_MODES = 30 };
static constexpr double default_tolerance = 1e-4;

typedef struct {
    gk_moments_t moments; /* equation 16 */
    gk_view_t before, after;
    double *sums;
    gk_matrix_t stored; /* the repaired ensemble, or no values */
    gk_view_t whole;    /* of that */
} comparison_t;

static gk_expansion_t expansion_of(const gkl_fit_t *fit)
{
    return (gk_expansion_t){fit->basis->mean, fit->basis->modes, fit->coefficients};
}

/* Writes a tile of the view's repair at every cell. */
static gkl_status_t expand_tile(gk_work_t *work, const gk_view_t *view, gk_tile_t tile, double *out)
{
    const gk_expander_t expander = gk_expander(work, &view->repair, nullptr, nullptr, tile);
    GK_TRY(gk_arena_check(&work->arena));
    gk_expand(work, &expander, tile.first_snapshot, tile.snapshots, out, GK_TILE_STRIDE);
    return GKL_OK;
}

static gkl_status_t compare_tile(gk_work_t *local, void *context, int64_t number)
{
    const comparison_t *c = context;
    const gk_tile_t tile = gk_tile(&c->after, number);
    double *after = gk_tile_room(local, &c->after);
    const gk_matrix_t before =
        c->stored.values ? (gk_matrix_t){gk_row(c->stored, tile.first_snapshot) + tile.first_pixel,
                                         tile.pixels, c->stored.stride}
                         : (gk_matrix_t){gk_tile_room(local, &c->after), tile.pixels, GK_TILE_STRIDE};
    GK_TRY(expand_tile(local, &c->after, tile, after));
    if (!c->stored.values)
        GK_TRY(expand_tile(local, &c->before, tile, before.values));
    const double *mean = c->moments.mean + tile.first_pixel, gain = 1 / c->moments.unit;
    double change = 0, size = 0;
    for (int64_t s = 0; s < tile.snapshots; s++, after += GK_TILE_STRIDE) {
        const uint64_t *mask = gk_bits_row(c->after.mask, tile.first_snapshot + s) + tile.first_pixel / 64;
        double *row = gk_row(before, s);
        for (int64_t j = 0; s + 2 < tile.snapshots && j < tile.pixels; j += GK_PAD)
            __builtin_prefetch(row + 2 * before.stride + j, 1);
        for (int64_t w = 0; w < gk_words(tile.pixels); w++) {
            for (uint64_t gaps = ~mask[w] & gk_low_bits(tile.pixels - 64 * w); gaps;) {
                const int64_t j = 64 * w + gk_pop_bit(&gaps);
                const double step = (after[j] - row[j]) * gain, anomaly = (after[j] - mean[j]) * gain;
                row[j] = after[j];
                change += step * step;
                size += anomaly * anomaly;
            }
        }
    }
    c->sums[2 * (int64_t)local->index] += change;
    c->sums[2 * (int64_t)local->index + 1] += size;
    return GKL_OK;
}

static gkl_status_t store_if_small(gk_work_t *work, const gkl_ensemble_t *ensemble, comparison_t *c)
{
    const int64_t snapshots = c->after.snapshots, pixels = c->after.pixels;
    if (snapshots * gk_padded(pixels) > GK_MOST_STORED)
        return GKL_OK;
    c->stored =
        (gk_matrix_t){GK_NEW(&work->arena, double, snapshots *gk_padded(pixels)), pixels, gk_padded(pixels)};
    GK_TRY(gk_arena_check(&work->arena));
    c->whole = gk_view_of(c->stored.values, snapshots, pixels, c->stored.stride, ensemble->sea);
    return gk_view_store(work, &c->after, c->stored);
}

/* The change of the filled values, relative to their anomalies. Brings a stored ensemble up to date. */
static gkl_status_t relative_change(gk_work_t *work, comparison_t *c, double *change)
{
    double sums[2];
    const double cost = gk_tile_cells(&c->after) * (32 + 4 * (double)c->after.repair.modes.stride);
    GK_TRY(gk_each_summing(work, gk_tiles(&c->after), cost, compare_tile, c, &c->sums, sums, 2));
    GK_TRY(gk_sum_all(work, sums, 2));
    *change = sums[0] > 0 ? sqrt(sums[0] / fmax(sums[1], sums[0])) : 0;
    return GKL_OK;
}

/* The paper's R, unless its advice of a quarter of the observations, taken along either side, is lower. */
static gkl_status_t choose_modes(gk_work_t *work, const gkl_ensemble_t *ensemble, int64_t *modes)
{
    double sums[2] = {(double)ensemble->observed,
                      (double)gk_count_common(ensemble->sea, ensemble->sea, ensemble->view.mask.stride)};
    GK_TRY(gk_sum_all(work, sums, 2));
    if (*modes == 0)
        *modes = (int64_t)fmax(
            1, fmin(PAPER_MODES, sums[0] / fmax(sums[1], (double)ensemble->view.snapshots) / 4));
    return GKL_OK;
}

/* Decomposes the repaired ensemble, and fits the marred one in the result: equations 17-19. */
static gkl_status_t repair_again(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *repaired,
                                 gk_request_t *request, gk_learnt_t *next)
{
    GK_TRY(gk_decompose(work, ensemble, repaired, request, &next->basis));
    return gk_fit(work, next->basis, ensemble,
                  (gk_fitting_t){.solver = GKL_SOLVER_LEAST_SQUARES, .noise = -1}, &next->fit);
}

/* One pass, which replaces the learnt basis and fit and makes `repaired` read from them. */
static gkl_status_t pass(gk_work_t *work, const gkl_ensemble_t *ensemble, gk_request_t *request,
                         comparison_t *c, gk_learnt_t *learnt, double *change)
{
    gk_learnt_t next = {.history = learnt->history};
    c->before = c->after;
    gkl_status_t status =
        repair_again(work, ensemble, c->stored.values ? &c->whole : &c->before, request, &next);
    if (status == GKL_OK) {
        c->after.repair = expansion_of(next.fit);
        status = relative_change(work, c, change);
    }
    gk_learnt_clear(learnt);
    *learnt = next;
    return status;
}

gkl_status_t gk_learn_paper(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                            const gkl_options_t *options, gk_learnt_t *learnt)
{
    const int64_t cap = gk_option(options, GKL_OPTION_ITERATIONS) ? gk_option(options, GKL_OPTION_ITERATIONS)
                                                                  : DEFAULT_PASSES;
    const double asked = gk_option_real(options, GKL_OPTION_TOLERANCE),
                 tolerance = asked < 0 ? default_tolerance : asked;
    gk_request_t request = {.modes = gk_option(options, GKL_OPTION_MODES),
                            .variance = 1,
                            .centre = gk_option(options, GKL_OPTION_CENTER),
                            .seed = gk_option(options, GKL_OPTION_SEED)};
    GK_TRY(choose_modes(work, ensemble, &request.modes));
    comparison_t c = {.after = *view};
    GK_TRY(gk_moments(work, ensemble, view, true, &c.moments));
    gk_history_t *history = &learnt->history;
    history->changes = GK_NEW(&work->arena, double, cap);
    history->spectra = GK_NEW(&work->arena, double, (cap + 1) * 2 * request.modes);
    c.after.repair = (gk_expansion_t){c.moments.mean, gk_matrix(&work->arena, view->pixels, 0),
                                      gk_matrix(&work->arena, view->snapshots, 0)};
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(store_if_small(work, ensemble, &c));

    double change = 0;
    request.eigenvalues = history->spectra;
    request.width = 2 * request.modes;
    GK_TRY(gk_step(work, 1 / (double)(cap + 1)));
    GK_TRY(
        pass(work, ensemble, &request, &c, learnt, &change)); /* from the ensemble repaired with the mean */
    history->width = request.width;
    while (history->stop == GKL_STOP_NONE) {
        bool cancelled = false;
        GK_TRY(gk_step(work, (double)(history->passes + 2) / (double)(cap + 1)));
        GK_TRY(gk_stop_wanted(work, &cancelled));
        if (!cancelled) {
            request.eigenvalues = history->spectra + history->passes * history->width;
            GK_TRY(pass(work, ensemble, &request, &c, learnt, &change));
            history->changes[history->passes++] = change;
        }
        history->stop = cancelled                ? GKL_STOP_CANCELLED
                        : change < tolerance     ? GKL_STOP_CONVERGED
                        : history->passes == cap ? GKL_STOP_CAP
                                                 : GKL_STOP_NONE;
    }
    return GKL_OK;
}
