/* Ward's clustering by chains of nearest neighbours, which needs no table of distances. */
#include "recognize/gallery.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double cost;
    int64_t step, kept, absorbed;
} merge_t;

typedef struct {
    int64_t count;
    gk_matrix_t centres;
    double *sizes;   /* 0 once absorbed */
    double *heights; /* the cost of the merge that made each cluster */
} forest_t;

static int by_cost(const void *first, const void *second)
{
    const merge_t *a = first, *b = second;
    return a->cost != b->cost ? (a->cost < b->cost ? -1 : 1) : (a->step > b->step) - (a->step < b->step);
}

/* What merging adds to the sum of squares. */
static double cost_of(const forest_t *forest, int64_t a, int64_t b)
{
    double sum = 0;
    for (int64_t k = 0; k < forest->centres.columns; k++) {
        const double apart = gk_row(forest->centres, a)[k] - gk_row(forest->centres, b)[k];
        sum += apart * apart;
    }
    return sum * (forest->sizes[a] * forest->sizes[b] / (forest->sizes[a] + forest->sizes[b]));
}

/* A tie goes to `preferred`, so that a chain ends. */
static int64_t nearest_to(const forest_t *forest, int64_t cluster, int64_t preferred)
{
    int64_t best = preferred;
    double least = preferred < 0 ? INFINITY : cost_of(forest, cluster, preferred);
    for (int64_t j = 0; j < forest->count; j++) {
        if (j == cluster || forest->sizes[j] == 0)
            continue;
        const double cost = cost_of(forest, cluster, j);
        if (best < 0 || cost < least) {
            best = j;
            least = cost;
        }
    }
    return best;
}

static merge_t merge(forest_t *forest, int64_t step, int64_t kept, int64_t absorbed)
{
    const double total = forest->sizes[kept] + forest->sizes[absorbed];
    double *centre = gk_row(forest->centres, kept);
    forest->heights[kept] =
        fmax(cost_of(forest, kept, absorbed), fmax(forest->heights[kept], forest->heights[absorbed]));
    for (int64_t k = 0; k < forest->centres.columns; k++)
        centre[k] += forest->sizes[absorbed] / total * (gk_row(forest->centres, absorbed)[k] - centre[k]);
    forest->sizes[kept] = total;
    forest->sizes[absorbed] = 0;
    return (merge_t){forest->heights[kept], step, kept, absorbed};
}

static gkl_status_t cluster(gk_work_t *work, const gk_roll_t *roll, int64_t wanted, int64_t *clusters)
{
    gk_arena_t *arena = &work->arena;
    const int64_t count = roll->count;
    forest_t forest = {count, roll->coefficients, GK_NEW(arena, double, count),
                       GK_ZEROS(arena, double, count)};
    forest.centres.values =
        GK_CLONE(arena, double, roll->coefficients.values, count * roll->coefficients.stride);
    int64_t *chain = GK_NEW(arena, int64_t, count + 1), length = 0;
    merge_t *merges = GK_NEW(arena, merge_t, count);
    GK_TRY(gk_arena_check(arena));
    for (int64_t j = 0; j < count; j++) {
        forest.sizes[j] = 1;
        clusters[j] = j;
    }
    for (int64_t step = 0; step < count - 1;) {
        if (length == 0)
            chain[length++] = 0; /* the lowest of a pair is kept, so this one lasts */
        const int64_t last = chain[length - 1], before = length > 1 ? chain[length - 2] : -1;
        const int64_t next = length < count - step ? nearest_to(&forest, last, before) : before;
        if (next != before) {
            chain[length++] = next;
            continue;
        }
        merges[step] = merge(&forest, step, gk_min(last, before), gk_max(last, before));
        step++;
        length -= 2;
        if (step % 64 == 0 || step == count - 1)
            GK_TRY(gk_step(work, (double)step / (double)(count - 1)));
    }
    qsort(merges, (size_t)(count - 1), sizeof *merges, by_cost);
    for (int64_t step = 0; step < count - wanted; step++)
        clusters[merges[step].absorbed] = merges[step].kept;
    for (int64_t j = 0, next = 0; j < count; j++)
        clusters[j] = clusters[j] == j ? next++ : clusters[clusters[j]];
    return GKL_OK;
}

gkl_status_t gkl_gallery_cluster(const gkl_gallery_t *gallery, int64_t count, const gkl_options_t *options,
                                 int64_t *clusters)
{
    GK_REQUIRE(gallery);
    GK_REQUIRE(clusters);
    if (count < 1 || count > gallery->roll.count)
        return GK_FAIL(GKL_ERROR_SIZE, "%" PRId64 " enrolled snapshots cannot form %" PRId64 " clusters",
                       gallery->roll.count, count);
    gk_work_t work = gk_work_begin(options, nullptr);
    return gk_work_end(&work, cluster(&work, &gallery->roll, count, clusters));
}
