/* The leading eigenpairs of A = X X' without forming it. Each step multiplies a block of vectors by A less a
 * shift, and orthonormalises it. The shifts are roots of Chebyshev polynomials on the unwanted part of the
 * spectrum. Steps run in single precision while its rounding is below their error; the result is checked in
 * double precision. */
#include "backend/linalg.h"
#include "basis/spectrum.h"
#include "core/eigen.h"
#include "core/products.h"
#include "core/random.h"
#include "core/scatter.h"

#include <float.h>
#include <math.h>

enum { MOST_STEPS = 10000, FLOATS = 2 * GK_PAD };

/* Eigenvalues then err by about the square of this. */
static constexpr double tolerance = 1e-6;

/* How much of a residual is rounding, over the largest value, depends on the data. So the floor rises to this
 * only as the residuals stall, and for values that are rounding themselves. */
static constexpr double highest_floor = 1e-13;

typedef struct {
    const gk_view_t *view;
    int64_t length, wanted;
    double trace;
    gk_matrix_t vectors, images; /* the block, and A times it */
    double *values;              /* at the last check */
    double *shortfalls;          /* by what power of e each wanted vector's residual had still to fall then */
    double edge;                 /* of the unwanted values */
    double worst;                /* of the shortfalls */
    double floor;                /* of the residuals */
    int64_t checked, next_check; /* steps */
    int64_t exact_from;          /* the first step in double precision */
} block_t;

int64_t gk_truncated_block(int64_t wanted)
{
    return gk_blocks(wanted + wanted / 8 + 5, FLOATS) * FLOATS;
}

bool gk_truncation_pays(int64_t side, int64_t other_side, int64_t wanted)
{
    const double effort = (double)side * (1 + 3 * (double)side / (double)gk_max(side, other_side));
    return side > 512 && effort > 32 * (double)gk_truncated_block(wanted);
}

/* By Cholesky factors. A round gains six digits of independence, so columns that are dependent to rounding
 * need several. */
static gkl_status_t orthonormalize(gk_work_t *work, int64_t rows, gk_matrix_t block, bool precisely)
{
    const int64_t n = block.columns, mark = work->arena.used;
    for (int round = 0; round < 8; round++) {
        const gk_matrix_t gram = gk_matrix(&work->arena, n, n), root = gk_matrix(&work->arena, n, n),
                          inverse = gk_matrix(&work->arena, n, n);
        GK_TRY(gk_arena_check(&work->arena));
        GK_TRY(gk_gram(work, rows, block, nullptr, false, gram));
        const bool close = gk_largest_cosine(gram, n) < 1e-3;
        for (int64_t k = 0; k < n && !close; k++)
            gk_row(gram, k)[k] *= 1 + 1e-12;
        gk_cholesky(gram, root, inverse);
        double least = 1;
        for (int64_t k = 0; k < n; k++)
            least = fmin(least, gk_row(root, k)[k] / sqrt(gk_row(gram, k)[k]));
        gk_transpose_square(inverse);
        GK_TRY(gk_transform(work, rows, block, inverse, block));
        gk_arena_release(&work->arena, mark);
        if (precisely ? close : least > 1e-4)
            break;
    }
    return GKL_OK;
}

/* The power of e that a step gains on the unwanted part of a vector. */
static double gain(const block_t *b, int64_t vector)
{
    return acosh(fmax(2 * b->values[vector] / b->edge - 1, 1));
}

/* How many leading vectors should be done by now, in whole rows of floats. */
static int64_t count_settled(const block_t *b, int64_t step)
{
    int64_t count = 0;
    while (b->checked > 0 && count < b->wanted &&
           b->shortfalls[count] + 1 < gain(b, count) * (double)(step - b->checked))
        count++;
    return count / FLOATS * FLOATS;
}

static gkl_status_t multiply(gk_work_t *work, block_t *b, int64_t step)
{
    const bool single = step < b->exact_from;
    const int64_t n = b->vectors.columns, first = single && step < b->next_check ? count_settled(b, step) : 0;
    for (int64_t s = 0; s < b->length; s++)
        for (int64_t k = 0; k < first; k++)
            gk_row(b->images, s)[k] = b->values[k] * gk_row(b->vectors, s)[k];
    return gk_scatter(work, b->view, (gk_matrix_t){b->vectors.values + first, n - first, n}, single,
                      b->images.values + first);
}

/* Turns the block into its Ritz vectors, and finds their values. */
static gkl_status_t turn_to_ritz(gk_work_t *work, block_t *b)
{
    const int64_t n = b->vectors.columns, mark = work->arena.used;
    const gk_matrix_t within = gk_matrix(&work->arena, n, n), mix = gk_matrix(&work->arena, n, n);
    double *copy = GK_NEW(&work->arena, double, b->length *n);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_inner(work, b->length, b->vectors, nullptr, b->images, within));
    GK_TRY(gk_eigen(work, within, b->values, mix));
    for (int j = 0; j < 2; j++) {
        double *turned = j ? b->images.values : b->vectors.values;
        gk_copy(copy, turned, b->length * n);
        if (!gk_blas_product(b->length, n, copy, mix.values, turned))
            return GK_FAIL(GKL_ERROR_SIZE, "the data has too many snapshots for the BLAS's integers");
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

/* The processes agree on all that steers the steps. */
static gkl_status_t check(gk_work_t *work, block_t *b)
{
    GK_TRY(turn_to_ritz(work, b));
    GK_TRY(gk_max_all(work, b->values, b->vectors.columns));
    double *sums = b->shortfalls;
    const double scale = 1 / fmax(b->values[0], DBL_MIN);
    gk_zero(sums, b->wanted);
    for (int64_t s = 0; s < b->length; s++) {
        for (int64_t k = 0; k < b->wanted; k++) {
            const double residual =
                scale * (gk_row(b->images, s)[k] - b->values[k] * gk_row(b->vectors, s)[k]);
            sums[k] += residual * residual;
        }
    }
    for (int64_t k = 0; k < b->wanted; k++) {
        const double value = scale * fabs(b->values[k]), floor = value < 1e-15 ? highest_floor : b->floor;
        sums[k] = log((sqrt(sums[k]) + DBL_MIN) / (tolerance * value + floor));
    }
    return gk_max_all(work, b->shortfalls, b->wanted);
}

/* Schedules the next check, and tells whether the vectors are done. */
static bool plan(block_t *b, int64_t step)
{
    const double last = fmax(b->values[b->wanted - 1], 1e-14 * b->values[0]), lag = 3 / (double)(step + 3);
    /* A value may be repeated beyond the block, so the edge nears the last wanted one only slowly. */
    const double beyond = fmax(b->values[b->vectors.columns - 1], b->checked ? b->edge : 0);
    b->edge = fmax(fmin(beyond, last * (1 - lag * lag)), 1e-3 * last);
    b->checked = step;
    const double earlier = b->worst;
    double needed = b->worst = 0;
    for (int64_t k = 0; k < b->wanted; k++) {
        b->worst = fmax(b->worst, b->shortfalls[k]);
        if (b->shortfalls[k] > 0)
            needed = fmax(needed, ceil(acosh(exp(b->shortfalls[k])) / fmax(gain(b, k), lag)));
    }
    if (needed == 0 && step >= b->exact_from)
        return true;
    if (step >= b->exact_from && b->worst > earlier - 0.5)
        b->floor = fmin(10 * b->floor, highest_floor);
    const double rounding = FLT_EPSILON * sqrt(b->trace / (double)b->length / last);
    const double exact = fmax(ceil(log(rounding / tolerance) / fmax(gain(b, b->wanted - 1), lag)), 0);
    b->next_check = step + gk_max((int64_t)fmin(needed, 2 * (double)step + 2), 1);
    const int64_t switches = step + (int64_t)fmax(needed - exact, 1);
    if (b->exact_from > step)
        b->exact_from = switches <= b->next_check ? switches : MOST_STEPS;
    return false;
}

/* The roots of the polynomial that runs from one check to the next. They are taken far apart, so that no run
 * of them favours the unwanted part. */
static double shift_for(const block_t *b, int64_t step)
{
    const int64_t degree = b->next_check - b->checked;
    int64_t stride = 1 + 5 * degree / 8;
    for (int64_t factor = 2; factor <= degree; factor++) {
        if (degree % factor == 0 && stride % factor == 0) {
            stride++;
            factor = 1;
        }
    }
    const int64_t root = (degree / 2 + (step - b->checked) * stride) % degree;
    return b->edge * (1 - cos(acos(-1) * ((double)root + 0.5) / (double)degree)) / 2;
}

gkl_status_t gk_truncated_spectrum(gk_work_t *work, const gk_view_t *view, int64_t wanted, int64_t seed,
                                   gk_spectrum_t *spectrum)
{
    gk_arena_t *arena = &work->arena;
    const int64_t length = view->snapshots, n = gk_truncated_block(wanted);
    spectrum->of_snapshots = true;
    spectrum->known = wanted;
    spectrum->values = GK_ZEROS(arena, double, n);
    spectrum->vectors = gk_matrix(arena, length, wanted);
    const int64_t mark = arena->used;
    const bool fits_floats = spectrum->total > 1e-20 && spectrum->total < 1e30;
    block_t b = {view,
                 length,
                 wanted,
                 spectrum->total,
                 gk_matrix(arena, length, n),
                 gk_matrix(arena, length, n),
                 spectrum->values,
                 GK_NEW(arena, double, wanted),
                 .edge = 1e-6 * spectrum->total / (double)length,
                 .worst = INFINITY,
                 .floor = 1e-17,
                 .next_check = 1,
                 .exact_from = fits_floats ? MOST_STEPS : 0};
    GK_TRY(gk_arena_check(arena));
    for (int64_t s = 0; s < length; s++)
        for (int64_t k = 0; k < n; k++)
            gk_row(b.vectors, s)[k] = gk_uniform(seed, GK_DRAW_START, k, s) - 0.5;

    for (int64_t step = 0; spectrum->total > 0; step++) {
        if (step == MOST_STEPS)
            return GK_FAIL(GKL_ERROR_NUMERIC, "the truncated solver did not converge in %d steps",
                           MOST_STEPS);
        GK_TRY(multiply(work, &b, step));
        if (step == b.next_check) {
            GK_TRY(check(work, &b));
            if (plan(&b, step))
                break;
        }
        const double shift = shift_for(&b, step), scale = 1 / b.edge;
        for (int64_t j = 0; j < length * n; j++)
            b.vectors.values[j] = (b.images.values[j] - shift * b.vectors.values[j]) * scale;
        GK_TRY(orthonormalize(work, length, b.vectors, step + 1 == b.next_check));
    }
    for (int64_t s = 0; s < length; s++)
        gk_copy(gk_row(spectrum->vectors, s), gk_row(b.vectors, s), wanted);
    gk_arena_release(arena, mark);
    return GKL_OK;
}
