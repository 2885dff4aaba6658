#include "learn/learn.h"

#include "basis/decompose.h"

void gk_learnt_clear(gk_learnt_t *learnt)
{
    gkl_fit_free(learnt->fit);
    gkl_basis_free(learnt->basis);
    learnt->fit = nullptr;
    learnt->basis = nullptr;
}

static gkl_status_t polish(gk_work_t *work, const gkl_ensemble_t *ensemble, gk_learnt_t *learnt)
{
    const gkl_basis_t *basis = learnt->basis;
    bool refined = false;
    for (int64_t v = 0; basis->refinements && v < basis->layout.count; v++)
        refined = refined ||
                  basis->refinements[v].blends[0]->uses_grid + basis->refinements[v].blends[0]->uses_time > 0;
    const bool near_exact = basis->noise < 1e-2 * basis->unit; /* the modes then have nothing to gain */
    if (!refined || near_exact || basis->modes.columns == 0 || learnt->history.stop == GKL_STOP_CANCELLED)
        return GKL_OK;
    gk_learnt_t rough = *learnt;
    learnt->basis = nullptr;
    gkl_status_t status = gk_fit(work, rough.basis, ensemble, (gk_fitting_t){.noise = -1}, &rough.fit);
    if (status == GKL_OK)
        status = gk_polish(work, rough.fit, &learnt->basis);
    gk_learnt_clear(&rough);
    return status;
}

static gkl_status_t move_history(gk_history_t *history, gk_arena_t *to)
{
    history->changes = GK_CLONE(to, double, history->changes, history->passes);
    history->spectra = GK_CLONE(to, double, history->spectra, history->passes * history->width);
    return gk_arena_check(to);
}

/* The history waits in `aside`, so that the later steps can reuse all of the learner's memory. */
static gkl_status_t learn(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                          bool with_fit, gk_arena_t *aside, gk_learnt_t *learnt)
{
    gk_view_t view;
    GK_TRY(gk_ensemble_view(work, ensemble, options, &view));
    GK_TRY(gk_check_modes(ensemble, gk_option(options, GKL_OPTION_MODES)));
    work->progress.patient = true;
    if (gk_option(options, GKL_OPTION_METHOD) == GKL_METHOD_PAPER)
        GK_TRY(gk_learn_paper(work, ensemble, &view, options, learnt));
    else
        GK_TRY(gk_learn_default(work, ensemble, &view, options, learnt));
    GK_TRY(move_history(&learnt->history, aside));
    gk_arena_release(&work->arena, 0);
    GK_TRY(gk_step(work, 0.99));
    if (gk_option(options, GKL_OPTION_POLISH))
        GK_TRY(polish(work, ensemble, learnt));
    GK_TRY(gk_step(work, 1));
    if (with_fit && !learnt->fit)
        GK_TRY(gk_fit(work, learnt->basis, ensemble, (gk_fitting_t){.noise = -1}, &learnt->fit));
    if (with_fit) {
        learnt->fit->history = learnt->history;
        GK_TRY(move_history(&learnt->fit->history, &learnt->fit->memory));
    }
    return gk_step(work, 1);
}

gkl_status_t gkl_learn(const gkl_ensemble_t *ensemble, const gkl_options_t *options, gkl_basis_t **basis,
                       gkl_fit_t **fit)
{
    GK_OUTPUT(basis, nullptr);
    GK_OUTPUT(fit, nullptr);
    GK_REQUIRE(ensemble);
    gk_learnt_t learnt = {};
    gk_work_t work = gk_work_begin(options, &ensemble->seam);
    gk_arena_t aside = {};
    const gkl_status_t status =
        gk_work_end(&work, learn(&work, ensemble, options, fit != nullptr, &aside, &learnt));
    gk_arena_free(&aside);
    if (status == GKL_OK && basis)
        *basis = gk_basis_retain(learnt.basis);
    if (status == GKL_OK && fit) {
        *fit = learnt.fit;
        learnt.fit = nullptr;
    }
    gk_learnt_clear(&learnt);
    return status;
}
