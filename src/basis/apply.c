/* What a basis does to complete snapshots, and to another basis. */
#include "basis/expand.h"
#include "core/products.h"

#include <math.h>

static gkl_status_t project(gk_work_t *work, const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                            double *coefficients)
{
    GK_REQUIRE(basis);
    GK_REQUIRE(coefficients);
    gk_view_t view;
    GK_TRY(gk_basis_view(basis, ensemble, &view));
    GK_TRY(gk_ensemble_check_complete(ensemble, basis->sea, "fit it instead of projecting"));
    const gk_matrix_t products = gk_matrix(&work->arena, view.snapshots, basis->modes.columns);
    view.gain = gk_basis_metric(work, basis);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_step(work, 1));
    GK_TRY(gk_project(work, &view, basis->modes, products));
    for (int64_t s = 0; s < view.snapshots; s++)
        GK_TRY(gk_store((gk_output_t){coefficients, GKL_FLOAT64, products.columns}, s, 0, products.columns,
                        gk_row(products, s)));
    return gk_step(work, 1);
}

gkl_status_t gkl_basis_project(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                               const gkl_options_t *options, double *coefficients)
{
    GK_REQUIRE(ensemble);
    gk_work_t work = gk_work_begin(options, &ensemble->seam);
    return gk_work_end(&work, project(&work, basis, ensemble, coefficients));
}

static gkl_status_t reconstruct(gk_work_t *work, const gkl_basis_t *basis, const double *coefficients,
                                int64_t count, gk_output_t output)
{
    const int64_t modes = basis->modes.columns;
    const gk_matrix_t padded = gk_matrix(&work->arena, count, modes);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t s = 0; s < count; s++) {
        for (int64_t k = 0; k < modes; k++) {
            gk_row(padded, s)[k] = coefficients[s * modes + k];
            if (!isfinite(gk_row(padded, s)[k]))
                return GK_FAIL(GKL_ERROR_DATA,
                               "coefficient %" PRId64 " of snapshot %" PRId64 " is not finite", k, s);
        }
    }
    GK_TRY(gk_step(work, 1));
    GK_TRY(gk_reconstruct(work, basis, padded, count, output));
    return gk_step(work, 1);
}

gkl_status_t gkl_basis_reconstruct(const gkl_basis_t *basis, const double *coefficients, int64_t count,
                                   const gkl_options_t *options, gkl_type_t type, void *snapshots)
{
    GK_REQUIRE(basis);
    GK_REQUIRE(coefficients);
    GK_REQUIRE(snapshots);
    GK_TRY(gk_check_output_type(type));
    GK_TRY(gk_check_block(count, basis->pixels, 0, 0));
    gk_work_t work = gk_work_begin(options, nullptr);
    return gk_work_end(
        &work, reconstruct(&work, basis, coefficients, count, (gk_output_t){snapshots, type, basis->pixels}));
}

/* Tr EFE is the sum of the squared inner products of one basis's modes with the other's. */
static gkl_status_t compare(gk_work_t *work, const gkl_basis_t *first, const gkl_basis_t *second,
                            int64_t modes, double *commonality)
{
    const gk_matrix_t products = gk_matrix(&work->arena, first->modes.columns, second->modes.columns);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_inner(work, first->pixels, first->modes, first->weights, second->modes, products));
    *commonality = 0;
    for (int64_t k = 0; k < modes; k++)
        *commonality += gk_dot(gk_row(products, k), gk_row(products, k), modes);
    return GKL_OK;
}

gkl_status_t gkl_basis_commonality(const gkl_basis_t *first, const gkl_basis_t *second, int64_t modes,
                                   const gkl_options_t *options, double *commonality)
{
    GK_REQUIRE(first);
    GK_REQUIRE(second);
    GK_REQUIRE(commonality);
    if (first->pixels != second->pixels)
        return GK_FAIL(GKL_ERROR_SIZE, "the bases have %" PRId64 " and %" PRId64 " pixels", first->pixels,
                       second->pixels);
    GK_TRY(gk_basis_check_whole(first));
    if (modes < 0 || modes > gk_min(first->modes.columns, second->modes.columns))
        return GK_FAIL(GKL_ERROR_SIZE,
                       "cannot compare %" PRId64 " modes of bases with %" PRId64 " and %" PRId64, modes,
                       first->modes.columns, second->modes.columns);
    for (int64_t i = 0; i < first->pixels; i++)
        if ((first->weights ? first->weights[i] : 1) != (second->weights ? second->weights[i] : 1))
            return GK_FAIL(GKL_ERROR_ARGUMENT, "the bases weigh pixel %" PRId64 " differently", i);
    gk_work_t work = gk_work_begin(options, nullptr);
    return gk_work_end(&work, compare(&work, first, second, modes, commonality));
}
