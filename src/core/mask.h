#ifndef GK_CORE_MASK_H
#define GK_CORE_MASK_H

#include "core/bits.h"

struct gkl_mask {
    int64_t snapshots, pixels;
    gk_bits_t bits;
};

/* Makes a mask with no bit set. */
gkl_status_t gk_mask_empty(int64_t snapshots, int64_t pixels, gkl_mask_t **mask);
gkl_status_t gk_mask_from_bits(gk_bits_t bits, int64_t snapshots, int64_t pixels, gkl_mask_t **mask);

/* The mask's rows for each of `snapshots` snapshots of `pixels`, or an error that names `role`. */
gkl_status_t gk_mask_spread(const gkl_mask_t *mask, const char *role, int64_t snapshots, int64_t pixels,
                            gk_bits_t *bits);

#endif
