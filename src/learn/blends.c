/* Ridge regression of the hidden observations on their features. Each class of cell departs from the weights
 * that all share. Which features to use, and how strong a ridge, is decided by cross-validation over
 * snapshots. */
#include "core/engine.h"
#include "learn/validate.h"

#include <math.h>

enum {
    COUNT =
        GK_SOURCE_GUESSES * GK_CHANNELS + GK_WEIGHT, /* the features that stand for 1 and for the target */
    TARGET = GK_SOURCE_GUESSES * GK_CHANNELS + GK_MISS,
    ALL = GK_FOLDS, /* in place of a fold to leave out: none */
    HELD = 32
};

/* The lower triangle of the products of the features from `first` on. For all classes and folds, they follow
 * each other. */
typedef struct {
    double *values;
    int64_t first, order;
} gram_t;

static gram_t gram_of(gram_t grams, int64_t cell_class, int64_t fold)
{
    grams.values += (cell_class * GK_FOLDS + fold) * grams.order * grams.order;
    return grams;
}

static double entry(gram_t gram, int64_t i, int64_t j)
{
    return gram.values[(gk_max(i, j) - gram.first) * gram.order + gk_min(i, j) - gram.first];
}

typedef struct {
    bool uses_guesses, uses_grid, uses_time;
    double ridge; /* in units of the target's sum of squares */
} recipe_t;

typedef struct {
    int count;
    int features[GK_FEATURES];
} subset_t;

typedef double weights_t[GK_CLASSES][GK_FEATURES];

typedef struct {
    gk_points_t points;
    int64_t variable;
    gram_t grams;
    const double *says; /* each snapshot's weight */
    double *partials;
} summing_t;

/* A snapshot's points err alike. So one with many points, or with large misses, must not drown the others. */
static gkl_status_t weigh_snapshots(gk_work_t *work, gk_points_t points, int64_t variable, double *says)
{
    enum { PRIOR_COUNT = 50 };
    double *counts = GK_ZEROS(&work->arena, double, 2 * points.snapshots), count = 0, energy = 0, seen = 0,
           total = 0;
    GK_TRY(gk_arena_check(&work->arena));
    double *energies = counts + points.snapshots;
    for (const gk_point_t *point = points.points; point < points.points + points.count; point++) {
        const double own = point->variable == variable,
                     miss = point->sources[GK_SOURCE_GUESSES].channel[GK_MISS];
        counts[point->snapshot] += own;
        energies[point->snapshot] += own * miss * miss;
    }
    GK_TRY(gk_sum_all(work, counts, 2 * points.snapshots));
    for (int64_t s = 0; s < points.snapshots; s++) {
        count += counts[s];
        energy += energies[s];
        seen += counts[s] > 0;
    }
    for (int64_t s = 0; s < points.snapshots && count > 0; s++) {
        const double roughness =
            ((energy > 0 ? energies[s] / energy * count : 0) + PRIOR_COUNT) / (counts[s] + PRIOR_COUNT);
        says[s] = 1 / roughness / (1 + counts[s] / (count / seen + PRIOR_COUNT));
        total += says[s] * counts[s];
    }
    for (int64_t s = 0; s < points.snapshots && count > 0; s++)
        says[s] *= count / total;
    return GKL_OK;
}

static void flush(const gk_work_t *work, double (*rows)[GK_FEATURES], int *held, gram_t gram)
{
    const double *first = rows[0] + gram.first;
    work->kernels->product(&(gk_product_t){gram.order, gram.order, *held, first, 1, GK_FEATURES, first,
                                           GK_FEATURES, gram.values, gram.order, GK_ADD_LOWER});
    *held = 0;
}

static gkl_status_t sum_points(gk_work_t *local, void *context, int64_t task)
{
    const summing_t *s = context;
    const gram_t grams =
        gram_of((gram_t){s->partials, s->grams.first, s->grams.order}, local->index * (int64_t)GK_CLASSES, 0);
    double rows[GK_CLASSES][HELD][GK_FEATURES];
    int held[GK_CLASSES] = {};
    const gk_point_t *end = s->points.points + gk_min((task + 1) * GK_POINTS_PER_TASK, s->points.count);
    for (const gk_point_t *point = s->points.points + task * GK_POINTS_PER_TASK; point < end; point++) {
        double beyond = 0;
        const int knot = gk_class_of(point, true, &beyond);
        for (int c = knot; point->variable == s->variable && c <= knot + (beyond > 0); c++) {
            const double root = sqrt(s->says[point->snapshot] * (c == knot ? 1 - beyond : beyond));
            double *row = rows[c][held[c]];
            for (int64_t source = grams.first / GK_CHANNELS; source < GK_SOURCES; source++)
                for (int channel = 0; channel < GK_CHANNELS; channel++)
                    row[source * GK_CHANNELS + channel] = root * point->sources[source].channel[channel];
            held[c]++;
        }
        const bool snapshot_ends = point + 1 == end || point[1].snapshot != point->snapshot;
        for (int c = 0; c < GK_CLASSES; c++)
            if (held[c] == HELD || (held[c] > 0 && snapshot_ends))
                flush(local, rows[c], held + c, gram_of(grams, c, point->snapshot % GK_FOLDS));
    }
    return GKL_OK;
}

static subset_t subset_of(recipe_t recipe)
{
    subset_t subset = {};
    for (int f = 0; f < GK_FEATURES && recipe.uses_guesses; f++) {
        const int channel = f % GK_CHANNELS;
        const bool on_grid =
            f / GK_CHANNELS != GK_SOURCE_GUESSES || channel == GK_FLAT || channel == GK_SPREAD;
        if (channel != GK_WEIGHT && f != TARGET && (recipe.uses_grid || !on_grid) &&
            (recipe.uses_time || channel < GK_CARRIED))
            subset.features[subset.count++] = f;
    }
    return subset;
}

/* Normal equations in a subset of the features. */
typedef struct {
    double matrix[GK_FEATURES * (GK_FEATURES + 1) / 2], side[GK_FEATURES], energy;
} equations_t;

static void add_equations(gram_t gram, const subset_t *subset, equations_t *e)
{
    if (entry(gram, COUNT, COUNT) == 0)
        return;
    for (int i = 0, at = 0; i < subset->count; i++) {
        for (int j = 0; j <= i; j++)
            e->matrix[at++] += entry(gram, subset->features[i], subset->features[j]);
        e->side[i] += entry(gram, subset->features[i], TARGET);
    }
    e->energy += entry(gram, TARGET, TARGET);
}

/* Moves the weights to the ridge solution about their present values. A guess is safest together with the
 * interpolation of its misses, so the sum of a channel's weights is held down as well as each one. */
static void improve(const gk_work_t *work, const equations_t *given, const subset_t *subset, double ridge,
                    double *weights, double *scratch)
{
    equations_t e = *given;
    double present[GK_FEATURES];
    for (int i = 0; i < subset->count; i++)
        present[i] = weights[subset->features[i]];
    gk_subtract_product(e.matrix, subset->count, present, e.side);
    for (int i = 0; i < subset->count; i++) {
        const int channel = subset->features[i] % GK_CHANNELS;
        for (int j = 0; j <= i && channel != GK_MISS; j++)
            e.matrix[gk_packed(i) + j] += subset->features[j] % GK_CHANNELS == channel ? 3 * ridge : 0;
        /* The features are floats, and no more independent than that. */
        e.matrix[gk_diagonal(i)] += ridge + 1e-12 * e.matrix[gk_diagonal(i)] + 1e-300;
    }
    work->kernels->solve(&(gk_systems_t){subset->count, 1, {e.matrix}, {e.side}, 1, false}, scratch);
    for (int i = 0; i < subset->count && isfinite(e.side[0]); i++)
        weights[subset->features[i]] += e.side[i];
}

static void regress(const gk_work_t *work, gram_t grams, recipe_t recipe, int left_out, weights_t weights,
                    double *scratch)
{
    const subset_t subset = subset_of(recipe);
    equations_t pooled = {};
    memset(weights, 0, sizeof(weights_t));
    for (int c = 0; c < GK_KNOTS; c++)
        for (int fold = 0; fold < GK_FOLDS; fold++)
            if (fold != left_out)
                add_equations(gram_of(grams, c, fold), &subset, &pooled);
    improve(work, &pooled, &subset, recipe.ridge * pooled.energy, weights[0], scratch);
    for (int c = 1; c < GK_KNOTS; c++)
        gk_copy(weights[c], weights[0], GK_FEATURES);
    if (recipe.uses_grid) { /* what holds near observations is unsafe out of their reach */
        gk_zero(weights[GK_KNOTS - 1], GK_FEATURES);
        weights[GK_KNOTS - 1][GK_SOURCE_GUESSES * GK_CHANNELS + GK_STIFF] = 1;
    }
    for (int c = recipe.uses_grid ? 0 : GK_KNOTS; c < GK_CLASSES; c++) {
        equations_t own = {};
        for (int fold = 0; fold < GK_FOLDS; fold++)
            if (fold != left_out)
                add_equations(gram_of(grams, c, fold), &subset, &own);
        /* The far classes' points come from few snapshots. */
        const double ridge = c < GK_KNOTS - 2 ? recipe.ridge : fmax(recipe.ridge, 0.1);
        if (own.energy > 0)
            improve(work, &own, &subset, c < GK_KNOTS ? ridge * pooled.energy / 4 : 0.05 * own.energy,
                    weights[c], scratch);
    }
}

static double squared_error(gram_t gram, const subset_t *subset, const double *weights)
{
    double sum = entry(gram, TARGET, TARGET);
    for (int i = 0; i < subset->count && entry(gram, COUNT, COUNT) > 0; i++) {
        const int f = subset->features[i];
        double row = weights[f] * entry(gram, f, f) - 2 * entry(gram, f, TARGET);
        for (int j = 0; j < i; j++)
            row += 2 * weights[subset->features[j]] * entry(gram, f, subset->features[j]);
        sum += weights[f] * row;
    }
    return sum;
}

typedef struct {
    recipe_t recipe;
    double errors[GK_FOLDS], total;
    weights_t weights[GK_FOLDS + 1]; /* without each fold, and with all */
} trial_t;

typedef struct {
    gram_t grams;
    trial_t *trials;
} contest_t;

static gkl_status_t cross_validate(gk_work_t *local, void *context, int64_t number)
{
    const contest_t *contest = context;
    trial_t *trial = contest->trials + number;
    const subset_t subset = subset_of(trial->recipe);
    double *scratch = GK_NEW(&local->arena, double, gk_solve_scratch(GK_FEATURES));
    GK_TRY(gk_arena_check(&local->arena));
    regress(local, contest->grams, trial->recipe, ALL, trial->weights[ALL], scratch);
    for (int fold = 0; fold < GK_FOLDS; fold++) {
        regress(local, contest->grams, trial->recipe, fold, trial->weights[fold], scratch);
        for (int c = 0; c < GK_CLASSES; c++)
            trial->errors[fold] +=
                squared_error(gram_of(contest->grams, c, fold), &subset, trial->weights[fold][c]);
        trial->total += trial->errors[fold];
    }
    return GKL_OK;
}

/* By more than chance gives the best of several tries; and either clearly, or in every fold. */
static bool beats(const trial_t *challenger, const trial_t *holder, double count)
{
    const double gain = 1 - challenger->total / holder->total - 30 / count;
    bool everywhere = true;
    for (int fold = 0; fold < GK_FOLDS; fold++)
        everywhere = everywhere && challenger->errors[fold] <= holder->errors[fold];
    return gain > (everywhere ? 0.005 : 0.005 + 3 / sqrt(count));
}

/* Which of several close trials comes first is luck. So a choice takes an average of those that use no other
 * features than its own, weighted by their errors. */
static void average_trials(const trial_t *trials, const trial_t *end, const trial_t *best, trial_t *chosen)
{
    const double doubt = 0.02; /* the excess of squared error at which a trial counts e times less */
    double total = 0;
    *chosen = (trial_t){best->recipe};
    for (const trial_t *trial = trials; trial < end && best != trials; trial++) {
        const double share = exp(fmin(1 - trial->total / best->total, 0) / doubt);
        if (trial->recipe.uses_grid > best->recipe.uses_grid ||
            trial->recipe.uses_time > best->recipe.uses_time || isnan(trial->total))
            continue;
        total += share;
        double *average = (double *)chosen->weights;
        for (size_t j = 0; j < sizeof chosen->weights / sizeof(double) && share > 0; j++)
            average[j] += share / total * (((const double *)trial->weights)[j] - average[j]);
    }
}

/* Tries ever more features. Chooses a recipe with time, and one without, and tells the first's gain. */
static gkl_status_t choose(gk_work_t *work, gram_t grams, double count, bool has_grid, bool has_times,
                           trial_t chosen[2], double *gain)
{
    enum { KINDS = 4, RIDGES = 5 };
    static const double ridges[RIDGES] = {3, 0.3, 0.03, 3e-3, 3e-4};
    trial_t *trials = GK_NEW(&work->arena, trial_t, 1 + RIDGES * (1 + has_grid) * (1 + has_times));
    GK_TRY(gk_arena_check(&work->arena));
    trial_t *end = trials + 1;
    *trials = (trial_t){};
    for (int kind = 0; kind < KINDS; kind++)
        for (int r = 0; r < RIDGES && (kind / 2 <= has_grid) && (kind % 2 <= has_times); r++)
            *end++ = (trial_t){{true, kind / 2, kind % 2, ridges[r]}};
    GK_TRY(gk_each(work, end - trials, has_grid ? 1e6 : 2e4, cross_validate, &(contest_t){grams, trials}));
    const trial_t *best[2] = {trials, trials};
    for (const trial_t *kind = trials + 1; kind < end; kind += RIDGES) {
        const trial_t *winner = kind;
        for (const trial_t *trial = kind + 1; trial < kind + RIDGES; trial++)
            winner = trial->total < winner->total * (1 - 1e-4) || isnan(winner->total) ? trial : winner;
        for (int lone = 0; lone < (winner->recipe.uses_time ? 1 : 2); lone++)
            best[lone] = beats(winner, best[lone], count) ? winner : best[lone];
    }
    for (int lone = 0; lone < 2; lone++)
        average_trials(trials, end, best[lone], chosen + lone);
    *gain = trials->total > 0 ? 1 - best[0]->total / trials->total : 0;
    return GKL_OK;
}

static gkl_status_t finish_blend(gk_work_t *work, const summing_t *s, const trial_t *trial, gk_blend_t *blend,
                                 double *expected_error)
{
    blend->uses_grid = trial->recipe.uses_grid;
    blend->uses_time = trial->recipe.uses_time;
    memcpy(blend->weights, trial->weights[ALL], sizeof blend->weights);
    return gk_calibrate_blend(work, s->points, s->variable, (const double *)trial->weights, blend,
                              expected_error);
}

gkl_status_t gk_fit_blends(gk_work_t *work, gk_points_t points, int64_t variable, bool has_grid,
                           bool has_times, gk_blend_t blends[2], double *expected_error, double *gain)
{
    const int64_t mark = work->arena.used, order = has_grid ? GK_FEATURES : GK_CHANNELS,
                  size = order * order * GK_CLASSES * GK_FOLDS;
    const gram_t grams = {GK_NEW(&work->arena, double, size), GK_FEATURES - order, order};
    double *says = GK_NEW(&work->arena, double, points.snapshots);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(weigh_snapshots(work, points, variable, says));
    summing_t s = {points, variable, grams, says, nullptr};
    GK_TRY(gk_each_summing(work, gk_blocks(points.count, GK_POINTS_PER_TASK), 4000. * GK_POINTS_PER_TASK,
                           sum_points, &s, &s.partials, grams.values, size));
    GK_TRY(gk_sum_all(work, grams.values, size));
    double count = 0, unused = 0;
    for (int c = 0; c < GK_CLASSES; c++)
        for (int fold = 0; fold < GK_FOLDS; fold++)
            count += entry(gram_of(grams, c, fold), COUNT, COUNT);
    trial_t chosen[2];
    GK_TRY(choose(work, grams, fmax(count, 1), has_grid, has_times, chosen, gain));
    GK_TRY(finish_blend(work, &s, chosen, blends, expected_error));
    blends[1] = blends[0];
    if (chosen->recipe.uses_time)
        GK_TRY(finish_blend(work, &s, chosen + 1, blends + 1, &unused));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
