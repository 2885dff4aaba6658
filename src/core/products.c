#include "core/products.h"

typedef struct {
    const gk_view_t *view;
    bool backward, squares, adding;
    gk_matrix_t in, out;
    int64_t inner_tiles; /* that one task visits */
    double *partials;
    int64_t partial_size; /* 0 if each task owns its rows of the output */
} projection_t;

static bool tile_is_empty(const gk_view_t *view, gk_tile_t tile)
{
    for (int64_t s = 0; s < tile.snapshots; s++) {
        const uint64_t *words = gk_bits_row(view->mask, tile.first_snapshot + s) + tile.first_pixel / 64;
        if (words[0] || (tile.pixels > 64 && words[1]))
            return false;
    }
    return !view->repair.mean;
}

static gk_tile_t tile_of(const projection_t *p, int64_t task, int64_t step)
{
    if (p->partial_size)
        return gk_tile(p->view, task);
    return p->backward ? gk_tile_at(p->view, step, task) : gk_tile_at(p->view, task, step);
}

static gkl_status_t project_tiles(gk_work_t *local, void *context, int64_t task)
{
    const projection_t *p = context;
    const gk_view_t *view = p->view;
    double *x = gk_tile_room(local, view);
    GK_TRY(gk_arena_check(&local->arena));
    gk_matrix_t out = p->out;
    if (p->partial_size)
        out.values = p->partials + local->index * p->partial_size;
    for (int64_t step = 0; step < p->inner_tiles; step++) {
        const gk_tile_t t = tile_of(p, task, step);
        const int64_t rows = p->backward ? t.pixels : t.snapshots;
        double *to = gk_row(out, p->backward ? t.first_pixel : t.first_snapshot);
        if (!p->partial_size && !p->adding && step == 0)
            gk_zero(to, rows * out.stride);
        if (tile_is_empty(view, t))
            continue;
        GK_TRY(gk_view_load(local, view, t, x, GK_TILE_STRIDE));
        gk_fetch_t ahead = gk_view_fetch(
            view, step + 1 < p->inner_tiles ? tile_of(p, task, step + 1) : tile_of(p, task + 1, 0),
            (double)(t.snapshots * t.pixels * p->in.columns));
        local->kernels->product(&(gk_product_t){
            .m = rows,
            .n = p->in.columns,
            .k = p->backward ? t.snapshots : t.pixels,
            .a = x,
            .a_row = p->backward ? 1 : GK_TILE_STRIDE,
            .a_column = p->backward ? GK_TILE_STRIDE : 1,
            .b = gk_row(p->in, p->backward ? t.first_snapshot : t.first_pixel),
            .b_row = p->in.stride,
            .c = to,
            .c_row = out.stride,
            .store = GK_ADD,
            .ahead = &ahead,
        });
        for (int64_t s = 0; p->squares && s < t.snapshots; s++) {
            const int64_t quarter =
                gk_padded(t.pixels) % 32 ? 0 : gk_padded(t.pixels) / 4; /* four sums run side by side */
            double parts[4] = {};
            local->kernels->dots(quarter ? 4 : 1, x + s * GK_TILE_STRIDE,
                                 quarter ? quarter : gk_padded(t.pixels), x + s * GK_TILE_STRIDE, quarter,
                                 parts);
            to[s * out.stride + p->in.columns] += parts[0] + parts[1] + parts[2] + parts[3];
        }
    }
    return GKL_OK;
}

/* Tasks own blocks of the output if there are enough of those to share out; otherwise each worker sums. */
static gkl_status_t project(gk_work_t *work, projection_t *p)
{
    const gk_view_t *view = p->view;
    const int64_t rows = p->backward ? view->pixels : view->snapshots, tiles = gk_tiles(view);
    const int64_t blocks = gk_blocks(rows, p->backward ? GK_PANEL : GK_TILE_ROWS);
    const double cost = gk_tile_cells(view) * (GK_LOAD_COST + 2 * (double)p->in.stride);
    if (tiles > 0 && blocks >= 8 * (int64_t)gk_team_size(work, tiles, cost)) {
        p->inner_tiles = tiles / blocks;
        return gk_each(work, blocks, cost * (double)p->inner_tiles, project_tiles, p);
    }
    p->inner_tiles = 1;
    p->partial_size = rows * p->out.stride;
    const int64_t mark = work->arena.used;
    double *total = p->adding ? GK_NEW(&work->arena, double, p->partial_size) : p->out.values;
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_each_summing(work, tiles, cost, project_tiles, p, &p->partials, total, p->partial_size));
    if (p->adding)
        gk_add(p->out.values, total, p->partial_size);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

gkl_status_t gk_project(gk_work_t *work, const gk_view_t *view, gk_matrix_t by_pixel, gk_matrix_t by_snapshot)
{
    GK_TRY(project(work, &(projection_t){.view = view, .in = by_pixel, .out = by_snapshot}));
    return gk_sum_all(work, by_snapshot.values, view->snapshots * by_snapshot.stride);
}

gkl_status_t gk_project_with_squares(gk_work_t *work, const gk_view_t *view, gk_matrix_t by_pixel,
                                     gk_matrix_t by_snapshot)
{
    return project(work, &(projection_t){.view = view, .squares = true, .in = by_pixel, .out = by_snapshot});
}

gkl_status_t gk_back_project(gk_work_t *work, const gk_view_t *view, gk_matrix_t by_snapshot,
                             gk_store_t store, gk_matrix_t by_pixel)
{
    return project(
        work,
        &(projection_t){
            .view = view, .backward = true, .adding = store == GK_ADD, .in = by_snapshot, .out = by_pixel});
}

typedef struct {
    const gk_view_t *view;
    double *sums;
} moments_t;

static gkl_status_t sum_panel(gk_work_t *local, void *context, int64_t panel)
{
    const moments_t *m = context;
    const gk_view_t *view = m->view;
    const int64_t height = gk_strip_height(view);
    double *x = gk_tile_room(local, view), sum[GK_PANEL] = {}, squares[GK_PANEL] = {};
    GK_TRY(gk_arena_check(&local->arena));
    gk_tile_t t = gk_tile_at(view, 0, panel);
    for (; t.first_snapshot < view->snapshots; t.first_snapshot += height) {
        t.snapshots = gk_min(height, view->snapshots - t.first_snapshot);
        GK_TRY(gk_view_load(local, view, t, x, GK_TILE_STRIDE));
        for (const double *row = x; row < x + t.snapshots * GK_TILE_STRIDE; row += GK_TILE_STRIDE) {
            for (int64_t j = 0; j < t.pixels; j++) {
                sum[j] += row[j];
                squares[j] += row[j] * row[j];
            }
        }
    }
    const gk_bits_t columns = {GK_NEW(&local->arena, uint64_t, GK_PANEL *gk_words(view->snapshots)),
                               gk_words(view->snapshots)};
    GK_TRY(gk_arena_check(&local->arena));
    gk_transpose_bits(view->mask, view->snapshots, t.first_pixel, t.pixels, columns);
    for (int64_t j = 0; j < t.pixels; j++) {
        const uint64_t *seen = gk_bits_row(columns, j);
        const int64_t count = gk_count_common(seen, seen, columns.stride);
        m->sums[t.first_pixel + j] = (double)(view->repair.mean && count > 0 ? view->snapshots : count);
    }
    gk_copy(m->sums + view->pixels + t.first_pixel, sum, t.pixels);
    gk_copy(m->sums + 2 * view->pixels + t.first_pixel, squares, t.pixels);
    return GKL_OK;
}

gkl_status_t gk_pixel_sums(gk_work_t *work, const gk_view_t *view, double *sums)
{
    const double cost = (double)view->snapshots * GK_PANEL * GK_LOAD_COST;
    return gk_each(work, gk_panels(view), cost, sum_panel, &(moments_t){view, sums});
}

typedef struct {
    int64_t rows;
    gk_matrix_t a, b, out;
    const double *weights;
    gk_store_t store;
    double *partials;
} tall_t;

static gkl_status_t inner_panel(gk_work_t *local, void *context, int64_t panel)
{
    const tall_t *t = context;
    const int64_t first = panel * GK_PANEL, rows = gk_min(GK_PANEL, t->rows - first), stride = t->b.stride;
    const double *b = gk_row(t->b, first);
    int64_t weighed = 0;
    for (int64_t i = first; t->weights && i < first + rows; i++)
        weighed += t->weights[i] != 1;
    if (weighed > 0) {
        double *weighted = GK_NEW(&local->arena, double, rows *stride);
        GK_TRY(gk_arena_check(&local->arena));
        for (int64_t i = 0; i < rows; i++)
            for (int64_t k = 0; k < stride; k++)
                weighted[i * stride + k] = t->weights[first + i] * b[i * stride + k];
        b = weighted;
    }
    local->kernels->product(
        &(gk_product_t){t->a.columns, t->b.columns, rows, gk_row(t->a, first), 1, t->a.stride, b, stride,
                        t->partials + local->index * t->a.columns * stride, stride, t->store});
    return GKL_OK;
}

static gkl_status_t inner(gk_work_t *work, tall_t *t)
{
    const int64_t size = t->a.columns * t->b.stride;
    return gk_each_summing(work, gk_blocks(t->rows, GK_PANEL), 2. * GK_PANEL * (double)size, inner_panel, t,
                           &t->partials, t->out.values, size);
}

gkl_status_t gk_inner(gk_work_t *work, int64_t rows, gk_matrix_t a, const double *weights, gk_matrix_t b,
                      gk_matrix_t out)
{
    return inner(work, &(tall_t){rows, a, b, out, weights, GK_ADD, nullptr});
}

gkl_status_t gk_gram(gk_work_t *work, int64_t rows, gk_matrix_t a, const double *weights, bool over_all,
                     gk_matrix_t out)
{
    GK_TRY(inner(work, &(tall_t){rows, a, a, out, weights, GK_ADD_LOWER, nullptr}));
    return over_all ? gk_sum_all(work, out.values, a.columns * out.stride) : GKL_OK;
}

static gkl_status_t transform_panel(gk_work_t *local, void *context, int64_t panel)
{
    const tall_t *t = context;
    const int64_t first = panel * GK_PANEL, rows = gk_min(GK_PANEL, t->rows - first);
    const double *in = GK_CLONE(&local->arena, double, gk_row(t->a, first), rows * t->a.stride);
    GK_TRY(gk_arena_check(&local->arena));
    local->kernels->product(&(gk_product_t){rows, t->b.stride, t->a.columns, in, t->a.stride, 1, t->b.values,
                                            t->b.stride, gk_row(t->out, first), t->out.stride, GK_SET});
    return GKL_OK;
}

gkl_status_t gk_transform(gk_work_t *work, int64_t rows, gk_matrix_t in, gk_matrix_t transform,
                          gk_matrix_t out)
{
    const double cost = 2. * GK_PANEL * (double)(in.columns * transform.stride);
    return gk_each(work, gk_blocks(rows, GK_PANEL), cost, transform_panel,
                   &(tall_t){.rows = rows, .a = in, .b = transform, .out = out});
}

void gk_turn_square(const gk_work_t *work, gk_matrix_t turn, gk_matrix_t square, gk_matrix_t spare)
{
    const int64_t n = turn.columns, stride = turn.stride;
    work->kernels->product(&(gk_product_t){n, n, n, square.values, stride, 1, turn.values, stride,
                                           spare.values, stride, GK_SET});
    work->kernels->product(&(gk_product_t){n, n, n, turn.values, 1, stride, spare.values, stride,
                                           square.values, stride, GK_SET});
}
