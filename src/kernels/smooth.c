/* Smoothing on grids, all channels of a cell at once. */
#include "kernels/isa.h"

typedef float cell_t __attribute__((vector_size(sizeof(gk_cell_t)), aligned(4), may_alias));

void GK_KERNEL(filter)(const gk_cell_t *in, int64_t outer, int64_t length, int64_t inner,
                       const gk_taps_t *taps, int64_t outputs, gk_cell_t *out)
{
    const cell_t *from = (const cell_t *)in;
    cell_t *to = (cell_t *)out;
    for (int64_t o = 0; o < outer; o++, from += length * inner) {
        if (inner == 1) {
            for (const gk_taps_t *t = taps; t < taps + outputs; t++)
                *to++ = t->weight[0] * from[t->at[0]] + t->weight[1] * from[t->at[1]] +
                        t->weight[2] * from[t->at[2]];
            continue;
        }
        for (int64_t j = 0; j < outputs; j++) {
            const gk_taps_t t = taps[j];
            const cell_t *a = from + t.at[0] * inner, *b = from + t.at[1] * inner,
                         *c = from + t.at[2] * inner;
            for (int64_t i = 0; i < inner; i++)
                *to++ = t.weight[0] * a[i] + t.weight[1] * b[i] + t.weight[2] * c[i];
        }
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
