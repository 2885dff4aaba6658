/* Jacobi sweeps, accelerated by Chebyshev polynomials of the fourth kind (Lottes 2023), which need no
 * estimate of the spectrum. Their weights are fixed, so the result is linear in the data and the same however
 * the grid is cut up. */
#include "refine/spline.h"

gk_spline_t gk_spline(gk_arena_t *arena, gk_relaxation_t relaxation, const gk_filter_t *up,
                      const bool *periodic, const gk_cell_t *sums, int64_t step, bool whole)
{
    const int64_t slabs = up->to[0], behind = up->layered ? 0 : 2 * relaxation.sweeps + 2;
    gk_spline_t s = {relaxation, up, {periodic[0] && !up->layered, periodic[1], periodic[2]}, sums, step};
    s.held = whole || s.periodic[0] ? slabs : gk_min(gk_blocks(step + behind, step) * step, slabs);
    for (int j = 0; j < 2; j++)
        s.buffers[j] = GK_NEW(arena, gk_cell_t, s.held * up->to[1] * up->to[2]);
    return s;
}

/* The grid's axes, with those of length 1 moved to the front. */
static void set_axes(const gk_spline_t *s, gk_span_t slabs, gk_sweep_t *sweep)
{
    const int64_t *shape = s->up->to;
    const int skipped = shape[2] > 1 ? 0 : shape[1] > 1 || s->up->layered ? 1 : 2;
    gk_axis_t *axes[GK_AXES] = {&sweep->slabs, &sweep->rows, &sweep->columns};
    for (int axis = 0; axis < GK_AXES; axis++)
        *axes[(axis + skipped) % GK_AXES] =
            (gk_axis_t){shape[axis], shape[axis], 0, shape[axis], s->periodic[axis]};
    *axes[skipped] = (gk_axis_t){shape[0], s->held, slabs.begin, slabs.end, s->periodic[0], s->up->layered};
}

/* Stage 0 enlarges the coarser solution, and each later one is a sweep. */
static void run_stage(const gk_spline_t *s, const gk_cell_t *coarser, int stage, gk_span_t slabs)
{
    const int64_t slab = s->up->to[1] * s->up->to[2];
    gk_cell_t *present = s->buffers[(stage + 1) % 2], *next = s->buffers[stage % 2];
    if (stage == 0) {
        gk_filter_slabs(s->up, coarser, slabs,
                        (gk_finish_t){s->sums + slabs.begin * slab, s->relaxation.trust},
                        next + slabs.begin % s->held * slab);
        return;
    }
    const float k = (float)stage;
    gk_sweep_t sweep = {.sums = s->sums,
                        .present = present,
                        .past = stage > 1 ? next : present,
                        .out = next,
                        .between = s->up->between,
                        .tension = s->relaxation.tension,
                        .trust = s->relaxation.trust,
                        .pace = (8 * k - 4) / (2 * k + 1),
                        .momentum = (2 * k - 3) / (2 * k + 1)};
    set_axes(s, slabs, &sweep);
    s->up->kernels->relax(&sweep);
}

/* The stages move down the grid together, each two slabs behind the one before, so that they work in the
 * cache. */
const gk_cell_t *gk_relax(gk_spline_t *s, const gk_cell_t *coarser, gk_span_t wanted)
{
    const int64_t sweeps = s->relaxation.sweeps, slabs = s->up->to[0], lag = s->up->layered ? 0 : 2;
    const gk_span_t needed = s->periodic[0] ? (gk_span_t){0, slabs} : wanted;
    const int64_t step = s->periodic[0] ? slabs + 2 * sweeps * lag : s->step;
    for (int64_t end = needed.begin - 2 * sweeps * lag; end < needed.end;) {
        end = gk_min(end + step, needed.end);
        for (int stage = 0; stage <= sweeps; stage++) {
            const int64_t reach = (sweeps - stage) * lag, last = gk_min(end + reach, slabs);
            int64_t *done = s->done + stage;
            for (*done = gk_max(*done, needed.begin - reach); *done < last;) {
                const gk_span_t run = {*done, gk_min(last, (*done / s->held + 1) * s->held)};
                run_stage(s, coarser, stage, run);
                *done = run.end;
            }
        }
    }
    return s->buffers[sweeps % 2] + wanted.begin % s->held * s->up->to[1] * s->up->to[2];
}
