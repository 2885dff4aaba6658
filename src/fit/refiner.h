/* What neighbours say about a snapshot's gaps. Several guesses at the whole snapshot are made; on a grid,
 * each guess's misses at the observations are interpolated into the gaps. These are the features that a blend
 * weighs. They are differences from the modes' own fill, in each pixel's typical deviations. */
#ifndef GK_FIT_REFINER_H
#define GK_FIT_REFINER_H

#include "fit/fit.h"
#include "refine/pyramid.h"

/* The channels of a cell. */
enum {
    GK_WEIGHT,    /* 1 where observed; no feature */
    GK_MISS,      /* the observation itself */
    GK_FIRM,      /* fits that trust the observations less, as their errors are not independent */
    GK_STIFF,     /* ... much less */
    GK_MEAN,      /* the mean alone */
    GK_FLAT,      /* a constant */
    GK_CARRIED,   /* the neighbours in time */
    GK_CONTINUED, /* those, plus a fit of what has changed since */
};

typedef struct {
    const gkl_fit_t *fit;
    gk_pyramid_t **pyramids; /* for each variable; NULL without a grid */
    int64_t snapshot;
    bool is_new;       /* the basis was not learnt from it */
    bool timed;        /* the snapshot has neighbours in time */
    double *fill;      /* the modes' own */
    double *variances; /* of that fill and the pixel about it; see gk_variance_unit() */
    gk_cell_t *guesses;
    float *gains; /* from the data's units to typical deviations; 0 for a constant pixel */
    double *seen; /* each variable's count of observations */

    double *anomalies, *carried;
    struct gk_residual {
        int64_t snapshot;
        float *values, *weights;
    } residuals[GK_NEIGHBOURS];
} gk_refiner_t;

/* Roughly the operations for one snapshot. */
static inline double gk_refiner_cost(const gkl_fit_t *fit)
{
    return (1000 + (double)gk_packed(fit->coefficients.stride)) * (double)(fit->view.pixels + 32);
}

/* Lays out a refiner in the arena. With `everything` it prepares features that the blends do not use. */
gkl_status_t gk_refiner(gk_work_t *work, const gkl_fit_t *fit, bool everything, gk_refiner_t *refiner);

/* Makes a snapshot's guesses, and its variances at the pixels of `wanted` unless that is NULL. Collective. */
gkl_status_t gk_refiner_guess(gk_work_t *work, gk_refiner_t *refiner, int64_t snapshot,
                              const uint64_t *wanted);

/* The sources of features, in the order in which they must be asked for: the interpolations, then this. */
enum { GK_SOURCE_GUESSES = GK_INTERPOLATIONS };

/* One source's cells from the start of the variable's span on; NULL for an interpolation if the variable has
 * no grid or no observations. Collective. */
gkl_status_t gk_refiner_source(gk_work_t *work, gk_refiner_t *refiner, int64_t variable, int source,
                               const gk_cell_t **cells);

/* Where a cell lies among the classes of a blend: 1.25 is three quarters class 1 and one quarter class 2. */
static inline float gk_class_of(const gk_refiner_t *refiner, int64_t variable, const gk_cell_t *nearest)
{
    const float position = nearest ? nearest->channel[GK_WEIGHT] * 0.8F : 0;
    return refiner->seen[variable] == 0 ? GK_KNOTS : position < GK_KNOTS - 1 ? position : GK_KNOTS - 1;
}

/* A number that tells a snapshot from others by its count of observations and a sample of them, once it
 * is summed over the processes. */
double gk_fingerprint(const gk_work_t *work, const gk_view_t *view, int64_t snapshot);

/* Marks the blocks of a disconnected mask that the snapshot has observations in. Collective. */
gkl_status_t gk_reached_blocks(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, double *reached);

/* Applies the basis's blends to the snapshot at the pixels of `wanted`: corrects `fill`, and scales
 * `variances` if they were asked for. Collective. */
gkl_status_t gk_refiner_blend(gk_work_t *work, gk_refiner_t *refiner, const uint64_t *wanted,
                              bool with_variances);

#endif
