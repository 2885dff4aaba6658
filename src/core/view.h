/* Data as the algorithms see it: one tile at a time, converted, centred and weighted as it is loaded. */
#ifndef GK_CORE_VIEW_H
#define GK_CORE_VIEW_H

#include "core/bits.h"
#include "core/work.h"

#include <math.h>

enum {
    GK_LOAD_COST = 16,            /* of a cell, in the operations of a product */
    GK_TILE_ROWS = 256,           /* snapshots in a tile of GK_PANEL pixels */
    GK_TILE_STRIDE = GK_PANEL + 8 /* odd in cache lines, so that rows do not evict each other */
};

/* A tall matrix with padded rows, whose padding is zero. */
typedef struct {
    double *values;
    int64_t columns, stride;
} gk_matrix_t;

static inline double *gk_row(gk_matrix_t matrix, int64_t row)
{
    return matrix.values + row * matrix.stride;
}

static inline gk_matrix_t gk_rows_from(gk_matrix_t matrix, int64_t first)
{
    return (gk_matrix_t){gk_row(matrix, first), matrix.columns, matrix.stride};
}

/* Has a product of so many multiplications fetch some rows. */
static inline gk_fetch_t gk_fetch_rows(gk_matrix_t matrix, int64_t first, int64_t count,
                                       double multiplications)
{
    const int64_t bytes = count * matrix.stride * (int64_t)sizeof(double);
    return (gk_fetch_t){(const char *)gk_row(matrix, first), count > 0, bytes,
                        .pace = (double)bytes / (multiplications + 1)};
}

static inline gk_matrix_t gk_matrix(gk_arena_t *arena, int64_t rows, int64_t columns)
{
    return (gk_matrix_t){GK_ZEROS(arena, double, rows *gk_padded(columns)), columns, gk_padded(columns)};
}

/* Snapshots given as mean + modes * coefficients. */
typedef struct {
    const double *mean;
    gk_matrix_t modes, coefficients;
} gk_expansion_t;

/* An observed cell loads as (value - mean) * gain, and a gap as zero. Every array counts the view's pixels.
 */
typedef struct {
    const char *data;
    gkl_type_t type;
    int64_t snapshots, pixels, snapshot_stride, pixel_stride;
    gk_bits_t mask;
    const int64_t *map;    /* the data's pixel for each of the view's; NULL if they are the same */
    const uint8_t *logs;   /* NULL, or nonzero where the value is the logarithm of the data */
    const double *mean;    /* NULL for 0 */
    const double *gain;    /* NULL for 1 */
    gk_expansion_t repair; /* if it has a mean, gaps take their value from it */
} gk_view_t;

/* A block whose pixels start at a multiple of 64, and end at one or with the snapshot. */
typedef struct {
    int64_t first_snapshot, snapshots, first_pixel, pixels;
} gk_tile_t;

static inline int64_t gk_type_size(gkl_type_t type)
{
    return type == GKL_FLOAT64 ? 8 : type == GKL_FLOAT32 ? 4 : 1;
}

static inline int64_t gk_panels(const gk_view_t *view)
{
    return gk_blocks(view->pixels, GK_PANEL);
}

static inline int64_t gk_tiles(const gk_view_t *view)
{
    return gk_panels(view) * gk_blocks(view->snapshots, GK_TILE_ROWS);
}

/* Tiles are numbered down each panel in turn, so that a worker keeps to the same pixels from loop to loop. */
gk_tile_t gk_tile(const gk_view_t *view, int64_t number);
gk_tile_t gk_tile_at(const gk_view_t *view, int64_t down, int64_t panel);

/* The cells in a typical tile. */
static inline double gk_tile_cells(const gk_view_t *view)
{
    return (double)(gk_min(view->snapshots, GK_TILE_ROWS) * gk_min(view->pixels, GK_PANEL));
}

/* How many snapshots of a tile to load at a time, so that they stay in the first cache. A repair is cheaper
 * in whole tiles. */
static inline int64_t gk_strip_height(const gk_view_t *view)
{
    return view->repair.mean ? GK_TILE_ROWS : 16;
}

/* Room for one tile with rows GK_TILE_STRIDE apart. */
static inline double *gk_tile_room(gk_work_t *work, const gk_view_t *view)
{
    return GK_NEW(&work->arena, double, gk_padded(gk_min(view->snapshots, GK_TILE_ROWS)) * GK_TILE_STRIDE);
}

/* The same view of some snapshots only. */
gk_view_t gk_view_rows(const gk_view_t *view, int64_t first, int64_t count);

/* Loads a tile. Its rows are zero from its last pixel to the next multiple of GK_PAD. */
gkl_status_t gk_view_load(gk_work_t *work, const gk_view_t *view, gk_tile_t tile, double *out,
                          int64_t stride);

/* Loads those of `count` cells, from a pixel that is a multiple of 64 on, that `bits` names or else that were
 * observed. The other values are left alone. */
void gk_view_load_cells(const gk_view_t *view, int64_t snapshot, int64_t first_pixel, int64_t count,
                        const uint64_t *bits, double *out);

/* Loads the whole view. */
gkl_status_t gk_view_store(gk_work_t *work, const gk_view_t *view, gk_matrix_t out);

/* A tile as the kernels take it. */
gk_block_t gk_view_block(const gk_view_t *view, gk_tile_t tile);

/* What a product of so many multiplications should fetch if the tile is next. It may lie past the view's end.
 */
gk_fetch_t gk_view_fetch(const gk_view_t *view, gk_tile_t tile, double multiplications);

/* A view of rows of doubles that have no gaps but land. */
gk_view_t gk_view_of(const double *values, int64_t snapshots, int64_t pixels, int64_t stride, uint64_t *sea);

/* Evaluates (expansion - mean) * gain on a tile of any width. */
typedef struct {
    gk_matrix_t modes, coefficients;
    int64_t pixels;
    double *turned; /* the modes transposed; NULL for too few snapshots to repay that */
    double *shift;
    const double *gain;
} gk_expander_t;

/* Takes from the arena, which the caller checks. `mean` and `gain` may be NULL. */
gk_expander_t gk_expander(gk_work_t *work, const gk_expansion_t *expansion, const double *mean,
                          const double *gain, gk_tile_t tile);

/* Writes some of the tile's snapshots, padded like loaded ones. */
void gk_expand(const gk_work_t *work, const gk_expander_t *expander, int64_t first, int64_t count,
               double *out, int64_t stride);

/* The stored value of one cell, as it was given. */
static inline double gk_view_raw(const gk_view_t *view, int64_t snapshot, int64_t pixel)
{
    const int64_t at =
        snapshot * view->snapshot_stride + (view->map ? view->map[pixel] : pixel) * view->pixel_stride;
    return gk_stored(view->data, at, (int)gk_type_size(view->type));
}

/* The same as it is modelled, which may be its logarithm. */
static inline double gk_view_value(const gk_view_t *view, int64_t snapshot, int64_t pixel)
{
    const double raw = gk_view_raw(view, snapshot, pixel);
    return view->logs && view->logs[pixel] ? log(raw) : raw;
}

/* Refuses an observation that has no logarithm. */
gkl_status_t gk_view_check_logs(const gk_view_t *view, int64_t first_pixel);

#endif
