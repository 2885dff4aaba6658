/* Choosing sensors one at a time. The coefficients' covariance C = F F' shrinks by a rank-one step with each,
 * and so do each pixel's variance psi' C psi and its leverage |C psi|^2 on the whole snapshot. A step
 * therefore costs two products with the modes, and nothing is T x T. Pivoted QR is the same loop with C = I,
 * no noise, and the variance as the score. */
#include "core/options.h"
#include "core/products.h"
#include "sensors/sensors.h"

#include <math.h>

/* In units of the largest deviation, and for weighted pixels. */
typedef struct {
    gk_matrix_t root; /* F, transposed */
    double noise;     /* variance */
    double *gain;     /* the last step took gain gain' from C ... */
    double *echo;     /* ... and this is the old C times the gain */
    double *scratch;
} belief_t;

typedef struct {
    const gkl_basis_t *basis;
    const double *weights;
    belief_t belief;
    bool greedy, afresh;
    double *variances, *leverages;
    double trace; /* of C when these were last computed afresh */
} scores_t;

static belief_t make_belief(gk_arena_t *arena, const gkl_basis_t *basis, int64_t used,
                            const double *deviations, double noise)
{
    const int64_t modes = basis->modes.columns;
    const gk_matrix_t vectors = gk_matrix(arena, 3, modes);
    belief_t belief = {gk_matrix(arena, modes, modes), noise};
    for (int64_t k = 0; belief.root.values && k < used; k++)
        gk_row(belief.root, k)[k] = deviations ? deviations[k] : 1;
    if (vectors.values)
        belief = (belief_t){belief.root, noise, gk_row(vectors, 0), gk_row(vectors, 1), gk_row(vectors, 2)};
    return belief;
}

static double trace_of(const belief_t *belief)
{
    return gk_dot(belief->root.values, belief->root.values, belief->root.columns * belief->root.stride);
}

/* out = C vector; leaves F' vector in the scratch. */
static void times_covariance(const gk_work_t *work, const belief_t *belief, const double *vector, double *out)
{
    const gk_matrix_t root = belief->root;
    work->kernels->dots(root.columns, root.values, root.stride, vector, 0, belief->scratch);
    work->kernels->product(&(gk_product_t){1, root.columns, root.columns, belief->scratch, 0, 1, root.values,
                                           root.stride, out, 0, GK_SET});
}

/* Potter's square-root update, which keeps C positive however small the noise. */
static void observe(const gk_work_t *work, belief_t *belief, const double *row, double weight)
{
    const int64_t modes = belief->root.columns;
    times_covariance(work, belief, row, belief->gain);
    const double noise = belief->noise / weight,
                 total = gk_dot(belief->scratch, belief->scratch, modes) + noise;
    for (int64_t k = 0; k < modes; k++)
        belief->gain[k] /= sqrt(total);
    times_covariance(work, belief, belief->gain, belief->echo);
    work->kernels->dots(modes, belief->root.values, belief->root.stride, row, 0, belief->scratch);
    for (int64_t j = 0; j < modes; j++) {
        const double step = belief->scratch[j] / (sqrt(total) + sqrt(noise));
        for (int64_t k = 0; k < modes; k++)
            gk_row(belief->root, j)[k] -= step * belief->gain[k];
    }
}

static gkl_status_t score_afresh(gk_work_t *local, const scores_t *s, gk_matrix_t rows, int64_t first,
                                 int64_t count)
{
    const gk_matrix_t root = s->belief.root, turned = gk_matrix(&local->arena, root.columns, root.columns);
    const gk_matrix_t half = gk_matrix(&local->arena, count, root.columns);
    GK_TRY(gk_arena_check(&local->arena));
    local->kernels->transpose(root.columns, root.columns, root.values, root.stride, turned.values,
                              turned.stride);
    GK_TRY(gk_transform(local, count, rows, turned, half));
    local->kernels->dots(count, half.values, half.stride, half.values, half.stride, s->variances + first);
    GK_TRY(gk_transform(local, count, half, root, half));
    local->kernels->dots(count, half.values, half.stride, half.values, half.stride, s->leverages + first);
    return GKL_OK;
}

enum { RUN = 4 * GK_PANEL };

static gkl_status_t score_pixels(gk_work_t *local, void *context, int64_t task)
{
    const scores_t *s = context;
    const int64_t first = task * RUN, count = gk_min(RUN, s->basis->pixels - first);
    const gk_matrix_t rows = gk_rows_from(s->basis->modes, first);
    if (s->afresh)
        return score_afresh(local, s, rows, first, count);
    const double size = gk_dot(s->belief.gain, s->belief.gain, rows.columns);
    for (int64_t top = 0; top < count;
         top += 8) { /* few enough rows to stay in the cache for both products */
        double along[8], echo[8] = {};
        const int64_t height = gk_min(8, count - top);
        local->kernels->dots(height, gk_row(rows, top), rows.stride, s->belief.gain, 0, along);
        if (s->greedy)
            local->kernels->dots(height, gk_row(rows, top), rows.stride, s->belief.echo, 0, echo);
        for (int64_t j = 0; j < height; j++) {
            s->variances[first + top + j] -= along[j] * along[j];
            s->leverages[first + top + j] += along[j] * (along[j] * size - 2 * echo[j]);
        }
    }
    return GKL_OK;
}

/* Subtraction loses digits as C shrinks, so the scores are then computed afresh. */
static gkl_status_t rescore(gk_work_t *work, scores_t *s)
{
    const double trace = trace_of(&s->belief), stride = (double)s->basis->modes.stride;
    s->afresh = trace < 1e-3 * s->trace;
    s->trace = s->afresh ? trace : s->trace;
    return gk_each(work, gk_blocks(s->basis->pixels, RUN), 4 * RUN * stride * (s->afresh ? stride : 2),
                   score_pixels, s);
}

/* C is diagonal at first. */
static void first_scores(scores_t *s)
{
    const gk_matrix_t modes = s->basis->modes;
    double *prior = s->belief.scratch;
    for (int64_t k = 0; k < modes.columns; k++)
        prior[k] = pow(gk_row(s->belief.root, k)[k], 2);
    for (int64_t i = 0; i < s->basis->pixels; i++) {
        double variance = 0, leverage = 0;
        for (int64_t k = 0; k < modes.columns; k++) {
            const double part = gk_row(modes, i)[k] * gk_row(modes, i)[k] * prior[k];
            variance += part;
            leverage += part * prior[k];
        }
        s->variances[i] = variance;
        s->leverages[i] = leverage;
    }
    s->trace = trace_of(&s->belief);
}

static int64_t best_pixel(const scores_t *s, const uint8_t *open)
{
    int64_t best = -1;
    double most = -1;
    for (int64_t i = 0; i < s->basis->pixels; i++) {
        const double variance = s->weights[i] * (s->variances[i] > 0 ? s->variances[i] : 0);
        const double score =
            s->greedy ? s->weights[i] * s->leverages[i] / (variance + s->belief.noise) : variance;
        if (open[i] && (best < 0 || score > most + 1e-9 * fabs(most))) { /* rounding breaks no tie */
            best = i;
            most = score;
        }
    }
    return best;
}

/* What a decomposition leaves out is more modes like those it kept, so it is larger where they are. Trusting
 * such pixels less picks sensors that do better on new snapshots. With few modes the pattern is mostly their
 * nodes. */
static void discount_busy_pixels(const gk_work_t *work, const gkl_basis_t *basis, double *weights)
{
    enum { EVEN_MODES = 10 };
    const gk_matrix_t modes = basis->modes;
    for (int64_t i = 0; i < basis->pixels; i++) {
        double square = 0;
        work->kernels->dots(1, gk_row(modes, i), modes.stride, gk_row(modes, i), 0, &square);
        weights[i] *= (double)(modes.columns + EVEN_MODES) /
                      (square * weights[i] * (double)basis->sea_count + EVEN_MODES);
    }
}

typedef struct {
    int64_t count;
    const uint8_t *allowed;
    const int64_t *installed;
    int64_t installed_count;
} request_t;

static gkl_status_t list_open(const gkl_basis_t *basis, const request_t *request, uint8_t *open)
{
    int64_t room = 0;
    for (int64_t i = 0; i < basis->pixels; i++)
        open[i] = gk_bit(basis->sea, i) && (!request->allowed || request->allowed[i]);
    for (int64_t j = 0; j < request->installed_count; j++)
        open[request->installed[j]] = false;
    for (int64_t i = 0; i < basis->pixels; i++)
        room += open[i];
    if (request->count < 0 || request->count > room)
        return GK_FAIL(GKL_ERROR_SIZE,
                       "%" PRId64 " sensors were asked for, and %" PRId64 " pixels are free for them",
                       request->count, room);
    return GKL_OK;
}

static gkl_status_t place(gk_work_t *work, const gkl_basis_t *basis, const request_t *request,
                          const gkl_options_t *options, int64_t *positions, double *errors)
{
    gk_arena_t *arena = &work->arena;
    const int64_t modes = basis->modes.columns, total = request->installed_count + request->count;
    uint8_t *open = GK_NEW(arena, uint8_t, basis->pixels);
    double *deviations = GK_NEW(arena, double, modes);
    GK_TRY(gk_arena_check(arena));
    GK_TRY(gk_check_positions(work, basis, request->installed, request->installed_count));
    GK_TRY(list_open(basis, request, open));
    const double given = gk_option_real(options, GKL_OPTION_NOISE), noise = given < 0 ? basis->noise : given;
    const double unit = basis->deviations && modes > 0 ? basis->deviations[0] : 1,
                 sea = (double)basis->sea_count;
    for (int64_t k = 0; k < modes; k++)
        deviations[k] = basis->deviations ? basis->deviations[k] / unit : 1;
    const double least = 1e-16 / sea,
                 variance = fmax(pow(fmin(noise * basis->noise_gain / unit, 1e50), 2), least);
    const bool greedy = gk_option(options, GKL_OPTION_PLACEMENT) == GKL_PLACEMENT_GREEDY;
    belief_t expected = make_belief(arena, basis, modes, deviations, variance);
    double *weights = gk_basis_metric(work, basis), area = 0;
    scores_t s = {basis,
                  weights,
                  greedy ? make_belief(arena, basis, modes, deviations, variance)
                         : make_belief(arena, basis, gk_min(modes, total), nullptr, least),
                  greedy,
                  .variances = GK_NEW(arena, double, basis->pixels),
                  .leverages = GK_NEW(arena, double, basis->pixels)};
    GK_TRY(gk_arena_check(arena));
    for (int64_t i = 0; i < basis->pixels; i++)
        area += weights[i];
    if (greedy && basis->spread)
        gk_copy(weights, basis->precision, basis->pixels);
    else if (greedy && basis->snapshots > 0 && given < 0)
        discount_busy_pixels(work, basis, weights);

    first_scores(&s);
    for (int64_t step = 0; step < total; step++) {
        const int64_t j = step - request->installed_count,
                      pixel = j < 0 ? request->installed[step] : best_pixel(&s, open);
        GK_TRY(gk_step(work, (double)(step + 1) / (double)total));
        open[pixel] = false;
        if (weights[pixel] > 0) {
            observe(work, &s.belief, gk_row(basis->modes, pixel), weights[pixel]);
            GK_TRY(rescore(work, &s));
        }
        if (errors && basis->precision[pixel] > 0)
            observe(work, &expected, gk_row(basis->modes, pixel), basis->precision[pixel]);
        if (j >= 0)
            positions[j] = pixel;
        if (j >= 0 && errors)
            errors[j] = hypot(unit * sqrt(trace_of(&expected) / area), noise);
    }
    return gk_step(work, 1);
}

gkl_status_t gkl_place_sensors(const gkl_basis_t *basis, int64_t count, const uint8_t *allowed,
                               const int64_t *installed, int64_t installed_count,
                               const gkl_options_t *options, int64_t *positions, double *errors)
{
    GK_TRY(gk_basis_check_whole(basis));
    GK_REQUIRE(positions);
    if (installed_count != 0)
        GK_REQUIRE(installed);
    GK_TRY(gk_check_block(count, 1, 0, 0));
    gk_work_t work = gk_work_begin(options, nullptr);
    return gk_work_end(&work, place(&work, basis, &(request_t){count, allowed, installed, installed_count},
                                    options, positions, errors));
}
