/* Smoothing on grids, all channels of a cell at once. */
#include "kernels/isa.h"

typedef float cell_t __attribute__((vector_size(sizeof(gk_cell_t)), aligned(4), may_alias));

/* Writes regular outputs from `j` on, stops at `end` or just before it, and returns the next. */
GK_INLINE int64_t filter_inside(const cell_t *from, gk_pass_t p, int64_t j, int64_t end, cell_t *to)
{
    const cell_t *x = from + (p.taps[j].at[1] - p.origin);
    if (p.motion == GK_UP) {
        for (; j + 2 <= end; j += 2, x++, to += 2) {
            const cell_t here = x[0], next = x[1];
            to[0] = here;
            to[1] = 0.5F * here + 0.5F * next;
        }
    } else if (p.motion == GK_DOWN) {
        for (; j < end; j++, x += 2)
            *to++ = 0.25F * (x[-1] + x[1]) + 0.5F * x[0];
    } else {
        for (cell_t before = x[-1], here = x[0]; j < end; j++) {
            const cell_t next = *++x;
            *to++ = 0.25F * (before + next) + 0.5F * here;
            before = here;
            here = next;
        }
    }
    return j;
}

void GK_KERNEL(filter)(const gk_cell_t *in, int64_t outer, const gk_pass_t *pass, int64_t inner,
                       gk_cell_t *out)
{
    const gk_pass_t p = *pass;
    const int64_t inside_end = p.end < p.outputs - 2 ? p.end : p.outputs - 2;
    for (int64_t o = 0; o < outer; o++) {
        const cell_t *from = (const cell_t *)in + o * p.inputs * inner;
        for (int64_t j = p.first; j < p.end;) {
            cell_t *to = (cell_t *)out + (o * (p.end - p.first) + j - p.first) * inner;
            if (inner == 1 && j >= 2 && j + 2 <= inside_end && (p.motion != GK_UP || j % 2 == 0)) {
                j = filter_inside(from, p, j, inside_end, to);
                continue;
            }
            const gk_taps_t t = p.taps[j++];
            const cell_t *a = from + (t.at[0] - p.origin) * inner, *b = from + (t.at[1] - p.origin) * inner,
                         *c = from + (t.at[2] - p.origin) * inner;
            for (int64_t i = 0; i < inner; i++)
                to[i] = (t.weight[0] * a[i] + t.weight[2] * c[i]) + t.weight[1] * b[i];
        }
    }
}

void GK_KERNEL(average)(const float *const *fields, const float *weights, int count, float doubt,
                        int64_t length, float *out)
{
    typedef float floats_t __attribute__((vector_size(GK_LANES > 2 ? 32 : 16), aligned(4), may_alias));
    typedef int32_t ints_t __attribute__((vector_size(sizeof(floats_t))));
    for (int64_t i = 0; i < length; i += sizeof(floats_t) / sizeof(float)) {
        floats_t sum = {0}, total = sum + doubt;
        for (int j = 0; j < count; j++) {
            const floats_t value = *(const floats_t *)(fields[j] + i), weight = weights[j] + (floats_t){0};
            const ints_t known = value == value; /* NOLINT(misc-redundant-expression) */
            sum += weight * (floats_t)((ints_t)value & known);
            total += (floats_t)((ints_t)weight & known);
        }
        *(floats_t *)(out + i) = sum / total;
    }
}

void GK_KERNEL(pull)(const gk_cell_t *sums, int64_t count, float trust, float level, gk_cell_t *guess)
{
    const cell_t factor = {level, 1, 1, 1, 1, 1, 1, 1}, *from = (const cell_t *)sums;
    cell_t *to = (cell_t *)guess;
    for (int64_t i = 0; i < count; i++)
        to[i] = (factor * from[i] + trust * to[i]) / (sums[i].channel[0] + trust);
}

void GK_KERNEL(weigh)(const gk_cell_t *cells, const int64_t *at, const float *positions, int64_t count,
                      const gk_cell_t *weights, float *totals)
{
    typedef float half_t __attribute__((vector_size(sizeof(gk_cell_t) / 2)));
    for (int64_t j = 0; j < count; j++) {
        const int knot = (int)positions[j];
        const cell_t *around = (const cell_t *)weights + knot;
        const cell_t t = (around[0] + (positions[j] - (float)knot) * (around[1] - around[0])) *
                         ((const cell_t *)cells)[at[j]];
        const half_t sum = (half_t){t[0], t[1], t[2], t[3]} + (half_t){t[4], t[5], t[6], t[7]};
        totals[j] += (sum[0] + sum[2]) + (sum[1] + sum[3]);
    }
}
