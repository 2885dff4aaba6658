#include "basis/spectrum.h"

#include "core/eigen.h"
#include "core/engine.h"
#include "core/gram.h"
#include "core/moments.h"

/* The truncated solver needs the mean and the trace before it starts. */
static gkl_status_t measure(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view,
                            double *mean, double *total)
{
    const int64_t mark = work->arena.used;
    gk_moments_t moments;
    GK_TRY(gk_moments(work, ensemble, view, mean != nullptr, &moments));
    if (mean)
        gk_copy(mean, moments.mean, view->pixels);
    for (int64_t i = 0; i < view->pixels; i++) {
        const double gain = moments.unit * (view->gain ? view->gain[i] : 1);
        *total += gain * gain * moments.scatter[i];
    }
    gk_arena_release(&work->arena, mark);
    return gk_sum_all(work, total, 1);
}

gkl_status_t gk_spectrum(gk_work_t *work, const gkl_ensemble_t *ensemble, const gk_view_t *view, double *mean,
                         int64_t wanted, int64_t seed, gk_spectrum_t *spectrum)
{
    const int64_t pixels = work->seam.total_pixels;
    *spectrum = (gk_spectrum_t){.order = gk_min(view->snapshots, pixels)};
    spectrum->of_snapshots = view->snapshots <= pixels || gk_shared(work); /* no process has every pixel */
    const int64_t side = spectrum->of_snapshots ? view->snapshots : pixels;
    wanted = wanted ? wanted : spectrum->order;
    if (gk_truncation_pays(side, view->snapshots + pixels - side, wanted)) {
        GK_TRY(measure(work, ensemble, view, mean, &spectrum->total));
        return gk_truncated_spectrum(work, view, wanted, seed, spectrum);
    }

    spectrum->known = spectrum->order;
    spectrum->values = GK_NEW(&work->arena, double, side);
    spectrum->vectors = gk_matrix(&work->arena, side, wanted);
    if (view->snapshots <= pixels && view->snapshots >= 2 * (int64_t)GK_RUNS)
        spectrum->runs = GK_NEW(&work->arena, double, GK_RUNS *gk_packed(side / GK_RUNS + 1));
    const int64_t mark = work->arena.used;
    const gk_matrix_t gram = {GK_NEW(&work->arena, double, (side + 1) * gk_padded(side)), side,
                              gk_padded(side)};
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_view_gram(work, *view, spectrum->of_snapshots, mean, gram));
    spectrum->total = gk_trace(gram);
    for (int64_t run = 0, at = 0; spectrum->runs && run < GK_RUNS; run++) {
        const int64_t first = gk_run_start(run, side), count = gk_run_start(run + 1, side) - first;
        gk_pack((gk_matrix_t){gk_row(gram, first) + first, count, gram.stride}, spectrum->runs + at);
        at += gk_packed(count);
    }
    GK_TRY(gk_eigen(work, gram, spectrum->values, spectrum->vectors));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
