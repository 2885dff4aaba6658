/* From coefficients to the caller's arrays. */
#ifndef GK_BASIS_EXPAND_H
#define GK_BASIS_EXPAND_H

#include "basis/basis.h"

/* A caller's contiguous array of snapshots. */
typedef struct {
    void *values;
    gkl_type_t type;
    int64_t pixels;
} gk_output_t;

gkl_status_t gk_check_output_type(gkl_type_t type);

/* Stores `count` values from a pixel of a row on. Refuses one that is too large for the type. */
gkl_status_t gk_store(gk_output_t output, int64_t row, int64_t first_pixel, int64_t count,
                      const double *values);

/* Turns `count` values, from a pixel that is a multiple of 64 on, into the data's units: undoes logarithms,
 * applies the bounds if `bounded`, and marks land with NaN. */
void gk_to_data_units(const gkl_basis_t *basis, int64_t first_pixel, int64_t count, bool bounded,
                      double *values);

/* Receives mean + modes * coefficients for a run of one snapshot's pixels, and may change the values. */
typedef gkl_status_t (*gk_sink_fn)(void *context, int64_t snapshot, int64_t first_pixel, int64_t count,
                                   double *values);

/* Hands every part of `count` snapshots to the sink, from several threads. */
gkl_status_t gk_expand_all(gk_work_t *work, const gkl_basis_t *basis, gk_matrix_t coefficients, int64_t count,
                           gk_sink_fn sink, void *context);

gkl_status_t gk_reconstruct(gk_work_t *work, const gkl_basis_t *basis, gk_matrix_t coefficients,
                            int64_t count, gk_output_t output);

#endif
