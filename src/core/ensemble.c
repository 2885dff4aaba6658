/* Making ensembles, and their lifetime. */
#include "core/ensemble.h"

#include "core/mask.h"

#include <stdlib.h>

gkl_ensemble_t *gk_ensemble_retain(const gkl_ensemble_t *ensemble)
{
    gkl_ensemble_t *shared = (gkl_ensemble_t *)ensemble;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void gkl_ensemble_free(gkl_ensemble_t *ensemble)
{
    if (!ensemble || atomic_fetch_sub(&ensemble->references, 1) > 1)
        return;
    free(ensemble->owned);
    free(ensemble->view.mask.words);
    free(ensemble->sea);
    free(ensemble->weights);
    free(ensemble->times);
    free(ensemble->note);
    free(ensemble->layout.variables);
    free(ensemble);
}

gkl_status_t gk_ensemble_check_unfitted(const gkl_ensemble_t *ensemble)
{
    if (atomic_load(&ensemble->references) > 1)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "the ensemble cannot change while a fit refers to it");
    return GKL_OK;
}

static gkl_status_t check_data(const void *data, gkl_type_t type, bool has_cells)
{
    if (has_cells)
        GK_REQUIRE(data);
    if ((uintptr_t)data % (uintptr_t)gk_type_size(type) != 0)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "argument 'data' is not aligned for its type");
    return GKL_OK;
}

gkl_status_t gkl_ensemble_create(gkl_type_t type, int64_t pixels, gkl_ensemble_t **ensemble)
{
    GK_REQUIRE(ensemble);
    *ensemble = nullptr;
    if ((unsigned)type > GKL_UINT8)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "there is no type %d", (int)type);
    GK_TRY(gk_check_block(0, pixels, 0, 0));
    gkl_ensemble_t *made = calloc(1, sizeof *made);
    if (!made)
        return GK_NO_MEMORY();
    atomic_init(&made->references, 1);
    made->view = (gk_view_t){.type = type, .pixels = pixels, .snapshot_stride = pixels, .pixel_stride = 1};
    made->view.mask.stride = gk_words(pixels);
    made->one_mask = true;
    made->seam.total_pixels = pixels;
    made->sea = calloc((size_t)gk_words(pixels) + 1, sizeof(uint64_t));
    const gkl_status_t status = made->sea ? gkl_ensemble_set_variables(made, 1, &pixels) : GK_NO_MEMORY();
    if (status == GKL_OK)
        *ensemble = made;
    else
        gkl_ensemble_free(made);
    return status;
}

static gkl_status_t reserve(gkl_ensemble_t *ensemble, int64_t capacity)
{
    gk_view_t *view = &ensemble->view;
    GK_TRY(gk_check_block(capacity, view->pixels, 0, 0));
    uint64_t *words = realloc(view->mask.words, (size_t)(capacity * view->mask.stride + 1) * sizeof *words);
    if (!words)
        return GK_NO_MEMORY();
    view->mask.words = words;
    if (!ensemble->borrowed) {
        char *owned =
            realloc(ensemble->owned, (size_t)(capacity * view->pixels * gk_type_size(view->type) + 1));
        if (!owned)
            return GK_NO_MEMORY();
        view->data = ensemble->owned = owned;
    }
    ensemble->capacity = capacity;
    return GKL_OK;
}

/* Sets a snapshot's row of the mask to the cells that may be read: those of `bits` or `bytes`, else all. */
static void allow(gkl_ensemble_t *ensemble, int64_t snapshot, const uint64_t *bits, const uint8_t *bytes)
{
    const gk_view_t *view = &ensemble->view;
    uint64_t *row = gk_bits_row(view->mask, snapshot);
    if (bytes)
        gk_pack_bytes(bytes, view->pixels, 1, row);
    for (int64_t w = 0; w < view->mask.stride && !bytes; w++)
        row[w] = bits ? bits[w] : gk_low_bits(view->pixels - 64 * w);
}

/* Copies the allowed cells of one snapshot, from `offset` elements into `data`, to the ensemble's own block.
 */
static void copy_in(gkl_ensemble_t *ensemble, int64_t snapshot, const char *data, int64_t offset,
                    int64_t pixel_stride)
{
    const gk_view_t *view = &ensemble->view;
    const int64_t size = gk_type_size(view->type);
    for (int64_t first = 0; first < view->pixels; first += 64) {
        char *to = ensemble->owned + (snapshot * view->pixels + first) * size;
        const char *from = data + (offset + first * pixel_stride) * size;
        uint64_t bits = gk_bits_row(view->mask, snapshot)[first / 64];
        if (bits == UINT64_MAX && pixel_stride == 1) {
            memcpy(to, from, (size_t)(64 * size));
            continue;
        }
        while (bits) {
            const int64_t j = gk_pop_bit(&bits);
            memcpy(to + j * size, from + j * pixel_stride * size, (size_t)size);
        }
    }
}

static gkl_status_t take_block(gk_work_t *work, gkl_ensemble_t *ensemble, const gk_view_t *block,
                               const gkl_mask_t *mask)
{
    gk_view_t *view = &ensemble->view;
    gk_bits_t allowed = {};
    GK_TRY(gk_check_block(block->snapshots, block->pixels, block->snapshot_stride, block->pixel_stride));
    GK_TRY(check_data(block->data, block->type, block->snapshots > 0 && block->pixels > 0));
    if (mask)
        GK_TRY(gk_mask_spread(mask, "mask", block->snapshots, block->pixels, &allowed));
    GK_TRY(reserve(ensemble, block->snapshots));
    if (ensemble->borrowed) {
        view->data = block->data;
        view->snapshot_stride = block->snapshot_stride;
        view->pixel_stride = block->pixel_stride;
    }
    for (int64_t s = 0; s < block->snapshots; s++) {
        allow(ensemble, s, mask ? gk_bits_row(allowed, s) : nullptr, nullptr);
        if (!ensemble->borrowed)
            copy_in(ensemble, s, block->data, s * block->snapshot_stride, block->pixel_stride);
    }
    view->snapshots = block->snapshots;
    return gk_ensemble_scan(work, ensemble, 0, view->snapshots);
}

static gkl_status_t from_block(const gk_view_t *block, bool borrowed, const gkl_mask_t *mask,
                               const gkl_options_t *options, gkl_ensemble_t **ensemble)
{
    GK_REQUIRE(ensemble);
    *ensemble = nullptr;
    GK_TRY(gk_check_block(block->snapshots, block->pixels, 0, 0));
    GK_TRY(gkl_ensemble_create(block->type, block->pixels, ensemble));
    (*ensemble)->borrowed = borrowed;
    gk_work_t work = gk_work_begin(options, nullptr);
    work.progress.report = nullptr; /* the caller's bar is for the call that follows */
    const gkl_status_t status = gk_work_end(&work, take_block(&work, *ensemble, block, mask));
    if (status != GKL_OK) {
        gkl_ensemble_free(*ensemble);
        *ensemble = nullptr;
    }
    return status;
}

gkl_status_t gkl_ensemble_wrap(const void *data, gkl_type_t type, int64_t snapshots, int64_t pixels,
                               int64_t snapshot_stride, int64_t pixel_stride, const gkl_mask_t *mask,
                               const gkl_options_t *options, gkl_ensemble_t **ensemble)
{
    const gk_view_t block = {.data = data, type, snapshots, pixels, snapshot_stride, pixel_stride};
    return from_block(&block, true, mask, options, ensemble);
}

gkl_status_t gkl_ensemble_copy(const void *data, gkl_type_t type, int64_t snapshots, int64_t pixels,
                               int64_t snapshot_stride, int64_t pixel_stride, const gkl_mask_t *mask,
                               const gkl_options_t *options, gkl_ensemble_t **ensemble)
{
    const gk_view_t block = {.data = data, type, snapshots, pixels, snapshot_stride, pixel_stride};
    return from_block(&block, false, mask, options, ensemble);
}

/* On the calling thread, which allocates nothing. */
static gkl_status_t scan_alone(gkl_ensemble_t *ensemble, int64_t first, int64_t count)
{
    gk_work_t work = gk_work_begin(nullptr, nullptr);
    work.wanted_threads = 1;
    return gk_work_end(&work, gk_ensemble_scan(&work, ensemble, first, count));
}

gkl_status_t gkl_ensemble_append(gkl_ensemble_t *ensemble, const void *snapshot, const uint8_t *observed)
{
    GK_REQUIRE(ensemble);
    if (ensemble->view.pixels > 0)
        GK_REQUIRE(snapshot);
    if (ensemble->borrowed || ensemble->times)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "cannot append to an ensemble that %s",
                       ensemble->borrowed ? "borrows its data" : "has times");
    GK_TRY(gk_ensemble_check_unfitted(ensemble));
    const int64_t next = ensemble->view.snapshots;
    if (next == ensemble->capacity)
        GK_TRY(reserve(ensemble, next + next / 2 + 4));
    allow(ensemble, next, nullptr, observed);
    copy_in(ensemble, next, snapshot, 0, 1);
    GK_TRY(scan_alone(ensemble, next, 1));
    ensemble->view.snapshots++;
    return GKL_OK;
}

gkl_status_t gkl_ensemble_rebind(gkl_ensemble_t *ensemble, const void *data, const uint8_t *observed)
{
    GK_REQUIRE(ensemble);
    if (!ensemble->borrowed)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "only an ensemble that borrows its data can be rebound");
    gk_view_t *view = &ensemble->view;
    memset(ensemble->sea, 0, (size_t)view->mask.stride * sizeof(uint64_t));
    ensemble->observed = 0;
    ensemble->largest = 0;
    ensemble->one_mask = true;
    gkl_status_t status = check_data(data, view->type, view->snapshots > 0 && view->pixels > 0);
    if (status == GKL_OK) {
        view->data = data;
        for (int64_t s = 0; s < view->snapshots; s++)
            allow(ensemble, s, nullptr, observed ? observed + s * view->pixels : nullptr);
        status = scan_alone(ensemble, 0, view->snapshots);
    }
    if (status != GKL_OK)
        memset(view->mask.words, 0, (size_t)(view->snapshots * view->mask.stride) * sizeof(uint64_t));
    return status;
}
