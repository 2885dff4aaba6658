/* What an ensemble holds: its gaps, its land, and values that cannot be used. */
#include "core/ensemble.h"

#include "core/options.h"
#include "core/random.h"

#include <math.h>

typedef struct {
    gk_view_t view;
    int64_t first_snapshot;
    int64_t height, width;    /* of a task's tile */
    _Atomic uint64_t largest; /* a magnitude's bits, which order as the magnitudes do */
} scan_t;

typedef union {
    double real;
    uint64_t bits;
} magnitude_t;

static gkl_status_t scan_tile(gk_work_t *local, void *context, int64_t task)
{
    scan_t *scan = context;
    const gk_view_t *view = &scan->view;
    const int64_t across = gk_blocks(view->pixels, scan->width), top = task / across * scan->height,
                  left = task % across * scan->width;
    const gk_block_t block = gk_view_block(view, (gk_tile_t){top, gk_min(scan->height, view->snapshots - top),
                                                             left, gk_min(scan->width, view->pixels - left)});
    const magnitude_t largest = {local->kernels->scan(&block)};
    for (int64_t s = top; isinf(largest.real) && s < top + block.snapshots; s++)
        for (int64_t i = left; i < left + block.pixels; i++)
            if (gk_bit(gk_bits_row(view->mask, s), i) && isinf(gk_view_raw(view, s, i)))
                return GK_FAIL(GKL_ERROR_DATA, "snapshot %" PRId64 ", pixel %" PRId64 " is infinite",
                               scan->first_snapshot + s, i);
    uint64_t known = atomic_load_explicit(&scan->largest, memory_order_relaxed);
    while (known < largest.bits && !atomic_compare_exchange_weak(&scan->largest, &known, largest.bits)) {
    }
    return GKL_OK;
}

gkl_status_t gk_ensemble_scan(gk_work_t *work, gkl_ensemble_t *ensemble, int64_t first, int64_t count)
{
    enum { CELLS = GK_TILE_ROWS * GK_PANEL };
    /* Tiles keep strided reads within the cache; contiguous snapshots are read from end to end. */
    const int64_t width =
        gk_max(gk_min(ensemble->view.pixels, ensemble->view.pixel_stride == 1 ? CELLS : GK_PANEL), 1);
    scan_t scan = {gk_view_rows(&ensemble->view, first, count), first, CELLS / width, width, 0};
    const gk_view_t *view = &scan.view;
    GK_TRY(gk_each(work, gk_blocks(count, scan.height) * gk_blocks(view->pixels, width),
                   6. * (double)(gk_min(count, scan.height) * width), scan_tile, &scan));
    ensemble->largest = fmax(ensemble->largest, ((magnitude_t){.bits = scan.largest}).real);
    uint64_t differs = 0;
    for (int64_t s = 0; s < count; s++) {
        const uint64_t *row = gk_bits_row(view->mask, s);
        ensemble->observed += gk_count_common(row, row, view->mask.stride);
        for (int64_t w = 0; w < view->mask.stride; w++) {
            ensemble->sea[w] |= row[w];
            differs |= row[w] ^ ensemble->view.mask.words[w];
        }
    }
    ensemble->one_mask = ensemble->one_mask && !differs;
    return GKL_OK;
}

static double fingerprint(const void *words, int64_t count)
{
    uint64_t hash = 0;
    for (int64_t j = 0; words && j < count; j++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)words + j * (int64_t)sizeof word, sizeof word);
        hash = gk_mix(hash ^ word);
    }
    return (double)(hash >> 12);
}

gkl_status_t gk_ensemble_check_alike(gk_work_t *work, const gkl_ensemble_t *ensemble,
                                     const gkl_options_t *options)
{
    if (!gk_shared(work))
        return GKL_OK;
    double values[GK_OPTION_COUNT + 4] = {
        (double)ensemble->view.snapshots, fingerprint(ensemble->times, ensemble->view.snapshots),
        fingerprint(ensemble->layout.variables,
                    ensemble->layout.count * (int64_t)(sizeof(gk_variable_t) / sizeof(uint64_t))),
        options && options->validation};
    for (int key = 0; key < GK_OPTION_COUNT; key++)
        values[4 + key] = key == GKL_OPTION_THREADS ? 0 : gk_option_real(options, (gkl_option_t)key);
    return gk_check_alike(work, values, GK_OPTION_COUNT + 4,
                          "the options, or the snapshots' number, times, variables or grids");
}

gkl_status_t gk_ensemble_view(gk_work_t *work, const gkl_ensemble_t *ensemble, const gkl_options_t *options,
                              gk_view_t *view)
{
    GK_TRY(gk_ensemble_check_alike(work, ensemble, options));
    double observed = (double)ensemble->observed;
    GK_TRY(gk_sum_all(work, &observed, 1));
    if (observed == 0)
        return GK_FAIL(GKL_ERROR_DATA,
                       "the ensemble holds no observations: %" PRId64 " snapshots of %" PRId64
                       " pixels, all gaps",
                       ensemble->view.snapshots, ensemble->seam.total_pixels);
    *view = ensemble->view;
    view->logs = gk_layout_logs(&ensemble->layout, ensemble->seam.first_pixel, view->pixels, &work->arena);
    GK_TRY(gk_arena_check(&work->arena));
    return gk_view_check_logs(view, ensemble->seam.first_pixel);
}

gkl_status_t gk_ensemble_check_complete(const gkl_ensemble_t *ensemble, const uint64_t *sea,
                                        const char *advice)
{
    const gk_view_t *view = &ensemble->view;
    for (int64_t s = 0; s < view->snapshots; s++) {
        for (int64_t w = 0; w < view->mask.stride; w++) {
            uint64_t gaps = sea[w] & ~gk_bits_row(view->mask, s)[w];
            if (gaps)
                return GK_FAIL(GKL_ERROR_DATA, "snapshot %" PRId64 " has a gap at pixel %" PRId64 "; %s", s,
                               ensemble->seam.first_pixel + 64 * w + gk_pop_bit(&gaps), advice);
        }
    }
    return GKL_OK;
}

gkl_status_t gkl_ensemble_counts(const gkl_ensemble_t *ensemble, int64_t *snapshots, int64_t *pixels,
                                 int64_t *observed, int64_t *land)
{
    GK_REQUIRE(ensemble);
    const gk_view_t *view = &ensemble->view;
    GK_OUTPUT(snapshots, view->snapshots);
    GK_OUTPUT(pixels, view->pixels);
    GK_OUTPUT(observed, ensemble->observed);
    GK_OUTPUT(land, view->pixels - gk_count_common(ensemble->sea, ensemble->sea, view->mask.stride));
    return GKL_OK;
}
