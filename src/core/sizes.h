/* Arithmetic and checks on sizes. */
#ifndef GK_CORE_SIZES_H
#define GK_CORE_SIZES_H

#include "core/status.h"

#include <string.h>

static inline int64_t gk_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gk_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* How many blocks of `size` cover `count`. */
static inline int64_t gk_blocks(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline void gk_copy(double *to, const double *from, int64_t count)
{
    if (count > 0)
        memcpy(to, from, (size_t)count * sizeof(double));
}

static inline void gk_zero(double *values, int64_t count)
{
    if (count > 0)
        memset(values, 0, (size_t)count * sizeof(double));
}

static inline void gk_add(double *to, const double *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] += from[i];
}

static inline double gk_dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Orders doubles for qsort() and bsearch(). */
static inline int gk_rising(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Refuses negative sizes, and a block whose cells or reach cannot be addressed. */
gkl_status_t gk_check_block(int64_t snapshots, int64_t pixels, int64_t snapshot_stride, int64_t pixel_stride);

/* Refuses a range that does not lie within `snapshots`. */
gkl_status_t gk_check_range(int64_t first, int64_t count, int64_t snapshots);

#endif
