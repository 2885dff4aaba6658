/* Making bases, and their lifetime. */
#include "basis/basis.h"

#include "core/engine.h"
#include "core/products.h"

#include <math.h>
#include <stdlib.h>

gkl_status_t gk_basis_blank(gkl_basis_t **basis)
{
    *basis = calloc(1, sizeof **basis);
    if (!*basis)
        return GK_NO_MEMORY();
    atomic_init(&(*basis)->references, 1);
    return GKL_OK;
}

gkl_basis_t *gk_basis_retain(const gkl_basis_t *basis)
{
    gkl_basis_t *shared = (gkl_basis_t *)basis;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void gkl_basis_free(gkl_basis_t *basis) /* NOLINT(misc-no-recursion): a filler has none of its own */
{
    if (!basis || atomic_fetch_sub(&basis->references, 1) > 1)
        return;
    gkl_basis_free(basis->filler);
    gk_arena_free(&basis->memory);
    free(basis);
}

gkl_status_t gk_basis_deliver(gkl_status_t status, gkl_basis_t **basis)
{
    if (status != GKL_OK && basis) {
        gkl_basis_free(*basis);
        *basis = nullptr;
    }
    return status;
}

static void write_metric(const gkl_basis_t *basis, double *metric)
{
    for (int64_t i = 0; i < basis->pixels; i++)
        metric[i] = basis->weights ? basis->weights[i] : 1;
    for (int64_t w = 0; w < gk_words(basis->pixels); w++)
        for (uint64_t land = ~basis->sea[w] & gk_low_bits(basis->pixels - 64 * w); land;)
            metric[64 * w + gk_pop_bit(&land)] = 0;
}

double *gk_basis_metric(gk_work_t *work, const gkl_basis_t *basis)
{
    double *metric = GK_NEW(&work->arena, double, basis->pixels);
    if (metric)
        write_metric(basis, metric);
    return metric;
}

gkl_status_t gk_basis_begin(gk_work_t *work, const gkl_ensemble_t *ensemble, gkl_basis_t **basis)
{
    GK_TRY(gk_basis_blank(basis));
    gkl_basis_t *b = *basis;
    gk_arena_t *memory = &b->memory;
    const int64_t pixels = ensemble->view.pixels;
    b->pixels = pixels;
    b->first_pixel = ensemble->seam.first_pixel;
    b->total_pixels = ensemble->seam.total_pixels;
    b->snapshots = ensemble->view.snapshots;

    b->layout.count = ensemble->layout.count;
    b->layout.variables = GK_CLONE(memory, gk_variable_t, ensemble->layout.variables, b->layout.count);
    b->logs = gk_layout_logs(&ensemble->layout, b->first_pixel, pixels, memory);
    b->note = ensemble->note ? GK_CLONE(memory, char, ensemble->note, (int64_t)strlen(ensemble->note) + 1)
                             : nullptr;
    b->sea = GK_CLONE(memory, uint64_t, ensemble->sea, gk_words(pixels));
    b->weights = GK_CLONE(memory, double, ensemble->weights, pixels);
    b->mean = GK_ZEROS(memory, double, pixels);
    b->precision = GK_NEW(memory, double, pixels);
    GK_TRY(gk_arena_check(memory));
    write_metric(b, b->precision);
    double sums[2] = {(double)gk_count_common(b->sea, b->sea, gk_words(pixels)), 0};
    sums[1] = b->weights ? 0 : sums[0];
    for (int64_t i = 0; b->weights && i < pixels; i++)
        sums[1] += b->precision[i];
    GK_TRY(gk_sum_all(work, sums, 2));
    b->sea_count = (int64_t)sums[0];
    b->noise_gain = sqrt(sums[1] / sums[0]);
    return GKL_OK;
}

gkl_status_t gk_basis_add_modes(gkl_basis_t *basis, int64_t modes)
{
    gk_arena_t *memory = &basis->memory;
    basis->rank = modes;
    basis->modes = gk_matrix(memory, basis->pixels, modes);
    basis->whole = GK_NEW(memory, double, gk_packed(modes));
    basis->reach = GK_NEW(memory, double, modes);
    basis->deviations = GK_ZEROS(memory, double, modes);
    basis->prior = GK_ZEROS(memory, double, modes);
    basis->blur = GK_ZEROS(memory, double, modes);
    return gk_arena_check(memory);
}

gkl_status_t gk_basis_like(gk_work_t *work, const gkl_ensemble_t *ensemble, int64_t modes,
                           gkl_basis_t **basis)
{
    GK_TRY(gk_basis_begin(work, ensemble, basis));
    return gk_basis_add_modes(*basis, modes);
}

gkl_status_t gk_basis_finish(gk_work_t *work, gkl_basis_t *basis)
{
    const int64_t modes = basis->modes.columns, mark = work->arena.used;
    const gk_matrix_t square = gk_matrix(&work->arena, modes, modes);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_gram(work, basis->pixels, basis->modes, basis->precision, false, square));
    gk_pack(square, basis->whole);
    for (int64_t k = 0; k < modes; k++)
        basis->reach[k] = basis->whole[gk_diagonal(k)];
    GK_TRY(gk_sum_all(work, basis->reach, modes));
    for (int64_t k = 0; k < modes; k++)
        if (!isfinite(basis->reach[k] + basis->noise + basis->total_deviation + basis->blur[k]))
            return GK_FAIL(GKL_ERROR_NUMERIC,
                           "mode %" PRId64 " is not finite; rescale the data or its weights", k);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

gkl_status_t gk_basis_check_whole(const gkl_basis_t *basis)
{
    GK_REQUIRE(basis);
    if (basis->pixels != basis->total_pixels)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "this call needs a whole basis, not one process's share of it");
    return GKL_OK;
}

gkl_status_t gk_basis_view(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble, gk_view_t *view)
{
    if (ensemble->view.pixels != basis->pixels)
        return GK_FAIL(GKL_ERROR_SIZE, "the snapshots have %" PRId64 " pixels, but the basis has %" PRId64,
                       ensemble->view.pixels, basis->pixels);
    if (ensemble->seam.first_pixel != basis->first_pixel ||
        ensemble->seam.total_pixels != basis->total_pixels)
        return GK_FAIL(GKL_ERROR_SIZE, "the ensemble and the basis are not shared alike among the processes");
    *view = ensemble->view;
    view->mean = basis->mean;
    view->logs = basis->logs;
    return gk_view_check_logs(view, basis->first_pixel);
}
