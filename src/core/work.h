/* What one call works with: scratch memory, threads, progress, and the seam to other processes. */
#ifndef GK_CORE_WORK_H
#define GK_CORE_WORK_H

#include "backend/parallel.h"
#include "core/arena.h"
#include "core/sizes.h"
#include "kernels/kernels.h"

/* This process's place among those that share the pixels. Without callbacks it holds them all. */
typedef struct {
    int64_t first_pixel, total_pixels;
    gkl_reduce_fn reduce;
    gkl_exchange_fn exchange;
    void *user;
} gk_seam_t;

typedef struct {
    gkl_progress_fn report;
    void *user;
    double from, to, shown; /* the span of the current step, and the last fraction reported */
    double effort;          /* operations since the last report */
    bool patient;           /* a cancel only sets `stop_wanted` */
    bool stop_wanted;
} gk_progress_t;

typedef struct gk_work {
    gk_arena_t arena;
    const gk_kernels_t *kernels;
    gk_seam_t seam;
    gk_progress_t progress;
    bool failed_together; /* every process knows of the failure */
    int wanted_threads;
    int index;              /* of this worker within its team */
    struct gk_member *team; /* workers for parallel loops, kept for their arenas */
    int team_size;
    gk_crowding_t crowding;
} gk_work_t;

/* `seam` may be NULL. */
gk_work_t gk_work_begin(const gkl_options_t *options, const gk_seam_t *seam);

/* Ends a public call: makes all processes agree on its status, and takes back the scratch. */
gkl_status_t gk_work_settle(gk_work_t *work, gkl_status_t status);

void gk_work_free(gk_work_t *work);

/* Settles and frees. */
gkl_status_t gk_work_end(gk_work_t *work, gkl_status_t status);

/* ---- Parallel loops ---- */

/* Runs one task. What it takes from `local`'s arena is released afterwards. */
typedef gkl_status_t (*gk_task_fn)(gk_work_t *local, void *context, int64_t task);

/* How many workers gk_each() uses for `tasks` tasks of about `cost` operations each. */
int gk_team_size(const gk_work_t *work, int64_t tasks, double cost);

/* Runs the tasks, which must not use the seam. Worker w takes the wth part of them, so sums kept for each
 * worker have the same bits on every run, and it meets again the memory that it wrote in the last loop. */
gkl_status_t gk_each(gk_work_t *work, int64_t tasks, double cost, gk_task_fn run, void *context);

/* Runs the items from `first` to `end`. */
typedef gkl_status_t (*gk_run_fn)(gk_work_t *local, void *context, int64_t first, int64_t end);

/* For items of uneven cost, which share scratch with their neighbours. Workers take ever shorter runs as they
 * fall idle. Runs may use the seam: among several processes they go in order. */
gkl_status_t gk_each_run(gk_work_t *work, int64_t items, double cost, gk_run_fn run, void *context);

/* As gk_each(), where worker w adds to the `count` values at `*partials + w * count`. Their total, over this
 * process only, replaces `total`. */
gkl_status_t gk_each_summing(gk_work_t *work, int64_t tasks, double cost, gk_task_fn run, void *context,
                             double **partials, double *total, int64_t count);

/* ---- Progress ---- */

/* Reports that the step that ends at fraction `to` begins. */
gkl_status_t gk_step(gk_work_t *work, double to);

/* Whether any process was asked to stop. */
gkl_status_t gk_stop_wanted(gk_work_t *work, bool *wanted);

/* ---- The seam. Each call first tells whether any process has failed, and then fails alike. ---- */

static inline bool gk_shared(const gk_work_t *work)
{
    return work->seam.reduce != nullptr;
}

gkl_status_t gk_sum_all(gk_work_t *work, double *values, int64_t count);
gkl_status_t gk_max_all(gk_work_t *work, double *values, int64_t count);

/* Refuses up to 32 values that are not the same in every process. Processes that disagree would go different
 * ways. */
gkl_status_t gk_check_alike(gk_work_t *work, const double *values, int count, const char *what);

gkl_status_t gk_exchange(gk_work_t *work, int64_t pixel_bytes, const void *own, int64_t own_first,
                         int64_t own_count, void *wanted, int64_t want_first, int64_t want_count);

#endif
