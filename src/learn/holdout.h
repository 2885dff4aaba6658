/* Choosing the observations to validate on. */
#ifndef GK_LEARN_HOLDOUT_H
#define GK_LEARN_HOLDOUT_H

#include "core/ensemble.h"

/* Makes, in the arena, the ensemble's mask less the validation points. Every pixel keeps an observation. */
gkl_status_t gk_hold_out(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                         gk_bits_t *visible);

#endif
