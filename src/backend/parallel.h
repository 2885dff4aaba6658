/* Threads. OpenMP is optional, and no other layer sees it. */
#ifndef GK_BACKEND_PARALLEL_H
#define GK_BACKEND_PARALLEL_H

/* How many threads a call may use when the caller allows `wanted` (0: no wish). */
int gk_thread_count(int wanted);

/* What one call's loops have found out about the cores' being free, in seconds. It starts as zeros. */
typedef struct {
    double saved, alone_until;
    double patience; /* the latest spell alone, over the loss that caused it */
} gk_crowding_t;

/* Runs body(context, 0 .. threads - 1), index 0 on the calling thread. The others may follow it there. */
void gk_parallel(gk_crowding_t *crowding, int threads, void (*body)(void *context, int index), void *context);

/* In a forked child, holds OpenMP to one thread for the calling thread until the matching release, so that
 * an OpenMP BLAS does not wait for a pool that the fork left behind. */
int gk_hold_forked();
void gk_release_forked(int held);

#endif
