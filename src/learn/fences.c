/* A pixel's fence stands several times as far out as its observations swing. The swing leaves out a few that
 * lie beyond an empty stretch as wide as that, so a long tail, which has none, stays inside. */
#include "fit/wild.h"
#include "learn/frame.h"

#include <math.h>

enum { SAMPLE = 31 }; /* observations that a pixel's middle is taken from */

static constexpr double margin = 6;

typedef struct {
    gk_view_t view; /* about the centres */
    const gk_moments_t *moments;
    double *gains, *swings, *floors, *centres;
} fencing_t;

/* Returns how many observations the pixel has. */
static int64_t list_values(const gk_view_t *view, int64_t pixel, bool with_codes, double *values)
{
    int64_t count = 0;
    for (int64_t s = 0; s < view->snapshots; s++)
        if (gk_bit(gk_bits_row(view->mask, s), pixel) &&
            (with_codes || !gk_is_code(gk_view_raw(view, s, pixel))))
            values[count++] = gk_view_value(view, s, pixel);
    return count;
}

/* However many codes there are, the swing is that of the other values if a code lies beyond their fence. Even
 * a constant pixel then has a fence. */
static void leave_out_codes(const fencing_t *f, int64_t pixel, double lowest, double highest, double *values)
{
    const int64_t count = list_values(&f->view, pixel, false, values);
    double centre = 0, swing = 0;
    for (int64_t j = 0; j < count; j++)
        centre += (values[j] - centre) / (double)(j + 1);
    for (int64_t j = 0; j < count; j++)
        swing = fmax(swing, fabs(values[j] - centre));
    const double farthest = fmax(centre - lowest, highest - centre);
    if (count > 0 && farthest > margin * swing) {
        f->centres[pixel] = centre;
        f->swings[pixel] = swing > 0 ? swing : fmin(farthest / 2, 50) / margin;
    }
}

static gkl_status_t find_swings(gk_work_t *local, void *context, int64_t panel)
{
    enum { STRIP = 16 };
    const fencing_t *f = context;
    double x[STRIP][GK_TILE_STRIDE], lows[GK_PANEL] = {}, highs[GK_PANEL] = {};
    double *values = GK_NEW(&local->arena, double, f->view.snapshots);
    GK_TRY(gk_arena_check(&local->arena));
    gk_tile_t t = gk_tile_at(&f->view, 0, panel);
    for (; t.first_snapshot < f->view.snapshots; t.first_snapshot += STRIP) {
        t.snapshots = gk_min(STRIP, f->view.snapshots - t.first_snapshot);
        GK_TRY(gk_view_load(local, &f->view, t, x[0], GK_TILE_STRIDE));
        for (int64_t s = 0; s < t.snapshots; s++) {
            for (int64_t j = 0; j < t.pixels; j++) {
                lows[j] = x[s][j] < lows[j] ? x[s][j] : lows[j];
                highs[j] = x[s][j] > highs[j] ? x[s][j] : highs[j];
            }
        }
    }
    for (int64_t j = 0, i = t.first_pixel; j < t.pixels; j++, i++) {
        const double lowest = f->centres[i] + lows[j], highest = f->centres[i] + highs[j];
        f->swings[i] = highs[j] > -lows[j] ? highs[j] : -lows[j];
        if (f->view.logs && f->view.logs[i] ? gk_is_code(exp(highest))
                                            : gk_is_code(lowest) || gk_is_code(highest))
            leave_out_codes(f, i, lowest, highest, values);
    }
    return GKL_OK;
}

/* The pixels of a grid share a unit, and one that is seldom seen says little of its own swing. Both are given
 * at least their variable's typical one. */
static gkl_status_t find_floors(gk_work_t *work, const gk_variable_t *variable, fencing_t *f)
{
    enum { ENOUGH = 20 };
    const gk_span_t span = gk_variable_span(variable, work->seam.first_pixel, f->view.pixels);
    double sums[2] = {};
    for (int64_t i = span.begin; i < span.end; i++)
        if (f->swings[i] > 0)
            gk_add(sums, (double[]){1, log(f->swings[i])}, 2);
    GK_TRY(gk_sum_all(work, sums, 2));
    const double typical = sums[0] > 0 ? exp(sums[1] / sums[0]) : 0;
    for (int64_t i = span.begin; i < span.end; i++)
        f->floors[i] = variable->dimensions > 0 || f->moments->counts[i] < ENOUGH ? typical : 0;
    return GKL_OK;
}

/* The largest of the distances once those beyond an empty stretch, up to `most`, are left out. */
static double trimmed_swing(const double *distances, int64_t count, double largest, double most)
{
    for (double edge = largest;;) {
        double beyond = 0, nearest = edge, within = 0;
        for (int64_t j = 0; j < count; j++) {
            beyond += margin * distances[j] >= edge;
            nearest = margin * distances[j] >= edge && distances[j] < nearest ? distances[j] : nearest;
            within = margin * distances[j] < edge && distances[j] > within ? distances[j] : within;
        }
        if (beyond > most || within == 0)
            return largest;
        largest = nearest == edge ? within : largest;
        edge = nearest == edge ? within : nearest;
    }
}

/* The value with half the others below it. Counting is several times as fast as sorting so few. */
static double middle_of(const double *values, int64_t count)
{
    double below[SAMPLE] = {}, middle = -INFINITY;
    for (int64_t j = 0; j < count; j++)
        for (int64_t i = 0; i < count; i++)
            below[i] += values[j] < values[i] ? 1 : 0;
    for (int64_t i = 0; i < count; i++)
        middle = 2 * below[i] <= (double)count && values[i] > middle ? values[i] : middle;
    return middle;
}

static void trim_pixel(const fencing_t *f, int64_t pixel, double most, double *values)
{
    const int64_t count = list_values(&f->view, pixel, true, values);
    double sample[SAMPLE], largest = 0;
    const int64_t size = gk_min(count, SAMPLE);
    for (int64_t j = 0; j < size; j++)
        sample[j] = values[j * count / size];
    const double middle = middle_of(sample, size);
    for (int64_t j = 0; j < count; j++) {
        values[j] = fabs(values[j] - middle);
        largest = values[j] > largest ? values[j] : largest;
    }
    const double swing = trimmed_swing(values, count, largest, most);
    if (swing < largest) {
        f->centres[pixel] = middle;
        f->swings[pixel] = swing;
    }
}

static gkl_status_t fence_panel(gk_work_t *local, void *context, int64_t panel)
{
    const fencing_t *f = context;
    const gk_moments_t *m = f->moments;
    double *values = GK_NEW(&local->arena, double, f->view.snapshots);
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t i = panel * GK_PANEL; i < gk_min((panel + 1) * GK_PANEL, f->view.pixels); i++) {
        const double count = m->counts[i], swing = f->swings[i] / m->unit;
        /* How many may be wild: a pixel's own scale must not lose a rare class of snapshot. */
        const double most = fmax(f->floors[i] > 0 ? count / 4 : fmax(count / 50, fmin(count / 8, 3)), 1);
        /* An empty stretch leaves the farthest observation at least this many deviations out, squared. */
        const double suspect = fmin(0.6 * (count - most) / most, 25);
        if (count >= 4 && swing * swing * count > suspect * m->scatter[i] &&
            f->swings[i] > margin / 2 * f->floors[i])
            trim_pixel(f, i, most, values);
        const double fence = margin * fmax(f->swings[i], f->floors[i]);
        f->gains[i] = count > 0 && fence > 1e-300 ? 1 / fence : 0;
    }
    return GKL_OK;
}

gkl_status_t gk_leave_out_wild(gk_work_t *work, gk_frame_t *frame)
{
    gk_arena_t *arena = &work->arena;
    const int64_t pixels = frame->view.pixels, words = frame->view.snapshots * frame->view.mask.stride;
    frame->fence_gains = GK_NEW(arena, double, pixels);
    gk_bits_t tame = {GK_NEW(arena, uint64_t, words), frame->view.mask.stride}; /* seldom touched */
    const int64_t mark = arena->used;
    fencing_t f = {frame->view,
                   &frame->moments,
                   frame->fence_gains,
                   GK_NEW(arena, double, pixels),
                   GK_NEW(arena, double, pixels),
                   GK_CLONE(arena, double, frame->moments.mean, pixels)};
    GK_TRY(gk_arena_check(arena));
    const double cost = (double)f.view.snapshots * GK_PANEL * GK_LOAD_COST;
    f.view.mean = f.centres;
    GK_TRY(gk_each(work, gk_panels(&f.view), cost, find_swings, &f));
    for (int64_t v = 0; v < frame->ensemble->layout.count; v++)
        GK_TRY(find_floors(work, frame->ensemble->layout.variables + v, &f));
    GK_TRY(gk_each(work, gk_panels(&f.view), cost / 4, fence_panel, &f));
    bool found = false;
    GK_TRY(gk_tame(work, f.view, &frame->ensemble->layout, frame->fence_gains, arena, &tame, &found));
    gk_arena_release(arena, mark);
    if (found)
        frame->view.mask = tame;
    double any = found;
    GK_TRY(gk_max_all(work, &any, 1));
    return any > 0 ? gk_moments(work, frame->ensemble, &frame->view, true, &frame->moments) : GKL_OK;
}

void gk_keep_tame(const gk_frame_t *frame, gk_bits_t mask)
{
    const gk_view_t *view = &frame->view;
    for (int64_t w = 0;
         view->mask.words != frame->ensemble->view.mask.words && w < view->snapshots * mask.stride; w++)
        mask.words[w] &= view->mask.words[w];
}
