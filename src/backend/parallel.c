#include "backend/parallel.h"

#ifdef _OPENMP
#include <math.h>
#include <omp.h>
#include <time.h>
#include <unistd.h>

static pid_t loaded_in;

[[gnu::constructor]] static void note_process()
{
    loaded_in = getpid();
}

/* libgomp hangs in a forked child once the parent has used it. */
static bool forked()
{
    return getpid() != loaded_in;
}

int gk_thread_count(int wanted)
{
    if (wanted == 1 || omp_in_parallel() || forked())
        return 1;
    return wanted > 0 ? wanted : omp_get_max_threads();
}

static double seconds(clockid_t clock)
{
    struct timespec now = {};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Where other programs hold the cores, OpenMP's threads spin while they wait for one that has none, and a
 * loop can take many times longer than on one thread. After such a loss, loops run alone for as long again;
 * and for up to ten times as long if it recurs, as a first loss may be no more than a thread's start. */
void gk_parallel(gk_crowding_t *crowding, int threads, void (*body)(void *context, int index), void *context)
{
    const double start = seconds(CLOCK_MONOTONIC), most_credit = 0.01, most_debt = 0.002;
    if (start < crowding->alone_until) {
        for (int index = 0; index < threads; index++)
            body(context, index);
        return;
    }
    double worked = 0;
#pragma omp parallel for num_threads(threads) schedule(static, 1) reduction(+ : worked)
    for (int index = 0; index < threads; index++) {
        worked -= seconds(CLOCK_THREAD_CPUTIME_ID);
        body(context, index);
        worked += seconds(CLOCK_THREAD_CPUTIME_ID);
    }
    const double end = seconds(CLOCK_MONOTONIC), saved = crowding->saved + worked - (end - start);
    crowding->saved = saved < -most_debt ? 0 : saved < most_credit ? saved : most_credit;
    if (saved < -most_debt) {
        crowding->patience = fmin(3 * crowding->patience + 1, 10);
        crowding->alone_until = end + fmin(-saved * crowding->patience, 0.5);
    }
}

int gk_hold_forked()
{
    if (!forked())
        return 0;
    int held = omp_get_max_threads();
    omp_set_num_threads(1);
    return held;
}

void gk_release_forked(int held)
{
    if (held > 0)
        omp_set_num_threads(held);
}
#else
int gk_thread_count(int)
{
    return 1;
}

void gk_parallel(gk_crowding_t *, int threads, void (*body)(void *context, int index), void *context)
{
    for (int index = 0; index < threads; index++)
        body(context, index);
}

int gk_hold_forked()
{
    return 0;
}

void gk_release_forked(int) {}
#endif
