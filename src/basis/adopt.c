/* A basis from the caller's own modes. */
#include "basis/basis.h"
#include "core/engine.h"

#include <math.h>

typedef struct {
    int64_t pixels, count;
    const double *modes, *mean, *eigenvalues, *weights;
    double noise;
} given_t;

static gkl_status_t check(const given_t *given)
{
    GK_TRY(gk_check_block(given->count, given->pixels, 0, 0));
    if (given->count < 1 || given->count > given->pixels)
        return GK_FAIL(GKL_ERROR_SIZE, "%" PRId64 " pixels cannot have %" PRId64 " orthonormal modes",
                       given->pixels, given->count);
    if (!(given->noise >= 0 && isfinite(given->noise)))
        return GK_FAIL(GKL_ERROR_ARGUMENT, "the noise is %g; it must be finite and not negative",
                       given->noise);
    for (int64_t k = 0; given->eigenvalues && k < given->count; k++)
        if (!(given->eigenvalues[k] > 0 && isfinite(given->eigenvalues[k])))
            return GK_FAIL(GKL_ERROR_ARGUMENT, "eigenvalue %" PRId64 " is %g; it must be positive and finite",
                           k, given->eigenvalues[k]);
    for (int64_t i = 0; given->mean && i < given->pixels; i++)
        if (isinf(given->mean[i]))
            return GK_FAIL(GKL_ERROR_DATA, "the mean is infinite at pixel %" PRId64, i);
    return gk_check_weights(given->weights, given->pixels);
}

static gkl_status_t copy_in(const given_t *given, gkl_basis_t *basis)
{
    for (int64_t i = 0; i < given->pixels; i++) {
        if (!gk_bit(basis->sea, i))
            continue;
        basis->mean[i] = given->mean ? given->mean[i] : 0;
        for (int64_t k = 0; k < given->count; k++) {
            gk_row(basis->modes, i)[k] = given->modes[k * given->pixels + i];
            if (!isfinite(gk_row(basis->modes, i)[k]))
                return GK_FAIL(GKL_ERROR_DATA, "mode %" PRId64 " is not finite at pixel %" PRId64, k, i);
        }
    }
    basis->noise = given->noise;
    basis->total_deviation =
        given->noise * basis->noise_gain * sqrt((double)gk_max(basis->sea_count - given->count, 0));
    for (int64_t k = 0; given->eigenvalues && k < given->count; k++) {
        basis->deviations[k] = sqrt(given->eigenvalues[k]);
        basis->prior[k] = basis->deviations[k] / basis->noise_gain;
        basis->total_deviation = hypot(basis->total_deviation, basis->deviations[k]);
    }
    if (!given->eigenvalues)
        basis->deviations = nullptr;
    return GKL_OK;
}

static gkl_status_t adopt(gk_work_t *work, const given_t *given, gkl_basis_t **basis)
{
    GK_TRY(check(given));
    gk_variable_t variable = gk_plain_variable(0, given->pixels);
    gkl_ensemble_t frame = {.view.pixels = given->pixels,
                            .sea = GK_ZEROS(&work->arena, uint64_t, gk_words(given->pixels)),
                            .weights = (double *)given->weights,
                            .layout = {1, &variable},
                            .seam.total_pixels = given->pixels};
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t i = 0; i < given->pixels; i++)
        if (!given->mean || !isnan(given->mean[i]))
            gk_set_bit(frame.sea, i);
    GK_TRY(gk_basis_like(work, &frame, given->count, basis));
    if ((*basis)->sea_count == 0)
        return GK_FAIL(GKL_ERROR_DATA, "the mean is NaN at every pixel");
    GK_TRY(copy_in(given, *basis));
    GK_TRY(gk_basis_finish(work, *basis));
    const double *product = (*basis)->whole;
    for (int64_t k = 0; k < given->count; k++)
        for (int64_t j = 0; j <= k; j++, product++)
            if (!(fabs(*product - (j == k)) <= 1e-5))
                return GK_FAIL(GKL_ERROR_DATA,
                               "the modes are not orthonormal: the inner product of %" PRId64 " and %" PRId64
                               " is %g",
                               j, k, *product);
    return GKL_OK;
}

gkl_status_t gkl_basis_create(int64_t count, int64_t pixels, const double *modes, const double *mean,
                              const double *eigenvalues, const double *weights, double noise,
                              gkl_basis_t **basis)
{
    GK_REQUIRE(basis);
    *basis = nullptr;
    GK_REQUIRE(modes);
    const given_t given = {pixels, count, modes, mean, eigenvalues, weights, noise};
    gk_work_t work = gk_work_begin(nullptr, nullptr);
    return gk_basis_deliver(gk_work_end(&work, adopt(&work, &given, basis)), basis);
}
