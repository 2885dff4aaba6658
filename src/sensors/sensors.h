#ifndef GK_SENSORS_SENSORS_H
#define GK_SENSORS_SENSORS_H

#include "basis/basis.h"

/* Refuses positions that are outside the snapshot, on land, or given twice. */
gkl_status_t gk_check_positions(gk_work_t *work, const gkl_basis_t *basis, const int64_t *positions,
                                int64_t count);

#endif
