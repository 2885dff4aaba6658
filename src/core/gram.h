/* The Gram matrix of a view X of S snapshots by T pixels, centred in the same sweep. */
#ifndef GK_CORE_GRAM_H
#define GK_CORE_GRAM_H

#include "core/view.h"

/* Writes the lower triangle of X X' if `of_snapshots`, else of X' X, summed over processes. The view has no
 * gaps but land, unless they are repaired. Unless `mean` is NULL, the snapshots' mean is written there and X
 * is taken about it. `gram` needs a spare row. */
gkl_status_t gk_view_gram(gk_work_t *work, gk_view_t view, bool of_snapshots, double *mean, gk_matrix_t gram);

double gk_trace(gk_matrix_t square);

#endif
