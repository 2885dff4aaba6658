#include "core/eigen.h"

#include "backend/linalg.h"

#include <float.h>
#include <math.h>

/* Up to this order the kernels reduce a matrix faster than LAPACK does. They also leave a threaded BLAS
 * asleep, whose workers would spin through the parallel loops that follow. */
enum { IN_CACHE = 1024 };

/* Brings the largest entry, which is on the diagonal, near 1. */
static gkl_status_t rescale(gk_matrix_t matrix, int *exponent)
{
    double largest = 0;
    for (int64_t i = 0; i < matrix.columns; i++) {
        if (!isfinite(gk_row(matrix, i)[i])) /* LAPACK can hang on an infinity, and reports success on NaN */
            return GK_FAIL(GKL_ERROR_NUMERIC, "the data's squares overflow; rescale it");
        largest = fmax(largest, fabs(gk_row(matrix, i)[i]));
    }
    *exponent = largest > DBL_MIN ? ilogb(largest) : 0;
    const double factor = ldexp(1, -*exponent);
    for (int64_t i = 0; i < matrix.columns; i++)
        for (int64_t j = 0; j <= i; j++)
            gk_row(matrix, i)[j] *= factor;
    return GKL_OK;
}

/* Whether the vectors are orthonormal, and those of the tridiagonal matrix, to a few roundings. */
static bool are_accurate(const gk_work_t *work, const gk_symmetric_t *p)
{
    const int64_t n = p->order;
    const double allowed = 64 * DBL_EPSILON * p->values[n - 1];
    int64_t faults = 0;
    for (int64_t k = 0; k < p->wanted; k++) {
        const double *z = p->vectors + k * p->vector_stride, value = p->values[n - p->wanted + k];
        for (int64_t i = 0; i < n; i++)
            faults += !(fabs((p->diagonal[i] - value) * z[i] + (i > 0 ? p->beside[i - 1] * z[i - 1] : 0) +
                             (i + 1 < n ? p->beside[i] * z[i + 1] : 0)) <= allowed);
        work->kernels->dots(k + 1, p->vectors, p->vector_stride, z, 0, p->scratch);
        for (int64_t j = 0; j <= k; j++)
            faults += !(fabs(p->scratch[j] - (j == k)) < 1e-13);
    }
    return faults == 0;
}

static gkl_status_t lapack(bool done, int64_t order)
{
    return done ? GKL_OK
                : GK_FAIL(GKL_ERROR_NUMERIC, "LAPACK failed on an eigenproblem of order %" PRId64, order);
}

static gkl_status_t solve_tridiagonal(gk_work_t *work, gk_symmetric_t *p)
{
    if (3 * p->wanted <= p->order) {
        GK_TRY(lapack(gk_lapack_values(p), p->order));
        if (p->wanted == 0 || (gk_lapack_iterate(p) && are_accurate(work, p)))
            return GKL_OK;
    }
    p->scratch = GK_NEW(&work->arena, double, gk_lapack_scratch(p->order, true));
    GK_TRY(gk_arena_check(&work->arena));
    return lapack(gk_lapack_divide(p), p->order);
}

gkl_status_t gk_eigen(gk_work_t *work, gk_matrix_t matrix, double *values, gk_matrix_t vectors)
{
    const int64_t order = matrix.columns, wanted = vectors.columns, mark = work->arena.used;
    if (order == 0)
        return GKL_OK;
    if (order > GK_EIGEN_MAX_ORDER)
        return GK_FAIL(GKL_ERROR_SIZE,
                       "an eigenproblem of order %" PRId64 " exceeds LAPACK's %d; ask for fewer modes", order,
                       GK_EIGEN_MAX_ORDER);
    int exponent = 0;
    GK_TRY(rescale(matrix, &exponent));
    const gk_matrix_t bands = gk_matrix(&work->arena, 4, order),
                      rows = gk_matrix(&work->arena, wanted, order);
    double *scratch = GK_NEW(&work->arena, double, gk_lapack_scratch(order, false));
    GK_TRY(gk_arena_check(&work->arena));
    gk_symmetric_t p = {order,
                        wanted,
                        matrix.values,
                        matrix.stride,
                        gk_row(bands, 0),
                        gk_row(bands, 1),
                        gk_row(bands, 2),
                        gk_row(bands, 3),
                        rows.values,
                        rows.stride,
                        scratch};
    if (order <= IN_CACHE)
        work->kernels->reduce(order, p.matrix, p.stride, p.diagonal, p.beside, scratch);
    else
        GK_TRY(lapack(gk_lapack_reduce(&p), order));
    GK_TRY(solve_tridiagonal(work, &p));
    if (order <= IN_CACHE)
        work->kernels->reflect(order, p.matrix, p.stride, wanted, p.vectors);
    else if (wanted > 0)
        GK_TRY(lapack(gk_lapack_reflect(&p), order));

    for (int64_t k = 0; k < order; k++) {
        values[k] = p.values[order - 1 - k] * ldexp(1, exponent);
        GK_TRY(lapack(isfinite(values[k]), order));
    }
    if (wanted > 0)
        work->kernels->transpose(wanted, order, gk_row(rows, wanted - 1), -rows.stride, vectors.values,
                                 vectors.stride);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

static void rotate(double *restrict a, double *restrict b, int64_t count, double cosine, double sine)
{
    for (int64_t k = 0; k < count; k++) {
        const double first = a[k];
        a[k] = cosine * first - sine * b[k];
        b[k] = sine * first + cosine * b[k];
    }
}

static bool annul(gk_matrix_t matrix, gk_matrix_t rows, int64_t p, int64_t q)
{
    double *row_p = gk_row(matrix, p), *row_q = gk_row(matrix, q);
    const double pp = row_p[p], qq = row_q[q], pq = row_p[q];
    if (!(fabs(pq) > 4 * DBL_EPSILON * sqrt(fabs(pp)) * sqrt(fabs(qq))))
        return false;
    const double ratio = (qq - pp) / (2 * pq), size = fabs(ratio);
    const double tangent = copysign(1 / (size + (size < 1e100 ? sqrt(1 + size * size) : size)), ratio);
    const double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
    rotate(row_p, row_q, matrix.columns, cosine, sine);
    rotate(gk_row(rows, p), gk_row(rows, q), rows.columns, cosine, sine);
    row_p[p] = pp - tangent * pq;
    row_q[q] = qq + tangent * pq;
    row_p[q] = row_q[p] = 0;
    for (int64_t k = 0; k < matrix.columns; k++) {
        gk_row(matrix, k)[p] = row_p[k];
        gk_row(matrix, k)[q] = row_q[k];
    }
    return true;
}

static void swap(double *a, double *b, int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        const double kept = a[k];
        a[k] = b[k];
        b[k] = kept;
    }
}

void gk_jacobi(gk_matrix_t matrix, gk_matrix_t rows)
{
    const int64_t order = matrix.columns;
    for (int64_t i = 0; i < order; i++)
        for (int64_t j = 0; j < i; j++)
            gk_row(matrix, j)[i] = gk_row(matrix, i)[j];
    bool moved = true;
    for (int sweep = 0; sweep < 50 && moved; sweep++) {
        moved = false;
        for (int64_t p = 0; p < order; p++)
            for (int64_t q = p + 1; q < order; q++)
                moved |= annul(matrix, rows, p, q);
    }
    for (int64_t i = 0; i < order; i++) {
        int64_t top = i;
        for (int64_t j = i + 1; j < order; j++)
            top = gk_row(matrix, j)[j] > gk_row(matrix, top)[top] ? j : top;
        swap(gk_row(matrix, i) + i, gk_row(matrix, top) + top, 1);
        swap(gk_row(rows, i), gk_row(rows, top), rows.columns);
    }
}

double gk_largest_cosine(gk_matrix_t matrix, int64_t order)
{
    double largest = 0;
    for (int64_t i = 0; i < order; i++)
        for (int64_t j = 0; j < i; j++)
            largest = fmax(largest, fabs(gk_row(matrix, i)[j]) / sqrt(gk_row(matrix, i)[i]) /
                                        sqrt(gk_row(matrix, j)[j]));
    return largest;
}

void gk_cholesky(gk_matrix_t covariance, gk_matrix_t root, gk_matrix_t inverse)
{
    for (int64_t i = 0; i < covariance.columns; i++) {
        double *row = gk_row(root, i), *inverted = gk_row(inverse, i);
        for (int64_t j = 0; j < i; j++)
            row[j] = (gk_row(covariance, i)[j] - gk_dot(row, gk_row(root, j), j)) / gk_row(root, j)[j];
        const double variance = gk_row(covariance, i)[i];
        row[i] = sqrt(fmax(variance - gk_dot(row, row, i), fmax(1e-12 * variance, 1e-24)));
        for (int64_t j = 0; j < i; j++)
            for (int64_t k = 0; k <= j; k++)
                inverted[k] -= row[j] / row[i] * gk_row(inverse, j)[k];
        inverted[i] = 1 / row[i];
    }
}

void gk_set_identity(gk_matrix_t square)
{
    gk_zero(square.values, square.columns * square.stride);
    for (int64_t k = 0; k < square.columns; k++)
        gk_row(square, k)[k] = 1;
}

void gk_transpose_square(gk_matrix_t square)
{
    for (int64_t i = 0; i < square.columns; i++)
        for (int64_t j = 0; j < i; j++)
            swap(gk_row(square, i) + j, gk_row(square, j) + i, 1);
}
