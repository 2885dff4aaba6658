/* How much memory a job takes. The terms follow the arrays that the algorithms keep; tests/bench/large.c
 * compares their sum with what the process holds. */
#include "backend/parallel.h"
#include "basis/spectrum.h"
#include "core/scatter.h"
#include "learn/learn.h"
#include "learn/marred.h"

#include <math.h>

/* Counts of doubles. */
typedef struct {
    double snapshots, pixels, threads, stride, packed;
    int64_t modes;
} job_t;

static double basis_size(const job_t *job)
{
    return job->pixels * (job->stride + 5) + 4 * job->packed;
}

static double fit_size(const job_t *job)
{
    const double matrices = fmin(job->snapshots, fmax(256, GK_MOST_MATRICES / job->packed)) * job->packed;
    return job->snapshots * (job->stride + 7) + 2 * matrices +
           job->threads * (2 * job->pixels + 24 * job->packed);
}

static double decomposition_size(const job_t *job)
{
    const double side = fmin(job->snapshots, job->pixels), space = (double)gk_truncated_capacity(job->modes);
    const double solver =
        gk_truncation_pays((int64_t)side, (int64_t)fmax(job->snapshots, job->pixels), job->modes)
            ? (space + 16 * (2 + job->threads)) * job->snapshots + 6 * space * space +
                  job->threads * (double)gk_scatter_rows((int64_t)job->snapshots) * GK_TILE_STRIDE
            : side * ((3 + job->threads) * side + 2 * job->stride + 384 * job->threads);
    return basis_size(job) + 6 * job->pixels + solver + job->snapshots * job->stride;
}

static double learning_size(const job_t *job, bool polished)
{
    const double refiner = job->threads * 52 * job->pixels, points = 2e6;
    const double samples = 2 * gk_most_packed(job->snapshots * job->pixels);
    const double models = job->snapshots * (3.5 * job->packed + 4 * job->stride + 24);
    const double polish =
        polished ? job->pixels * (10 * job->stride + 8 + 3 * job->snapshots / 64) + 0x1p22 : 0;
    return job->snapshots * job->pixels / 32 + job->pixels * (2 * job->stride + 27) + 2 * basis_size(job) +
           models + fit_size(job) + refiner + points + samples + polish + 512 * job->packed;
}

gkl_status_t gkl_peak_memory(gkl_job_t job, int64_t snapshots, int64_t pixels, const gkl_options_t *options,
                             int64_t *bytes)
{
    GK_REQUIRE(bytes);
    GK_TRY(gk_check_block(snapshots, pixels, 0, 0));
    if ((unsigned)job > GKL_JOB_LEARN)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "there is no job %d", (int)job);
    const int64_t asked = gk_option(options, GKL_OPTION_MODES),
                  most = gk_option(options, GKL_OPTION_MOST_MODES);
    const int64_t modes = gk_min(asked                  ? asked
                                 : job == GKL_JOB_LEARN ? (most ? most : 31)
                                                        : INT32_MAX,
                                 gk_min(snapshots, pixels));
    const job_t sizes = {(double)snapshots,
                         (double)pixels,
                         gk_thread_count((int)gk_option(options, GKL_OPTION_THREADS)),
                         (double)gk_padded(modes + 1),
                         (double)gk_packed(modes + 1),
                         modes};
    const bool paper = gk_option(options, GKL_OPTION_METHOD) == GKL_METHOD_PAPER;
    const double own =
        job == GKL_JOB_DECOMPOSE ? decomposition_size(&sizes)
        : job == GKL_JOB_FIT     ? fit_size(&sizes)
        : paper ? decomposition_size(&sizes) + basis_size(&sizes) + 2 * fit_size(&sizes) + 12 * sizes.pixels +
                      fmin(sizes.snapshots * (double)gk_padded(pixels), GK_MOST_STORED) * 65 / 64
                : learning_size(&sizes, gk_option(options, GKL_OPTION_POLISH));
    const double mask = sizes.snapshots * (double)gk_words(pixels), tiles = (2 + sizes.threads) * 2e5;
    *bytes = (int64_t)fmin(8 * (own + mask + tiles), 0x1p62);
    return GKL_OK;
}
