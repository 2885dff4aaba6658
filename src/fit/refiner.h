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
    GK_STIFF,     /* a fit that trusts the observations much less, as their errors are not independent */
    GK_MEAN,      /* the mean alone */
    GK_FLAT,      /* a constant */
    GK_CARRIED,   /* the neighbours in time */
    GK_CONTINUED, /* those, plus a fit of what has changed since */
    GK_SPREAD,    /* those, interpolated on the grid from where they were observed */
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

    bool everything;          /* it makes features that the blends do not use */
    float *carried, *support; /* the neighbours' misses, and the weight of those that observed the pixel */
    struct gk_residual {
        int64_t snapshot;
        float *values; /* NaN in the gaps */
    } residuals[GK_NEIGHBOURS];
} gk_refiner_t;

/* Roughly the operations for one snapshot. */
static inline double gk_refiner_cost(const gkl_fit_t *fit)
{
    return (1000 + (double)gk_packed(fit->coefficients.stride)) * (double)(fit->view.pixels + 32);
}

/* Lays out a refiner in the arena. */
gkl_status_t gk_refiner(gk_work_t *work, const gkl_fit_t *fit, bool everything, gk_refiner_t *refiner);

/* Makes a snapshot's guesses, and its variances at the pixels of `wanted` unless that is NULL. Collective. */
gkl_status_t gk_refiner_guess(gk_work_t *work, gk_refiner_t *refiner, int64_t snapshot,
                              const uint64_t *wanted);

/* Sets `carried` and `support`, and adds to zeros the neighbours' average coefficients and equation 12 for
 * `carried`. Collective. */
gkl_status_t gk_carry_over(gk_work_t *work, gk_refiner_t *refiner, const gk_neighbours_t *neighbours,
                           double *coefficients, double *projection);

/* Sets a variable's channel GK_SPREAD from its other guesses. Collective. */
gkl_status_t gk_spread_carried(gk_work_t *work, gk_refiner_t *refiner, int64_t variable);

/* The blend that applies to the latest guess. */
static inline const gk_blend_t *gk_blend_of(const gk_refiner_t *refiner, int64_t variable)
{
    return &refiner->fit->basis->refinements[variable].blends[refiner->is_new][!refiner->timed];
}

/* The sources of features: the interpolations, then this. */
enum { GK_SOURCE_GUESSES = GK_INTERPOLATIONS };

/* Some of the wanted cells of a variable, which lie close together. */
typedef struct {
    gk_refiner_t *refiner;
    const uint64_t *wanted;
    int64_t variable;
    gk_pyramid_t *pyramid;  /* NULL if there is nothing to interpolate */
    gk_span_t left, pixels; /* what the later bands cover; what this one does */
    int64_t count, *at;     /* its cells, from its first pixel on */
    float *classes;         /* 1.25 is three quarters class 1 of a blend, and one quarter class 2 */
    const gk_cell_t *nearest;
} gk_band_t;

/* Lays out, in the arena, a walk over the bands of the latest guess. Collective. */
gkl_status_t gk_bands(gk_work_t *work, gk_refiner_t *refiner, int64_t variable, bool on_grid,
                      const uint64_t *wanted, gk_band_t *band);

bool gk_next_band(gk_band_t *band);

/* One source's cells from the band's first pixel on, or NULL. They must be asked for in order. */
const gk_cell_t *gk_band_source(const gk_band_t *band, int source);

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
