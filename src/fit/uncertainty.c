#include "fit/uncertainty.h"

#include "core/engine.h"

#include <math.h>

double gk_variance_unit(const gkl_fit_t *fit)
{
    const gkl_basis_t *basis = fit->basis;
    const double unit =
        fmax(fit->noise, basis->total_deviation / basis->noise_gain / sqrt((double)basis->sea_count));
    return basis->unit > 0 ? fmax(basis->unit, fit->noise) : unit > 0 ? unit : 1;
}

double gk_noise_variance(const gkl_fit_t *fit)
{
    return pow(fmax(fit->noise / gk_variance_unit(fit), 1e-14) * fit->basis->noise_gain, 2);
}

/* Directions that the observations do not reach keep their prior variance. */
static gkl_status_t stable_covariance(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot,
                                      double *covariance)
{
    const int64_t modes = fit->coefficients.columns;
    gk_stable_t stable;
    GK_TRY(gk_fit_factor(work, fit, snapshot, &stable));
    double unseen = 0;
    for (int64_t k = 0; fit->basis->deviations && k < modes; k++)
        unseen = fmax(unseen, pow(fit->basis->deviations[k] / gk_variance_unit(fit), 2));
    for (int64_t k = 0; k < modes; k++)
        stable.values[k] = k < stable.rank ? gk_noise_variance(fit) / stable.values[k] : unseen;
    for (int64_t i = 0; i < modes; i++) {
        for (int64_t j = 0; j <= i; j++, covariance++) {
            *covariance = 0;
            for (int64_t k = 0; k < modes; k++)
                *covariance +=
                    gk_row(stable.directions, i)[k] * stable.values[k] * gk_row(stable.directions, j)[k];
        }
    }
    return GKL_OK;
}

static gkl_status_t find_covariance(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot,
                                    const double *inverse, double *covariance)
{
    const int64_t modes = fit->coefficients.columns, width = gk_packed(modes);
    if (fit->observed[snapshot] == 0) {
        gk_zero(covariance, width);
        for (int64_t k = 0; fit->basis->deviations && k < modes; k++)
            covariance[gk_diagonal(k)] = pow(fit->basis->deviations[k] / gk_variance_unit(fit), 2);
        return GKL_OK;
    }
    if (fit->health[snapshot] != GK_SOUND)
        return stable_covariance(work, fit, snapshot, covariance);
    if (!inverse) {
        GK_TRY(gk_fit_matrix(work, fit, snapshot, covariance));
        for (int64_t k = 0; k < modes; k++)
            covariance[gk_diagonal(k)] += gk_ridge(fit, snapshot, k, 1);
        GK_TRY(gk_invert(work, modes, covariance, nullptr));
        inverse = covariance;
    }
    const double noise = gk_noise_variance(fit);
    for (int64_t j = 0; j < width; j++)
        covariance[j] = noise * inverse[j];
    return GKL_OK;
}

gkl_status_t gk_covariance(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, const double *inverse,
                           double *covariance)
{
    const int64_t mark = work->arena.used;
    GK_TRY(gk_reserve_for_lone(work, fit));
    GK_TRY(find_covariance(work, fit, snapshot, inverse, covariance));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

/* v'Cv for a batch of rows, from the lower triangle of C with its off-diagonal entries doubled. */
static void quadratic_forms(const gk_work_t *work, gk_matrix_t triangle, gk_matrix_t rows, int64_t count,
                            const int64_t *pixels, double *variances)
{
    enum { BAND = 24 };
    const int64_t n = triangle.columns, stride = rows.stride;
    double *images = gk_row(rows, GK_PANEL);
    for (int64_t left = 0; left < stride; left += BAND)
        work->kernels->product(&(gk_product_t){count, gk_min(BAND, stride - left), gk_max(n - left, 0),
                                               rows.values + left, stride, 1, gk_row(triangle, left) + left,
                                               stride, images + left, stride, GK_SET});
    double forms[GK_PANEL];
    work->kernels->dots(count, rows.values, stride, images, stride, forms);
    for (int64_t r = 0; r < count; r++)
        variances[pixels[r]] = forms[r] > 0 ? forms[r] : 0;
}

gkl_status_t gk_spread_covariance(gk_work_t *work, const gkl_basis_t *basis, const double *covariance,
                                  const uint64_t *wanted, double *variances)
{
    const int64_t modes = basis->modes.columns, mark = work->arena.used, words = gk_words(basis->pixels);
    const gk_matrix_t triangle = gk_matrix(&work->arena, modes, modes);
    const gk_matrix_t rows = {GK_NEW(&work->arena, double, triangle.stride * 2 * GK_PANEL), modes,
                              triangle.stride};
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t i = 0; i < modes; i++)
        for (int64_t j = 0; j <= i; j++)
            gk_row(triangle, i)[j] = (j < i ? 2 : 1) * *covariance++;
    int64_t pixels[GK_PANEL];
    for (int64_t w = 0, held = 0; w < words; w++) {
        for (uint64_t bits = wanted[w]; bits;)
            pixels[held++] = 64 * w + gk_pop_bit(&bits);
        if (held > GK_PANEL - 64 || w + 1 == words) {
            work->kernels->gather(held, pixels, basis->modes.values, rows.stride, nullptr, rows.values);
            quadratic_forms(work, triangle, rows, held, pixels, variances);
            held = 0;
        }
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
