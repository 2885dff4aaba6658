/* Applying what validation found. */
#include "core/random.h"
#include "fit/refiner.h"
#include "fit/uncertainty.h"

#include <math.h>

static void correct(gk_refiner_t *r, const gk_blend_t *blend, const gk_band_t *band, const float *corrections,
                    bool with_variances)
{
    const double unit = r->fit->basis->unit;
    for (int64_t j = 0; j < band->count; j++) {
        const int64_t i = band->pixels.begin + band->at[j];
        if (r->gains[i] > 0)
            r->fill[i] += corrections[j] / r->gains[i] * unit;
        if (with_variances) {
            const int knot = (int)band->classes[j];
            const double *factors = blend->factors + knot, beyond = band->classes[j] - (float)knot;
            const double factor = factors[0] + beyond * (factors[beyond > 0] - factors[0]);
            r->variances[i] *= factor * factor;
        }
    }
}

static gkl_status_t blend_variable(gk_work_t *work, gk_refiner_t *r, int64_t variable, const uint64_t *wanted,
                                   bool with_variances)
{
    const gk_blend_t *blend = gk_blend_of(r, variable);
    gk_band_t band;
    GK_TRY(gk_bands(work, r, variable, blend->uses_grid != 0, wanted, &band));
    float *corrections = GK_NEW(&work->arena, float, band.left.end - band.left.begin);
    GK_TRY(gk_arena_check(&work->arena));
    while (gk_next_band(&band)) {
        memset(corrections, 0, (size_t)band.count * sizeof(float));
        for (int source = band.pyramid ? 0 : GK_SOURCE_GUESSES; source < GK_SOURCES; source++) {
            gk_cell_t weights[GK_CLASSES + 1] = {};
            for (int knot = 0; knot < GK_CLASSES; knot++)
                for (int c = 0; c < GK_CHANNELS; c++)
                    weights[knot].channel[c] = (float)blend->weights[knot][source * GK_CHANNELS + c];
            work->kernels->weigh(gk_band_source(&band, source), band.at, band.classes, band.count, weights,
                                 corrections);
        }
        correct(r, blend, &band, corrections, with_variances);
    }
    return GKL_OK;
}

double gk_fingerprint(const gk_work_t *work, const gk_view_t *view, int64_t snapshot)
{
    const uint64_t *mask = gk_bits_row(view->mask, snapshot);
    const int64_t step = (work->seam.total_pixels / 256) | 1, first = work->seam.first_pixel;
    double fingerprint = (double)gk_count_common(mask, mask, view->mask.stride);
    for (int64_t i = gk_blocks(first, step) * step - first; i < view->pixels; i += step) {
        const union {
            double real;
            uint64_t bits;
        } value = {gk_bit(mask, i) ? gk_view_raw(view, snapshot, i) : 0.5};
        fingerprint +=
            (double)(int64_t)(gk_mix(value.bits + (uint64_t)(first + i)) >> 22); /* sums stay exact */
    }
    return fingerprint;
}

gkl_status_t gk_reached_blocks(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, double *reached)
{
    const gkl_basis_t *basis = fit->basis;
    gk_zero(reached, basis->block_count);
    for (int64_t i = 0; i < basis->pixels; i++)
        if (gk_bit(gk_bits_row(fit->view.mask, snapshot), i) && gk_bit(basis->sea, i))
            reached[basis->blocks[i]] = 1;
    return gk_max_all(work, reached, basis->block_count);
}

/* Whatever the modes say across blocks is an accident, so those cells get the mean and its whole variance. */
static gkl_status_t forget_other_blocks(gk_work_t *work, gk_refiner_t *r, const uint64_t *wanted)
{
    const gkl_basis_t *basis = r->fit->basis;
    const double unit = gk_variance_unit(r->fit);
    double *reached = GK_NEW(&work->arena, double, basis->block_count);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_reached_blocks(work, r->fit, r->snapshot, reached));
    for (int64_t i = 0; i < basis->pixels; i++) {
        if (!gk_bit(wanted, i) || reached[basis->blocks[i]] > 0)
            continue;
        r->fill[i] = basis->mean[i];
        r->variances[i] = basis->spread[i] / unit * (basis->spread[i] / unit);
        for (int64_t k = 0; k < basis->modes.columns; k++) {
            const double part = gk_row(basis->modes, i)[k] * basis->deviations[k] / unit;
            r->variances[i] += part * part;
        }
    }
    return GKL_OK;
}

gkl_status_t gk_refiner_blend(gk_work_t *work, gk_refiner_t *r, const uint64_t *wanted, bool with_variances)
{
    const gkl_basis_t *basis = r->fit->basis;
    const int64_t mark = work->arena.used;
    for (int64_t v = 0; v < basis->layout.count; v++) {
        GK_TRY(blend_variable(work, r, v, wanted, with_variances));
        gk_arena_release(&work->arena, mark);
    }
    if (basis->blocks && r->fit->observed[r->snapshot] > 0)
        GK_TRY(forget_other_blocks(work, r, wanted));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
