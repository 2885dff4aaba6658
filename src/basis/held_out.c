/* The discarded variance understates what a new snapshot leaves unexplained, because the modes lean toward
 * the snapshots that made them. Two estimates of the held-out residual come from the spectrum, without
 * another pass over the data. Both err low, so the larger is taken. */
#include "basis/spectrum.h"
#include "core/engine.h"
#include "core/products.h"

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

/* Leaving one snapshot out is a rank-one change of the scatter matrix, whose new eigenvalues are the roots of
 * a secular equation. It is solved once, for a snapshot that has the average square along every mode. */
static double leave_one_out(const poles_t *poles, double total, int64_t kept, int64_t snapshots,
                            int64_t freedom)
{
    const double count = (double)snapshots, stretch = count / (double)freedom;
    double residual = stretch * stretch * total;
    for (int64_t k = 0; k < gk_min(kept, freedom - 1); k++)
        residual -= count * count / slope_at_root(poles, k, (double)freedom);
    return residual;
}

/* Snapshots in a row are often alike: days in a week, pictures of one person. So a whole run is left out, and
 * fitted in the modes that the eigenvectors make from the other snapshots alone. With K the run's Gram matrix
 * and V its rows of the eigenvectors, its products with those modes are C = V L - K V, and their Gram matrix
 * is L - V'C - L V'V. The constant vector joins V with eigenvalue 0, to let the mean move. */
static gkl_status_t leave_run_out(gk_work_t *work, const gk_spectrum_t *spectrum, int64_t kept, bool centred,
                                  int64_t first, int64_t count, const double *packed, double *residual)
{
    gk_arena_t *arena = &work->arena;
    const int64_t n = kept + centred, mark = arena->used;
    const gk_matrix_t run = gk_matrix(arena, count, count), v = gk_matrix(arena, count, n),
                      c = gk_matrix(arena, count, n);
    const gk_matrix_t both = gk_matrix(arena, count, n), square = gk_matrix(arena, n, n);
    double *gram = GK_NEW(arena, double, gk_packed(n));
    GK_TRY(gk_arena_check(arena));
    gk_unpack(packed, run);
    for (int64_t s = 0; s < count; s++)
        for (int64_t k = 0; k < n; k++)
            gk_row(v, s)[k] =
                k < kept ? gk_row(spectrum->vectors, first + s)[k] : 1 / sqrt((double)spectrum->order);
    GK_TRY(gk_transform(work, count, run, v, c));
    for (int64_t s = 0; s < count; s++) {
        for (int64_t k = 0; k < n; k++) {
            const double scaled = k < kept ? gk_row(v, s)[k] * spectrum->values[k] : 0;
            gk_row(c, s)[k] = scaled - gk_row(c, s)[k];
            gk_row(both, s)[k] = (scaled + gk_row(c, s)[k]) / 2;
        }
        *residual += gk_row(run, s)[s];
    }
    GK_TRY(gk_inner(work, count, v, nullptr, both, square));
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++)
            gram[gk_packed(i) + j] = -gk_row(square, i)[j] - gk_row(square, j)[i];
        gram[gk_diagonal(i)] +=
            (i < kept ? spectrum->values[i] : 0) * (1 + 1e-9) + 1e-12 * spectrum->values[0];
    }
    GK_TRY(gk_invert(work, n, gram, nullptr));
    gk_unpack(gram, square);
    GK_TRY(gk_transform(work, count, c, square, both));
    *residual -= gk_dot(c.values, both.values, count * c.stride);
    gk_arena_release(arena, mark);
    return GKL_OK;
}

gkl_status_t gk_held_out_residual(gk_work_t *work, const gk_spectrum_t *spectrum, double tail, int64_t kept,
                                  int64_t snapshots, int64_t freedom, double *residual)
{
    enum { MOST_MODES = 512 }; /* past which the runs would cost as much as the decomposition */
    const double tail_count = (double)gk_max(gk_min(spectrum->order, freedom) - spectrum->known, 1);
    const poles_t poles = {spectrum->values, spectrum->known, tail / tail_count, tail_count};
    double discarded = tail, total = tail;
    for (int64_t k = 0; k < spectrum->known; k++) {
        total += spectrum->values[k];
        discarded += k < kept ? 0 : spectrum->values[k];
    }
    double one = leave_one_out(&poles, total, kept, snapshots, freedom), runs = 0;
    const double *packed = spectrum->runs;
    for (int64_t run = 0; packed && run < GK_RUNS && one > 1e-5 * total && kept <= MOST_MODES; run++) {
        const int64_t first = gk_run_start(run, snapshots), count = gk_run_start(run + 1, snapshots) - first;
        GK_TRY(leave_run_out(work, spectrum, kept, freedom < snapshots, first, count, packed, &runs));
        packed += gk_packed(count);
    }
    if (!(one > 1e-8 * total)) /* lost to rounding; then the discarded part is as good as white */
        one = discarded * pow((double)snapshots / (double)gk_max(freedom - kept, 1), 2);
    *residual = fmax(fmax(one, runs), discarded) / (double)snapshots;
    return GKL_OK;
}
