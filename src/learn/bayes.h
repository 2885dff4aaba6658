/* Variational Bayesian principal components (Ilin and Raiko 2010). A standardised cell is
 *     loadings_i . coefficients_s + noise,
 * where both vectors have N + 1 entries: the last coefficient is 1, so the last loading is the pixel's mean.
 * Coefficients have a standard normal prior. Each mode's loadings have a normal prior whose mean and variance
 * are learnt: the variance shrinks modes that the data does not support, and the mean lends a pixel that is
 * seldom seen the behaviour of the others. */
#ifndef GK_LEARN_BAYES_H
#define GK_LEARN_BAYES_H

#include "basis/basis.h"
#include "learn/marred.h"

typedef struct {
    int64_t modes, snapshots;
    double noise; /* variance */
    double *prior_mean, *prior_variance;
    gk_matrix_t coefficients;
    double *moments; /* packed second moments of each snapshot's coefficients, and a spare row */

    /* Whitening is found at the end of a pass, and applied where it is next needed. */
    gk_matrix_t turn_coefficients, turn_loadings; /* both multiply rows from the right */

    /* What the last pass found, for its set's pixels and before whitening. */
    gk_matrix_t loadings;
    double *spread;                         /* variance of each pixel about the fill */
    double *loading_moments, *seen_moments; /* packed sums over pixels, and over observations */
} gk_bayes_t;

typedef struct {
    gk_bayes_t *from; /* the model to continue, or NULL; it is whitened if it loses modes */
    int64_t kept;     /* of its leading modes; the others start afresh */
    int64_t step;     /* its set had one in so many of the snapshots */
    int64_t seed;
} gk_start_t;

/* Lays out a model for the set. */
gkl_status_t gk_bayes(gk_work_t *work, const gk_marred_t *set, int64_t modes, gk_start_t start,
                      gk_bayes_t *model);

/* Updates loadings, then coefficients, then the priors. The noise stays as it is unless `learn_noise`. */
gkl_status_t gk_bayes_pass(gk_work_t *work, const gk_marred_t *set, bool learn_noise, gk_bayes_t *model);

/* Errors on the set's hidden cells: in each variable's deviations, and in each pixel's. */
typedef struct {
    double *sums;    /* for each snapshot, the two sums of squares and their count */
    double means[2]; /* 0 if the set hides nothing */
} gk_errors_t;

/* The caller provides `errors->sums`. */
gkl_status_t gk_bayes_errors(gk_work_t *work, const gk_frame_t *frame, const gk_marred_t *set,
                             const gk_bayes_t *model, gk_errors_t *errors);

/* By how many standard errors the second model is worse than the first, taking each snapshot as one trial and
 * both kinds of error alike. */
double gk_significance(const gk_errors_t *first, const gk_errors_t *second, int64_t snapshots);

/* How many of the whitened modes are left once the last ones that have shrunk away are dropped. */
gkl_status_t gk_bayes_living(gk_work_t *work, const gk_marred_t *set, const gk_bayes_t *model,
                             int64_t *modes);

/* Turns a model whose last pass saw every pixel into a basis. It drops the modes that have shrunk away,
 * unless `keep_all`. The caller owns `*basis` even after a failure. */
gkl_status_t gk_bayes_export(gk_work_t *work, const gk_frame_t *frame, const gk_marred_t *set,
                             const gk_bayes_t *model, bool keep_all, gkl_basis_t **basis);

#endif
