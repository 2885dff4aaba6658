/* Walking over the cells that features are wanted for. */
#include "fit/refiner.h"

static int64_t band_end(const gk_band_t *band, int64_t pixel)
{
    enum { WITHOUT_GRID = 4096 };
    return band->pyramid ? gk_band_end(band->pyramid, pixel) : gk_min(pixel + WITHOUT_GRID, band->left.end);
}

gkl_status_t gk_bands(gk_work_t *work, gk_refiner_t *r, int64_t variable, bool on_grid,
                      const uint64_t *wanted, gk_band_t *band)
{
    const gkl_basis_t *basis = r->fit->basis;
    const gk_span_t span =
        gk_variable_span(basis->layout.variables + variable, basis->first_pixel, basis->pixels);
    *band = (gk_band_t){r,
                        wanted,
                        variable,
                        on_grid && r->seen[variable] > 0 ? r->pyramids[variable] : nullptr,
                        span,
                        .at = GK_NEW(&work->arena, int64_t, span.end - span.begin),
                        .classes = GK_NEW(&work->arena, float, span.end - span.begin)};
    GK_TRY(gk_arena_check(&work->arena));
    if (!band->pyramid)
        return GKL_OK;
    const uint64_t *mask = gk_bits_row(r->fit->view.mask, r->snapshot);
    gk_cell_t *input = gk_pyramid_input(band->pyramid);
    for (int64_t i = span.begin; i < span.end; i++)
        input[i - span.begin] = *(gk_bit(mask, i) ? r->guesses + i : &(const gk_cell_t){});
    return gk_pyramid_load(work, band->pyramid);
}

/* Cells among observations are at level 0.5 or so, and each class is 1.25 levels farther out. The last is
 * only for cells that even the coarsest level knows little about, however large the grid. */
static void classify(gk_band_t *band)
{
    const float otherwise = band->refiner->seen[band->variable] == 0 ? GK_KNOTS : 0;
    const float depth = band->pyramid ? (float)gk_pyramid_depth(band->pyramid) : 0;
    band->nearest = band->pyramid ? gk_interpolate(band->pyramid, GK_NEAREST, band->pixels) : nullptr;
    for (int64_t j = 0; j < band->count; j++) {
        const float level = band->nearest ? band->nearest[band->at[j]].channel[GK_WEIGHT] : 0;
        const float position = level > 0.5F ? (level - 0.5F) / 1.25F : 0;
        const float known = level < depth ? (depth - level) / 0.75F : 0;
        const float most = GK_KNOTS - 1 - (known < 1 ? known : 1);
        band->classes[j] = otherwise + (position < most ? position : most);
    }
}

bool gk_next_band(gk_band_t *band)
{
    int64_t count = 0, first = 0, end = band->left.end;
    for (int64_t w = band->left.begin / 64; w < gk_words(end); w++) {
        uint64_t bits = gk_within(band->wanted, w, band->left.begin, end);
        if (bits && count == 0) {
            first = 64 * w + __builtin_ctzll(bits);
            end = band_end(band, first);
            bits &= gk_low_bits(end - 64 * w);
        }
        while (bits)
            band->at[count++] = 64 * w + gk_pop_bit(&bits) - first;
    }
    if (count == 0)
        return false;
    band->count = count;
    band->pixels = (gk_span_t){first, first + band->at[count - 1] + 1};
    band->left.begin = end;
    classify(band);
    return true;
}

const gk_cell_t *gk_band_source(const gk_band_t *band, int source)
{
    if (source == GK_SOURCE_GUESSES)
        return band->refiner->guesses + band->pixels.begin;
    if (source == GK_NEAREST || !band->pyramid)
        return band->nearest;
    return gk_interpolate(band->pyramid, (gk_interpolation_t)source, band->pixels);
}
