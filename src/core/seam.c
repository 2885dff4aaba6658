/* Collective steps. A process that fails unwinds to gk_work_settle(), whose roll call meets the one that the
 * others make before their next collective step. So no failure leaves a process waiting. */
#include "core/work.h"

static gkl_status_t broken(gk_work_t *work)
{
    work->failed_together = true;
    return GK_FAIL(GKL_ERROR_EXCHANGE, "a callback that joins the processes failed");
}

static gkl_status_t roll_call(gk_work_t *work, gkl_status_t own)
{
    double worst = own;
    if (work->seam.reduce(work->seam.user, &worst, 1, true) != 0)
        return broken(work);
    const gkl_status_t status = (gkl_status_t)worst;
    work->failed_together = status != GKL_OK;
    if (status != own)
        gk_explain("another process failed: %s", gkl_status_name(status));
    return status;
}

static gkl_status_t reduce(gk_work_t *work, double *values, int64_t count, bool maximum)
{
    if (!gk_shared(work))
        return GKL_OK;
    GK_TRY(roll_call(work, GKL_OK));
    return work->seam.reduce(work->seam.user, values, count, maximum) == 0 ? GKL_OK : broken(work);
}

gkl_status_t gk_sum_all(gk_work_t *work, double *values, int64_t count)
{
    return reduce(work, values, count, false);
}

gkl_status_t gk_max_all(gk_work_t *work, double *values, int64_t count)
{
    return reduce(work, values, count, true);
}

gkl_status_t gk_check_alike(gk_work_t *work, const double *values, int count, const char *what)
{
    double extremes[2][32] = {};
    for (int j = 0; j < count; j++) {
        extremes[0][j] = values[j];
        extremes[1][j] = -values[j];
    }
    GK_TRY(gk_max_all(work, (double *)extremes, sizeof extremes / sizeof(double)));
    for (int j = 0; j < count; j++)
        if (extremes[0][j] != -extremes[1][j])
            return GK_FAIL(GKL_ERROR_SIZE, "the processes disagree on %s", what);
    return GKL_OK;
}

gkl_status_t gk_exchange(gk_work_t *work, int64_t pixel_bytes, const void *own, int64_t own_first,
                         int64_t own_count, void *wanted, int64_t want_first, int64_t want_count)
{
    GK_TRY(roll_call(work, GKL_OK));
    const gk_seam_t *seam = &work->seam;
    if (seam->exchange(seam->user, pixel_bytes, own, own_first, own_count, wanted, want_first, want_count) !=
        0)
        return broken(work);
    return GKL_OK;
}

gkl_status_t gk_work_settle(gk_work_t *work, gkl_status_t status)
{
    if (gk_shared(work) && !work->failed_together)
        status = roll_call(work, status);
    work->failed_together = false;
    gk_arena_release(&work->arena, 0);
    return status;
}
