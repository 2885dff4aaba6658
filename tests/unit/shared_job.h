/* What one of several processes does and checks, whatever joins them. */
#ifndef TESTS_SHARED_JOB_H
#define TESTS_SHARED_JOB_H

#include "support.h"

typedef struct {
    int rank, ranks;
    int layout; /* which of the uneven divisions of the pixels */
    gkl_status_t (*share)(void *link, gkl_ensemble_t *ensemble, int64_t first, int64_t total);
    void *link;
} process_t;

enum { LAYOUTS = 2 };

/* The largest departure of this process's results from those of one process alone. */
double compare_with_one_process(const process_t *process);

/* How many faults in one process did not end the call with the right status in this one. */
int count_wrong_endings(const process_t *process);

#endif
