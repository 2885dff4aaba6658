#ifndef GK_FIT_FIT_H
#define GK_FIT_FIT_H

#include "fit/normal.h"
#include "refine/timeline.h"

typedef struct {
    gkl_stop_t stop;
    int64_t passes, width;
    double *changes, *spectra;
} gk_history_t;

/* What a snapshot's normal equations turned out to be. */
enum { GK_SOUND, GK_DELICATE, GK_SINGULAR };

enum { GK_MOST_MATRICES = 1 << 21 }; /* values of packed matrices that are held at a time */

struct gkl_fit {
    gk_arena_t memory;
    gk_work_t work;   /* for the calls that read the fit; it keeps their scratch */
    atomic_bool busy; /* a thread has borrowed that work */
    gkl_basis_t *basis;
    gkl_ensemble_t *ensemble;
    gk_view_t view; /* anomalies from the basis's mean, at the observations that are fitted */
    gk_bits_t tame; /* room for the mask of those, if some are wild */
    bool shrunk, refined, fenced;
    double noise;
    gk_matrix_t coefficients;
    double *observed; /* each snapshot's count, over all processes, land left out */
    double *matrices; /* each snapshot's packed M, if a refined fit has room for them; else NULL */
    uint8_t *health;
    double *extremes; /* M's smallest and largest eigenvalue for each snapshot; negative until asked for */
    gk_timeline_t timeline;
    gk_history_t history;
    struct gkl_fit *filler; /* the fit in the basis's filler, if that applies */
};

/* How to fit. */
typedef struct {
    gkl_solver_t solver;
    double noise;   /* negative for the basis's */
    gk_bits_t mask; /* if it has words, it stands in for the ensemble's */
} gk_fitting_t;

gk_fitting_t gk_fitting(const gkl_options_t *options);

/* Decides whether to shrink, and by what noise. */
gkl_status_t gk_fitting_settle(gk_fitting_t how, const gkl_basis_t *basis, bool *shrunk, double *noise);

/* What a shrunk fit adds to M's diagonal when the noise's variance is multiplied by `stiffness`. */
double gk_basis_ridge(const gkl_basis_t *basis, int64_t mode, double noise, double observed,
                      double stiffness);

/* The caller owns `*fit` even after a failure. */
gkl_status_t gk_fit(gk_work_t *work, const gkl_basis_t *basis, const gkl_ensemble_t *ensemble,
                    gk_fitting_t how, gkl_fit_t **fit);

/* For a call that threads may make at once: the fit's own work, or `spare` if another has that. Giving it
 * back ends the call. */
gk_work_t *gk_fit_borrow(const gkl_fit_t *fit, gk_work_t *spare);
gkl_status_t gk_fit_give_back(const gkl_fit_t *fit, gk_work_t *work, gkl_status_t status);

/* Finds the coefficients of the fit's view. */
gkl_status_t gk_fit_solve(gk_work_t *work, gkl_fit_t *fit, bool one_mask);

/* Writes the fill of some snapshots, taking wild observations for gaps. */
gkl_status_t gk_fit_tame_fill(gk_work_t *work, const gkl_fit_t *fit, int64_t first, int64_t count,
                              double *filled);

/* A fit of one snapshot does not allocate when it is repeated, and an ill-conditioned one takes more scratch
 * than the first may have. This reserves that. */
gkl_status_t gk_reserve_for_lone(gk_work_t *work, const gkl_fit_t *fit);

/* Writes a snapshot's packed M. Collective. */
gkl_status_t gk_fit_matrix(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, double *packed);

/* gk_basis_ridge() for a snapshot; 0 for least squares. */
double gk_ridge(const gkl_fit_t *fit, int64_t snapshot, int64_t mode, double stiffness);

/* Factors a snapshot's equations the careful way. */
gkl_status_t gk_fit_factor(gk_work_t *work, const gkl_fit_t *fit, int64_t snapshot, gk_stable_t *stable);

#endif
