/* Cholesky inversion of many small matrices, one in each lane of a vector, on 3 x 3 register blocks. */
#include "kernels/isa.h"

#include <math.h>

enum { B = 3 };

typedef struct {
    vec_t at[B][B];
} block_t;

/* sum[r][c] = the sum over k < depth of p[r * p_row + k * p_step] q[c * q_row + k * q_step] */
GK_INLINE block_t block_product(const vec_t *p, int64_t p_row, int64_t p_step, const vec_t *q, int64_t q_row,
                                int64_t q_step, int64_t depth)
{
    block_t sum = {};
    for (int64_t k = 0; k < depth; k++, p += p_step, q += q_step) {
        GK_UNROLL
        for (int r = 0; r < B; r++) {
            GK_UNROLL
            for (int c = 0; c < B; c++)
                sum.at[r][c] += p[r * p_row] * q[c * q_row];
        }
    }
    return sum;
}

GK_INLINE void invert_root(vec_t *value)
{
    vec_t root;
    GK_UNROLL
    for (int lane = 0; lane < GK_LANES; lane++)
        root[lane] = sqrt((*value)[lane]);
    *value = 1 / root;
}

/* Stores the inverse of the Cholesky factor of a block on the diagonal. */
GK_INLINE void factor_corner(const block_t *t, vec_t *x, int64_t n)
{
    vec_t d0 = t->at[0][0];
    invert_root(&d0);
    const vec_t l10 = t->at[1][0] * d0, l20 = t->at[2][0] * d0;
    vec_t d1 = t->at[1][1] - l10 * l10;
    invert_root(&d1);
    const vec_t l21 = (t->at[2][1] - l20 * l10) * d1;
    vec_t d2 = t->at[2][2] - l20 * l20 - l21 * l21;
    invert_root(&d2);
    x[0] = d0;
    x[n] = -l10 * d0 * d1;
    x[n + 1] = d1;
    x[2 * n] = -(l20 * d0 + l21 * x[n]) * d2;
    x[2 * n + 1] = -l21 * d1 * d2;
    x[2 * n + 2] = d2;
    x[1] = x[2] = x[n + 2] = (vec_t){};
}

/* A = L L'. The blocks on the diagonal are left inverted. */
static void factor(vec_t *a, int64_t n)
{
    for (int64_t j = 0; j < n; j += B) {
        vec_t *corner = a + j * n + j;
        for (int64_t i = j; i < n; i += B) {
            vec_t *here = a + i * n + j;
            block_t t = block_product(a + i * n, n, 1, a + j * n, n, 1, j);
            GK_UNROLL
            for (int r = 0; r < B; r++) {
                GK_UNROLL
                for (int c = 0; c < B; c++)
                    t.at[r][c] = here[r * n + c] - t.at[r][c];
            }
            if (i == j) {
                factor_corner(&t, corner, n);
                continue;
            }
            GK_UNROLL
            for (int r = 0; r < B; r++) {
                here[r * n] = t.at[r][0] * corner[0];
                here[r * n + 1] = t.at[r][0] * corner[n] + t.at[r][1] * corner[n + 1];
                here[r * n + 2] = t.at[r][0] * corner[2 * n] + t.at[r][1] * corner[2 * n + 1] +
                                  t.at[r][2] * corner[2 * n + 2];
            }
        }
    }
}

/* X = inverse of L. */
static void invert_factor(vec_t *a, int64_t n)
{
    for (int64_t i = B; i < n; i += B) {
        const vec_t *corner = a + i * n + i;
        for (int64_t j = 0; j < i; j += B) {
            vec_t *here = a + i * n + j;
            const block_t t = block_product(here, n, 1, a + j * n + j, 1, n, i - j);
            GK_UNROLL
            for (int c = 0; c < B; c++) {
                here[c] = -corner[0] * t.at[0][c];
                here[n + c] = -(corner[n] * t.at[0][c] + corner[n + 1] * t.at[1][c]);
                here[2 * n + c] = -(corner[2 * n] * t.at[0][c] + corner[2 * n + 1] * t.at[1][c] +
                                    corner[2 * n + 2] * t.at[2][c]);
            }
        }
    }
}

/* x = X' X x, which is more accurate than a product with the finished inverse. */
static void apply(const vec_t *a, int64_t n, vec_t *x, vec_t *between)
{
    for (int64_t i = 0; i < n; i += B) {
        const block_t t = block_product(a + i * n, n, 1, x, 0, 1, i + B);
        for (int r = 0; r < B; r++)
            between[i + r] = t.at[r][0];
    }
    for (int64_t j = 0; j < n; j += B) {
        const block_t t = block_product(a + j * n + j, 1, n, between + j, 0, 1, n - j);
        for (int r = 0; r < B; r++)
            x[j + r] = t.at[r][0];
    }
}

/* A = scale X' X + outer x x'. */
static void square(vec_t *a, int64_t n, double scale, double outer, const vec_t *x)
{
    for (int64_t i = 0; i < n; i += B) {
        for (int64_t j = 0; j <= i; j += B) {
            const block_t t = block_product(a + i * n + i, 1, n, a + i * n + j, 1, n, n - i);
            GK_UNROLL
            for (int r = 0; r < B; r++) {
                GK_UNROLL
                for (int c = 0; c < B; c++)
                    a[(i + r) * n + j + c] = scale * t.at[r][c] + outer * x[i + r] * x[j + c];
            }
        }
    }
}

GK_INLINE void gather(double *const *from, int64_t offset, int64_t count, vec_t *to)
{
    for (int64_t j = 0; j < count; j++) {
        vec_t value;
        GK_UNROLL
        for (int lane = 0; lane < GK_LANES; lane++)
            value[lane] = from[lane][offset + j];
        to[j] = value;
    }
}

GK_INLINE void scatter(const vec_t *from, int64_t count, double *const *to, int64_t offset)
{
    for (int64_t j = 0; j < count; j++) {
        const vec_t value = from[j];
        GK_UNROLL
        for (int lane = 0; lane < GK_LANES; lane++)
            to[lane][offset + j] = value[lane];
    }
}

void GK_KERNEL(solve)(const gk_systems_t *systems, double *scratch)
{
    const int64_t order = systems->order, n = (order + B - 1) / B * B;
    vec_t *a = (vec_t *)scratch, *x = a + n * n;
    double *matrices[GK_LANES], *vectors[GK_LANES];
    for (int lane = 0; lane < GK_LANES; lane++) { /* spare lanes repeat the first system */
        matrices[lane] = systems->matrices[lane < systems->count ? lane : 0];
        vectors[lane] = systems->vectors[lane < systems->count ? lane : 0];
    }
    for (int64_t i = 0; i < order; i++) {
        gather(matrices, gk_packed(i), i + 1, a + i * n);
        for (int64_t j = i + 1; j % B != 0; j++)
            a[i * n + j] = (vec_t){};
    }
    gather(vectors, 0, order, x);
    for (int64_t i = order; i < n; i++) { /* the identity pads to whole blocks */
        for (int64_t j = 0; j < n; j++)
            a[i * n + j] = (vec_t){} + (double)(i == j);
        x[i] = (vec_t){};
    }

    factor(a, n);
    invert_factor(a, n);
    apply(a, n, x, x + n);
    square(a, n, systems->scale, systems->moments, x);

    for (int64_t i = 0; i < order; i++)
        scatter(a + i * n, i + 1, matrices, gk_packed(i));
    scatter(x, order, vectors, 0);
}
