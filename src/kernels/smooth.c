/* Smoothing on grids, all channels of a cell at once. */
#include "kernels/cells.h"

/* Three rows, the weights of the outer two as shares of the middle one's, and that weight. */
typedef struct {
    const cell_t *a, *b, *c;
    float before, after, scale;
} mix_t;

GK_INLINE mix_t mix_of(const gk_cell_t *in, const gk_taps_t *taps, int64_t length)
{
    const cell_t *rows = (const cell_t *)in;
    return (mix_t){rows + taps->at[0] * length,
                   rows + taps->at[1] * length,
                   rows + taps->at[2] * length,
                   taps->before,
                   taps->after,
                   taps->middle};
}

#define MIXED(m, i) ((m).before * (m).a[i] + ((m).after * (m).c[i] + (m).b[i]))

void GK_KERNEL(mix)(const gk_cell_t *in, const gk_taps_t *taps, int64_t length, gk_cell_t *out)
{
    const mix_t m = mix_of(in, taps, length);
    for (int64_t i = 0; i < length; i++)
        ((cell_t *)out)[i] = m.scale * MIXED(m, i);
}

enum { PLAIN, PULLED, PINNED };

/* The scale joins factors that are the same for every cell. */
GK_INLINE void put(cell_t *to, const cell_t *value, float scale, const gk_finish_t *f, int64_t j,
                   const int steps)
{
    if (steps == PLAIN) {
        to[j] = scale * *value;
        return;
    }
    const cell_t sum = ((const cell_t *)f->sums)[j], weight = f->sums[j].channel[0] - (cell_t){};
    const cell_t fields = scale * (cell_t){0, 1, 1, 1, 1, 1, 1, 1};
    if (steps == PULLED)
        to[j] = (sum + f->trust * scale * *value) / (weight + f->trust);
    else
        to[j] = sum + (fields - fields * weight) * *value;
}

GK_INLINE void filter_row(const mix_t m, const gk_pass_t p, const gk_finish_t finish, cell_t *to,
                          const int steps)
{
    const int64_t inside = (p.end < p.outputs - 1 ? p.end : p.outputs - 1) - p.first;
    for (int64_t j = 0; j < p.end - p.first;) {
        const gk_taps_t *t = p.taps + p.first + j;
        int64_t i = t->at[1];
        cell_t here = MIXED(m, i), value;
        if (p.first + j < 1 || j + 2 > inside || (p.motion == GK_UP && (p.first + j) % 2)) {
            value = t->before * MIXED(m, t->at[0]) + (t->after * MIXED(m, t->at[2]) + here);
            put(to, &value, m.scale * t->middle, &finish, j++, steps);
        } else if (p.motion == GK_SMOOTH) {
            for (cell_t pair = MIXED(m, i - 1) + here; j < inside; j++, i++) {
                const cell_t next = MIXED(m, i + 1);
                value = pair + (here + next);
                put(to, &value, m.scale / 4, &finish, j, steps);
                pair = here + next;
                here = next;
            }
        } else if (p.motion == GK_DOWN) {
            for (cell_t before = MIXED(m, i - 1); j < inside; j++, i += 2) {
                const cell_t next = MIXED(m, i + 1);
                value = 0.5F * (before + next) + MIXED(m, i);
                put(to, &value, m.scale / 2, &finish, j, steps);
                before = next;
            }
        } else {
            for (; j + 2 <= inside; j += 2, i++) {
                const cell_t next = MIXED(m, i + 1);
                value = here + next;
                put(to, &here, m.scale, &finish, j, steps);
                put(to, &value, m.scale / 2, &finish, j + 1, steps);
                here = next;
            }
        }
    }
}

void GK_KERNEL(filter)(const gk_cell_t *in, const gk_pass_t *rows, const gk_pass_t *columns,
                       const gk_finish_t *finish, gk_cell_t *out)
{
    const int64_t length = columns->end - columns->first;
    for (int64_t r = 0; r < rows->end - rows->first; r++) {
        const mix_t m = mix_of(in, rows->taps + rows->first + r, columns->inputs);
        const gk_finish_t f = {finish->sums ? finish->sums + r * length : nullptr, finish->trust};
        cell_t *to = (cell_t *)out + r * length;
        if (!f.sums)
            filter_row(m, *columns, f, to, PLAIN);
        else if (f.trust > 0)
            filter_row(m, *columns, f, to, PULLED);
        else
            filter_row(m, *columns, f, to, PINNED);
    }
}

void GK_KERNEL(average)(const float *const *fields, const float *weights, int count, float doubt,
                        int64_t length, float *out, float *totals)
{
    typedef float floats_t __attribute__((vector_size(GK_LANES > 2 ? 32 : 16), aligned(4), may_alias));
    typedef int32_t ints_t __attribute__((vector_size(sizeof(floats_t))));
    for (int64_t i = 0; i < length; i += sizeof(floats_t) / sizeof(float)) {
        floats_t sum = {}, total = {};
        for (int j = 0; j < count; j++) {
            const floats_t value = *(const floats_t *)(fields[j] + i), weight = weights[j] + (floats_t){};
            const ints_t known = value == value; /* NOLINT(misc-redundant-expression) */
            sum += weight * (floats_t)((ints_t)value & known);
            total += (floats_t)((ints_t)weight & known);
        }
        *(floats_t *)(out + i) = sum / (total + doubt);
        *(floats_t *)(totals + i) = total;
    }
}

void GK_KERNEL(pull)(const gk_cell_t *sums, int64_t count, float trust, float level, const gk_cell_t *guess,
                     gk_cell_t *out)
{
    const cell_t factor = {level, 1, 1, 1, 1, 1, 1, 1}, *from = (const cell_t *)sums;
    const cell_t trusts = {0.5F, trust, trust, trust, trust, trust, trust, trust};
    for (int64_t i = 0; i < count; i++)
        ((cell_t *)out)[i] =
            (factor * from[i] + trusts * ((const cell_t *)guess)[i]) / (sums[i].channel[0] + trusts);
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
