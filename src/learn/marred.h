/* A marred ensemble as the Bayesian learner sees it: standardised, without land, and perhaps a sample. */
#ifndef GK_LEARN_MARRED_H
#define GK_LEARN_MARRED_H

#include "learn/frame.h"

#include <math.h>

/* Every `snapshot_step`th snapshot, and a random share of the pixels. */
typedef struct {
    int64_t snapshot_step;
    double pixel_share;
    int64_t seed;
} gk_sample_t;

/* The largest sample that is copied, from an ensemble of so many cells. */
static inline double gk_most_packed(double cells)
{
    return fmin(fmax(cells / 8, 0x1p17), 0x1p21);
}

/* Arrays count the view's pixels. Those with no deviation are left out. */
typedef struct {
    gk_view_t view;   /* its mask has one more row, which names every pixel */
    gk_bits_t hidden; /* observations held out for validation; may have no words */
    const int64_t *pixels;
    int64_t snapshot_step;
    const int64_t *ranks; /* the frame's */
    double *counts, *energies;
    double *mean_target, *mean_trust; /* the prior on a pixel's mean: its centre and inverse variance */
    double total_pixels, total_count, total_energy; /* over all processes */
} gk_marred_t;

/* Lays out a set in the arena. `scales` is the frame's `common` or `own`. */
gkl_status_t gk_marred(gk_work_t *work, const gk_frame_t *frame, const double *scales, gk_sample_t sample,
                       bool with_hidden, gk_marred_t *set);

/* Shows the set the observations that `visible` names, and hides the ensemble's others. */
gkl_status_t gk_marred_show(gk_work_t *work, const gk_frame_t *frame, gk_bits_t visible, gk_marred_t *set);

#endif
