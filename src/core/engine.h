/* The engine: for many masks, sum symmetric matrices over the rows that each mask names, and then solve. */
#ifndef GK_CORE_ENGINE_H
#define GK_CORE_ENGINE_H

#include "core/view.h"

/* Sets or adds to sums[j], a packed matrix, the terms that mask j names among its `rows` bits from `first`
 * on, which is a multiple of 64. Term 0 goes with bit `first`. Rounding errors are relative to the sum of all
 * the terms. */
gkl_status_t gk_masked_sums(gk_work_t *work, gk_bits_t masks, int64_t count, int64_t first, int64_t rows,
                            gk_terms_t terms, gk_store_t store, double *sums);

/* `count` systems, laid out at fixed strides. See gk_systems_t. */
typedef struct {
    int64_t count, order;
    double *matrices;
    int64_t matrix_stride;
    gk_matrix_t vectors;
    double scale;
    bool moments;
    /* Optional steps around each system's solve, run while it is in the cache. */
    void (*before)(void *context, int64_t system, double *matrix, double *vector);
    void (*after)(void *context, int64_t system, double *matrix, double *vector);
    void *context;
} gk_batch_t;

gkl_status_t gk_solve_batch(gk_work_t *work, const gk_batch_t *batch);

/* Where entry (k, k) of a packed matrix is. */
static inline int64_t gk_diagonal(int64_t k)
{
    return gk_packed(k + 1) - 1;
}

/* Between a packed matrix and a square one. Packing reads the lower triangle; unpacking writes both. */
void gk_pack(gk_matrix_t square, double *packed);
void gk_unpack(const double *packed, gk_matrix_t square);

/* Inverts one packed matrix in place, and solves for `vector`, which may be NULL. */
gkl_status_t gk_invert(gk_work_t *work, int64_t order, double *packed, double *vector);

/* from -= packed matrix * vector */
void gk_subtract_product(const double *packed, int64_t order, const double *vector, double *from);

#endif
