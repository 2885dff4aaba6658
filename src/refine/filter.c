#include "refine/filter.h"

/* The binomial filter (1, 2, 1), renormalised at an edge. Coarse cell j lies on fine cell 2j. */
static gk_taps_t taps_at(gk_motion_t motion, int64_t output, int64_t inputs, bool periodic)
{
    gk_taps_t taps = {};
    const int64_t centre = motion == GK_DOWN ? 2 * output : motion == GK_UP ? output / 2 : output;
    const bool odd = output % 2;
    const float binomial[3] = {1, 2, 1}, linear[3] = {0, 1, odd};
    float weights[3];
    for (int t = 0; t < 3; t++) {
        const int64_t at = periodic ? (centre + t - 1 + inputs) % inputs : centre + t - 1;
        const bool inside = at >= 0 && at < inputs;
        weights[t] = !inside ? 0 : motion == GK_UP ? linear[t] : binomial[t];
        taps.at[t] = (int32_t)(weights[t] > 0 ? at : centre);
    }
    taps.before = weights[0] / weights[1];
    taps.after = weights[2] / weights[1];
    taps.middle = 1 / (taps.before + taps.after + 1);
    return taps;
}

gk_filter_t gk_filter(gk_work_t *work, gk_motion_t motion, const int64_t *from, const int64_t *to,
                      const bool *periodic, bool layered, gk_cell_t *between)
{
    gk_filter_t filter = {work->kernels, motion, layered, .between = between};
    for (int axis = 0; axis < GK_AXES; axis++) {
        filter.from[axis] = from[axis];
        filter.to[axis] = to[axis];
        filter.taps[axis] = GK_NEW(&work->arena, gk_taps_t, to[axis]);
        for (int32_t j = 0; filter.taps[axis] && j < to[axis]; j++)
            filter.taps[axis][j] = axis == 0 && layered ? (gk_taps_t){{j, j, j}, .middle = 1}
                                                        : taps_at(motion, j, from[axis], periodic[axis]);
    }
    return filter;
}

static gk_pass_t pass_along(const gk_filter_t *filter, int axis)
{
    return (gk_pass_t){filter->motion,  filter->taps[axis], filter->from[axis], filter->to[axis], 0,
                       filter->to[axis]};
}

void gk_filter_slabs(const gk_filter_t *filter, const gk_cell_t *in, gk_span_t wanted, gk_finish_t finish,
                     gk_cell_t *out)
{
    const gk_kernels_t *kernels = filter->kernels;
    const int64_t slab = filter->from[1] * filter->from[2], written = filter->to[1] * filter->to[2];
    const gk_pass_t along = {filter->motion, filter->taps[0], filter->from[0],
                             filter->to[0],  wanted.begin,    wanted.end};
    const gk_pass_t rows = pass_along(filter, 1), columns = pass_along(filter, 2);
    if (slab == 1 && written == 1 && !filter->layered) {
        kernels->filter(in, &rows, &along, &finish, out);
    } else if (columns.inputs == 1 && columns.outputs == 1) {
        kernels->filter(in, &along, &rows, &finish, out);
    } else {
        for (int64_t j = 0; j < wanted.end - wanted.begin; j++) {
            const gk_finish_t own = {finish.sums ? finish.sums + j * written : nullptr, finish.trust};
            if (!filter->layered)
                kernels->mix(in, along.taps + wanted.begin + j, slab, filter->between);
            kernels->filter(filter->layered ? in + (wanted.begin + j) * slab : filter->between, &rows,
                            &columns, &own, out + j * written);
        }
    }
}
