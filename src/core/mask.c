#include "core/mask.h"

#include <stdlib.h>

gkl_status_t gk_mask_empty(int64_t snapshots, int64_t pixels, gkl_mask_t **mask)
{
    GK_TRY(gk_check_block(snapshots, pixels, 0, 0));
    const int64_t stride = gk_words(pixels);
    gkl_mask_t *made = calloc(1, sizeof *made + (size_t)(snapshots * stride) * sizeof(uint64_t));
    if (!made)
        return GK_NO_MEMORY();
    *made = (gkl_mask_t){snapshots, pixels, {(uint64_t *)(made + 1), stride}};
    *mask = made;
    return GKL_OK;
}

gkl_status_t gk_mask_from_bits(gk_bits_t bits, int64_t snapshots, int64_t pixels, gkl_mask_t **mask)
{
    GK_TRY(gk_mask_empty(snapshots, pixels, mask));
    for (int64_t s = 0; s < snapshots; s++)
        memcpy(gk_bits_row((*mask)->bits, s), gk_bits_row(bits, s),
               (size_t)gk_words(pixels) * sizeof(uint64_t));
    return GKL_OK;
}

gkl_status_t gk_mask_spread(const gkl_mask_t *mask, const char *role, int64_t snapshots, int64_t pixels,
                            gk_bits_t *bits)
{
    if (mask->pixels != pixels || (mask->snapshots != snapshots && mask->snapshots != 1))
        return GK_FAIL(GKL_ERROR_SIZE,
                       "the %s is %" PRId64 " x %" PRId64 ", but the data has %" PRId64
                       " snapshots of %" PRId64 " pixels",
                       role, mask->snapshots, mask->pixels, snapshots, pixels);
    *bits = (gk_bits_t){mask->bits.words, mask->snapshots == 1 ? 0 : mask->bits.stride};
    return GKL_OK;
}

gkl_status_t gkl_mask_create(const uint8_t *observed, int64_t snapshots, int64_t pixels,
                             int64_t snapshot_stride, int64_t pixel_stride, gkl_mask_t **mask)
{
    GK_REQUIRE(mask);
    *mask = nullptr;
    if (pixels != 0)
        GK_REQUIRE(observed);
    GK_TRY(gk_check_block(snapshots, pixels, snapshot_stride, pixel_stride));
    GK_TRY(gk_mask_empty(snapshots, pixels, mask));
    for (int64_t s = 0; s < snapshots && pixels > 0; s++)
        gk_pack_bytes(observed + s * snapshot_stride, pixels, pixel_stride, gk_bits_row((*mask)->bits, s));
    return GKL_OK;
}

gkl_status_t gkl_mask_read(const gkl_mask_t *mask, int64_t first, int64_t count, uint8_t *observed)
{
    GK_REQUIRE(mask);
    GK_REQUIRE(observed);
    GK_TRY(gk_check_range(first, count, mask->snapshots));
    for (int64_t s = first; s < first + count; s++)
        for (int64_t i = 0; i < mask->pixels; i++)
            *observed++ = gk_bit(gk_bits_row(mask->bits, s), i);
    return GKL_OK;
}

void gkl_mask_free(gkl_mask_t *mask)
{
    free(mask);
}
