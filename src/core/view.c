#include "core/view.h"

#include <math.h>

gk_tile_t gk_tile(const gk_view_t *view, int64_t number)
{
    const int64_t down = gk_blocks(view->snapshots, GK_TILE_ROWS);
    return gk_tile_at(view, number % down, number / down);
}

gk_tile_t gk_tile_at(const gk_view_t *view, int64_t down, int64_t panel)
{
    const int64_t snapshot = down * GK_TILE_ROWS, pixel = panel * GK_PANEL;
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

gk_block_t gk_view_block(const gk_view_t *view, gk_tile_t tile)
{
    const int64_t size = gk_type_size(view->type);
    return (gk_block_t){view->data + tile.first_snapshot * view->snapshot_stride * size,
                        (int)size,
                        tile.snapshots,
                        view->snapshots - tile.first_snapshot,
                        tile.first_pixel,
                        tile.pixels,
                        view->snapshot_stride,
                        view->pixel_stride,
                        gk_bits_row(view->mask, tile.first_snapshot) + tile.first_pixel / 64,
                        view->mask.stride,
                        view->map,
                        view->mean,
                        view->gain};
}

static void load(const gk_view_t *view, gk_block_t block, bool keep, double *out, int64_t stride)
{
    if (view->logs)
        block.mean = block.gain = nullptr;
    gk_kernels()->load(&block, keep, out, stride);
    for (int64_t s = 0; view->logs && s < block.snapshots; s++, out += stride) {
        for (int64_t w = 0; w < gk_words(block.pixels); w++) {
            for (uint64_t bits = block.mask[s * block.mask_stride + w]; bits;) {
                const int64_t j = 64 * w + gk_pop_bit(&bits), i = block.first + j;
                out[j] = ((view->logs[i] ? log(out[j]) : out[j]) - (view->mean ? view->mean[i] : 0)) *
                         (view->gain ? view->gain[i] : 1);
            }
        }
    }
}

void gk_view_load_cells(const gk_view_t *view, int64_t snapshot, int64_t first_pixel, int64_t count,
                        const uint64_t *bits, double *out)
{
    gk_block_t block = gk_view_block(view, (gk_tile_t){snapshot, 1, first_pixel, count});
    block.mask = bits ? (uint64_t *)bits : block.mask;
    block.readable = 1;
    load(view, block, true, out, 0);
}

gkl_status_t gk_view_load(gk_work_t *work, const gk_view_t *view, gk_tile_t tile, double *out, int64_t stride)
{
    const bool repaired = view->repair.mean != nullptr;
    if (repaired) {
        const int64_t mark = work->arena.used;
        const gk_expander_t expander = gk_expander(work, &view->repair, view->mean, view->gain, tile);
        GK_TRY(gk_arena_check(&work->arena));
        gk_expand(work, &expander, tile.first_snapshot, tile.snapshots, out, stride);
        gk_arena_release(&work->arena, mark);
    }
    load(view, gk_view_block(view, tile), repaired, out, stride);
    return GKL_OK;
}

typedef struct {
    const gk_view_t *view;
    gk_matrix_t out;
} storing_t;

static gkl_status_t store_tile(gk_work_t *local, void *context, int64_t number)
{
    const storing_t *s = context;
    const gk_tile_t tile = gk_tile(s->view, number);
    return gk_view_load(local, s->view, tile, gk_row(s->out, tile.first_snapshot) + tile.first_pixel,
                        s->out.stride);
}

gkl_status_t gk_view_store(gk_work_t *work, const gk_view_t *view, gk_matrix_t out)
{
    return gk_each(work, gk_tiles(view), GK_LOAD_COST * gk_tile_cells(view), store_tile,
                   &(storing_t){view, out});
}

gk_fetch_t gk_view_fetch(const gk_view_t *view, gk_tile_t tile, double multiplications)
{
    const int64_t size = gk_type_size(view->type), end = gk_min(tile.first_pixel + tile.pixels, view->pixels);
    const int64_t snapshots = gk_min(tile.snapshots, view->snapshots - tile.first_snapshot);
    if (end <= tile.first_pixel || snapshots <= 0)
        return (gk_fetch_t){};
    const int64_t first = view->map ? view->map[tile.first_pixel] : tile.first_pixel;
    const int64_t pixels = (view->map ? view->map[end - 1] + 1 : end) - first;
    gk_fetch_t f = {view->data +
                    (tile.first_snapshot * view->snapshot_stride + first * view->pixel_stride) * size};
    if (view->pixel_stride == 1 && view->snapshot_stride == pixels)
        f = (gk_fetch_t){f.row, 1, snapshots * pixels * size};
    else if (view->pixel_stride == 1 && pixels <= 2 * tile.pixels)
        f = (gk_fetch_t){f.row, snapshots, pixels * size + 56, view->snapshot_stride * size};
    else if (view->snapshot_stride == 1 && pixels <= 2 * tile.pixels)
        f = (gk_fetch_t){f.row, pixels, snapshots * size + 56, view->pixel_stride * size};
    f.pace = (double)(f.rows * f.bytes) / fmax(multiplications, 1);
    return f;
}

gk_view_t gk_view_of(const double *values, int64_t snapshots, int64_t pixels, int64_t stride, uint64_t *sea)
{
    return (gk_view_t){(const char *)values, GKL_FLOAT64, snapshots, pixels, stride, 1, {sea, 0}};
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
