/* From the Bayesian model to a basis in the data's units. */
#include "core/eigen.h"
#include "core/engine.h"
#include "core/products.h"
#include "learn/bayes.h"

#include <math.h>

/* Second moments of the loadings, in whitened coordinates. */
typedef struct {
    gk_matrix_t power;      /* of their posterior means, summed over pixels */
    gk_matrix_t doubt;      /* their posterior covariance, averaged over pixels */
    gk_matrix_t seen_doubt; /* the same, averaged over observations */
    gk_matrix_t spare;
} summary_t;

/* doubt = (moments - means' Gram matrix) / count, for the modes alone. Leaves that Gram matrix in `power`. */
static gkl_status_t separate(gk_work_t *work, const gk_marred_t *set, const gk_bayes_t *model,
                             const double *weights, const double *moments, double count, summary_t *summary,
                             gk_matrix_t doubt)
{
    const gk_matrix_t power = summary->power;
    GK_TRY(gk_gram(work, set->view.pixels, model->loadings, weights, true, power));
    for (int64_t i = 0; i <= model->modes; i++) {
        for (int64_t j = 0; j <= i; j++) {
            gk_row(power, j)[i] = gk_row(power, i)[j];
            gk_row(doubt, j)[i] = gk_row(doubt, i)[j] = (*moments++ - gk_row(power, i)[j]) / fmax(count, 1);
        }
    }
    gk_turn_square(work, model->turn_loadings, doubt, summary->spare);
    return GKL_OK;
}

static double quadratic(gk_matrix_t square, const double *vector, int64_t order)
{
    double sum = 0;
    for (int64_t i = 0; i < order; i++)
        sum += vector[i] * gk_dot(gk_row(square, i), vector, order);
    return fmax(sum, 0);
}

static gkl_status_t summarize(gk_work_t *work, const gk_marred_t *set, const gk_bayes_t *model,
                              summary_t *summary)
{
    gk_arena_t *arena = &work->arena;
    const int64_t n = model->modes + 1;
    *summary = (summary_t){gk_matrix(arena, n, n), gk_matrix(arena, n, n), gk_matrix(arena, n, n),
                           gk_matrix(arena, n, n)};
    GK_TRY(gk_arena_check(arena));
    GK_TRY(separate(work, set, model, set->counts, model->seen_moments, set->total_count, summary,
                    summary->seen_doubt));
    GK_TRY(separate(work, set, model, nullptr, model->loading_moments, set->total_pixels, summary,
                    summary->doubt));
    gk_turn_square(work, model->turn_loadings, summary->power, summary->spare);
    return GKL_OK;
}

/* The power per pixel below which a mode is dead or negligible. */
static double least_power(const gk_bayes_t *model, double doubt)
{
    return fmax(0.05 * doubt, 1e-3 * model->noise);
}

gkl_status_t gk_bayes_living(gk_work_t *work, const gk_marred_t *set, const gk_bayes_t *model, int64_t *modes)
{
    const int64_t mark = work->arena.used;
    summary_t summary;
    GK_TRY(summarize(work, set, model, &summary));
    *modes = 0;
    for (int64_t k = 0; k < model->modes; k++)
        if (gk_row(summary.power, k)[k] > set->total_pixels * least_power(model, gk_row(summary.doubt, k)[k]))
            *modes = k + 1;
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

/* Writes the principal axes of the loadings to the rows of `axes`, and counts those worth keeping. */
static int64_t principal_axes(const gk_marred_t *set, const gk_bayes_t *model, const summary_t *summary,
                              bool keep_all, gk_matrix_t axes)
{
    gk_matrix_t power = summary->power;
    power.columns = model->modes;
    gk_set_identity(axes);
    gk_jacobi(power, axes);
    int64_t kept = 0;
    for (; kept < model->modes; kept++) {
        const double strength = gk_row(power, kept)[kept] / set->total_pixels;
        const double doubt = quadratic(summary->doubt, gk_row(axes, kept), model->modes);
        /* After a break in the spectrum, a mode also goes if it is both faint and no surer than what noise
         * alone would make. */
        const bool continues = kept > 0 && 2 * gk_row(power, kept)[kept] > gk_row(power, kept - 1)[kept - 1];
        const double least =
            fmax(least_power(model, doubt), continues ? 0 : fmin(2 * doubt, 0.02 * model->noise));
        if (!(strength > (keep_all ? 1e-20 : least)))
            break;
    }
    return kept;
}

typedef struct {
    const gk_marred_t *set;
    const gk_bayes_t *model;
    gk_matrix_t turn; /* from loadings to the modes, and in the last column to the mean */
    gkl_basis_t *basis;
} export_t;

static gkl_status_t export_panel(gk_work_t *local, void *context, int64_t panel)
{
    const export_t *e = context;
    gkl_basis_t *basis = e->basis;
    const int64_t first = panel * GK_PANEL, count = gk_min(GK_PANEL, e->set->view.pixels - first),
                  kept = basis->modes.columns;
    const gk_matrix_t turned = gk_matrix(&local->arena, count, kept + 1);
    GK_TRY(gk_arena_check(&local->arena));
    GK_TRY(gk_transform(local, count, gk_rows_from(e->model->loadings, first), e->turn, turned));
    for (int64_t j = first; j < first + count; j++) {
        const int64_t i = e->set->pixels[j];
        const double *row = gk_row(turned, j - first), scale = 1 / e->set->view.gain[j],
                     relative = scale / basis->unit;
        for (int64_t k = 0; k < kept; k++)
            gk_row(basis->modes, i)[k] = row[k] * relative;
        basis->mean[i] += scale * row[kept];
        basis->precision[i] = 1 / (relative * relative);
        basis->spread[i] = scale * sqrt(e->model->spread[j]);
    }
    return GKL_OK;
}

/* Fills in the pixels. Those outside the set are constant, or seen once: they tell a fit nothing. */
static gkl_status_t export_pixels(gk_work_t *work, const gk_frame_t *frame, const gk_marred_t *set,
                                  const gk_bayes_t *model, gk_matrix_t axes, gkl_basis_t *basis)
{
    const int64_t modes = model->modes, kept = basis->modes.columns;
    const gk_matrix_t turn = gk_matrix(&work->arena, modes + 1, kept + 1);
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t i = 0; i <= modes; i++) {
        gk_row(turn, i)[kept] = gk_row(model->turn_loadings, i)[modes];
        for (int64_t k = 0; k < kept; k++)
            gk_row(turn, i)[k] = gk_dot(gk_row(model->turn_loadings, i), gk_row(axes, k), modes);
    }
    gk_copy(basis->mean, frame->moments.mean, basis->pixels);
    gk_zero(basis->precision, basis->pixels);
    for (int64_t i = 0; i < basis->pixels; i++)
        basis->spread[i] = frame->moments.counts[i] == 1 ? fmax(fabs(basis->mean[i]), frame->common[i]) : 0;
    return gk_each(work, gk_panels(&set->view), GK_PANEL * (double)(turn.stride * (2 * modes + 32)),
                   export_panel, &(export_t){set, model, turn, basis});
}

/* The root mean square of the scales, and the weighted sum of their squares in that unit. */
static gkl_status_t measure_scales(gk_work_t *work, const gk_frame_t *frame, const gk_marred_t *set,
                                   gkl_basis_t *basis, double *volume)
{
    double sums[2] = {};
    for (int64_t j = 0; j < set->view.pixels; j++) {
        const double scale = 1 / (set->view.gain[j] * frame->moments.unit), square = scale * scale;
        sums[0] += square;
        sums[1] += square * (basis->weights ? basis->weights[set->pixels[j]] : 1);
    }
    GK_TRY(gk_sum_all(work, sums, 2));
    const double typical = sums[0] > 0 ? sums[0] / set->total_pixels : 1;
    basis->unit = frame->moments.unit * sqrt(typical);
    *volume = sums[1] / typical;
    return GKL_OK;
}

/* An eigenvalue of the unmarred data also holds what the posterior means leave out, and its share of noise.
 */
static gkl_status_t export_spectrum(gk_work_t *work, const gk_marred_t *set, const gk_bayes_t *model,
                                    const summary_t *summary, gk_matrix_t axes, double volume,
                                    gkl_basis_t *basis)
{
    const int64_t kept = basis->modes.columns;
    const gk_matrix_t turns = gk_matrix(&work->arena, kept, kept);
    double *squares = GK_NEW(&work->arena, double, kept), *axis = GK_NEW(&work->arena, double, model->modes);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_orthogonalize(work, basis, squares, turns));
    double total = model->noise * volume * fmax(1 - (double)kept / fmax(set->total_pixels, 1), 0),
           previous = INFINITY;
    for (int64_t k = 0; k < kept; k++) {
        gk_zero(axis, model->modes);
        for (int64_t j = 0; j < kept; j++)
            for (int64_t i = 0; i < model->modes; i++)
                axis[i] += gk_row(turns, k)[j] * gk_row(axes, j)[i];
        /* Pixels in small units have small modes, so what is added is a share of the mode's own power. */
        double power = 0;
        for (int64_t j = 0; j < kept; j++)
            power += pow(gk_row(turns, k)[j], 2) * gk_row(summary->power, j)[j];
        const double left_out =
            set->total_pixels * quadratic(summary->doubt, axis, model->modes) + model->noise;
        previous = fmin(previous, squares[k] * (1 + left_out / power));
        total += previous;
        basis->deviations[k] = basis->unit * sqrt(previous);
        basis->prior[k] = basis->unit * sqrt(squares[k]);
        basis->blur[k] = quadratic(summary->seen_doubt, axis, model->modes) / squares[k];
    }
    basis->total_deviation = basis->unit * sqrt(total);
    basis->noise = set->total_pixels > 0 ? basis->unit * sqrt(model->noise) : 0;
    basis->noise_gain = 1;
    return gk_normalize(work, basis, squares);
}

gkl_status_t gk_bayes_export(gk_work_t *work, const gk_frame_t *frame, const gk_marred_t *set,
                             const gk_bayes_t *model, bool keep_all, gkl_basis_t **basis)
{
    gk_arena_t *arena = &work->arena;
    const int64_t mark = arena->used;
    const gk_matrix_t axes = gk_matrix(arena, model->modes, model->modes);
    summary_t summary;
    GK_TRY(summarize(work, set, model, &summary));
    GK_TRY(gk_basis_like(work, frame->ensemble, principal_axes(set, model, &summary, keep_all, axes), basis));
    gkl_basis_t *b = *basis;
    b->spread = GK_NEW(&b->memory, double, b->pixels);
    GK_TRY(gk_arena_check(&b->memory));
    double volume = 0;
    GK_TRY(measure_scales(work, frame, set, b, &volume));
    GK_TRY(export_pixels(work, frame, set, model, axes, b));
    GK_TRY(export_spectrum(work, set, model, &summary, axes, volume, b));
    gk_arena_release(arena, mark);
    return gk_basis_finish(work, b);
}
