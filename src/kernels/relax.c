/* One sweep toward the spline. Its two smoothings make one stencil of 5 x 5 cells, which mixes the rows first
 * and then passes along them through a delay line. */
#include "kernels/cells.h"

/* `once` has three rows and `twice` has five. The others start at the first output. */
typedef struct {
    const cell_t *once[3], *twice[5], *sums, *present, *past;
    cell_t *out;
} rows_t;

typedef struct {
    float bend, scale, trust, pace, momentum;
} factors_t;

/* What some columns add to the outputs two columns away, one away, and their own. */
typedef struct {
    cells_t outer, inner, own;
} column_t;

/* Each holds the last two cells of a partial sum. */
typedef struct {
    cells_t outer[2 / GK_ABREAST], even[2 / GK_ABREAST], inner[2 / GK_ABREAST], odd;
} delay_t;

GK_INLINE void cells_at(cells_t *cells, const cell_t *row, int64_t a, int64_t b, const bool adjacent)
{
    if (adjacent)
        *cells = *(const cells_t *)(row + a);
    else
        *cells = GK_JOINED(row[a], row[b]);
}

GK_INLINE column_t mix_rows(const rows_t *r, float bend, int64_t a, int64_t b, const bool adjacent,
                            const bool alike)
{
    cells_t far[5], near[3];
    GK_UNROLL
    for (int j = 0; j < 5; j++)
        cells_at(far + j, r->twice[j], a, b, adjacent);
    GK_UNROLL
    for (int j = 0; j < 3; j++)
        cells_at(near + j, alike ? r->twice[j + 1] : r->once[j], a, b, adjacent);
    const cells_t outer = bend * (far[0] + far[4]) + (4 * bend * (far[1] + far[3]) + 6 * bend * far[2]);
    const cells_t once = 2 * near[1] + (near[0] + near[2]);
    return (column_t){outer, 4 * outer + once, 3 * outer + once};
}

/* Swaps `cells` for those that were passed two cells earlier. */
GK_INLINE void pass_through(cells_t *line, cells_t *cells)
{
    const cells_t oldest = line[0];
    line[0] = line[2 / GK_ABREAST - 1];
    line[2 / GK_ABREAST - 1] = *cells;
    *cells = oldest;
}

/* Gives the stencil two cells before the columns. */
GK_INLINE void feed(delay_t *delay, const column_t *column, cells_t *out)
{
    cells_t even = column->outer, odd = column->inner;
    pass_through(delay->outer, &even);
    even += 2 * column->own;
    pass_through(delay->even, &even);
    pass_through(delay->inner, &odd);
    odd += column->inner;
    *out = (column->outer + even) + GK_SHIFTED(delay->odd, odd);
    delay->odd = odd;
}

GK_INLINE void put(const rows_t *r, const factors_t *f, int64_t j, const cells_t *value, const bool whole,
                   const bool pinned)
{
    const cells_t fields = GK_JOINED(((cell_t){0, 1, 1, 1, 1, 1, 1, 1}), ((cell_t){0, 1, 1, 1, 1, 1, 1, 1}));
    cells_t present, past, sum, result;
    cells_at(&present, r->present, j, j, whole);
    cells_at(&past, r->past, j, j, whole);
    const cells_t step = (f->momentum - f->pace) * present - f->momentum * past;
    if (pinned) {
        result = present + (fields - fields * GK_WEIGHTS(present)) * (f->pace * f->scale * *value + step);
    } else {
        cells_at(&sum, r->sums, j, j, whole);
        result =
            (present + step) + f->pace * (sum + f->trust * f->scale * *value) / (GK_WEIGHTS(sum) + f->trust);
    }
    if (whole)
        *(cells_t *)(r->out + j) = result;
    else
        r->out[j] = GK_FIRST(result);
}

/* The rows are mixed a step ahead of their use, which shortens the chain of operations that wait. */
GK_INLINE void relax_row(const rows_t r, const factors_t f, const gk_axis_t columns, const bool pinned,
                         const bool alike)
{
    const int64_t count = columns.end - columns.first, place = gk_beside(columns, columns.first, 0);
    delay_t delay = {0};
    column_t column = {0};
    cells_t value;
    for (int64_t j = -4 - GK_ABREAST; j < count; j += GK_ABREAST) {
        for (; j >= 0 && j + 2 + 2 * GK_ABREAST <= count; j += GK_ABREAST) {
            feed(&delay, &column, &value);
            column = mix_rows(&r, f.bend, place + j + 2 + GK_ABREAST, 0, true, alike);
            put(&r, &f, j, &value, true, pinned);
        }
        const int64_t ahead = j + 2 + GK_ABREAST;
        feed(&delay, &column, &value);
        if (ahead >= 0 && ahead + GK_ABREAST <= count)
            column = mix_rows(&r, f.bend, place + ahead, 0, true, alike);
        else if (ahead < count + 2)
            column = mix_rows(&r, f.bend, gk_beside(columns, columns.first, ahead),
                              gk_beside(columns, columns.first, ahead + (ahead <= count)), false, alike);
        if (j >= 0)
            put(&r, &f, j, &value, j + GK_ABREAST <= count, pinned);
    }
}

/* Smooths across the slabs once and twice, into the two slabs of `between`. */
static void mix_slabs(const gk_sweep_t *s, int64_t slab, int64_t size)
{
    const cell_t *in[5];
    for (int j = 0; j < 5; j++)
        in[j] = (const cell_t *)s->present + gk_beside(s->slabs, slab, j - 2) * size;
    cell_t *once = (cell_t *)s->between, *twice = once + size;
    for (int64_t i = 0; i < size; i++) {
        const cell_t outer = in[0][i] + in[4][i], inner = in[1][i] + in[3][i], middle = in[2][i];
        once[i] = inner / 4 + middle / 2;
        twice[i] = outer / 16 + inner / 4 + middle * 0.375F;
    }
}

void GK_KERNEL(relax)(const gk_sweep_t *s)
{
    const factors_t f = {(s->tension - 1) / (2 - s->tension) / 16, (2 - s->tension) / 16, s->trust, s->pace,
                         s->momentum};
    const int64_t length = s->columns.length, size = s->rows.length * length;
    const bool alike = s->slabs.apart || s->slabs.length == 1, pinned = s->trust == 0;
    for (int64_t slab = s->slabs.first; slab < s->slabs.end; slab++) {
        const int64_t start = gk_beside(s->slabs, slab, 0) * size;
        if (!alike)
            mix_slabs(s, slab, size);
        const cell_t *once = (const cell_t *)(alike ? s->present + start : s->between),
                     *twice = alike ? once : once + size;
        for (int64_t row = s->rows.first; row < s->rows.end; row++) {
            const int64_t at =
                start + gk_beside(s->rows, row, 0) * length + gk_beside(s->columns, s->columns.first, 0);
            rows_t r = {.sums = (const cell_t *)s->sums + slab * size + row * length + s->columns.first,
                        (const cell_t *)s->present + at,
                        (const cell_t *)s->past + at,
                        (cell_t *)s->out + at};
            for (int j = 0; j < 5; j++)
                r.twice[j] = twice + gk_beside(s->rows, row, j - 2) * length;
            for (int j = 0; j < 3; j++)
                r.once[j] = once + (r.twice[j + 1] - twice);
            if (alike && pinned)
                relax_row(r, f, s->columns, true, true);
            else if (alike)
                relax_row(r, f, s->columns, false, true);
            else if (pinned)
                relax_row(r, f, s->columns, true, false);
            else
                relax_row(r, f, s->columns, false, false);
        }
    }
}
