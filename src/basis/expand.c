#include "basis/expand.h"

#include <math.h>

gkl_status_t gk_check_output_type(gkl_type_t type)
{
    if (type != GKL_FLOAT64 && type != GKL_FLOAT32)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "results are GKL_FLOAT64 or GKL_FLOAT32, not type %d", (int)type);
    return GKL_OK;
}

gkl_status_t gk_store(gk_output_t output, int64_t row, int64_t first_pixel, int64_t count,
                      const double *values)
{
    const int64_t at = row * output.pixels + first_pixel;
    if (gk_kernels()->store(values, count, (char *)output.values + at * gk_type_size(output.type),
                            output.type == GKL_FLOAT32))
        return GKL_OK;
    return GK_FAIL(GKL_ERROR_NUMERIC, "a result near pixel %" PRId64 " is too large for its type",
                   first_pixel);
}

void gk_to_data_units(const gkl_basis_t *basis, int64_t first_pixel, int64_t count, bool bounded,
                      double *values)
{
    for (int64_t v = 0; v < basis->layout.count; v++) {
        const gk_variable_t *variable = basis->layout.variables + v;
        const gk_span_t span = gk_variable_span(variable, basis->first_pixel + first_pixel, count);
        for (int64_t j = span.begin; variable->is_log && j < span.end; j++)
            values[j] = exp(values[j]);
        if (bounded && (variable->lower > -INFINITY || variable->upper < INFINITY))
            for (int64_t j = span.begin; j < span.end; j++)
                values[j] = fmin(fmax(values[j], variable->lower), variable->upper);
    }
    for (int64_t j = 0; j < count; j++) /* only land may be NaN; gk_store() refuses an infinity */
        values[j] = isnan(values[j]) ? INFINITY : values[j];
    for (int64_t j = 0; j < count; j += 64)
        for (uint64_t land = ~basis->sea[(first_pixel + j) / 64] & gk_low_bits(count - j); land;)
            values[j + gk_pop_bit(&land)] = NAN;
}

typedef struct {
    gk_expansion_t expansion;
    int64_t snapshots, pixels, height, width; /* the last two of a task's block */
    gk_sink_fn sink;
    void *context;
} expanding_t;

enum { ROWS = 24 }; /* that the sink takes while they are in the cache */

static gkl_status_t expand_block(gk_work_t *local, void *context, int64_t task)
{
    const expanding_t *e = context;
    const int64_t across = gk_blocks(e->pixels, e->width), stride = e->width + GK_PAD;
    const int64_t top = task / across * e->height, left = task % across * e->width;
    const int64_t bottom = gk_min(top + e->height, e->snapshots), width = gk_min(e->width, e->pixels - left);
    double *values = GK_NEW(&local->arena, double, gk_min(ROWS, bottom - top) * stride);
    gk_expander_t expander =
        gk_expander(local, &e->expansion, nullptr, nullptr, (gk_tile_t){top, bottom - top, left, width});
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t first = top; first < bottom; first += ROWS) {
        const int64_t rows = gk_min(ROWS, bottom - first);
        gk_expand(local, &expander, first, rows, values, stride);
        for (int64_t s = 0; s < rows; s++)
            GK_TRY(e->sink(e->context, first + s, left, width, values + s * stride));
    }
    return GKL_OK;
}

gkl_status_t gk_expand_all(gk_work_t *work, const gkl_basis_t *basis, gk_matrix_t coefficients, int64_t count,
                           gk_sink_fn sink, void *context)
{
    /* Wide blocks write whole pages of the caller's array, which are usually untouched. */
    const int64_t width = gk_min(4 * (int64_t)GK_PANEL, gk_padded(basis->pixels)),
                  height = GK_TILE_ROWS + 2 * ROWS;
    expanding_t e = {
        {basis->mean, basis->modes, coefficients}, count, basis->pixels, height, width, sink, context};
    const double cost = (double)(gk_min(count, height) * width) * (24 + 2 * (double)basis->modes.stride);
    return gk_each(work, gk_blocks(count, height) * gk_blocks(basis->pixels, width), cost, expand_block, &e);
}

typedef struct {
    const gkl_basis_t *basis;
    gk_output_t output;
} reconstruction_t;

static gkl_status_t store_reconstruction(void *context, int64_t snapshot, int64_t first_pixel, int64_t count,
                                         double *values)
{
    const reconstruction_t *r = context;
    gk_to_data_units(r->basis, first_pixel, count, false, values);
    return gk_store(r->output, snapshot, first_pixel, count, values);
}

gkl_status_t gk_reconstruct(gk_work_t *work, const gkl_basis_t *basis, gk_matrix_t coefficients,
                            int64_t count, gk_output_t output)
{
    return gk_expand_all(work, basis, coefficients, count, store_reconstruction,
                         &(reconstruction_t){basis, output});
}
