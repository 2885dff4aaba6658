#include "backend/parallel.h"

#ifdef _OPENMP
#include <omp.h>
#include <unistd.h>

static pid_t loaded_in;

__attribute__((constructor)) static void note_process(void)
{
    loaded_in = getpid();
}

/* libgomp hangs in a forked child once the parent has used it. */
static bool forked(void)
{
    return getpid() != loaded_in;
}

int gk_thread_count(int wanted)
{
    if (wanted == 1 || omp_in_parallel() || forked())
        return 1;
    return wanted > 0 ? wanted : omp_get_max_threads();
}

void gk_parallel(int threads, void (*body)(void *context, int index), void *context)
{
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int index = 0; index < threads; index++)
        body(context, index);
}

int gk_hold_forked(void)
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
int gk_thread_count(int wanted)
{
    (void)wanted;
    return 1;
}

void gk_parallel(int threads, void (*body)(void *context, int index), void *context)
{
    for (int index = 0; index < threads; index++)
        body(context, index);
}

int gk_hold_forked(void)
{
    return 0;
}

void gk_release_forked(int held)
{
    (void)held;
}
#endif
