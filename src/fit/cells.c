/* A fit's results for every cell, computed for the snapshots that the caller asks for. */
#include "basis/expand.h"
#include "fit/refiner.h"
#include "fit/uncertainty.h"

#include <math.h>

typedef struct {
    const gkl_fit_t *fit;
    int64_t first, count;
    gk_output_t values, errors; /* either may have no array */
    uint8_t *flags;
    bool outliers; /* `values` takes outlier scores */
    bool tamed;    /* wild observations are filled too */
} reading_t;

/* Every observation, wild or not. */
static const uint64_t *given_mask(const gkl_fit_t *fit, int64_t snapshot)
{
    return gk_bits_row(fit->ensemble->view.mask, snapshot);
}

static gkl_status_t store_fill(void *context, int64_t row, int64_t first_pixel, int64_t count, double *values)
{
    const reading_t *reading = context;
    gk_to_data_units(reading->fit->basis, first_pixel, count, true, values);
    const gkl_fit_t *fit = reading->fit;
    const int64_t s = reading->first + row;
    const uint64_t *kept = reading->tamed ? gk_bits_row(fit->view.mask, s) : given_mask(fit, s);
    gk_view_load_cells(&fit->ensemble->view, s, first_pixel, count, kept + first_pixel / 64, values);
    return gk_store(reading->values, row, first_pixel, count, values);
}

/* Turns a reconstruction into residuals. */
static void subtract_from_observations(const gkl_fit_t *fit, int64_t snapshot, int64_t first_pixel,
                                       int64_t count, double *values)
{
    gk_view_t transformed = fit->view;
    transformed.mean = nullptr;
    for (int64_t j = 0; j < count; j += 64) {
        const int64_t w = (first_pixel + j) / 64, length = gk_min(64, count - j);
        double given[64];
        gk_copy(given, values + j, length);
        const uint64_t seen = given_mask(fit, snapshot)[w] & fit->basis->sea[w];
        gk_view_load_cells(&transformed, snapshot, 64 * w, length, &seen, given);
        for (int64_t i = 0; i < length; i++)
            values[j + i] = given[i] - values[j + i];
    }
}

static gkl_status_t store_residual(void *context, int64_t row, int64_t first_pixel, int64_t count,
                                   double *values)
{
    const reading_t *reading = context;
    subtract_from_observations(reading->fit, reading->first + row, first_pixel, count, values);
    return gk_store(reading->values, row, first_pixel, count, values);
}

static gkl_status_t expand_into(gk_work_t *work, reading_t *reading, gk_sink_fn sink)
{
    const gkl_fit_t *fit = reading->fit;
    return gk_expand_all(work, fit->basis, gk_rows_from(fit->coefficients, reading->first), reading->count,
                         sink, reading);
}

/* `fill` is in the model's units. Under a logarithm the error is carried over to first order. */
static gkl_status_t store_errors(const reading_t *reading, int64_t snapshot, const double *fill,
                                 const double *variances)
{
    const gkl_basis_t *basis = reading->fit->basis;
    const double unit = gk_variance_unit(reading->fit);
    for (int64_t first = 0; first < basis->pixels; first += 64) {
        const int64_t count = gk_min(64, basis->pixels - first);
        double errors[64] = {};
        for (uint64_t gaps = ~given_mask(reading->fit, snapshot)[first / 64] & gk_low_bits(count); gaps;) {
            const int64_t j = gk_pop_bit(&gaps), i = first + j;
            const double error =
                unit * sqrt(variances[i]) * (basis->logs && basis->logs[i] ? exp(fill[i]) : 1);
            errors[j] = !gk_bit(basis->sea, i) ? NAN : error >= 0 ? error : INFINITY; /* which is refused */
        }
        GK_TRY(gk_store(reading->errors, snapshot - reading->first, first, count, errors));
    }
    return GKL_OK;
}

/* Names a snapshot's gaps or its observations, land left out, and tells whether that changed anything. */
static bool select_cells(const gkl_fit_t *fit, int64_t snapshot, bool gaps, uint64_t *wanted)
{
    uint64_t changed = 0;
    for (int64_t w = 0; w < gk_words(fit->view.pixels); w++) {
        const uint64_t word =
            (gaps ? ~gk_bits_row(fit->view.mask, snapshot)[w] : given_mask(fit, snapshot)[w]) &
            fit->basis->sea[w];
        changed |= word ^ wanted[w];
        wanted[w] = word;
    }
    return changed != 0;
}

/* Validation may have found that nothing improves on the modes. Refinement then gives the errors alone. */
static bool is_corrected(const gkl_fit_t *fit)
{
    const gkl_basis_t *basis = fit->basis;
    bool corrected = fit->refined && basis->blocks;
    for (int64_t j = 0; fit->refined && j < 4 * basis->layout.count; j++)
        corrected = corrected || gk_corrects(&basis->refinements[j / 4].blends[j / 2 % 2][j % 2]);
    return corrected;
}

static gkl_status_t read_refined(gk_work_t *local, void *context, int64_t begin, int64_t end)
{
    const reading_t *reading = context;
    const gkl_fit_t *fit = reading->fit;

    const bool with_errors = reading->errors.values != nullptr;
    uint64_t *gaps = GK_ZEROS(&local->arena, uint64_t, gk_words(fit->view.pixels));
    gk_refiner_t refiner;
    GK_TRY(gk_refiner(local, fit, false, &refiner));
    for (int64_t s = reading->first + begin; s < reading->first + end; s++) {
        select_cells(fit, s, true, gaps);
        if (fit->observed[s] < (double)fit->basis->sea_count) {
            GK_TRY(gk_refiner_guess(local, &refiner, s, with_errors ? gaps : nullptr));
            GK_TRY(gk_refiner_blend(local, &refiner, gaps, with_errors));
        } else {
            gk_zero(refiner.fill, fit->view.pixels);
        }
        if (with_errors)
            GK_TRY(store_errors(reading, s, refiner.fill, refiner.variances));
        if (reading->values.values)
            GK_TRY(store_fill(context, s - reading->first, 0, fit->view.pixels, refiner.fill));
    }
    return GKL_OK;
}

/* A gap's variance adds the fill's to the pixel's own. A residual's variance is the pixel's own, less the
 * share that the fit has absorbed. */
static gkl_status_t cell_variances(gk_work_t *work, const reading_t *reading, int64_t snapshot,
                                   const uint64_t *wanted, double *covariance, double *variances)
{
    const gkl_fit_t *fit = reading->fit;
    const double unit = gk_variance_unit(fit), noise = gk_noise_variance(fit);
    GK_TRY(gk_covariance(work, fit, snapshot, nullptr, covariance));
    GK_TRY(gk_spread_covariance(work, fit->basis, covariance, wanted, variances));
    for (int64_t w = 0; w < gk_words(fit->view.pixels); w++) {
        for (uint64_t bits = wanted[w]; bits;) {
            const int64_t i = 64 * w + gk_pop_bit(&bits);
            const double own = gk_pixel_variance(fit, unit, noise, i);
            const double absorbed = variances[i] * fit->basis->precision[i] / noise;
            variances[i] =
                reading->outliers ? fmax(own, 1e-28) * fmax(1 - absorbed, 1e-2) : own + variances[i];
        }
    }
    return GKL_OK;
}

/* Standard errors, or outlier scores, straight from the model. */
static gkl_status_t read_modelled(gk_work_t *local, void *context, int64_t begin, int64_t end)
{
    const reading_t *reading = context;
    const gkl_fit_t *fit = reading->fit;
    const gkl_basis_t *basis = fit->basis;

    const double unit = gk_variance_unit(fit);
    uint64_t *wanted = GK_ZEROS(&local->arena, uint64_t, gk_words(basis->pixels));
    double *covariance = GK_NEW(&local->arena, double, gk_packed(basis->modes.columns));
    double *variances = GK_NEW(&local->arena, double, basis->pixels),
           *values = GK_NEW(&local->arena, double, basis->pixels);
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t s = reading->first + begin; s < reading->first + end; s++) {
        if (select_cells(fit, s, !reading->outliers, wanted) || gk_shared(local) || fit->tame.words)
            GK_TRY(cell_variances(local, reading, s, wanted, covariance, variances));
        if (reading->outliers || basis->logs) {
            local->kernels->dots(basis->pixels, basis->modes.values, basis->modes.stride,
                                 gk_row(fit->coefficients, s), 0, values);
            gk_add(values, basis->mean, basis->pixels);
        }
        if (!reading->outliers) {
            GK_TRY(store_errors(reading, s, values, variances));
            continue;
        }
        subtract_from_observations(fit, s, 0, basis->pixels, values);
        for (int64_t i = 0; i < basis->pixels; i++)
            values[i] = gk_bit(wanted, i) ? values[i] / unit / sqrt(variances[i]) : 0;
        GK_TRY(gk_store(reading->values, s - reading->first, 0, basis->pixels, values));
    }
    return GKL_OK;
}

static gkl_status_t read_flags(gk_work_t *local, void *context, int64_t begin, int64_t end)
{
    const reading_t *reading = context;
    const gkl_fit_t *fit = reading->fit;
    const gkl_basis_t *basis = fit->basis;

    double *reached = GK_NEW(&local->arena, double, basis->block_count);
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t s = reading->first + begin; s < reading->first + end; s++) {
        const uint64_t *mask = given_mask(fit, s);
        uint8_t *flags = reading->flags + (s - reading->first) * basis->pixels;
        if (basis->blocks)
            GK_TRY(gk_reached_blocks(local, fit, s, reached));
        memset(flags, GKL_FLAG_OBSERVED, (size_t)basis->pixels);
        const uint8_t filled = fit->health[s] == GK_SINGULAR ? GKL_FLAG_WEAK : GKL_FLAG_FILLED;
        for (int64_t w = 0; w < gk_words(basis->pixels); w++) {
            for (uint64_t gaps = ~mask[w] & gk_low_bits(basis->pixels - 64 * w); gaps;) {
                const int64_t i = 64 * w + gk_pop_bit(&gaps);
                flags[i] = !gk_bit(basis->sea, i)                            ? GKL_FLAG_UNFILLABLE
                           : basis->blocks && reached[basis->blocks[i]] == 0 ? GKL_FLAG_WEAK
                                                                             : filled;
            }
        }
    }
    return GKL_OK;
}

static double model_cost(const gkl_fit_t *fit)
{
    return 2 * (double)gk_packed(fit->coefficients.stride) * (double)(fit->view.pixels + 32);
}

static gkl_status_t check(gk_work_t *work, const reading_t *reading, int kind)
{
    const double request[] = {(double)reading->first,  (double)reading->count,  kind,
                              !reading->values.values, !reading->errors.values, !reading->flags};
    if (gk_shared(work))
        GK_TRY(gk_check_alike(work, request, 6, "the range of snapshots, or the results that are wanted"));
    GK_TRY(gk_check_range(reading->first, reading->count, reading->fit->view.snapshots));
    return gk_check_output_type(reading->values.type);
}

static gkl_status_t fill(gk_work_t *work, reading_t *reading)
{
    const gkl_fit_t *fit = reading->fit;
    GK_TRY(check(work, reading, -1));
    if (reading->values.values && !is_corrected(fit)) {
        GK_TRY(expand_into(work, reading, store_fill));
        reading->values.values = nullptr;
    }
    if (fit->refined && (reading->values.values || reading->errors.values))
        GK_TRY(gk_each_run(work, reading->count, gk_refiner_cost(fit), read_refined, reading));
    if (!fit->refined && reading->errors.values)
        GK_TRY(gk_each_run(work, reading->count, model_cost(fit), read_modelled, reading));
    return reading->flags
               ? gk_each_run(work, reading->count, 16 * (double)fit->view.pixels, read_flags, reading)
               : GKL_OK;
}

gkl_status_t gk_fit_tame_fill(gk_work_t *work, const gkl_fit_t *fit, int64_t first, int64_t count,
                              double *filled)
{
    return fill(work, &(reading_t){fit, first, count, .values = {filled, GKL_FLOAT64, fit->view.pixels},
                                   .tamed = true});
}

gkl_status_t gkl_fit_fill(const gkl_fit_t *fit, int64_t first, int64_t count, gkl_type_t type, void *filled,
                          void *errors, uint8_t *flags)
{
    GK_REQUIRE(fit);
    reading_t reading = {fit->filler ? fit->filler : fit,
                         first,
                         count,
                         .values = {filled, type, fit->view.pixels},
                         .errors = {errors, type, fit->view.pixels},
                         .flags = flags};
    gk_work_t spare, *work = gk_fit_borrow(fit, &spare);
    return gk_fit_give_back(fit, work, fill(work, &reading));
}

static gkl_status_t read_field(gk_work_t *work, reading_t *reading, gkl_field_t field)
{
    const gkl_fit_t *fit = reading->fit;
    const void *values = reading->values.values;
    GK_REQUIRE(values);
    GK_TRY(check(work, reading, (int)field));
    switch (field) {
    case GKL_FIELD_RECONSTRUCTION:
        return gk_reconstruct(work, fit->basis, gk_rows_from(fit->coefficients, reading->first),
                              reading->count, reading->values);
    case GKL_FIELD_RESIDUAL:
        return expand_into(work, reading, store_residual);
    case GKL_FIELD_OUTLIER:
        reading->outliers = true;
        return gk_each_run(work, reading->count, model_cost(fit), read_modelled, reading);
    }
    return GK_FAIL(GKL_ERROR_ARGUMENT, "there is no field with key %d", (int)field);
}

gkl_status_t gkl_fit_field(const gkl_fit_t *fit, gkl_field_t field, int64_t first, int64_t count,
                           gkl_type_t type, void *values)
{
    GK_REQUIRE(fit);
    reading_t reading = {fit, first, count, .values = {values, type, fit->view.pixels}};
    gk_work_t spare, *work = gk_fit_borrow(fit, &spare);
    return gk_fit_give_back(fit, work, read_field(work, &reading, field));
}
