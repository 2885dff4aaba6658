/* Threads. OpenMP is optional, and no other layer sees it. */
#ifndef GK_BACKEND_PARALLEL_H
#define GK_BACKEND_PARALLEL_H

#include <stdbool.h>

/* How many threads a call may use when the caller allows `wanted` (0: no wish). */
int gk_thread_count(int wanted);

/* Runs body(context, 0 .. threads - 1), index 0 on the calling thread. */
void gk_parallel(int threads, void (*body)(void *context, int index), void *context);

/* In a forked child, holds OpenMP to one thread for the calling thread until the matching release, so that
 * an OpenMP BLAS does not wait for a pool that the fork left behind. */
int gk_hold_forked(void);
void gk_release_forked(int held);

#endif
