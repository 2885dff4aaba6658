/* Where processes share a grid, each works on its own slabs and a halo up to the level JUNCTION. Coarser
 * levels are small, and every process holds them whole. */
#include "refine/pyramid.h"

#include "core/bits.h"

enum {
    MOST_LEVELS = 12,
    STRIP = 256, /* cells */
    JUNCTION = 3,
    HALO = 96 /* slabs: more than the filters and sweeps below the junction can reach, and a multiple of 8 */
};

/* How much observed weight it takes to overrule the next coarser level. */
static const float push_pull_trust = 0.05F, coarse_sweep_trust = 0.04F, fine_sweep_trust = 1e-3F;

/* A separable filter. An axis without taps is left alone. */
typedef struct {
    int64_t from[GK_AXES], to[GK_AXES];
    gk_taps_t *taps[GK_AXES];
} filter_t;

typedef struct {
    int64_t shape[GK_AXES], count;
    int64_t window; /* where the finer level's window starts in this one, in cells */
    gk_cell_t *sums, *guess, *spare;
    filter_t smooth, down, up; /* the last two to and from the next coarser level */
} level_t;

struct gk_pyramid {
    const gk_kernels_t *kernels;
    int depth;
    level_t levels[MOST_LEVELS];
    gk_cell_t *between[2];
    gk_span_t span;
    int64_t own_first, window_first; /* among the variable's pixels */
    bool joined;                     /* level JUNCTION is a sum over processes */
    gk_span_t owned;                 /* the cells of that level which this process supplies */
};

typedef enum { SMOOTH, DOWN, UP } motion_t;

/* The binomial filter (1, 2, 1), renormalised at an edge. Coarse cell j lies on fine cell 2j. */
static gk_taps_t taps_at(motion_t motion, int64_t output, int64_t inputs, bool periodic)
{
    gk_taps_t taps = {0};
    const int64_t centre = motion == DOWN ? 2 * output : motion == UP ? output / 2 : output;
    const bool odd = output % 2;
    const float binomial[3] = {1, 2, 1}, linear[3] = {0, 1, odd};
    float total = 0;
    for (int t = 0; t < 3; t++) {
        const int64_t at = periodic ? (centre + t - 1 + inputs) % inputs : centre + t - 1;
        const bool inside = at >= 0 && at < inputs;
        taps.at[t] = (int32_t)(inside ? at : centre);
        taps.weight[t] = !inside ? 0 : motion == UP ? linear[t] : binomial[t];
        total += taps.weight[t];
    }
    for (int t = 0; t < 3; t++)
        taps.weight[t] /= total;
    return taps;
}

static filter_t make_filter(gk_arena_t *arena, motion_t motion, const int64_t *from, const int64_t *to,
                            const bool *periodic, bool layered)
{
    filter_t filter = {0};
    for (int axis = 0; axis < GK_AXES; axis++) {
        filter.from[axis] = from[axis];
        filter.to[axis] = to[axis];
        if ((from[axis] == 1 && to[axis] == 1) || (axis == 0 && layered))
            continue;
        filter.taps[axis] = GK_NEW(arena, gk_taps_t, to[axis]);
        for (int64_t j = 0; filter.taps[axis] && j < to[axis]; j++)
            filter.taps[axis][j] = taps_at(motion, j, from[axis], periodic[axis]);
    }
    return filter;
}

/* Filters along the last two axes, `slabs` slabs of cells. `out` is not `in`. */
static void apply_within_slabs(const gk_pyramid_t *pyramid, const filter_t *filter, int64_t slabs,
                               const gk_cell_t *in, gk_cell_t *out)
{
    const int64_t *from = filter->from, *to = filter->to;
    gk_cell_t *middle = filter->taps[2] ? pyramid->between[1] : out;
    if (filter->taps[1])
        pyramid->kernels->filter(in, slabs, from[1], from[2], filter->taps[1], to[1], middle);
    if (filter->taps[2])
        pyramid->kernels->filter(filter->taps[1] ? middle : in, slabs * to[1], from[2], 1, filter->taps[2],
                                 to[2], out);
    if (!filter->taps[1] && !filter->taps[2])
        memcpy(out, in, (size_t)slabs * sizeof *out);
}

/* A few slabs go through every axis while they are in the cache. `out` is not `in`. With `sums`, they are
 * then pulled toward those. */
static void apply(const gk_pyramid_t *pyramid, const filter_t *filter, const gk_cell_t *in, gk_cell_t *out,
                  const gk_cell_t *sums, float trust)
{
    const int64_t slab = filter->from[1] * filter->from[2], written = filter->to[1] * filter->to[2],
                  step = gk_blocks(STRIP, slab);
    for (int64_t first = 0; first < filter->to[0]; first += step) {
        const int64_t slabs = gk_min(step, filter->to[0] - first);
        if (filter->taps[0])
            pyramid->kernels->filter(in, 1, filter->from[0], slab, filter->taps[0] + first, slabs,
                                     pyramid->between[0]);
        apply_within_slabs(pyramid, filter, slabs, filter->taps[0] ? pyramid->between[0] : in + first * slab,
                           out + first * written);
        if (sums)
            pyramid->kernels->pull(sums + first * written, slabs * written, trust, 0, out + first * written);
    }
}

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

gkl_status_t gk_pyramid(gk_work_t *work, const gk_variable_t *variable, bool layered, gk_span_t span,
                        gk_pyramid_t **pyramid)
{
    gk_arena_t *arena = &work->arena;
    gk_pyramid_t *p = *pyramid = GK_ZEROS(arena, gk_pyramid_t, 1);
    GK_TRY(gk_arena_check(arena));
    int64_t shape[GK_AXES] = {1, 1, 1}, axes = 0;
    bool periodic[GK_AXES] = {0};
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

    const int64_t strip = 4 * (STRIP + shape[1] * shape[2]); /* a slab grows fourfold at most going up */
    for (bool more = true; more; p->depth++) {
        level_t *level = p->levels + p->depth;
        if (p->joined && p->depth == JUNCTION) {
            shape[0] = gk_blocks(slabs, INT64_C(1) << JUNCTION);
            level->window = (first_slab >> JUNCTION) * shape[1] * shape[2];
        }
        memcpy(level->shape, shape, sizeof shape);
        level->count = shape[0] * shape[1] * shape[2];

        level->sums = GK_NEW(arena, gk_cell_t, 3 * level->count);
        GK_TRY(gk_arena_check(arena));
        level->guess = level->sums + level->count;
        level->spare = level->guess + level->count;
        for (int axis = layered; axis < GK_AXES; axis++)
            shape[axis] = (shape[axis] + 1) / 2;
        level->smooth = make_filter(arena, SMOOTH, level->shape, level->shape, periodic, layered);
        level->down = make_filter(arena, DOWN, level->shape, shape, periodic, layered);
        level->up = make_filter(arena, UP, shape, level->shape, periodic, layered);
        more = level->count > (layered ? slabs : 1) && p->depth + 1 < MOST_LEVELS;
    }
    p->between[0] = GK_NEW(arena, gk_cell_t, strip);
    p->between[1] = GK_NEW(arena, gk_cell_t, axes == GK_AXES ? strip : 0);
    return gk_arena_check(arena);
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

gkl_status_t gk_pyramid_load(gk_work_t *work, gk_pyramid_t *p, const gk_cell_t *cells, const uint64_t *mask)
{
    level_t *finest = p->levels;
    gk_cell_t *own = gk_shared(work) ? finest->spare : finest->sums;
    for (int64_t i = p->span.begin; i < p->span.end; i++)
        own[i - p->span.begin] = gk_bit(mask, i) ? cells[i] : (gk_cell_t){{0}};
    if (gk_shared(work))
        GK_TRY(gk_exchange(work, sizeof *own, own, p->own_first, p->span.end - p->span.begin, finest->sums,
                           p->window_first, finest->count));
    for (level_t *level = finest; level + 1 < p->levels + p->depth; level++) {
        apply(p, &level->down, level->sums, level[1].sums + level[1].window, NULL, 0);
        if (p->joined && level + 1 == p->levels + JUNCTION)
            GK_TRY(join(work, p, level + 1));
    }
    return GKL_OK;
}

/* Starts a level's guess from the next coarser one's, or from nothing at the top. */
static void inherit(gk_pyramid_t *p, int l)
{
    level_t *level = p->levels + l;
    if (l + 1 < p->depth)
        apply(p, &level->up, level[1].guess + level[1].window, level->guess, NULL, 0);
    for (int64_t i = 0; l + 1 == p->depth && i < level->count; i++)
        level->guess[i] = (gk_cell_t){{(float)p->depth}};
}

static const gk_cell_t *push_pull(gk_pyramid_t *p)
{
    for (int l = p->depth - 1; l >= 0; l--) {
        level_t *level = p->levels + l;
        inherit(p, l);
        if (l == 0)
            apply(p, &level->smooth, level->sums, level->spare, NULL, 0);
        p->kernels->pull(l == 0 ? level->spare : level->sums, level->count, push_pull_trust, (float)l,
                         level->guess);
    }
    return p->levels[0].guess;
}

static const gk_cell_t *enlarge(gk_pyramid_t *p, int from)
{
    from = from < p->depth ? from : p->depth - 1;
    const gk_cell_t *cells = p->levels[from].guess;
    for (level_t *level = p->levels + from; level > p->levels; level--) {
        apply(p, &level[-1].up, cells + level->window, level[-1].spare, NULL, 0);
        cells = level[-1].spare;
    }
    return cells;
}

/* Cascadic multigrid: sweeps are cheap on coarse levels, and fine ones need few. */
static const gk_cell_t *relax(gk_pyramid_t *p)
{
    for (int l = p->depth - 1; l >= 0; l--) {
        level_t *level = p->levels + l;
        inherit(p, l);
        for (int sweep = 0; sweep < (l < JUNCTION ? 3 << l : 16); sweep++) {
            gk_cell_t *swept = level->spare;
            apply(p, &level->smooth, level->guess, swept, level->sums,
                  l ? coarse_sweep_trust : fine_sweep_trust);
            level->spare = level->guess;
            level->guess = swept;
        }
    }
    return p->levels[0].guess;
}

const gk_cell_t *gk_interpolate(gk_pyramid_t *p, gk_interpolation_t kind)
{
    const gk_cell_t *cells = kind == GK_NEAREST    ? push_pull(p)
                             : kind == GK_HARMONIC ? relax(p)
                                                   : enlarge(p, kind == GK_LOCAL ? 2 : 4);
    return cells + (p->own_first - p->window_first);
}
