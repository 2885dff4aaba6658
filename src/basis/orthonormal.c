/* Making modes orthonormal, with a fixed sign. */
#include "basis/basis.h"
#include "core/eigen.h"
#include "core/products.h"

#include <math.h>

/* Each round resolves some sixteen orders of magnitude of the spectrum. Rotations act within a row, so
 * pixels in small units keep their digits. */
gkl_status_t gk_orthogonalize(gk_work_t *work, gkl_basis_t *basis, double *squares, gk_matrix_t turns)
{
    const int64_t modes = basis->modes.columns, mark = work->arena.used;
    const gk_matrix_t gram = gk_matrix(&work->arena, modes, modes),
                      turn = gk_matrix(&work->arena, modes, modes);
    GK_TRY(gk_arena_check(&work->arena));
    gk_set_identity(turns);
    gk_zero(squares, modes);
    for (int round = 0; round < 24; round++) {
        GK_TRY(gk_gram(work, basis->pixels, basis->modes, basis->weights, true, gram));
        const double cosine = gk_largest_cosine(gram, modes);
        gk_set_identity(turn);
        gk_jacobi(gram, turn);
        gk_transpose_square(turn);
        GK_TRY(gk_transform(work, basis->pixels, basis->modes, turn, basis->modes));
        GK_TRY(gk_transform(work, modes, turns, turn, turns));
        for (int64_t k = 0; k < modes; k++)
            squares[k] = gk_row(gram, k)[k];
        if (modes == 0 ||
            (squares[modes - 1] > 0 && (cosine < 1e-2 || squares[0] < 1e4 * squares[modes - 1])))
            break;
    }
    gk_transpose_square(turns);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

typedef struct {
    gk_matrix_t modes;
    int64_t pixels;
    double *peaks; /* a row for each panel */
    const double *factors;
} scaling_t;

static gkl_status_t find_peaks(gk_work_t *, void *context, int64_t panel)
{
    const scaling_t *s = context;
    double *restrict peaks = s->peaks + panel * s->modes.stride;
    for (int64_t i = panel * GK_PANEL; i < gk_min((panel + 1) * GK_PANEL, s->pixels); i++) {
        const double *row = gk_row(s->modes, i);
        for (int64_t k = 0; k < s->modes.stride; k++)
            peaks[k] = fabs(row[k]) > peaks[k] ? fabs(row[k]) : peaks[k];
    }
    return GKL_OK;
}

static gkl_status_t scale_panel(gk_work_t *, void *context, int64_t panel)
{
    const scaling_t *s = context;
    for (int64_t i = panel * GK_PANEL; i < gk_min((panel + 1) * GK_PANEL, s->pixels); i++)
        for (int64_t k = 0; k < s->modes.columns; k++)
            gk_row(s->modes, i)[k] = gk_row(s->modes, i)[k] * s->factors[k] + 0.0; /* no -0 on land */
    return GKL_OK;
}

/* Minus twice the first pixel whose entry reaches `height`, less 1 if the entry is negative. Of several
 * processes' answers, the largest is that of the first such pixel. */
static double first_peak(const scaling_t *s, int64_t mode, double height, int64_t first_pixel)
{
    int64_t i = 0;
    while (i < s->pixels && s->peaks[i / GK_PANEL * s->modes.stride + mode] < height)
        i += GK_PANEL;
    while (i < s->pixels && fabs(gk_row(s->modes, i)[mode]) < height)
        i++;
    return i < s->pixels ? -(double)(2 * (first_pixel + i) + (gk_row(s->modes, i)[mode] < 0)) : -INFINITY;
}

gkl_status_t gk_normalize(gk_work_t *work, gkl_basis_t *basis, const double *squares)
{
    const int64_t modes = basis->modes.columns, panels = gk_blocks(basis->pixels, GK_PANEL),
                  mark = work->arena.used;
    const double cost = 8. * GK_PANEL * (double)basis->modes.stride;
    double *factors = GK_ZEROS(&work->arena, double, modes);
    scaling_t s = {basis->modes, basis->pixels, gk_matrix(&work->arena, panels, modes).values, factors};
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_each(work, panels, cost, find_peaks, &s));
    for (int64_t panel = 0; panel < panels; panel++)
        for (int64_t k = 0; k < modes; k++)
            factors[k] = fmax(factors[k], s.peaks[panel * s.modes.stride + k]);
    GK_TRY(gk_max_all(work, factors, modes));
    for (int64_t k = 0; k < modes; k++) /* symmetric data has peaks that differ only by rounding */
        factors[k] = first_peak(&s, k, factors[k] * (1 - 1e-6), basis->first_pixel);
    GK_TRY(gk_max_all(work, factors, modes));
    for (int64_t k = 0; k < modes; k++)
        factors[k] = (fmod(factors[k], 2) == 0 ? 1 : -1) / sqrt(squares[k]);
    GK_TRY(gk_each(work, panels, cost, scale_panel, &s));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
