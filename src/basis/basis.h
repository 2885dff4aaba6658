#ifndef GK_BASIS_BASIS_H
#define GK_BASIS_BASIS_H

#include "core/archive.h"
#include "core/ensemble.h"

enum {
    GK_SOURCES =
        4, /* of features: three interpolations of the guesses on the grid, then the guesses themselves */
    GK_FEATURES = GK_SOURCES * GK_CHANNELS,
    GK_KNOTS = 5,              /* classes of cell, from beside an observation to out of reach of any */
    GK_CLASSES = GK_KNOTS + 1, /* the last is for a variable that the snapshot does not observe at all */
};

/* What validation found: how to correct the modes' fill, and how to scale its standard error. */
typedef struct {
    double uses_grid, uses_time; /* 0 or 1 */
    double weights[GK_CLASSES][GK_FEATURES];
    double factors[GK_CLASSES];
} gk_blend_t;

/* One for each variable. Made of doubles alone, and saved as such. */
typedef struct {
    double level;            /* the mean's average over the variable */
    double layered;          /* 1 if the layers of a 3-dimensional grid are refined apart, else 0 */
    double expected_error;   /* in the variable's units */
    gk_blend_t blends[2][2]; /* for a snapshot that it was learnt from or a new one; with neighbours in time
                                or lone */
} gk_refinement_t;

static inline bool gk_corrects(const gk_blend_t *blend)
{
    for (int j = 0; j < GK_CLASSES * GK_FEATURES; j++)
        if (blend->weights[j / GK_FEATURES][j % GK_FEATURES] != 0)
            return true;
    return false;
}

/* Whether any of the blends uses the grid or, without `grid`, time. */
static inline bool gk_uses(const gk_refinement_t *refinement, bool grid)
{
    double uses = 0;
    for (int j = 0; j < 4; j++)
        uses +=
            grid ? refinement->blends[j / 2][j % 2].uses_grid : refinement->blends[j / 2][j % 2].uses_time;
    return uses != 0;
}

/* Arrays over pixels cover this process's share, and are zero on land. A fit minimises
 *     sum over observed i of precision_i (x_i - mean_i - modes_i . a)^2
 *         + sum over k of a_k^2 ((noise / prior_k)^2 + blur_k * observed count). */
struct gkl_basis {
    atomic_llong references;
    gk_arena_t memory;
    int64_t pixels, first_pixel, total_pixels;
    int64_t sea_count; /* over all processes */
    int64_t snapshots, rank;
    gk_layout_t layout;
    const char *note; /* may be NULL */
    uint8_t *logs;    /* see gk_layout_logs() */
    uint64_t *sea;
    double *mean;
    gk_matrix_t modes;
    double *weights;    /* of the inner product; NULL for 1 */
    double *precision;  /* the weights, unless the basis was learnt on rescaled pixels */
    double *whole;      /* packed M of this process's pixels with none missing, under `precision` */
    double *reach;      /* that matrix's diagonal, over all processes */
    double *deviations; /* square roots of the eigenvalues, which themselves could overflow; or NULL */
    double total_deviation;
    double *prior, *blur;
    double noise;
    double noise_gain; /* turns the noise at a pixel into that of a weighted observation */

    /* What only the default learner sets. */
    double unit;         /* a pixel's typical deviation */
    double *spread;      /* deviation of each pixel about the modes' fill */
    double *fence_gains; /* see gk_tame() */
    int64_t *blocks;     /* each pixel's block of a disconnected mask, or NULL */
    int64_t block_count;
    gk_refinement_t *refinements; /* NULL unless validated */
    double *familiar; /* if it has blends for new snapshots, the rising fingerprints of the others */
    double time_step, time_reach; /* typical and largest distance from a snapshot to its nearest */
    struct gkl_basis *filler;     /* if set, the validated basis that fills gaps in this one's stead */
};

static inline const gkl_basis_t *gk_filler(const gkl_basis_t *basis)
{
    return basis->filler ? basis->filler : basis;
}

/* Makes a basis of `modes` zero modes whose sea, layout and weights are the ensemble's. The caller owns
 * `*basis` even after a failure. */
gkl_status_t gk_basis_like(gk_work_t *work, const gkl_ensemble_t *ensemble, int64_t modes,
                           gkl_basis_t **basis);

/* The same in two steps, for when the number of modes is not yet known. */
gkl_status_t gk_basis_begin(gk_work_t *work, const gkl_ensemble_t *ensemble, gkl_basis_t **basis);
gkl_status_t gk_basis_add_modes(gkl_basis_t *basis, int64_t modes);

/* Makes a basis with no arrays. */
gkl_status_t gk_basis_blank(gkl_basis_t **basis);

/* Completes a basis whose modes and precision are set. */
gkl_status_t gk_basis_finish(gk_work_t *work, gkl_basis_t *basis);

/* Takes a reference, which gkl_basis_free() gives back. */
gkl_basis_t *gk_basis_retain(const gkl_basis_t *basis);

/* Gives the caller the basis if `status` is GKL_OK, and otherwise frees it. */
gkl_status_t gk_basis_deliver(gkl_status_t status, gkl_basis_t **basis);

/* Refuses a basis whose pixels are shared among processes. */
gkl_status_t gk_basis_check_whole(const gkl_basis_t *basis);

/* The basis's part of an archive. */
gkl_status_t gk_basis_fields(gk_archive_t *archive, void *basis);

/* The ensemble as anomalies from the basis's mean, or an error if the two do not go together. */
gkl_status_t gk_basis_view(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble, gk_view_t *view);

/* The weights of the inner product, zero on land, from the work's arena. */
double *gk_basis_metric(gk_work_t *work, const gkl_basis_t *basis);

/* Rotates the modes among themselves until they are orthogonal, and writes their squared norms, falling.
 * The columns of the rotation go to the rows of `turns`. */
gkl_status_t gk_orthogonalize(gk_work_t *work, gkl_basis_t *basis, double *squares, gk_matrix_t turns);

/* Divides each mode by the root of its squared norm, and applies the sign rule. */
gkl_status_t gk_normalize(gk_work_t *work, gkl_basis_t *basis, const double *squares);

#endif
