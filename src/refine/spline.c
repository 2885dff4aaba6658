/* Jacobi sweeps, accelerated by Chebyshev polynomials of the fourth kind (Lottes 2023), which need no
 * estimate of the spectrum. Their weights are fixed, so the result is linear in the data and the same however
 * the grid is cut up. */
#include "refine/spline.h"

enum { STEP = 2048 }; /* cells that each stage advances by at a time */

/* Stage 0 enlarges the coarser solution. Then a sweep is one stage or, if the plate resists bending, two. */
static void run_stage(const gk_spline_t *s, const gk_cell_t *coarser, int stage, int64_t origin,
                      gk_span_t slabs)
{
    const float tension = s->relaxation.tension;
    const bool bends = tension < 1;
    const int sweep = bends ? (stage + 1) / 2 : stage;
    const int64_t slab = s->smooth->to[1] * s->smooth->to[2], at = (slabs.begin - origin) * slab;
    gk_cell_t *present = s->buffers[(sweep + 1) % 2], *next = s->buffers[sweep % 2], *bent = s->buffers[2];
    const gk_cell_t *sums = s->sums + slabs.begin * slab;
    if (stage == 0) {
        gk_filter_slabs(s->up, coarser, 0, slabs, (gk_finish_t){sums, s->relaxation.trust}, next + at);
    } else if (bends && stage % 2) {
        const gk_finish_t finish = {.present = present + at, .shares = {tension - 1, 2 - tension}};
        gk_filter_slabs(s->smooth, present, origin, slabs, finish, bent + at);
    } else {
        const float k = (float)sweep, pace = (8 * k - 4) / (2 * k + 1), momentum = (2 * k - 3) / (2 * k + 1);
        const gk_finish_t finish = {sums,
                                    s->relaxation.trust,
                                    present + at,
                                    (sweep > 1 ? next : present) + at,
                                    {pace, 1 - pace + momentum, -momentum}};
        gk_filter_slabs(s->smooth, bends ? bent : present, origin, slabs, finish, next + at);
    }
}

static gk_span_t widened(const gk_spline_t *s, gk_span_t inner, int64_t stages)
{
    const int64_t slabs = s->smooth->to[0], reach = s->smooth->layered ? 0
                                                    : s->wraps         ? stages * slabs
                                                                       : stages;
    return (gk_span_t){gk_max(inner.begin - reach, 0), gk_min(inner.end + reach, slabs)};
}

/* The stages move down the grid together, each a slab behind the one before, so that they work in the cache.
 */
const gk_cell_t *gk_relax(const gk_spline_t *s, const gk_cell_t *coarser, gk_span_t wanted)
{
    const int64_t stages = gk_reach(s->relaxation), slab = s->smooth->to[1] * s->smooth->to[2],
                  lag = !s->smooth->layered;
    const gk_span_t all = widened(s, wanted, stages);
    const int64_t step = s->wraps ? all.end + stages : gk_blocks(STEP, slab);
    for (int64_t front = all.begin; front < wanted.end + stages * lag; front += step) {
        for (int stage = 0; stage <= stages; stage++) {
            const gk_span_t needed = widened(s, wanted, stages - stage);
            const gk_span_t slabs = {gk_max(front - stage * lag, needed.begin),
                                     gk_min(front - stage * lag + step, needed.end)};
            if (slabs.begin < slabs.end)
                run_stage(s, coarser, stage, all.begin, slabs);
        }
    }
    return s->buffers[s->relaxation.sweeps % 2] + (wanted.begin - all.begin) * slab;
}
