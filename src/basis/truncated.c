/* The leading eigenpairs of A = X X' without forming it, by the block Lanczos method. Each step multiplies
 * the newest block of an orthonormal space by A, and adds what is new in the image. A full space restarts
 * from its leading Ritz vectors. */
#include "backend/linalg.h"
#include "basis/spectrum.h"
#include "core/eigen.h"
#include "core/products.h"
#include "core/random.h"
#include "core/scatter.h"

#include <math.h>

enum { FIRST_WIDTH = 2 * GK_PAD, MOST_STEPS = 10000 };

/* Eigenvalues then err by about the square of this. */
static constexpr double tolerance = 1e-6;

typedef struct {
    const gk_view_t *view;
    int64_t wanted, seed, steps;
    double trace;          /* A is divided by it */
    int64_t size;          /* of the space */
    gk_matrix_t vectors;   /* one in each row, so that unused ones take no memory */
    gk_matrix_t projected; /* the lower triangle of A within the space */
    gk_matrix_t block;     /* the vectors that come next, in columns */
    gk_matrix_t image;     /* A times the newest ones */
    double floor, worst;   /* a residual that is put down to rounding; the largest over what is allowed */
} space_t;

static int64_t capacity_for(int64_t wanted, int64_t width)
{
    return gk_blocks(2 * wanted, width) * width + 10 * width;
}

int64_t gk_truncated_capacity(int64_t wanted)
{
    return capacity_for(wanted, FIRST_WIDTH);
}

bool gk_truncation_pays(int64_t side, int64_t other_side, int64_t wanted)
{
    const double effort = (double)side * (1 + 3 * (double)side / (double)gk_max(side, other_side));
    return side > 512 && effort > 14 * (double)(wanted + 50);
}

typedef struct {
    const space_t *space;
    gk_matrix_t tall, small; /* with a row for each snapshot, and for each vector of the space */
    gk_store_t store;
    double *partials;
} pairing_t;

static gkl_status_t overlap_panel(gk_work_t *local, void *context, int64_t panel)
{
    const pairing_t *p = context;
    const gk_matrix_t vectors = p->space->vectors;
    const int64_t first = panel * GK_PANEL, size = p->space->size, stride = p->tall.stride;
    local->kernels->product(&(gk_product_t){size, p->tall.columns, gk_min(GK_PANEL, vectors.columns - first),
                                            vectors.values + first, vectors.stride, 1, gk_row(p->tall, first),
                                            stride, p->partials + local->index * size * stride, stride,
                                            GK_ADD});
    return GKL_OK;
}

/* Without an array for the combinations, they replace the space's first vectors. */
static gkl_status_t combine_panel(gk_work_t *local, void *context, int64_t panel)
{
    const pairing_t *p = context;
    const gk_matrix_t vectors = p->space->vectors;
    const int64_t first = panel * GK_PANEL, rows = gk_min(GK_PANEL, vectors.columns - first);
    const gk_matrix_t out =
        p->tall.values ? gk_rows_from(p->tall, first) : gk_matrix(&local->arena, rows, p->small.columns);
    GK_TRY(gk_arena_check(&local->arena));
    local->kernels->product(&(gk_product_t){rows, p->small.columns, p->space->size, vectors.values + first, 1,
                                            vectors.stride, p->small.values, p->small.stride, out.values,
                                            out.stride, p->store});
    if (!p->tall.values)
        local->kernels->transpose(rows, out.columns, out.values, out.stride, vectors.values + first,
                                  vectors.stride);
    return GKL_OK;
}

static double panel_cost(const space_t *space, gk_matrix_t small)
{
    return 2. * GK_PANEL * (double)(space->size * small.stride);
}

/* overlaps = vectors tall */
static gkl_status_t overlap(gk_work_t *work, const space_t *space, gk_matrix_t tall, gk_matrix_t overlaps)
{
    pairing_t p = {space, tall};
    return gk_each_summing(work, gk_blocks(space->vectors.columns, GK_PANEL), panel_cost(space, overlaps),
                           overlap_panel, &p, &p.partials, overlaps.values, space->size * tall.stride);
}

/* tall = vectors' mix, or adds that */
static gkl_status_t combine(gk_work_t *work, const space_t *space, gk_matrix_t mix, gk_store_t store,
                            gk_matrix_t tall)
{
    return gk_each(work, gk_blocks(space->vectors.columns, GK_PANEL), panel_cost(space, mix), combine_panel,
                   &(pairing_t){space, tall, mix, store});
}

/* One round of making the block orthonormal, and orthogonal to the space, by a Cholesky factor. Tells whether
 * it started so near to that as to end there. Processes agree on all that steers the steps. */
static gkl_status_t purify(gk_work_t *work, const space_t *space, bool *pure)
{
    const gk_matrix_t block = space->block;
    const int64_t n = block.columns, length = space->vectors.columns, mark = work->arena.used;
    const gk_matrix_t overlaps = gk_matrix(&work->arena, space->size, n),
                      gram = gk_matrix(&work->arena, n, n), root = gk_matrix(&work->arena, n, n),
                      inverse = gk_matrix(&work->arena, n, n);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(overlap(work, space, block, overlaps));
    for (int64_t j = 0; j < space->size * n; j++)
        overlaps.values[j] = -overlaps.values[j];
    GK_TRY(combine(work, space, overlaps, GK_ADD, block));
    GK_TRY(gk_gram(work, length, block, nullptr, false, gram));
    GK_TRY(gk_max_all(work, gram.values, n * n));
    *pure = gk_largest_cosine(gram, n) < 1e-3;
    for (int64_t k = 0; k < n; k++)
        *pure = *pure && fabs(gk_row(gram, k)[k] - 1) < 0.5;
    for (int64_t k = 0; k < n && !*pure; k++)
        gk_row(gram, k)[k] *= 1 + 1e-12;
    gk_cholesky(gram, root, inverse);
    gk_transpose_square(inverse);
    GK_TRY(gk_transform(work, length, block, inverse, block));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

/* Makes the next block of the image. A trace of noise, below its rounding, supplies the directions that it
 * lacks. */
static gkl_status_t next_block(gk_work_t *work, space_t *space)
{
    const int64_t n = space->block.columns, length = space->vectors.columns;
    for (int64_t s = 0; s < length; s++) {
        for (int64_t k = 0; k < n; k++) {
            const double value = gk_row(space->image, s)[k];
            gk_row(space->block, s)[k] =
                value + (1e-15 * fabs(value) + 1e-40) *
                            (gk_uniform(space->seed, GK_DRAW_START, space->steps * n + k, s) - 0.5);
        }
    }
    bool pure = false;
    for (int round = 0; round < 16 && !pure; round++)
        GK_TRY(purify(work, space, &pure));
    return pure ? GKL_OK : GK_FAIL(GKL_ERROR_NUMERIC, "the truncated solver found no new direction");
}

static gkl_status_t multiply(gk_work_t *work, space_t *space)
{
    if (space->steps++ == MOST_STEPS)
        return GK_FAIL(GKL_ERROR_NUMERIC, "the truncated solver did not converge in %d steps", MOST_STEPS);
    GK_TRY(gk_scatter(work, space->view, space->block, space->image.values));
    for (int64_t j = 0; j < space->vectors.columns * space->image.stride; j++)
        space->image.values[j] /= space->trace;
    return GKL_OK;
}

static gkl_status_t extend(gk_work_t *work, space_t *space)
{
    const gk_matrix_t block = space->block;
    const int64_t old = space->size, mark = work->arena.used;
    GK_TRY(multiply(work, space));
    work->kernels->transpose(space->vectors.columns, block.columns, block.values, block.stride,
                             gk_row(space->vectors, old), space->vectors.stride);
    space->size += block.columns;
    const gk_matrix_t overlaps = gk_matrix(&work->arena, space->size, block.columns);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(overlap(work, space, space->image, overlaps));
    GK_TRY(gk_max_all(work, overlaps.values, space->size * overlaps.stride));
    work->kernels->transpose(space->size, block.columns, overlaps.values, overlaps.stride,
                             gk_row(space->projected, old), space->projected.stride);
    gk_arena_release(&work->arena, mark);
    return next_block(work, space);
}

/* Finds the Ritz values, and the leading vectors as the columns of `mix`. A residual is the part of the
 * newest image that lies in the next block. */
static gkl_status_t check(gk_work_t *work, space_t *space, double *values, gk_matrix_t mix)
{
    const int64_t n = space->block.columns, size = space->size, stride = space->projected.stride,
                  mark = work->arena.used;
    const gk_matrix_t copy = {GK_CLONE(&work->arena, double, space->projected.values, size *stride), size,
                              stride};
    const gk_matrix_t leaving = gk_matrix(&work->arena, n, n),
                      residuals = gk_matrix(&work->arena, n, mix.columns);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_eigen(work, copy, values, mix));
    GK_TRY(gk_inner(work, space->vectors.columns, space->block, nullptr, space->image, leaving));
    if (!gk_blas_product(n, mix.stride, leaving.values, gk_row(mix, size - n), residuals.values))
        return GK_FAIL(GKL_ERROR_SIZE, "%" PRId64 " modes are too many for the BLAS's integers",
                       space->wanted);
    double worst = 0;
    for (int64_t k = 0; k < space->wanted; k++) {
        double squares = 0;
        for (int64_t j = 0; j < n; j++)
            squares += pow(gk_row(residuals, j)[k], 2);
        worst = fmax(worst, sqrt(squares) / (tolerance * fabs(values[k]) + space->floor * values[0]));
    }
    gk_arena_release(&work->arena, mark);
    GK_TRY(gk_max_all(work, &worst, 1));
    if (worst > 0.9 * space->worst) /* how much is rounding depends on the data */
        space->floor = fmin(3 * space->floor, 1e-13);
    space->worst = worst;
    return GKL_OK;
}

static gkl_status_t restart(gk_work_t *work, space_t *space, const double *values, gk_matrix_t mix)
{
    GK_TRY(combine(work, space, mix, GK_SET, (gk_matrix_t){}));
    space->size = mix.columns;
    gk_zero(space->projected.values, space->size * space->projected.stride);
    for (int64_t k = 0; k < space->size; k++)
        gk_row(space->projected, k)[k] = values[k];
    return GKL_OK;
}

static gkl_status_t solve(gk_work_t *work, space_t space, int64_t width, gk_spectrum_t *spectrum)
{
    gk_arena_t *arena = &work->arena;
    const int64_t length = space.view->snapshots, wanted = space.wanted, mark = arena->used;
    const int64_t capacity = gk_min(capacity_for(wanted, width), length - width),
                  stride = gk_padded(length) | GK_PAD;
    space.vectors = (gk_matrix_t){GK_NEW(arena, double, capacity *stride), length, stride};
    space.projected = gk_matrix(arena, capacity, capacity);
    space.block = gk_matrix(arena, length, width);
    space.image = gk_matrix(arena, length, width);
    double *values = GK_NEW(arena, double, capacity);
    GK_TRY(gk_arena_check(arena));
    GK_TRY(next_block(work, &space));

    const double step_cost = 4. * (double)(width * length) * (double)work->seam.total_pixels;
    for (double unchecked = 0;;) {
        GK_TRY(extend(work, &space));
        unchecked += step_cost;
        const bool full = space.size + width > capacity;
        if (!full &&
            (space.size <= wanted + wanted / 4 + width || unchecked < 20 * pow((double)space.size, 3)))
            continue;
        unchecked = 0;
        const int64_t inner = arena->used;
        gk_matrix_t mix = gk_matrix(arena, space.size, full ? wanted + (space.size - wanted) / 3 : wanted);
        GK_TRY(gk_arena_check(arena));
        GK_TRY(check(work, &space, values, mix));
        if (space.worst <= 1) {
            mix.columns = wanted;
            for (int64_t k = 0; k < wanted; k++)
                spectrum->values[k] = values[k] * space.trace;
            GK_TRY(combine(work, &space, mix, GK_SET, spectrum->vectors));
            gk_arena_release(arena, mark);
            return GKL_OK;
        }
        if (full)
            GK_TRY(restart(work, &space, values, mix));
        gk_arena_release(arena, inner);
    }
}

/* Blocks find only as many copies of a value as they are wide. More would push the later values out. */
static bool may_lack_copies(const double *values, int64_t wanted, int64_t width)
{
    const double near = 1 - 10 * tolerance;
    for (int64_t k = 0; k + width < wanted; k++)
        if (values[k] > 1e-15 * values[0] && values[k + width - 1] > near * values[k] &&
            values[wanted - 1] < near * values[k])
            return true;
    return false;
}

gkl_status_t gk_truncated_spectrum(gk_work_t *work, const gk_view_t *view, int64_t wanted, int64_t seed,
                                   gk_spectrum_t *spectrum)
{
    spectrum->of_snapshots = true;
    spectrum->known = wanted;
    spectrum->values = GK_ZEROS(&work->arena, double, wanted);
    spectrum->vectors = gk_matrix(&work->arena, view->snapshots, wanted);
    GK_TRY(gk_arena_check(&work->arena));
    const space_t space = {view, wanted, seed, .trace = spectrum->total, .floor = 1e-17, .worst = INFINITY};
    for (int64_t width = FIRST_WIDTH; spectrum->total > 0; width = gk_min(4 * width, gk_padded(wanted))) {
        GK_TRY(solve(work, space, width, spectrum));
        if (!may_lack_copies(spectrum->values, wanted, width))
            break;
    }
    return GKL_OK;
}
