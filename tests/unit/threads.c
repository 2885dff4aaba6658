/* The library's threads, the caller's threads, and forks. */
#include "support.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS = 6 };

typedef struct {
    table_t complete, gappy, filled, shared_fill, modes;
    const gkl_basis_t *shared;
    const gkl_options_t *options;
    bool failed;
} job_t;

/* CMocka's assertions belong to the main thread, so this only notes a failure. */
static void *run_job(void *context)
{
    job_t *job = context;
    const int64_t snapshots = job->gappy.rows, pixels = job->gappy.columns;
    gkl_ensemble_t *complete = nullptr, *gappy = nullptr;
    gkl_basis_t *basis = nullptr;
    gkl_fit_t *own = nullptr, *shared = nullptr;
    job->failed = gkl_ensemble_wrap(job->complete.at, GKL_FLOAT64, snapshots, pixels, pixels, 1, nullptr,
                                    job->options, &complete) ||
                  gkl_ensemble_wrap(job->gappy.at, GKL_FLOAT64, snapshots, pixels, pixels, 1, nullptr,
                                    job->options, &gappy) ||
                  gkl_ensemble_set_grid(gappy, 0, 2, (const int64_t[]){pixels / 40, 40}, nullptr) ||
                  gkl_decompose(complete, job->options, &basis) ||
                  gkl_basis_read(basis, GKL_ARRAY_MODES, job->modes.at) ||
                  gkl_learn(gappy, job->options, nullptr, &own) ||
                  gkl_fit_fill(own, 0, snapshots, GKL_FLOAT64, job->filled.at, nullptr, nullptr) ||
                  gkl_fit(job->shared, gappy, job->options, &shared) ||
                  gkl_fit_fill(shared, 0, snapshots, GKL_FLOAT64, job->shared_fill.at, nullptr, nullptr);
    gkl_fit_free(own);
    gkl_fit_free(shared);
    gkl_basis_free(basis);
    gkl_ensemble_free(complete);
    gkl_ensemble_free(gappy);
    return nullptr;
}

static job_t again(job_t job, int threads)
{
    job.filled = zeros(job.gappy.rows, job.gappy.columns);
    job.shared_fill = copy_of(job.filled);
    job.modes = zeros(6, job.gappy.columns);
    job.options = OPTIONS(GKL_OPTION_MODES, 6, GKL_OPTION_THREADS, threads);
    return job;
}

static job_t finished_job(int64_t snapshots, int64_t rows, int threads)
{
    job_t job = {waves(snapshots, rows, 40)};
    job.gappy = with_clouds(job.complete, rows, 0.4);
    job.shared = learnt(as_series(job.gappy, rows), OPTIONS(GKL_OPTION_THREADS, threads)).basis;
    job = again(job, threads);
    run_job(&job);
    assert_false(job.failed);
    return job;
}

static double apart(const job_t *a, const job_t *b)
{
    return a->failed || b->failed
               ? INFINITY
               : distance(a->filled, b->filled) + distance(a->shared_fill, b->shared_fill) +
                     distance(a->modes, b->modes);
}

TEST(a_thread_count_repeats_its_bits_and_others_agree)
{
    const job_t first = finished_job(70, 110, 3);
    for (int threads = 1; threads <= 3; threads++) {
        job_t job = again(first, threads);
        run_job(&job);
        BELOW(apart(&job, &first), threads == 3 ? 0 : 1e-5);
    }
}

TEST(callers_threads_get_the_serial_answers)
{
    const job_t serial = finished_job(120, 10, 1);
    job_t jobs[CALLERS];
    pthread_t threads[CALLERS];
    for (int j = 0; j < CALLERS; j++) {
        jobs[j] = again(serial, 1);
        assert_int_equal(pthread_create(threads + j, nullptr, run_job, jobs + j), 0);
    }
    for (int j = 0; j < CALLERS; j++)
        assert_int_equal(pthread_join(threads[j], nullptr), 0);
    for (int j = 0; j < CALLERS; j++)
        BELOW(apart(jobs + j, &serial), 1e-10);
}

typedef struct {
    const gkl_fit_t *fit;
    table_t filled;
    int failures;
} reader_t;

static void *read_fit(void *context)
{
    reader_t *reader = context;
    for (int64_t s = 0; s < reader->filled.rows; s++)
        reader->failures += gkl_fit_fill(reader->fit, s, 1, GKL_FLOAT64, &AT(reader->filled, s, 0), nullptr,
                                         nullptr) != GKL_OK;
    return nullptr;
}

TEST(callers_threads_read_one_fit)
{
    const result_t serial =
        learnt(as_series(with_clouds(waves(60, 20, 40), 20, 0.4), 20), OPTIONS(GKL_OPTION_THREADS, 1));
    reader_t readers[CALLERS];
    pthread_t threads[CALLERS];
    for (int j = 0; j < CALLERS; j++) {
        readers[j] = (reader_t){serial.fit, zeros(60, 800)};
        assert_int_equal(pthread_create(threads + j, nullptr, read_fit, readers + j), 0);
    }
    for (int j = 0; j < CALLERS; j++)
        assert_int_equal(pthread_join(threads[j], nullptr), 0);
    for (int j = 0; j < CALLERS; j++)
        BELOW(readers[j].failures + distance(readers[j].filled, serial.filled), 0);
}

TEST(a_forked_child_finishes)
{
    const job_t parent = finished_job(300, 10, 2);
    job_t job = again(parent, 2);
    const pid_t child = fork();
    if (child == 0) {
        alarm(300);
        run_job(&job);
        _exit(!(apart(&job, &parent) < 1e-5));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

RUN(CASE(a_thread_count_repeats_its_bits_and_others_agree), CASE(callers_threads_get_the_serial_answers),
    CASE(callers_threads_read_one_fit), CASE(a_forked_child_finishes))
