#include "backend/linalg.h"

#include "backend/parallel.h"

#include <cblas.h>
#include <limits.h>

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
void dsterf_(const int *n, double *d, double *e, int *info);
void dstein_(const int *n, const double *d, const double *e, const int *m, const double *w, const int *iblock,
             const int *isplit, double *z, const int *ldz, double *work, int *iwork, int *ifail, int *info);
void dormtr_(const char *side, const char *uplo, const char *trans, const int *m, const int *n,
             const double *a, const int *lda, const double *tau, double *c, const int *ldc, double *work,
             const int *lwork, int *info, size_t, size_t, size_t);

/* Null unless the BLAS is OpenBLAS. */
[[gnu::weak]] int openblas_get_parallel(); /* NOLINT(readability-redundant-declaration) */

/* The serial OpenBLAS gives wrong answers when two threads call it. The lock holds its owner's process id,
 * so a forked child knows a lock that it inherited from one that is held. */
static _Atomic pid_t lock_owner;

static bool needs_lock()
{
    return openblas_get_parallel && openblas_get_parallel() == 0;
}

static int enter()
{
    if (needs_lock()) {
        const pid_t self = getpid();
        while (atomic_exchange(&lock_owner, self) == self)
            nanosleep(&(struct timespec){.tv_nsec = 20000}, nullptr);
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
static int64_t real_workspace(int64_t order, bool divide)
{
    return 64 * order + 65 * INT64_C(64) + (divide ? order * order : 0);
}

int64_t gk_lapack_scratch(int64_t order, bool divide)
{
    return 6 * order + 3 + real_workspace(order, divide) + (divide ? order * order : 0);
}

bool gk_lapack_reduce(const gk_symmetric_t *p)
{
    bool fits = true;
    const int n = narrow(p->order, &fits), lda = narrow(p->stride, &fits);
    const int lwork = narrow(real_workspace(p->order, false), &fits), held = enter();
    int info = -1;
    if (fits)
        dsytrd_("U", &n, p->matrix, &lda, p->diagonal, p->beside, p->factors, p->scratch, &lwork, &info, 1);
    leave(held);
    return info == 0;
}

/* For the routines that destroy the tridiagonal matrix. Returns the rest of the scratch. */
static double *copy_tridiagonal(const gk_symmetric_t *p)
{
    memcpy(p->values, p->diagonal, (size_t)p->order * sizeof(double));
    memcpy(p->scratch, p->beside, (size_t)(p->order - 1) * sizeof(double));
    return p->scratch + p->order;
}

bool gk_lapack_values(const gk_symmetric_t *p)
{
    bool fits = true;
    const int n = narrow(p->order, &fits), held = enter();
    int info = -1;
    copy_tridiagonal(p);
    if (fits)
        dsterf_(&n, p->values, p->scratch, &info);
    leave(held);
    return info == 0;
}

bool gk_lapack_iterate(const gk_symmetric_t *p)
{
    bool fits = true;
    const int n = narrow(p->order, &fits), count = narrow(p->wanted, &fits);
    const int ldz = narrow(p->vector_stride, &fits), held = enter();
    int *blocks = (int *)(p->scratch + 5 * p->order), *ends = blocks + p->order, info = -1;
    for (int64_t k = 0; k < p->order; k++) { /* one block */
        blocks[k] = 1;
        ends[k] = n;
    }
    if (fits)
        dstein_(&n, p->diagonal, p->beside, &count, p->values + p->order - p->wanted, blocks, ends,
                p->vectors, &ldz, p->scratch, ends + p->order, ends + 2 * p->order, &info);
    leave(held);
    return info == 0;
}

bool gk_lapack_divide(const gk_symmetric_t *p)
{
    bool fits = true;
    const int64_t order = p->order;
    const int n = narrow(order, &fits), lwork = narrow(real_workspace(order, true), &fits);
    const int liwork = narrow(5 * order + 3, &fits), held = enter();
    double *all = copy_tridiagonal(p), *work = all + order * order;
    int info = -1;
    if (fits)
        dstedc_("I", &n, p->values, p->scratch, all, &n, work, &lwork, (int *)(work + lwork), &liwork, &info,
                1);
    leave(held);
    for (int64_t k = 0; k < p->wanted && info == 0; k++)
        memcpy(p->vectors + k * p->vector_stride, all + (order - p->wanted + k) * order,
               (size_t)order * sizeof(double));
    return info == 0;
}

bool gk_lapack_reflect(const gk_symmetric_t *p)
{
    bool fits = true;
    const int n = narrow(p->order, &fits), lda = narrow(p->stride, &fits), count = narrow(p->wanted, &fits);
    const int ldc = narrow(p->vector_stride, &fits), lwork = narrow(real_workspace(p->order, false), &fits);
    const int held = enter();
    int info = -1;
    if (fits)
        dormtr_("L", "U", "N", &n, &count, p->matrix, &lda, p->factors, p->vectors, &ldc, p->scratch, &lwork,
                &info, 1, 1, 1);
    leave(held);
    return info == 0;
}

bool gk_blas_product(int64_t order, int64_t columns, const double *a, const double *b, double *c)
{
    bool fits = true;
    const int m = narrow(order, &fits), n = narrow(columns, &fits), held = enter();
    if (fits)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, m, 1, a, m, b, n, 0, c, n);
    leave(held);
    return fits;
}
