/* The product of X X' with a block of vectors, in one pass over the data. */
#ifndef GK_CORE_SCATTER_H
#define GK_CORE_SCATTER_H

#include "core/view.h"

/* How much of a panel each thread holds. A long one is loaded twice instead. */
static inline int64_t gk_scatter_rows(int64_t snapshots)
{
    return snapshots <= 8192 ? snapshots : GK_TILE_ROWS;
}

/* out = X X' in, summed over processes; with `single`, in single precision. `in` has a multiple of 16
 * columns, and `out` has its shape and stride. */
gkl_status_t gk_scatter(gk_work_t *work, const gk_view_t *view, gk_matrix_t in, bool single, double *out);

#endif
