/* How far a snapshot's coefficients, and so its fill, can be trusted. */
#ifndef GK_FIT_UNCERTAINTY_H
#define GK_FIT_UNCERTAINTY_H

#include "fit/fit.h"

/* Variances are in units of this deviation squared, which keeps them from overflowing. */
double gk_variance_unit(const gkl_fit_t *fit);

/* The variance of a weighted observation's noise. It is never zero, as no fit is more exact than rounding. */
double gk_noise_variance(const gkl_fit_t *fit);

/* The variance of a pixel about the modes. */
static inline double gk_pixel_variance(const gkl_fit_t *fit, double unit, double noise_variance,
                                       int64_t pixel)
{
    const gkl_basis_t *basis = fit->basis;
    if (basis->spread && fit->noise == basis->noise)
        return basis->spread[pixel] / unit * (basis->spread[pixel] / unit);
    return noise_variance / (basis->noise_gain * basis->noise_gain);
}

/* The covariance of a snapshot's coefficients, packed. `inverse` is that of M plus the ridge, or NULL. */
gkl_status_t gk_covariance(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, const double *inverse,
                           double *covariance);

/* The variance of the reconstruction at the pixels that `wanted` names. Others are left alone. */
gkl_status_t gk_spread_covariance(gk_work_t *work, const gkl_basis_t *basis, const double *covariance,
                                  const uint64_t *wanted, double *variances);

#endif
