/* Smoothing on grids, all channels of a cell at once. */
#include "kernels/isa.h"

#include <stddef.h>

typedef float cell_t __attribute__((vector_size(sizeof(gk_cell_t)), aligned(4), may_alias));

/* Three rows, and their weights in one. */
typedef struct {
    const cell_t *a, *b, *c;
    float weight[3];
} mix_t;

GK_INLINE mix_t mix_of(const gk_cell_t *in, const gk_taps_t *taps, int64_t origin, int64_t length)
{
    const cell_t *rows = (const cell_t *)in;
    return (mix_t){rows + (taps->at[0] - origin) * length,
                   rows + (taps->at[1] - origin) * length,
                   rows + (taps->at[2] - origin) * length,
                   {taps->weight[0], taps->weight[1], taps->weight[2]}};
}

#define MIXED(m, i) (((m).weight[0] * (m).a[i] + (m).weight[2] * (m).c[i]) + (m).weight[1] * (m).b[i])

void GK_KERNEL(mix)(const gk_cell_t *in, const gk_taps_t *taps, int64_t origin, int64_t length,
                    gk_cell_t *out)
{
    const mix_t m = mix_of(in, taps, origin, length);
    for (int64_t i = 0; i < length; i++)
        ((cell_t *)out)[i] = MIXED(m, i);
}

GK_INLINE void put(cell_t *to, const cell_t *value, const gk_cell_t *sums, float trust, int64_t j,
                   const bool pulled)
{
    const cell_t factor = {0, 1, 1, 1, 1, 1, 1, 1};
    if (pulled)
        to[j] = (factor * ((const cell_t *)sums)[j] + trust * *value) / (sums[j].channel[0] + trust);
    else
        to[j] = *value;
}

GK_INLINE void filter_row(const mix_t m, const gk_pass_t p, const gk_cell_t *sums, float trust, cell_t *to,
                          const bool pulled)
{
    const int64_t inside = (p.end < p.outputs - 2 ? p.end : p.outputs - 2) - p.first;
    for (int64_t j = 0; j < p.end - p.first;) {
        const gk_taps_t *t = p.taps + p.first + j;
        int64_t i = t->at[1] - p.origin;
        cell_t here = MIXED(m, i), value;
        if (p.first + j < 2 || j + 2 > inside || (p.motion == GK_UP && (p.first + j) % 2)) {
            value = (t->weight[0] * MIXED(m, t->at[0] - p.origin) +
                     t->weight[2] * MIXED(m, t->at[2] - p.origin)) +
                    t->weight[1] * here;
            put(to, &value, sums, trust, j++, pulled);
        } else if (p.motion == GK_SMOOTH) {
            for (cell_t before = MIXED(m, i - 1); j < inside; j++, i++) {
                const cell_t next = MIXED(m, i + 1);
                value = 0.25F * (before + next) + 0.5F * here;
                put(to, &value, sums, trust, j, pulled);
                before = here;
                here = next;
            }
        } else if (p.motion == GK_DOWN) {
            for (cell_t before = MIXED(m, i - 1); j < inside; j++, i += 2) {
                const cell_t next = MIXED(m, i + 1);
                value = 0.25F * (before + next) + 0.5F * MIXED(m, i);
                put(to, &value, sums, trust, j, pulled);
                before = next;
            }
        } else {
            for (; j + 2 <= inside; j += 2, i++) {
                const cell_t next = MIXED(m, i + 1);
                value = 0.5F * here + 0.5F * next;
                put(to, &here, sums, trust, j, pulled);
                put(to, &value, sums, trust, j + 1, pulled);
                here = next;
            }
        }
    }
}

void GK_KERNEL(filter)(const gk_cell_t *in, const gk_pass_t *rows, const gk_pass_t *columns,
                       const gk_cell_t *sums, float trust, gk_cell_t *out)
{
    const int64_t length = columns->end - columns->first;
    for (int64_t r = 0; r < rows->end - rows->first; r++) {
        const mix_t m = mix_of(in, rows->taps + rows->first + r, rows->origin, columns->inputs);
        if (sums)
            filter_row(m, *columns, sums + r * length, trust, (cell_t *)out + r * length, true);
        else
            filter_row(m, *columns, NULL, 0, (cell_t *)out + r * length, false);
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
