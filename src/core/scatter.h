/* The product of X X' with a block of vectors, in one pass over the data. */
#ifndef GK_CORE_SCATTER_H
#define GK_CORE_SCATTER_H

#include "core/view.h"

/* How much of a panel each thread holds. A long one is loaded twice instead. */
static inline int64_t gk_scatter_rows(int64_t snapshots)
{
    return snapshots <= 8192 ? snapshots : GK_TILE_ROWS;
}

/* out = X X' in, summed over processes. `out` has the shape and stride of `in`. */
gkl_status_t gk_scatter(gk_work_t *work, const gk_view_t *view, gk_matrix_t in, double *out);

#endif
