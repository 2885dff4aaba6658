/* Measuring the fill on hidden observations, and learning from them how to blend and to calibrate it. */
#ifndef GK_LEARN_VALIDATE_H
#define GK_LEARN_VALIDATE_H

#include "fit/refiner.h"

enum { GK_FOLDS = 5 };

/* A hidden observation. Among the guesses, channel GK_WEIGHT is 1 and GK_MISS is the value to predict. */
typedef struct {
    gk_cell_t sources[GK_SOURCES];
    float position;  /* see gk_class_of() */
    float deviation; /* that the model expects, in the features' units */
    float gain;
    int32_t variable, fold;
} gk_point_t;

typedef struct {
    int64_t count;
    gk_point_t *points;
} gk_points_t;

/* Lists, in the arena, a bounded sample of the observations that the fit's mask hides. */
gkl_status_t gk_collect_points(gk_work_t *work, const gkl_fit_t *fit, bool use_grids, int64_t seed,
                               gk_points_t *points);

/* Fits a variable's blends, and its expected error in typical deviations; -1 if it has no points. */
gkl_status_t gk_fit_blends(gk_work_t *work, gk_points_t points, int64_t variable, bool has_grid,
                           bool has_times, gk_refinement_t *refinement);

/* Numbers the blocks of the basis's pixels if the ensemble's mask falls apart into several. */
gkl_status_t gk_find_blocks(gk_work_t *work, const gkl_ensemble_t *ensemble, gkl_basis_t *basis);

#endif
