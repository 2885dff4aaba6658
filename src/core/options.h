#ifndef GK_CORE_OPTIONS_H
#define GK_CORE_OPTIONS_H

#include "core/status.h"

enum { GK_OPTION_COUNT = GKL_OPTION_ROBUST + 1 };

struct gkl_options {
    double values[GK_OPTION_COUNT]; /* every integer in range is exact */
    gkl_progress_fn progress;
    void *user;
    gkl_mask_t *validation;
};

/* An option's value; its default if `options` is NULL. */
double gk_option_real(const gkl_options_t *options, gkl_option_t key);

static inline int64_t gk_option(const gkl_options_t *options, gkl_option_t key)
{
    return (int64_t)gk_option_real(options, key);
}

#endif
