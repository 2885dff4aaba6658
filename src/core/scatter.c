#include "core/scatter.h"

typedef struct {
    const gk_view_t *view;
    gk_matrix_t in;
    double *partials;
} scatter_t;

static gkl_status_t scatter_panel(gk_work_t *local, void *context, int64_t panel)
{
    const scatter_t *p = context;
    const gk_view_t *view = p->view;
    const int64_t rows = gk_scatter_rows(view->snapshots), n = p->in.stride,
                  tiles = gk_blocks(view->snapshots, GK_TILE_ROWS);
    const bool kept = rows == view->snapshots;
    double *slab = GK_NEW(&local->arena, double, rows *GK_TILE_STRIDE);
    double *by_pixel = GK_NEW(&local->arena, double, GK_PANEL *n);
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t step = 0; step < 2 * tiles; step++) {
        const bool backward = step < tiles;
        const int64_t number = backward ? step : 2 * tiles - 1 - step; /* the latest are still in the cache */
        const gk_tile_t t = gk_tile_at(view, number, panel);
        double *x = slab + (kept ? t.first_snapshot * GK_TILE_STRIDE : 0);
        if (backward || !kept)
            GK_TRY(gk_view_load(local, view, t, x, GK_TILE_STRIDE));
        gk_fetch_t ahead =
            gk_view_fetch(view, gk_tile_at(view, backward ? number + 1 : number, panel + !backward),
                          (double)(t.snapshots * t.pixels * n));
        const double *in = gk_row(p->in, t.first_snapshot);
        double *out = p->partials + (local->index * view->snapshots + t.first_snapshot) * n;
        const gk_store_t store = step ? GK_ADD : GK_SET;
        const gk_product_t inward = {t.pixels, n, t.snapshots, x, 1,     GK_TILE_STRIDE,
                                     in,       n, by_pixel,    n, store, &ahead};
        const gk_product_t outward = {t.snapshots, n, t.pixels, x, GK_TILE_STRIDE, 1,
                                      by_pixel,    n, out,      n, GK_ADD};
        local->kernels->product(backward ? &inward : &outward);
    }
    return GKL_OK;
}

gkl_status_t gk_scatter(gk_work_t *work, const gk_view_t *view, gk_matrix_t in, double *out)
{
    const double cost = (double)view->snapshots * GK_PANEL * (GK_LOAD_COST + 4 * (double)in.stride);
    scatter_t p = {view, in};
    GK_TRY(gk_each_summing(work, gk_panels(view), cost, scatter_panel, &p, &p.partials, out,
                           view->snapshots * in.stride));
    return gk_sum_all(work, out, view->snapshots * in.stride);
}
