/* The discarded variance understates what a new snapshot leaves unexplained, because the modes lean toward
 * the snapshots that made them. Leaving one snapshot out is a rank-one change of the scatter matrix, whose
 * new eigenvalues are the roots of a secular equation. Solving it once, for a snapshot that has the average
 * square g/S along each mode of eigenvalue g, needs the eigenvalues alone. */
#include "basis/spectrum.h"

#include <math.h>

typedef struct {
    const double *values;
    int64_t known;
    double tail_value, tail_count; /* the unknown values, taken as equal */
} poles_t;

/* The sum of g / (g - at), and its derivative. */
static double secular(const poles_t *poles, double at, double *slope)
{
    double sum = 0;
    *slope = 0;
    for (int64_t k = 0; k <= poles->known; k++) {
        const double value = k < poles->known ? poles->values[k] : poles->tail_value;
        if (value > 0) {
            const double inverse = 1 / (value - at),
                         term = (k < poles->known ? 1 : poles->tail_count) * value * inverse;
            sum += term;
            *slope += term * inverse;
        }
    }
    return sum;
}

/* The slope where the sum equals `target`, just below value k: Newton's method inside a bracket. */
static double slope_at_root(const poles_t *poles, int64_t k, double target)
{
    double high = poles->values[k], low = k + 1 < poles->known ? poles->values[k + 1] : poles->tail_value;
    double at = fmax(high * (1 - 1 / target), (low + high) / 2), slope = INFINITY;
    for (int step = 0; step < 100 && at > low && at < high; step++) {
        const double excess = secular(poles, at, &slope) - target, next = at - excess / slope;
        if (fabs(next - at) <= 1e-14 * at)
            break;
        *(excess > 0 ? &high : &low) = at;
        at = next > low && next < high ? next : (low + high) / 2;
    }
    return slope;
}

double gk_held_out_residual(const gk_spectrum_t *spectrum, double tail, int64_t kept, int64_t snapshots,
                            int64_t freedom)
{
    const double count = (double)snapshots, stretch = count / (double)freedom;
    const double tail_count = (double)gk_max(gk_min(spectrum->order, freedom) - spectrum->known, 1);
    const poles_t poles = {spectrum->values, spectrum->known, tail / tail_count, tail_count};
    double discarded = tail, total = tail;
    for (int64_t k = 0; k < spectrum->known; k++) {
        total += spectrum->values[k];
        discarded += k < kept ? 0 : spectrum->values[k];
    }
    double residual = stretch * stretch * total;
    for (int64_t k = 0; k < gk_min(kept, freedom - 1); k++)
        residual -= count * count / slope_at_root(&poles, k, (double)freedom);
    if (!(residual > 1e-8 * total)) /* lost to rounding; then the discarded part is as good as white */
        residual = discarded * pow(count / (double)gk_max(freedom - kept, 1), 2);
    return fmax(residual, discarded) / count;
}
