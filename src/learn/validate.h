/* Measuring the fill on hidden observations, and learning from them how to blend and to calibrate it. */
#ifndef GK_LEARN_VALIDATE_H
#define GK_LEARN_VALIDATE_H

#include "fit/refiner.h"
#include "learn/bayes.h"

enum { GK_FOLDS = 5, GK_POINTS_PER_TASK = 1024 };

/* A hidden observation. Among the guesses, channel GK_WEIGHT is 1 and GK_MISS is the value to predict. */
typedef struct {
    gk_cell_t sources[GK_SOURCES];
    float position;  /* see the classes of gk_band_t */
    float deviation; /* that the model expects, in the features' units */
    float gain;
    int32_t variable;
    int32_t snapshot; /* counts those that have points. They are dealt into the folds in turn */
} gk_point_t;

/* The classes on either side of a point's position, and the share of the second. */
static inline int gk_class_of(const gk_point_t *point, bool uses_grid, double *beyond)
{
    const int knot = uses_grid || point->position == GK_KNOTS ? (int)point->position : 0;
    *beyond = uses_grid ? point->position - (float)knot : 0;
    return knot;
}

typedef struct {
    int64_t count;
    gk_point_t *points;
    int64_t snapshots; /* that they come from, over all processes */
} gk_points_t;

/* What is hidden from a fit: the observations in `known` that its own mask lacks. */
typedef struct {
    const gkl_fit_t *fit;
    gk_bits_t known;
    const int64_t *ranks; /* of the snapshots, which deal them into folds */
    bool use_grids, as_new;
    int64_t seed;
} gk_trial_t;

/* Adds a bounded sample of the hidden observations to the points, which move within the arena. */
gkl_status_t gk_collect_points(gk_work_t *work, gk_trial_t trial, gk_points_t *points);

/* Fits a variable's blends, with neighbours in time and lone, and finds its expected error in typical
 * deviations and the share of the squared error that is removed. With no points, the error is -1 and the
 * blends do nothing. */
gkl_status_t gk_fit_blends(gk_work_t *work, gk_points_t points, int64_t variable, bool has_grid,
                           bool has_times, gk_blend_t blends[2], double *expected_error, double *gain);

/* Finds a blend's factors and expected error. `weights` holds, for each fold, those that were fitted without
 * it. */
gkl_status_t gk_calibrate_blend(gk_work_t *work, gk_points_t points, int64_t variable, const double *weights,
                                gk_blend_t *blend, double *expected_error);

/* A model under trial, and what the trials have found. */
typedef struct {
    const gk_frame_t *frame;
    gk_marred_t *set;
    gk_bayes_t *model;
    bool keep_all, refine;
    int64_t seed;
    gk_refinement_t *refinements;
    double time_step, time_reach;
    double *gains; /* for each variable, the share of the squared error that its blend removes */
    double spread; /* the trial's mean logarithm of a pixel's variance about the fill */
    bool as_new;   /* it has been, or is being, tried on new snapshots */
} gk_verdict_t;

/* Fills the observations that `visible` hid from the model as a caller's gaps would be filled. */
gkl_status_t gk_validate(gk_work_t *work, gk_bits_t visible, gk_verdict_t *verdict);

/* Gives the blends to the basis of the model once that has seen all the data. With `for_reuse` it first finds
 * those for new snapshots, which spoils the set and the model. */
gkl_status_t gk_give_verdict(gk_work_t *work, gk_verdict_t *verdict, bool for_reuse, gkl_basis_t *basis);

/* Numbers the blocks of the basis's pixels if the ensemble's mask falls apart into several. */
gkl_status_t gk_find_blocks(gk_work_t *work, const gkl_ensemble_t *ensemble, gkl_basis_t *basis);

#endif
