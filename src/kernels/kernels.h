/* The inner loops. One source is compiled for each instruction set, and a table of them is chosen once.
 * No kernel allocates, fails or starts a thread. */
#ifndef GK_KERNELS_KERNELS_H
#define GK_KERNELS_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    GK_PAD = 8,      /* rows of doubles that kernels read or write are padded to a multiple of this */
    GK_PANEL = 128,  /* rows that are visited together; a multiple of 64 */
    GK_CHUNK = 32,   /* columns of a table, so that a panel's table stays in the first cache */
    GK_CHANNELS = 8, /* floats in one cell of a grid that is smoothed */
    GK_WHOLE_DEPTH = 4 * GK_PANEL, /* whole numbers in a row that is multiplied in 16 bits */
    GK_WHOLE_STRIDE = GK_WHOLE_DEPTH + 32
};

static inline int64_t gk_padded(int64_t count)
{
    return count > 0 ? (count + GK_PAD - 1) / GK_PAD * GK_PAD : GK_PAD;
}

/* A packed symmetric matrix stores its lower triangle row by row, so each leading block is a prefix. */
static inline int64_t gk_packed(int64_t order)
{
    return order * (order + 1) / 2;
}

typedef enum {
    GK_SET = 0,
    GK_ADD = 1,
    GK_ADD_LOWER = 2 /* may skip what is above the diagonal */
} gk_store_t;

/* Rows of memory that the next product's operand will be loaded from. This one fetches them as it goes, which
 * hides the wait behind its arithmetic. */
typedef struct {
    const char *row;
    int64_t rows, bytes, stride, done; /* the last counts bytes of the current row */
    double pace;                       /* bytes to fetch for each multiplication */
} gk_fetch_t;

/* c (m x n) from a (m x k, any strides) times b (k x n). Rows of b and c are padded. */
typedef struct {
    int64_t m, n, k;
    const double *a;
    int64_t a_row, a_column;
    const double *b;
    int64_t b_row;
    double *c;
    int64_t c_row;
    gk_store_t store;
    gk_fetch_t *ahead; /* may be NULL */
} gk_product_t;

/* Some snapshots and pixels of the caller's data. An observed cell loads as (value - mean) * gain. */
typedef struct {
    const char *data;            /* at pixel 0 of the first snapshot */
    int size;                    /* bytes of a value: a double, a float or a byte */
    int64_t snapshots, readable; /* the second counts those that follow, to be fetched ahead */
    int64_t first, pixels;
    int64_t snapshot_stride, pixel_stride;
    uint64_t *mask; /* from the first snapshot's word for pixel `first` on */
    int64_t mask_stride;
    const int64_t *map; /* these three are indexed by pixel, and may be NULL; see gk_view_t */
    const double *mean, *gain;
} gk_block_t;

[[gnu::always_inline]] static inline double gk_stored(const char *data, int64_t at, const int size)
{
    return size == 8   ? ((const double *)data)[at]
           : size == 4 ? (double)((const float *)data)[at]
                       : ((const uint8_t *)data)[at];
}

/* The rows that a masked sum adds up: either packed matrices, or weight * v v' for vectors v. */
typedef struct {
    const double *rows;
    int64_t stride;
    int64_t order;         /* of the matrices */
    const double *weights; /* NULL if `rows` are packed matrices */
} gk_terms_t;

/* A list of table rows starts with twice its length, plus 1 if it continues from the previous list's sum.
 * Each entry is twice a row's number, plus 1 to subtract it. */
typedef uint16_t gk_entry_t;

/* Up to `lanes` symmetric positive definite systems of one order, solved side by side. Each packed matrix
 * is replaced by scale * inverse, plus x x' if `moments` is set, and each right-hand side by its solution x.
 * A matrix that is not positive definite yields NaN or infinities. */
typedef struct {
    int64_t order;
    int count;
    double *matrices[GK_PAD], *vectors[GK_PAD];
    double scale;
    bool moments;
} gk_systems_t;

/* The doubles of scratch that `solve` needs. */
static inline int64_t gk_solve_scratch(int64_t order)
{
    return (order + 3) * (order + 5) * GK_PAD;
}

typedef struct {
    float channel[GK_CHANNELS];
} gk_cell_t;

/* One output of a filter along an axis: three inputs and their weights. */
typedef struct {
    int32_t at[3];
    float before, after; /* as shares of the middle one */
    float middle;
} gk_taps_t;

/* The filter (1, 2, 1) / 4; the same at every other input; and linear interpolation to twice as many outputs.
 */
typedef enum { GK_SMOOTH, GK_DOWN, GK_UP } gk_motion_t;

/* Some outputs of a filter along one axis. All but one at either end of the axis have regular taps. */
typedef struct {
    gk_motion_t motion;
    const gk_taps_t *taps;
    int64_t inputs, outputs;
    int64_t first, end; /* of the outputs that are wanted */
} gk_pass_t;

/* A filter's outputs are pulled to (sums + trust * output) / (channel 0 of the sums + trust). The trust may
 * be 0 if that channel is 0 or 1: then observations replace outputs, and the channel is copied. */
typedef struct {
    const gk_cell_t *sums; /* laid out like the outputs; may be NULL */
    float trust;
} gk_finish_t;

/* Some positions on an axis. Beyond its ends it is mirrored, unless it is periodic. */
typedef struct {
    int64_t length, held; /* position p is kept in place p % held */
    int64_t first, end;   /* of those that are wanted, whose places follow each other */
    bool periodic, apart; /* nothing passes along an axis that is apart */
} gk_axis_t;

/* Where the position that lies `by` from `at` is held. */
static inline int64_t gk_beside(gk_axis_t axis, int64_t at, int64_t by)
{
    for (at += axis.apart ? 0 : by; at < 0 || at >= axis.length;)
        at = axis.periodic ? (at + axis.length) % axis.length : at < 0 ? -1 - at : 2 * axis.length - 1 - at;
    return at < axis.held ? at : at % axis.held;
}

/* With S the filter (1, 2, 1) / 4 on each axis and u `present`, let v be S ((2 - tension) u - (1 - tension) S
 * u), pulled as by gk_finish_t. Then out = u + pace (v - u) + momentum (u - past). Without trust, channel 0
 * of u marks the cells that stay. Only `sums` has a place for every position. */
typedef struct {
    gk_axis_t slabs, rows, columns;
    const gk_cell_t *sums, *present, *past;
    gk_cell_t *out, *between; /* the second is scratch for two slabs, if anything passes between slabs */
    float tension, trust, pace, momentum;
} gk_sweep_t;

typedef struct {
    const char *name;
    int lanes;
    void (*product)(const gk_product_t *product);
    /* out[i] = rows[i] . the vector at vectors + i * step, over padded rows */
    void (*dots)(int64_t count, const double *rows, int64_t stride, const double *vectors, int64_t step,
                 double *out);
    /* Copies the picked padded rows, each times the root of its weight unless `weights` is NULL. */
    void (*gather)(int64_t count, const int64_t *picked, const double *rows, int64_t stride,
                   const double *weights, double *out);
    /* out[j][i] = in[i][j] */
    void (*transpose)(int64_t rows, int64_t columns, const double *in, int64_t in_row, double *out,
                      int64_t out_row);
    /* Fills a table of GK_PANEL + 2 rows with one chunk of columns of `count` terms. Row r is term r and row
     * GK_PANEL their total; or, with `running`, row r is the sum of the terms before r. */
    void (*tabulate)(const gk_terms_t *terms, int64_t count, int64_t column, bool running, double *table);
    /* Adds to each of `count` rows of GK_CHUNK sums the table rows that its list names. */
    void (*sum_lists)(const double *table, const gk_entry_t *lists, int64_t count, double *sums);
    void (*solve)(const gk_systems_t *systems, double *scratch);
    /* Turns each of `order` padded columns, `depth` long, into GK_PANEL entries of a row of `out`. False
     * unless all are small whole numbers. */
    bool (*narrow)(const double *values, int64_t depth, int64_t order, int64_t stride, int16_t *out);
    /* Adds the products of such rows, which are a padded count, to a lower triangle. */
    void (*whole_gram)(const int16_t *rows, int64_t order, int64_t panels, double *gram, int64_t stride);
    /* Makes a symmetric matrix with padded rows tridiagonal, from its lower triangle. Row i is left with the
     * u of a reflection I - u u'. The scratch is four padded rows. */
    void (*reduce)(int64_t order, double *matrix, int64_t stride, double *diagonal, double *beside,
                   double *scratch);
    /* Applies those reflections to padded rows, which takes eigenvectors back to the matrix's. */
    void (*reflect)(int64_t order, const double *matrix, int64_t stride, int64_t count, double *rows);
    /* Loads the observed cells, and reads no others. Unless they are to be kept, the gaps in `out` and the
     * padding of its rows become zero. */
    void (*load)(const gk_block_t *block, bool keep, double *out, int64_t stride);
    /* Takes each NaN out of the mask, and returns the largest magnitude of the other observations. */
    double (*scan)(const gk_block_t *block);
    /* Copies values out as doubles or floats. False if one is infinite there. */
    bool (*store)(const double *values, int64_t count, void *out, bool as_float);
    /* One output of a filter whose inputs are slabs of `length` cells. */
    void (*mix)(const gk_cell_t *in, const gk_taps_t *taps, int64_t length, gk_cell_t *out);
    /* Filters along two axes. */
    void (*filter)(const gk_cell_t *in, const gk_pass_t *rows, const gk_pass_t *columns,
                   const gk_finish_t *finish, gk_cell_t *out);
    void (*relax)(const gk_sweep_t *sweep);
    /* Over the fields that are not NaN, `totals` = the sum of the weights, and out = the sum of weight *
     * value, divided by `doubt` plus that. All are padded. */
    void (*average)(const float *const *fields, const float *weights, int count, float doubt, int64_t length,
                    float *out, float *totals);
    /* out = (sums + trust * guess) / (weight + trust), where the weight is channel 0 of `sums`. That
     * channel counts as a sum of `level`s, and its trust is a half: so it also rises where observations lie
     * to one side. */
    void (*pull)(const gk_cell_t *sums, int64_t count, float trust, float level, const gk_cell_t *guess,
                 gk_cell_t *out);
    /* totals[j] += cells[at[j]] . weights, where the weights are interpolated linearly at positions[j] */
    void (*weigh)(const gk_cell_t *cells, const int64_t *at, const float *positions, int64_t count,
                  const gk_cell_t *weights, float *totals);
} gk_kernels_t;

const gk_kernels_t *gk_kernels();

#endif
