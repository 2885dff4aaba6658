/* How well each snapshot's mask determines its coefficients: Appendix A. */
#include "core/eigen.h"
#include "core/engine.h"
#include "fit/fit.h"

#include <math.h>

/* Below this, M's smallest eigenvalue has lost half its digits to the rounding of M. */
static constexpr double ill_conditioned = 1e-8;

/* The paper's M is under the inner product, whatever a learnt basis weighs its pixels by when fitting. */
static gkl_status_t paper_design(gk_work_t *work, const gkl_basis_t *basis, gk_design_t *design)
{
    *design = gk_design(basis);
    if (basis->spread) {
        design->weights = gk_basis_metric(work, basis);
        design->whole = design->reach = nullptr;
    }
    return gk_arena_check(&work->arena);
}

static gkl_status_t find_extremes(gk_work_t *work, gkl_fit_t *fit, gk_design_t design, int64_t snapshot,
                                  const double *matrix)
{
    const int64_t modes = fit->coefficients.columns, mark = work->arena.used;
    const gk_matrix_t square = gk_matrix(&work->arena, modes, modes);
    double *values = GK_NEW(&work->arena, double, modes), found[2] = {1, 1};
    GK_TRY(gk_arena_check(&work->arena));
    gk_unpack(matrix, square);
    GK_TRY(gk_eigen(work, square, values, (gk_matrix_t){}));
    if (fit->observed[snapshot] == 0) {
        found[0] = found[1] = 0;
    } else if (modes > 0) {
        found[0] = fit->observed[snapshot] < (double)modes ? 0 : values[modes - 1];
        found[1] = fmax(values[0], 0);
    }
    GK_TRY(gk_max_all(work, found, 2));
    if (found[0] < ill_conditioned && fit->observed[snapshot] >= (double)gk_max(modes, 1)) {
        gk_stable_t stable;
        GK_TRY(gk_stable_factor(work, design, gk_bits_row(fit->view.mask, snapshot), fit->observed[snapshot],
                                nullptr, nullptr, &stable));
        found[0] = stable.rank < modes ? 0 : stable.values[modes - 1];
        found[1] = stable.values[0];
    }
    gk_copy(fit->extremes + 2 * snapshot, found, 2);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

static gkl_status_t find_all_extremes(gk_work_t *work, gkl_fit_t *fit, int64_t first, int64_t end)
{
    enum { BLOCK = 256 };
    const int64_t width = gk_packed(fit->coefficients.columns);
    double *matrices = GK_NEW(&work->arena, double, gk_min(BLOCK, end - first) * width);
    gk_design_t design;
    GK_TRY(paper_design(work, fit->basis, &design));
    while (first < end) {
        int64_t count = 0;
        while (count < gk_min(BLOCK, end - first) && fit->extremes[2 * (first + count)] < 0)
            count++;
        if (count > 0)
            GK_TRY(gk_normal_matrices(work, design, gk_view_rows(&fit->view, first, count).mask, count,
                                      matrices));
        for (int64_t j = 0; j < count; j++)
            GK_TRY(find_extremes(work, fit, design, first + j, matrices + j * width));
        first += gk_max(count, 1);
    }
    return GKL_OK;
}

static double diagnostic(const gkl_fit_t *fit, gkl_diagnostic_t key, int64_t snapshot)
{
    const double observed = fit->observed[snapshot], sea = (double)fit->basis->sea_count,
                 share = observed / sea;
    const double margin = 2 * sqrt(share * (double)fit->coefficients.columns / sea);
    const double *extremes = fit->extremes + 2 * snapshot;
    switch (key) {
    case GKL_DIAGNOSTIC_OBSERVED:
        return observed;
    case GKL_DIAGNOSTIC_MIN_EIGENVALUE:
        return extremes[0];
    case GKL_DIAGNOSTIC_MAX_EIGENVALUE:
        return extremes[1];
    case GKL_DIAGNOSTIC_CONDITION:
        return extremes[0] > 0 ? extremes[1] / extremes[0] : INFINITY;
    case GKL_DIAGNOSTIC_LOWER_BOUND:
        return share - margin;
    case GKL_DIAGNOSTIC_UPPER_BOUND:
        return share + margin;
    case GKL_DIAGNOSTIC_ADVISED_MODES:
        return observed / 4;
    default:
        return observed == 0                   ? GKL_SNAPSHOT_EMPTY
               : extremes[0] == 0              ? GKL_SNAPSHOT_SINGULAR
               : extremes[0] < ill_conditioned ? GKL_SNAPSHOT_ILL_CONDITIONED
                                               : GKL_SNAPSHOT_OK;
    }
}

static gkl_status_t diagnose(gkl_fit_t *fit, gkl_diagnostic_t key, int64_t first, int64_t count,
                             double *values)
{
    GK_REQUIRE(values);
    GK_TRY(gk_check_alike(&fit->work, (double[]){(double)first, (double)count, key}, 3,
                          "the diagnostic or its range"));
    GK_TRY(gk_check_range(first, count, fit->view.snapshots));
    if ((unsigned)key > GKL_DIAGNOSTIC_STATUS)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "there is no diagnostic with key %d", (int)key);
    if (key == GKL_DIAGNOSTIC_STATUS ||
        (key >= GKL_DIAGNOSTIC_MIN_EIGENVALUE && key <= GKL_DIAGNOSTIC_CONDITION))
        GK_TRY(find_all_extremes(&fit->work, fit, first, first + count));
    for (int64_t j = 0; j < count; j++)
        values[j] = diagnostic(fit, key, first + j);
    return GKL_OK;
}

gkl_status_t gkl_fit_diagnostic(gkl_fit_t *fit, gkl_diagnostic_t key, int64_t first, int64_t count,
                                double *values)
{
    GK_REQUIRE(fit);
    return gk_work_settle(&fit->work, diagnose(fit, key, first, count, values));
}

static gkl_status_t write_matrix(gkl_fit_t *fit, int64_t snapshot, double *matrix)
{
    GK_REQUIRE(matrix);
    GK_TRY(gk_check_range(snapshot, 1, fit->view.snapshots));
    const int64_t modes = fit->coefficients.columns;
    double *packed = GK_NEW(&fit->work.arena, double, gk_packed(modes));
    gk_design_t design;
    GK_TRY(paper_design(&fit->work, fit->basis, &design));
    GK_TRY(gk_normal_matrices(&fit->work, design, gk_view_rows(&fit->view, snapshot, 1).mask, 1, packed));
    gk_unpack(packed, (gk_matrix_t){matrix, modes, modes});
    return GKL_OK;
}

gkl_status_t gkl_fit_matrix(gkl_fit_t *fit, int64_t snapshot, double *matrix)
{
    GK_REQUIRE(fit);
    return gk_work_settle(&fit->work, write_matrix(fit, snapshot, matrix));
}
