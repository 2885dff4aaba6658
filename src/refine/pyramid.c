/* The finest level is interpolated a band at a time, which keeps it in the cache and skips where no gap is.
 *
 * Where processes share a grid, each works on its own slabs and a halo up to the level JUNCTION. Coarser
 * levels are small, and every process holds them whole. */
#include "refine/pyramid.h"

#include "core/bits.h"

enum {
    MOST_LEVELS = 12,
    BAND = 4096,     /* cells of the finest level that are interpolated together */
    LEAST_BAND = 16, /* slabs, so that those beside a band add little work */
    FINEST_SWEEPS = 3,
    JUNCTION = 3,
    HALO = 96 /* slabs: more than the filters and sweeps below the junction can reach, and a multiple of 8 */
};

/* How much observed weight it takes to overrule the next coarser level. */
static const float push_pull_trust = 0.05F, coarse_sweep_trust = 0.04F, fine_sweep_trust = 1e-3F;

/* A separable filter. */
typedef struct {
    gk_motion_t motion;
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
    gk_cell_t *between; /* a slab of a 3-dimensional grid */
    bool layered;
    gk_cell_t *seeds[GK_INTERPOLATIONS]; /* each interpolation on level 1 */
    int64_t band;                        /* slabs */
    gk_span_t span;
    int64_t own_first, window_first; /* among the variable's pixels */
    bool wraps;                      /* along the first axis */
    bool joined;                     /* level JUNCTION is a sum over processes */
    gk_span_t owned;                 /* the cells of that level which this process supplies */
};

/* The binomial filter (1, 2, 1), renormalised at an edge. Coarse cell j lies on fine cell 2j. */
static gk_taps_t taps_at(gk_motion_t motion, int64_t output, int64_t inputs, bool periodic)
{
    gk_taps_t taps = {0};
    const int64_t centre = motion == GK_DOWN ? 2 * output : motion == GK_UP ? output / 2 : output;
    const bool odd = output % 2;
    const float binomial[3] = {1, 2, 1}, linear[3] = {0, 1, odd};
    float total = 0;
    for (int t = 0; t < 3; t++) {
        const int64_t at = periodic ? (centre + t - 1 + inputs) % inputs : centre + t - 1;
        const bool inside = at >= 0 && at < inputs;
        taps.weight[t] = !inside ? 0 : motion == GK_UP ? linear[t] : binomial[t];
        taps.at[t] = (int32_t)(taps.weight[t] > 0 ? at : centre);
        total += taps.weight[t];
    }
    for (int t = 0; t < 3; t++)
        taps.weight[t] /= total;
    return taps;
}

static filter_t make_filter(gk_arena_t *arena, gk_motion_t motion, const int64_t *from, const int64_t *to,
                            const bool *periodic, bool layered)
{
    filter_t filter = {motion};
    for (int axis = 0; axis < GK_AXES; axis++) {
        filter.from[axis] = from[axis];
        filter.to[axis] = to[axis];
        filter.taps[axis] = GK_NEW(arena, gk_taps_t, to[axis]);
        for (int32_t j = 0; filter.taps[axis] && j < to[axis]; j++)
            filter.taps[axis][j] = axis == 0 && layered ? (gk_taps_t){{j, j, j}, {0, 1, 0}}
                                                        : taps_at(motion, j, from[axis], periodic[axis]);
    }
    return filter;
}

static gk_pass_t pass_along(const filter_t *filter, int axis)
{
    return (gk_pass_t){filter->motion,  filter->taps[axis], filter->from[axis], filter->to[axis], 0, 0,
                       filter->to[axis]};
}

/* Writes the slabs of `wanted` to the start of `out`, from an input whose first slab is number `origin`. With
 * `sums`, which are whole, they are then pulled toward those. */
static void apply_to(const gk_pyramid_t *pyramid, const filter_t *filter, const gk_cell_t *in, int64_t origin,
                     gk_span_t wanted, gk_cell_t *out, const gk_cell_t *sums, float trust)
{
    const int64_t slab = filter->from[1] * filter->from[2], written = filter->to[1] * filter->to[2];
    const gk_pass_t along = {filter->motion, filter->taps[0], filter->from[0], filter->to[0],
                             origin,         wanted.begin,    wanted.end};
    const gk_pass_t rows = pass_along(filter, 1), columns = pass_along(filter, 2);
    sums = sums ? sums + wanted.begin * written : NULL;
    if (slab == 1 && written == 1 && !pyramid->layered) {
        pyramid->kernels->filter(in, &rows, &along, sums, trust, out);
    } else if (columns.inputs == 1 && columns.outputs == 1) {
        pyramid->kernels->filter(in, &along, &rows, sums, trust, out);
    } else {
        for (int64_t j = 0; j < wanted.end - wanted.begin; j++) {
            if (!pyramid->layered)
                pyramid->kernels->mix(in, along.taps + wanted.begin + j, origin, slab, pyramid->between);
            pyramid->kernels->filter(
                pyramid->layered ? in + (wanted.begin + j - origin) * slab : pyramid->between, &rows,
                &columns, sums ? sums + j * written : NULL, trust, out + j * written);
        }
    }
}

static void apply(const gk_pyramid_t *pyramid, const filter_t *filter, const gk_cell_t *in, gk_cell_t *out,
                  const gk_cell_t *sums, float trust)
{
    apply_to(pyramid, filter, in, 0, (gk_span_t){0, filter->to[0]}, out, sums, trust);
}

static void swap(gk_cell_t **a, gk_cell_t **b)
{
    gk_cell_t *kept = *a;
    *a = *b;
    *b = kept;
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

    p->layered = layered;
    const int64_t slab = shape[1] * shape[2];
    p->wraps = periodic[0];
    p->band = p->wraps ? shape[0]
                       : gk_min(layered ? gk_blocks(BAND, slab) : gk_max(BAND / slab, LEAST_BAND), shape[0]);
    const int64_t band_room = gk_min(p->band + 2 * (int64_t)FINEST_SWEEPS, shape[0]) * slab;
    for (bool more = true; more; p->depth++) {
        level_t *level = p->levels + p->depth;
        if (p->joined && p->depth == JUNCTION) {
            shape[0] = gk_blocks(slabs, INT64_C(1) << JUNCTION);
            level->window = (first_slab >> JUNCTION) * shape[1] * shape[2];
        }
        memcpy(level->shape, shape, sizeof shape);
        level->count = shape[0] * shape[1] * shape[2];
        level->sums = GK_NEW(arena, gk_cell_t, level->count);
        level->guess = GK_NEW(arena, gk_cell_t, p->depth ? level->count : band_room);
        level->spare = GK_NEW(arena, gk_cell_t, p->depth ? level->count : band_room);
        for (int axis = layered; axis < GK_AXES; axis++)
            shape[axis] = (shape[axis] + 1) / 2;
        level->smooth = make_filter(arena, GK_SMOOTH, level->shape, level->shape, periodic, layered);
        level->down = make_filter(arena, GK_DOWN, level->shape, shape, periodic, layered);
        level->up = make_filter(arena, GK_UP, shape, level->shape, periodic, layered);
        more = p->depth == 0 || (level->count > (layered ? slabs : 1) && p->depth + 1 < MOST_LEVELS);
    }
    for (int kind = 0; kind < GK_INTERPOLATIONS; kind++)
        p->seeds[kind] = GK_NEW(arena, gk_cell_t, p->levels[1].count);
    p->between = GK_NEW(arena, gk_cell_t, axes == GK_AXES ? slab : 0);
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

/* Starts a level's guess from the next coarser one's, or from nothing at the top. */
static void inherit(gk_pyramid_t *p, int l)
{
    level_t *level = p->levels + l;
    if (l + 1 < p->depth)
        apply(p, &level->up, level[1].guess + level[1].window, level->guess, NULL, 0);
    for (int64_t i = 0; l + 1 == p->depth && i < level->count; i++)
        level->guess[i] = (gk_cell_t){{(float)p->depth}};
}

static void push_pull(gk_pyramid_t *p)
{
    for (int l = p->depth - 1; l > 0; l--) {
        inherit(p, l);
        p->kernels->pull(p->levels[l].sums, p->levels[l].count, push_pull_trust, (float)l,
                         p->levels[l].guess);
    }
}

/* Takes a level's guess to the spare cells of level 1. */
static void enlarge(gk_pyramid_t *p, int from)
{
    level_t *level = p->levels + gk_min(from, p->depth - 1);
    memcpy(level->spare, level->guess, (size_t)level->count * sizeof(gk_cell_t));
    for (; level > p->levels + 1; level--)
        apply(p, &level[-1].up, level->spare + level->window, level[-1].spare, NULL, 0);
}

/* Cascadic multigrid: sweeps are cheap on coarse levels, and fine ones need few. */
static void relax(gk_pyramid_t *p)
{
    for (int l = p->depth - 1; l > 0; l--) {
        level_t *level = p->levels + l;
        inherit(p, l);
        for (int sweep = 0; sweep < (l < JUNCTION ? FINEST_SWEEPS << l : 16); sweep++) {
            apply(p, &level->smooth, level->guess, level->spare, level->sums, coarse_sweep_trust);
            swap(&level->guess, &level->spare);
        }
    }
}

static void make_seeds(gk_pyramid_t *p)
{
    level_t *first = p->levels + 1;
    push_pull(p);
    enlarge(p, 2);
    swap(p->seeds + GK_LOCAL, &first->spare);
    enlarge(p, 4);
    swap(p->seeds + GK_REGIONAL, &first->spare);
    swap(p->seeds + GK_NEAREST, &first->guess);
    relax(p);
    swap(p->seeds + GK_HARMONIC, &first->guess);
}

gkl_status_t gk_pyramid_load(gk_work_t *work, gk_pyramid_t *p, const gk_cell_t *cells, const uint64_t *mask)
{
    level_t *finest = p->levels;
    const int64_t count = p->span.end - p->span.begin, mark = work->arena.used;
    gk_cell_t *own = gk_shared(work) ? GK_NEW(&work->arena, gk_cell_t, count) : finest->sums;
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t i = p->span.begin; i < p->span.end; i++)
        own[i - p->span.begin] = *(gk_bit(mask, i) ? cells + i : &(const gk_cell_t){{0}});
    if (gk_shared(work))
        GK_TRY(gk_exchange(work, sizeof *own, own, p->own_first, count, finest->sums, p->window_first,
                           finest->count));
    gk_arena_release(&work->arena, mark);
    for (level_t *level = finest; level + 1 < p->levels + p->depth; level++) {
        apply(p, &level->down, level->sums, level[1].sums + level[1].window, NULL, 0);
        if (p->joined && level + 1 == p->levels + JUNCTION)
            GK_TRY(join(work, p, level + 1));
    }
    make_seeds(p);
    return GKL_OK;
}

/* From a local pixel to its cell of the finest level. */
static int64_t cell_of(const gk_pyramid_t *p, int64_t pixel)
{
    return pixel - p->span.begin + p->own_first - p->window_first;
}

int64_t gk_band_end(const gk_pyramid_t *p, int64_t pixel)
{
    const int64_t slab = p->levels->shape[1] * p->levels->shape[2];
    return gk_min(pixel - cell_of(p, pixel) % slab + p->band * slab, p->span.end);
}

/* The slabs that so many sweeps need, to end with those of `inner`. */
static gk_span_t widened(const gk_pyramid_t *p, gk_span_t inner, int64_t sweeps)
{
    const int64_t slabs = p->levels->shape[0], reach = p->layered ? 0 : p->wraps ? sweeps * slabs : sweeps;
    return (gk_span_t){gk_max(inner.begin - reach, 0), gk_min(inner.end + reach, slabs)};
}

const gk_cell_t *gk_interpolate(gk_pyramid_t *p, gk_interpolation_t kind, gk_span_t pixels)
{
    level_t *finest = p->levels;
    const int64_t slab = finest->shape[1] * finest->shape[2],
                  sweeps = kind == GK_HARMONIC ? FINEST_SWEEPS : 0;
    const gk_span_t band = {cell_of(p, pixels.begin) / slab, gk_blocks(cell_of(p, pixels.end), slab)};
    apply_to(p, &finest->up, p->seeds[kind], 0, widened(p, band, sweeps), finest->guess, NULL, 0);
    for (int64_t left = sweeps; left > 0; left--) {
        apply_to(p, &finest->smooth, finest->guess, widened(p, band, left).begin, widened(p, band, left - 1),
                 finest->spare, finest->sums, fine_sweep_trust);
        swap(&finest->guess, &finest->spare);
    }
    if (kind == GK_NEAREST) {
        apply_to(p, &finest->smooth, finest->sums, 0, band, finest->spare, NULL, 0);
        p->kernels->pull(finest->spare, (band.end - band.begin) * slab, push_pull_trust, 0, finest->guess);
    }
    return finest->guess + cell_of(p, pixels.begin) % slab;
}
