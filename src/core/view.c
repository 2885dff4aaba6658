#include "core/view.h"

#include <math.h>

gk_tile_t gk_tile(const gk_view_t *view, int64_t number)
{
    const int64_t snapshot = number / gk_panels(view) * GK_TILE_ROWS,
                  pixel = number % gk_panels(view) * GK_PANEL;
    return (gk_tile_t){snapshot, gk_min(GK_TILE_ROWS, view->snapshots - snapshot), pixel,
                       gk_min(GK_PANEL, view->pixels - pixel)};
}

gk_view_t gk_view_rows(const gk_view_t *view, int64_t first, int64_t count)
{
    gk_view_t part = *view;
    part.snapshots = count;
    if (view->data)
        part.data += first * view->snapshot_stride * gk_type_size(view->type);
    part.mask.words = gk_bits_row(view->mask, first);
    if (view->repair.mean)
        part.repair.coefficients = gk_rows_from(view->repair.coefficients, first);
    return part;
}

static inline __attribute__((always_inline)) void load_word(const gk_view_t *view, int64_t snapshot,
                                                            int64_t first, uint64_t bits,
                                                            double *restrict out, const gkl_type_t type)
{
#define EIGHT_ONES 1, 1, 1, 1, 1, 1, 1, 1
    static const double zeros[64], ones[64] = {EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES,
                                               EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES};
    const double *mean = view->mean ? view->mean + first : zeros,
                 *gain = view->gain ? view->gain + first : ones;
    const char *row = view->data + snapshot * view->snapshot_stride * gk_type_size(type);
    const int64_t step = view->pixel_stride, *map = view->map ? view->map + first : NULL;
    const int64_t start = map ? map[0] : first;
    if (view->logs) {
        while (bits) {
            const int64_t j = gk_pop_bit(&bits);
            const double value = gk_stored(row, (map ? map[j] : first + j) * step, type);
            out[j] = ((view->logs[first + j] ? log(value) : value) - mean[j]) * gain[j];
        }
    } else if (bits == UINT64_MAX && step == 1 && (!map || map[63] == start + 63)) {
        for (int64_t j = 0; j < 64; j++)
            out[j] = (gk_stored(row, start + j, type) - mean[j]) * gain[j];
    } else if (!(bits & (bits + 1)) && step == 1 && !map) { /* a short snapshot without gaps */
        for (int64_t j = 0, count = gk_popcount(bits); j < count; j++)
            out[j] = (gk_stored(row, start + j, type) - mean[j]) * gain[j];
    } else if (map) {
        while (bits) {
            const int64_t j = gk_pop_bit(&bits);
            out[j] = (gk_stored(row, map[j] * step, type) - mean[j]) * gain[j];
        }
    } else {
        row += first * step * gk_type_size(type);
        while (bits) {
            const int64_t j = gk_pop_bit(&bits);
            out[j] = (gk_stored(row, j * step, type) - mean[j]) * gain[j];
        }
    }
}

void gk_view_load_word(const gk_view_t *view, int64_t snapshot, int64_t first_pixel, uint64_t bits,
                       double *out)
{
    if (view->type == GKL_FLOAT64)
        load_word(view, snapshot, first_pixel, bits, out, GKL_FLOAT64);
    else if (view->type == GKL_FLOAT32)
        load_word(view, snapshot, first_pixel, bits, out, GKL_FLOAT32);
    else
        load_word(view, snapshot, first_pixel, bits, out, GKL_UINT8);
}

/* A tile's rows are short and far apart, which the processor does not foresee. Inlined, or GCC would drop the
 * call as having no effect. */
static inline __attribute__((always_inline)) void prefetch_row(const gk_view_t *view, gk_tile_t tile,
                                                               int64_t snapshot)
{
    if (view->pixel_stride != 1 || snapshot >= view->snapshots)
        return;
    const int64_t size = gk_type_size(view->type);
    const int64_t first = view->map ? view->map[tile.first_pixel] : tile.first_pixel;
    const char *start = view->data + (snapshot * view->snapshot_stride + first) * size;
    for (int64_t byte = 0; byte < tile.pixels * size; byte += 64)
        __builtin_prefetch(start + byte);
    __builtin_prefetch(gk_bits_row(view->mask, snapshot) + tile.first_pixel / 64);
}

gkl_status_t gk_view_load(gk_work_t *work, const gk_view_t *view, gk_tile_t tile, double *out, int64_t stride)
{
    const bool repaired = view->repair.mean != NULL;
    const int64_t width = gk_padded(tile.pixels);
    if (repaired) {
        const int64_t mark = work->arena.used;
        const gk_expander_t expander = gk_expander(work, &view->repair, view->mean, view->gain, tile);
        GK_TRY(gk_arena_check(&work->arena));
        gk_expand(work, &expander, tile.first_snapshot, tile.snapshots, out, stride);
        gk_arena_release(&work->arena, mark);
    }
    for (int64_t s = tile.first_snapshot; s < tile.first_snapshot + tile.snapshots; s++, out += stride) {
        const uint64_t *words = gk_bits_row(view->mask, s) + tile.first_pixel / 64;
        prefetch_row(view, tile, s + 3);
        for (int64_t j = 0; j < tile.pixels; j += 64) {
            const uint64_t bits = words[j / 64];
            if (!repaired && bits != UINT64_MAX)
                gk_zero(out + j, gk_min(64, width - j));
            if (bits)
                gk_view_load_word(view, s, tile.first_pixel + j, bits, out + j);
        }
    }
    return GKL_OK;
}

gk_expander_t gk_expander(gk_work_t *work, const gk_expansion_t *expansion, const double *mean,
                          const double *gain, gk_tile_t tile)
{
    const gk_matrix_t modes = gk_rows_from(expansion->modes, tile.first_pixel);
    const int64_t stride = gk_padded(tile.pixels) | GK_PAD;
    const gk_expander_t e = {modes,
                             expansion->coefficients,
                             tile.pixels,
                             tile.snapshots < 3 ? NULL : GK_NEW(&work->arena, double, modes.columns *stride),
                             GK_NEW(&work->arena, double, tile.pixels),
                             gain ? gain + tile.first_pixel : NULL};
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

gkl_status_t gk_view_check_logs(const gk_view_t *view, int64_t first_pixel)
{
    for (int64_t s = 0; view->logs && s < view->snapshots; s++) {
        for (int64_t w = 0; w < gk_words(view->pixels); w++) {
            for (uint64_t bits = gk_bits_row(view->mask, s)[w]; bits;) {
                const int64_t i = 64 * w + gk_pop_bit(&bits);
                if (view->logs[i] && gk_view_raw(view, s, i) <= 0)
                    return GK_FAIL(GKL_ERROR_DATA,
                                   "snapshot %" PRId64 ", pixel %" PRId64 " is %g, which has no logarithm", s,
                                   first_pixel + i, gk_view_raw(view, s, i));
            }
        }
    }
    return GKL_OK;
}
