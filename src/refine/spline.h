/* One level's part in solving for a thin plate under tension that passes through the observations. With S the
 * smoothing filter, the gaps tend toward u = S ((2 - tension) u - (1 - tension) S u). A tension of 1 makes
 * that Laplace's equation, and 0 the biharmonic one. */
#ifndef GK_REFINE_SPLINE_H
#define GK_REFINE_SPLINE_H

#include "refine/filter.h"

enum { GK_MOST_SWEEPS = 8 };

typedef struct {
    int sweeps;
    float tension;
    float trust; /* how much observed weight it takes to overrule a cell's neighbours */
} gk_relaxation_t;

typedef struct {
    gk_relaxation_t relaxation;
    const gk_filter_t *up; /* to this level */
    bool periodic[GK_AXES];
    const gk_cell_t *sums; /* of the observations, weighted */
    int64_t step, held;    /* slabs */
    gk_cell_t *buffers[2];
    int64_t done[GK_MOST_SWEEPS + 1]; /* slabs, by each stage; zero these to start again */
} gk_spline_t;

/* Lays out a spline in the arena, which the caller checks. It is solved `step` slabs at a time. Unless it is
 * kept `whole`, it must be asked for no more than one such step. */
gk_spline_t gk_spline(gk_arena_t *arena, gk_relaxation_t relaxation, const gk_filter_t *up,
                      const bool *periodic, const gk_cell_t *sums, int64_t step, bool whole);

/* Improves on the next coarser level's solution, and returns the slabs of `wanted`, which follow any earlier
 * ones. */
const gk_cell_t *gk_relax(gk_spline_t *spline, const gk_cell_t *coarser, gk_span_t wanted);

#endif
