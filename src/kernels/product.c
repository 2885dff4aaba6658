/* Dense products on register tiles that read their operands in place. */
#include "kernels/isa.h"

#include <math.h>

/* A tile must leave a register to spare: with none, compilers spill a sum and the product halves in speed. */
enum {
    DEPTH = 128,                    /* of one sweep, so that a strip of b stays in the first cache */
    WIDEST = GK_LANES == 8 ? 3 : 2, /* vectors of a tile */
    TALL = GK_LANES == 8 ? 8 : 6    /* rows of a tile more than one vector wide */
};

GK_INLINE void tile(const gk_product_t *p, int64_t row, int64_t column, const int rows, const int vectors)
{
    const int64_t a_row = p->a_row, a_column = p->a_column, b_row = p->b_row, c_row = p->c_row;
    const double *a = p->a + row * a_row, *b = p->b + column;
    vec_t sum[8][3];
    GK_UNROLL
    for (int r = 0; r < rows; r++) {
        __builtin_prefetch(p->c + (row + r) * c_row + column + (int64_t)vectors * GK_LANES - 1, 1);
        GK_UNROLL
        for (int v = 0; v < vectors; v++)
            sum[r][v] = (vec_t){};
    }
    for (int64_t left = p->k; left > 0; left--, a += a_column, b += b_row) {
        GK_UNROLL
        for (int r = 0; r < rows; r++) {
            GK_UNROLL
            for (int v = 0; v < vectors; v++)
                sum[r][v] += a[r * a_row] * ((const vec_t *)b)[v];
        }
    }
    const bool add = p->store != GK_SET;
    double *c = p->c + row * c_row + column;
    GK_UNROLL
    for (int r = 0; r < rows; r++, c += c_row) {
        GK_UNROLL
        for (int v = 0; v < vectors; v++) {
            if (add)
                ((vec_t *)c)[v] += sum[r][v];
            else
                ((vec_t *)c)[v] = sum[r][v];
        }
    }
}

GK_INLINE void fetch(gk_fetch_t *f, int64_t bytes)
{
    while (bytes > 0 && f->rows > 0) {
        const int64_t end = f->done + bytes < f->bytes ? f->done + bytes : f->bytes;
        int64_t at = f->done;
        for (; at < end; at += 64)
            __builtin_prefetch(f->row + at, 0, 2);
        bytes -= at - f->done;
        f->done = at < f->bytes ? at : 0;
        if (at >= f->bytes && --f->rows > 0)
            f->row += f->stride;
    }
}

GK_INLINE void strip(const gk_product_t *p, int64_t column, const int rows, const int vectors)
{
    int64_t row = p->store == GK_ADD_LOWER ? column : 0;
    const int64_t share =
        p->ahead ? (int64_t)(p->ahead->pace * (double)(p->k * rows * vectors * GK_LANES)) + 1 : 0;
    for (; row + rows <= p->m; row += rows) {
        if (share)
            fetch(p->ahead, share);
        tile(p, row, column, rows, vectors);
    }
    if (rows > 4 && row + 4 <= p->m) {
        tile(p, row, column, 4, vectors);
        row += 4;
    }
    if (row + 2 <= p->m) {
        tile(p, row, column, 2, vectors);
        row += 2;
    }
    if (row < p->m)
        tile(p, row, column, 1, vectors);
}

GK_INLINE void sweep(const gk_product_t *p)
{
    for (int64_t column = 0; column < p->n;) {
        const int64_t left = (p->n - column + GK_LANES - 1) / GK_LANES;
        const int64_t vectors = left == 4 ? 2 : left < WIDEST ? left : WIDEST;
        if (vectors == 3)
            strip(p, column, TALL, 3);
        else if (vectors == 2)
            strip(p, column, TALL, 2);
        else
            strip(p, column, 8, 1);
        column += vectors * GK_LANES;
    }
}

void GK_KERNEL(product)(const gk_product_t *product)
{
    gk_product_t part = *product;
    for (int64_t left = product->k;; left -= DEPTH) {
        part.k = left < DEPTH ? left : DEPTH;
        sweep(&part);
        if (left <= DEPTH)
            return;
        part.a += DEPTH * part.a_column;
        part.b += DEPTH * part.b_row;
        if (part.store == GK_SET)
            part.store = GK_ADD;
    }
}

GK_INLINE void dot_rows(const double *rows, int64_t stride, const double *vectors, int64_t step, double *out,
                        const int count)
{
    vec_t sum[4] = {};
    for (int64_t k = 0; k < stride; k += GK_LANES) {
        GK_UNROLL
        for (int r = 0; r < count; r++)
            sum[r] += *(const vec_t *)(rows + r * stride + k) * *(const vec_t *)(vectors + r * step + k);
    }
    GK_UNROLL
    for (int r = 0; r < count; r++) {
        typedef double pair_t __attribute__((vector_size(16)));
        pair_t total = {sum[r][0], sum[r][1]};
        GK_UNROLL
        for (int lane = 2; lane < GK_LANES; lane += 2)
            total += (pair_t){sum[r][lane], sum[r][lane + 1]};
        out[r] = total[0] + total[1];
    }
}

void GK_KERNEL(dots)(int64_t count, const double *rows, int64_t stride, const double *vectors, int64_t step,
                     double *out)
{
    int64_t i = 0;
    for (; i + 4 <= count; i += 4)
        dot_rows(rows + i * stride, stride, vectors + i * step, step, out + i, 4);
    for (; i < count; i++)
        dot_rows(rows + i * stride, stride, vectors + i * step, step, out + i, 1);
}

void GK_KERNEL(gather)(int64_t count, const int64_t *picked, const double *rows, int64_t stride,
                       const double *weights, double *out)
{
    for (int64_t j = 0; j < count; j++, out += stride) {
        const double *row = rows + picked[j] * stride;
        const double factor = weights && weights[picked[j]] != 1 ? sqrt(weights[picked[j]]) : 1;
        for (int64_t k = 0; k < stride; k += GK_LANES)
            *(vec_t *)(out + k) = factor * *(const vec_t *)(row + k);
    }
}

void GK_KERNEL(transpose)(int64_t rows, int64_t columns, const double *in, int64_t in_row, double *out,
                          int64_t out_row)
{
    typedef double pair_t __attribute__((vector_size(16), aligned(8), may_alias));
    int64_t i = 0;
    for (; i + GK_PAD <= rows; i += GK_PAD) {
        int64_t j = 0;
        for (; j + 2 <= columns; j += 2) {
            GK_UNROLL
            for (int r = 0; r < GK_PAD; r += 2) {
                const pair_t a = *(const pair_t *)(in + (i + r) * in_row + j),
                             b = *(const pair_t *)(in + (i + r + 1) * in_row + j);
                *(pair_t *)(out + j * out_row + i + r) = (pair_t){a[0], b[0]};
                *(pair_t *)(out + (j + 1) * out_row + i + r) = (pair_t){a[1], b[1]};
            }
        }
        for (int r = 0; r < GK_PAD && j < columns; r++)
            out[j * out_row + i + r] = in[(i + r) * in_row + j];
    }
    for (; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            out[j * out_row + i] = in[i * in_row + j];
}
