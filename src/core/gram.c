/* The mean is not known until the data has been read. So products are taken about a stand-in for it, and
 * corrected afterwards; the sweep is repeated only if the correction is large enough to cost digits. */
#include "core/gram.h"

typedef struct {
    const gk_view_t *view;
    double *mean; /* the view's */
    bool of_snapshots, again;
    int64_t order, stride;
    int64_t run;      /* pixels or snapshots in a task: a few slabs */
    double *partials; /* for each worker a square, and a row of column sums */
} gram_t;

/* The median of three snapshots. It is exact at a constant pixel, and one wild snapshot does not move it. */
static gkl_status_t guess_mean(gk_work_t *work, const gram_t *g, int64_t first, int64_t count)
{
    gk_view_t raw = *g->view;
    double x[3][GK_PANEL];
    raw.mean = raw.gain = nullptr;
    for (int j = 0; j < 3; j++)
        GK_TRY(
            gk_view_load(work, &raw, (gk_tile_t){(2 * j + 1) * raw.snapshots / 6, 1, first, count}, x[j], 0));
    for (int64_t i = 0; i < count; i++) {
        const double low = x[0][i] < x[1][i] ? x[0][i] : x[1][i],
                     high = x[0][i] > x[1][i] ? x[0][i] : x[1][i];
        const double capped = x[2][i] < high ? x[2][i] : high;
        g->mean[first + i] = capped > low ? capped : low;
    }
    return GKL_OK;
}

static void add_rows(const gk_work_t *work, int64_t count, gk_matrix_t rows, double *sums)
{
    work->kernels->product(&(gk_product_t){1, rows.columns, count, &(double){1}, 0, 0, rows.values,
                                           rows.stride, sums, 0, GK_ADD});
}

static void move_mean(const gram_t *g, int64_t first, int64_t count, const double *sums)
{
    const double snapshots = (double)g->view->snapshots, *gain = g->view->gain;
    for (int64_t i = 0; i < count; i++)
        g->mean[first + i] += sums[i] / (gain ? snapshots * gain[first + i] : snapshots);
}

/* A panel of pixels, one in each row of the slab. */
static gkl_status_t load_pixels(gk_work_t *local, const gram_t *g, int64_t first, int64_t count,
                                gk_matrix_t slab)
{
    const gk_view_t *view = g->view;
    const int64_t height = gk_strip_height(view);
    double *x = gk_tile_room(local, view), sums[GK_PANEL] = {};
    GK_TRY(gk_arena_check(&local->arena));
    if (g->mean && !g->again)
        GK_TRY(guess_mean(local, g, first, count));
    for (int64_t s = 0; s < g->order; s += height) {
        const int64_t rows = gk_min(height, g->order - s), padded = gk_padded(rows);
        GK_TRY(gk_view_load(local, view, (gk_tile_t){s, rows, first, count}, x, GK_TILE_STRIDE));
        gk_zero(x + rows * GK_TILE_STRIDE, (padded - rows) * GK_TILE_STRIDE);
        add_rows(local, rows, (gk_matrix_t){x, count, GK_TILE_STRIDE}, sums);
        local->kernels->transpose(padded, count, x, GK_TILE_STRIDE, slab.values + s, slab.stride);
    }
    if (g->mean)
        move_mean(g, first, count, sums);
    return GKL_OK;
}

static gkl_status_t load_snapshots(gk_work_t *local, const gram_t *g, int64_t first, int64_t count,
                                   gk_matrix_t slab, double *sums)
{
    for (int64_t i = 0; i < g->order; i += GK_PANEL)
        GK_TRY(gk_view_load(local, g->view, (gk_tile_t){first, count, i, gk_min(GK_PANEL, g->order - i)},
                            slab.values + i, slab.stride));
    add_rows(local, count, slab, sums);
    return GKL_OK;
}

static int64_t depth_of(const gram_t *g)
{
    return g->of_snapshots ? g->view->pixels : g->view->snapshots;
}

/* `next` is where the next slab starts. */
static void multiply(const gk_work_t *work, const gram_t *g, gk_matrix_t slab, int64_t depth, int64_t next,
                     gk_matrix_t sums)
{
    enum { BAND = 288 }; /* rows that stay in the second cache; a multiple of every tile's sides */
    const gk_tile_t coming =
        g->of_snapshots ? (gk_tile_t){0, g->order, next, GK_PANEL} : (gk_tile_t){next, GK_PANEL, 0, g->order};
    gk_fetch_t ahead = gk_view_fetch(g->view, coming, (double)(gk_packed(g->order) * depth));
    for (int64_t top = 0; top < g->order; top += BAND) {
        const int64_t rows = gk_min(BAND, g->order - top);
        const double *a = slab.values + top;
        work->kernels->product(&(gk_product_t){rows, top, depth, a, 1, slab.stride, slab.values, slab.stride,
                                               gk_row(sums, top), sums.stride, GK_ADD, &ahead});
        work->kernels->product(&(gk_product_t){rows, rows, depth, a, 1, slab.stride, a, slab.stride,
                                               gk_row(sums, top) + top, sums.stride, GK_ADD_LOWER, &ahead});
    }
}

static gkl_status_t add_slabs(gk_work_t *local, void *context, int64_t task)
{
    enum { WORTH_NARROWING = 64 };
    const gram_t *g = context;
    const int64_t stride = g->stride | GK_PAD; /* odd in cache lines */
    const int64_t end = gk_min((task + 1) * g->run, depth_of(g));
    const gk_matrix_t slab = {GK_NEW(&local->arena, double, gk_min(GK_PANEL, end) * stride), g->order,
                              stride};
    const gk_matrix_t own = {g->partials + local->index * (g->order + 1) * g->stride, g->order, g->stride};
    int16_t *whole =
        g->order < WORTH_NARROWING ? nullptr : GK_NEW(&local->arena, int16_t, g->stride *GK_WHOLE_STRIDE);
    GK_TRY(gk_arena_check(&local->arena));
    int64_t held = 0;
    for (int64_t first = task * g->run; first < end; first += GK_PANEL) {
        const int64_t depth = gk_min(GK_PANEL, end - first), mark = local->arena.used;
        GK_TRY(g->of_snapshots ? load_pixels(local, g, first, depth, slab)
                               : load_snapshots(local, g, first, depth, slab, gk_row(own, g->order)));
        gk_arena_release(&local->arena, mark);
        if (whole && local->kernels->narrow(slab.values, depth, g->order, stride, whole + held * GK_PANEL))
            held++;
        else
            multiply(local, g, slab, depth, first + depth, own);
    }
    if (held > 0)
        local->kernels->whole_gram(whole, g->order, held, own.values, own.stride);
    return GKL_OK;
}

/* Takes the average of its row and of its column from each entry, and adds that of all. */
static void centre_snapshots(gk_matrix_t gram, double *averages)
{
    const double count = (double)gram.columns;
    double overall = 0;
    for (int64_t i = gram.columns - 1; i >= 0; i--) {
        const double *row = gk_row(gram, i);
        double sum = averages[i];
        for (int64_t j = 0; j <= i; j++)
            sum += row[j];
        gk_add(averages, row, i);
        averages[i] = sum / count;
        overall += averages[i] / count;
    }
    for (int64_t i = 0; i < gram.columns; i++)
        for (int64_t j = 0; j <= i; j++)
            gk_row(gram, i)[j] -= averages[i] + averages[j] - overall;
}

static void centre_pixels(const gram_t *g, gk_matrix_t gram, const double *sums)
{
    for (int64_t i = 0; i < g->order; i++) {
        const double shift = sums[i] / (double)g->view->snapshots;
        for (int64_t j = 0; j <= i; j++)
            gk_row(gram, i)[j] -= shift * sums[j];
    }
    move_mean(g, 0, g->order, sums);
}

gkl_status_t gk_view_gram(gk_work_t *work, gk_view_t view, bool of_snapshots, double *mean, gk_matrix_t gram)
{
    view.mean = mean;
    gram_t g = {&view, mean, of_snapshots, false, gram.columns, gram.stride};
    const double cost = GK_PANEL * (double)g.order * ((double)g.order + GK_LOAD_COST);
    const int64_t slabs = gk_blocks(depth_of(&g), GK_PANEL);
    g.run = gk_min(GK_PANEL * gk_max(slabs / 4 / gk_team_size(work, slabs, cost), 1), GK_WHOLE_DEPTH);
    for (int64_t i = 0; g.mean && !of_snapshots && i < g.order; i += GK_PANEL)
        GK_TRY(guess_mean(work, &g, i, gk_min(GK_PANEL, g.order - i)));
    for (;; g.again = true) {
        GK_TRY(gk_each_summing(work, gk_blocks(depth_of(&g), g.run), cost * (double)g.run / GK_PANEL,
                               add_slabs, &g, &g.partials, gram.values, (g.order + 1) * g.stride));
        GK_TRY(gk_sum_all(work, gram.values, g.order * g.stride));
        const double uncorrected = gk_trace(gram);
        if (g.mean && of_snapshots)
            centre_snapshots(gram, gk_row(gram, g.order));
        else if (g.mean)
            centre_pixels(&g, gram, gk_row(gram, g.order));
        if (g.again || !(uncorrected > 5 * gk_trace(gram)))
            return GKL_OK;
    }
}

double gk_trace(gk_matrix_t square)
{
    double sum = 0;
    for (int64_t i = 0; i < square.columns; i++)
        sum += gk_row(square, i)[i];
    return sum;
}
