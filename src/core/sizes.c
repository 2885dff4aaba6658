#include "core/sizes.h"

#include <math.h>

gkl_status_t gk_check_block(int64_t snapshots, int64_t pixels, int64_t snapshot_stride, int64_t pixel_stride)
{
    /* Leaves room to multiply any count of cells by the few hundred bytes kept for each. */
    const double limit = fmin(0x1p48, (double)(PTRDIFF_MAX / 8));
    if (snapshots < 0 || pixels < 0)
        return GK_FAIL(GKL_ERROR_SIZE,
                       "sizes cannot be negative: %" PRId64 " snapshots of %" PRId64 " pixels", snapshots,
                       pixels);
    if (fmax((double)snapshots, 1) * fmax((double)pixels, 1) > limit)
        return GK_FAIL(GKL_ERROR_SIZE,
                       "%" PRId64 " snapshots of %" PRId64 " pixels overflow the address space", snapshots,
                       pixels);
    if (fabs((double)snapshot_stride * (double)snapshots) + fabs((double)pixel_stride * (double)pixels) >
        2 * limit)
        return GK_FAIL(GKL_ERROR_SIZE, "strides %" PRId64 " and %" PRId64 " overflow the address space",
                       snapshot_stride, pixel_stride);
    return GKL_OK;
}

gkl_status_t gk_check_range(int64_t first, int64_t count, int64_t snapshots)
{
    if (first < 0 || count < 0 || first > snapshots || count > snapshots - first)
        return GK_FAIL(GKL_ERROR_ARGUMENT,
                       "%" PRId64 " snapshots from %" PRId64 " on do not lie within %" PRId64, count, first,
                       snapshots);
    return GKL_OK;
}
