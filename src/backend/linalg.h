/* CBLAS and LAPACK, for large blocks outside parallel loops. Matrices are row-major. */
#ifndef GK_BACKEND_LINALG_H
#define GK_BACKEND_LINALG_H

#include <stdbool.h>
#include <stdint.h>

/* Beyond this order, the workspace of LAPACK's divide and conquer overflows a 32-bit integer. */
enum { GK_EIGEN_MAX_ORDER = 46000 };

/* The doubles of scratch that gk_lapack_eigen() needs. */
int64_t gk_lapack_eigen_scratch(int64_t order, int64_t wanted);

/* All eigenvalues, falling, of the finite symmetric matrix whose lower triangle is given and is destroyed;
 * and the first `wanted` eigenvectors, one in each row of `vectors` (wanted x order). */
bool gk_lapack_eigen(int64_t order, double *matrix, int64_t stride, double *values, int64_t wanted,
                     double *vectors, double *scratch);

/* c = alpha op(a) op(b) + beta c, where c is m x n. False if a size exceeds the BLAS's integers. */
bool gk_blas_product(bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k, double alpha,
                     const double *a, int64_t a_stride, const double *b, int64_t b_stride, double beta,
                     double *c, int64_t c_stride);

#endif
