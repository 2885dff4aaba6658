#include "core/eigen.h"

#include "backend/linalg.h"

#include <float.h>
#include <math.h>

gkl_status_t gk_eigen(gk_work_t *work, gk_matrix_t matrix, double *values, gk_matrix_t vectors)
{
    const int64_t order = matrix.columns, wanted = vectors.columns, mark = work->arena.used;
    if (order > GK_EIGEN_MAX_ORDER)
        return GK_FAIL(GKL_ERROR_SIZE,
                       "an eigenproblem of order %" PRId64 " exceeds LAPACK's %d; ask for fewer modes", order,
                       GK_EIGEN_MAX_ORDER);
    for (int64_t i = 0; i < order; i++) /* LAPACK can hang on an infinity, and reports success on NaN */
        if (!isfinite(gk_row(matrix, i)[i]))
            return GK_FAIL(GKL_ERROR_NUMERIC, "the data's squares overflow; rescale it");
    double *scratch = GK_NEW(&work->arena, double, gk_lapack_eigen_scratch(order, wanted));
    double *rows = GK_NEW(&work->arena, double, wanted *order);
    GK_TRY(gk_arena_check(&work->arena));
    if (!gk_lapack_eigen(order, matrix.values, matrix.stride, values, wanted, rows, scratch))
        return GK_FAIL(GKL_ERROR_NUMERIC, "LAPACK failed on an eigenproblem of order %" PRId64, order);
    work->kernels->transpose(wanted, order, rows, order, vectors.values, vectors.stride);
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
    const double half = (qq - pp) / 2, tangent = pq / (half + copysign(hypot(half, pq), half));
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
