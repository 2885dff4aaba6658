/* The callbacks of gkl_ensemble_set_share(), on an MPI communicator. */
#include <gappykl/gappykl_mpi.h>

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    int64_t own_first, own_count, want_first, want_count;
} wish_t;

/* Cached on the caller's communicator, and freed with it. */
typedef struct {
    MPI_Comm communicator;
    int rank, size;
    int64_t reduced, received;
    wish_t *wishes;
    MPI_Request *requests;
} link_t;

static int free_link(MPI_Comm, int, void *attribute, void *)
{
    link_t *link = attribute;
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (link && !finalized && link->communicator != MPI_COMM_NULL)
        MPI_Comm_free(&link->communicator);
    if (link) {
        free(link->wishes);
        free((void *)link->requests);
    }
    free(link);
    return MPI_SUCCESS;
}

static int link_key()
{
    static atomic_int shared = MPI_KEYVAL_INVALID;
    int key = atomic_load(&shared), none = MPI_KEYVAL_INVALID;
    if (key == none &&
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_link, &key, nullptr) == MPI_SUCCESS &&
        !atomic_compare_exchange_strong(&shared, &none, key))
        MPI_Comm_free_keyval(&key);
    return atomic_load(&shared);
}

static link_t *find_link(MPI_Comm communicator)
{
    link_t *link = nullptr;
    int found = 0;
    return MPI_Comm_get_attr(communicator, link_key(), (void *)&link, &found) == MPI_SUCCESS && found
               ? link
               : nullptr;
}

/* Collective; NULL on every rank if any lacks the memory. */
static link_t *make_link(MPI_Comm communicator)
{
    link_t *link = calloc(1, sizeof *link);
    if (link) {
        link->communicator = MPI_COMM_NULL;
        MPI_Comm_rank(communicator, &link->rank);
        MPI_Comm_size(communicator, &link->size);
        link->wishes = calloc((size_t)link->size, sizeof(wish_t));
        link->requests = calloc(2 * (size_t)link->size, sizeof(MPI_Request));
    }
    int ready = link && link->wishes && link->requests;
    if (MPI_Allreduce(MPI_IN_PLACE, &ready, 1, MPI_INT, MPI_MIN, communicator) == MPI_SUCCESS && ready &&
        link && MPI_Comm_dup(communicator, &link->communicator) == MPI_SUCCESS &&
        MPI_Comm_set_attr(communicator, link_key(), link) == MPI_SUCCESS)
        return link;
    free_link(communicator, 0, link, nullptr);
    return nullptr;
}

/* MPI does not promise every rank the same bits from a sum, and ranks that differ in a bit could part ways at
 * a branch. So one rank adds, and tells the others. A maximum is exact. */
static int32_t reduce(void *user, double *values, int64_t count, int32_t maximum)
{
    enum { MOST = 1 << 26 };
    link_t *link = user;
    int status = MPI_SUCCESS;
    link->reduced += count * (int64_t)sizeof(double);
    for (; count > 0 && status == MPI_SUCCESS; values += MOST * (count > MOST), count -= MOST) {
        const int part = count < MOST ? (int)count : MOST;
        if (maximum || link->size <= 2) { /* a sum of two has one order */
            status = MPI_Allreduce(MPI_IN_PLACE, values, part, MPI_DOUBLE, maximum ? MPI_MAX : MPI_SUM,
                                   link->communicator);
            continue;
        }
        status = MPI_Reduce(link->rank ? values : MPI_IN_PLACE, link->rank ? nullptr : values, part,
                            MPI_DOUBLE, MPI_SUM, 0, link->communicator);
        if (status == MPI_SUCCESS)
            status = MPI_Bcast(values, part, MPI_DOUBLE, 0, link->communicator);
    }
    return status != MPI_SUCCESS;
}

/* The pixels that `owner` has and `wanter` wants. */
static int64_t overlap(const wish_t *owner, const wish_t *wanter, int64_t *first)
{
    const int64_t own_end = owner->own_first + owner->own_count,
                  want_end = wanter->want_first + wanter->want_count;
    *first = owner->own_first > wanter->want_first ? owner->own_first : wanter->want_first;
    return (own_end < want_end ? own_end : want_end) - *first;
}

static int32_t exchange(void *user, int64_t pixel_bytes, const void *own, int64_t own_first,
                        int64_t own_count, void *wanted, int64_t want_first, int64_t want_count)
{
    link_t *link = user;
    const wish_t wish = {own_first, own_count, want_first, want_count};
    bool failed =
        MPI_Allgather(&wish, 4, MPI_INT64_T, link->wishes, 4, MPI_INT64_T, link->communicator) != MPI_SUCCESS;
    for (int rank = 0; rank < link->size; rank++)
        failed = failed || link->wishes[rank].own_count > INT_MAX || pixel_bytes > INT_MAX;
    MPI_Datatype pixel = MPI_DATATYPE_NULL;
    if (failed || MPI_Type_contiguous((int)pixel_bytes, MPI_BYTE, &pixel) != MPI_SUCCESS ||
        MPI_Type_commit(&pixel) != MPI_SUCCESS)
        return 1;
    int pending = 0;
    for (int rank = 0; rank < link->size && !failed; rank++) {
        int64_t first = 0, count = overlap(link->wishes + rank, &wish, &first);
        if (count > 0)
            failed = MPI_Irecv((char *)wanted + (first - want_first) * pixel_bytes, (int)count, pixel, rank,
                               0, link->communicator, link->requests + pending++) != MPI_SUCCESS;
        link->received += count > 0 && rank != link->rank ? count * pixel_bytes : 0;
        count = overlap(&wish, link->wishes + rank, &first);
        if (count > 0 && !failed)
            failed = MPI_Isend((const char *)own + (first - own_first) * pixel_bytes, (int)count, pixel, rank,
                               0, link->communicator, link->requests + pending++) != MPI_SUCCESS;
    }
    failed = failed || MPI_Waitall(pending, link->requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS;
    MPI_Type_free(&pixel);
    return failed;
}

static int32_t refuse(void *, double *, int64_t, int32_t)
{
    return 1;
}

gkl_status_t gkl_mpi_share(gkl_ensemble_t *ensemble, MPI_Comm communicator)
{
    int between_groups = 1; /* a reduction on an intercommunicator means something else */
    if (communicator != MPI_COMM_NULL)
        MPI_Comm_test_inter(communicator, &between_groups);
    link_t *link = between_groups ? nullptr : find_link(communicator);
    link = link || between_groups ? link : make_link(communicator);
    int64_t pixels = 0, first = 0, total = 0;
    if (ensemble)
        (void)gkl_ensemble_counts(ensemble, nullptr, &pixels, nullptr, nullptr);
    if (!link || MPI_Scan(&pixels, &first, 1, MPI_INT64_T, MPI_SUM, link->communicator) != MPI_SUCCESS ||
        MPI_Allreduce(&pixels, &total, 1, MPI_INT64_T, MPI_SUM, link->communicator) != MPI_SUCCESS)
        return gkl_ensemble_set_share(ensemble, 0, pixels, refuse, exchange,
                                      nullptr); /* which words the error */
    return gkl_ensemble_set_share(ensemble, first - pixels, total, reduce, exchange, link);
}

gkl_status_t gkl_mpi_share_fortran(gkl_ensemble_t *ensemble, MPI_Fint communicator)
{
    return gkl_mpi_share(ensemble, MPI_Comm_f2c(communicator));
}

gkl_status_t gkl_mpi_traffic(MPI_Comm communicator, int64_t *reduced, int64_t *received)
{
    const link_t *link = communicator == MPI_COMM_NULL ? nullptr : find_link(communicator);
    if (reduced)
        *reduced = link ? link->reduced : 0;
    if (received)
        *received = link ? link->received : 0;
    return GKL_OK;
}
