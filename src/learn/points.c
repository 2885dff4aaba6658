#include "core/random.h"
#include "fit/uncertainty.h"
#include "learn/validate.h"

#include <math.h>

/* Neighbouring points err alike, so more of them than this add little; more snapshots add more. */
enum { MOST_POINTS = 60000, LEAST_POINTS_PER_VARIABLE = 4000, ENOUGH_SNAPSHOTS = 200 };

typedef struct {
    gk_trial_t trial;
    int64_t count;
    int32_t *numbers;   /* for each rank of a snapshot, its number among those with points */
    int64_t *snapshots; /* that are swept */
    int64_t *offsets;   /* of their points */
    double *shares;     /* of each variable's hidden cells that become points */
    gk_point_t *points;
} sweep_t;

static gk_span_t span_of(const gkl_basis_t *basis, int64_t variable)
{
    return gk_variable_span(basis->layout.variables + variable, basis->first_pixel, basis->pixels);
}

static void hidden_cells(const gk_trial_t *trial, int64_t snapshot, uint64_t *hidden)
{
    const gkl_fit_t *fit = trial->fit;
    for (int64_t w = 0; w < fit->view.mask.stride; w++)
        hidden[w] = gk_bits_row(trial->known, snapshot)[w] & ~gk_bits_row(fit->view.mask, snapshot)[w];
}

static int64_t choose_cells(const sweep_t *sweep, int64_t snapshot, uint64_t *chosen)
{
    const gkl_basis_t *basis = sweep->trial.fit->basis;
    hidden_cells(&sweep->trial, snapshot, chosen);
    for (int64_t v = 0; v < basis->layout.count; v++) {
        const gk_span_t span = span_of(basis, v);
        for (int64_t w = span.begin / 64; w < gk_words(span.end); w++) {
            for (uint64_t bits = gk_within(chosen, w, span.begin, span.end); bits;) {
                const int64_t bit = gk_pop_bit(&bits), i = 64 * w + bit;
                if (basis->precision[i] == 0 || gk_uniform(sweep->trial.seed, GK_DRAW_POINT, snapshot,
                                                           basis->first_pixel + i) >= sweep->shares[v])
                    chosen[w] ^= UINT64_C(1) << bit;
            }
        }
    }
    return gk_count_common(chosen, chosen, sweep->trial.fit->view.mask.stride);
}

static gkl_status_t count_cells(gk_work_t *local, void *context, int64_t j)
{
    const sweep_t *sweep = context;
    uint64_t *chosen = GK_NEW(&local->arena, uint64_t, sweep->trial.fit->view.mask.stride);
    GK_TRY(gk_arena_check(&local->arena));
    sweep->offsets[j + 1] = choose_cells(sweep, sweep->snapshots[j], chosen);
    return GKL_OK;
}

static gkl_status_t plan(gk_work_t *work, sweep_t *sweep)
{
    const gkl_fit_t *fit = sweep->trial.fit;
    const int64_t snapshots = fit->view.snapshots, variables = fit->basis->layout.count;
    uint64_t *hidden = GK_NEW(&work->arena, uint64_t, fit->view.mask.stride);
    double *counts = GK_ZEROS(&work->arena, double, snapshots + variables);
    sweep->snapshots = GK_NEW(&work->arena, int64_t, snapshots);
    sweep->offsets = GK_ZEROS(&work->arena, int64_t, snapshots + 1);
    GK_TRY(gk_arena_check(&work->arena));
    sweep->shares = counts + snapshots;
    for (int64_t s = 0; s < snapshots; s++) {
        hidden_cells(&sweep->trial, s, hidden);
        for (int64_t v = 0; v < variables; v++) {
            const gk_span_t span = span_of(fit->basis, v);
            for (int64_t w = span.begin / 64; w < gk_words(span.end); w++) {
                const double found = (double)gk_popcount(gk_within(hidden, w, span.begin, span.end));
                counts[s] += found;
                sweep->shares[v] += found;
            }
        }
    }
    GK_TRY(gk_sum_all(work, counts, snapshots + variables));
    double total = 0, marred = 0;
    for (int64_t s = 0; s < snapshots; s++) {
        total += counts[s];
        marred += counts[s] > 0;
    }
    const double share = fmin(1, fmax(ENOUGH_SNAPSHOTS / fmax(marred, 1), MOST_POINTS / fmax(total, 1) / 2));
    for (int64_t v = 0; v < variables; v++)
        sweep->shares[v] = (double)gk_max(MOST_POINTS / variables, LEAST_POINTS_PER_VARIABLE) /
                           fmax(share * sweep->shares[v], 1);
    for (int64_t s = 0; s < snapshots; s++)
        if (counts[s] > 0 && gk_uniform(sweep->trial.seed, GK_DRAW_POINT, s, -1) < share)
            sweep->snapshots[sweep->count++] = s;
    GK_TRY(gk_each(work, sweep->count, 16 * (double)fit->view.pixels, count_cells, sweep));
    for (int64_t j = 0; j < sweep->count; j++)
        sweep->offsets[j + 1] += sweep->offsets[j];
    return GKL_OK;
}

static void describe_band(const gk_band_t *band, gk_point_t *points)
{
    const gk_refiner_t *r = band->refiner;
    const double unit = r->fit->basis->unit;
    for (int source = 0; source < GK_SOURCES; source++) {
        const gk_cell_t *cells = gk_band_source(band, source);
        for (int64_t j = 0; j < band->count; j++)
            points[j].sources[source] = cells ? cells[band->at[j]] : (gk_cell_t){};
    }
    for (int64_t j = 0; j < band->count; j++) {
        const int64_t i = band->pixels.begin + band->at[j];
        const double miss = gk_view_value(&r->fit->view, r->snapshot, i) - r->fill[i];
        points[j].sources[GK_SOURCE_GUESSES].channel[GK_MISS] = (float)(miss / unit * r->gains[i]);
        points[j].position = band->classes[j];
        points[j].deviation = (float)(sqrt(r->variances[i]) * gk_variance_unit(r->fit) / unit * r->gains[i]);
        points[j].gain = r->gains[i];
        points[j].variable = (int32_t)band->variable;
    }
}

/* Writes the variable's points from `*next` on, and moves past them. */
static gkl_status_t describe_points(gk_work_t *work, const sweep_t *sweep, gk_refiner_t *r, int64_t variable,
                                    const uint64_t *chosen, gk_point_t **next)
{
    const int64_t mark = work->arena.used;
    gk_band_t band;
    GK_TRY(gk_bands(work, r, variable, sweep->trial.use_grids, chosen, &band));
    for (; gk_next_band(&band); *next += band.count)
        describe_band(&band, *next);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

static gkl_status_t sweep_snapshots(gk_work_t *local, void *context, int64_t begin, int64_t end)
{
    const sweep_t *sweep = context;
    uint64_t *chosen = GK_NEW(&local->arena, uint64_t, sweep->trial.fit->view.mask.stride);
    gk_refiner_t refiner;
    GK_TRY(gk_refiner(local, sweep->trial.fit, sweep->trial.use_grids, &refiner));
    refiner.is_new = sweep->trial.as_new;
    for (int64_t j = begin; j < end; j++) {
        gk_point_t *first = sweep->points + sweep->offsets[j], *next = first;
        choose_cells(sweep, sweep->snapshots[j], chosen);
        GK_TRY(gk_refiner_guess(local, &refiner, sweep->snapshots[j], chosen));
        for (int64_t v = 0; v < sweep->trial.fit->basis->layout.count; v++)
            GK_TRY(describe_points(local, sweep, &refiner, v, chosen, &next));
        for (gk_point_t *point = first; point < next; point++)
            point->snapshot = sweep->numbers[sweep->trial.ranks[sweep->snapshots[j]]];
    }
    return GKL_OK;
}

gkl_status_t gk_collect_points(gk_work_t *work, gk_trial_t trial, gk_points_t *points)
{
    const gkl_fit_t *fit = trial.fit;
    sweep_t sweep = {trial, .numbers = GK_ZEROS(&work->arena, int32_t, fit->view.snapshots)};
    GK_TRY(plan(work, &sweep));
    gk_point_t *all = GK_NEW(&work->arena, gk_point_t, points->count + sweep.offsets[sweep.count]);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t j = 0; j < sweep.count; j++)
        sweep.numbers[trial.ranks[sweep.snapshots[j]]] = 1;
    for (int64_t rank = 0; rank < fit->view.snapshots; rank++)
        sweep.numbers[rank] = sweep.numbers[rank] ? (int32_t)points->snapshots++ : 0;
    if (points->count > 0)
        memcpy(all, points->points, (size_t)points->count * sizeof *all);
    sweep.points = all + points->count;
    points->points = all;
    points->count += sweep.offsets[sweep.count];
    return gk_each_run(work, sweep.count, gk_refiner_cost(fit), sweep_snapshots, &sweep);
}
