/* Values on their way in and out. */
#include "kernels/isa.h"

#include <float.h>
#include <math.h>

uint64_t GK_KERNEL(classify)(const double *values, double *largest)
{
    ivec_t bit, bits = {0};
    vec_t top[2] = {0};
    for (int lane = 0; lane < GK_LANES; lane++)
        bit[lane] = INT64_C(1) << lane;
    GK_UNROLL
    for (int v = 0; v < 64 / GK_LANES; v++) {
        const ivec_t size = (ivec_t)((const vec_t *)values)[v] & INT64_MAX;
        const ivec_t above = (vec_t)size > top[v & 1];
        top[v & 1] = (vec_t)((size & above) | ((ivec_t)top[v & 1] & ~above));
        bits |= ((vec_t)size >= 0) & bit;
        bit <<= GK_LANES;
    }
    uint64_t found = 0;
    double most = *largest;
    for (int lane = 0; lane < GK_LANES; lane++) {
        found |= (uint64_t)bits[lane];
        most = top[0][lane] > most ? top[0][lane] : most;
        most = top[1][lane] > most ? top[1][lane] : most;
    }
    *largest = most;
    return found;
}

bool GK_KERNEL(store)(const double *values, int64_t count, void *out, bool as_float)
{
    int64_t overflows = 0;
    if (as_float) {
        for (int64_t i = 0; i < count; i++) {
            ((float *)out)[i] = (float)values[i];
            overflows += fabs(values[i]) > FLT_MAX;
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            ((double *)out)[i] = values[i];
            overflows += fabs(values[i]) > DBL_MAX;
        }
    }
    return overflows == 0;
}
