#include "core/layout.h"

#include <math.h>

gk_variable_t gk_plain_variable(int64_t first, int64_t pixels)
{
    return (gk_variable_t){.first = first, .pixels = pixels, .lower = -INFINITY, .upper = INFINITY};
}

gk_span_t gk_variable_span(const gk_variable_t *variable, int64_t first_pixel, int64_t pixels)
{
    const int64_t begin = variable->first - first_pixel;
    return (gk_span_t){gk_min(gk_max(begin, 0), pixels), gk_min(gk_max(begin + variable->pixels, 0), pixels)};
}

gkl_status_t gk_variable_check(const gk_variable_t *variable)
{
    if (variable->dimensions < 0 || variable->dimensions > GK_AXES)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "a grid has 1 to 3 dimensions, not %" PRId64,
                       variable->dimensions);
    double cells = 1;
    for (int64_t axis = 0; axis < variable->dimensions; axis++) {
        if (variable->shape[axis] < 1 || variable->shape[axis] > INT32_MAX)
            return GK_FAIL(GKL_ERROR_SIZE, "dimension %" PRId64 " of the grid has length %" PRId64, axis,
                           variable->shape[axis]);
        cells *= (double)variable->shape[axis];
    }
    if (variable->dimensions > 0 && cells != (double)variable->pixels)
        return GK_FAIL(GKL_ERROR_SIZE, "the grid has %.0f cells, but the variable has %" PRId64 " pixels",
                       cells, variable->pixels);
    if (!(variable->lower <= variable->upper && variable->lower < INFINITY && variable->upper > -INFINITY))
        return GK_FAIL(GKL_ERROR_ARGUMENT, "no value lies between the bounds %g and %g", variable->lower,
                       variable->upper);
    return GKL_OK;
}

gkl_status_t gk_layout_check_index(const gk_layout_t *layout, int64_t variable)
{
    if (variable < 0 || variable >= layout->count)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "there is no variable %" PRId64 " among %" PRId64, variable,
                       layout->count);
    return GKL_OK;
}

uint8_t *gk_layout_logs(const gk_layout_t *layout, int64_t first_pixel, int64_t pixels, gk_arena_t *arena)
{
    uint8_t *logs = nullptr;
    for (int64_t v = 0; v < layout->count; v++) {
        if (!layout->variables[v].is_log)
            continue;
        logs = logs ? logs : GK_ZEROS(arena, uint8_t, pixels);
        const gk_span_t span = gk_variable_span(layout->variables + v, first_pixel, pixels);
        if (logs)
            memset(logs + span.begin, 1, (size_t)(span.end - span.begin));
    }
    return logs;
}
