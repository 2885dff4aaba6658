/* The Karhunen-Loeve decomposition, equations 2-4. */
#include "basis/decompose.h"

#include "basis/spectrum.h"
#include "core/moments.h"
#include "core/options.h"
#include "core/products.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Gives the view the gain that weighs its values and keeps their squares in range, if they need one. */
static gkl_status_t weigh(gk_work_t *work, const gkl_ensemble_t *ensemble, const double *weights,
                          gk_view_t *view, double *unit)
{
    GK_TRY(gk_find_unit(work, ensemble, unit));
    *unit = abs(ilogb(*unit)) < 60 ? 1 : *unit;
    double *gain = weights || *unit != 1 ? GK_NEW(&work->arena, double, view->pixels) : nullptr;
    for (int64_t i = 0; gain && i < view->pixels; i++)
        gain[i] = (weights ? sqrt(weights[i]) : 1) / *unit;
    view->gain = gain;
    return gk_arena_check(&work->arena);
}

/* The sum of the squares of the values as they are stored, weighted. */
static gkl_status_t stored_energy(gk_work_t *work, const gk_view_t *view, const gkl_basis_t *basis,
                                  double unit, double anomalies, double *energy)
{
    double sum = 0;
    for (int64_t i = 0; i < view->pixels; i++) {
        const double size = (view->logs && view->logs[i] ? 1 : basis->mean[i]) * (1 / unit);
        sum += basis->precision[i] * size * size;
    }
    GK_TRY(gk_sum_all(work, &sum, 1));
    *energy = anomalies + sum * (double)view->snapshots;
    return GKL_OK;
}

/* Zeroes the values that the eigensolver's rounding, or that of the stored data, could have made. */
static int64_t drop_null_values(gk_spectrum_t *spectrum, const gk_view_t *view, int64_t pixels,
                                int64_t freedom, double energy)
{
    const double rounding = (view->type == GKL_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    const double edge = 1 / sqrt((double)view->snapshots) + 1 / sqrt((double)pixels);
    const double floor = fmax(spectrum->values[0] * DBL_EPSILON * fmax(32, sqrt((double)spectrum->order)),
                              energy * pow(rounding * edge, 2));
    int64_t rank = 0;
    while (rank < gk_min(spectrum->known, freedom) && spectrum->values[rank] > floor)
        rank++;
    gk_zero(spectrum->values + rank, spectrum->known - rank);
    return rank;
}

static int64_t modes_to_keep(const gk_spectrum_t *spectrum, int64_t rank, const gk_request_t *request)
{
    const int64_t most = gk_min(rank, spectrum->vectors.columns);
    double sum = 0;
    for (int64_t k = 0; k < most && request->variance < 1; k++) {
        sum += spectrum->values[k];
        if (sum >= request->variance * spectrum->total)
            return k + 1;
    }
    return most;
}

/* Writes the modes, not yet normalised, and their squared norms. */
static gkl_status_t form_modes(gk_work_t *work, const gkl_ensemble_t *ensemble, gk_view_t view,
                               gk_spectrum_t *spectrum, gkl_basis_t *basis, double *squares)
{
    const int64_t modes = basis->modes.columns;
    if (!spectrum->of_snapshots) {
        for (int64_t i = 0; i < view.pixels; i++)
            for (int64_t k = 0; k < modes && gk_bit(basis->sea, i); k++)
                gk_row(basis->modes, i)[k] = gk_row(spectrum->vectors, i)[k] / sqrt(basis->precision[i]);
        for (int64_t k = 0; k < modes; k++)
            squares[k] = 1;
        return GKL_OK;
    }
    const gk_matrix_t vectors = gk_matrix(&work->arena, view.snapshots, modes);
    double unit = 1;
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(weigh(work, ensemble, nullptr, &view, &unit));
    for (int64_t s = 0; s < view.snapshots; s++)
        gk_copy(gk_row(vectors, s), gk_row(spectrum->vectors, s), modes);

    GK_TRY(gk_back_project(work, &view, vectors, GK_SET, basis->modes));
    /* The method of snapshots loses orthogonality in proportion to the spread of the spectrum. */
    if (spectrum->values[0] > 1e4 * spectrum->values[modes - 1]) {
        const gk_matrix_t turns = gk_matrix(&work->arena, modes, modes);
        GK_TRY(gk_arena_check(&work->arena));
        GK_TRY(gk_orthogonalize(work, basis, spectrum->values, turns));
    }
    gk_copy(squares, spectrum->values, modes);
    return GKL_OK;
}

static gkl_status_t describe(gk_work_t *work, gkl_basis_t *basis, const gk_spectrum_t *spectrum, double unit,
                             int64_t freedom, gk_request_t *request)
{
    const int64_t modes = basis->modes.columns;
    const double snapshots = (double)basis->snapshots, total = spectrum->total;
    double tail = total;
    for (int64_t k = 0; k < spectrum->known; k++)
        tail -= spectrum->values[k];
    if (basis->rank < spectrum->known || spectrum->known == spectrum->order || tail < 1e-13 * total)
        tail = 0;
    double residual = 0;
    GK_TRY(gk_held_out_residual(work, spectrum, tail, modes, basis->snapshots, freedom, &residual));
    if (basis->sea_count > modes)
        basis->noise = unit * sqrt(residual / (double)(basis->sea_count - modes)) / basis->noise_gain;
    basis->total_deviation = unit * sqrt(total / snapshots);
    for (int64_t k = 0; k < modes; k++) {
        basis->deviations[k] = unit * sqrt(spectrum->values[k] / snapshots);
        basis->prior[k] = basis->deviations[k] / basis->noise_gain;
    }
    request->width = gk_min(request->width, spectrum->known);
    for (int64_t k = 0; k < request->width; k++)
        request->eigenvalues[k] = spectrum->values[k] / snapshots * unit * unit;
    return GKL_OK;
}

gkl_status_t gk_check_modes(const gkl_ensemble_t *ensemble, int64_t modes)
{
    if (modes > gk_min(ensemble->view.snapshots, ensemble->seam.total_pixels))
        return GK_FAIL(GKL_ERROR_SIZE,
                       "%" PRId64 " modes are more than %" PRId64 " snapshots of %" PRId64 " pixels hold",
                       modes, ensemble->view.snapshots, ensemble->seam.total_pixels);
    return GKL_OK;
}

gkl_status_t gk_decompose(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                          gk_request_t *request, gkl_basis_t **basis)
{
    const int64_t mark = work->arena.used, freedom = view->snapshots - request->centre;
    GK_TRY(gk_basis_begin(work, ensemble, basis));
    gk_view_t anomalies = *view;
    double unit = 1, energy = 0;
    double *mean = request->centre ? (*basis)->mean : nullptr;
    anomalies.mean = mean;
    GK_TRY(weigh(work, ensemble, ensemble->weights, &anomalies, &unit));

    gk_spectrum_t spectrum;
    GK_TRY(gk_spectrum(work, ensemble, &anomalies, mean, request->modes, request->seed, &spectrum));
    GK_TRY(stored_energy(work, view, *basis, unit, spectrum.total, &energy));
    const int64_t rank =
        drop_null_values(&spectrum, &ensemble->view, ensemble->seam.total_pixels, freedom, energy);
    if (rank == 0)
        return GK_FAIL(GKL_ERROR_DATA,
                       "the data is constant: its %" PRId64 " snapshots have no variance to decompose",
                       view->snapshots);
    const int64_t modes = modes_to_keep(&spectrum, rank, request);

    double *squares = GK_NEW(&work->arena, double, modes);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_basis_add_modes(*basis, modes));
    (*basis)->rank = rank;
    GK_TRY(form_modes(work, ensemble, anomalies, &spectrum, *basis, squares));
    GK_TRY(gk_normalize(work, *basis, squares));
    GK_TRY(describe(work, *basis, &spectrum, unit, freedom, request));
    gk_arena_release(&work->arena, mark);
    return gk_basis_finish(work, *basis);
}

static gkl_status_t decompose(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                              gkl_basis_t **basis)
{
    GK_REQUIRE(basis);
    gk_request_t request = {.modes = gk_option(options, GKL_OPTION_MODES),
                            .variance = gk_option_real(options, GKL_OPTION_VARIANCE),
                            .centre = gk_option(options, GKL_OPTION_CENTER),
                            .seed = gk_option(options, GKL_OPTION_SEED)};
    gk_view_t view;
    GK_TRY(gk_ensemble_view(work, ensemble, options, &view));
    GK_TRY(gk_check_modes(ensemble, request.modes));
    GK_TRY(gk_ensemble_check_complete(ensemble, ensemble->sea, "learn a basis instead of decomposing"));
    GK_TRY(gk_step(work, 1));
    GK_TRY(gk_decompose(work, ensemble, &view, &request, basis));
    return gk_step(work, 1);
}

gkl_status_t gkl_decompose(const gkl_ensemble_t *ensemble, const gkl_options_t *options, gkl_basis_t **basis)
{
    GK_OUTPUT(basis, nullptr);
    GK_REQUIRE(ensemble);
    gk_work_t work = gk_work_begin(options, &ensemble->seam);
    return gk_basis_deliver(gk_work_end(&work, decompose(&work, ensemble, options, basis)), basis);
}
