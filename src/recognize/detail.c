/* The modes can make a smooth picture of anything, but only by painting the class's features over it. So the
 * bends of a probe's fit are compared with the probe's own: second differences, at a sample of pixels. */
#include "core/random.h"
#include "recognize/gallery.h"

#include <math.h>

/* The length of an image's rows: the divisor of T at which pixels are most alike. Data that is no image gets
 * some length too, and any three of its pixels have a bend. */
static int64_t row_length(const gkl_basis_t *basis)
{
    const int64_t pixels = basis->pixels, side = (int64_t)sqrt((double)pixels);
    int64_t best = side;
    double least = INFINITY;
    for (int64_t length = side / 4 + 1; length <= gk_min(4 * side, pixels / 2); length++) {
        double sum = 0;
        for (int64_t i = length; i < pixels && pixels % length == 0; i++)
            sum += fabs(gk_row(basis->modes, i)[0] - gk_row(basis->modes, i - length)[0]);
        if (pixels % length == 0 && sum / (double)(pixels - length) < least) {
            least = sum / (double)(pixels - length);
            best = length;
        }
    }
    return best;
}

static inline bool has_all(const uint64_t *mask, int64_t centre, int64_t step)
{
    return gk_bit(mask, centre - step) && gk_bit(mask, centre) && gk_bit(mask, centre + step);
}

gkl_status_t gk_choose_bends(const gkl_basis_t *basis, gk_probing_t *p)
{
    const int64_t pixels = basis->pixels, modes = basis->modes.columns, length = row_length(basis);
    /* Wide enough to forgive a feature that is a little out of place. */
    const int64_t reach = gk_max(llround(sqrt((double)pixels) / 11), 1), wanted = gk_min(pixels, GK_BENDS);
    p->bends = gk_matrix(&p->memory, modes + 1, GK_BENDS + GK_PAD);
    GK_TRY(gk_arena_check(&p->memory));
    int64_t count = 0;
    for (int64_t j = 0; j < wanted; j++) {
        const int64_t i =
            (int64_t)(((double)j + gk_uniform(0, GK_DRAW_SAMPLE, 0, j)) / (double)wanted * (double)pixels);
        const int64_t step = j % 2 ? reach : reach * length;
        if (i < step || i + step >= pixels || !has_all(basis->sea, i, step))
            continue;
        for (int64_t k = 0; k < modes; k++)
            gk_row(p->bends, k)[count] = gk_row(basis->modes, i - step)[k] - 2 * gk_row(basis->modes, i)[k] +
                                         gk_row(basis->modes, i + step)[k];
        gk_row(p->bends, modes)[count] =
            (basis->mean[i - step] - 2 * basis->mean[i] + basis->mean[i + step]) / p->unit;
        p->centres[count] = i;
        p->steps[count++] = step;
    }
    p->bends.columns = count;
    return GKL_OK;
}

double gk_detail(const gk_work_t *work, const gk_probing_t *p, gk_view_t view, int64_t snapshot,
                 gk_matrix_t coefficients, double *doubt)
{
    const uint64_t *mask = gk_bits_row(view.mask, snapshot);
    const int64_t count = p->bends.columns;
    const double per_unit = 1 / p->unit;
    double fitted[GK_BENDS], shared = 0, squares = 0, whole = 0;
    gk_copy(fitted, gk_row(p->bends, coefficients.columns), GK_BENDS);
    work->kernels->product(&(gk_product_t){1, count, coefficients.columns, coefficients.values, 0, 1,
                                           p->bends.values, p->bends.stride, fitted, 0, GK_ADD});
    for (int64_t j = 0; j < count; j++) {
        const int64_t i = p->centres[j], step = p->steps[j];
        if (!has_all(mask, i, step))
            continue;
        const double own = (gk_view_value(&view, snapshot, i - step) - 2 * gk_view_value(&view, snapshot, i) +
                            gk_view_value(&view, snapshot, i + step)) *
                           per_unit;
        const double a = fabs(own), b = fabs(fitted[j]);
        shared += copysign(a < b ? a : b, own * fitted[j]);
        squares += b * b;
        whole += b;
    }
    *doubt = whole > 0 ? sqrt(squares) / whole : 1;
    return whole > 0 ? shared / whole : 0;
}
