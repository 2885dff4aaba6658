/* What the learner measures of an ensemble before it fits anything. */
#ifndef GK_LEARN_FRAME_H
#define GK_LEARN_FRAME_H

#include "core/moments.h"

/* How pixels are standardised. Arrays count all of this process's pixels. */
typedef struct {
    const gkl_ensemble_t *ensemble;
    gk_view_t view; /* without the wild observations */
    gk_moments_t moments;
    double *fence_gains; /* see gk_tame() */
    double *common;      /* the deviation of the pixel's variable, or 0 if that is constant */
    double *own;         /* the pixel's own deviation */
    bool *layered;       /* for each variable, whether its layers are to be refined apart */
    double *levels;      /* for each variable, the average of its pixels' means */
    double *contrast; /* for each variable, the variance of those means in its deviations; 0 unless smooth */
    bool smooth;      /* some variable's neighbours on a grid are more alike than its other pixels */
    int64_t *ranks;   /* each snapshot's place in an order that does not change when they are permuted */
    double sea, observed; /* counts over all processes */
} gk_frame_t;

gkl_status_t gk_frame(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view, bool robust,
                      gk_frame_t *frame);

/* Sets the fences of a frame that has its moments. Takes wild observations out of its view and those moments.
 */
gkl_status_t gk_leave_out_wild(gk_work_t *work, gk_frame_t *frame);

/* Takes them out of another mask. */
void gk_keep_tame(const gk_frame_t *frame, gk_bits_t mask);

#endif
