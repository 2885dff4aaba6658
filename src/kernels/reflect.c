/* Householder's reduction of a symmetric matrix that fits the cache. One sweep over the triangle applies a
 * step's update and forms the next step's product, where a blocked reduction makes two. */
#include "kernels/isa.h"

#include <math.h>
#include <string.h>

GK_INLINE double total(vec_t parts)
{
    double sum = parts[0];
    GK_UNROLL
    for (int lane = 1; lane < GK_LANES; lane++)
        sum += parts[lane];
    return sum;
}

/* A -= v w' + w v', and then p += A u, over the leading `rows` rows. Blocks on the diagonal are whole. */
static void update_and_multiply(double *matrix, int64_t stride, int64_t rows, const double *v,
                                const double *w, const double *u, double *p)
{
    for (int64_t r = 0; r < rows; r += 2) {
        vec_t *a = (vec_t *)(matrix + r * stride), *b = (vec_t *)(matrix + (r + 1) * stride);
        const double va = v[r], vb = v[r + 1], wa = w[r], wb = w[r + 1], ua = u[r], ub = u[r + 1];
        const int64_t corner = r / GK_LANES;
        vec_t sum_a = {}, sum_b = {};
        for (int64_t j = corner; j >= 0; j--) {
            const vec_t vj = ((const vec_t *)v)[j], wj = ((const vec_t *)w)[j], uj = ((const vec_t *)u)[j];
            const vec_t x = a[j] - va * wj - wa * vj, y = b[j] - vb * wj - wb * vj;
            a[j] = x;
            b[j] = y;
            sum_a += x * uj;
            sum_b += y * uj;
            if (j < corner)
                ((vec_t *)p)[j] = ((vec_t *)p)[j] + ua * x + ub * y;
        }
        p[r] = total(sum_a);
        p[r + 1] = total(sum_b);
    }
}

static double dot(const double *a, const double *b, int64_t count)
{
    vec_t sum = {};
    for (int64_t j = 0; j < count; j += GK_LANES)
        sum += *(const vec_t *)(a + j) * *(const vec_t *)(b + j);
    return total(sum);
}

void GK_KERNEL(reduce)(int64_t order, double *matrix, int64_t stride, double *diagonal, double *beside,
                       double *scratch)
{
    const int64_t width = gk_padded(order);
    double *v = scratch, *w = v + width, *u = w + width, *p = u + width;
    memset(scratch, 0, 4 * (size_t)width * sizeof(double));
    for (int64_t i = 0; i < order; i++)
        for (int64_t j = i + 1; j % GK_LANES; j++)
            matrix[i * stride + j] = j < order ? matrix[j * stride + i] : 0;
    for (int64_t i = order - 1; i > 0; i--) {
        double *row = matrix + i * stride;
        for (int64_t j = 0; j < i; j++)
            u[j] = row[j] - v[i] * w[j] - w[i] * v[j];
        diagonal[i] = row[i] - 2 * v[i] * w[i];
        memset(u + i, 0, (size_t)(width - i) * sizeof(double));
        const double squares = dot(u, u, i), length = copysign(sqrt(squares), u[i - 1]);
        const double scale = squares > 1e-280 ? 1 / sqrt(squares + length * u[i - 1]) : 0;
        beside[i - 1] = -length;
        u[i - 1] += length;
        for (int64_t j = 0; j < i; j++)
            u[j] *= scale;
        update_and_multiply(matrix, stride, i, v, w, u, p);
        const double half = dot(u, p, i) / 2;
        for (int64_t j = 0; j < gk_padded(i); j++) {
            row[j] = v[j] = u[j];
            w[j] = j < i ? p[j] - half * u[j] : 0;
        }
    }
    diagonal[0] = matrix[0] - 2 * v[0] * w[0];
}

GK_INLINE void reflect_rows(int64_t order, const double *matrix, int64_t stride, double *rows,
                            const int count)
{
    const int64_t width = gk_padded(order) / GK_LANES;
    vec_t *z = (vec_t *)rows;
    for (int64_t i = 1; i < order; i++) {
        const vec_t *u = (const vec_t *)(matrix + i * stride);
        vec_t sums[8] = {};
        double along[8];
        for (int64_t j = 0; j * GK_LANES < i; j++) {
            GK_UNROLL
            for (int r = 0; r < count; r++)
                sums[r] += u[j] * z[r * width + j];
        }
        GK_UNROLL
        for (int r = 0; r < count; r++)
            along[r] = total(sums[r]);
        for (int64_t j = 0; j * GK_LANES < i; j++) {
            const vec_t part = u[j];
            GK_UNROLL
            for (int r = 0; r < count; r++)
                z[r * width + j] -= along[r] * part;
        }
    }
}

void GK_KERNEL(reflect)(int64_t order, const double *matrix, int64_t stride, int64_t count, double *rows)
{
    int64_t r = 0;
    for (; r + 8 <= count; r += 8)
        reflect_rows(order, matrix, stride, rows + r * gk_padded(order), 8);
    for (; r < count; r++)
        reflect_rows(order, matrix, stride, rows + r * gk_padded(order), 1);
}
