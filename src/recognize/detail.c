/* The modes can make a smooth picture of anything, but only by painting the class's features over it. So the
 * slopes of a probe's fit are compared with the probe's own, on a sample of pairs of nearby pixels. */
#include "core/random.h"
#include "recognize/gallery.h"

#include <math.h>

/* The length of an image's rows: the divisor of T at which pixels are most alike. Data that is no image gets
 * some length too, and any two of its pixels do as a pair. */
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

gkl_status_t gk_choose_pairs(const gkl_basis_t *basis, gk_probing_t *p)
{
    const int64_t pixels = basis->pixels, modes = basis->modes.columns, length = row_length(basis);
    /* A sixteenth of the side, in threes so that interleaved colours meet their like. */
    const int64_t apart = 3 * gk_max(llround(sqrt((double)pixels) / 48), 1),
                  wanted = gk_min(pixels, GK_PAIRS);
    p->slopes = gk_matrix(&p->memory, modes + 1, GK_PAIRS + GK_PAD);
    GK_TRY(gk_arena_check(&p->memory));
    int64_t count = 0;
    for (int64_t j = 0; j < wanted; j++) {
        const int64_t first =
            (int64_t)(((double)j + gk_uniform(0, GK_DRAW_SAMPLE, 0, j)) / (double)wanted * (double)pixels);
        const int64_t second = first + (j % 2 ? apart : apart * length);
        if (second >= pixels || !gk_bit(basis->sea, first) || !gk_bit(basis->sea, second))
            continue;
        for (int64_t k = 0; k < modes; k++)
            gk_row(p->slopes, k)[count] = gk_row(basis->modes, second)[k] - gk_row(basis->modes, first)[k];
        gk_row(p->slopes, modes)[count] = (basis->mean[second] - basis->mean[first]) / p->unit;
        p->pairs[count][0] = first;
        p->pairs[count++][1] = second;
    }
    p->slopes.columns = count;
    return GKL_OK;
}

static double value_at(const gk_view_t *view, int64_t snapshot, int64_t pixel)
{
    const double raw = gk_view_raw(view, snapshot, pixel);
    return view->logs && view->logs[pixel] ? log(raw) : raw;
}

double gk_detail(const gk_work_t *work, const gk_probing_t *p, const gk_view_t *view, int64_t snapshot,
                 gk_matrix_t coefficients, double *doubt)
{
    const uint64_t *mask = gk_bits_row(view->mask, snapshot);
    const int64_t count = p->slopes.columns;
    const double per_unit = 1 / p->unit;
    double fitted[GK_PAIRS], own[GK_PAIRS], shared = 0, squares = 0, whole = 0;
    gk_copy(fitted, gk_row(p->slopes, coefficients.columns), GK_PAIRS);
    work->kernels->product(&(gk_product_t){1, count, coefficients.columns, coefficients.values, 0, 1,
                                           p->slopes.values, p->slopes.stride, fitted, 0, GK_ADD});
    for (int64_t j = 0; j < count; j++) {
        const int64_t first = p->pairs[j][0], second = p->pairs[j][1];
        const bool seen = gk_bit(mask, first) && gk_bit(mask, second);
        own[j] = seen ? value_at(view, snapshot, second) - value_at(view, snapshot, first) : 0;
        fitted[j] *= seen;
    }
    for (int64_t j = 0; j < count; j++) {
        const double a = fabs(own[j]) * per_unit, b = fabs(fitted[j]);
        shared += copysign(a < b ? a : b, own[j] * fitted[j]);
        squares += b * b;
        whole += b;
    }
    *doubt = whole > 0 ? sqrt(squares) / whole : 1;
    return whole > 0 ? shared / whole : 0;
}
