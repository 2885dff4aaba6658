#include "core/scatter.h"

/* In single precision, each double of a matrix is a pair of floats. */
typedef struct {
    const gk_view_t *view;
    bool single;
    gk_matrix_t in, partials; /* the second has the first's rows for each worker */
} scatter_t;

static gkl_status_t load_tile(gk_work_t *work, const scatter_t *p, gk_tile_t tile, gk_matrix_t out)
{
    if (!p->single)
        return gk_view_load(work, p->view, tile, out.values, out.stride);
    const int64_t height = gk_strip_height(p->view), mark = work->arena.used;
    double *x = gk_tile_room(work, p->view);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < tile.snapshots; s += height) {
        const gk_tile_t strip = {tile.first_snapshot + s, gk_min(height, tile.snapshots - s),
                                 tile.first_pixel, tile.pixels};
        GK_TRY(gk_view_load(work, p->view, strip, x, GK_TILE_STRIDE));
        for (int64_t j = 0; j < strip.snapshots; j++)
            work->kernels->store(x + j * GK_TILE_STRIDE, tile.pixels, gk_row(out, s + j), true);
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

static gkl_status_t scatter_panel(gk_work_t *local, void *context, int64_t panel)
{
    const scatter_t *p = context;
    const gk_view_t *view = p->view;
    const int64_t rows = gk_scatter_rows(view->snapshots);
    const bool kept = rows == view->snapshots;
    const int64_t n = p->in.columns, tiles = gk_blocks(view->snapshots, GK_TILE_ROWS),
                  packing = p->single ? 2 : 1;
    const int64_t stride = GK_PANEL / packing + GK_PAD;
    const gk_matrix_t slab = {GK_NEW(&local->arena, double, rows *stride), stride, stride};
    double *by_pixel = GK_NEW(&local->arena, double, GK_PANEL *n);
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t step = 0; step < 2 * tiles; step++) {
        const bool backward = step < tiles;
        const int64_t number = backward ? step : 2 * tiles - 1 - step; /* the latest are still in the cache */
        const gk_tile_t t = gk_tile_at(view, number, panel);
        const gk_matrix_t x = gk_rows_from(slab, kept ? t.first_snapshot : 0);
        if (backward || !kept)
            GK_TRY(load_tile(local, p, t, x));
        gk_fetch_t ahead =
            gk_view_fetch(view, gk_tile_at(view, backward ? number + 1 : number, panel + !backward),
                          (double)(t.snapshots * t.pixels * n));
        const double *in = gk_row(p->in, t.first_snapshot);
        double *out = gk_row(p->partials, local->index * view->snapshots + t.first_snapshot);
        const gk_product_t inward = {t.pixels,
                                     n,
                                     t.snapshots,
                                     x.values,
                                     1,
                                     stride * packing,
                                     in,
                                     p->in.stride,
                                     by_pixel,
                                     n,
                                     step ? GK_ADD : GK_SET,
                                     &ahead,
                                     p->single},
                           outward = {t.snapshots, n, t.pixels, x.values, stride * packing, 1, by_pixel, n,
                                      out,         n, GK_ADD,   nullptr,  p->single};
        local->kernels->product(backward ? &inward : &outward);
    }
    return GKL_OK;
}

gkl_status_t gk_scatter(gk_work_t *work, const gk_view_t *view, gk_matrix_t in, bool single, double *out)
{
    gk_arena_t *arena = &work->arena;
    const int64_t rows = view->snapshots, n = in.columns, width = single ? n / 2 : n, mark = arena->used;
    const double cost = (double)rows * GK_PANEL * (GK_LOAD_COST + 4 * (double)width);
    const int team = gk_team_size(work, gk_panels(view), cost);
    scatter_t p = {view, single, single ? gk_matrix(arena, rows, width) : in,
                   gk_matrix(arena, team * rows, width)};
    double *total = single ? GK_ZEROS(arena, double, rows *n) : p.partials.values;
    GK_TRY(gk_arena_check(arena));
    for (int64_t s = 0; single && s < rows; s++)
        work->kernels->store(gk_row(in, s), n, gk_row(p.in, s), true);
    GK_TRY(gk_each(work, gk_panels(view), cost, scatter_panel, &p));
    for (int w = !single; w < team; w++) {
        const double *own = gk_row(p.partials, w * rows);
        for (int64_t j = 0; j < rows * n; j++)
            total[j] += single ? ((const float *)own)[j] : own[j];
    }
    GK_TRY(gk_sum_all(work, total, rows * n));
    for (int64_t s = 0; s < rows; s++)
        gk_copy(out + s * in.stride, total + s * n, n);
    gk_arena_release(arena, mark);
    return GKL_OK;
}
