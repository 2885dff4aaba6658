/* Reading a basis. */
#include "basis/basis.h"

#include <math.h>

gkl_status_t gkl_basis_value(const gkl_basis_t *basis, gkl_basis_key_t key, double *value)
{
    GK_REQUIRE(basis);
    GK_REQUIRE(value);
    const double values[] = {
        [GKL_BASIS_PIXELS] = (double)basis->pixels,
        [GKL_BASIS_MODES] = (double)basis->modes.columns,
        [GKL_BASIS_RANK] = (double)basis->rank,
        [GKL_BASIS_LAND] = (double)(basis->total_pixels - basis->sea_count),
        [GKL_BASIS_SNAPSHOTS] = (double)basis->snapshots,
        [GKL_BASIS_NOISE] = basis->noise,
        [GKL_BASIS_VARIABLES] = (double)basis->layout.count,
        [GKL_BASIS_HAS_EIGENVALUES] = basis->deviations != nullptr,
        [GKL_BASIS_VALIDATED] = gk_filler(basis)->refinements != nullptr,
    };
    if ((size_t)key >= sizeof values / sizeof *values)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "a basis has no value with key %d", (int)key);
    *value = values[key];
    return GKL_OK;
}

static gkl_status_t read_squares(const gkl_basis_t *basis, double divisor, double *values)
{
    if (!basis->deviations)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "the basis was made without eigenvalues");
    for (int64_t k = 0; k < basis->modes.columns; k++) {
        values[k] = pow(basis->deviations[k] / divisor, 2);
        if (isinf(values[k]) || values[k] == 0)
            return GK_FAIL(GKL_ERROR_NUMERIC,
                           "eigenvalue %" PRId64 ", the square of %g, does not fit a double", k,
                           basis->deviations[k]);
    }
    return GKL_OK;
}

gkl_status_t gkl_basis_read(const gkl_basis_t *basis, gkl_basis_array_t key, double *values)
{
    GK_REQUIRE(basis);
    GK_REQUIRE(values);
    switch (key) {
    case GKL_ARRAY_MEAN:
        for (int64_t i = 0; i < basis->pixels; i++)
            values[i] = gk_bit(basis->sea, i) ? basis->mean[i] : NAN;
        return GKL_OK;
    case GKL_ARRAY_MODES:
        gk_kernels()->transpose(basis->pixels, basis->modes.columns, basis->modes.values, basis->modes.stride,
                                values, basis->pixels);
        return GKL_OK;
    case GKL_ARRAY_EIGENVALUES:
        return read_squares(basis, 1, values);
    case GKL_ARRAY_EXPLAINED:
        return read_squares(basis, basis->total_deviation, values);
    }
    return GK_FAIL(GKL_ERROR_ARGUMENT, "a basis has no array with key %d", (int)key);
}

gkl_status_t gkl_basis_variable(const gkl_basis_t *basis, int64_t variable, int64_t *pixels,
                                int64_t *dimensions, int64_t *shape, int32_t *is_log, double *expected_error)
{
    GK_REQUIRE(basis);
    GK_TRY(gk_layout_check_index(&basis->layout, variable));
    const gk_variable_t *described = basis->layout.variables + variable;
    GK_OUTPUT(pixels, described->pixels);
    GK_OUTPUT(dimensions, described->dimensions);
    if (shape)
        memcpy(shape, described->shape, sizeof described->shape);
    GK_OUTPUT(is_log, described->is_log != 0);
    const gk_refinement_t *refinements = gk_filler(basis)->refinements;
    GK_OUTPUT(expected_error, refinements ? refinements[variable].expected_error : -1);
    return GKL_OK;
}

gkl_status_t gkl_basis_note(const gkl_basis_t *basis, const char **note)
{
    GK_REQUIRE(basis);
    GK_REQUIRE(note);
    *note = basis->note ? basis->note : "";
    return GKL_OK;
}
