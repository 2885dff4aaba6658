/* What the caller knows of an ensemble besides its values. A refused description changes nothing. */
#include "core/ensemble.h"

#include <math.h>
#include <stdlib.h>

static gkl_status_t replace(double **kept, const double *values, int64_t count)
{
    double *copy = values ? malloc((size_t)(count + 1) * sizeof *copy) : nullptr;
    if (values && !copy)
        return GK_NO_MEMORY();
    if (values)
        gk_copy(copy, values, count);
    free(*kept);
    *kept = copy;
    return GKL_OK;
}

gkl_status_t gk_check_weights(const double *weights, int64_t pixels)
{
    for (int64_t i = 0; weights && i < pixels; i++)
        if (!(weights[i] > 0 && isfinite(weights[i])))
            return GK_FAIL(GKL_ERROR_ARGUMENT,
                           "the weight of pixel %" PRId64
                           " is %g; it must be positive and finite (mask a pixel "
                           "to leave it out)",
                           i, weights[i]);
    return GKL_OK;
}

gkl_status_t gkl_ensemble_set_weights(gkl_ensemble_t *ensemble, const double *weights)
{
    GK_REQUIRE(ensemble);
    GK_TRY(gk_check_weights(weights, ensemble->view.pixels));
    return replace(&ensemble->weights, weights, ensemble->view.pixels);
}

gkl_status_t gkl_ensemble_set_times(gkl_ensemble_t *ensemble, const double *times)
{
    GK_REQUIRE(ensemble);
    GK_TRY(gk_ensemble_check_unfitted(ensemble));
    for (int64_t s = 0; times && s < ensemble->view.snapshots; s++)
        if (!isfinite(times[s]))
            return GK_FAIL(GKL_ERROR_ARGUMENT, "the time of snapshot %" PRId64 " is %g", s, times[s]);
    return replace(&ensemble->times, times, ensemble->view.snapshots);
}

gkl_status_t gkl_ensemble_set_note(gkl_ensemble_t *ensemble, const char *note)
{
    GK_REQUIRE(ensemble);
    if (note && strlen(note) >= INT32_MAX)
        return GK_FAIL(GKL_ERROR_SIZE, "a note cannot exceed 2 GB");
    char *copy = note ? strdup(note) : nullptr;
    if (note && !copy)
        return GK_NO_MEMORY();
    free(ensemble->note);
    ensemble->note = copy;
    return GKL_OK;
}

static gkl_status_t split(gkl_ensemble_t *ensemble, int64_t total, int64_t count, const int64_t *sizes)
{
    int64_t left = total;
    for (int64_t v = 0; v < count && left >= 0; v++)
        left = sizes[v] < 0 ? -1 : left - sizes[v];
    if (left != 0)
        return GK_FAIL(GKL_ERROR_SIZE, "the variables' sizes do not add up to the %" PRId64 " pixels", total);
    gk_variable_t *variables = calloc((size_t)count, sizeof *variables);
    if (!variables)
        return GK_NO_MEMORY();
    for (int64_t v = 0, first = 0; v < count; first += sizes[v++])
        variables[v] = gk_plain_variable(first, sizes[v]);
    free(ensemble->layout.variables);
    ensemble->layout = (gk_layout_t){count, variables};
    return GKL_OK;
}

gkl_status_t gkl_ensemble_set_variables(gkl_ensemble_t *ensemble, int64_t count, const int64_t *sizes)
{
    GK_REQUIRE(ensemble);
    GK_REQUIRE(sizes);
    if (count < 1 || count > gk_max(ensemble->seam.total_pixels, 1))
        return GK_FAIL(GKL_ERROR_ARGUMENT, "%" PRId64 " pixels cannot be %" PRId64 " variables",
                       ensemble->seam.total_pixels, count);
    return split(ensemble, ensemble->seam.total_pixels, count, sizes);
}

static gkl_status_t look_up(const gkl_ensemble_t *ensemble, int64_t variable, gk_variable_t *copy)
{
    GK_REQUIRE(ensemble);
    GK_TRY(gk_layout_check_index(&ensemble->layout, variable));
    *copy = ensemble->layout.variables[variable];
    return GKL_OK;
}

static gkl_status_t store(gkl_ensemble_t *ensemble, int64_t variable, const gk_variable_t *changed)
{
    GK_TRY(gk_variable_check(changed));
    ensemble->layout.variables[variable] = *changed;
    return GKL_OK;
}

gkl_status_t gkl_ensemble_set_grid(gkl_ensemble_t *ensemble, int64_t variable, int64_t dimensions,
                                   const int64_t *shape, const uint8_t *periodic)
{
    gk_variable_t changed;
    GK_TRY(look_up(ensemble, variable, &changed));
    GK_REQUIRE(shape);
    if (dimensions < 1 || dimensions > GK_AXES)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "a grid has 1 to 3 dimensions, not %" PRId64, dimensions);
    changed.dimensions = dimensions;
    for (int64_t axis = 0; axis < GK_AXES; axis++) {
        changed.shape[axis] = axis < dimensions ? shape[axis] : 0;
        changed.periodic[axis] = axis < dimensions && periodic && periodic[axis];
    }
    return store(ensemble, variable, &changed);
}

gkl_status_t gkl_ensemble_set_log(gkl_ensemble_t *ensemble, int64_t variable, int32_t enabled)
{
    gk_variable_t changed;
    GK_TRY(look_up(ensemble, variable, &changed));
    changed.is_log = enabled != 0;
    return store(ensemble, variable, &changed);
}

gkl_status_t gkl_ensemble_set_bounds(gkl_ensemble_t *ensemble, int64_t variable, double lower, double upper)
{
    gk_variable_t changed;
    GK_TRY(look_up(ensemble, variable, &changed));
    changed.lower = lower;
    changed.upper = upper;
    return store(ensemble, variable, &changed);
}

static gkl_status_t share(gk_work_t *work, gkl_ensemble_t *ensemble)
{
    const gk_seam_t *seam = &work->seam;
    if (!ensemble)
        return GK_FAIL(GKL_ERROR_DATA, "this process has no ensemble to share");
    const gk_view_t *view = &ensemble->view;
    GK_TRY(gk_ensemble_check_unfitted(ensemble));
    GK_TRY(gk_check_block(0, seam->total_pixels, 0, 0));
    if (seam->first_pixel < 0 || seam->first_pixel > seam->total_pixels - view->pixels)
        return GK_FAIL(GKL_ERROR_SIZE, "%" PRId64 " pixels from %" PRId64 " on do not lie within %" PRId64,
                       view->pixels, seam->first_pixel, seam->total_pixels);
    GK_TRY(gk_check_alike(work, (double[]){(double)view->snapshots, view->type, (double)seam->total_pixels},
                          3, "the number of snapshots, the type or the total of pixels"));
    GK_TRY(split(ensemble, seam->total_pixels, 1, &seam->total_pixels));
    ensemble->seam = *seam;
    return GKL_OK;
}

gkl_status_t gkl_ensemble_set_share(gkl_ensemble_t *ensemble, int64_t first_pixel, int64_t total_pixels,
                                    gkl_reduce_fn reduce, gkl_exchange_fn exchange, void *user)
{
    GK_REQUIRE(reduce);
    GK_REQUIRE(exchange);
    gk_work_t work = gk_work_begin(nullptr, &(gk_seam_t){first_pixel, total_pixels, reduce, exchange, user});
    return gk_work_end(&work, share(&work, ensemble));
}
