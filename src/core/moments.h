/* Each pixel's mean and scatter. */
#ifndef GK_CORE_MOMENTS_H
#define GK_CORE_MOMENTS_H

#include "core/ensemble.h"

typedef struct {
    double unit;     /* a power of two near the data's magnitude, so that no square overflows */
    double *counts;  /* of each pixel's cells */
    double *mean;    /* 0 on land */
    double *scatter; /* the sum of squares about the mean, in units squared */
} gk_moments_t;

/* Finds the unit alone. */
gkl_status_t gk_find_unit(gk_work_t *work, const gkl_ensemble_t *ensemble, double *unit);

/* The moments of a view of the ensemble, ignoring its mean and gain. They come from the work's arena. Without
 * `centre` the mean is 0. */
gkl_status_t gk_moments(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view, bool centre,
                        gk_moments_t *moments);

#endif
