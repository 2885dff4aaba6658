/* The normal equations of a masked fit, equations 11-14. */
#ifndef GK_FIT_NORMAL_H
#define GK_FIT_NORMAL_H

#include "basis/basis.h"

/* The rows of a least-squares problem: modes, each pixel's weight, and their packed M with no gaps. */
typedef struct {
    const gkl_basis_t *basis;
    const double *weights;
    const double *whole; /* may be NULL */
} gk_design_t;

static inline gk_design_t gk_design(const gkl_basis_t *basis)
{
    return (gk_design_t){basis, basis->precision, basis->whole};
}

/* Writes the packed M of `count` masks, summed over processes. */
gkl_status_t gk_normal_matrices(gk_work_t *work, gk_design_t design, gk_bits_t masks, int64_t count,
                                double *matrices);

/* Directions V that diagonalise M + diag(ridge) to the accuracy of an SVD of the observed rows. */
typedef struct {
    gk_matrix_t directions; /* one in each column */
    double *values;         /* falling */
    int64_t rank;
} gk_stable_t;

/* `ridge` may be NULL. Unless `scales` is NULL, V is orthogonal after its rows are divided by them, which
 * decides the answer where the matrix is singular. The result comes from the arena. */
gkl_status_t gk_stable_factor(gk_work_t *work, gk_design_t design, const uint64_t *mask, double observed,
                              const double *ridge, const double *scales, gk_stable_t *stable);

/* Solves for the snapshots of a view of anomalies, which all have the mask that was factored. */
gkl_status_t gk_stable_solve(gk_work_t *work, gk_design_t design, const gk_stable_t *stable, gk_view_t view,
                             gk_matrix_t coefficients);

#endif
