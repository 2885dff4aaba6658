/* Wild observations: a stray -999, a slipped decimal point. They stay in the fill as they were given, but no
 * model is fitted to them. docs/method.md has the rule. */
#ifndef GK_FIT_WILD_H
#define GK_FIT_WILD_H

#include "core/layout.h"
#include "core/view.h"

/* Whether files commonly write this for a missing value. */
bool gk_is_code(double value);

/* Tells whether this process has any. If so, `tame` is the mask without them; it comes from `arena` unless it
 * has words. `fence_gains` load a value that is on its pixel's fence as 1 or -1. Collective. */
gkl_status_t gk_tame(gk_work_t *work, gk_view_t view, const gk_layout_t *layout, const double *fence_gains,
                     gk_arena_t *arena, gk_bits_t *tame, bool *found);

#endif
