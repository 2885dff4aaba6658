/* gappykl over MPI: each rank holds some pixels of every snapshot. Link with libgappykl_mpi. */
#ifndef GAPPYKL_GAPPYKL_MPI_H
#define GAPPYKL_GAPPYKL_MPI_H

#include <gappykl/gappykl.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Collective. Joins each rank's ensemble into one whose pixels are those of rank 0, then those of rank 1, and
 * so on. A rank may hold no pixels. Describe variables and grids afterwards, alike on every rank, in sizes
 * that count all the pixels; weights are each rank's own.
 *
 * Pass NULL on a rank whose ensemble could not be made: every rank then returns GKL_ERROR_DATA. Ranks that
 * disagree on the number of snapshots or on the type get GKL_ERROR_SIZE.
 *
 * gkl_decompose(), gkl_learn(), gkl_fit(), gkl_basis_project(), gkl_validation_points() and the calls that
 * read a fit are then collective, with the same options and ranges on every rank. Only the calling thread
 * uses MPI. The communicator must outlive the ensemble and its fits; the library's messages travel on a
 * duplicate of it. */
GKL_API gkl_status_t gkl_mpi_share(gkl_ensemble_t *ensemble, MPI_Comm communicator);

/* The same for a Fortran handle, or mpi4py's py2f(). */
GKL_API gkl_status_t gkl_mpi_share_fortran(gkl_ensemble_t *ensemble, MPI_Fint communicator);

/* The bytes that this rank has given to reductions, and received from other ranks, for ensembles on the
 * communicator. Either output may be NULL. */
GKL_API gkl_status_t gkl_mpi_traffic(MPI_Comm communicator, int64_t *reduced, int64_t *received);

#ifdef __cplusplus
}
#endif

#endif
