#include "learn/marred.h"

#include "core/products.h"
#include "core/random.h"

#include <math.h>

static gkl_status_t measure_variable(gk_work_t *work, gk_frame_t *frame, int64_t v)
{
    const gk_variable_t *variable = frame->ensemble->layout.variables + v;
    const gk_span_t span = gk_variable_span(variable, work->seam.first_pixel, frame->view.pixels);
    const gk_moments_t *m = &frame->moments;
    struct {
        double sea, observed, scatter, means;
    } sum = {0};
    for (int64_t i = span.begin; i < span.end; i++) {
        sum.sea += m->counts[i] > 0;
        sum.observed += m->counts[i];
        sum.scatter += m->scatter[i];
        sum.means += m->mean[i] / m->unit;
    }
    GK_TRY(gk_sum_all(work, &sum.sea, sizeof sum / sizeof(double)));
    frame->sea += sum.sea;
    frame->observed += sum.observed;
    const double deviation = sum.scatter > 0 ? m->unit * sqrt(sum.scatter / (sum.observed - sum.sea)) : 0;
    const double level = frame->levels[v] = sum.means / fmax(sum.sea, 1) * m->unit;
    double contrast = 0;
    for (int64_t i = span.begin; i < span.end; i++) {
        const bool seen = m->counts[i] > 0 && deviation > 0;
        frame->common[i] = seen ? deviation : 0;
        frame->own[i] = m->scatter[i] > 0 ? m->unit * sqrt(m->scatter[i] / (m->counts[i] - 1)) : 0;
        contrast += seen ? pow((m->mean[i] - level) / deviation, 2) / sum.sea : 0;
    }
    GK_TRY(gk_sum_all(work, &contrast, 1));
    frame->contrast[v] = variable->dimensions > 0 ? contrast + 0.01 : 0;
    return GKL_OK;
}

gkl_status_t gk_frame(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                      gk_frame_t *frame)
{
    gk_arena_t *arena = &work->arena;
    *frame = (gk_frame_t){ensemble,
                          *view,
                          .common = GK_NEW(arena, double, view->pixels),
                          .own = GK_NEW(arena, double, view->pixels),
                          .levels = GK_NEW(arena, double, ensemble->layout.count),
                          .contrast = GK_NEW(arena, double, ensemble->layout.count)};
    GK_TRY(gk_arena_check(arena));
    GK_TRY(gk_moments(work, ensemble, view, true, &frame->moments));
    for (int64_t v = 0; v < ensemble->layout.count; v++)
        GK_TRY(measure_variable(work, frame, v));
    return GKL_OK;
}

/* Pixels that vary much say most about the coefficients, and hold the modes that live on few pixels. */
static bool in_sample(const gk_frame_t *frame, const double *scales, gk_sample_t sample, int64_t pixel)
{
    if (scales[pixel] == 0 || sample.pixel_share >= 1)
        return scales[pixel] > 0;
    const double relative = frame->own[pixel] / frame->common[pixel];
    return gk_uniform(sample.seed, GK_DRAW_SAMPLE, 0, frame->ensemble->seam.first_pixel + pixel) <
           sample.pixel_share * (1 + 2 * relative * relative) / 3;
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
    uint8_t *logs = frame->view.logs ? GK_NEW(arena, uint8_t, count) : NULL;
    double *mean = GK_NEW(arena, double, count), *gain = GK_NEW(arena, double, count);
    *set = (gk_marred_t){frame->view,
                         {with_hidden ? GK_NEW(arena, uint64_t, snapshots * words) : NULL, words},
                         pixels,
                         sample.snapshot_step,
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
    view->map = count < frame->view.pixels ? pixels : NULL;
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
    return GKL_OK;
}

typedef struct {
    const gk_marred_t *set;
    gk_bits_t visible, observed;
} showing_t;

static gkl_status_t show_snapshot(gk_work_t *local, void *context, int64_t s)
{
    (void)local;
    const showing_t *showing = context;
    const gk_marred_t *set = showing->set;
    const gk_view_t *view = &set->view;
    uint64_t *shown = gk_bits_row(view->mask, s);
    gk_gather_bits(gk_bits_row(showing->visible, s * set->snapshot_step), view->map, view->pixels, shown);
    if (!set->hidden.words)
        return GKL_OK;
    uint64_t *hidden = gk_bits_row(set->hidden, s);
    gk_gather_bits(gk_bits_row(showing->observed, s * set->snapshot_step), view->map, view->pixels, hidden);
    for (int64_t w = 0; w < view->mask.stride; w++)
        hidden[w] &= ~shown[w];
    return GKL_OK;
}

gkl_status_t gk_marred_show(gk_work_t *work, const gk_frame_t *frame, gk_bits_t visible, gk_marred_t *set)
{
    const gk_view_t *view = &set->view;
    GK_TRY(gk_each(work, view->snapshots, 8 * (double)view->pixels, show_snapshot,
                   &(showing_t){set, visible, frame->view.mask}));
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
