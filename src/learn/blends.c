/* Ridge regression of the hidden observations on their features. Each class of cell departs from the weights
 * that all share. Which features to use, and how strong a ridge, is decided by cross-validation over
 * snapshots, whose errors then calibrate the error bars. */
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

typedef struct {
    double at[GK_FEATURES][GK_FEATURES];
} gram_t;

typedef struct {
    gram_t of[GK_CLASSES][GK_FOLDS];
} grams_t;

typedef struct {
    bool uses_guesses, uses_grid, uses_time;
    double ridge; /* in units of the target's sum of squares */
} recipe_t;

typedef struct {
    int count;
    int features[GK_FEATURES];
} subset_t;

typedef double weights_t[GK_CLASSES][GK_FEATURES];

/* The classes on either side of a position, and the share of the second. */
static int class_of(const gk_point_t *point, bool uses_grid, double *beyond)
{
    const int knot = uses_grid || point->position == GK_KNOTS ? (int)point->position : 0;
    *beyond = uses_grid ? point->position - (float)knot : 0;
    return knot;
}

typedef struct {
    gk_points_t points;
    int64_t variable;
    int first_source;
    double *partials;
} summing_t;

enum { POINTS_PER_TASK = 1024 };

static void flush(const gk_work_t *work, int first, double (*rows)[GK_FEATURES], int *held, gram_t *gram)
{
    const int64_t n = GK_FEATURES - first;
    work->kernels->product(&(gk_product_t){n, n, *held, rows[0] + first, 1, GK_FEATURES, rows[0] + first,
                                           GK_FEATURES, gram->at[first] + first, GK_FEATURES, GK_ADD_LOWER});
    *held = 0;
}

static gkl_status_t sum_points(gk_work_t *local, void *context, int64_t task)
{
    const summing_t *s = context;
    grams_t *grams = (grams_t *)s->partials + local->index;
    const int first = s->first_source * GK_CHANNELS;
    double rows[GK_CLASSES][HELD][GK_FEATURES];
    int held[GK_CLASSES] = {0};
    const gk_point_t *end = s->points.points + gk_min((task + 1) * POINTS_PER_TASK, s->points.count);
    for (const gk_point_t *point = s->points.points + task * POINTS_PER_TASK; point < end; point++) {
        double beyond = 0;
        const int knot = class_of(point, true, &beyond);
        for (int c = knot; point->variable == s->variable && c <= knot + (beyond > 0); c++) {
            const double root = sqrt(c == knot ? 1 - beyond : beyond);
            double *row = rows[c][held[c]];
            for (int source = s->first_source; source < GK_SOURCES; source++)
                for (int channel = 0; channel < GK_CHANNELS; channel++)
                    row[source * GK_CHANNELS + channel] = root * point->sources[source].channel[channel];
            held[c]++;
        }
        const bool fold_ends = point + 1 == end || point[1].fold != point->fold;
        for (int c = 0; c < GK_CLASSES; c++)
            if (held[c] == HELD || (held[c] > 0 && fold_ends))
                flush(local, first, rows[c], held + c, &grams->of[c][point->fold]);
    }
    return GKL_OK;
}

static subset_t subset_of(recipe_t recipe)
{
    subset_t subset = {0};
    for (int f = 0; f < GK_FEATURES && recipe.uses_guesses; f++) {
        const int channel = f % GK_CHANNELS;
        const bool on_grid = f / GK_CHANNELS != GK_SOURCE_GUESSES || channel == GK_FLAT;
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

static double entry(const gram_t *gram, int i, int j)
{
    return i > j ? gram->at[i][j] : gram->at[j][i];
}

static void add_equations(const gram_t *gram, const subset_t *subset, equations_t *e)
{
    for (int i = 0, at = 0; i < subset->count; i++) {
        for (int j = 0; j <= i; j++)
            e->matrix[at++] += gram->at[subset->features[i]][subset->features[j]];
        e->side[i] += entry(gram, subset->features[i], TARGET);
    }
    e->energy += gram->at[TARGET][TARGET];
}

/* Moves the weights to the ridge solution about their present values. */
static void improve(const gk_work_t *work, const equations_t *given, const subset_t *subset, double ridge,
                    double *weights, double *scratch)
{
    equations_t e = *given;
    double present[GK_FEATURES];
    for (int i = 0; i < subset->count; i++)
        present[i] = weights[subset->features[i]];
    gk_subtract_product(e.matrix, subset->count, present, e.side);
    for (int i = 0; i < subset->count; i++) /* the features are floats, and no more independent than that */
        e.matrix[gk_diagonal(i)] += ridge + 1e-12 * e.matrix[gk_diagonal(i)] + 1e-300;
    work->kernels->solve(&(gk_systems_t){subset->count, 1, {e.matrix}, {e.side}, 1, false}, scratch);
    for (int i = 0; i < subset->count && isfinite(e.side[0]); i++)
        weights[subset->features[i]] += e.side[i];
}

static void regress(const gk_work_t *work, const grams_t *grams, recipe_t recipe, int left_out,
                    weights_t weights, double *scratch)
{
    const subset_t subset = subset_of(recipe);
    equations_t pooled = {0};
    memset(weights, 0, sizeof(weights_t));
    for (int c = 0; c < GK_KNOTS; c++)
        for (int fold = 0; fold < GK_FOLDS; fold++)
            if (fold != left_out && grams->of[c][fold].at[COUNT][COUNT] > 0)
                add_equations(&grams->of[c][fold], &subset, &pooled);
    improve(work, &pooled, &subset, recipe.ridge * pooled.energy, weights[0], scratch);
    for (int c = 1; c < GK_KNOTS; c++)
        gk_copy(weights[c], weights[0], GK_FEATURES);
    for (int c = recipe.uses_grid ? 0 : GK_KNOTS; c < GK_CLASSES; c++) {
        equations_t own = {0};
        for (int fold = 0; fold < GK_FOLDS; fold++)
            if (fold != left_out && grams->of[c][fold].at[COUNT][COUNT] > 0)
                add_equations(&grams->of[c][fold], &subset, &own);
        if (own.energy > 0)
            improve(work, &own, &subset,
                    c < GK_KNOTS ? recipe.ridge * pooled.energy / GK_KNOTS : 0.05 * own.energy, weights[c],
                    scratch);
    }
}

static double squared_error(const gram_t *gram, const subset_t *subset, const double *weights)
{
    double sum = gram->at[TARGET][TARGET];
    for (int i = 0; i < subset->count && gram->at[COUNT][COUNT] > 0; i++) {
        const int f = subset->features[i];
        double row = weights[f] * gram->at[f][f] - 2 * entry(gram, f, TARGET);
        for (int j = 0; j < i; j++)
            row += 2 * weights[subset->features[j]] * gram->at[f][subset->features[j]];
        sum += weights[f] * row;
    }
    return sum;
}

typedef struct {
    recipe_t recipe;
    double errors[GK_FOLDS], total;
} trial_t;

typedef struct {
    const grams_t *grams;
    trial_t *trials;
} contest_t;

static gkl_status_t cross_validate(gk_work_t *local, void *context, int64_t number)
{
    const contest_t *contest = context;
    trial_t *trial = contest->trials + number;
    const subset_t subset = subset_of(trial->recipe);
    double *scratch = GK_NEW(&local->arena, double, gk_solve_scratch(GK_FEATURES));
    GK_TRY(gk_arena_check(&local->arena));
    for (int fold = 0; fold < GK_FOLDS; fold++) {
        weights_t weights;
        regress(local, contest->grams, trial->recipe, fold, weights, scratch);
        for (int c = 0; c < GK_CLASSES; c++)
            trial->errors[fold] += squared_error(&contest->grams->of[c][fold], &subset, weights[c]);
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

/* Tries ever more features. Chooses a recipe with time, and one without, and tells the first's gain. */
static gkl_status_t choose(gk_work_t *work, const grams_t *grams, double count, bool has_grid, bool has_times,
                           recipe_t chosen[2], double *gain)
{
    enum { KINDS = 4, RIDGES = 5 };
    static const double ridges[RIDGES] = {3, 0.3, 0.03, 3e-3, 3e-4};
    trial_t trials[1 + KINDS * RIDGES] = {0}, *end = trials + 1;
    for (int kind = 0; kind < KINDS; kind++)
        for (int r = 0; r < RIDGES && (kind / 2 <= has_grid) && (kind % 2 <= has_times); r++)
            end++->recipe = (recipe_t){true, kind / 2, kind % 2, ridges[r]};
    GK_TRY(gk_each(work, end - trials, has_grid ? 1e6 : 2e4, cross_validate, &(contest_t){grams, trials}));
    const trial_t *best[2] = {trials, trials};
    for (const trial_t *kind = trials + 1; kind < end; kind += RIDGES) {
        const trial_t *winner = kind;
        for (const trial_t *trial = kind + 1; trial < kind + RIDGES; trial++)
            winner = trial->total < winner->total * (1 - 1e-4) || isnan(winner->total) ? trial : winner;
        for (int lone = 0; lone < (winner->recipe.uses_time ? 1 : 2); lone++)
            best[lone] = beats(winner, best[lone], count) ? winner : best[lone];
    }
    chosen[0] = best[0]->recipe;
    chosen[1] = best[1]->recipe;
    *gain = trials->total > 0 ? 1 - best[0]->total / trials->total : 0;
    return GKL_OK;
}

/* A histogram of log2(|error| / deviation). Each point is split between two bins, so nothing jumps. */
enum { BINS_PER_OCTAVE = 16, OCTAVES = 64, BINS = BINS_PER_OCTAVE * OCTAVES + 2 };

typedef struct {
    double bins[GK_CLASSES][BINS], squares, count;
} tally_t;

static void tally_point(const gk_point_t *point, bool uses_grid, weights_t weights, tally_t *tally)
{
    double beyond = 0;
    const int knot = class_of(point, uses_grid, &beyond);
    const double *near = weights[knot], *far = weights[knot + (beyond > 0)];
    double error = point->sources[GK_SOURCE_GUESSES].channel[GK_MISS], sums[GK_CHANNELS] = {0};
    for (int source = uses_grid ? 0 : GK_SOURCE_GUESSES; source < GK_SOURCES; source++)
        for (int c = 0, f = source * GK_CHANNELS; c < GK_CHANNELS; c++, f++)
            sums[c] += (near[f] + beyond * (far[f] - near[f])) * point->sources[source].channel[c];
    for (int c = 0; c < GK_CHANNELS; c++)
        error -= sums[c];
    tally->squares += pow(error / point->gain, 2);
    tally->count++;
    const double place =
        BINS_PER_OCTAVE * fmin(fmax(log2(fabs(error) / point->deviation) + OCTAVES / 2., 0), OCTAVES);
    const int bin = (int)place;
    for (int c = knot; c <= knot + (beyond > 0); c++) {
        const double share = c == knot ? 1 - beyond : beyond;
        tally->bins[c][bin] += share * (1 - (place - bin));
        tally->bins[c][bin + 1] += share * (place - bin);
    }
}

typedef struct {
    gk_points_t points;
    int64_t variable;
    bool uses_grid;
    weights_t weights[GK_FOLDS];
    double *partials;
} scoring_t;

static gkl_status_t tally_points(gk_work_t *local, void *context, int64_t task)
{
    scoring_t *s = context;
    const gk_point_t *end = s->points.points + gk_min((task + 1) * POINTS_PER_TASK, s->points.count);
    for (const gk_point_t *point = s->points.points + task * POINTS_PER_TASK; point < end; point++)
        if (point->variable == s->variable)
            tally_point(point, s->uses_grid, s->weights[point->fold], (tally_t *)s->partials + local->index);
    return GKL_OK;
}

/* The factor that puts nine errors in ten within 1.645 deviations, pulled toward `prior` if points are few.
 */
static double calibration(const double *bins, double prior, double prior_count)
{
    double count = 0, below = 0;
    for (int bin = 0; bin < BINS; bin++)
        count += bins[bin];
    int bin = 0;
    while (bin < BINS - 1 && below + bins[bin] < 0.9 * count)
        below += bins[bin++];
    if (!(bins[bin] > 0))
        return prior;
    const double place = bin - 0.5 + (0.9 * count - below) / bins[bin], trust = count / (count + prior_count);
    return pow(exp2(place / BINS_PER_OCTAVE - OCTAVES / 2.) / 1.645, trust) * pow(prior, 1 - trust);
}

static gkl_status_t finish_blend(gk_work_t *work, const summing_t *s, const grams_t *grams, recipe_t recipe,
                                 double *scratch, gk_blend_t *blend, double *expected_error)
{
    scoring_t scoring = {s->points, s->variable, recipe.uses_grid};
    tally_t *tally = GK_NEW(&work->arena, tally_t, 1);
    GK_TRY(gk_arena_check(&work->arena));
    blend->uses_grid = recipe.uses_grid;
    blend->uses_time = recipe.uses_time;
    regress(work, grams, recipe, ALL, blend->weights, scratch);
    for (int fold = 0; fold < GK_FOLDS; fold++)
        regress(work, grams, recipe, fold, scoring.weights[fold], scratch);
    GK_TRY(gk_each_summing(work, gk_blocks(s->points.count, POINTS_PER_TASK), 400. * POINTS_PER_TASK,
                           tally_points, &scoring, &scoring.partials, tally->bins[0],
                           sizeof *tally / sizeof(double)));
    GK_TRY(gk_sum_all(work, tally->bins[0], sizeof *tally / sizeof(double)));
    double pooled[BINS] = {0};
    for (int c = 0; c < GK_KNOTS; c++)
        gk_add(pooled, tally->bins[c], BINS);
    const double overall = calibration(pooled, 1, 4);
    for (int c = 0; c < GK_CLASSES; c++)
        blend->factors[c] =
            c < GK_KNOTS ? calibration(tally->bins[c], overall, 100) : calibration(tally->bins[c], 1, 4);
    *expected_error = tally->count > 0 ? sqrt(tally->squares / tally->count) : -1;
    return GKL_OK;
}

gkl_status_t gk_fit_blends(gk_work_t *work, gk_points_t points, int64_t variable, bool has_grid,
                           bool has_times, gk_blend_t blends[2], double *expected_error, double *gain)
{
    const int64_t mark = work->arena.used, size = sizeof(grams_t) / sizeof(double);
    grams_t *grams = GK_NEW(&work->arena, grams_t, 1);
    double *scratch = GK_NEW(&work->arena, double, gk_solve_scratch(GK_FEATURES));
    GK_TRY(gk_arena_check(&work->arena));
    summing_t s = {points, variable, has_grid ? 0 : GK_SOURCE_GUESSES, NULL};
    GK_TRY(gk_each_summing(work, gk_blocks(points.count, POINTS_PER_TASK), 4000. * POINTS_PER_TASK,
                           sum_points, &s, &s.partials, (double *)grams, size));
    GK_TRY(gk_sum_all(work, (double *)grams, size));
    double count = 0, unused = 0;
    for (int c = 0; c < GK_CLASSES; c++)
        for (int fold = 0; fold < GK_FOLDS; fold++)
            count += grams->of[c][fold].at[COUNT][COUNT];
    recipe_t recipes[2];
    GK_TRY(choose(work, grams, fmax(count, 1), has_grid, has_times, recipes, gain));
    GK_TRY(finish_blend(work, &s, grams, recipes[0], scratch, blends, expected_error));
    blends[1] = blends[0];
    if (recipes[0].uses_time)
        GK_TRY(finish_blend(work, &s, grams, recipes[1], scratch, blends + 1, &unused));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
