/* The normal equations of a masked fit, equations 11-14. */
#ifndef GK_FIT_NORMAL_H
#define GK_FIT_NORMAL_H

#include "basis/basis.h"

/* The rows of a least-squares problem. */
typedef struct {
    int64_t pixels, sea_count; /* of this process; of all */
    const uint64_t *sea;
    gk_matrix_t modes;
    const double *weights;
    const double *whole, *reach; /* as in a basis; may be NULL */
    double accuracy;             /* of the modes, relative to their size */
} gk_design_t;

static inline gk_design_t gk_design(const gkl_basis_t *b)
{
    return (gk_design_t){b->pixels,    b->sea_count, b->sea,   b->modes,
                         b->precision, b->whole,     b->reach, b->snapshots > 0 ? 1e-11 : 2e-15};
}

/* Writes the packed M of `count` masks, summed over processes. */
gkl_status_t gk_normal_matrices(gk_work_t *work, gk_design_t design, gk_bits_t masks, int64_t count,
                                double *matrices);

/* Whether the packed inverse of M, plus a ridge if `shrunk`, is accurate enough to be used. */
bool gk_is_sound(const gkl_basis_t *basis, const double *inverse, bool shrunk);

/* Directions V that diagonalise M + diag(ridge) to the accuracy of an SVD of the observed rows. */
typedef struct {
    gk_matrix_t directions; /* one in each column */
    double *values;         /* falling */
    int64_t rank;
    const double *ridge;
} gk_stable_t;

/* `ridge` may be NULL. Unless `scales` is NULL, V is orthogonal after its rows are divided by them, which
 * decides the answer where the matrix is singular. The result comes from the arena. */
gkl_status_t gk_stable_factor(gk_work_t *work, gk_design_t design, const uint64_t *mask, double observed,
                              const double *ridge, const double *scales, gk_stable_t *stable);

/* Writes into zeros the matrix that takes f along the directions to the coefficients: equation 14. */
void gk_stable_back(const gk_stable_t *stable, gk_matrix_t back);

/* Solves for the snapshots of a view of anomalies, which all have the mask that was factored. */
gkl_status_t gk_stable_solve(gk_work_t *work, gk_design_t design, const gk_stable_t *stable, gk_view_t view,
                             gk_matrix_t coefficients);

#endif
