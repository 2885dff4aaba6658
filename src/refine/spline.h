/* One level's part in solving for a thin plate under tension that passes through the observations. With S the
 * smoothing filter, the gaps tend toward u = S ((2 - tension) u - (1 - tension) S u). A tension of 1 makes
 * that Laplace's equation, and 0 the biharmonic one. */
#ifndef GK_REFINE_SPLINE_H
#define GK_REFINE_SPLINE_H

#include "refine/filter.h"

typedef struct {
    int sweeps;
    float tension;
    float trust; /* how much observed weight it takes to overrule a cell's neighbours */
} gk_relaxation_t;

typedef struct {
    gk_relaxation_t relaxation;
    const gk_filter_t *up, *smooth;
    bool wraps;            /* along the first axis */
    const gk_cell_t *sums; /* of the observations, weighted */
    gk_cell_t *buffers[3]; /* each with room for the slabs that are wanted, and the reach on either side */
} gk_spline_t;

/* How many slabs away a cell's result depends on. */
static inline int gk_reach(gk_relaxation_t relaxation)
{
    return relaxation.sweeps * (relaxation.tension < 1 ? 2 : 1);
}

/* Improves on the next coarser level's solution, and returns the slabs of `wanted`. */
const gk_cell_t *gk_relax(const gk_spline_t *spline, const gk_cell_t *coarser, gk_span_t wanted);

#endif
