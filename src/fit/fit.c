/* Making fits, and their lifetime. */
#include "fit/fit.h"

#include "core/options.h"
#include "fit/wild.h"

#include <stdlib.h>

void gkl_fit_free(gkl_fit_t *fit) /* NOLINT(misc-no-recursion): a filler has none of its own */
{
    if (!fit)
        return;
    gkl_fit_free(fit->filler);
    gkl_basis_free(fit->basis);
    gkl_ensemble_free(fit->ensemble);
    gk_work_free(&fit->work);
    gk_arena_free(&fit->memory);
    free(fit);
}

gk_fitting_t gk_fitting(const gkl_options_t *options)
{
    return (gk_fitting_t){.solver = (gkl_solver_t)gk_option(options, GKL_OPTION_SOLVER),
                          .noise = gk_option_real(options, GKL_OPTION_NOISE)};
}

gkl_status_t gk_fitting_settle(gk_fitting_t how, const gkl_basis_t *basis, bool *shrunk, double *noise)
{
    if (how.solver == GKL_SOLVER_SHRUNK && !basis->deviations)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "a shrunk fit needs eigenvalues, and the basis has none");
    *shrunk = basis->deviations && how.solver != GKL_SOLVER_LEAST_SQUARES;
    *noise = how.noise < 0 ? basis->noise : how.noise;
    return GKL_OK;
}

static gk_work_t work_like(const gk_work_t *work)
{
    return (gk_work_t){.kernels = work->kernels, .seam = work->seam, .wanted_threads = work->wanted_threads};
}

gk_work_t *gk_fit_borrow(const gkl_fit_t *fit, gk_work_t *spare)
{
    gkl_fit_t *shared = (gkl_fit_t *)fit;
    if (!atomic_exchange(&shared->busy, true))
        return &shared->work;
    *spare = work_like(&fit->work);
    return spare;
}

gkl_status_t gk_fit_give_back(const gkl_fit_t *fit, gk_work_t *work, gkl_status_t status)
{
    if (work != &fit->work)
        return gk_work_end(work, status);
    status = gk_work_settle(work, status);
    atomic_store(&((gkl_fit_t *)fit)->busy, false);
    return status;
}

static gkl_status_t solve(gk_work_t *work, gkl_fit_t *fit)
{
    bool wild = false;
    if (fit->fenced)
        GK_TRY(gk_tame(work, fit->view, &fit->basis->layout, fit->basis->fence_gains, &fit->memory,
                       &fit->tame, &wild));
    if (wild)
        fit->view.mask = fit->tame;
    return gk_fit_solve(work, fit,
                        fit->ensemble->one_mask && fit->view.mask.words == fit->ensemble->view.mask.words);
}

static gkl_status_t make_fit(gk_work_t *work, const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                             gk_fitting_t how, gkl_fit_t **fit)
{
    gk_view_t view;
    GK_TRY(gk_basis_view(basis, ensemble, &view));
    gkl_fit_t *f = *fit = calloc(1, sizeof *f);
    if (!f)
        return GK_NO_MEMORY();
    f->work = work_like(work);
    f->basis = gk_basis_retain(basis);
    f->ensemble = gk_ensemble_retain(ensemble);
    f->view = view;
    if (how.mask.words)
        f->view.mask = how.mask;
    GK_TRY(gk_fitting_settle(how, basis, &f->shrunk, &f->noise));
    f->refined =
        basis->refinements && f->shrunk && how.noise < 0; /* the blend was validated for this alone */

    f->fenced = basis->fence_gains && f->shrunk && how.noise < 0;
    if (f->fenced && view.snapshots == 1) /* so that no update allocates */
        f->tame = (gk_bits_t){GK_NEW(&f->memory, uint64_t, view.mask.stride), view.mask.stride};

    f->coefficients = gk_matrix(&f->memory, view.snapshots, basis->modes.columns);
    f->observed = GK_NEW(&f->memory, double, view.snapshots);
    const int64_t width = gk_packed(basis->modes.columns);
    if (f->refined && (double)width * (double)view.snapshots <= GK_MOST_MATRICES)
        f->matrices = GK_NEW(&f->memory, double, view.snapshots *width);
    f->health = GK_NEW(&f->memory, uint8_t, view.snapshots);
    f->extremes = GK_NEW(&f->memory, double, 2 * view.snapshots);
    if (basis->time_step > 0 && ensemble->times && view.snapshots > 1)
        f->timeline = gk_timeline(&f->memory, ensemble->times, view.snapshots);
    GK_TRY(gk_arena_check(&f->memory));
    return solve(work, f);
}

gkl_status_t gk_fit(gk_work_t *work, const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                    gk_fitting_t how, gkl_fit_t **fit)
{
    GK_TRY(make_fit(work, basis, ensemble, how, fit));
    if (basis->filler && (*fit)->shrunk && how.noise < 0)
        GK_TRY(make_fit(work, basis->filler, ensemble, how, &(*fit)->filler));
    return GKL_OK;
}

static gkl_status_t fit_with(gk_work_t *work, const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                             const gkl_options_t *options, gkl_fit_t **fit)
{
    GK_REQUIRE(basis);
    GK_REQUIRE(fit);
    GK_TRY(gk_ensemble_check_alike(work, ensemble, options));

    GK_TRY(gk_step(work, 1));
    GK_TRY(gk_fit(work, basis, ensemble, gk_fitting(options), fit));
    return gk_step(work, 1);
}

gkl_status_t gkl_fit(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                     gkl_fit_t **fit)
{
    GK_OUTPUT(fit, nullptr);
    GK_REQUIRE(ensemble);
    gk_work_t work = gk_work_begin(options, &ensemble->seam);
    const gkl_status_t status = gk_work_end(&work, fit_with(&work, basis, ensemble, options, fit));
    if (status != GKL_OK && fit) {
        gkl_fit_free(*fit);
        *fit = nullptr;
    }
    return status;
}

static gkl_status_t update(gkl_fit_t *fit)
{
    if (fit->view.snapshots == 1)
        fit->work.wanted_threads = 1;
    GK_TRY(gk_reserve_for_lone(&fit->work, fit));
    for (gkl_fit_t *part = fit; part; part = part->filler) {
        GK_TRY(gk_basis_view(part->basis, part->ensemble, &part->view));
        GK_TRY(solve(&fit->work, part));
    }
    return GKL_OK;
}

gkl_status_t gkl_fit_update(gkl_fit_t *fit)
{
    GK_REQUIRE(fit);
    return gk_work_settle(&fit->work, update(fit));
}

gkl_status_t gkl_fit_coefficients(const gkl_fit_t *fit, int64_t first, int64_t count, double *coefficients)
{
    GK_REQUIRE(fit);
    GK_REQUIRE(coefficients);
    GK_TRY(gk_check_range(first, count, fit->view.snapshots));
    const int64_t modes = fit->coefficients.columns;
    for (int64_t s = 0; s < count; s++)
        gk_copy(coefficients + s * modes, gk_row(fit->coefficients, first + s), modes);
    return GKL_OK;
}

gkl_status_t gkl_fit_outcome(const gkl_fit_t *fit, gkl_stop_t *stop, int64_t *passes, int64_t *width)
{
    GK_REQUIRE(fit);
    GK_OUTPUT(stop, fit->history.stop);
    GK_OUTPUT(passes, fit->history.passes);
    GK_OUTPUT(width, fit->history.width);
    return GKL_OK;
}

gkl_status_t gkl_fit_history(const gkl_fit_t *fit, double *changes, double *spectra)
{
    GK_REQUIRE(fit);
    const gk_history_t *history = &fit->history;
    if (changes)
        gk_copy(changes, history->changes, history->passes);
    if (spectra && history->width > 0 &&
        !gk_kernels()->store(history->spectra, history->passes * history->width, spectra, false))
        return GK_FAIL(GKL_ERROR_NUMERIC, "the eigenvalues do not fit a double; rescale the data");
    return GKL_OK;
}
