/* The eigenvalues and leading eigenvectors of a view's Gram matrix. */
#ifndef GK_BASIS_SPECTRUM_H
#define GK_BASIS_SPECTRUM_H

#include "core/ensemble.h"

typedef struct {
    bool of_snapshots; /* the vectors have a row for each snapshot, not for each pixel */
    int64_t order;     /* the most nonzero values that there can be */
    int64_t known;     /* how many of them were found */
    double *values;    /* falling */
    double total;      /* of all values, known or not */
    gk_matrix_t vectors;
    double *runs; /* the packed Gram matrices of GK_RUNS runs of snapshots, one after another; or NULL */
} gk_spectrum_t;

enum { GK_RUNS = 5 };

static inline int64_t gk_run_start(int64_t run, int64_t snapshots)
{
    return run * snapshots / GK_RUNS;
}

/* Finds at least the `wanted` leading pairs, or all for 0, by the cheapest way. They come from the arena.
 * `mean` is NULL, or the array that the view is centred on: it is set to the snapshots' mean. */
gkl_status_t gk_spectrum(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view, double *mean,
                         int64_t wanted, int64_t seed, gk_spectrum_t *spectrum);

/* How many vectors the truncated solver holds, and whether it repays its iterations. */
int64_t gk_truncated_capacity(int64_t wanted);
bool gk_truncation_pays(int64_t side, int64_t other_side, int64_t wanted);

/* The truncated solver, on the side of the snapshots. It needs `total`. */
gkl_status_t gk_truncated_spectrum(gk_work_t *work, const gk_view_t *view, int64_t wanted, int64_t seed,
                                   gk_spectrum_t *spectrum);

/* The mean squared residual that a snapshot would have in `kept` modes if it had been held out. `tail` is the
 * sum of the values that are not known, and `freedom` is S, less 1 if the data was centred. */
gkl_status_t gk_held_out_residual(gk_work_t *work, const gk_spectrum_t *spectrum, double tail, int64_t kept,
                                  int64_t snapshots, int64_t freedom, double *residual);

#endif
