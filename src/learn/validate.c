#include "learn/validate.h"

#include "learn/holdout.h"
#include "learn/learn.h"

#include <math.h>
#include <stdlib.h>

static gkl_status_t measure_times(gk_work_t *work, const gkl_ensemble_t *ensemble, gk_verdict_t *verdict)
{
    const gk_view_t *view = &ensemble->view;
    gk_timeline_t timeline = gk_timeline(&work->arena, ensemble->times, view->snapshots);
    double *observed = GK_NEW(&work->arena, double, view->snapshots);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < view->snapshots; s++)
        observed[s] = (double)gk_count_common(gk_bits_row(view->mask, s), ensemble->sea, view->mask.stride);
    GK_TRY(gk_sum_all(work, observed, view->snapshots));
    gk_timeline_sort(&timeline, observed);
    return gk_timeline_measure(work, &timeline, &verdict->time_step, &verdict->time_reach);
}

static gkl_status_t fit_trial(gk_work_t *work, const gk_verdict_t *v, gk_bits_t visible, gk_learnt_t *trial)
{
    GK_TRY(gk_bayes_export(work, v->frame, v->set, v->model, v->keep_all, &trial->basis));
    trial->basis->refinements = v->refinements;
    trial->basis->time_step = v->time_step;
    trial->basis->time_reach = v->time_reach;
    return gk_fit(work, trial->basis, v->frame->ensemble, (gk_fitting_t){.noise = -1, .mask = visible},
                  &trial->fit);
}

/* Fills what `visible` hides of `known` with the model as it stands, and tells the points' unit. */
static gkl_status_t try_model(gk_work_t *work, const gk_verdict_t *v, gk_bits_t known, gk_bits_t visible,
                              gk_points_t *points, double *unit)
{
    gk_learnt_t trial = {};
    gkl_status_t status = fit_trial(work, v, visible, &trial);
    if (status == GKL_OK) {
        *unit = trial.basis->unit;
        status = gk_collect_points(
            work, (gk_trial_t){trial.fit, known, v->frame->ranks, v->refine, v->as_new, v->seed}, points);
    }
    gk_learnt_clear(&trial);
    return status;
}

static gkl_status_t fit_blends(gk_work_t *work, const gk_verdict_t *v, gk_points_t points, int64_t variable,
                               gk_blend_t blends[2], double *error)
{
    const bool has_grid = v->refine && v->frame->ensemble->layout.variables[variable].dimensions > 0;
    return gk_fit_blends(work, points, variable, has_grid, v->time_step > 0, blends, error,
                         v->as_new ? &(double){0} : v->gains + variable);
}

static gkl_status_t mean_spread(gk_work_t *work, const gk_verdict_t *v, double *spread)
{
    *spread = 0;
    for (int64_t j = 0; j < v->set->view.pixels; j++)
        *spread += log(v->model->spread[j]) / v->set->total_pixels;
    return gk_sum_all(work, spread, 1);
}

gkl_status_t gk_validate(gk_work_t *work, gk_bits_t visible, gk_verdict_t *verdict)
{
    const gkl_ensemble_t *ensemble = verdict->frame->ensemble;
    verdict->refinements = GK_ZEROS(&work->arena, gk_refinement_t, ensemble->layout.count);
    verdict->gains = GK_NEW(&work->arena, double, ensemble->layout.count);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(mean_spread(work, verdict, &verdict->spread));
    const int64_t mark = work->arena.used;
    for (int64_t v = 0; v < ensemble->layout.count; v++)
        verdict->refinements[v] =
            (gk_refinement_t){.level = verdict->frame->levels[v], .layered = verdict->frame->layered[v]};
    if (verdict->refine && ensemble->times)
        GK_TRY(measure_times(work, ensemble, verdict));
    gk_points_t points = {};
    double unit = 1;
    GK_TRY(try_model(work, verdict, verdict->frame->view.mask, visible, &points, &unit));
    for (int64_t v = 0; v < ensemble->layout.count; v++) {
        gk_refinement_t *refinement = verdict->refinements + v;
        GK_TRY(fit_blends(work, verdict, points, v, refinement->blends[0], &refinement->expected_error));
        refinement->expected_error *= refinement->expected_error > 0 ? unit : 1;
        memcpy(refinement->blends[1], refinement->blends[0], sizeof refinement->blends[0]);
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

static void widen_errors(gk_blend_t blends[2], double factor)
{
    for (int j = 0; j < 2 * GK_CLASSES; j++)
        blends[j / GK_CLASSES].factors[j % GK_CLASSES] *= factor;
}

/* More data narrows the model's own variances. Under clouds it does not narrow the part of the error that
 * refinement decides, as it does where gaps are scattered. And where a pixel has few more observations
 * than there are modes, much of the narrowing is the modes' fitting those. */
static gkl_status_t carry_calibration(gk_work_t *work, gk_verdict_t *verdict)
{
    double spread = 0;
    bool clouded = false;
    GK_TRY(gk_is_clouded(work, verdict->frame->ensemble, &clouded));
    GK_TRY(mean_spread(work, verdict, &spread));
    const double modes_each =
        (double)verdict->model->modes * verdict->set->total_pixels / fmax(verdict->set->total_count, 1);
    const double overfitted = fmin(fmax(modes_each - 0.3, 0), 0.5);
    for (int64_t v = 0; v < verdict->frame->ensemble->layout.count; v++) {
        const double doubted = fmax(overfitted, clouded * verdict->gains[v]);
        widen_errors(verdict->refinements[v].blends[0], exp(fmax(verdict->spread - spread, 0) / 2 * doubted));
    }
    return GKL_OK;
}

/* A snapshot that shaped the modes, and whose neighbours did, is easier to fill than tomorrow's. The blends
 * for new snapshots are found on runs that the loadings are made without. */
static gkl_status_t validate_as_new(gk_work_t *work, gk_verdict_t *verdict)
{
    verdict->as_new = true;
    const gkl_ensemble_t *ensemble = verdict->frame->ensemble;
    const int64_t mark = work->arena.used;
    gk_points_t points = {};
    double unit = 1, error = 0;
    for (int64_t round = 0; round < gk_run_rounds(ensemble->view.snapshots); round++) {
        gk_runs_t runs;
        GK_TRY(gk_hold_out_runs(work, ensemble, verdict->seed, round, &runs));
        gk_keep_tame(verdict->frame, runs.others);
        gk_keep_tame(verdict->frame, runs.known);
        gk_keep_tame(verdict->frame, runs.visible);
        gk_bayes_t model; /* a copy, as a pass changes it */
        gk_verdict_t fresh = *verdict;
        fresh.model = &model;
        GK_TRY(gk_marred_show(work, verdict->frame, runs.others, verdict->set));
        if (round + 1 < gk_run_rounds(ensemble->view.snapshots))
            GK_TRY(gk_bayes(work, verdict->set, verdict->model->modes,
                            (gk_start_t){verdict->model, verdict->model->modes, 1, verdict->seed}, &model));
        else
            model = *verdict->model;
        GK_TRY(gk_bayes_pass(work, verdict->set, false, &model));
        GK_TRY(try_model(work, &fresh, runs.known, runs.visible, &points, &unit));
    }
    verdict->as_new = points.snapshots >= 3;
    for (int64_t v = 0; v < ensemble->layout.count && verdict->as_new; v++) {
        gk_blend_t blends[2];
        GK_TRY(fit_blends(work, verdict, points, v, blends, &error));
        if (error < 0)
            continue;
        /* To first order, Student's 90% interval for one more draw over the normal one. */
        widen_errors(blends, 1 + 1.5 / (double)ensemble->view.snapshots);
        memcpy(verdict->refinements[v].blends[1], blends, sizeof blends);
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

gkl_status_t gk_give_verdict(gk_work_t *work, gk_verdict_t *verdict, bool for_reuse, gkl_basis_t *basis)
{
    GK_TRY(carry_calibration(work, verdict));
    if (for_reuse)
        GK_TRY(validate_as_new(work, verdict));
    basis->refinements = GK_CLONE(&basis->memory, gk_refinement_t, verdict->refinements, basis->layout.count);
    basis->familiar = verdict->as_new ? GK_NEW(&basis->memory, double, basis->snapshots) : nullptr;
    GK_TRY(gk_arena_check(&basis->memory));
    for (int64_t v = 0; v < basis->layout.count; v++) {
        if (gk_uses(basis->refinements + v, false)) {
            basis->time_step = verdict->time_step;
            basis->time_reach = verdict->time_reach;
        }
    }
    if (!basis->familiar)
        return GKL_OK;
    for (int64_t s = 0; s < basis->snapshots; s++)
        basis->familiar[s] = gk_fingerprint(work, &verdict->frame->ensemble->view, s);
    GK_TRY(gk_sum_all(work, basis->familiar, basis->snapshots));
    qsort(basis->familiar, (size_t)basis->snapshots, sizeof(double), gk_rising);
    return GKL_OK;
}
