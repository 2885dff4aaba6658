/* A snapshot's neighbours in time. */
#ifndef GK_REFINE_TIMELINE_H
#define GK_REFINE_TIMELINE_H

#include "core/work.h"

enum { GK_NEIGHBOURS = 6 }; /* half before, half after */

typedef struct {
    const double *times; /* NULL if there is no timeline */
    int64_t snapshots, usable;
    struct gk_instant *order; /* the snapshots that hold observations, by time */
} gk_timeline_t;

typedef struct {
    int count;
    int64_t snapshots[GK_NEIGHBOURS];
    double weights[GK_NEIGHBOURS]; /* 1 at a distance of one step */
    double nearest;
} gk_neighbours_t;

/* Borrows `times`. The caller checks the arena. */
gk_timeline_t gk_timeline(gk_arena_t *arena, const double *times, int64_t snapshots);

/* Orders the snapshots whose count of observations is positive. */
void gk_timeline_sort(gk_timeline_t *timeline, const double *observed);

gk_neighbours_t gk_neighbours(const gk_timeline_t *timeline, int64_t snapshot, double step);

/* The median step between distinct times, and the farthest that any snapshot is from its nearest neighbour.
 */
gkl_status_t gk_timeline_measure(gk_work_t *work, const gk_timeline_t *timeline, double *step, double *reach);

#endif
