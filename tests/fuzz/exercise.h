/* Reads everything that a handle offers, and aborts where a promise of the header is broken. */
#ifndef FUZZ_EXERCISE_H
#define FUZZ_EXERCISE_H

#include <gappykl/gappykl.h>

#include <stddef.h>

enum { MOST_SNAPSHOTS = 24, MOST_PIXELS = 256 };

/* `data` is what was fitted, if its observations are to be checked, or NULL. */
void exercise_fit(gkl_fit_t *fit, int64_t snapshots, int64_t pixels, const double *data);
void exercise_basis(const gkl_basis_t *basis, const gkl_options_t *options);
void exercise_gallery(gkl_gallery_t *gallery, const gkl_options_t *options);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#endif
