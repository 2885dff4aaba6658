/* The default fill of one series, shared among however many ranks there are. */
#include "field.h"

#include <gappykl/gappykl_mpi.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SNAPSHOTS = 150, ROWS = 2048, COLUMNS = 256 };

int main(int argc, char **argv)
{
    int rank = 0, ranks = 0, provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int64_t first = ROWS * rank / ranks, rows = ROWS * (rank + 1) / ranks - first, own = rows * COLUMNS;
    float *data = malloc((size_t)(2 * own * SNAPSHOTS) * sizeof(float));
    if (!data)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    for (int64_t row = 0; row < SNAPSHOTS * rows; row++)
        field_row(row / rows, first + row % rows, COLUMNS, true, data + row * COLUMNS);

    gkl_ensemble_t *ensemble = nullptr;
    gkl_fit_t *fit = nullptr;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = seconds();
    gkl_ensemble_wrap(data, GKL_FLOAT32, SNAPSHOTS, own, own, 1, nullptr, nullptr, &ensemble);
    const int failed = gkl_mpi_share(ensemble, MPI_COMM_WORLD) ||
                       gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){ROWS, COLUMNS}, nullptr) ||
                       gkl_learn(ensemble, nullptr, nullptr, &fit) ||
                       gkl_fit_fill(fit, 0, SNAPSHOTS, GKL_FLOAT32, data + SNAPSHOTS * own, nullptr, nullptr);
    if (failed)
        fprintf(stderr, "%s\n", gkl_last_error());
    else if (rank == 0)
        printf("{\"ranks\": %d, \"seconds\": %.2f}\n", ranks, seconds() - start);
    gkl_fit_free(fit);
    gkl_ensemble_free(ensemble);
    free(data);
    MPI_Finalize();
    return failed;
}
