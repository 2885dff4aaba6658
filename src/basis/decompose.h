#ifndef GK_BASIS_DECOMPOSE_H
#define GK_BASIS_DECOMPOSE_H

#include "basis/basis.h"

typedef struct {
    int64_t modes; /* 0 for all */
    double variance;
    bool centre;
    int64_t seed;
    double *eigenvalues; /* NULL, or room for `width` of them, whether or not their modes are kept */
    int64_t width;       /* lowered to the number that is known */
} gk_request_t;

/* Refuses more modes than the ensemble can hold. */
gkl_status_t gk_check_modes(const gkl_ensemble_t *ensemble, int64_t modes);

/* Decomposes a view of the ensemble whose gaps, if any, are repaired. The caller owns `*basis` even after a
 * failure. */
gkl_status_t gk_decompose(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                          gk_request_t *request, gkl_basis_t **basis);

#endif
