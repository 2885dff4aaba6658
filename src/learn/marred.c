#include "learn/marred.h"

#include "core/products.h"
#include "core/random.h"

#include <math.h>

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
