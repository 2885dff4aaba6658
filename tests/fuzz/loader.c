/* Loads arbitrary bytes, with their size and checksum made right so that the fields are reached, and uses
 * whatever is accepted. */
#include "exercise.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { WORD = 8, SIZE_AT = 3 * WORD };

static void put_word(uint8_t *at, uint64_t word)
{
    for (int byte = 0; byte < WORD; byte++)
        at[byte] = (uint8_t)(word >> 8 * byte);
}

static void load(const uint8_t *bytes, size_t size)
{
    gkl_basis_t *basis = nullptr;
    gkl_gallery_t *gallery = nullptr;
    if (gkl_basis_from_bytes(bytes, (int64_t)size, &basis) == GKL_OK)
        exercise_basis(basis, nullptr);
    if (gkl_gallery_from_bytes(bytes, (int64_t)size, &gallery) == GKL_OK)
        exercise_gallery(gallery, nullptr);
    gkl_basis_free(basis);
    gkl_gallery_free(gallery);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size % WORD || size < SIZE_AT + 2 * WORD) {
        load(bytes, size);
        return 0;
    }
    uint8_t *sealed = memcpy(malloc(size), bytes, size);
    put_word(sealed + SIZE_AT, size);
    put_word(sealed + size - WORD, crc32(0, sealed, (uInt)(size - WORD)));
    load(sealed, size);
    free(sealed);
    return 0;
}
