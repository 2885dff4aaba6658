/* The quantity of the paper's table 1. */
#ifndef EXAMPLES_TABLE_1_H
#define EXAMPLES_TABLE_1_H

#include "common.h"

#include <math.h>

enum { TABLE_SHARES = 5 };
static const double table_shares[TABLE_SHARES] = {0.06, 0.25, 0.5, 0.75, 0.95};

/* M's mean diagonal over its mean absolute off-diagonal, divided by sqrt(pT), over ten random masks. */
static inline double normalised_ratio(const gkl_basis_t *basis, int modes, double share, const uint8_t *face)
{
    enum { MASKS = 10, MOST_MODES = 200 };
    static double matrix[MOST_MODES * MOST_MODES];
    gkl_mask_t *mask = nullptr;
    gkl_ensemble_t *ensemble = nullptr;
    gkl_fit_t *fit = nullptr;
    check(gkl_mask_random(MASKS, FACE, share, 2, &mask));
    check(gkl_ensemble_wrap(face, GKL_UINT8, MASKS, FACE, 0, 1, mask, nullptr, &ensemble));
    check(gkl_fit(basis, ensemble, nullptr, &fit));
    double on = 0, off = 0;
    for (int s = 0; s < MASKS; s++) {
        check(gkl_fit_matrix(fit, s, matrix));
        for (int j = 0; j < modes * modes; j++)
            *(j % (modes + 1) == 0 ? &on : &off) += fabs(matrix[j]);
    }
    gkl_fit_free(fit);
    gkl_ensemble_free(ensemble);
    gkl_mask_free(mask);
    return on * (modes - 1) / off / sqrt(share * FACE);
}

#endif
