/* How a snapshot divides into variables. Pixels are counted over all processes. */
#ifndef GK_CORE_LAYOUT_H
#define GK_CORE_LAYOUT_H

#include "core/work.h"

enum { GK_AXES = 3 };

typedef struct {
    int64_t first, pixels;
    int64_t dimensions; /* 0 without a grid */
    int64_t shape[GK_AXES], periodic[GK_AXES];
    int64_t is_log;
    double lower, upper;
} gk_variable_t;

typedef struct {
    int64_t count;
    gk_variable_t *variables;
} gk_layout_t;

typedef struct {
    int64_t begin, end;
} gk_span_t;

/* A variable with no grid, transform or bounds. */
gk_variable_t gk_plain_variable(int64_t first, int64_t pixels);

/* The part of a variable among the `pixels` that this process holds from `first_pixel` on, in local numbers.
 */
gk_span_t gk_variable_span(const gk_variable_t *variable, int64_t first_pixel, int64_t pixels);

/* Refuses a grid that does not cover the variable exactly, and bounds that leave no room. */
gkl_status_t gk_variable_check(const gk_variable_t *variable);

gkl_status_t gk_layout_check_index(const gk_layout_t *layout, int64_t variable);

/* A byte for each local pixel, nonzero under a logarithm; NULL if no variable has one. */
uint8_t *gk_layout_logs(const gk_layout_t *layout, int64_t first_pixel, int64_t pixels, gk_arena_t *arena);

#endif
