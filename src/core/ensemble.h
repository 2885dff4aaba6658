#ifndef GK_CORE_ENSEMBLE_H
#define GK_CORE_ENSEMBLE_H

#include "core/layout.h"
#include "core/view.h"

#include <stdatomic.h>

struct gkl_ensemble {
    atomic_llong references; /* the caller's, and one for each fit */
    gk_view_t view;
    bool borrowed;
    char *owned;
    int64_t capacity; /* snapshots that `owned` and the mask have room for */
    uint64_t *sea;    /* pixels that some snapshot observes */
    int64_t observed;
    bool one_mask;  /* all snapshots have the same gaps */
    double largest; /* magnitude of an observation */
    double *weights, *times;
    char *note;
    gk_layout_t layout;
    gk_seam_t seam;
};

/* Takes a reference, which gkl_ensemble_free() gives back. */
gkl_ensemble_t *gk_ensemble_retain(const gkl_ensemble_t *ensemble);

/* Refuses a change that a fit of the ensemble would not survive. */
gkl_status_t gk_ensemble_check_unfitted(const gkl_ensemble_t *ensemble);

/* Narrows the mask's rows for `count` snapshots from `first` on to the cells that are not NaN, and adds them
 * to the ensemble's tallies. Refuses an infinity, and then leaves the tallies alone. */
gkl_status_t gk_ensemble_scan(gk_work_t *work, gkl_ensemble_t *ensemble, int64_t first, int64_t count);

/* Refuses options, or descriptions of the ensemble, that differ among the processes. */
gkl_status_t gk_ensemble_check_alike(gk_work_t *work, const gkl_ensemble_t *ensemble,
                                     const gkl_options_t *options);

/* The ensemble's view under its own transforms, or an error if it holds no observation. */
gkl_status_t gk_ensemble_view(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                              gk_view_t *view);

/* Refuses weights that are not positive and finite. NULL is fine. */
gkl_status_t gk_check_weights(const double *weights, int64_t pixels);

/* Refuses a gap in a pixel of `sea`. `advice` ends the message. */
gkl_status_t gk_ensemble_check_complete(const gkl_ensemble_t *ensemble, const uint64_t *sea,
                                        const char *advice);

#endif
