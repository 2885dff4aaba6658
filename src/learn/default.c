/* The default learner: choose a model on a sample with some observations hidden, measure it on those, and
 * then give it all the data. */
#include "learn/bayes.h"
#include "learn/holdout.h"
#include "learn/learn.h"
#include "learn/validate.h"

#include <math.h>

enum {
    DEFAULT_PASSES = 300,
    FIRST_MODES = 7, /* with the mean, each size fills whole vectors */
    COSTLY_MODES = 31,
    MOST_MODES = 127,
    WARM_UP = 3 /* passes with the noise held low, or it would explain what new modes have yet to find */
};

static constexpr double default_tolerance = 0.005;

/* How many times the default tolerance a pass must gain where the data is large enough to be sampled. */
static constexpr double sample_slack = 5;
static constexpr double full_slack = 40;
static constexpr double exact = 1e-24; /* a mean squared error that is rounding alone */

typedef struct {
    gk_frame_t frame;
    gk_bits_t visible;
    gk_sample_t sample;
    int64_t modes, most_modes, cap; /* modes is 0 unless fixed */
    double tolerance;
    bool asked; /* the tolerance is the caller's */
    bool refine, cancelled;
    double progress_to; /* where the current stage ends */
} learner_t;

typedef struct {
    const double *scales;
    gk_marred_t set;
    gk_bayes_t model;
    gk_errors_t errors;
    double first_noise; /* before its newest modes were started */
    bool grown;         /* more modes would not repay their cost */
} candidate_t;

/* Enough pixels to pin down a snapshot's coefficients, and snapshots to pin down a pixel's loadings. */
static gk_sample_t choose_sample(const learner_t *learner, int64_t seed)
{
    const gk_frame_t *frame = &learner->frame;
    const double snapshots = (double)frame->view.snapshots, share = frame->observed / frame->sea / snapshots;
    const double wanted = fmax(1800, 24 * (double)learner->modes) / pow(share, 0.6);
    /* An odd step that 7 does not divide falls in with no day of hours or week of days. */
    int64_t step = (int64_t)(snapshots / wanted);
    while (step > 1 && (step % 2 == 0 || step % 7 == 0))
        step--;
    return (gk_sample_t){gk_max(step, 1), frame->sea > 1.5 * wanted ? wanted / frame->sea : 1, seed};
}

static bool is_sampled(const learner_t *learner)
{
    return learner->sample.snapshot_step > 1 || learner->sample.pixel_share < 1;
}

/* In the units that the candidate is fitted in. */
static double error_of(const learner_t *learner, const candidate_t *c)
{
    return c->errors.means[c->scales == learner->frame.own];
}

static double strength(const gk_bayes_t *model, int64_t mode)
{
    return model->prior_variance[mode] + model->prior_mean[mode] * model->prior_mean[mode];
}

static void record(const gk_marred_t *set, const gk_bayes_t *model, double change, gk_history_t *history)
{
    double *spectrum = history->spectra + history->passes * model->modes;
    for (int64_t k = 0; k < model->modes; k++) { /* sorted by insertion; scaled once the basis is known */
        int64_t at = k;
        for (; at > 0 && spectrum[at - 1] < set->total_pixels * strength(model, k); at--)
            spectrum[at] = spectrum[at - 1];
        spectrum[at] = set->total_pixels * strength(model, k);
    }
    history->changes[history->passes++] = change;
}

/* Whether the snapshots, or the pixels, have too few observations each to pin down their part of the model.
 * Passes then gain little each, and go on gaining. On a smooth grid the neighbours make up for it. */
static bool is_starved(const learner_t *learner, const candidate_t *c)
{
    const double each = c->set.total_count / fmax(c->set.total_pixels, (double)c->model.snapshots);
    return !learner->frame.smooth && each < (double)(c->model.modes + 1);
}

static double tolerance_for(const learner_t *learner, const candidate_t *c)
{
    if (learner->asked || !is_sampled(learner))
        return learner->tolerance;
    return learner->tolerance * (!c->set.hidden.words     ? full_slack
                                 : is_starved(learner, c) ? 1
                                                          : sample_slack);
}

/* Makes passes until the noise and the validation error have settled, and no mode is still emerging. */
static gkl_status_t converge(gk_work_t *work, learner_t *learner, candidate_t *c, int64_t warm_up,
                             int64_t least, gk_history_t *history)
{
    gk_bayes_t *model = &c->model;
    gkl_stop_t stop = GKL_STOP_NONE;
    double error = INFINITY, volume = 0;
    for (int64_t pass = 0, quiet = 0; stop == GKL_STOP_NONE; pass++) {
        const double noise = model->noise, earlier_error = error, earlier_volume = volume;
        const double done = work->progress.to;
        GK_TRY(gk_step(work, done + (learner->progress_to - done) / (c->set.hidden.words ? 16 : 2)));
        GK_TRY(gk_bayes_pass(work, &c->set, pass >= gk_min(warm_up, learner->cap - 1), model));
        GK_TRY(gk_bayes_errors(work, &learner->frame, &c->set, model, &c->errors));
        GK_TRY(gk_stop_wanted(work, &learner->cancelled));
        error = sqrt(error_of(learner, c) + exact);
        volume = 0; /* grows by log 2 as a mode that was lost in the noise doubles */
        for (int64_t k = 0; k < model->modes; k++)
            volume +=
                log(strength(model, k) + model->noise * c->set.total_pixels / fmax(c->set.total_count, 1));
        const double change = fabs(sqrt(model->noise / noise) - 1);
        const double tolerance = tolerance_for(learner, c);
        const bool improving =
            c->errors.means[0] > 0 ? error < earlier_error * (1 - tolerance) : change >= tolerance;
        const bool emerging =
            pass > 0 && volume - earlier_volume >= 8 * tolerance * (double)(model->modes + 1);
        /* The error can settle long before the noise does, and error bars are calibrated against that. */
        const bool sinking = c->set.hidden.words && model->noise < noise && change >= 8 * tolerance;
        quiet = improving || emerging || sinking || tolerance == 0 ? 0 : quiet + 1;
        const bool settled = quiet >= (c->errors.means[0] > 0 ? 2 : 1);
        if (history)
            record(&c->set, model, change, history);
        stop = learner->cancelled             ? GKL_STOP_CANCELLED
               : settled && pass + 1 >= least ? GKL_STOP_CONVERGED
               : pass + 1 == learner->cap     ? GKL_STOP_CAP
                                              : GKL_STOP_NONE;
    }
    if (history)
        history->stop = stop;
    return GKL_OK;
}

static int64_t modes_above(const gk_bayes_t *model, double least)
{
    int64_t count = model->modes;
    while (count > 0 && strength(model, count - 1) <= least)
        count--;
    return count;
}

/* The leading modes that carry anything that the observations can reveal. */
static int64_t modes_in_use(const candidate_t *c)
{
    const double reach = c->set.total_count / fmin(c->set.total_pixels, (double)c->model.snapshots);
    return modes_above(&c->model, 2 * c->model.noise / reach);
}

/* A mode that shrank away while the noise was high does not come back when it falls. So spare modes then get
 * a new start, unless the spectrum breaks off well above the noise, or they are costly and the fill nearly
 * exact. */
static bool deserve_restart(const learner_t *learner, const candidate_t *c, int64_t used)
{
    return used > 0 && 3 * c->model.noise < c->first_noise &&
           strength(&c->model, used - 1) < 10 * c->model.noise &&
           (c->model.modes < COSTLY_MODES || error_of(learner, c) > 1e-6);
}

static int64_t doubled(int64_t modes, int64_t most)
{
    return 4 * most < 5 * (2 * modes + 1) ? most : 2 * modes + 1;
}

/* Spare modes shrink away, so a small problem starts with as many as cost next to nothing. */
static int64_t first_modes(const gk_marred_t *set, int64_t most)
{
    int64_t modes = gk_min(FIRST_MODES, most);
    while (modes < most) {
        const double next = (double)doubled(modes, most);
        if (next * next * (next * (set->total_pixels + (double)set->view.snapshots) + set->total_count) > 2e7)
            break;
        modes = doubled(modes, most);
    }
    return modes;
}

static gkl_status_t begin(gk_work_t *work, learner_t *learner, int64_t modes, gk_bayes_t *from, int64_t kept,
                          candidate_t *c)
{
    c->errors.sums = GK_NEW(&work->arena, double, 3 * c->set.view.snapshots);
    GK_TRY(gk_bayes(work, &c->set, modes, (gk_start_t){from, kept, 1, learner->sample.seed}, &c->model));
    c->first_noise = c->model.noise;
    return GKL_OK;
}

static gkl_status_t train(gk_work_t *work, learner_t *learner, int64_t modes, gk_bayes_t *from, int64_t kept,
                          candidate_t *c)
{
    GK_TRY(begin(work, learner, modes, from, kept, c));
    c->model.noise /= 4;
    /* A starved model can fit its observations whatever its modes are, and only noise moves them. Where the
     * other side is long, they can stand it. */
    const double plenty = c->set.total_count / fmin(c->set.total_pixels, (double)c->model.snapshots);
    if (!from && is_starved(learner, c) && plenty > 32 * (double)(modes + 1))
        c->model.noise = 0.1;
    return converge(work, learner, c, WARM_UP, WARM_UP + 3, nullptr);
}

static int64_t most_modes(const learner_t *learner, const candidate_t *c)
{
    const int64_t room = gk_min(c->set.view.snapshots - 1, (int64_t)c->set.total_pixels - !learner->modes);
    return gk_min(learner->modes ? learner->modes : learner->most_modes, gk_max(room, 0));
}

/* Starts the spare modes afresh, and doubles the number if few are spare, if that repays its cost on the
 * hidden observations. Modes must repay more on a grid, where refinement supplies most of what the later ones
 * would. */
static gkl_status_t grow(gk_work_t *work, learner_t *learner, candidate_t *c)
{
    const int64_t most = most_modes(learner, c), used = learner->modes ? c->model.modes : modes_in_use(c),
                  spare = c->model.modes - used,
                  modes = spare > 2 ? c->model.modes : doubled(c->model.modes, most);
    c->grown = c->grown || used == most || (spare > 0 && !deserve_restart(learner, c, used)) ||
               (!learner->modes && learner->cancelled);
    if (c->grown)
        return GKL_OK;
    candidate_t larger = *c;
    GK_TRY(train(work, learner, modes, &c->model, used, &larger));
    const double before = error_of(learner, c), after = error_of(learner, &larger);
    const double gain = before > 0 ? 1 - sqrt((after + exact) / (before + exact)) : 1;
    const double cost = (learner->refine && learner->frame.smooth ? 1e-3 : 3e-4) * (double)(modes + 1);
    /* A few cells that nothing predicts can hide from validation that the data is close to exact. */
    const bool closer = larger.model.noise < c->model.noise / 100 && gain > -0.1;
    /* Validation has fewer observations, which favours fewer modes. On a small table they cost little more.
     */
    const bool richer =
        !learner->frame.smooth && !is_sampled(learner) && modes_in_use(&larger) > used && gain > -0.03;
    if (learner->modes || closer || richer || gain > cost)
        *c = larger;
    c->grown = !learner->modes && !closer &&
               gain < 2.5 * cost; /* the next step would cost twice as much, and gain less */
    return GKL_OK;
}

static gkl_status_t lay_out(gk_work_t *work, const learner_t *learner, candidate_t *c)
{
    GK_TRY(gk_marred(work, &learner->frame, c->scales, learner->sample, true, &c->set));
    return gk_marred_show(work, &learner->frame, learner->visible, &c->set);
}

/* Modes that stood for the noise of single pixels under another scale fade slowly. They go if nothing is
 * lost. */
static gkl_status_t shed_faint_modes(gk_work_t *work, learner_t *learner, candidate_t *c)
{
    const int64_t strong = modes_above(&c->model, c->model.noise / 8);
    if (learner->modes || strong >= modes_in_use(c))
        return GKL_OK;
    candidate_t lean = *c;
    lean.grown = true;
    GK_TRY(begin(work, learner, strong, &c->model, strong, &lean));
    GK_TRY(converge(work, learner, &lean, 0, 2, nullptr));
    if (error_of(learner, &lean) < 1.002 * error_of(learner, c))
        *c = lean;
    return GKL_OK;
}

/* Off a smooth grid, pixels may be columns in any units. Scaling each makes the fill independent of them, so
 * that is preferred unless one scale for all is better beyond doubt. The coefficients are much the same under
 * either, so the second continues from those of the first. */
static gkl_status_t try_common_scale(gk_work_t *work, learner_t *learner, candidate_t *best)
{
    const int64_t modes = best->model.modes;
    candidate_t rival = {.scales = learner->frame.common};
    GK_TRY(lay_out(work, learner, &rival));
    GK_TRY(begin(work, learner, modes, &best->model, modes, &rival));
    GK_TRY(converge(work, learner, &rival, 0, 3, nullptr));
    rival.grown = best->grown && 3 * rival.model.noise >= best->model.noise;
    rival.first_noise = best->first_noise;
    /* With modes yet to come, a few large pixels must not decide. But where one scale is nearly exact
     * already, the other would spend those modes on quiet pixels' rounding. */
    const bool early = modes_in_use(best) == modes && !best->grown;
    const double own = best->errors.means[1], common = rival.errors.means[1];
    const bool better =
        own >= 2 * common || gk_significance(&rival.errors, &best->errors, best->model.snapshots) >= 2;
    const bool wins = early ? common < 1e-4 || (better && common <= own) : better;
    if (!wins)
        return GKL_OK;
    *best = rival;
    return shed_faint_modes(work, learner, best);
}

static gkl_status_t select_model(gk_work_t *work, learner_t *learner, gkl_scaling_t scaling,
                                 candidate_t *best)
{
    const gk_frame_t *frame = &learner->frame;
    const bool race = scaling == GKL_SCALING_AUTO && !frame->smooth;
    *best = (candidate_t){.scales = race || scaling == GKL_SCALING_PIXEL ? frame->own : frame->common};
    learner->progress_to = race ? 0.3 : 0.4;
    GK_TRY(lay_out(work, learner, best));
    GK_TRY(train(work, learner, first_modes(&best->set, most_modes(learner, best)), nullptr, 0, best));
    GK_TRY(grow(work, learner, best));
    learner->progress_to = 0.4;
    if (race && !learner->cancelled)
        GK_TRY(try_common_scale(work, learner, best));
    while (!best->grown)
        GK_TRY(grow(work, learner, best));
    return GKL_OK;
}

/* Moves a model from its sample to every pixel and snapshot, without the modes that have shrunk away. Tells
 * how many passes it needs to reach them. */
static gkl_status_t widen(gk_work_t *work, learner_t *learner, candidate_t *c, int64_t *passes)
{
    gk_bayes_t sampled = c->model;
    int64_t modes = sampled.modes;
    if (!learner->modes && !learner->cancelled)
        GK_TRY(gk_bayes_living(work, &c->set, &sampled, &modes));
    *passes = learner->sample.snapshot_step > 1 ? 2 : 1;
    GK_TRY(gk_marred(work, &learner->frame, c->scales, (gk_sample_t){1, 1, 0}, false, &c->set));
    return gk_bayes(work, &c->set, modes,
                    (gk_start_t){&sampled, modes, learner->sample.snapshot_step, learner->sample.seed},
                    &c->model);
}

/* Validation needs the loadings of every pixel, but can do without some snapshots. */
static gkl_status_t reach_every_pixel(gk_work_t *work, learner_t *learner, candidate_t *c)
{
    int64_t passes = 0;
    GK_TRY(widen(work, learner, c, &passes));
    GK_TRY(gk_marred_show(work, &learner->frame, learner->visible, &c->set));
    learner->progress_to = 0.5;
    return converge(work, learner, c, 0, passes, nullptr);
}

static gkl_status_t finish(gk_work_t *work, learner_t *learner, candidate_t *c, gk_learnt_t *learnt)
{
    gk_history_t *history = &learnt->history;
    history->changes = GK_NEW(&work->arena, double, learner->cap);
    history->spectra = GK_NEW(&work->arena, double, learner->cap * c->model.modes);
    GK_TRY(gk_arena_check(&work->arena));
    learner->progress_to = 0.75;
    int64_t passes = is_sampled(learner) ? 1 : 2;
    if (is_sampled(learner) && c->set.hidden.words)
        GK_TRY(widen(work, learner, c, &passes));
    c->set.hidden.words = nullptr;
    GK_TRY(gk_marred_show(work, &learner->frame, learner->frame.view.mask, &c->set));
    GK_TRY(converge(work, learner, c, 0, passes, history));
    GK_TRY(gk_bayes_export(work, &learner->frame, &c->set, &c->model, learner->modes > 0, &learnt->basis));
    gkl_basis_t *basis = learnt->basis;
    basis->fence_gains = GK_CLONE(&basis->memory, double, learner->frame.fence_gains, basis->pixels);
    GK_TRY(gk_arena_check(&basis->memory));
    history->width = basis->modes.columns;
    for (int64_t pass = 0; pass < history->passes; pass++)
        for (int64_t k = 0; k < history->width; k++)
            history->spectra[pass * history->width + k] =
                history->spectra[pass * c->model.modes + k] * basis->unit * basis->unit;
    return gk_find_blocks(work, learner->frame.ensemble, learnt->basis);
}

gkl_status_t gk_learn_default(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                              const gkl_options_t *options, gk_learnt_t *learnt)
{
    const int64_t cap = gk_option(options, GKL_OPTION_ITERATIONS),
                  most = gk_option(options, GKL_OPTION_MOST_MODES);
    const double tolerance = gk_option_real(options, GKL_OPTION_TOLERANCE);
    learner_t learner = {.modes = gk_option(options, GKL_OPTION_MODES),
                         .most_modes = most ? most : MOST_MODES,
                         .cap = cap ? cap : DEFAULT_PASSES,
                         .tolerance = tolerance < 0 ? default_tolerance : tolerance,
                         .asked = tolerance >= 0,
                         .refine = gk_option(options, GKL_OPTION_REFINE)};
    GK_TRY(gk_step(work, 0.02));
    GK_TRY(gk_frame(work, ensemble, view, gk_option(options, GKL_OPTION_ROBUST), &learner.frame));
    GK_TRY(gk_hold_out(work, ensemble, options, &learner.visible));
    gk_keep_tame(&learner.frame, learner.visible);
    learner.sample = choose_sample(&learner, gk_option(options, GKL_OPTION_SEED));
    candidate_t chosen;
    GK_TRY(select_model(work, &learner, (gkl_scaling_t)gk_option(options, GKL_OPTION_SCALING), &chosen));

    if (learner.sample.pixel_share < 1 && !learner.cancelled)
        GK_TRY(reach_every_pixel(work, &learner, &chosen));

    if (learner.cancelled)
        return finish(work, &learner, &chosen, learnt);
    gk_verdict_t verdict = {&learner.frame, &chosen.set,         &chosen.model,         learner.modes > 0,
                            learner.refine, learner.sample.seed, .refinements = nullptr};
    GK_TRY(gk_step(work, 0.65));
    GK_TRY(gk_validate(work, learner.visible, &verdict));
    GK_TRY(finish(work, &learner, &chosen, learnt));
    GK_TRY(gk_step(work, 0.85));
    return gk_give_verdict(work, &verdict, gk_option(options, GKL_OPTION_POLISH) && !learner.cancelled,
                           learnt->basis);
}
