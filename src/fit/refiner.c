#include "fit/refiner.h"

#include "core/engine.h"
#include "fit/uncertainty.h"

#include <math.h>
#include <stdlib.h>

static_assert(GK_SOURCE_GUESSES + 1 == GK_SOURCES, "a blend has weights for every source");
static_assert(GK_SPREAD + 1 == GK_CHANNELS, "a cell has a channel for every guess");

gkl_status_t gk_refiner(gk_work_t *work, const gkl_fit_t *fit, bool everything, gk_refiner_t *r)
{
    gk_arena_t *arena = &work->arena;
    const gkl_basis_t *basis = fit->basis;
    const int64_t pixels = basis->pixels, timed_pixels = fit->timeline.times ? gk_padded(pixels) : 0;
    *r = (gk_refiner_t){.fit = fit,
                        .pyramids = GK_ZEROS(arena, gk_pyramid_t *, basis->layout.count),
                        .fill = GK_NEW(arena, double, pixels),
                        .variances = GK_NEW(arena, double, pixels),
                        .guesses = GK_NEW(arena, gk_cell_t, pixels),
                        .gains = GK_NEW(arena, float, pixels),
                        .seen = GK_NEW(arena, double, basis->layout.count),
                        .everything = everything,
                        .carried = GK_ZEROS(arena, float, gk_padded(pixels)),
                        .support = GK_NEW(arena, float, timed_pixels)};
    for (int j = 0; j < GK_NEIGHBOURS; j++)
        r->residuals[j] = (struct gk_residual){-1, GK_NEW(arena, float, timed_pixels)};
    GK_TRY(gk_arena_check(arena));
    for (int64_t i = 0; i < pixels; i++)
        r->gains[i] = (float)fmin(sqrt(basis->precision[i]), 1e30);
    for (int64_t v = 0; v < basis->layout.count; v++) {
        const gk_variable_t *variable = basis->layout.variables + v;
        const gk_refinement_t *refinement = basis->refinements + v;
        if (variable->dimensions > 0 && (everything || gk_uses(refinement, true)))
            GK_TRY(gk_pyramid(work, variable, refinement->layered != 0,
                              gk_variable_span(variable, basis->first_pixel, pixels), r->pyramids + v));
    }
    return GKL_OK;
}

/* The systems of one snapshot, which differ in their ridge and are solved side by side. */
enum { OWN, STIFF, CONTINUED, SYSTEMS };

/* Solves for each guess's coefficients less the fit's own, one guess in each column of `offsets`, and leaves
 * the fit's own inverse first in `matrices`. */
static gkl_status_t solve_guesses(gk_work_t *work, gk_refiner_t *r, const gk_neighbours_t *neighbours,
                                  double *matrices, gk_matrix_t offsets)
{
    const gkl_fit_t *fit = r->fit;
    const int64_t s = r->snapshot, modes = fit->coefficients.columns, width = gk_packed(modes);
    const double *own = gk_row(fit->coefficients, s), pixels = (double)fit->basis->sea_count;
    const double stiffness[SYSTEMS] = {1, pow(pixels, 0.9), sqrt(pixels)};
    const gk_matrix_t steps = gk_matrix(&work->arena, SYSTEMS + 1, modes);
    GK_TRY(gk_arena_check(&work->arena));
    double *carried = gk_row(steps, SYSTEMS), *change = gk_row(steps, CONTINUED);
    GK_TRY(gk_fit_matrix(work, fit, s, matrices));
    if (r->timed) {
        GK_TRY(gk_carry_over(work, r, neighbours, carried, change));
        for (int64_t k = 0; k < modes; k++) { /* f is (M + ridge) times the fit's own coefficients */
            change[k] = gk_ridge(fit, s, k, 1) * own[k] - change[k];
            carried[k] -= own[k];
        }
        gk_subtract_product(matrices, modes, carried, change);
    }
    for (int system = SYSTEMS - 1; system >= 0; system--) {
        memmove(matrices + system * width, matrices, (size_t)width * sizeof(double));
        for (int64_t k = 0; k < modes; k++) {
            const double ridge = gk_ridge(fit, s, k, stiffness[system]);
            matrices[system * width + gk_diagonal(k)] += ridge;
            if (system != CONTINUED)
                gk_row(steps, system)[k] = (gk_ridge(fit, s, k, 1) - ridge) * own[k];
        }
    }
    GK_TRY(gk_solve_batch(work, &(gk_batch_t){SYSTEMS, modes, matrices, width, steps, .scale = 1}));
    for (int64_t k = 0; k < modes; k++) {
        double *row = gk_row(offsets, k);
        row[GK_STIFF] = gk_row(steps, STIFF)[k];
        row[GK_MEAN] = row[GK_FLAT] = -own[k];
        row[GK_CARRIED] = carried[k];
        row[GK_CONTINUED] = carried[k] + change[k];
        for (int c = 0; c < GK_CHANNELS; c++) /* a system that is singular to rounding makes no guess */
            row[c] = isfinite(row[c]) ? row[c] : 0;
    }
    return GKL_OK;
}

static gkl_status_t make_guesses(gk_work_t *work, gk_refiner_t *r, gk_matrix_t offsets, int64_t variable)
{
    const gkl_basis_t *basis = r->fit->basis;
    const gk_span_t span =
        gk_variable_span(basis->layout.variables + variable, basis->first_pixel, basis->pixels);
    const uint64_t *mask = gk_bits_row(r->fit->view.mask, r->snapshot);
    const double level = basis->refinements[variable].level, per_unit = 1 / basis->unit, timed = r->timed;
    const double flat = r->pyramids[variable] != nullptr;
    int64_t seen = 0;
    for (int64_t first = span.begin, count = 0; first < span.end; first += count) {
        count = gk_min(64 - first % 64, span.end - first);
        if (!basis->sea[first / 64]) {
            memset(r->guesses + first, 0, (size_t)count * sizeof(gk_cell_t));
            gk_zero(r->fill + first, count);
            continue;
        }
        seen += gk_popcount((mask[first / 64] & basis->sea[first / 64]) >> first % 64 & gk_low_bits(count));
        double values[64][GK_CHANNELS], anomalies[64];
        const int64_t start = first / 64 * 64;
        GK_TRY(gk_view_load(work, &r->fit->view,
                            (gk_tile_t){r->snapshot, 1, start, gk_min(64, basis->pixels - start)}, anomalies,
                            0));
        gk_fetch_t ahead = gk_fetch_rows(basis->modes, first + count, gk_min(64, span.end - first - count),
                                         (double)(count * GK_CHANNELS * basis->modes.columns));
        work->kernels->product(&(gk_product_t){
            count, GK_CHANNELS, basis->modes.columns, gk_row(basis->modes, first), basis->modes.stride, 1,
            offsets.values, GK_CHANNELS, values[0], GK_CHANNELS, GK_SET, &ahead});
        for (int64_t j = 0, i = first; j < count; j++, i++) {
            const double *v = values[j], gain = r->gains[i] * per_unit, carried = timed * r->carried[i];
            r->fill[i] = basis->mean[i] - v[GK_MEAN];
            r->guesses[i] = (gk_cell_t){{
                [GK_WEIGHT] = gain > 0 ? 1.F : 0.F,
                [GK_MISS] = (float)((anomalies[i & 63] + v[GK_MEAN]) * gain),
                [GK_STIFF] = (float)(v[GK_STIFF] * gain),
                [GK_MEAN] = (float)(v[GK_MEAN] * gain),
                [GK_FLAT] = (float)((level - r->fill[i]) * gain * flat),
                [GK_CARRIED] = (float)(v[GK_CARRIED] * gain + carried),
                [GK_CONTINUED] = (float)(v[GK_CONTINUED] * gain + carried),
            }};
        }
    }
    r->seen[variable] = (double)seen;
    return GKL_OK;
}

/* Some snapshots are rougher than others. Scales a variable's variances by how large the snapshot's own
 * misses are. */
static gkl_status_t weigh_roughness(gk_work_t *work, gk_refiner_t *r, int64_t variable,
                                    const uint64_t *wanted)
{
    enum { PRIOR_COUNT = 20 };
    const gkl_basis_t *basis = r->fit->basis;
    const gk_span_t span =
        gk_variable_span(basis->layout.variables + variable, basis->first_pixel, basis->pixels);
    const uint64_t *mask = gk_bits_row(r->fit->view.mask, r->snapshot);
    const double per_unit = 1 / basis->unit;
    struct {
        double misses, expected, ratios, count; /* the first two squared */
    } sum = {};
    for (int64_t w = span.begin / 64; w < gk_words(span.end); w++) {
        for (uint64_t bits = gk_within(mask, w, span.begin, span.end); bits;) {
            const int64_t i = 64 * w + gk_pop_bit(&bits);
            const double miss = r->guesses[i].channel[GK_MISS],
                         expected = basis->spread[i] * per_unit * r->gains[i];
            sum.misses += miss * miss;
            sum.expected += expected * expected;
            sum.ratios += r->is_new && expected > 0 ? fabs(miss) / expected : 0;
            sum.count += expected > 0;
        }
    }
    GK_TRY(gk_sum_all(work, &sum.misses, sizeof sum / sizeof(double)));
    const double trust = r->seen[variable] / (r->seen[variable] + PRIOR_COUNT);
    /* Where the loadings are uncertain they have absorbed the misses of the snapshots that shaped them, so
     * what is left of those counts for less. */
    const double certain = fmin(r->seen[variable] * pow(basis->noise * per_unit, 2) / sum.expected, 1);
    /* A new snapshot's largest misses lie in a few pixels, and would overstate the rest. So its variance is
     * taken from their mean size, as for a normal variable. */
    const double roughness = r->is_new ? acos(0) * pow(sum.ratios / sum.count, 2) : sum.misses / sum.expected;
    const double factor =
        sum.expected > 0 ? pow(1 + trust * (roughness - 1), r->is_new ? 1 : 0.4 * certain) : 1;
    for (int64_t w = span.begin / 64; w < gk_words(span.end); w++)
        for (uint64_t bits = gk_within(wanted, w, span.begin, span.end); bits;)
            r->variances[64 * w + gk_pop_bit(&bits)] *= factor;
    return GKL_OK;
}

static gkl_status_t find_variances(gk_work_t *work, gk_refiner_t *r, double *inverse, const uint64_t *wanted)
{
    const gkl_basis_t *basis = r->fit->basis;
    const double unit = gk_variance_unit(r->fit), noise = gk_noise_variance(r->fit);
    GK_TRY(gk_covariance(work, r->fit, r->snapshot, inverse, inverse));
    double typical = 0;
    for (int64_t k = 0; k < basis->modes.columns; k++)
        typical += inverse[gk_diagonal(k)] * basis->reach[k] / (double)basis->sea_count;
    /* Thousands of observations leave the coefficients too certain to be worth N x N steps for each cell. */
    const bool matters = typical > 0.05 * noise;
    if (matters)
        GK_TRY(gk_spread_covariance(work, basis, inverse, wanted, r->variances));
    for (int64_t w = 0; w < gk_words(basis->pixels); w++) {
        for (uint64_t bits = wanted[w]; bits;) {
            const int64_t i = 64 * w + gk_pop_bit(&bits);
            const double own = gk_pixel_variance(r->fit, unit, noise, i);
            r->variances[i] = own + (matters ? r->variances[i] : own * typical / noise);
        }
    }
    for (int64_t v = 0; v < basis->layout.count; v++)
        GK_TRY(weigh_roughness(work, r, v, wanted));
    return GKL_OK;
}

gkl_status_t gk_refiner_guess(gk_work_t *work, gk_refiner_t *r, int64_t snapshot, const uint64_t *wanted)
{
    const gkl_basis_t *basis = r->fit->basis;
    const int64_t modes = basis->modes.columns, mark = work->arena.used;
    const gk_neighbours_t neighbours = gk_neighbours(&r->fit->timeline, snapshot, basis->time_step);
    r->snapshot = snapshot;
    if (basis->familiar) {
        double fingerprint = gk_fingerprint(work, &r->fit->ensemble->view, snapshot);
        GK_TRY(gk_sum_all(work, &fingerprint, 1));
        r->is_new =
            !bsearch(&fingerprint, basis->familiar, (size_t)basis->snapshots, sizeof(double), gk_rising);
    }
    r->timed = neighbours.nearest <= 1.5 * fmax(basis->time_reach, basis->time_step) * (1 + 1e-9);
    double *matrices = GK_NEW(&work->arena, double, SYSTEMS *gk_packed(modes));
    const gk_matrix_t offsets = gk_matrix(&work->arena, modes, GK_CHANNELS);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(solve_guesses(work, r, &neighbours, matrices, offsets));

    for (int64_t v = 0; v < basis->layout.count; v++) {
        const gk_blend_t *blend = gk_blend_of(r, v);
        GK_TRY(make_guesses(work, r, offsets, v));
        if (r->timed && r->pyramids[v] && (r->everything || (blend->uses_grid != 0 && blend->uses_time != 0)))
            GK_TRY(gk_spread_carried(work, r, v));
    }
    GK_TRY(gk_sum_all(work, r->seen, basis->layout.count));
    if (wanted)
        GK_TRY(find_variances(work, r, matrices, wanted));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
