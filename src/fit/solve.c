/* The coefficients of masked snapshots: M a = f, equation 13, with a ridge if the fit is shrunk. */
#include "core/engine.h"
#include "core/products.h"
#include "fit/fit.h"

#include <math.h>

typedef struct {
    gkl_fit_t *fit;
    int64_t first;
} block_t;

double gk_basis_ridge(const gkl_basis_t *basis, int64_t mode, double noise, double observed, double stiffness)
{
    const double ratio = noise / basis->prior[mode];
    return (ratio < 1e50 ? stiffness * ratio * ratio : 1e100) + basis->blur[mode] * observed;
}

double gk_ridge(const gkl_fit_t *fit, int64_t snapshot, int64_t mode, double stiffness)
{
    return fit->shrunk ? gk_basis_ridge(fit->basis, mode, fit->noise, fit->observed[snapshot], stiffness) : 0;
}

gkl_status_t gk_fit_factor(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, gk_stable_t *stable)
{
    double *ridge = GK_NEW(&work->arena, double, fit->coefficients.columns);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t k = 0; k < fit->coefficients.columns; k++)
        ridge[k] = gk_ridge(fit, snapshot, k, 1);
    return gk_stable_factor(work, gk_design(fit->basis), gk_bits_row(fit->view.mask, snapshot),
                            fit->observed[snapshot], fit->shrunk ? ridge : nullptr,
                            fit->shrunk ? fit->basis->prior : nullptr, stable);
}

gkl_status_t gk_reserve_for_lone(gk_work_t *work, const gkl_fit_t *fit)
{
    enum { SLOTS = 24 };
    const int64_t stride = fit->coefficients.stride, mark = work->arena.used;
    for (int slot = 0; fit->view.snapshots == 1 && slot < SLOTS; slot++)
        (void)GK_NEW(&work->arena, double, stride *gk_max(stride, 3 * (int64_t)GK_PANEL));
    GK_TRY(gk_arena_check(&work->arena));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

gkl_status_t gk_fit_matrix(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, double *packed)
{
    const int64_t width = gk_packed(fit->coefficients.columns);
    if (!fit->matrices)
        return gk_normal_matrices(work, gk_design(fit->basis), gk_view_rows(&fit->view, snapshot, 1).mask, 1,
                                  packed);
    gk_copy(packed, fit->matrices + snapshot * width, width);
    return GKL_OK;
}

static void add_ridge(void *context, int64_t system, double *matrix, double *)
{
    const block_t *block = context;
    const int64_t width = gk_packed(block->fit->coefficients.columns);
    if (block->fit->matrices)
        gk_copy(block->fit->matrices + (block->first + system) * width, matrix, width);
    for (int64_t k = 0; k < block->fit->coefficients.columns; k++)
        matrix[gk_diagonal(k)] += gk_ridge(block->fit, block->first + system, k, 1);
}

static void judge(void *context, int64_t system, double *inverse, double *vector)
{
    const block_t *block = context;
    gkl_fit_t *fit = block->fit;
    const int64_t snapshot = block->first + system, modes = fit->coefficients.columns;
    fit->health[snapshot] = gk_is_sound(fit->basis, inverse, fit->shrunk) ? GK_SOUND : GK_DELICATE;
    if (fit->observed[snapshot] == 0) {
        fit->health[snapshot] = GK_SINGULAR;
        gk_zero(vector, modes);
    }
}

/* Solves the snapshots from `first` on, and leaves the inverses of their matrices. */
static gkl_status_t solve_block(gk_work_t *work, gkl_fit_t *fit, int64_t first, int64_t count,
                                gk_matrix_t vectors, double *matrices)
{
    const int64_t modes = fit->coefficients.columns;
    GK_TRY(gk_normal_matrices(work, gk_design(fit->basis), gk_view_rows(&fit->view, first, count).mask, count,
                              matrices));
    return gk_solve_batch(work, &(gk_batch_t){count, modes, matrices, gk_packed(modes), vectors, 1, false,
                                              add_ridge, judge, &(block_t){fit, first}});
}

static gkl_status_t solve_stably(gk_work_t *work, gkl_fit_t *fit, int64_t first, int64_t count)
{
    gk_stable_t stable;
    GK_TRY(gk_fit_factor(work, fit, first, &stable));
    memset(fit->health + first, stable.rank < fit->coefficients.columns ? GK_SINGULAR : GK_DELICATE,
           (size_t)count);
    return gk_stable_solve(work, gk_design(fit->basis), &stable, gk_view_rows(&fit->view, first, count),
                           gk_rows_from(fit->coefficients, first));
}

typedef struct {
    gkl_fit_t *fit;
    int64_t *snapshots;
} delicate_t;

static gkl_status_t solve_delicate(gk_work_t *local, void *context, int64_t first, int64_t end)
{
    const delicate_t *delicate = context;
    const int64_t mark = local->arena.used;
    for (int64_t j = first; j < end; j++) {
        GK_TRY(solve_stably(local, delicate->fit, delicate->snapshots[j], 1));
        gk_arena_release(&local->arena, mark);
    }
    return GKL_OK;
}

static gkl_status_t solve_each(gk_work_t *work, gkl_fit_t *fit)
{
    const int64_t snapshots = fit->view.snapshots, modes = fit->coefficients.columns;
    const int64_t block =
        gk_min(snapshots, gk_max(256, gk_min(4096, GK_MOST_MATRICES / (gk_packed(modes) + 1))));
    double *matrices = GK_NEW(&work->arena, double, block *gk_packed(modes));
    delicate_t delicate = {fit, GK_NEW(&work->arena, int64_t, snapshots)};
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t first = 0; first < snapshots; first += block)
        GK_TRY(solve_block(work, fit, first, gk_min(block, snapshots - first),
                           gk_rows_from(fit->coefficients, first), matrices));
    int64_t count = 0;
    for (int64_t s = 0; s < snapshots; s++)
        if (fit->health[s] == GK_DELICATE)
            delicate.snapshots[count++] = s;
    const double cost = 8 * (double)(modes * modes) * (double)(fit->view.pixels + 20 * modes);
    return gk_each_run(work, count, cost, solve_delicate, &delicate);
}

/* One factorisation serves every snapshot, and the rest is a matrix product. */
static gkl_status_t solve_together(gk_work_t *work, gkl_fit_t *fit)
{
    const int64_t snapshots = fit->view.snapshots, modes = fit->coefficients.columns;
    double *inverse = GK_NEW(&work->arena, double, gk_packed(modes));
    const gk_matrix_t square = gk_matrix(&work->arena, modes + 1, modes);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(solve_block(work, fit, 0, 1, gk_rows_from(square, modes), inverse));
    for (int64_t s = 1; fit->matrices && s < snapshots; s++)
        gk_copy(fit->matrices + s * gk_packed(modes), fit->matrices, gk_packed(modes));
    if (fit->health[0] == GK_DELICATE)
        return solve_stably(work, fit, 0, snapshots);
    memset(fit->health, fit->health[0], (size_t)snapshots);
    if (fit->health[0] == GK_SOUND)
        gk_unpack(inverse, square);
    return gk_transform(work, snapshots, fit->coefficients, square, fit->coefficients);
}

gkl_status_t gk_fit_solve(gk_work_t *work, gkl_fit_t *fit, bool one_mask)
{
    const gkl_basis_t *basis = fit->basis;
    const int64_t snapshots = fit->view.snapshots, mark = work->arena.used;
    for (int64_t s = 0; s < snapshots; s++) {
        fit->observed[s] =
            (double)gk_count_common(gk_bits_row(fit->view.mask, s), basis->sea, gk_words(basis->pixels));
        fit->extremes[2 * s] = -1;
    }
    double masks_differ = !one_mask || snapshots < 2;
    GK_TRY(gk_sum_all(work, fit->observed, snapshots));
    GK_TRY(gk_max_all(work, &masks_differ, 1));
    gk_timeline_sort(&fit->timeline, fit->observed);

    gk_view_t weighted = fit->view;
    weighted.gain = basis->precision;
    GK_TRY(gk_project(work, &weighted, basis->modes, fit->coefficients)); /* equation 12 */
    GK_TRY(masks_differ > 0 ? solve_each(work, fit) : solve_together(work, fit));
    for (int64_t j = 0; j < snapshots * fit->coefficients.stride; j++)
        if (!isfinite(fit->coefficients.values[j]))
            return GK_FAIL(GKL_ERROR_NUMERIC,
                           "the coefficients of snapshot %" PRId64 " overflow; rescale the data",
                           j / fit->coefficients.stride);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
