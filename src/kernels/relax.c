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

/* The partial sums of the next outputs. */
typedef struct {
    cells_t sum[4];
} delay_t;

/* Where a row's wanted columns start, and the two columns that lie beyond each end of them. */
typedef struct {
    int64_t count, first, beyond[4];
} reach_t;

GK_INLINE column_t mix_rows(const rows_t *r, float bend, const spot_t at, const bool alike)
{
    cells_t far[5], near[3];
    GK_UNROLL
    for (int j = 0; j < 5; j++)
        far[j] = cells_at(r->twice[j], at);
    GK_UNROLL
    for (int j = 0; j < 3; j++)
        near[j] = alike ? far[j + 1] : cells_at(r->once[j], at);
    const cells_t outer = bend * (far[0] + far[4]) + (4 * bend * (far[1] + far[3]) + 6 * bend * far[2]);
    const cells_t once = 2 * near[1] + (near[0] + near[2]);
    return (column_t){outer, 4 * outer + once, 3 * outer + once};
}

/* Returns the stencil two cells before the columns. */
GK_INLINE cells_t feed(delay_t *delay, const column_t column)
{
    const delay_t was = *delay;
    const cells_t odd = was.sum[3] + column.inner, even = was.sum[2] + 2 * column.own;
    if (GK_ABREAST == 1) {
        *delay = (delay_t){{was.sum[1] + column.inner, even, odd, column.outer}};
        return was.sum[0] + column.outer;
    }
    *delay = (delay_t){{even, odd, column.outer, column.inner}};
    return (was.sum[0] + column.outer) + cells_between(was.sum[1], odd);
}

GK_INLINE void put(const rows_t *r, const factors_t *f, const spot_t at, cells_t value, const bool pinned)
{
    const cells_t present = cells_at(r->present, at), fields = fields_at(at);
    const cells_t step = (f->momentum - f->pace) * present - f->momentum * cells_at(r->past, at);
    if (pinned) {
        const cells_t loose = fields - fields * weights_at(r->present, at);
        set_cells(r->out, at, present + loose * (f->pace * f->scale * value + step));
    } else {
        const cells_t share = f->pace / (weights_at(r->sums, at) + f->trust);
        set_cells(r->out, at,
                  (present + step) + share * (cells_at(r->sums, at) + f->trust * f->scale * value));
    }
}

GK_INLINE int64_t column_at(const reach_t *c, int64_t j)
{
    return j < 0 ? c->beyond[j + 2] : j < c->count ? c->first + j : c->beyond[j == c->count ? 2 : 3];
}

GK_INLINE spot_t columns_at(const reach_t *c, int64_t j, int part)
{
    return (spot_t){column_at(c, j), column_at(c, j + 1), false, part};
}

GK_INLINE void relax_row(const rows_t *r, const factors_t *f, const reach_t *c, const int part,
                         const bool pinned, const bool alike)
{
    delay_t delay = {};
    GK_UNROLL
    for (int j = -2; j < 2; j += GK_ABREAST)
        feed(&delay, mix_rows(r, f->bend, columns_at(c, j, part), alike));
    int64_t j = 0;
    for (; j + 2 + GK_ABREAST <= c->count; j += GK_ABREAST) {
        const cells_t value =
            feed(&delay, mix_rows(r, f->bend, (spot_t){c->first + j + 2, 0, true, part}, alike));
        put(r, f, (spot_t){j, 0, true, part}, value, pinned);
    }
    for (; j < c->count; j += GK_ABREAST) {
        const cells_t value = feed(&delay, mix_rows(r, f->bend, columns_at(c, j + 2, part), alike));
        put(r, f, (spot_t){j, j, j + GK_ABREAST <= c->count, part}, value, pinned);
    }
}

GK_INLINE void relax_slab(const gk_sweep_t s, int64_t slab, const bool pinned, const bool alike)
{
    const factors_t f = {(s.tension - 1) / (2 - s.tension) / 16, (2 - s.tension) / 16, s.trust, s.pace,
                         s.momentum};
    const gk_axis_t columns = s.columns;
    const reach_t c = {columns.end - columns.first,
                       gk_beside(columns, columns.first, 0),
                       {gk_beside(columns, columns.first, -2), gk_beside(columns, columns.first, -1),
                        gk_beside(columns, columns.end - 1, 1), gk_beside(columns, columns.end - 1, 2)}};
    const int64_t size = s.rows.length * columns.length, start = gk_beside(s.slabs, slab, 0) * size;
    const cell_t *once = (const cell_t *)(alike ? s.present + start : s.between),
                 *twice = alike ? once : once + size;
    for (int64_t row = s.rows.first; row < s.rows.end; row++) {
        int64_t around[5];
        GK_UNROLL
        for (int j = 0; j < 5; j++)
            around[j] = gk_beside(s.rows, row, j - 2) * columns.length;
        const int64_t at = start + around[2] + c.first;
        const rows_t r = {
            {once + around[1], once + around[2], once + around[3]},
            {twice + around[0], twice + around[1], twice + around[2], twice + around[3], twice + around[4]},
            (const cell_t *)s.sums + slab * size + row * columns.length + columns.first,
            (const cell_t *)s.present + at,
            (const cell_t *)s.past + at,
            (cell_t *)s.out + at};
        GK_UNROLL
        for (int part = 0; part < GK_PARTS; part++)
            relax_row(&r, &f, &c, part, pinned, alike);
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
    const bool alike = s->slabs.apart || s->slabs.length == 1, pinned = s->trust == 0;
    for (int64_t slab = s->slabs.first; slab < s->slabs.end; slab++) {
        if (!alike)
            mix_slabs(s, slab, s->rows.length * s->columns.length);
        if (alike && pinned)
            relax_slab(*s, slab, true, true);
        else if (alike)
            relax_slab(*s, slab, false, true);
        else if (pinned)
            relax_slab(*s, slab, true, false);
        else
            relax_slab(*s, slab, false, false);
    }
}
