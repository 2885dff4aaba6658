/* Products with a view X of S snapshots by T pixels, and with tall matrices. */
#ifndef GK_CORE_PRODUCTS_H
#define GK_CORE_PRODUCTS_H

#include "core/view.h"

/* by_snapshot (S rows) = X by_pixel (T rows), summed over processes. Both have the same stride. */
gkl_status_t gk_project(gk_work_t *work, const gk_view_t *view, gk_matrix_t by_pixel,
                        gk_matrix_t by_snapshot);

/* As gk_project() in one process, and writes each snapshot's sum of squares to the first column of padding,
 * which must exist. */
gkl_status_t gk_project_with_squares(gk_work_t *work, const gk_view_t *view, gk_matrix_t by_pixel,
                                     gk_matrix_t by_snapshot);

/* by_pixel (T rows) = X' by_snapshot (S rows), or with GK_ADD gains it. */
gkl_status_t gk_back_project(gk_work_t *work, const gk_view_t *view, gk_matrix_t by_snapshot,
                             gk_store_t store, gk_matrix_t by_pixel);

/* Writes 3 x T `sums`: each pixel's count of cells, their sum, and their sum of squares. */
gkl_status_t gk_pixel_sums(gk_work_t *work, const gk_view_t *view, double *sums);

/* out = a' diag(weights) b over this process's `rows` rows. `weights` may be NULL, and `out` has b's stride.
 */
gkl_status_t gk_inner(gk_work_t *work, int64_t rows, gk_matrix_t a, const double *weights, gk_matrix_t b,
                      gk_matrix_t out);

/* The lower triangle of a' diag(weights) a, summed over processes if `over_all`. */
gkl_status_t gk_gram(gk_work_t *work, int64_t rows, gk_matrix_t a, const double *weights, bool over_all,
                     gk_matrix_t out);

/* out = in * transform over `rows` rows. `out` has the transform's stride, and may be `in`. */
gkl_status_t gk_transform(gk_work_t *work, int64_t rows, gk_matrix_t in, gk_matrix_t transform,
                          gk_matrix_t out);

/* square = turn' square turn, with `spare` of the same shape. */
void gk_turn_square(const gk_work_t *work, gk_matrix_t turn, gk_matrix_t square, gk_matrix_t spare);

#endif
