/* Factorisations of symmetric matrices. */
#ifndef GK_CORE_EIGEN_H
#define GK_CORE_EIGEN_H

#include "core/view.h"

/* Of a positive semidefinite matrix, from its lower triangle, which is destroyed. Writes all values, falling,
 * and the leading `vectors.columns` vectors as columns. Errors are relative to the largest value. */
gkl_status_t gk_eigen(gk_work_t *work, gk_matrix_t matrix, double *values, gk_matrix_t vectors);

/* By Jacobi rotations, from the lower triangle. Leaves the values, falling, on the diagonal, and applies the
 * same rotations to the first `matrix.columns` rows of `rows`: started as the identity, they end as the
 * vectors. Small values of a graded matrix keep their relative accuracy. Safe in parallel loops. */
void gk_jacobi(gk_matrix_t matrix, gk_matrix_t rows);

/* The largest |a_ij| / sqrt(a_ii a_jj) below the diagonal, among the leading `order` rows. */
double gk_largest_cosine(gk_matrix_t matrix, int64_t order);

/* The Cholesky factor of a covariance, from its lower triangle, and that factor's inverse. Both must start as
 * zeros. A direction with no variance is given a trace of it. */
void gk_cholesky(gk_matrix_t covariance, gk_matrix_t root, gk_matrix_t inverse);

void gk_set_identity(gk_matrix_t square);
void gk_transpose_square(gk_matrix_t square);

#endif
