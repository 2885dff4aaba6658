/* Saving and loading a gallery. docs/format.md lists the fields. */
#include "recognize/gallery.h"

#include <math.h>
#include <stdlib.h>

enum { TRAIT_WORDS = 5 };
static_assert(sizeof(gk_traits_t) == TRAIT_WORDS * sizeof(double), "a change needs a new format version");

static gkl_status_t fields(gk_archive_t *archive, void *object)
{
    gkl_gallery_t *gallery = object;
    gk_roll_t *roll = &gallery->roll;
    GK_TRY(gk_basis_fields(archive, gallery->basis));
    const int64_t modes = gallery->basis->modes.columns;
    gk_transfer(archive, gallery->known, GK_DISTANCES);
    gk_transfer(archive, &gallery->outside, 1);
    gk_transfer_count(archive, &roll->count, 0, (archive->end - archive->at) / 8 / (modes + 1 + TRAIT_WORDS));
    if (archive->reading && !archive->damaged)
        GK_TRY(gk_roll_reserve(roll, roll->count, modes));
    gk_transfer(archive, roll->labels, roll->count);
    gk_transfer(archive, roll->traits, roll->count * TRAIT_WORDS);
    for (int64_t j = 0; j < roll->count && !archive->damaged; j++) {
        const gk_traits_t *traits = roll->traits + j;
        double *coefficients = gk_row(roll->coefficients, j);
        gk_transfer(archive, coefficients, modes);
        archive->damaged |= !isfinite(gk_dot(coefficients, coefficients, modes) + traits->residual +
                                      traits->contrast + traits->detail);
    }
    if (archive->reading && !archive->damaged)
        gk_roll_index(roll);
    for (int64_t place = 0; place < roll->label_count; place++) {
        const char *name = gk_transfer_text(archive, &roll->memory, roll->names[place]);
        if (archive->reading)
            roll->names[place] = name;
    }
    return gk_arena_check(&roll->memory);
}

static gk_saved_t saved(const gkl_gallery_t *gallery)
{
    return (gk_saved_t){GK_KIND_GALLERY, fields, (void *)gallery};
}

gkl_status_t gkl_gallery_save(const gkl_gallery_t *gallery, const char *path)
{
    GK_REQUIRE(gallery);
    return gk_save(saved(gallery), path);
}

gkl_status_t gkl_gallery_to_bytes(const gkl_gallery_t *gallery, void *buffer, int64_t capacity, int64_t *size)
{
    GK_REQUIRE(gallery);
    return gk_to_bytes(saved(gallery), buffer, capacity, size);
}

static gkl_status_t restore(gk_work_t *work, const char *path, const void *buffer, int64_t size,
                            gkl_gallery_t *gallery)
{
    GK_TRY(gk_basis_blank(&gallery->basis));
    GK_TRY(path ? gk_load(saved(gallery), path) : gk_from_bytes(saved(gallery), buffer, size));
    GK_TRY(gk_basis_check_whole(gallery->basis));
    GK_TRY(gk_probing(work, gallery->basis, &gallery->probing));
    return gk_calibrate(work, gallery, &gallery->roll);
}

static gkl_status_t load(const char *path, const void *buffer, int64_t size, gkl_gallery_t **gallery)
{
    GK_REQUIRE(gallery);
    *gallery = calloc(1, sizeof **gallery);
    if (!*gallery)
        return GK_NO_MEMORY();
    gk_work_t work = gk_work_begin(nullptr, nullptr);
    return gk_gallery_deliver(gk_work_end(&work, restore(&work, path, buffer, size, *gallery)), gallery);
}

gkl_status_t gkl_gallery_load(const char *path, gkl_gallery_t **gallery)
{
    GK_OUTPUT(gallery, nullptr);
    GK_REQUIRE(path);
    return load(path, nullptr, 0, gallery);
}

gkl_status_t gkl_gallery_from_bytes(const void *buffer, int64_t size, gkl_gallery_t **gallery)
{
    return load(nullptr, buffer, size, gallery);
}
