#include "refine/timeline.h"

#include <math.h>
#include <stdlib.h>

struct gk_instant {
    double time;
    int64_t snapshot;
};

static int by_time(const void *first, const void *second)
{
    const struct gk_instant *a = first, *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->snapshot > b->snapshot) - (a->snapshot < b->snapshot);
}

/* Times usually come in order, and evenly. */
static void sort_instants(struct gk_instant *instants, int64_t count)
{
    int64_t ordered = 1;
    while (ordered < count && instants[ordered - 1].time <= instants[ordered].time)
        ordered++;
    if (ordered < count)
        qsort(instants, (size_t)count, sizeof *instants, by_time);
}

gk_timeline_t gk_timeline(gk_arena_t *arena, const double *times, int64_t snapshots)
{
    return (gk_timeline_t){times, snapshots, 0, GK_NEW(arena, struct gk_instant, snapshots)};
}

void gk_timeline_sort(gk_timeline_t *timeline, const double *observed)
{
    timeline->usable = 0;
    for (int64_t s = 0; s < timeline->snapshots; s++)
        if (observed[s] > 0)
            timeline->order[timeline->usable++] = (struct gk_instant){timeline->times[s], s};
    sort_instants(timeline->order, timeline->usable);
}

gk_neighbours_t gk_neighbours(const gk_timeline_t *timeline, int64_t snapshot, double step)
{
    gk_neighbours_t found = {.nearest = INFINITY};
    if (timeline->usable == 0)
        return found;
    const struct gk_instant now = {timeline->times[snapshot], snapshot};
    int64_t before = 0;
    for (int64_t end = timeline->usable; before < end;) {
        const int64_t middle = (before + end) / 2;
        if (by_time(timeline->order + middle, &now) < 0)
            before = middle + 1;
        else
            end = middle;
    }
    const int64_t after =
        before + (before < timeline->usable && timeline->order[before].snapshot == snapshot);
    for (int64_t j = gk_max(before - GK_NEIGHBOURS / 2, 0);
         j < gk_min(after + GK_NEIGHBOURS / 2, timeline->usable); j++) {
        if (timeline->order[j].snapshot == snapshot)
            continue;
        const double distance = fabs(timeline->order[j].time - now.time);
        const double closeness = 1.25 / (0.25 + fmin(distance / step, 1e15));
        found.snapshots[found.count] = timeline->order[j].snapshot;
        found.weights[found.count++] = closeness * closeness;
        found.nearest = fmin(found.nearest, distance);
    }
    return found;
}

gkl_status_t gk_timeline_measure(gk_work_t *work, const gk_timeline_t *timeline, double *step, double *reach)
{
    struct gk_instant *steps = GK_NEW(&work->arena, struct gk_instant, timeline->usable);
    GK_TRY(gk_arena_check(&work->arena));
    int64_t count = 0;
    for (int64_t j = 1; j < timeline->usable; j++)
        if (timeline->order[j].time > timeline->order[j - 1].time)
            steps[count++] = (struct gk_instant){timeline->order[j].time - timeline->order[j - 1].time, j};
    sort_instants(steps, count);
    *step = count > 0 && isfinite(steps[count / 2].time) ? steps[count / 2].time : 0;
    *reach = 0;
    for (int64_t s = 0; s < timeline->snapshots && *step > 0; s++)
        *reach = fmax(*reach, fmin(gk_neighbours(timeline, s, *step).nearest, 1e300));
    return GKL_OK;
}
