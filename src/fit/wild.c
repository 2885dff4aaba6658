#include "fit/wild.h"

#include <math.h>
#include <stdatomic.h>

typedef struct {
    gk_view_t view; /* loads a value on the fence as 1 or -1 */
    gk_bits_t tame; /* has no words while the wild are only looked for */
    atomic_bool found;
} taming_t;

/* Of the nearest observation on one side, if that is near. */
static double neighbour(const gk_view_t *view, int64_t snapshot, int64_t pixel, int64_t direction)
{
    enum { NEAR = 8 };
    for (int64_t i = pixel + direction; i >= 0 && i < view->pixels && imaxabs(i - pixel) <= NEAR;
         i += direction) {
        if (gk_bit(gk_bits_row(view->mask, snapshot), i)) {
            return fabs(gk_view_value(view, snapshot, i) - view->mean[i]) * view->gain[i];
        }
    }
    return 0;
}

static gkl_status_t tame_tile(gk_work_t *local, void *context, int64_t number)
{
    taming_t *t = context;
    const gk_tile_t tile = gk_tile(&t->view, number);
    double *x = gk_tile_room(local, &t->view);
    GK_TRY(gk_arena_check(&local->arena));
    GK_TRY(gk_view_load(local, &t->view, tile, x, GK_TILE_STRIDE));
    for (int64_t s = tile.first_snapshot; s < tile.first_snapshot + tile.snapshots;
         s++, x += GK_TILE_STRIDE) {
        for (int64_t j = 0, i = tile.first_pixel; j < tile.pixels; j++, i++) {
            if (!(fabs(x[j]) > 1) ||
                4 * fmax(neighbour(&t->view, s, i, -1), neighbour(&t->view, s, i, 1)) >= fabs(x[j]))
                continue;
            atomic_store_explicit(&t->found, true, memory_order_relaxed);
            if (t->tame.words)
                gk_bits_row(t->tame, s)[i / 64] &= ~(UINT64_C(1) << i % 64);
        }
    }
    return GKL_OK;
}

gkl_status_t gk_tame(gk_work_t *work, gk_view_t view, const double *fences, gk_arena_t *arena,
                     gk_bits_t *tame, bool *found)
{
    view.gain = fences;
    taming_t t = {view};
    const double cost = GK_LOAD_COST * gk_tile_cells(&view);
    const int64_t words = view.snapshots * view.mask.stride;
    GK_TRY(gk_each(work, gk_tiles(&view), cost, tame_tile, &t));
    *found = t.found;
    if (!*found)
        return GKL_OK;
    if (!tame->words)
        *tame = (gk_bits_t){GK_NEW(arena, uint64_t, words), view.mask.stride};
    if (!tame->words)
        return gk_arena_check(arena);
    memcpy(tame->words, view.mask.words, (size_t)words * sizeof(uint64_t));
    t.tame = *tame;
    return gk_each(work, gk_tiles(&view), cost, tame_tile, &t);
}
