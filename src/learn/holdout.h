/* Choosing the observations to validate on. */
#ifndef GK_LEARN_HOLDOUT_H
#define GK_LEARN_HOLDOUT_H

#include "core/ensemble.h"

/* Whether a gap is much likelier beside another. */
gkl_status_t gk_is_clouded(gk_work_t *work, const gkl_ensemble_t *ensemble, bool *clouded);

/* Makes, in the arena, the ensemble's mask less the validation points. Every pixel keeps an observation. */
gkl_status_t gk_hold_out(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                         gk_bits_t *visible);

/* Runs of snapshots that stand in for new ones. */
typedef struct {
    gk_bits_t others; /* the ensemble's mask without them */
    gk_bits_t known,
        visible; /* their observations at pixels that the others see; those, less borrowed gaps */
} gk_runs_t;

/* One round for a long series, two for a short one; 0 if there are too few to spare any. */
int64_t gk_run_rounds(int64_t snapshots);

/* Makes, in the arena, the masks of one round. The runs are the two ends of the series, both at once or in
 * turn, and a few single snapshots between them. */
gkl_status_t gk_hold_out_runs(gk_work_t *work, const gkl_ensemble_t *ensemble, int64_t seed, int64_t round,
                              gk_runs_t *runs);

#endif
