/* The finest level is interpolated a band at a time, which keeps it in the cache and skips where no gap is.
 *
 * Where processes share a grid, each works on its own slabs and a halo up to the level JUNCTION. Coarser
 * levels are small, and every process holds them whole. */
#include "refine/pyramid.h"

#include "refine/spline.h"

enum {
    MOST_LEVELS = 12,
    BAND = 2048, /* cells that are interpolated together */
    JUNCTION = 3,
    HALO = 96 /* slabs: more than the filters and sweeps below the junction can reach, and a multiple of 8 */
};

/* How much observed weight it takes to overrule the next coarser level. */
static constexpr float push_pull_trust = 0.05F;

/* The spline's cascadic multigrid, listed from the finest level on. Slopes carry a few cells, so coarser
 * levels have more tension. */
static const gk_relaxation_t relaxations[JUNCTION + 1] = {
    {6, 0.02F, 0}, {6, 0.08F, 0.03F}, {6, 1, 0.03F}, {GK_MOST_SWEEPS, 1, 0.03F}};

typedef struct {
    int64_t shape[GK_AXES], count;
    int64_t window; /* where the finer level's window starts in this one, in cells */
    gk_cell_t *sums;
    gk_filter_t down, up; /* to and from the next coarser level */
    gk_spline_t spline; /* whose first buffer also serves the other interpolations, above the finest level */
} level_t;

struct gk_pyramid {
    const gk_kernels_t *kernels;
    int depth;
    level_t levels[MOST_LEVELS];
    gk_filter_t smooth; /* on the finest level */
    gk_cell_t *input;
    gk_cell_t *seeds[GK_SPLINE];  /* the other interpolations on level 1 */
    gk_cell_t *result, *smoothed; /* for a band */
    const gk_cell_t *spline_seed; /* NULL until it is needed */
    int64_t band;                 /* slabs */
    gk_span_t span;
    int64_t own_first, window_first; /* among the variable's pixels */
    bool joined;                     /* level JUNCTION is a sum over processes */
    gk_span_t owned;                 /* the cells of that level which this process supplies */
};

/* Narrows `shape` to this process's window, and returns the window's first slab. */
static int64_t choose_window(gk_pyramid_t *p, int64_t *shape)
{
    const int64_t slab = shape[1] * shape[2], coarse = INT64_C(1) << JUNCTION,
                  own = p->span.end - p->span.begin;
    const int64_t first = gk_max(p->own_first / slab / coarse * coarse - HALO, 0);
    const int64_t end = gk_min(gk_blocks(p->own_first + own, slab * coarse) * coarse + HALO, shape[0]);
    const int64_t coarse_slab = gk_blocks(shape[1], coarse) * gk_blocks(shape[2], coarse);
    p->owned = (gk_span_t){gk_blocks(p->own_first, slab * coarse) * coarse_slab,
                           gk_blocks(p->own_first + own, slab * coarse) * coarse_slab};
    p->window_first = first * slab;
    shape[0] = end - first;
    return first;
}

/* Adds a level of this shape, and halves the shape. */
static void add_level(gk_work_t *work, gk_pyramid_t *p, int64_t *shape, const bool *periodic, bool layered,
                      gk_cell_t *between)
{
    level_t *level = p->levels + p->depth;
    memcpy(level->shape, shape, sizeof level->shape);
    level->count = shape[0] * shape[1] * shape[2];
    level->sums = GK_NEW(&work->arena, gk_cell_t, level->count);
    for (int axis = layered; axis < GK_AXES; axis++)
        shape[axis] = (shape[axis] + 1) / 2;
    if (p->depth == 0)
        p->smooth = gk_filter(work, GK_SMOOTH, level->shape, level->shape, periodic, layered, between);
    level->down = gk_filter(work, GK_DOWN, level->shape, shape, periodic, layered, between);
    level->up = gk_filter(work, GK_UP, shape, level->shape, periodic, layered, between);
    level->spline = gk_spline(&work->arena, relaxations[gk_min(p->depth, JUNCTION)], &level->up, periodic,
                              level->sums, gk_blocks(BAND, level->shape[1] * level->shape[2]), p->depth > 0);
    p->depth++;
}

gkl_status_t gk_pyramid(gk_work_t *work, const gk_variable_t *variable, bool layered, gk_span_t span,
                        gk_pyramid_t **pyramid)
{
    gk_arena_t *arena = &work->arena;
    gk_pyramid_t *p = *pyramid = GK_ZEROS(arena, gk_pyramid_t, 1);
    GK_TRY(gk_arena_check(arena));
    int64_t shape[GK_AXES] = {1, 1, 1}, axes = 0;
    bool periodic[GK_AXES] = {};
    for (int64_t axis = 0; axis < variable->dimensions; axis++) {
        if (variable->shape[axis] > 1) {
            periodic[axes] = variable->periodic[axis];
            shape[axes++] = variable->shape[axis];
        }
    }
    const int64_t slabs = shape[0];
    p->kernels = work->kernels;
    p->span = span;
    p->own_first = span.end > span.begin ? work->seam.first_pixel + span.begin - variable->first : 0;
    p->joined = gk_shared(work) && !layered && !periodic[0] && slabs > HALO;
    const int64_t first_slab = p->joined ? choose_window(p, shape) : 0;

    const int64_t slab = shape[1] * shape[2];
    p->band = gk_min(gk_blocks(BAND, slab), shape[0]);
    gk_cell_t *between = GK_NEW(arena, gk_cell_t, axes == GK_AXES ? 2 * slab : 0);
    do {
        if (p->joined && p->depth == JUNCTION) {
            shape[0] = gk_blocks(slabs, INT64_C(1) << JUNCTION);
            p->levels[JUNCTION].window = (first_slab >> JUNCTION) * shape[1] * shape[2];
        }
        add_level(work, p, shape, periodic, layered, between);
    } while (p->depth < 3 ||
             (p->levels[p->depth - 1].count > (layered ? slabs : 1) && p->depth < MOST_LEVELS));
    for (int kind = 0; kind < GK_SPLINE; kind++)
        p->seeds[kind] = GK_NEW(arena, gk_cell_t, p->levels[1].count);
    p->input = gk_shared(work) ? GK_NEW(arena, gk_cell_t, span.end - span.begin) : p->levels->sums;
    p->result = GK_NEW(arena, gk_cell_t, p->band * slab);
    p->smoothed = GK_NEW(arena, gk_cell_t, p->band * slab);
    return gk_arena_check(arena);
}

int gk_pyramid_depth(const gk_pyramid_t *pyramid)
{
    return pyramid->depth;
}

gk_cell_t *gk_pyramid_input(const gk_pyramid_t *pyramid)
{
    return pyramid->input;
}

static gkl_status_t join(gk_work_t *work, const gk_pyramid_t *p, level_t *level)
{
    const int64_t mark = work->arena.used;
    double *values = GK_ZEROS(&work->arena, double, level->count *GK_CHANNELS);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t i = p->owned.begin; i < p->owned.end; i++)
        for (int c = 0; c < GK_CHANNELS; c++)
            values[i * GK_CHANNELS + c] = level->sums[i].channel[c];
    GK_TRY(gk_sum_all(work, values, level->count * GK_CHANNELS));
    for (int64_t i = 0; i < level->count; i++)
        for (int c = 0; c < GK_CHANNELS; c++)
            level->sums[i].channel[c] = (float)values[i * GK_CHANNELS + c];
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

/* The top level's averages, drawn toward zero where little is observed. Channel 0 is drawn toward the depth.
 */
static const gk_cell_t *solve_top(const gk_pyramid_t *p)
{
    const level_t *top = p->levels + p->depth - 1;
    gk_cell_t *guess = top->spline.buffers[0];
    for (int64_t i = 0; i < top->count; i++)
        guess[i] = (gk_cell_t){{(float)p->depth}};
    p->kernels->pull(top->sums, top->count, push_pull_trust, (float)(p->depth - 1), guess, guess);
    return guess;
}

/* Each level takes the next coarser one's values where it has no observations. */
static void push_pull(const gk_pyramid_t *p)
{
    const gk_cell_t *coarser = solve_top(p);
    for (int l = p->depth - 2; l > 0; l--) {
        const level_t *level = p->levels + l;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): l is positive */
        gk_cell_t *inherited = l > 1 ? level->spline.buffers[0] : p->seeds[GK_LOCAL];
        gk_cell_t *pulled = l > 1 ? inherited : p->seeds[GK_NEAREST];
        gk_filter_all(&level->up, coarser + level[1].window, inherited);
        p->kernels->pull(level->sums, level->count, push_pull_trust, (float)l, inherited, pulled);
        coarser = pulled;
    }
}

gkl_status_t gk_pyramid_load(gk_work_t *work, gk_pyramid_t *p)
{
    level_t *finest = p->levels;
    if (gk_shared(work))
        GK_TRY(gk_exchange(work, sizeof *p->input, p->input, p->own_first, p->span.end - p->span.begin,
                           finest->sums, p->window_first, finest->count));
    for (level_t *level = finest; level + 1 < p->levels + p->depth; level++) {
        gk_filter_all(&level->down, level->sums, level[1].sums + level[1].window);
        if (p->joined && level + 1 == p->levels + JUNCTION)
            GK_TRY(join(work, p, level + 1));
    }
    push_pull(p);
    p->spline_seed = nullptr;
    for (int l = 0; l < p->depth; l++)
        memset(p->levels[l].spline.done, 0, sizeof finest->spline.done);
    return GKL_OK;
}

/* From a local pixel to its cell of the finest level. */
static int64_t cell_of(const gk_pyramid_t *p, int64_t pixel)
{
    return pixel - p->span.begin + p->own_first - p->window_first;
}

int64_t gk_band_end(const gk_pyramid_t *p, int64_t pixel)
{
    const int64_t band = p->band * p->levels->shape[1] * p->levels->shape[2];
    return gk_min(pixel - cell_of(p, pixel) % band + band, p->span.end);
}

static const gk_cell_t *spline_seed(gk_pyramid_t *p)
{
    if (!p->spline_seed) {
        p->spline_seed = solve_top(p);
        for (level_t *level = p->levels + p->depth - 2; level > p->levels; level--)
            p->spline_seed =
                gk_relax(&level->spline, p->spline_seed + level[1].window, (gk_span_t){0, level->shape[0]});
    }
    return p->spline_seed;
}

const gk_cell_t *gk_interpolate(gk_pyramid_t *p, gk_interpolation_t kind, gk_span_t pixels)
{
    const level_t *finest = p->levels;
    const int64_t slab = finest->shape[1] * finest->shape[2], first = cell_of(p, pixels.begin);
    const gk_span_t band = {first / slab, gk_blocks(cell_of(p, pixels.end), slab)};
    if (kind == GK_SPLINE)
        return gk_relax(&p->levels->spline, spline_seed(p), band) + first % slab;
    gk_filter_slabs(&finest->up, p->seeds[kind], band, (gk_finish_t){}, p->result);
    if (kind == GK_NEAREST) {
        gk_filter_slabs(&p->smooth, finest->sums, band, (gk_finish_t){}, p->smoothed);
        p->kernels->pull(p->smoothed, (band.end - band.begin) * slab, push_pull_trust, 0, p->result,
                         p->result);
    }
    return p->result + first % slab;
}
