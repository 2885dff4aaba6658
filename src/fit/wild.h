/* Wild observations: a stray -999, a slipped decimal point. They stay in the fill as they were given, but no
 * model is fitted to them. */
#ifndef GK_FIT_WILD_H
#define GK_FIT_WILD_H

#include "core/view.h"

/* An observation is wild if it lies beyond its pixel's fence, and neither neighbour in the snapshot comes a
 * quarter as far toward its own. `fences` holds the inverse of their distance from the view's mean, or 0.
 * Tells whether there are any. If so, `tame` is the mask without them; it comes from `arena` unless it has
 * words. */
gkl_status_t gk_tame(gk_work_t *work, gk_view_t view, const double *fences, gk_arena_t *arena,
                     gk_bits_t *tame, bool *found);

#endif
