/* Separable filters on a grid of cells. A slab is the cells that share a position on the first axis. */
#ifndef GK_REFINE_FILTER_H
#define GK_REFINE_FILTER_H

#include "core/layout.h"

typedef struct {
    const gk_kernels_t *kernels;
    gk_motion_t motion;
    bool layered; /* nothing passes along the first axis */
    int64_t from[GK_AXES], to[GK_AXES];
    gk_taps_t *taps[GK_AXES];
    gk_cell_t *between; /* two slabs of a 3-dimensional grid */
} gk_filter_t;

/* Lays out a filter in the arena, which the caller checks. */
gk_filter_t gk_filter(gk_work_t *work, gk_motion_t motion, const int64_t *from, const int64_t *to,
                      const bool *periodic, bool layered, gk_cell_t *between);

/* Writes the slabs of `wanted` to the start of `out`. */
void gk_filter_slabs(const gk_filter_t *filter, const gk_cell_t *in, gk_span_t wanted, gk_finish_t finish,
                     gk_cell_t *out);

static inline void gk_filter_all(const gk_filter_t *filter, const gk_cell_t *in, gk_cell_t *out)
{
    gk_filter_slabs(filter, in, (gk_span_t){0, filter->to[0]}, (gk_finish_t){}, out);
}

#endif
