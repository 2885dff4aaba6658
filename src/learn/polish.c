/* The Bayesian modes know nothing of what neighbours say about the gaps, and the refined fill does. One step
 * of subspace iteration on that fill (the Nystrom approximation of its covariance, which needs one sweep)
 * gives modes that are markedly closer to those of the unmarred data. The blend was validated on the Bayesian
 * modes, so they stay inside the new basis to do the filling. */
#include "core/eigen.h"
#include "core/products.h"
#include "learn/learn.h"

#include <math.h>

/* With b = (the fill's products with the probes, 1), the sums over snapshots of fill * b' and of b b'. */
typedef struct {
    int64_t probes;
    gk_matrix_t images, gram;
    double variance; /* of the fill, in all */
} sums_t;

/* The probes are the old modes and, so that the weakest of those can be bettered, a few filled snapshots. */
static gkl_status_t make_probes(gk_work_t *work, const gkl_basis_t *old, const gk_view_t *view,
                                gk_matrix_t probes)
{
    const int64_t modes = old->modes.columns, extra = probes.columns - modes;
    const gk_matrix_t picks = gk_matrix(&work->arena, view->snapshots, probes.columns);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t k = 0; k < extra; k++)
        gk_row(picks, k * view->snapshots / extra)[modes + k] = 1;
    GK_TRY(gk_back_project(work, view, picks, GK_SET, probes));
    for (int64_t i = 0; i < old->pixels; i++)
        gk_copy(gk_row(probes, i), gk_row(old->modes, i), modes);
    return GKL_OK;
}

/* The fill as anomalies, a block of snapshots at a time. */
typedef struct {
    const gkl_fit_t *fit;
    gk_view_t view;
    int64_t block, loaded;          /* the first snapshot that the view holds */
    const double *plain, *weighted; /* gains */
} blocks_t;

static gkl_status_t load_block(gk_work_t *work, blocks_t *blocks, int64_t first)
{
    blocks->view.snapshots = gk_min(blocks->block, blocks->fit->view.snapshots - first);
    blocks->view.gain = blocks->plain;
    if (first != blocks->loaded)
        GK_TRY(
            gk_fit_tame_fill(work, blocks->fit, first, blocks->view.snapshots, (double *)blocks->view.data));
    blocks->loaded = first;
    return GKL_OK;
}

static gkl_status_t sweep(gk_work_t *work, blocks_t *blocks, gk_matrix_t probes, sums_t *sums)
{
    gk_arena_t *arena = &work->arena;
    gk_view_t *view = &blocks->view;
    const int64_t n = sums->probes + 1, mark = arena->used;
    const gk_matrix_t products = gk_matrix(arena, blocks->block, n), gram = gk_matrix(arena, n, n);
    double *moments = GK_NEW(arena, double, 3 * view->pixels);
    const double *weights = blocks->fit->basis->weights;
    GK_TRY(gk_arena_check(arena));
    sums->variance = 0;
    sums->images.columns = n;
    gk_zero(sums->gram.values, n * gram.stride);
    for (int64_t first = 0; first < blocks->fit->view.snapshots; first += blocks->block) {
        GK_TRY(load_block(work, blocks, first));
        view->gain = blocks->weighted;
        GK_TRY(gk_project(work, view, probes, products));
        for (int64_t s = 0; s < view->snapshots; s++)
            gk_row(products, s)[sums->probes] = 1;
        view->gain = blocks->plain;
        GK_TRY(gk_back_project(work, view, products, first ? GK_ADD : GK_SET, sums->images));
        GK_TRY(gk_gram(work, view->snapshots, products, nullptr, false, gram));
        GK_TRY(gk_pixel_sums(work, view, moments));
        for (int64_t i = 0; i < view->pixels; i++)
            sums->variance += (weights ? weights[i] : 1) * moments[2 * view->pixels + i] /
                              (double)blocks->fit->view.snapshots;
        gk_add(sums->gram.values, gram.values, n * gram.stride);
    }
    gk_arena_release(arena, mark);
    return GKL_OK;
}

/* Writes the mean, and turns the images into columns whose outer products add up to the covariance. */
static gkl_status_t factor_covariance(gk_work_t *work, const gkl_basis_t *old, sums_t *sums,
                                      gkl_basis_t *basis)
{
    const int64_t n = sums->probes;
    const double snapshots = (double)basis->snapshots, *totals = gk_row(sums->gram, n);
    const gk_matrix_t root = gk_matrix(&work->arena, n, n), inverse = gk_matrix(&work->arena, n, n);
    const gk_matrix_t turn = gk_matrix(&work->arena, n + 1, n + 1),
                      scatter = {sums->gram.values, n, sums->gram.stride};
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++)
            gk_row(scatter, i)[j] -= totals[i] * totals[j] / snapshots;
    for (int64_t i = old->modes.columns; i < n; i++) /* a snapshot may add nothing to the modes */
        gk_row(scatter, i)[i] *= 1 + 1e-9;
    gk_cholesky(scatter, root, inverse);
    for (int64_t k = 0; k < n; k++) {
        for (int64_t i = 0; i <= k; i++) {
            gk_row(turn, i)[k] = gk_row(inverse, k)[i] / sqrt(snapshots);
            gk_row(turn, n)[k] -= totals[i] / snapshots * gk_row(turn, i)[k];
        }
    }
    for (int64_t i = 0; i < basis->pixels; i++)
        basis->mean[i] = old->mean[i] + old->unit * gk_row(sums->images, i)[n] / snapshots;
    GK_TRY(gk_transform(work, basis->pixels, sums->images, turn, sums->images));
    sums->images.columns = n;
    return GKL_OK;
}

/* Keeps the leading directions, judged as a fit weighs the pixels. */
static gkl_status_t keep_leading(gk_work_t *work, const sums_t *sums, gkl_basis_t *basis)
{
    const int64_t n = sums->probes;
    const gk_matrix_t gram = {sums->gram.values, n, sums->gram.stride}, axes = gk_matrix(&work->arena, n, n);
    const gk_matrix_t turn = gk_matrix(&work->arena, n, basis->modes.columns);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_gram(work, basis->pixels, sums->images, basis->precision, true, gram));
    gk_set_identity(axes);
    gk_jacobi(gram, axes);
    work->kernels->transpose(turn.columns, n, axes.values, axes.stride, turn.values, turn.stride);
    return gk_transform(work, basis->pixels, sums->images, turn, basis->modes);
}

/* A fill that fits in one block is cheap to sweep again, with the last result as the probes. */
static gkl_status_t approximate(gk_work_t *work, const gkl_fit_t *fit, sums_t *sums, gkl_basis_t *basis)
{
    gk_arena_t *arena = &work->arena;
    const gkl_basis_t *old = fit->basis;
    const int64_t pixels = old->pixels, snapshots = fit->view.snapshots, mark = arena->used;
    const int64_t room = (INT64_C(1) << 22) / old->total_pixels;
    const int64_t block =
        snapshots <= room ? snapshots : gk_min(snapshots, gk_max(old->modes.stride, room / 4));
    gk_matrix_t probes = gk_matrix(arena, pixels, sums->probes + 1);
    double *fill = GK_NEW(arena, double, block *pixels), *gains = GK_NEW(arena, double, 2 * pixels);
    GK_TRY(gk_arena_check(arena));
    for (int64_t i = 0; i < pixels; i++) {
        gains[i] = 1 / old->unit;
        gains[pixels + i] = old->precision[i] / old->unit;
    }
    blocks_t blocks = {fit, gk_view_of(fill, 0, pixels, pixels, old->sea), block, -1, gains, gains + pixels};
    blocks.view.logs = old->logs;
    blocks.view.mean = old->mean;
    probes.columns = sums->probes;
    GK_TRY(load_block(work, &blocks, 0));
    GK_TRY(make_probes(work, old, &blocks.view, probes));
    for (int round = 0; round < (block == snapshots ? 3 : 1); round++) {
        if (round > 0)
            gk_copy(probes.values, sums->images.values, pixels * probes.stride);
        GK_TRY(sweep(work, &blocks, probes, sums));
        GK_TRY(factor_covariance(work, old, sums, basis));
    }
    gk_arena_release(arena, mark);
    return GKL_OK;
}

gkl_status_t gk_polish(gk_work_t *work, const gkl_fit_t *fit, gkl_basis_t **basis)
{
    gk_arena_t *arena = &work->arena;
    const gkl_basis_t *old = fit->basis;
    const int64_t modes = old->modes.columns, mark = arena->used;
    const int64_t probes = gk_min(2 * modes + 1, gk_min(fit->view.snapshots - 1, old->sea_count));
    sums_t sums = {probes, gk_matrix(arena, old->pixels, probes + 1),
                   gk_matrix(arena, probes + 1, probes + 1)};
    const gk_matrix_t turns = gk_matrix(arena, modes, modes);
    double *squares = GK_NEW(arena, double, modes);
    GK_TRY(gk_arena_check(arena));

    GK_TRY(gk_basis_begin(work, fit->ensemble, basis));
    gkl_basis_t *b = *basis;
    b->filler = gk_basis_retain(old);
    b->spread = GK_CLONE(&b->memory, double, old->spread, old->pixels);
    b->fence_gains = GK_CLONE(&b->memory, double, old->fence_gains, old->pixels);
    GK_TRY(gk_arena_check(&b->memory));
    gk_copy(b->precision, old->precision, old->pixels);
    b->unit = old->unit;
    b->noise = old->noise;
    b->noise_gain = old->noise_gain;
    GK_TRY(approximate(work, fit, &sums, b));
    gk_arena_trim(arena);
    GK_TRY(gk_basis_add_modes(b, modes));
    GK_TRY(keep_leading(work, &sums, b));
    GK_TRY(gk_orthogonalize(work, b, squares, turns));
    double total = 0;
    for (int64_t k = 0; k < modes; k++) {
        total += squares[k];
        b->deviations[k] = b->prior[k] = b->unit * sqrt(squares[k]);
    }
    GK_TRY(gk_sum_all(work, &sums.variance, 1));
    b->total_deviation = b->unit * sqrt(fmax(sums.variance, total));
    GK_TRY(gk_normalize(work, b, squares));
    gk_arena_release(arena, mark);
    return gk_basis_finish(work, b);
}
