/* Two snapshots are in one block if a chain of shared pixels joins them. Nothing in the data relates one
 * block's pixels to another's. */
#include "learn/validate.h"

/* Each snapshot's label is that of a later one in its block, or itself. */
static int64_t root(double *labels, int64_t snapshot)
{
    while ((int64_t)labels[snapshot] != snapshot) {
        labels[snapshot] = labels[(int64_t)labels[snapshot]];
        snapshot = (int64_t)labels[snapshot];
    }
    return snapshot;
}

static void join(double *labels, int64_t a, int64_t b)
{
    a = root(labels, a);
    b = root(labels, b);
    labels[gk_min(a, b)] = (double)gk_max(a, b);
}

/* Joins each snapshot to the first one that saw each of its pixels. Until a second block shows up, one shared
 * pixel is enough. */
static void join_locally(const gk_view_t *view, uint64_t *seen, int64_t *first_seen, double *labels)
{
    bool one_block = true, started = false;
    for (int64_t s = 0; s < view->snapshots; s++) {
        const uint64_t *row = gk_bits_row(view->mask, s);
        bool joined = false, any = false;
        for (int64_t w = 0; w < view->mask.stride; w++) {
            for (uint64_t old = row[w] & seen[w]; old && !(one_block && joined); joined = true)
                join(labels, s, first_seen[64 * w + gk_pop_bit(&old)]);
            for (uint64_t fresh = row[w] & ~seen[w]; fresh;)
                first_seen[64 * w + gk_pop_bit(&fresh)] = s;
            seen[w] |= row[w];
            any = any || row[w];
        }
        one_block = one_block && (joined || !any || !started);
        started = started || any;
        if (!one_block && joined && (s & 7) == 0) { /* the blocks may have merged again */
            one_block = true;
            for (int64_t i = 0; i < view->pixels && one_block; i++)
                one_block = !gk_bit(seen, i) || root(labels, first_seen[i]) == s;
        }
    }
}

gkl_status_t gk_find_blocks(gk_work_t *work, const gkl_ensemble_t *ensemble, gkl_basis_t *basis)
{
    const gk_view_t *view = &ensemble->view;
    const int64_t snapshots = view->snapshots, mark = work->arena.used;
    double *labels = GK_NEW(&work->arena, double, snapshots),
           *shared = GK_NEW(&work->arena, double, snapshots + 1);
    int64_t *first_seen = GK_NEW(&work->arena, int64_t, view->pixels);
    uint64_t *seen = GK_ZEROS(&work->arena, uint64_t, view->mask.stride);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < snapshots; s++)
        labels[s] = (double)s;
    join_locally(view, seen, first_seen, labels);
    for (double changed = gk_shared(work); changed > 0;) {
        for (int64_t s = 0; s < snapshots; s++)
            shared[s] = (double)root(labels, s);
        GK_TRY(gk_max_all(work, shared, snapshots));
        changed = 0;
        for (int64_t s = 0; s < snapshots; s++)
            changed += shared[s] != (double)root(labels, s);
        for (int64_t s = 0; s < snapshots; s++)
            join(labels, s, (int64_t)shared[s]);
        GK_TRY(gk_max_all(work, &changed, 1));
    }

    double *numbers = shared; /* of the blocks that hold pixels, at their roots */
    gk_zero(numbers, snapshots);
    for (int64_t i = 0; i < view->pixels; i++)
        if (gk_bit(seen, i))
            numbers[root(labels, first_seen[i])] = 1;
    GK_TRY(gk_max_all(work, numbers, snapshots));
    int64_t count = 0;
    for (int64_t s = 0; s < snapshots; s++)
        numbers[s] = numbers[s] > 0 ? (double)count++ : 0;
    if (count > 1) {
        basis->block_count = count;
        basis->blocks = GK_NEW(&basis->memory, int64_t, view->pixels);
        GK_TRY(gk_arena_check(&basis->memory));
        for (int64_t i = 0; i < view->pixels; i++)
            basis->blocks[i] = gk_bit(seen, i) ? (int64_t)numbers[root(labels, first_seen[i])] : 0;
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
