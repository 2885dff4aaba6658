#include "learn/frame.h"

#include "core/products.h"

#include <math.h>
#include <stdlib.h>

/* Adds the count of pairs of observations that are `step` apart, and half their squared differences. */
static void add_differences(const double *values, const uint64_t *mask, gk_span_t span, int64_t step,
                            double sums[2])
{
    int64_t count = 0;
    double squares = 0;
    for (int64_t w = (span.begin + step) / 64; w < gk_words(span.end); w++) {
        for (uint64_t bits = gk_within(mask, w, span.begin + step, span.end); bits;) {
            const int64_t i = 64 * w + gk_pop_bit(&bits);
            if (gk_bit(mask, i - step)) {
                count++;
                squares += (values[i] - values[i - step]) * (values[i] - values[i - step]);
            }
        }
    }
    gk_add(sums, (double[]){(double)count, squares / 2}, 2);
}

/* A grid may be only an order of storage: mesh nodes, or a table's columns. And its layers may lie too far
 * apart to say much of each other. */
static gkl_status_t is_smooth(gk_work_t *work, const gk_frame_t *frame, const gk_variable_t *variable,
                              gk_span_t span, bool *smooth, bool *layered)
{
    enum { SNAPSHOTS = 16 };
    gk_view_t view = frame->view;
    const int64_t mark = work->arena.used;
    double *anomalies = GK_NEW(&work->arena, double, view.pixels), near[GK_AXES][2] = {}, far[2] = {};
    GK_TRY(gk_arena_check(&work->arena));
    view.mean = frame->moments.mean;
    const double per_unit = 1 / frame->moments.unit;
    for (int64_t s = 0; s < view.snapshots && variable->dimensions > 0;
         s += gk_blocks(view.snapshots, SNAPSHOTS)) {
        const uint64_t *mask = gk_bits_row(view.mask, s);
        double sums[3] = {};
        gk_view_load_cells(&view, s, 0, view.pixels, nullptr, anomalies);
        for (int64_t w = span.begin / 64; w < gk_words(span.end); w++) {
            for (uint64_t bits = gk_within(mask, w, span.begin, span.end); bits;) {
                const double value = anomalies[64 * w + gk_pop_bit(&bits)] *= per_unit;
                sums[0]++;
                sums[1] += value;
                sums[2] += value * value;
            }
        }
        for (int64_t axis = variable->dimensions - 1, step = 1; axis >= 0; step *= variable->shape[axis--])
            add_differences(anomalies, mask, span, step, near[axis]);
        GK_TRY(gk_sum_all(work, sums, 3));
        gk_add(far, (double[]){sums[0], sums[2] - sums[1] * sums[1] / fmax(sums[0], 1)}, 2);
    }
    GK_TRY(gk_sum_all(work, (double *)near, sizeof near / sizeof(double)));
    double rough[GK_AXES]; /* one less the correlation of neighbours */
    for (int axis = 0; axis < GK_AXES; axis++)
        rough[axis] = near[axis][0] > 0 && far[1] > 0 ? near[axis][1] * far[0] / (near[axis][0] * far[1]) : 1;
    *smooth = fmin(rough[0], fmin(rough[1], rough[2])) < 0.85;
    *layered = variable->dimensions == GK_AXES && variable->shape[0] > 1 &&
               rough[0] > fmax(0.4, 2 * fmax(rough[1], rough[2]));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

static bool is_constant(const gk_frame_t *frame, int64_t pixel)
{
    const gk_moments_t *m = &frame->moments;
    return m->scatter[pixel] == 0 && m->counts[pixel] >= fmin(12, fmax(4, (double)frame->view.snapshots / 2));
}

static gkl_status_t measure_variable(gk_work_t *work, gk_frame_t *frame, int64_t v)
{
    const gk_variable_t *variable = frame->ensemble->layout.variables + v;
    const gk_span_t span = gk_variable_span(variable, work->seam.first_pixel, frame->view.pixels);
    const gk_moments_t *m = &frame->moments;
    struct {
        double sea, observed, scatter, varying, means;
    } sum = {};
    for (int64_t i = span.begin; i < span.end; i++) {
        sum.sea += m->counts[i] > 0;
        sum.observed += m->counts[i];
        sum.scatter += m->scatter[i];
        const bool varies = m->counts[i] > 0 && !is_constant(frame, i); /* land may be a code of any size */
        sum.varying += varies;
        sum.means += varies ? m->mean[i] / m->unit : 0;
    }
    GK_TRY(gk_sum_all(work, &sum.sea, sizeof sum / sizeof(double)));
    frame->sea += sum.sea;
    frame->observed += sum.observed;
    const double deviation = sum.scatter > 0 ? m->unit * sqrt(sum.scatter / (sum.observed - sum.sea)) : 0;
    const double level = frame->levels[v] = sum.means / fmax(sum.varying, 1) * m->unit;
    double contrast = 0;
    for (int64_t i = span.begin; i < span.end; i++) {
        const bool seen = m->counts[i] > 0 && deviation > 0 && !is_constant(frame, i);
        frame->common[i] = seen ? deviation : 0;
        frame->own[i] = m->scatter[i] > 0 ? m->unit * sqrt(m->scatter[i] / (m->counts[i] - 1)) : 0;
        contrast += seen ? pow((m->mean[i] - level) / deviation, 2) / sum.sea : 0;
    }
    GK_TRY(gk_sum_all(work, &contrast, 1));
    bool smooth = false;
    GK_TRY(is_smooth(work, frame, variable, span, &smooth, frame->layered + v));
    frame->contrast[v] = smooth ? contrast + 0.01 : 0;
    frame->smooth = frame->smooth || smooth;
    return GKL_OK;
}

typedef struct {
    double count;
    float energy; /* rounded, so that the order does not hang on the last bits */
    int64_t snapshot;
} content_t;

static int by_content(const void *first, const void *second)
{
    const content_t *a = first, *b = second;
    if (a->count != b->count || a->energy != b->energy)
        return (a->count != b->count ? a->count < b->count : a->energy < b->energy) ? -1 : 1;
    return (a->snapshot > b->snapshot) - (a->snapshot < b->snapshot);
}

static gkl_status_t rank_snapshots(gk_work_t *work, gk_frame_t *frame)
{
    gk_view_t view = frame->view;
    const int64_t mark = work->arena.used;
    const gk_matrix_t sums = gk_matrix(&work->arena, view.snapshots, 0);
    content_t *contents = GK_NEW(&work->arena, content_t, view.snapshots);
    double *gain = GK_NEW(&work->arena, double, view.pixels);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t i = 0; i < view.pixels; i++)
        gain[i] = frame->own[i] > 0 ? 1 / frame->own[i] : 0;
    view.mean = frame->moments.mean;
    view.gain = gain;
    GK_TRY(gk_project_with_squares(work, &view, (gk_matrix_t){gain, 0, 0}, sums));
    for (int64_t s = 0; s < view.snapshots; s++)
        gk_row(sums, s)[1] =
            (double)gk_count_common(gk_bits_row(view.mask, s), frame->ensemble->sea, view.mask.stride);
    GK_TRY(gk_sum_all(work, sums.values, view.snapshots * sums.stride));
    for (int64_t s = 0; s < view.snapshots; s++)
        contents[s] = (content_t){gk_row(sums, s)[1], (float)gk_row(sums, s)[0], s};
    qsort(contents, (size_t)view.snapshots, sizeof *contents, by_content);
    for (int64_t rank = 0; rank < view.snapshots; rank++)
        frame->ranks[contents[rank].snapshot] = rank;
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

gkl_status_t gk_frame(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view, bool robust,
                      gk_frame_t *frame)
{
    gk_arena_t *arena = &work->arena;
    *frame = (gk_frame_t){ensemble,
                          *view,
                          .common = GK_NEW(arena, double, view->pixels),
                          .ranks = GK_NEW(arena, int64_t, view->snapshots),
                          .own = GK_NEW(arena, double, view->pixels),
                          .layered = GK_NEW(arena, bool, ensemble->layout.count),
                          .levels = GK_NEW(arena, double, ensemble->layout.count),
                          .contrast = GK_NEW(arena, double, ensemble->layout.count)};
    GK_TRY(gk_arena_check(arena));
    GK_TRY(gk_moments(work, ensemble, view, true, &frame->moments));
    if (robust)
        GK_TRY(gk_leave_out_wild(work, frame));
    for (int64_t v = 0; v < ensemble->layout.count; v++)
        GK_TRY(measure_variable(work, frame, v));
    return rank_snapshots(work, frame);
}
