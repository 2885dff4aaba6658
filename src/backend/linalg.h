/* CBLAS and LAPACK, for large blocks outside parallel loops. Matrices are row-major. Each call returns false
 * if it failed, or if a size exceeds the library's integers. */
#ifndef GK_BACKEND_LINALG_H
#define GK_BACKEND_LINALG_H

#include <stdint.h>

/* Beyond this order, the workspace of LAPACK's divide and conquer overflows a 32-bit integer. */
enum { GK_EIGEN_MAX_ORDER = 46000 };

/* A symmetric eigenproblem on its way through the steps of dsyevd. */
typedef struct {
    int64_t order, wanted;
    double *matrix; /* its lower triangle, and then the reflections that made it tridiagonal */
    int64_t stride;
    double *diagonal, *beside, *factors; /* `order` values each; the last go with the reflections */
    double *values;                      /* all of them, rising */
    double *vectors;                     /* of the last `wanted` values, one in each row */
    int64_t vector_stride;
    double *scratch;
} gk_symmetric_t;

/* The doubles of scratch that the steps need, with or without gk_lapack_divide(). */
int64_t gk_lapack_scratch(int64_t order, bool divide);

bool gk_lapack_reduce(const gk_symmetric_t *problem);

/* The values of the tridiagonal matrix. */
bool gk_lapack_values(const gk_symmetric_t *problem);

/* Its vectors, from the values, by inverse iteration. They may come out wrong where values cluster. */
bool gk_lapack_iterate(const gk_symmetric_t *problem);

/* Its values and vectors, by divide and conquer. */
bool gk_lapack_divide(const gk_symmetric_t *problem);

/* Turns its vectors into those of the matrix that gk_lapack_reduce() was given. */
bool gk_lapack_reflect(const gk_symmetric_t *problem);

/* c = a b, where a is square. No rows are padded. */
bool gk_blas_product(int64_t order, int64_t columns, const double *a, const double *b, double *c);

#endif
