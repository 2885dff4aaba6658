#ifndef GK_RECOGNIZE_GALLERY_H
#define GK_RECOGNIZE_GALLERY_H

#include "fit/normal.h"

enum { GK_DISTANCES = GKL_DISTANCE_MAHALANOBIS + 1, GK_BENDS = 640 };

/* What a gallery derives from its basis. Values are weighted, and in units of `unit`. */
typedef struct {
    gk_arena_t memory;
    double unit;
    double *gain;
    gk_design_t design; /* the modes, then a constant, then the mean less its average */
    double *
        signature; /* the part of the mean that neither the modes nor a constant can make, in those columns */
    double signature_size; /* its root mean square */
    double noise;
    double *ridge;
    int64_t centres[GK_BENDS], steps[GK_BENDS]; /* of the second differences that are sampled */
    gk_matrix_t bends; /* those differences: a row for each mode, and one for the mean */
} gk_probing_t;

/* What is known of a snapshot besides its coefficients. All are per observed pixel. */
typedef struct {
    double residual; /* root mean square, about the modes */
    double contrast; /* the same, about a constant */
    double lacking;  /* the share of the signature that it lacks */
    double share;    /* p */
    double detail;   /* see gk_detail() */
} gk_traits_t;

/* The enrolled snapshots and what is calibrated on them. A change builds a new roll, so a failure leaves the
 * old. */
typedef struct {
    gk_arena_t memory;
    int64_t count, label_count;
    int64_t *labels; /* of each snapshot */
    gk_matrix_t coefficients;
    gk_traits_t *traits;
    int64_t *distinct;  /* the labels, rising */
    int64_t *places;    /* of each snapshot's label among those */
    const char **names; /* for each distinct label */
    double *within;     /* packed covariance of the coefficients within a label */
    double known[GK_DISTANCES];
    double residual, contrast, detail; /* typical */
} gk_roll_t;

struct gkl_gallery {
    gkl_basis_t *basis;
    gk_probing_t probing;
    gk_roll_t roll;
    double known[GK_DISTANCES], outside; /* as the caller set them; negative if not */
};

gkl_status_t gk_probing(gk_work_t *work, const gkl_basis_t *basis, gk_probing_t *probing);

gkl_status_t gk_choose_bends(const gkl_basis_t *basis, gk_probing_t *probing);

/* The share of its fit's bends that a snapshot has itself, from -1 to 1, and a bound on that share's
 * standard error. */
double gk_detail(const gk_work_t *work, const gk_probing_t *probing, gk_view_t view, int64_t snapshot,
                 gk_matrix_t coefficients, double *doubt);

/* One snapshot, fitted. `matrix` is its packed M. */
typedef struct {
    int64_t snapshot;
    const double *coefficients, *matrix;
    gk_traits_t traits;
    double doubt; /* of its detail */

    bool same_mask; /* as the previous probe of the run */
} gk_probe_t;

/* Runs `visit` on each snapshot of a run; `*state` starts as NULL in each run, and may point into the arena.
 */
typedef gkl_status_t (*gk_visit_fn)(gk_work_t *local, void *context, const gk_probe_t *probe, void **state);
gkl_status_t gk_each_probe(gk_work_t *work, const gkl_gallery_t *gallery, const gkl_ensemble_t *ensemble,
                           gk_visit_fn visit, void *context);

/* The enrolled snapshots as seen under one mask and one distance. */
typedef struct {
    gkl_distance_t distance;
    gk_matrix_t form, formed; /* the distance's quadratic form, and the roll's coefficients times it */
    double *squares, *distances;
} gk_ruler_t;

/* Takes from the arena, which the caller checks. */
gk_ruler_t gk_ruler(gk_arena_t *arena, const gk_roll_t *roll, gkl_distance_t distance);

gkl_status_t gk_ruler_set(gk_work_t *work, const gkl_gallery_t *gallery, const gk_roll_t *roll,
                          const double *matrix, double share, gk_ruler_t *ruler);

/* Writes `ruler->distances`, from padded coefficients to each enrolled snapshot. */
void gk_measure(const gk_work_t *work, const gkl_gallery_t *gallery, const gk_roll_t *roll,
                const gk_ruler_t *ruler, const double *coefficients);

/* Takes a roll's room for `count` snapshots. */
gkl_status_t gk_roll_reserve(gk_roll_t *roll, int64_t count, int64_t modes);

/* Lists the distinct labels of a roll whose labels are set. */
void gk_roll_index(gk_roll_t *roll);

gkl_status_t gk_calibrate(gk_work_t *work, const gkl_gallery_t *gallery, gk_roll_t *roll);

/* Gives the caller the gallery if `status` is GKL_OK, and otherwise frees it. */
gkl_status_t gk_gallery_deliver(gkl_status_t status, gkl_gallery_t **gallery);

#endif
