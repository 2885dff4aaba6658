#include "learn/bayes.h"

#include "core/eigen.h"
#include "core/engine.h"
#include "core/products.h"
#include "core/random.h"

#include <math.h>

/* The noise is a difference of sums near 1, so it cannot be told below its floor. The jitter keeps a matrix
 * positive definite against the rounding of its sums. */
static constexpr double noise_floor = 1e-13;
static constexpr double jitter = 4e-15;
static constexpr double first_noise = 0.05;

typedef struct {
    gk_matrix_t turn;
    int64_t count;
    double *packed;
} turning_t;

enum { TURNS_PER_TASK = 8 };

static gkl_status_t turn_some(gk_work_t *local, void *context, int64_t task)
{
    const turning_t *t = context;
    const int64_t n = t->turn.columns;
    const gk_matrix_t square = gk_matrix(&local->arena, n, n), spare = gk_matrix(&local->arena, n, n);
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t j = task * TURNS_PER_TASK; j < gk_min((task + 1) * TURNS_PER_TASK, t->count); j++) {
        gk_unpack(t->packed + j * gk_packed(n), square);
        gk_turn_square(local, t->turn, square, spare);
        gk_pack(square, t->packed + j * gk_packed(n));
    }
    return GKL_OK;
}

static gkl_status_t turn_all(gk_work_t *work, gk_matrix_t turn, int64_t count, double *packed)
{
    const double cost = 4. * TURNS_PER_TASK * pow((double)turn.stride + 4, 3);
    return gk_each(work, gk_blocks(count, TURNS_PER_TASK), cost, turn_some,
                   &(turning_t){turn, count, packed});
}

/* Where an entry of a smaller model goes in a larger one: the mean stays last. */
static int64_t widened(int64_t k, const gk_bayes_t *from, const gk_bayes_t *to)
{
    return k < from->modes ? k : to->modes;
}

static void start_snapshot(gk_bayes_t *model, gk_start_t start, int64_t s, int64_t rank)
{
    const gk_bayes_t *from = start.from;
    const int64_t known = start.kept, old = s / start.step, n = model->modes + 1;
    double *z = gk_row(model->coefficients, s), *moments = model->moments + s * gk_packed(n);
    for (int64_t k = 0; k < model->modes; k++)
        z[k] = from && k < known ? gk_row(from->coefficients, old)[k]
                                 : sqrt(12) * (gk_uniform(start.seed, GK_DRAW_START, rank, k) - 0.5);
    z[model->modes] = 1;
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++)
            moments[gk_packed(i) + j] = z[i] * z[j];
    if (from)
        gk_copy(moments, from->moments + old * gk_packed(from->modes + 1), gk_packed(known));
}

/* The coefficients then no longer go with the loadings. */
static gkl_status_t whiten(gk_work_t *work, gk_bayes_t *model)
{
    GK_TRY(gk_transform(work, model->snapshots, model->coefficients, model->turn_coefficients,
                        model->coefficients));
    GK_TRY(turn_all(work, model->turn_coefficients, model->snapshots, model->moments));
    gk_set_identity(model->turn_coefficients);
    return GKL_OK;
}

gkl_status_t gk_bayes(gk_work_t *work, const gk_marred_t *set, int64_t modes, gk_start_t start,
                      gk_bayes_t *model)
{
    gk_arena_t *arena = &work->arena;
    const gk_bayes_t *from = start.from;
    if (from && start.kept < from->modes)
        GK_TRY(whiten(work, start.from));
    const int64_t n = modes + 1, snapshots = set->view.snapshots;
    *model = (gk_bayes_t){.modes = modes,
                          .snapshots = snapshots,
                          .noise = from ? from->noise : first_noise,
                          .prior_mean = GK_ZEROS(arena, double, n),
                          .prior_variance = GK_NEW(arena, double, n),
                          .coefficients = gk_matrix(arena, snapshots, n),
                          .moments = GK_ZEROS(arena, double, (snapshots + 1) * gk_packed(n)),
                          .turn_coefficients = gk_matrix(arena, n, n),
                          .turn_loadings = gk_matrix(arena, n, n),
                          .loadings = gk_matrix(arena, set->view.pixels, n),
                          .spread = GK_NEW(arena, double, set->view.pixels),
                          .loading_moments = GK_NEW(arena, double, gk_packed(n)),
                          .seen_moments = GK_NEW(arena, double, gk_packed(n))};
    GK_TRY(gk_arena_check(arena));
    /* A new mode starts a little above the weakest that a pixel's observations could reveal. */
    const double faint =
        from ? 4 * from->noise * set->total_pixels / fmax(set->total_count, 1) : 1 / (double)n;
    for (int64_t k = 0; k < modes; k++) {
        model->prior_mean[k] = from && k < start.kept ? from->prior_mean[k] : 0;
        model->prior_variance[k] =
            from && k < start.kept ? from->prior_variance[k] : fmax(faint, noise_floor * 1e-6);
    }
    gk_set_identity(model->turn_coefficients);
    for (int64_t i = 0; from && from->modes == start.kept && i <= from->modes; i++)
        for (int64_t j = 0; j <= from->modes; j++)
            gk_row(model->turn_coefficients, widened(i, from, model))[widened(j, from, model)] =
                gk_row(from->turn_coefficients, i)[j];
    /* Snapshots that are left at zero add nothing to the first pass's loadings. */
    for (int64_t s = 0; s < snapshots; s += start.step)
        start_snapshot(model, start, s, set->ranks[s * set->snapshot_step]);
    return GKL_OK;
}

typedef struct {
    const gk_marred_t *set;
    gk_bayes_t *model;
    double *ridge;         /* for each mode */
    int64_t first, height; /* the current stripe of pixels */
    double *table;         /* the second moments of its loadings */
    double *earlier; /* those of the earlier stripes, summed under each mask; NULL if there is one stripe */
    gk_matrix_t products;  /* the stripe's right-hand sides, before the prior's part */
    double *misfits;       /* in a block, each expected sum of squared residuals less the sum of squares */
    double misfit, *total; /* the sums over snapshots of those, and of the coefficients' moments */
} pass_t;

static double mean_ridge(const pass_t *p, int64_t pixel)
{
    return p->model->noise * p->set->mean_trust[pixel] + jitter * (double)p->model->snapshots;
}

static void before_pixel(void *context, int64_t system, double *matrix, double *loadings)
{
    const pass_t *p = context;
    const int64_t modes = p->model->modes, pixel = p->first + system;
    gk_copy(gk_row(p->products, system), loadings, modes + 1);
    for (int64_t k = 0; k < modes; k++) {
        matrix[gk_diagonal(k)] += p->ridge[k];
        loadings[k] += p->ridge[k] * p->model->prior_mean[k];
    }
    matrix[gk_diagonal(modes)] += mean_ridge(p, pixel);
    loadings[modes] += mean_ridge(p, pixel) * p->set->mean_target[pixel];
}

/* The pixel's expected squared residual, pulled toward the noise where it has few observations, plus the
 * variance that its uncertain loadings give a typical snapshot. */
static void after_pixel(void *context, int64_t system, double *moments, double *loadings)
{
    enum { PRIOR_COUNT = 5 };
    const pass_t *p = context;
    const gk_bayes_t *model = p->model;
    const int64_t modes = model->modes, pixel = p->first + system;
    double misfit = p->set->energies[pixel] + model->noise * (double)(modes + 1), doubt = 0;
    for (int64_t k = 0; k <= modes; k++) {
        const double ridge = k < modes ? p->ridge[k] : mean_ridge(p, pixel);
        const double target = k < modes ? model->prior_mean[k] : p->set->mean_target[pixel];
        misfit += ridge * (loadings[k] * target - moments[gk_diagonal(k)]) -
                  loadings[k] * gk_row(p->products, system)[k];
        doubt += moments[gk_diagonal(k)] - loadings[k] * loadings[k];
    }
    model->spread[pixel] =
        (fmax(misfit, 0) + PRIOR_COUNT * model->noise) / (p->set->counts[pixel] + PRIOR_COUNT) +
        fmax(doubt, 0);
}

static int64_t stripe_height(const gk_bayes_t *model, const gk_view_t *view)
{
    const int64_t panels = (INT64_C(1) << 19) / gk_packed(model->modes + 1) / GK_PANEL;
    return gk_min(gk_min(gk_max(panels, 2), 32) * GK_PANEL, view->pixels);
}

/* Adds the stripe's moments under the masks of `count` snapshots from `first` on. */
static gkl_status_t sum_stripe(gk_work_t *work, const pass_t *p, int64_t first, int64_t count,
                               gk_store_t store, double *sums)
{
    const gk_view_t *view = &p->set->view;
    const int64_t n = p->model->modes + 1;
    return gk_masked_sums(work, (gk_bits_t){gk_bits_row(view->mask, first), view->mask.stride}, count,
                          p->first, gk_min(p->height, view->pixels - p->first),
                          (gk_terms_t){p->table, gk_packed(n), n, nullptr}, store, sums);
}

/* Solves for the loadings a stripe of pixels at a time, and leaves the last stripe in the table. The
 * whitening goes to the snapshots' moments or to the pixels' sums, whichever are fewer. */
static gkl_status_t update_loadings(gk_work_t *work, pass_t *p)
{
    gk_bayes_t *model = p->model;
    const gk_view_t *view = &p->set->view;
    const int64_t n = model->modes + 1, width = gk_packed(n), snapshots = view->snapshots;
    const bool turn_moments = snapshots <= view->pixels;
    const gk_bits_t seen = {GK_NEW(&work->arena, uint64_t, p->height *gk_words(snapshots)),
                            gk_words(snapshots)};
    p->table = GK_NEW(&work->arena, double, p->height *width);
    p->earlier = p->height < view->pixels ? GK_NEW(&work->arena, double, (snapshots + 1) * width) : nullptr;
    p->products = gk_matrix(&work->arena, p->height, n);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(turn_moments ? whiten(work, model)
                        : gk_transform(work, snapshots, model->coefficients, model->turn_coefficients,
                                       model->coefficients));
    GK_TRY(gk_back_project(work, view, model->coefficients, GK_SET, model->loadings));
    for (int64_t first = 0; first < view->pixels; first += p->height) {
        const int64_t count = gk_min(p->height, view->pixels - first);
        if (first > 0)
            GK_TRY(sum_stripe(work, p, 0, snapshots + 1, p->first ? GK_ADD : GK_SET, p->earlier));
        p->first = first;
        gk_transpose_bits(view->mask, snapshots, first, count, seen);
        GK_TRY(gk_masked_sums(work, seen, count, 0, snapshots,
                              (gk_terms_t){model->moments, width, n, nullptr}, GK_SET, p->table));
        if (!turn_moments)
            GK_TRY(turn_all(work, model->turn_coefficients, count, p->table));
        GK_TRY(gk_solve_batch(work,
                              &(gk_batch_t){count, n, p->table, width, gk_rows_from(model->loadings, first),
                                            model->noise, true, before_pixel, after_pixel, p}));
    }
    return GKL_OK;
}

/* The matrix's last row, the loadings' moments with the mean, is not part of the system. It keeps the
 * right-hand side for the step after. */
static void before_snapshot(void *context, int64_t s, double *matrix, double *coefficients)
{
    const pass_t *p = context;
    const int64_t modes = p->model->modes;
    double *last = matrix + gk_packed(modes);
    p->misfits[s] = last[modes] - 2 * coefficients[modes];
    for (int64_t k = 0; k < modes; k++) {
        last[k] = coefficients[k] -= last[k];
        matrix[gk_diagonal(k)] += p->model->noise + p->ridge[k];
    }
}

static void after_snapshot(void *context, int64_t s, double *moments, double *coefficients)
{
    const pass_t *p = context;
    const int64_t modes = p->model->modes;
    double *last = moments + gk_packed(modes), misfit = p->misfits[s];
    for (int64_t k = 0; k < modes; k++) {
        misfit += p->model->noise - (p->model->noise + p->ridge[k]) * moments[gk_diagonal(k)] -
                  coefficients[k] * last[k];
        last[k] = coefficients[k];
    }
    last[modes] = coefficients[modes] = 1;
    p->misfits[s] = misfit;
}

typedef struct {
    const double *rows;
    int64_t count, width;
    double *partials;
} rows_t;

static gkl_status_t add_rows(gk_work_t *local, void *context, int64_t task)
{
    const rows_t *r = context;
    for (int64_t j = task * GK_PANEL; j < gk_min((task + 1) * GK_PANEL, r->count); j++)
        gk_add(r->partials + local->index * r->width, r->rows + j * r->width, r->width);
    return GKL_OK;
}

static gkl_status_t add_up(gk_work_t *work, const double *rows, int64_t count, int64_t width, double *total)
{
    rows_t r = {rows, count, width, nullptr};
    const int64_t mark = work->arena.used;
    double *sum = GK_NEW(&work->arena, double, width);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_each_summing(work, gk_blocks(count, GK_PANEL), 8. * GK_PANEL * (double)width, add_rows, &r,
                           &r.partials, sum, width));
    gk_add(total, sum, width);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

/* Solves for a block of snapshots, whose moments stay in the cache through every step. The last block goes
 * first, as the mask after its own names every pixel. */
static gkl_status_t update_coefficients(gk_work_t *work, pass_t *p, int64_t first, int64_t count)
{
    gk_bayes_t *model = p->model;
    const int64_t modes = model->modes, width = gk_packed(modes + 1),
                  masks = count + (first + count == model->snapshots);
    double *moments = model->moments + first * width;
    const gk_matrix_t coefficients = gk_rows_from(model->coefficients, first);
    const gk_view_t view = gk_view_rows(&p->set->view, first, count);
    if (p->earlier)
        gk_copy(moments, p->earlier + first * width, masks * width);
    GK_TRY(sum_stripe(work, p, first, masks, p->earlier ? GK_ADD : GK_SET, moments));
    GK_TRY(gk_sum_all(work, moments, masks * width));
    if (masks > count)
        gk_copy(model->loading_moments, moments + count * width, width);
    for (int64_t k = 0; k < modes; k++)
        p->ridge[k] = jitter * model->loading_moments[gk_diagonal(k)];
    GK_TRY(add_up(work, moments, count, width, model->seen_moments));
    GK_TRY(gk_project(work, &view, model->loadings, coefficients));
    GK_TRY(gk_solve_batch(work, &(gk_batch_t){count, modes, moments, width, coefficients, model->noise, true,
                                              before_snapshot, after_snapshot, p}));
    for (int64_t s = 0; s < count; s++)
        p->misfit += p->misfits[s];
    return add_up(work, moments, count, width, p->total);
}

/* Finds the change of variables that gives the coefficients zero mean and unit covariance and makes the
 * loadings' covariance diagonal, and reads the priors off the result. The likelihood does not change, but
 * without this the priors would take hundreds of passes to settle. */
static gkl_status_t find_whitening(gk_work_t *work, const gk_marred_t *set, double *total, gk_bayes_t *model)
{
    gk_arena_t *arena = &work->arena;
    const int64_t modes = model->modes, width = gk_packed(modes + 1);
    const gk_matrix_t square = gk_matrix(arena, modes, modes), spare = gk_matrix(arena, modes, modes);
    const gk_matrix_t root = gk_matrix(arena, modes, modes), inverse = gk_matrix(arena, modes, modes);
    const gk_matrix_t axes = gk_matrix(arena, modes, modes);
    double *centre = GK_ZEROS(arena, double, model->loadings.stride);
    GK_TRY(gk_arena_check(arena));
    GK_TRY(add_up(work, model->loadings.values, set->view.pixels, model->loadings.stride, centre));
    GK_TRY(gk_sum_all(work, centre, modes));
    double *average = total + gk_packed(modes);
    for (int64_t j = 0; j < width; j++)
        total[j] /= (double)model->snapshots;
    for (int64_t i = 0; i < modes; i++)
        for (int64_t j = 0; j <= i; j++)
            gk_row(square, i)[j] = total[gk_packed(i) + j] - average[i] * average[j];
    gk_cholesky(square, root, inverse);

    /* With a handful of pixels, their average loading is not known well enough to be worth all its weight. */
    const double pixels = fmax(set->total_pixels, 1), share = pixels / (pixels + 2);
    for (int64_t i = 0; i < modes; i++) {
        centre[i] /= pixels;
        for (int64_t j = 0; j <= i; j++)
            gk_row(square, j)[i] = gk_row(square, i)[j] =
                model->loading_moments[gk_packed(i) + j] / pixels - share * centre[i] * centre[j];
    }
    gk_turn_square(work, root, square, spare);
    gk_set_identity(axes);
    gk_jacobi(square, axes);

    gk_set_identity(model->turn_coefficients);
    gk_set_identity(model->turn_loadings);
    for (int64_t k = 0; k < modes; k++) {
        model->prior_variance[k] = fmax(gk_row(square, k)[k], 1e-6 * model->noise / (double)model->snapshots);
        model->prior_mean[k] = 0;
        gk_row(model->turn_loadings, k)[modes] = average[k];
        for (int64_t i = 0; i < modes; i++) {
            double forward = 0;
            for (int64_t j = i; j >= 0; j--)
                forward += gk_row(root, i)[j] * gk_row(axes, k)[j];
            double backward = 0;
            for (int64_t j = i; j < modes; j++)
                backward += gk_row(inverse, j)[i] * gk_row(axes, k)[j];
            gk_row(model->turn_loadings, i)[k] = forward;
            gk_row(model->turn_coefficients, i)[k] = backward;
            gk_row(model->turn_coefficients, modes)[k] -= average[i] * backward;
            model->prior_mean[k] += share * centre[i] * forward;
        }
    }
    return GKL_OK;
}

gkl_status_t gk_bayes_pass(gk_work_t *work, const gk_marred_t *set, bool learn_noise, gk_bayes_t *model)
{
    enum { BLOCK = 1024 }; /* snapshots for each thread */
    const int64_t modes = model->modes, width = gk_packed(modes + 1), snapshots = model->snapshots,
                  mark = work->arena.used;
    const int64_t block = gk_shared(work)
                              ? snapshots
                              : BLOCK * (int64_t)gk_team_size(work, gk_blocks(snapshots, BLOCK), 1e3 * BLOCK);
    pass_t p = {set,
                model,
                GK_NEW(&work->arena, double, modes),
                .height = stripe_height(model, &set->view),
                .misfits = GK_NEW(&work->arena, double, gk_min(block, snapshots)),
                .misfit = set->total_energy,
                .total = GK_ZEROS(&work->arena, double, width)};
    GK_TRY(gk_arena_check(&work->arena));
    for (int64_t k = 0; k < modes; k++)
        p.ridge[k] = model->noise / model->prior_variance[k] + jitter * (double)snapshots;
    GK_TRY(update_loadings(work, &p));
    gk_zero(model->seen_moments, width);
    for (int64_t end = snapshots; end > 0; end -= block)
        GK_TRY(update_coefficients(work, &p, gk_max(end - block, 0), gk_min(block, end)));
    if (!isfinite(p.misfit))
        return GK_FAIL(GKL_ERROR_NUMERIC, "the Bayesian iteration broke down with %" PRId64 " modes", modes);
    if (learn_noise)
        model->noise = fmax(p.misfit / fmax(set->total_count, 1), noise_floor);
    GK_TRY(find_whitening(work, set, p.total, model));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
