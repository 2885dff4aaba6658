/* Fitting the snapshots that are enrolled or queried. Two more columns beside the modes, and the sum of
 * squares, give every trait from the normal equations, in one pass over the pixels. */
#include "core/engine.h"
#include "core/products.h"
#include "recognize/gallery.h"

#include <math.h>

enum { EXTRA = 2 };

/* a' M b for a packed M. */
static double form(const double *packed, int64_t order, const double *a, const double *b)
{
    double sum = 0;
    for (int64_t i = 0; i < order; packed += ++i) {
        double by_a = 0, by_b = 0;
        for (int64_t j = 0; j < i; j++) {
            by_a += packed[j] * a[j];
            by_b += packed[j] * b[j];
        }
        sum += by_a * b[i] + by_b * a[i] + packed[i] * a[i] * b[i];
    }
    return sum;
}

static gkl_status_t find_signature(gk_work_t *work, int64_t modes, gk_probing_t *p)
{
    double *matrix = GK_CLONE(&work->arena, double, p->design.whole, gk_packed(modes + 1));
    GK_TRY(gk_arena_check(&work->arena));
    matrix[gk_diagonal(modes)] *= 1 + 1e-9; /* the modes may span the constant */
    for (int64_t k = 0; k <= modes; k++)
        p->signature[k] = -p->design.whole[gk_packed(modes + 1) + k];
    GK_TRY(gk_invert(work, modes + 1, matrix, p->signature));
    p->signature[modes + 1] = 1;
    p->signature_size = sqrt(fmax(form(p->design.whole, modes + EXTRA, p->signature, p->signature), 0) /
                             (double)p->design.sea_count);
    return GKL_OK;
}

gkl_status_t gk_probing(gk_work_t *work, const gkl_basis_t *basis, gk_probing_t *p)
{
    gk_arena_t *memory = &p->memory;
    const int64_t pixels = basis->pixels, modes = basis->modes.columns, n = modes + EXTRA;
    if (modes == 0)
        return GK_FAIL(GKL_ERROR_DATA, "the basis has no modes to tell snapshots apart by");
    gk_matrix_t rows = gk_matrix(memory, pixels, n + 1), square = gk_matrix(&work->arena, n + 1, n + 1);
    double *ones = GK_NEW(memory, double, pixels), *whole = GK_NEW(memory, double, gk_packed(n));
    const double *metric = gk_basis_metric(work, basis);
    p->gain = GK_NEW(memory, double, pixels);
    p->signature = GK_NEW(memory, double, n);
    p->ridge = GK_NEW(memory, double, modes);
    GK_TRY(gk_arena_check(memory));
    GK_TRY(gk_arena_check(&work->arena));
    rows.columns = square.columns = n;
    double area = 0, level = 0, largest = 0;
    for (int64_t i = 0; i < pixels; i++) {
        area += metric[i];
        largest = fmax(largest, fabs(basis->mean[i]));
    }
    for (int64_t i = 0; i < pixels; i++)
        level += metric[i] / area * basis->mean[i];
    p->unit = basis->deviations ? basis->deviations[0] : largest > 0 ? largest : 1;
    p->noise = basis->noise * sqrt(area / (double)basis->sea_count) / p->unit;
    for (int64_t i = 0; i < pixels; i++) {
        const double root = sqrt(metric[i]);
        for (int64_t k = 0; k < modes; k++)
            gk_row(rows, i)[k] = root * gk_row(basis->modes, i)[k];
        gk_row(rows, i)[modes] = root / sqrt(area);
        gk_row(rows, i)[modes + 1] = root * (basis->mean[i] - level) / p->unit;
        p->gain[i] = root / p->unit;
        ones[i] = 1;
    }
    for (int64_t k = 0; k < modes; k++)
        p->ridge[k] =
            1e-11 + (basis->deviations ? pow(fmin(p->noise * p->unit / basis->deviations[k], 1e50), 2) : 0);
    GK_TRY(gk_gram(work, pixels, rows, nullptr, false, square));
    gk_pack(square, whole);
    p->design = (gk_design_t){pixels, basis->sea_count, basis->sea, rows, ones, whole, nullptr};
    GK_TRY(gk_choose_bends(basis, p));
    return find_signature(work, modes, p);
}

typedef struct {
    const gkl_gallery_t *gallery;
    gk_view_t view;
    gk_matrix_t products;

    gk_visit_fn visit;
    void *context;
} run_t;

/* `products` are f for every column, then the sum of squares. `a` is zero past the modes. */
static gk_traits_t traits_of(const gk_probing_t *p, const double *matrix, const double *products,
                             const double *a, double observed)
{
    const int64_t n = p->design.modes.columns, flat = n - 2, mean = n - 1;
    const double energy = products[n],
                 misfit = energy - 2 * gk_dot(a, products, n) + form(matrix, flat, a, a);
    const double along = products[flat] + matrix[gk_packed(mean) + flat];
    const double spread =
        energy + 2 * products[mean] + matrix[gk_diagonal(mean)] - along * along / matrix[gk_diagonal(flat)];
    const double signature = form(matrix, n, p->signature, p->signature);
    const double lacking = form(matrix, n, p->signature, a) - gk_dot(p->signature, products, n);
    return (gk_traits_t){sqrt(fmax(misfit, 0) / observed), sqrt(fmax(spread, 0) / observed),
                         signature > 1e-20 ? lacking / signature : 0, observed / (double)p->design.sea_count};
}

static gkl_status_t probe_some(gk_work_t *local, const run_t *run, int64_t first, int64_t count)
{
    const gk_probing_t *p = &run->gallery->probing;
    const int64_t n = p->design.modes.columns, modes = n - EXTRA, words = run->view.mask.stride;

    const gk_bits_t masks = gk_view_rows(&run->view, first, count).mask;
    double *matrices = GK_NEW(&local->arena, double, count *gk_packed(n)),
           *inverse = GK_NEW(&local->arena, double, gk_packed(modes));
    const gk_matrix_t a = gk_matrix(&local->arena, 1, n), square = gk_matrix(&local->arena, modes, modes);
    GK_TRY(gk_arena_check(&local->arena));
    bool one_mask = true;
    for (int64_t j = 1; j < count; j++)
        one_mask =
            one_mask && memcmp(gk_bits_row(masks, j), masks.words, (size_t)words * sizeof(uint64_t)) == 0;
    GK_TRY(gk_normal_matrices(local, p->design, masks, one_mask ? 1 : count, matrices));
    void *state = nullptr;
    for (int64_t j = 0; j < count; j++) {
        gk_probe_t probe = {first + j, a.values, matrices + (one_mask ? 0 : j * gk_packed(n)),
                            .same_mask = one_mask && j > 0};
        const double observed = (double)gk_count_common(gk_bits_row(masks, j), p->design.sea, words);
        const double *products = gk_row(run->products, first + j);
        if (observed == 0)
            return GK_FAIL(GKL_ERROR_DATA, "snapshot %" PRId64 " has no observations", first + j);
        if (!probe.same_mask) {
            gk_copy(inverse, probe.matrix, gk_packed(modes));
            for (int64_t k = 0; k < modes; k++)
                inverse[gk_diagonal(k)] += p->ridge[k];
            GK_TRY(gk_invert(local, modes, inverse, nullptr));
            gk_unpack(inverse, square);
        }
        local->kernels->dots(modes, square.values, square.stride, products, 0, a.values);
        probe.traits = traits_of(p, probe.matrix, products, a.values, observed);
        probe.traits.detail =
            gk_detail(local, p, run->view, first + j, (gk_matrix_t){a.values, modes, a.stride}, &probe.doubt);
        if (!isfinite(products[n] + gk_dot(a.values, a.values, modes) + probe.traits.lacking +
                      probe.traits.detail))
            return GK_FAIL(GKL_ERROR_NUMERIC, "snapshot %" PRId64 " is too large to compare with the basis",
                           first + j);
        GK_TRY(run->visit(local, run->context, &probe, &state));
    }
    return GKL_OK;
}

static gkl_status_t probe_run(gk_work_t *local, void *context, int64_t first, int64_t end)
{
    enum { HELD = 256 }; /* matrices */
    const int64_t mark = local->arena.used;
    for (; first < end; first += HELD) {
        GK_TRY(probe_some(local, context, first, gk_min(HELD, end - first)));
        gk_arena_release(&local->arena, mark);
    }
    return GKL_OK;
}

gkl_status_t gk_each_probe(gk_work_t *work, const gkl_gallery_t *gallery, const gkl_ensemble_t *ensemble,
                           gk_visit_fn visit, void *context)
{
    const gk_matrix_t rows = gallery->probing.design.modes;
    run_t run = {gallery, .visit = visit, .context = context};
    GK_TRY(gk_basis_view(gallery->basis, ensemble, &run.view));
    run.view.gain = gallery->probing.gain;
    run.products = gk_matrix(&work->arena, run.view.snapshots, rows.columns + 1);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_step(work, 0.5));
    GK_TRY(gk_project_with_squares(work, &run.view, rows, run.products));
    const double n = (double)rows.stride, enrolled = (double)gallery->roll.count;
    const double cost =
        2 * n * (ensemble->one_mask ? enrolled + 8 * n : n * (enrolled + (double)run.view.pixels / 8));
    GK_TRY(gk_step(work, 1));
    return gk_each_run(work, run.view.snapshots, cost, probe_run, &run);
}
