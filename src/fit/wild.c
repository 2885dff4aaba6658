/* A real event must never be taken for a fault, so an observation beyond its fence is wild only if it is a
 * well-known code, or where the rest of its snapshot, or its neighbours on a grid, show that nothing
 * happened. */
#include "fit/wild.h"

#include <math.h>
#include <stdatomic.h>

/* How many times as far as all of those it must go. */
static constexpr double past_snapshot = 8;
static constexpr double past_neighbours = 4;

typedef struct {
    gk_view_t view;
    const gk_layout_t *layout;
    int64_t first_pixel;
    atomic_bool *beyond; /* for each snapshot, whether this process has a value past a fence */
    double *suspects;    /* the same over all processes */
    gk_bits_t tame;
    atomic_bool found;
} taming_t;

/* Small positive numbers such as 99 are also prices and labels, and 65535 is a saturated pixel. */
bool gk_is_code(double value)
{
    static constexpr double codes[] = {-99,     -99.9,  -99.99, -999,   -999.9,  -999.99, -9999,
                                       -9999.9, -32767, -32768, -99999, -999999, -1e20,   -1e30,
                                       9999,    9999.9, 99999,  999999, 1e20,    1e30,    9.96921e36};
    for (size_t j = 0; j < sizeof codes / sizeof *codes && (value < -98 || value > 9998); j++)
        if (fabs(value - codes[j]) < 1e-7 * fabs(value))
            return true;
    return false;
}

static gkl_status_t look_over_tile(gk_work_t *local, void *context, int64_t number)
{
    const taming_t *t = context;
    const gk_tile_t tile = gk_tile(&t->view, number);
    double *x = gk_tile_room(local, &t->view);
    GK_TRY(gk_arena_check(&local->arena));
    GK_TRY(gk_view_load(local, &t->view, tile, x, GK_TILE_STRIDE));
    for (int64_t s = 0; s < tile.snapshots; s++, x += GK_TILE_STRIDE) {
        double squares = 0;
        local->kernels->dots(1, x, gk_padded(tile.pixels), x, 0, &squares);
        for (int64_t j = 0; squares > 1 && j < tile.pixels; j++)
            if (fabs(x[j]) > 1)
                atomic_store_explicit(t->beyond + tile.first_snapshot + s, true, memory_order_relaxed);
    }
    return GKL_OK;
}

/* In fences; -1 for a cell that says nothing. */
static double reach(const taming_t *t, int64_t snapshot, int64_t pixel)
{
    const gk_view_t *view = &t->view;
    if (pixel < 0 || pixel >= view->pixels || !gk_bit(gk_bits_row(view->mask, snapshot), pixel) ||
        view->gain[pixel] == 0)
        return -1;
    return fabs(gk_view_value(view, snapshot, pixel) - view->mean[pixel]) * view->gain[pixel];
}

static bool stands_out_on_grid(const taming_t *t, const gk_variable_t *variable, int64_t snapshot,
                               int64_t pixel)
{
    enum { AROUND = 27 }; /* a step back, none or a step on, along each axis */
    const double own = reach(t, snapshot, pixel);
    int witnesses = 0;
    for (int code = 0; code < AROUND; code++) {
        int64_t other = pixel, steps = code, stride = 1;
        bool inside = true;
        for (int64_t axis = variable->dimensions - 1; axis >= 0;
             steps /= 3, stride *= variable->shape[axis--]) {
            const int64_t place =
                (t->first_pixel + pixel - variable->first) / stride % variable->shape[axis] + steps % 3 - 1;
            inside = inside && place >= 0 && place < variable->shape[axis];
            other += (steps % 3 - 1) * stride;
        }
        const double theirs = inside && steps == 0 && other != pixel ? reach(t, snapshot, other) : -1;
        if (past_neighbours * theirs >= own)
            return false;
        witnesses += theirs >= 0;
    }
    return witnesses >= 2;
}

/* Finds the value that goes farthest, and how far the others go; infinitely, if they are too few to tell by.
 * Copies of that value are no witnesses, as a code for a missing value repeats. */
static gkl_status_t survey(gk_work_t *work, const taming_t *t, int64_t snapshot, double *value,
                           double *others)
{
    double farthest = 0, witnesses = 0;
    for (int64_t i = 0; i < t->view.pixels; i++)
        farthest = fmax(farthest, reach(t, snapshot, i));
    GK_TRY(gk_max_all(work, &farthest, 1));
    *value = -INFINITY;
    for (int64_t i = 0; i < t->view.pixels; i++)
        if (reach(t, snapshot, i) == farthest)
            *value = fmax(*value, gk_view_raw(&t->view, snapshot, i));
    GK_TRY(gk_max_all(work, value, 1));
    *others = 0;
    for (int64_t i = 0; i < t->view.pixels; i++) {
        const double theirs = reach(t, snapshot, i);
        if (theirs >= 0 && gk_view_raw(&t->view, snapshot, i) != *value) {
            *others = fmax(*others, theirs);
            witnesses++;
        }
    }
    GK_TRY(gk_sum_all(work, &witnesses, 1));
    *others = witnesses >= 2 ? *others : INFINITY;
    return gk_max_all(work, others, 1);
}

static gkl_status_t tame_snapshot(gk_work_t *work, taming_t *t, int64_t s)
{
    double value = 0, others = 0;
    GK_TRY(survey(work, t, s, &value, &others));
    for (const gk_variable_t *v = t->layout->variables; v < t->layout->variables + t->layout->count; v++) {
        const gk_span_t span = gk_variable_span(v, t->first_pixel, t->view.pixels);
        for (int64_t i = span.begin; i < span.end; i++) {
            const double own = reach(t, s, i);
            if (own > 1 && (gk_is_code(gk_view_raw(&t->view, s, i)) || own > past_snapshot * others ||
                            stands_out_on_grid(t, v, s, i))) {
                gk_bits_row(t->tame, s)[i / 64] &= ~(UINT64_C(1) << i % 64);
                atomic_store_explicit(&t->found, true, memory_order_relaxed);
            }
        }
    }
    return GKL_OK;
}

static gkl_status_t tame_snapshots(gk_work_t *local, void *context, int64_t first, int64_t end)
{
    taming_t *t = context;
    for (int64_t s = first; s < end; s++)
        if (t->suspects[s] > 0)
            GK_TRY(tame_snapshot(local, t, s));
    return GKL_OK;
}

gkl_status_t gk_tame(gk_work_t *work, gk_view_t view, const gk_layout_t *layout, const double *fence_gains,
                     gk_arena_t *arena, gk_bits_t *tame, bool *found)
{
    const int64_t words = view.snapshots * view.mask.stride, mark = work->arena.used;
    view.gain = fence_gains;
    taming_t t = {view, layout, work->seam.first_pixel, GK_ZEROS(&work->arena, atomic_bool, view.snapshots),
                  GK_NEW(&work->arena, double, view.snapshots)};
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_each(work, gk_tiles(&view), GK_LOAD_COST * gk_tile_cells(&view), look_over_tile, &t));
    for (int64_t s = 0; s < view.snapshots; s++)
        t.suspects[s] = atomic_load_explicit(t.beyond + s, memory_order_relaxed);
    GK_TRY(gk_max_all(work, t.suspects, view.snapshots));
    if (gk_dot(t.suspects, t.suspects, view.snapshots) > 0) {
        if (!tame->words)
            *tame = (gk_bits_t){GK_NEW(arena, uint64_t, words), view.mask.stride};
        if (!tame->words)
            return gk_arena_check(arena);
        t.tame = *tame;
        memcpy(tame->words, view.mask.words, (size_t)words * sizeof(uint64_t));
        GK_TRY(gk_each_run(work, view.snapshots, 64 * (double)view.pixels, tame_snapshots, &t));
    }
    *found = t.found;
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
