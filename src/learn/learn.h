/* The two ways of learning a basis from a marred ensemble. */
#ifndef GK_LEARN_LEARN_H
#define GK_LEARN_LEARN_H

#include "core/options.h"
#include "fit/fit.h"

/* The caller owns the basis and the fit, even after a failure. The history's arrays are in the work's arena.
 */
enum { GK_MOST_STORED = 1 << 23 }; /* values of a repaired ensemble that the paper's iteration keeps */

typedef struct {
    gkl_basis_t *basis;
    gkl_fit_t *fit;
    gk_history_t history;
} gk_learnt_t;

gkl_status_t gk_learn_paper(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                            const gkl_options_t *options, gk_learnt_t *learnt);

/* Makes no fit. */
gkl_status_t gk_learn_default(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                              const gkl_options_t *options, gk_learnt_t *learnt);

/* Makes a basis from a fit's refined fill, with the fit's basis as its filler. The caller owns `*basis` even
 * after a failure. */
gkl_status_t gk_polish(gk_work_t *work, const gkl_fit_t *fit, gkl_basis_t **basis);

/* Frees the basis and the fit. */
void gk_learnt_clear(gk_learnt_t *learnt);

#endif
