/* Isolated random points flatter a method, since their neighbours are all there. So a snapshot is made to
 * wear the gaps of another. */
#include "learn/holdout.h"

#include "core/mask.h"
#include "core/options.h"
#include "core/random.h"

#include <math.h>
#include <stdlib.h>

enum { DONORS = 12, ROUNDS = 4, ENOUGH_SNAPSHOTS = 24, MOST_EMPTIED = 16 };

/* Shares of all observations: to hide, and below which gaps are generated. */
static constexpr double wanted_share = 0.2;
static constexpr double least_share = 0.04;

/* The most of one snapshot's observations to hide. Scattered gaps are best validated by hiding a little of
 * every snapshot, which keeps it as full as those to be filled. Clouds must be whole, at least in every other
 * one. */
static constexpr double most_scattered = 0.2;
static constexpr double most_clouded[2] = {0.8, 0.4};

typedef struct {
    double key;
    int64_t snapshot;
} ticket_t;

typedef struct {
    const gkl_ensemble_t *ensemble;
    gk_bits_t observed, visible; /* the donors are always the ensemble's snapshots */
    int64_t snapshots, pixels, seed, round;
    double wanted; /* the share of the observations to hide */
    ticket_t *order;
    double *counts; /* for each snapshot: observations, the sum of their pixels, how many are visible, and how
                       many each donor would hide */
    int64_t *leaders; /* for each snapshot, the first of its twins */
    double total, hidden;
    bool clouded;
    int64_t filled; /* snapshots with observations */
} choice_t;

enum { OBSERVED, PLACES, VISIBLE, BY_DONOR };
static constexpr int COUNTS = BY_DONOR + DONORS;

static int by_key(const void *first, const void *second)
{
    const ticket_t *a = first, *b = second;
    return a->key != b->key ? (a->key < b->key ? -1 : 1)
                            : (a->snapshot > b->snapshot) - (a->snapshot < b->snapshot);
}

static int64_t donor_of(const choice_t *c, int64_t snapshot, int64_t candidate)
{
    return (int64_t)(gk_uniform(c->seed, GK_DRAW_DONOR, snapshot, c->round * DONORS + candidate) *
                     (double)c->snapshots);
}

static double sum_of_places(const uint64_t *mask, int64_t words, int64_t first_pixel)
{
    static const uint64_t digits[] = {0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                                      0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000};
    double sum = 0;
    for (int64_t w = 0; w < words; w++) {
        int64_t places = (first_pixel + 64 * w) * gk_popcount(mask[w]);
        for (int digit = 0; digit < 6 && mask[w]; digit++)
            places += gk_popcount(mask[w] & digits[digit]) << digit;
        sum += (double)places;
    }
    return sum;
}

static gkl_status_t count_snapshots(gk_work_t *, void *context, int64_t task)
{
    const choice_t *c = context;
    const int64_t words = c->visible.stride;
    for (int64_t s = task * 8; s < gk_min(task * 8 + 8, c->snapshots); s++) {
        const uint64_t *visible = gk_bits_row(c->visible, s), *observed = gk_bits_row(c->observed, s);
        double *counts = c->counts + s * COUNTS;
        counts[OBSERVED] = (double)gk_count_common(observed, observed, words);
        counts[PLACES] = c->clouded ? sum_of_places(observed, words, c->ensemble->seam.first_pixel) : 0;
        counts[VISIBLE] = (double)gk_count_common(visible, visible, words);
        const bool spares_none = counts[VISIBLE] < 2 && c->pixels == c->ensemble->seam.total_pixels;
        for (int64_t d = 0; d < DONORS; d++) {
            const uint64_t *donors =
                spares_none ? visible : gk_bits_row(c->ensemble->view.mask, donor_of(c, s, d));
            counts[BY_DONOR + d] = counts[VISIBLE] - (double)gk_count_common(visible, donors, words);
        }
    }
    return GKL_OK;
}

static gkl_status_t count(gk_work_t *work, choice_t *c)
{
    GK_TRY(gk_each(work, gk_blocks(c->snapshots, 8), 8. * COUNTS * (double)(c->pixels + 64), count_snapshots,
                   c));
    GK_TRY(gk_sum_all(work, c->counts, c->snapshots * COUNTS));
    c->total = c->hidden = 0;
    c->filled = 0;
    for (const double *counts = c->counts; counts < c->counts + c->snapshots * COUNTS; counts += COUNTS) {
        c->total += counts[OBSERVED];
        c->hidden += counts[OBSERVED] - counts[VISIBLE];
        c->filled += counts[OBSERVED] > 0;
    }
    return GKL_OK;
}

/* Hides the donor's gaps within a random, cyclic window over a share of the pixels. The window is at the same
 * place in every variable and every layer, as a cloud is. */
static void wear_gaps(const choice_t *c, int64_t snapshot, int64_t donor, double share)
{
    const gk_layout_t *layout = &c->ensemble->layout;
    const double place = gk_uniform(c->seed, GK_DRAW_WINDOW, snapshot, c->round);
    const uint64_t *donors = gk_bits_row(c->ensemble->view.mask, donor);
    uint64_t *visible = gk_bits_row(c->visible, snapshot);
    for (const gk_variable_t *v = layout->variables; v < layout->variables + layout->count; v++) {
        const int64_t layer = v->dimensions == GK_AXES ? v->shape[1] * v->shape[2] : v->pixels;
        const int64_t start = (int64_t)(place * (double)layer),
                      end = start + (int64_t)ceil(share * (double)layer);
        for (int64_t done = 0; done < v->pixels; done += layer) {
            const int64_t top = v->first + done - c->ensemble->seam.first_pixel;
            for (int64_t w = gk_max(top, 0) / 64; w < gk_words(gk_min(top + layer, c->pixels)); w++) {
                const uint64_t window = gk_within(visible, w, top + start, top + gk_min(end, layer)) |
                                        gk_within(visible, w, top, top + end - layer);
                visible[w] &= ~window | donors[w];
            }
        }
    }
}

gkl_status_t gk_is_clouded(gk_work_t *work, const gkl_ensemble_t *ensemble, bool *clouded)
{
    const gk_view_t *view = &ensemble->view;
    double pairs[4] = {}; /* all, whose first is a gap, whose second is, whose both are */
    for (int64_t s = 0; s < view->snapshots;
         s += gk_blocks(view->snapshots, gk_max(64, 100000 / ensemble->seam.total_pixels))) {
        for (int64_t w = 0; w < view->mask.stride; w++) {
            const uint64_t both = ensemble->sea[w] & ensemble->sea[w] >> 1,
                           gaps = ~gk_bits_row(view->mask, s)[w];
            gk_add(pairs,
                   (double[]){(double)gk_popcount(both), (double)gk_popcount(both & gaps),
                              (double)gk_popcount(both & gaps >> 1),
                              (double)gk_popcount(both & gaps & gaps >> 1)},
                   4);
        }
    }
    GK_TRY(gk_sum_all(work, pairs, 4));
    *clouded = pairs[3] * pairs[0] - pairs[1] * pairs[2] > 0.3 * pairs[1] * (pairs[0] - pairs[2]);
    return GKL_OK;
}

/* Snapshots under the same clouds, such as copies, tell each other nothing about their gaps. Were they to
 * hide different cells, validation would find that they do, and pay for as many modes as there are snapshots.
 * A mask that many snapshots share is a fixed layout, not a cloud. */
static gkl_status_t find_twins(gk_work_t *work, choice_t *c)
{
    ticket_t *masks = GK_NEW(&work->arena, ticket_t, c->snapshots);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < c->snapshots; s++) {
        const double *counts = c->counts + s * COUNTS;
        masks[s] = (ticket_t){
            (double)(gk_mix(gk_mix((uint64_t)counts[OBSERVED]) + (uint64_t)counts[PLACES]) >> 11), s};
        c->leaders[s] = s;
    }
    if (!c->clouded || c->ensemble->seam.total_pixels < GK_PANEL) /* few pixels match by chance */
        return GKL_OK;
    qsort(masks, (size_t)c->snapshots, sizeof *masks, by_key);
    for (int64_t first = 0, end = 0; first < c->snapshots; first = end) {
        while (end < c->snapshots && masks[end].key == masks[first].key)
            end++;
        for (int64_t j = first; j < end && 8 * (end - first) <= c->filled; j++)
            c->leaders[masks[j].snapshot] = masks[first].snapshot;
    }
    return GKL_OK;
}

static void borrow(choice_t *c)
{
    int64_t used = 0;
    double total = 0, hidden = 0, filled = 0; /* of the leaders */
    for (int64_t s = 0; s < c->snapshots; s++) {
        const double *counts = c->counts + s * COUNTS, leads = c->leaders[s] == s;
        total += leads * counts[OBSERVED];
        hidden += leads * (counts[OBSERVED] - counts[VISIBLE]);
        filled += leads * (counts[OBSERVED] > 0);
    }

    for (const ticket_t *ticket = c->order; ticket < c->order + c->snapshots; ticket++) {
        const double *counts = c->counts + ticket->snapshot * COUNTS;
        const int64_t later = c->order[gk_min(ticket - c->order + 8, c->snapshots - 1)].snapshot;
        __builtin_prefetch(c->counts + later * COUNTS);
        __builtin_prefetch(c->counts + later * COUNTS + BY_DONOR + DONORS / 2);
        __builtin_prefetch(gk_bits_row(c->visible, later));
        __builtin_prefetch(c->leaders + later);
        const double room =
            counts[VISIBLE] - (1 - (c->clouded ? most_clouded[used % 2] : most_scattered)) * counts[OBSERVED];
        if (hidden >= c->wanted * total && used >= gk_min((int64_t)filled / 2, ENOUGH_SNAPSHOTS))
            break;
        int64_t best = -1;
        for (int64_t d = 0;
             d < DONORS && (best < 0 || counts[BY_DONOR + best] > most_clouded[0] * counts[VISIBLE]); d++) {
            const double taken = counts[BY_DONOR + d];
            if (taken > 0 && taken < counts[VISIBLE] && (best < 0 || taken < counts[BY_DONOR + best]))
                best = d;
        }
        if (best < 0 || room < 0.5 || c->leaders[ticket->snapshot] != ticket->snapshot)
            continue;
        const double share = fmin(1, room / counts[BY_DONOR + best]);
        wear_gaps(c, ticket->snapshot, donor_of(c, ticket->snapshot, best), share);
        hidden += share * counts[BY_DONOR + best];
        used++;
    }
    c->hidden = hidden * (c->total / fmax(total, 1));
    for (int64_t s = 0; s < c->snapshots; s++)
        for (int64_t w = 0; c->leaders[s] != s && w < c->visible.stride; w++)
            gk_bits_row(c->visible, s)[w] &= gk_bits_row(c->visible, c->leaders[s])[w];
}

/* Hides blocks of 1 to 16 cells a side on a grid, and single pixels elsewhere. */
static void generate_gaps(const choice_t *c, int64_t snapshot, const gk_variable_t *variable)
{
    const int64_t first_pixel = c->ensemble->seam.first_pixel;
    const gk_span_t span = gk_variable_span(variable, first_pixel, c->pixels);
    const int64_t side = INT64_C(1) << (int)(5 * gk_uniform(c->seed, GK_DRAW_GAP, snapshot, -1));
    uint64_t *visible = gk_bits_row(c->visible, snapshot);
    for (int64_t i = span.begin; i < span.end; i++) {
        int64_t corner = first_pixel + i, step = 1;
        for (int64_t axis = variable->dimensions - 1; axis >= 0; step *= variable->shape[axis--]) {
            const int64_t position = (first_pixel + i - variable->first) / step % variable->shape[axis];
            corner -= position % gk_min(side, gk_blocks(variable->shape[axis], 6)) * step;
        }
        if (gk_uniform(c->seed, GK_DRAW_GAP, snapshot, corner) < 0.25)
            visible[i / 64] &= ~(UINT64_C(1) << i % 64);
    }
}

static gkl_status_t choose(gk_work_t *work, choice_t *c)
{
    const gk_layout_t *layout = &c->ensemble->layout;
    c->order = GK_NEW(&work->arena, ticket_t, c->snapshots);
    c->leaders = GK_NEW(&work->arena, int64_t, c->snapshots);
    c->counts = GK_NEW(&work->arena, double, c->snapshots *COUNTS);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < c->snapshots; s++)
        c->order[s] = (ticket_t){gk_uniform(c->seed, GK_DRAW_ORDER, s, 0), s};
    qsort(c->order, (size_t)c->snapshots, sizeof *c->order, by_key);

    GK_TRY(gk_is_clouded(work, c->ensemble, &c->clouded));
    for (c->round = 0; c->round < ROUNDS && c->hidden <= 2 * least_share * c->total; c->round++) {
        GK_TRY(count(work, c));
        if (c->round == 0)
            GK_TRY(find_twins(work, c));
        borrow(c);
    }
    int64_t generated = c->hidden >= least_share * c->total ? 0
                        : c->wanted > wanted_share          ? c->filled
                                                            : gk_blocks(2 * c->filled, 3);
    generated = gk_min(generated, gk_max(256, 100000 / c->ensemble->seam.total_pixels));
    for (const ticket_t *ticket = c->order; generated > 0; ticket++) {
        const bool filled = c->counts[ticket->snapshot * COUNTS + OBSERVED] > 0;
        for (int64_t v = 0; filled && v < layout->count; v++)
            generate_gaps(c, ticket->snapshot, layout->variables + v);
        generated -= filled;
    }
    return GKL_OK;
}

/* Empty snapshots are filled from their neighbours in time alone, so some must be validated that way. */
static void empty_some(const choice_t *c)
{
    int64_t emptied = c->filled < c->snapshots ? gk_min(c->filled / 8, MOST_EMPTIED) : 0;
    for (const ticket_t *ticket = c->order + c->snapshots - 1; emptied > 0; ticket--) {
        emptied -= c->counts[ticket->snapshot * COUNTS + OBSERVED] > 0;
        memset(gk_bits_row(c->visible, ticket->snapshot), 0, (size_t)c->visible.stride * sizeof(uint64_t));
    }
}

/* The pixels that any of the rows names, from the arena. */
static uint64_t *union_of(gk_arena_t *arena, gk_bits_t bits, int64_t rows)
{
    uint64_t *seen = GK_ZEROS(arena, uint64_t, bits.stride);
    for (int64_t s = 0; seen && s < rows; s++)
        for (int64_t w = 0; w < bits.stride; w++)
            seen[w] |= gk_bits_row(bits, s)[w];
    return seen;
}

static gkl_status_t keep_every_pixel(gk_work_t *work, const choice_t *c)
{
    const uint64_t *seen = union_of(&work->arena, c->visible, c->snapshots);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < c->snapshots; s++)
        for (int64_t w = 0; w < c->visible.stride; w++)
            gk_bits_row(c->visible, s)[w] |= gk_bits_row(c->observed, s)[w] & ~seen[w];
    return GKL_OK;
}

gkl_status_t gk_hold_out(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                         gk_bits_t *visible)
{
    const gk_view_t *view = &ensemble->view;
    const int64_t words = view->mask.stride;
    *visible = (gk_bits_t){GK_CLONE(&work->arena, uint64_t, view->mask.words, view->snapshots *words), words};
    GK_TRY(gk_arena_check(&work->arena));
    const int64_t mark = work->arena.used;
    choice_t c = {ensemble,
                  view->mask,
                  *visible,
                  view->snapshots,
                  view->pixels,
                  .seed = gk_option(options, GKL_OPTION_SEED),
                  .wanted = wanted_share};
    if (options && options->validation) {
        gk_bits_t points;
        GK_TRY(gk_mask_spread(options->validation, "mask of validation points", view->snapshots, view->pixels,
                              &points));
        for (int64_t s = 0; s < view->snapshots; s++)
            for (int64_t w = 0; w < words; w++)
                gk_bits_row(*visible, s)[w] &= ~gk_bits_row(points, s)[w];
    } else {
        GK_TRY(choose(work, &c));
        empty_some(&c);
    }
    GK_TRY(keep_every_pixel(work, &c));
    double lost = (double)gk_count_common(visible->words, visible->words, view->snapshots * words) -
                  (double)ensemble->observed;
    GK_TRY(gk_sum_all(work, &lost, 1));
    if (lost == 0 && options && options->validation)
        return GK_FAIL(GKL_ERROR_DATA,
                       "the validation points must name some of the observations, and leave each pixel one");
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

int64_t gk_run_rounds(int64_t snapshots)
{
    return snapshots < 6 ? 0 : snapshots < 100 ? 2 : 1;
}

gkl_status_t gk_hold_out_runs(gk_work_t *work, const gkl_ensemble_t *ensemble, int64_t seed, int64_t round,
                              gk_runs_t *runs)
{
    gk_arena_t *arena = &work->arena;
    const gk_view_t *view = &ensemble->view;
    const int64_t words = view->mask.stride, snapshots = view->snapshots;
    const int64_t length = gk_min(gk_blocks(snapshots, 8),
                                  gk_max(2 * ENOUGH_SNAPSHOTS / 3, 20000 / ensemble->seam.total_pixels));
    *runs = (gk_runs_t){{GK_CLONE(arena, uint64_t, view->mask.words, snapshots *words), words},
                        {GK_ZEROS(arena, uint64_t, snapshots *words), words},
                        {GK_NEW(arena, uint64_t, snapshots *words), words}};
    const int64_t mark = arena->used;
    ticket_t *order = GK_NEW(arena, ticket_t, snapshots);
    GK_TRY(gk_arena_check(arena));
    for (int64_t s = 0; s < snapshots; s++)
        order[s] = (ticket_t){ensemble->times ? ensemble->times[s] : 0, s};
    qsort(order, (size_t)snapshots, sizeof *order, by_key);
    const int64_t start = gk_run_rounds(snapshots) == 1 ? -length : round * -2 * length;
    const int64_t singles = length / 2, rest = snapshots - 2 * length;
    for (int64_t j = 0; j < 2 * length + singles; j++) {
        const int64_t place =
            j < 2 * length ? j : 2 * length + (2 * (j - 2 * length) + 1) * rest / (2 * singles);
        const int64_t s = order[(snapshots + start + place) % snapshots].snapshot;
        memcpy(gk_bits_row(runs->known, s), gk_bits_row(view->mask, s), (size_t)words * sizeof(uint64_t));
        memset(gk_bits_row(runs->others, s), 0, (size_t)words * sizeof(uint64_t));
    }
    const uint64_t *seen = union_of(arena, runs->others, snapshots);
    GK_TRY(gk_arena_check(arena));
    for (int64_t w = 0; w < snapshots * words; w++)
        runs->visible.words[w] = runs->known.words[w] &= seen[w % words];
    GK_TRY(choose(work, &(choice_t){ensemble, runs->known, runs->visible, snapshots, view->pixels,
                                    seed + 1 + round, .wanted = 1}));
    gk_arena_release(arena, mark);
    return GKL_OK;
}

static gkl_status_t make_points(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                                gkl_mask_t **points)
{
    GK_REQUIRE(points);
    gk_view_t view;
    gk_bits_t bits;
    GK_TRY(gk_ensemble_view(work, ensemble, options, &view));
    GK_TRY(gk_hold_out(work, ensemble, options, &bits));
    for (int64_t w = 0; w < view.snapshots * bits.stride; w++)
        bits.words[w] ^= view.mask.words[w];
    return gk_mask_from_bits(bits, view.snapshots, view.pixels, points);
}

gkl_status_t gkl_validation_points(const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                                   gkl_mask_t **points)
{
    GK_OUTPUT(points, nullptr);
    GK_REQUIRE(ensemble);
    gk_work_t work = gk_work_begin(options, &ensemble->seam);
    const gkl_status_t status = gk_work_end(&work, make_points(&work, ensemble, options, points));
    if (status != GKL_OK && points) {
        gkl_mask_free(*points);
        *points = nullptr;
    }
    return status;
}
