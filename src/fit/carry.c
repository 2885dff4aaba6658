/* What a snapshot's neighbours in time carry over: their coefficients, and their misses at each pixel. */
#include "fit/refiner.h"

#include <math.h>

/* The weight with which a neighbour's residual is pulled toward zero; one step away weighs 1. */
static constexpr float residual_doubt = 0.1F;

enum { STRETCH = 512 }; /* pixels whose modes stay in the cache through every step */

/* Misses are kept from one snapshot to the next. Finds a neighbour's, or a slot that no neighbour needs. */
static struct gk_residual *slot_of(gk_refiner_t *r, const gk_neighbours_t *needed, int64_t snapshot)
{
    struct gk_residual *slot = r->residuals;
    for (struct gk_residual *kept = r->residuals; kept < r->residuals + GK_NEIGHBOURS; kept++) {
        if (kept->snapshot == snapshot)
            return kept;
        bool busy = false;
        for (int j = 0; j < needed->count; j++)
            busy = busy || needed->snapshots[j] == kept->snapshot;
        slot = busy ? slot : kept;
    }
    return slot;
}

static gkl_status_t find_misses(gk_work_t *work, const gk_refiner_t *r, gk_tile_t tile, float *misses)
{
    const gkl_basis_t *basis = r->fit->basis;
    const uint64_t *mask = gk_bits_row(r->fit->view.mask, tile.first_snapshot) + tile.first_pixel / 64;
    const gk_matrix_t modes = gk_rows_from(basis->modes, tile.first_pixel);
    const float *gains = r->gains + tile.first_pixel;
    const double per_unit = 1 / basis->unit;
    double anomalies[STRETCH], fitted[STRETCH];
    GK_TRY(gk_view_load(work, &r->fit->view, tile, anomalies, 0));
    for (int64_t j = 0; j < gk_padded(tile.pixels); j++)
        misses[j] = NAN;
    for (int64_t w = 0; w < gk_words(tile.pixels); w++) {
        if (!mask[w])
            continue;
        const int64_t low = 64 * w + __builtin_ctzll(mask[w]), high = 64 * w + 64 - __builtin_clzll(mask[w]);
        work->kernels->dots(high - low, gk_row(modes, low), modes.stride,
                            gk_row(r->fit->coefficients, tile.first_snapshot), 0, fitted + low);
        for (uint64_t bits = mask[w]; bits;) {
            const int64_t j = 64 * w + gk_pop_bit(&bits);
            misses[j] = (float)((anomalies[j] - fitted[j]) * per_unit * gains[j]);
        }
    }
    return GKL_OK;
}

/* Equation 12 for the carried misses at the snapshot's observations. */
static void project_carried(const gk_work_t *work, const gk_refiner_t *r, int64_t first, int64_t end,
                            double *projection)
{
    const gkl_basis_t *basis = r->fit->basis;
    const uint64_t *mask = gk_bits_row(r->fit->view.mask, r->snapshot);
    for (; first < end; first += 64) {
        uint64_t bits = mask[first / 64];
        if (!bits)
            continue;
        const int64_t low = __builtin_ctzll(bits), high = 64 - __builtin_clzll(bits);
        double weighted[64] = {};
        while (bits) {
            const int64_t j = gk_pop_bit(&bits);
            weighted[j] = (double)r->carried[first + j] * r->gains[first + j] * basis->unit;
        }
        work->kernels->product(&(gk_product_t){1, basis->modes.columns, high - low, weighted + low, 0, 1,
                                               gk_row(basis->modes, first + low), basis->modes.stride,
                                               projection, 0, GK_ADD});
    }
}

gkl_status_t gk_carry_over(gk_work_t *work, gk_refiner_t *r, const gk_neighbours_t *neighbours,
                           double *coefficients, double *projection)
{
    const gkl_fit_t *fit = r->fit;
    struct gk_residual *slots[GK_NEIGHBOURS];
    bool known[GK_NEIGHBOURS];
    float weights[GK_NEIGHBOURS];
    double total = 0;
    for (int j = 0; j < neighbours->count; j++) {
        slots[j] = slot_of(r, neighbours, neighbours->snapshots[j]);
        known[j] = slots[j]->snapshot == neighbours->snapshots[j];
        slots[j]->snapshot = neighbours->snapshots[j];
        weights[j] = (float)neighbours->weights[j];
        total += neighbours->weights[j];
    }
    for (int j = 0; j < neighbours->count; j++)
        for (int64_t k = 0; k < fit->coefficients.columns; k++)
            coefficients[k] +=
                neighbours->weights[j] / total * gk_row(fit->coefficients, neighbours->snapshots[j])[k];
    for (int64_t first = 0; first < fit->view.pixels; first += STRETCH) {
        const int64_t count = gk_min(STRETCH, fit->view.pixels - first);
        const float *misses[GK_NEIGHBOURS];
        for (int j = 0; j < neighbours->count; j++) {
            misses[j] = slots[j]->values + first;
            if (!known[j])
                GK_TRY(find_misses(work, r, (gk_tile_t){slots[j]->snapshot, 1, first, count},
                                   slots[j]->values + first));
        }
        work->kernels->average(misses, weights, neighbours->count, residual_doubt, count, r->carried + first,
                               r->support + first);
        project_carried(work, r, first, first + count, projection);
    }
    return gk_sum_all(work, projection, fit->coefficients.columns);
}

/* Under heavy cloud few pixels have a neighbour in time that observed them, but many have one close by. */
gkl_status_t gk_spread_carried(gk_work_t *work, gk_refiner_t *r, int64_t variable)
{
    const gkl_basis_t *basis = r->fit->basis;
    const gk_span_t span =
        gk_variable_span(basis->layout.variables + variable, basis->first_pixel, basis->pixels);
    gk_pyramid_t *pyramid = r->pyramids[variable];
    gk_cell_t *input = gk_pyramid_input(pyramid);
    for (int64_t i = span.begin; i < span.end; i++) {
        const float *guess = r->guesses[i].channel, weight = r->support[i] * guess[GK_WEIGHT];
        input[i - span.begin] =
            (gk_cell_t){{[GK_WEIGHT] = weight, [GK_MISS] = weight * (guess[GK_CARRIED] - guess[GK_FLAT])}};
    }
    GK_TRY(gk_pyramid_load(work, pyramid));
    for (gk_span_t band = {span.begin, 0}; band.begin < span.end; band.begin = band.end) {
        band.end = gk_band_end(pyramid, band.begin);
        const gk_cell_t *spread = gk_interpolate(pyramid, GK_LOCAL, band);
        for (int64_t i = band.begin; i < band.end; i++) {
            float *guess = r->guesses[i].channel;
            guess[GK_SPREAD] = guess[GK_WEIGHT] * spread[i - band.begin].channel[GK_MISS] + guess[GK_FLAT];
        }
    }
    return GKL_OK;
}
