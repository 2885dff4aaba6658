#include "basis/spectrum.h"

#include "core/eigen.h"
#include "core/products.h"

gkl_status_t gk_spectrum(gk_work_t *work, const gk_view_t *view, int64_t wanted, int64_t seed,
                         gk_spectrum_t *spectrum)
{
    const int64_t pixels = work->seam.total_pixels;
    spectrum->order = gk_min(view->snapshots, pixels);
    spectrum->of_snapshots = view->snapshots <= pixels || gk_shared(work); /* no process has every pixel */
    const int64_t side = spectrum->of_snapshots ? view->snapshots : pixels;
    wanted = wanted ? wanted : spectrum->order;
    if (gk_truncation_pays(side, wanted))
        return gk_truncated_spectrum(work, view, wanted, seed, spectrum);

    spectrum->known = spectrum->order;
    spectrum->values = GK_NEW(&work->arena, double, side);
    spectrum->vectors = gk_matrix(&work->arena, side, wanted);
    const int64_t mark = work->arena.used;
    const gk_matrix_t gram = {GK_NEW(&work->arena, double, side *gk_padded(side)), side, gk_padded(side)};
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_view_gram(work, view, spectrum->of_snapshots, gram));
    GK_TRY(gk_eigen(work, gram, spectrum->values, spectrum->vectors));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
