/* The leading eigenpairs of X X' without forming it: a block Krylov space, grown by the residuals of its Ritz
 * vectors and restarted from them when full. Vectors are rows here, as the BLAS likes them. */
#include "backend/linalg.h"
#include "basis/spectrum.h"
#include "core/eigen.h"
#include "core/products.h"
#include "core/random.h"

#include <math.h>

enum { MOST_ROUNDS = 2000 };

/* Eigenvalues then err by about the square of this. */
static const double tolerance = 1e-6;

typedef struct {
    const gk_view_t *view;
    int64_t length, size, capacity, seed, draws;
    double *vectors, *images; /* capacity x length: the orthonormal space, and X X' times it */
    gk_matrix_t projected;    /* X X' within the space */
    double *overlaps;
} space_t;

int64_t gk_truncated_block(int64_t wanted)
{
    return gk_padded(gk_max(wanted + 4, 16));
}

bool gk_truncation_pays(int64_t order, int64_t wanted)
{
    return order > 32 * gk_truncated_block(wanted);
}

static gkl_status_t blas(bool done)
{
    return done ? GKL_OK : GK_FAIL(GKL_ERROR_SIZE, "the data has too many snapshots for the BLAS's integers");
}

/* Removes from `count` rows their parts along the rows from `first` to `end`. */
static gkl_status_t deflate(space_t *space, double *rows, int64_t count, int64_t first, int64_t end)
{
    const int64_t n = space->length, known = end - first;
    const double *old = space->vectors + first * n;
    if (known == 0)
        return GKL_OK;
    GK_TRY(
        blas(gk_blas_product(false, true, count, known, n, 1, rows, n, old, n, 0, space->overlaps, known)));
    return blas(
        gk_blas_product(false, false, count, n, known, -1, space->overlaps, known, old, n, 1, rows, n));
}

static void draw(space_t *space, double *row)
{
    for (int64_t s = 0; s < space->length; s++)
        row[s] = gk_uniform(space->seed, GK_DRAW_START, space->draws, s) - 0.5;
    space->draws++;
}

/* Orthonormalises the `count` rows after the space. A row that adds nothing gives way to a random one. */
static gkl_status_t orthonormalize(space_t *space, int64_t count)
{
    const int64_t n = space->length;
    double *fresh = space->vectors + space->size * n;
    for (int pass = 0; pass < 3; pass++) {
        GK_TRY(deflate(space, fresh, count, 0, space->size));
        double shrinkage = 1;
        for (int64_t j = 0; j < count; j++) {
            double *row = fresh + j * n;
            const double before = gk_dot(row, row, n);
            GK_TRY(deflate(space, row, 1, space->size, space->size + j));
            double after = gk_dot(row, row, n);
            shrinkage = fmin(shrinkage, after);
            if (!(after > 1e-26 * before)) {
                draw(space, row);
                after = gk_dot(row, row, n);
            }
            for (int64_t s = 0; s < n; s++)
                row[s] /= sqrt(after);
        }
        if (pass > 0 && shrinkage > 0.25)
            break;
    }
    return GKL_OK;
}

static gkl_status_t extend(gk_work_t *work, space_t *space, int64_t count)
{
    const int64_t n = space->length, mark = work->arena.used;
    GK_TRY(orthonormalize(space, count));
    const gk_matrix_t by_snapshot = gk_matrix(&work->arena, n, count);
    const gk_matrix_t by_pixel = gk_matrix(&work->arena, space->view->pixels, count);
    GK_TRY(gk_arena_check(&work->arena));
    double *images = space->images + space->size * n;
    work->kernels->transpose(count, n, space->vectors + space->size * n, n, by_snapshot.values,
                             by_snapshot.stride);
    GK_TRY(gk_back_project(work, space->view, by_snapshot, GK_SET, by_pixel));
    GK_TRY(gk_project(work, space->view, by_pixel, by_snapshot));
    work->kernels->transpose(n, count, by_snapshot.values, by_snapshot.stride, images, n);
    gk_arena_release(&work->arena, mark);
    space->size += count;
    return blas(gk_blas_product(false, true, count, space->size, n, 1, images, n, space->vectors, n, 0,
                                gk_row(space->projected, space->size - count), space->projected.stride));
}

/* Writes the leading `mix.columns` Ritz values and vectors, and the vectors' images. */
static gkl_status_t ritz(gk_work_t *work, const space_t *space, gk_matrix_t mix, double *values,
                         double *vectors, double *images)
{
    const int64_t n = space->length, size = space->size, mark = work->arena.used,
                  stride = space->projected.stride;
    const gk_matrix_t copy = {GK_CLONE(&work->arena, double, space->projected.values, size *stride), size,
                              stride};
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_eigen(work, copy, values, mix));
    gk_arena_release(&work->arena, mark);
    GK_TRY(blas(gk_blas_product(true, false, mix.columns, n, size, 1, mix.values, mix.stride, space->vectors,
                                n, 0, vectors, n)));
    return blas(gk_blas_product(true, false, mix.columns, n, size, 1, mix.values, mix.stride, space->images,
                                n, 0, images, n));
}

static void restart(space_t *space, int64_t count, const double *values, const double *vectors,
                    const double *images)
{
    space->size = count;
    gk_copy(space->vectors, vectors, count * space->length);
    gk_copy(space->images, images, count * space->length);
    gk_zero(space->projected.values, count * space->projected.stride);
    for (int64_t k = 0; k < count; k++)
        gk_row(space->projected, k)[k] = values[k];
}

gkl_status_t gk_truncated_spectrum(gk_work_t *work, const gk_view_t *view, int64_t wanted, int64_t seed,
                                   gk_spectrum_t *spectrum)
{
    gk_arena_t *arena = &work->arena;
    const int64_t n = view->snapshots, block = gk_truncated_block(wanted), capacity = 12 * block;
    double *values = spectrum->values = GK_NEW(arena, double, capacity);
    spectrum->of_snapshots = true;
    spectrum->known = wanted;
    spectrum->vectors = gk_matrix(arena, n, wanted);
    const int64_t mark = arena->used;
    space_t space = {view,
                     n,
                     0,
                     capacity,
                     seed,
                     0,
                     GK_NEW(arena, double, capacity *n),
                     GK_NEW(arena, double, capacity *n),
                     gk_matrix(arena, capacity, capacity),
                     GK_NEW(arena, double, capacity *block)};
    gk_matrix_t mix = gk_matrix(arena, capacity, 3 * block);
    double *vectors = GK_NEW(arena, double, 3 * block * n), *images = GK_NEW(arena, double, 3 * block * n);
    double *misses = GK_NEW(arena, double, block);
    GK_TRY(gk_arena_check(arena));

    for (int64_t j = 0; j < block; j++)
        draw(&space, space.vectors + j * n);
    for (int64_t round = 0, count = block; round < MOST_ROUNDS; round++) {
        GK_TRY(extend(work, &space, count));
        const bool full = space.size + block > capacity;
        mix.columns = full ? 3 * block : block;
        GK_TRY(ritz(work, &space, mix, values, vectors, images));
        if (full)
            restart(&space, mix.columns, values, vectors, images);
        for (int64_t k = 0; k < block; k++) {
            for (int64_t s = k * n; s < (k + 1) * n; s++)
                images[s] -= values[k] * vectors[s];
            misses[k] =
                sqrt(gk_dot(images + k * n, images + k * n, n)) - tolerance * values[k] - 1e-13 * values[0];
        }
        GK_TRY(gk_max_all(work, misses, block));
        bool converged = true;
        count = 0;
        for (int64_t k = 0; k < block; k++) {
            converged = converged && (k >= wanted || misses[k] <= 0);
            if (misses[k] > 0)
                gk_copy(space.vectors + (space.size + count++) * n, images + k * n, n);
        }
        if (converged) {
            work->kernels->transpose(wanted, n, vectors, n, spectrum->vectors.values,
                                     spectrum->vectors.stride);
            gk_arena_release(arena, mark);
            return GKL_OK;
        }
    }
    return GK_FAIL(GKL_ERROR_NUMERIC, "the truncated solver did not converge in %d rounds", MOST_ROUNDS);
}
