/* Each MPI rank holds a slab of a grid, and fills its own slab. */
#include <gappykl/gappykl_mpi.h>

#include <math.h>
#include <stdio.h>

enum { SNAPSHOTS = 30, ROWS = 40, COLUMNS = 50, OWN = ROWS * COLUMNS }; /* on each rank */

int main(int argc, char **argv)
{
    static double slab[SNAPSHOTS][OWN], filled[SNAPSHOTS][OWN];
    int rank = 0, ranks = 0, provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int s = 0; s < SNAPSHOTS; s++)
        for (int i = 0; i < OWN; i++)
            slab[s][i] = (i / 7 + s * s) % 4 == 0 ? NAN : sin(0.01 * (rank * OWN + i) + 0.4 * s);

    gkl_ensemble_t *ensemble = nullptr;
    gkl_fit_t *fit = nullptr;
    /* A rank that cannot wrap its data passes NULL on, and every rank learns of it. */
    gkl_ensemble_wrap(slab, GKL_FLOAT64, SNAPSHOTS, OWN, OWN, 1, nullptr, nullptr, &ensemble);
    const int failed =
        gkl_mpi_share(ensemble, MPI_COMM_WORLD) ||
        gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){ranks * ROWS, COLUMNS}, nullptr) ||
        gkl_learn(ensemble, nullptr, nullptr, &fit) ||
        gkl_fit_fill(fit, 0, SNAPSHOTS, GKL_FLOAT64, filled, nullptr, nullptr);
    if (failed)
        fprintf(stderr, "rank %d: %s\n", rank, gkl_last_error());
    else
        printf("rank %d filled %.6f, truly %.6f\n", rank, filled[0][0], sin(0.01 * rank * OWN));
    gkl_fit_free(fit);
    gkl_ensemble_free(ensemble);
    MPI_Finalize();
    return failed || !(fabs(filled[0][0] - sin(0.01 * rank * OWN)) < 1e-6);
}
