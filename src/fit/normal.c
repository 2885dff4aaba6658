#include "fit/normal.h"

#include "core/eigen.h"
#include "core/engine.h"
#include "core/products.h"

#include <float.h>
#include <math.h>

/* The lower triangle of the sum of weight * v v' over the observed rows, or over the gaps, where v is the
 * row times `turn` if that has values. */
static gkl_status_t gathered_gram(gk_work_t *work, gk_design_t design, const uint64_t *mask, bool gaps,
                                  gk_matrix_t turn, gk_matrix_t square)
{
    enum { HELD = 96 }; /* rows gathered before they are multiplied */
    const gk_matrix_t modes = design.modes;
    const int64_t n = modes.columns, stride = modes.stride, words = gk_words(design.pixels);
    const int64_t mark = work->arena.used;
    double *rows = GK_NEW(&work->arena, double, 2 * stride * (HELD + 64));
    GK_TRY(gk_arena_check(&work->arena));
    double *turned = turn.values ? rows + stride * (HELD + 64) : rows;
    int64_t picked[HELD + 64];
    gk_zero(square.values, n * square.stride);
    for (int64_t w = 0, held = 0; w < words; w++) {
        for (uint64_t bits = (gaps ? ~mask[w] : mask[w]) & design.sea[w]; bits; held++) {
            const int64_t i = 64 * w + gk_pop_bit(&bits);
            picked[held] = i;
        }
        if (held < HELD && w + 1 < words)
            continue;
        work->kernels->gather(held, picked, modes.values, stride, design.weights, rows);
        if (turn.values)
            work->kernels->product(
                &(gk_product_t){held, n, n, rows, stride, 1, turn.values, stride, turned, stride, GK_SET});
        work->kernels->product(&(gk_product_t){n, n, held, turned, 1, stride, turned, stride, square.values,
                                               square.stride, GK_ADD_LOWER});
        held = 0;
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

typedef struct {
    gk_design_t design;
    gk_bits_t masks;
    int64_t sea;
    double *matrices;
} direct_t;

/* The rows that a direct sum visits; negative if they are the gaps. */
static int64_t rows_to_visit(const direct_t *d, int64_t mask)
{
    const int64_t observed =
        gk_count_common(gk_bits_row(d->masks, mask), d->design.sea, gk_words(d->design.pixels));
    return d->design.whole && 2 * observed > d->sea ? observed - d->sea - 1 : observed;
}

static gkl_status_t sum_directly(gk_work_t *local, void *context, int64_t mask)
{
    const direct_t *d = context;
    const int64_t modes = d->design.modes.columns, width = gk_packed(modes);
    const gk_matrix_t square = gk_matrix(&local->arena, modes, modes);
    GK_TRY(gk_arena_check(&local->arena));
    const bool gaps = rows_to_visit(d, mask) < 0;
    GK_TRY(gathered_gram(local, d->design, gk_bits_row(d->masks, mask), gaps, (gk_matrix_t){}, square));
    double *matrix = d->matrices + mask * width;
    gk_pack(square, matrix);
    for (int64_t j = 0; gaps && j < width; j++)
        matrix[j] = d->design.whole[j] - matrix[j];
    return GKL_OK;
}

gkl_status_t gk_normal_matrices(gk_work_t *work, gk_design_t design, gk_bits_t masks, int64_t count,
                                double *matrices)
{
    const int64_t modes = design.modes.columns, width = gk_packed(modes);
    direct_t direct = {design, masks, gk_count_common(design.sea, design.sea, gk_words(design.pixels)),
                       matrices};
    /* Tabulating a row costs as much as visiting four, and a list has some upkeep for every panel. */
    const int64_t by_table = design.pixels * (4 + count / 48);
    int64_t visits = 0;
    for (int64_t j = 0; j < count && visits <= by_table; j++)
        visits += imaxabs(rows_to_visit(&direct, j)) + 4;
    if (count == 1 || visits <= by_table) {
        const double cost = 3 * (double)visits / (double)gk_max(count, 1) * (double)(width + 32);
        GK_TRY(gk_each(work, count, cost, sum_directly, &direct));
    } else {
        const gk_terms_t terms = {design.modes.values, design.modes.stride, modes, design.weights};
        GK_TRY(gk_masked_sums(work, masks, count, 0, design.pixels, terms, GK_SET, matrices));
    }
    return gk_sum_all(work, matrices, count * width);
}

/* M's rounding errors are relative to the M of a complete snapshot, and the inverse magnifies them. */
bool gk_is_sound(const gkl_basis_t *basis, const double *inverse, bool shrunk)
{
    double magnification = 0;
    for (int64_t k = 0; k < basis->modes.columns; k++)
        magnification += inverse[gk_diagonal(k)] * basis->reach[k];
    return magnification < (shrunk ? 1e8 : 2e5);
}

static void add_ridge(const double *ridge, gk_matrix_t directions, gk_matrix_t square)
{
    for (int64_t k = 0; k < square.columns; k++) {
        const double *v = gk_row(directions, k);
        for (int64_t i = 0; i < square.columns; i++)
            for (int64_t j = 0; j <= i; j++)
                gk_row(square, i)[j] += ridge[k] * v[i] * v[j];
    }
}

/* Forming M squares the condition number, so small eigenvalues drown in rounding. But the eigenvectors found
 * are good enough to turn the rows by, and the M of the turned rows is graded: its small entries are
 * accurate. This needs only sums over rows, so it also works across processes. */
gkl_status_t gk_stable_factor(gk_work_t *work, gk_design_t design, const uint64_t *mask, double observed,
                              const double *ridge, const double *scales, gk_stable_t *stable)
{
    const int64_t modes = design.modes.columns;
    const gk_matrix_t directions = gk_matrix(&work->arena, modes, modes),
                      square = gk_matrix(&work->arena, modes, modes);
    double *values = GK_ZEROS(&work->arena, double, modes + 1);
    GK_TRY(gk_arena_check(&work->arena));
    double largest_scale = 0, typical = 0;
    for (int64_t k = 0; scales && k < modes; k++)
        largest_scale = fmax(largest_scale, scales[k]);
    for (int64_t k = 0; k < modes; k++) {
        const double scale = gk_row(directions, k)[k] = scales ? scales[k] / largest_scale : 1;
        typical = fmax(typical, scale * scale * (design.reach ? design.reach[k] : 1));
    }
    for (int round = 0; round < 3 && modes > 0; round++) {
        GK_TRY(gathered_gram(work, design, mask, false, directions, square));
        GK_TRY(gk_sum_all(work, square.values, modes * square.stride));
        if (ridge)
            add_ridge(ridge, directions, square);
        const double cosine = gk_largest_cosine(square, modes);
        gk_transpose_square(directions);
        gk_jacobi(square, directions);
        gk_transpose_square(directions);
        for (int64_t k = 0; k < modes; k++)
            values[k] = fmax(gk_row(square, k)[k], 0);
        if (cosine * (double)modes < 0.5 || values[0] < 1e4 * values[modes - 1])
            break;
    }
    /* The customary cut of singular values, or the rounding of the modes themselves if that is larger. */
    const double floor = fmax(values[0] * pow(DBL_EPSILON * fmax(observed, (double)modes), 2),
                              typical * observed / (double)design.sea_count * pow(design.accuracy, 2));
    *stable = (gk_stable_t){directions, values, 0, ridge};
    while (stable->rank < modes && values[stable->rank] > floor)
        stable->rank++;
    return GKL_OK;
}

void gk_stable_back(const gk_stable_t *stable, gk_matrix_t back)
{
    for (int64_t k = 0; k < stable->rank; k++)
        for (int64_t j = 0; j < back.columns; j++)
            gk_row(back, k)[j] = gk_row(stable->directions, j)[k] / stable->values[k];
}

/* Adds f along the directions, for what the `amounts` along them leave of the data. */
static gkl_status_t project_residual(gk_work_t *work, gk_design_t design, const gk_stable_t *stable,
                                     const gk_view_t *view, gk_matrix_t amounts, gk_matrix_t products)
{
    const int64_t n = design.modes.columns, stride = design.modes.stride, mark = work->arena.used;
    const gk_matrix_t turned = gk_matrix(&work->arena, GK_PANEL, n);
    double *x = gk_tile_room(work, view), fitted[GK_PANEL];
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t panel = 0; panel < gk_panels(view); panel++) {
        const gk_tile_t top = gk_tile_at(view, 0, panel);
        const uint64_t *mask = view->mask.words + top.first_pixel / 64;
        if (gk_count_common(mask, mask, gk_words(top.pixels)) == 0)
            continue;
        GK_TRY(gk_transform(work, top.pixels, gk_rows_from(design.modes, top.first_pixel), stable->directions,
                            turned));
        for (int64_t down = 0; down * GK_TILE_ROWS < view->snapshots; down++) {
            const gk_tile_t t = gk_tile_at(view, down, panel);
            GK_TRY(gk_view_load(work, view, t, x, GK_TILE_STRIDE));
            for (int64_t s = 0; s < t.snapshots; s++) {
                double *row = x + s * GK_TILE_STRIDE;
                work->kernels->dots(t.pixels, turned.values, stride, gk_row(amounts, t.first_snapshot + s), 0,
                                    fitted);
                for (int64_t j = 0; j < t.pixels; j++)
                    row[j] = gk_bit(mask, j) ? (row[j] - fitted[j]) * design.weights[t.first_pixel + j] : 0;
            }
            work->kernels->product(&(gk_product_t){t.snapshots, n, t.pixels, x, GK_TILE_STRIDE, 1,
                                                   turned.values, stride, gk_row(products, t.first_snapshot),
                                                   stride, GK_ADD});
        }
    }
    gk_arena_release(&work->arena, mark);
    return gk_sum_all(work, products.values, view->snapshots * stride);
}

/* A weak direction holds a rounding error's worth of the strong ones, which equation 14 magnifies by the
 * square of the condition number. Solving again for the residual takes that out. */
gkl_status_t gk_stable_solve(gk_work_t *work, gk_design_t design, const gk_stable_t *stable, gk_view_t view,
                             gk_matrix_t coefficients)
{
    const int64_t n = design.modes.columns, mark = work->arena.used;
    const gk_matrix_t amounts = gk_matrix(&work->arena, view.snapshots, n),
                      products = gk_matrix(&work->arena, view.snapshots, n);
    const gk_matrix_t back = gk_matrix(&work->arena, n, n);
    GK_TRY(gk_arena_check(&work->arena));
    work->kernels->transpose(n, n, stable->directions.values, back.stride, back.values, back.stride);
    gk_zero(coefficients.values, view.snapshots * coefficients.stride);
    const double condition = stable->rank > 0 ? stable->values[0] / stable->values[stable->rank - 1] : 1;
    for (int round = 0; round < 1 + (condition > 1e4) + (condition > 1e12) + 2 * (condition > 1e20);
         round++) {
        gk_zero(products.values, view.snapshots * products.stride);
        GK_TRY(project_residual(work, design, stable, &view, amounts, products));
        for (int64_t s = 0; s < view.snapshots; s++) {
            for (int64_t k = 0; k < stable->rank; k++) {
                double pull = 0;
                for (int64_t j = 0; stable->ridge && j < n; j++)
                    pull += gk_row(back, k)[j] * stable->ridge[j] * gk_row(coefficients, s)[j];
                gk_row(amounts, s)[k] += (gk_row(products, s)[k] - pull) / stable->values[k];
            }
        }
        GK_TRY(gk_transform(work, view.snapshots, amounts, back, coefficients));
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
