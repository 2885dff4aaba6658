/* The checks of the seam, on real MPI ranks. */
#include "shared_job.h"

#include <gappykl/gappykl_mpi.h>

#include <stdio.h>

static gkl_status_t share(void *, gkl_ensemble_t *ensemble, int64_t, int64_t)
{
    return gkl_mpi_share(ensemble, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    process_t process = {.share = share};
    int provided = 0, failures = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &process.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &process.ranks);
    for (; process.layout < LAYOUTS; process.layout++) {
        const double departure = compare_with_one_process(&process);
        const int wrong = count_wrong_endings(&process);
        printf("rank %d, layout %d: departs by %.2g, %d wrong endings\n", process.rank, process.layout,
               departure, wrong);
        failures += !(departure < 1e-5) + wrong;
        end_test(nullptr);
    }
    int64_t reduced = 0, received = 0;
    OK(gkl_mpi_traffic(MPI_COMM_WORLD, &reduced, &received));
    failures += reduced == 0 || (received > 0) != (process.ranks > 1);
    failures += gkl_mpi_share(wrapped(zeros(2, 2)), MPI_COMM_NULL) != GKL_ERROR_EXCHANGE;
    end_test(nullptr);
    MPI_Finalize();
    return failures != 0;
}
