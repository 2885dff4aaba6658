#include "learn/marred.h"

#include "core/products.h"
#include "core/random.h"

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

/* Pixels that vary much say most about the coefficients, and hold the modes that live on few pixels. */
static bool in_sample(const gk_frame_t *frame, const double *scales, gk_sample_t sample, int64_t pixel)
{
    if (scales[pixel] == 0 || sample.pixel_share >= 1)
        return scales[pixel] > 0;
    const double relative = frame->own[pixel] / scales[pixel];
    return gk_uniform(sample.seed, GK_DRAW_SAMPLE, 0, frame->ensemble->seam.first_pixel + pixel) <
           sample.pixel_share * (1 + 2 * relative * relative) / 3;
}

typedef struct {
    const gk_marred_t *set;
    gk_bits_t visible, observed;
    const int64_t *map;
} showing_t;

static gkl_status_t show_snapshot(gk_work_t *, void *context, int64_t s)
{
    const showing_t *showing = context;
    const gk_marred_t *set = showing->set;
    const gk_view_t *view = &set->view;
    uint64_t *shown = gk_bits_row(view->mask, s);
    gk_gather_bits(gk_bits_row(showing->visible, s * set->snapshot_step), showing->map, view->pixels, shown);
    if (!set->hidden.words)
        return GKL_OK;
    uint64_t *hidden = gk_bits_row(set->hidden, s);
    gk_gather_bits(gk_bits_row(showing->observed, s * set->snapshot_step), showing->map, view->pixels,
                   hidden);
    for (int64_t w = 0; w < view->mask.stride; w++)
        hidden[w] &= ~shown[w];
    return GKL_OK;
}

static gkl_status_t show(gk_work_t *work, const gk_frame_t *frame, gk_bits_t visible, const gk_marred_t *set)
{
    return gk_each(work, set->view.snapshots, 8 * (double)set->view.pixels, show_snapshot,
                   &(showing_t){set, visible, frame->view.mask,
                                set->view.pixels < frame->view.pixels ? set->pixels : nullptr});
}

/* A sample is read in every pass, and its cells lie far apart. One that is small enough is copied. */
static gkl_status_t pack_sample(gk_work_t *work, const gk_frame_t *frame, gk_marred_t *set)
{
    gk_view_t *view = &set->view, raw = *view;
    if ((!view->map && view->pixel_stride == 1 && set->snapshot_step == 1) ||
        (double)(view->snapshots * gk_padded(view->pixels)) >
            gk_most_packed((double)(frame->view.snapshots * frame->view.pixels)))
        return GKL_OK;
    const gk_matrix_t packed = {GK_NEW(&work->arena, double, view->snapshots *gk_padded(view->pixels)),
                                view->pixels, gk_padded(view->pixels)};
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(show(work, frame, frame->view.mask, set));
    raw.mean = raw.gain = nullptr;
    GK_TRY(gk_view_store(work, &raw, packed));
    *view = (gk_view_t){(const char *)packed.values,
                        GKL_FLOAT64,
                        view->snapshots,
                        view->pixels,
                        packed.stride,
                        1,
                        view->mask,
                        .mean = view->mean,
                        .gain = view->gain};
    return GKL_OK;
}

gkl_status_t gk_marred(gk_work_t *work, const gk_frame_t *frame, const double *scales, gk_sample_t sample,
                       bool with_hidden, gk_marred_t *set)
{
    gk_arena_t *arena = &work->arena;
    const int64_t snapshots = gk_blocks(frame->view.snapshots, sample.snapshot_step);
    int64_t count = 0;
    for (int64_t i = 0; i < frame->view.pixels; i++)
        count += in_sample(frame, scales, sample, i);
    const int64_t words = gk_words(count);
    int64_t *pixels = GK_NEW(arena, int64_t, count);
    uint8_t *logs = frame->view.logs ? GK_NEW(arena, uint8_t, count) : nullptr;
    double *mean = GK_NEW(arena, double, count), *gain = GK_NEW(arena, double, count);
    *set = (gk_marred_t){frame->view,
                         {with_hidden ? GK_NEW(arena, uint64_t, snapshots *words) : nullptr, words},
                         pixels,
                         sample.snapshot_step,
                         frame->ranks,
                         .counts = GK_NEW(arena, double, 3 * count),
                         .mean_target = GK_NEW(arena, double, count),
                         .mean_trust = GK_NEW(arena, double, count)};
    gk_view_t *view = &set->view;
    view->mask = (gk_bits_t){GK_NEW(arena, uint64_t, (snapshots + 1) * words), words};
    GK_TRY(gk_arena_check(arena));
    set->energies = set->counts + 2 * count;
    view->snapshots = snapshots;
    view->snapshot_stride *= sample.snapshot_step;
    view->pixels = count;
    view->map = count < frame->view.pixels ? pixels : nullptr;
    view->logs = logs;
    view->mean = mean;
    view->gain = gain;
    for (int64_t w = 0; w < words; w++)
        gk_bits_row(view->mask, snapshots)[w] = gk_low_bits(count - 64 * w);

    const gk_layout_t *layout = &frame->ensemble->layout;
    for (int64_t v = 0, j = 0; v < layout->count; v++) {
        const gk_span_t span =
            gk_variable_span(layout->variables + v, work->seam.first_pixel, frame->view.pixels);
        /* A field's pixels have like means, which helps those seldom seen. A table's columns need not. */
        const double trust = scales == frame->common && frame->contrast[v] > 0 ? 1 / frame->contrast[v] : 0;
        for (int64_t i = span.begin; i < span.end; i++) {
            if (!in_sample(frame, scales, sample, i))
                continue;
            pixels[j] = i;
            mean[j] = frame->moments.mean[i];
            gain[j] = 1 / scales[i];
            if (logs)
                logs[j] = frame->view.logs[i];
            set->mean_target[j] = trust > 0 ? (frame->levels[v] - mean[j]) * gain[j] : 0;
            set->mean_trust[j++] = trust;
        }
    }
    return with_hidden ? pack_sample(work, frame, set) : GKL_OK;
}

gkl_status_t gk_marred_show(gk_work_t *work, const gk_frame_t *frame, gk_bits_t visible, gk_marred_t *set)
{
    const gk_view_t *view = &set->view;
    GK_TRY(show(work, frame, visible, set));
    GK_TRY(gk_pixel_sums(work, view, set->counts));
    double totals[3] = {(double)view->pixels};
    for (int64_t i = 0; i < view->pixels; i++) {
        totals[1] += set->counts[i];
        totals[2] += set->energies[i];
    }
    GK_TRY(gk_sum_all(work, totals, 3));
    set->total_pixels = totals[0];
    set->total_count = totals[1];
    set->total_energy = totals[2];
    return GKL_OK;
}
