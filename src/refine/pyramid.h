/* Interpolation into the gaps of a grid at several scales, on a pyramid of ever coarser grids. Channel 0 of a
 * cell is its weight, and the other channels are fields that are interpolated alike. */
#ifndef GK_REFINE_PYRAMID_H
#define GK_REFINE_PYRAMID_H

#include "core/layout.h"

typedef enum {
    GK_NEAREST, /* from the finest scale that has observations; channel 0 holds that scale's level */
    GK_LOCAL,   /* the same, from 4 cells up */
    GK_SPLINE,  /* a thin plate under tension, which carries slopes into the gaps */
    GK_INTERPOLATIONS
} gk_interpolation_t;

typedef struct gk_pyramid gk_pyramid_t;

/* Lays out a pyramid in the arena for a variable, of which this process holds `span`. With `layered`, nothing
 * passes along its first axis. */
gkl_status_t gk_pyramid(gk_work_t *work, const gk_variable_t *variable, bool layered, gk_span_t span,
                        gk_pyramid_t **pyramid);

/* The level that GK_NEAREST tends to as a snapshot's observations dwindle. */
int gk_pyramid_depth(const gk_pyramid_t *pyramid);

/* Room for this process's cells, each multiplied by its weight. GK_SPLINE needs weights of 0 or 1. */
gk_cell_t *gk_pyramid_input(const gk_pyramid_t *pyramid);

/* Takes in those cells. Collective. */
gkl_status_t gk_pyramid_load(gk_work_t *work, gk_pyramid_t *pyramid);

/* How far one call can interpolate from a pixel on. */
int64_t gk_band_end(const gk_pyramid_t *pyramid, int64_t pixel);

/* The cells of some pixels, valid until the next call. After a load, the spline's must be asked for in order.
 */
const gk_cell_t *gk_interpolate(gk_pyramid_t *pyramid, gk_interpolation_t kind, gk_span_t pixels);

#endif
