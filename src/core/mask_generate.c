/* The paper's two kinds of random mask. */
#include "core/mask.h"
#include "core/random.h"

#include <math.h>

static gkl_status_t begin(double observed_share, gkl_mask_t **mask)
{
    GK_REQUIRE(mask);
    *mask = nullptr;
    if (!(observed_share >= 0 && observed_share <= 1))
        return GK_FAIL(GKL_ERROR_ARGUMENT, "observed_share must lie between 0 and 1, not %g", observed_share);
    return GKL_OK;
}

gkl_status_t gkl_mask_random(int64_t snapshots, int64_t pixels, double observed_share, int64_t seed,
                             gkl_mask_t **mask)
{
    GK_TRY(begin(observed_share, mask));
    GK_TRY(gk_mask_empty(snapshots, pixels, mask));
    for (int64_t s = 0; s < snapshots; s++)
        for (int64_t i = 0; i < pixels; i++)
            if (gk_uniform(seed, GK_DRAW_MASK, s, i) < observed_share)
                gk_set_bit(gk_bits_row((*mask)->bits, s), i);
    return GKL_OK;
}

/* By inverting the distribution function. */
static int64_t poisson(double mean, double uniform)
{
    int64_t value = 0;
    double term = exp(-mean);
    while (uniform >= term && term > 0) {
        uniform -= term;
        term *= mean / (double)++value;
    }
    return value;
}

/* Sets the bits of hidden pixels. A square is cut short once enough are hidden. */
static void hide_squares(uint64_t *hidden, int64_t rows, int64_t columns, int64_t wanted, double mean_width,
                         int64_t seed, int64_t snapshot)
{
    for (int64_t draw = 0; wanted > 0; draw += 3) {
        const int64_t width = poisson(mean_width, gk_uniform(seed, GK_DRAW_SQUARE, snapshot, draw));
        const int64_t top =
            (int64_t)(gk_uniform(seed, GK_DRAW_SQUARE, snapshot, draw + 1) * (double)rows) - width / 2;
        const int64_t left =
            (int64_t)(gk_uniform(seed, GK_DRAW_SQUARE, snapshot, draw + 2) * (double)columns) - width / 2;
        for (int64_t y = gk_max(top, 0); y < gk_min(top + width, rows); y++) {
            for (int64_t x = gk_max(left, 0); x < gk_min(left + width, columns) && wanted > 0; x++) {
                wanted -= !gk_bit(hidden, y * columns + x);
                gk_set_bit(hidden, y * columns + x);
            }
        }
    }
}

gkl_status_t gkl_mask_squares(int64_t snapshots, int64_t rows, int64_t columns, double observed_share,
                              double mean_width, int64_t seed, gkl_mask_t **mask)
{
    GK_TRY(begin(observed_share, mask));
    if (!(mean_width >= 0.1 && mean_width <= 500))
        return GK_FAIL(GKL_ERROR_ARGUMENT, "mean_width must lie between 0.1 and 500, not %g", mean_width);
    GK_TRY(gk_check_block(rows, columns, 0, 0));
    const int64_t pixels = rows * columns;
    GK_TRY(gk_mask_empty(snapshots, pixels, mask));
    for (int64_t s = 0; s < snapshots; s++) {
        uint64_t *row = gk_bits_row((*mask)->bits, s);
        hide_squares(row, rows, columns, pixels - (int64_t)(observed_share * (double)pixels), mean_width,
                     seed, s);
        for (int64_t w = 0; w < gk_words(pixels); w++)
            row[w] = ~row[w] & gk_low_bits(pixels - 64 * w);
    }
    return GKL_OK;
}
