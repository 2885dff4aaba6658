/* Snapshots from their coefficients, a tile at a time. */
#include "core/view.h"

gk_expander_t gk_expander(gk_work_t *work, const gk_expansion_t *expansion, const double *mean,
                          const double *gain, gk_tile_t tile)
{
    const gk_matrix_t modes = gk_rows_from(expansion->modes, tile.first_pixel);
    const int64_t stride = gk_padded(tile.pixels) | GK_PAD;
    const gk_expander_t e = {modes,
                             expansion->coefficients,
                             tile.pixels,
                             tile.snapshots < 3 ? nullptr
                                                : GK_NEW(&work->arena, double, modes.columns *stride),
                             GK_NEW(&work->arena, double, tile.pixels),
                             gain ? gain + tile.first_pixel : nullptr};
    if (!e.shift)
        return e;
    for (int64_t j = 0, i = tile.first_pixel; j < tile.pixels; j++, i++)
        e.shift[j] = expansion->mean[i] - (mean ? mean[i] : 0);
    if (e.turned) {
        for (int64_t k = 0; k < modes.columns; k++)
            gk_zero(e.turned + k * stride + tile.pixels, stride - tile.pixels);
        work->kernels->transpose(tile.pixels, modes.columns, modes.values, modes.stride, e.turned, stride);
    }
    return e;
}

void gk_expand(const gk_work_t *work, const gk_expander_t *expander, int64_t first, int64_t count,
               double *out, int64_t stride)
{
    const gk_matrix_t modes = expander->modes, coefficients = gk_rows_from(expander->coefficients, first);
    const int64_t pixels = expander->pixels, width = gk_padded(pixels);
    if (expander->turned)
        work->kernels->product(&(gk_product_t){count, width, modes.columns, coefficients.values,
                                               coefficients.stride, 1, expander->turned, width | GK_PAD, out,
                                               stride, GK_SET});
    for (int64_t s = 0; s < count; s++, out += stride) {
        if (!expander->turned)
            work->kernels->dots(pixels, modes.values, modes.stride, gk_row(coefficients, s), 0, out);
        if (expander->gain)
            for (int64_t j = 0; j < pixels; j++)
                out[j] = (out[j] + expander->shift[j]) * expander->gain[j];
        else
            gk_add(out, expander->shift, pixels);
        gk_zero(out + pixels, width - pixels);
    }
}
