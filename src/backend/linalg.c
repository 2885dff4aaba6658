#include "backend/linalg.h"

#include "backend/parallel.h"

#include <cblas.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Fortran LAPACK, since several vendors lack LAPACKE. The size_t arguments are the strings' lengths. */
void dsytrd_(const char *uplo, const int *n, double *a, const int *lda, double *d, double *e, double *tau,
             double *work, const int *lwork, int *info, size_t);
void dstedc_(const char *compz, const int *n, double *d, double *e, double *z, const int *ldz, double *work,
             const int *lwork, int *iwork, const int *liwork, int *info, size_t);
void dormtr_(const char *side, const char *uplo, const char *trans, const int *m, const int *n,
             const double *a, const int *lda, const double *tau, double *c, const int *ldc, double *work,
             const int *lwork, int *info, size_t, size_t, size_t);

/* Null unless the BLAS is OpenBLAS. */
int openblas_get_parallel(void) __attribute__((weak)); /* NOLINT(readability-redundant-declaration) */

/* The serial OpenBLAS gives wrong answers when two threads call it. The lock holds its owner's process id,
 * so a forked child knows a lock that it inherited from one that is held. */
static _Atomic pid_t lock_owner;

static bool needs_lock(void)
{
    return openblas_get_parallel && openblas_get_parallel() == 0;
}

static int enter(void)
{
    if (needs_lock()) {
        const pid_t self = getpid();
        while (atomic_exchange(&lock_owner, self) == self)
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
    return gk_hold_forked();
}

static void leave(int held)
{
    gk_release_forked(held);
    if (needs_lock())
        atomic_store(&lock_owner, 0);
}

/* The one place where sizes narrow to the BLAS's integers. */
static int narrow(int64_t size, bool *fits)
{
    *fits = *fits && size <= INT_MAX;
    return (int)size;
}

/* Computed here because LAPACK's own workspace queries overflow silently. */
static int64_t real_workspace(int64_t order, int64_t wanted)
{
    const int64_t blocked = 64 * order + 65 * INT64_C(64);
    return blocked + (wanted > 0 ? order * order : 0);
}

static int64_t integer_workspace(int64_t order)
{
    return 5 * order + 3;
}

int64_t gk_lapack_eigen_scratch(int64_t order, int64_t wanted)
{
    return 3 * order + (wanted > 0 ? order * order : 0) + real_workspace(order, wanted) +
           integer_workspace(order);
}

/* The steps of dsyevd, with only the wanted vectors transformed back. */
bool gk_lapack_eigen(int64_t order, double *matrix, int64_t stride, double *values, int64_t wanted,
                     double *vectors, double *scratch)
{
    if (order == 0)
        return true;
    bool ok = true;
    const int n = narrow(order, &ok), lda = narrow(stride, &ok), count = narrow(wanted, &ok);
    const int lwork = narrow(real_workspace(order, wanted), &ok);
    const int liwork = narrow(integer_workspace(order), &ok);
    if (!ok)
        return false;
    double *diagonal = scratch, *beside = diagonal + order, *tau = beside + order, *all = tau + order;
    double *work = all + (wanted > 0 ? order * order : 0);
    int *iwork = (int *)(work + lwork), info = 0;

    const int held = enter();
    dsytrd_("U", &n, matrix, &lda, diagonal, beside, tau, work, &lwork, &info, 1);
    if (info == 0)
        dstedc_(wanted > 0 ? "I" : "N", &n, diagonal, beside, all, &n, work, &lwork, iwork, &liwork, &info,
                1);
    if (info == 0 && wanted > 0) {
        for (int64_t k = 0; k < wanted; k++)
            memcpy(vectors + k * order, all + (order - 1 - k) * order, (size_t)order * sizeof(double));
        dormtr_("L", "U", "N", &n, &count, matrix, &lda, tau, vectors, &n, work, &lwork, &info, 1, 1, 1);
    }
    leave(held);

    for (int64_t k = 0; k < order && info == 0; k++) {
        values[k] = diagonal[order - 1 - k];
        ok = ok && isfinite(values[k]);
    }
    return ok && info == 0;
}

bool gk_blas_product(bool transpose_a, bool transpose_b, int64_t m, int64_t n, int64_t k, double alpha,
                     const double *a, int64_t a_stride, const double *b, int64_t b_stride, double beta,
                     double *c, int64_t c_stride)
{
    if (m == 0 || n == 0)
        return true;
    bool ok = true;
    const int rows = narrow(m, &ok), columns = narrow(n, &ok), inner = narrow(k, &ok);
    const int lda = narrow(a_stride, &ok), ldb = narrow(b_stride, &ok), ldc = narrow(c_stride, &ok);
    if (!ok)
        return false;
    const int held = enter();
    cblas_dgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
                transpose_b ? CblasTrans : CblasNoTrans, rows, columns, inner, alpha, a, lda, b, ldb, beta, c,
                ldc);
    leave(held);
    return true;
}
