#include "core/moments.h"

#include "core/products.h"

#include <math.h>

gkl_status_t gk_find_unit(gk_work_t *work, const gkl_ensemble_t *ensemble, double *unit)
{
    double largest = ensemble->largest;
    GK_TRY(gk_max_all(work, &largest, 1));
    int64_t logs = 0;
    for (int64_t v = 0; v < ensemble->layout.count; v++)
        logs += ensemble->layout.variables[v].is_log;
    if (logs > 0)
        largest = logs == ensemble->layout.count ? 1 : fmax(largest, 1);
    if (largest > 1e290 || (largest < 1e-290 && largest > 0))
        return GK_FAIL(GKL_ERROR_DATA, "values of magnitude %g lie outside 1e-290 to 1e290; rescale them",
                       largest);
    *unit = largest > 0 ? ldexp(1, ilogb(largest)) : 1;
    return GKL_OK;
}

/* Sums are taken about each pixel's first observation, so a large offset costs no digits and a constant
 * pixel has no scatter at all. */
static void first_observations(const gk_view_t *view, const uint64_t *sea, double *values)
{
    for (int64_t w = 0; w < gk_words(view->pixels); w++) {
        uint64_t left = sea[w];
        for (int64_t s = 0; left && s < view->snapshots; s++) {
            const uint64_t found = left & gk_bits_row(view->mask, s)[w];
            if (found)
                gk_view_load_cells(view, s, 64 * w, gk_min(64, view->pixels - 64 * w), &found,
                                   values + 64 * w);
            left &= ~found;
        }
    }
}

gkl_status_t gk_moments(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view, bool centre,
                        gk_moments_t *moments)
{
    const int64_t pixels = view->pixels;
    GK_TRY(gk_find_unit(work, ensemble, &moments->unit));
    double *sums = GK_NEW(&work->arena, double, 3 * pixels);
    const int64_t mark = work->arena.used;
    double *origin = GK_ZEROS(&work->arena, double, pixels), *gain = GK_NEW(&work->arena, double, pixels);
    GK_TRY(gk_arena_check(&work->arena));
    gk_view_t shifted = *view;
    shifted.mean = shifted.gain = nullptr;
    if (centre)
        first_observations(&shifted, ensemble->sea, origin);
    for (int64_t i = 0; i < pixels; i++)
        gain[i] = 1 / moments->unit;
    shifted.mean = origin;
    shifted.gain = gain;
    GK_TRY(gk_pixel_sums(work, &shifted, sums));

    moments->counts = sums;
    moments->mean = sums + pixels;
    moments->scatter = sums + 2 * pixels;
    for (int64_t i = 0; i < pixels; i++) {
        const double sum = moments->mean[i], shift = centre && sums[i] > 0 ? sum / sums[i] : 0;
        const double scatter = moments->scatter[i] - sum * shift;
        moments->scatter[i] = scatter > 0 ? scatter : 0;
        moments->mean[i] = origin[i] + shift * moments->unit;
    }
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
