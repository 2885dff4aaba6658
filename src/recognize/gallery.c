/* Enrolling, removing and naming. */
#include "recognize/gallery.h"

#include <stdlib.h>

void gkl_gallery_free(gkl_gallery_t *gallery)
{
    if (!gallery)
        return;
    gkl_basis_free(gallery->basis);
    gk_arena_free(&gallery->probing.memory);
    gk_arena_free(&gallery->roll.memory);
    free(gallery);
}

gkl_status_t gk_gallery_deliver(gkl_status_t status, gkl_gallery_t **gallery)
{
    if (status != GKL_OK) {
        gkl_gallery_free(*gallery);
        *gallery = nullptr;
    }
    return status;
}

gkl_status_t gkl_gallery_create(const gkl_basis_t *basis, gkl_gallery_t **gallery)
{
    GK_REQUIRE(gallery);
    *gallery = nullptr;
    GK_TRY(gk_basis_check_whole(basis));
    gkl_gallery_t *made = *gallery = calloc(1, sizeof *made);
    if (!made)
        return GK_NO_MEMORY();
    made->basis = gk_basis_retain(basis);
    made->outside = -1;
    for (int distance = 0; distance < GK_DISTANCES; distance++)
        made->known[distance] = -1;
    gk_work_t work = gk_work_begin(nullptr, nullptr);
    gkl_status_t status = gk_work_end(&work, gk_probing(&work, basis, &made->probing));
    if (status == GKL_OK)
        status = gk_roll_reserve(&made->roll, 0, basis->modes.columns);
    return gk_gallery_deliver(status, gallery);
}

gkl_status_t gk_roll_reserve(gk_roll_t *roll, int64_t count, int64_t modes)
{
    gk_arena_t *memory = &roll->memory;
    roll->count = count;
    roll->labels = GK_NEW(memory, int64_t, count);
    roll->coefficients = gk_matrix(memory, count, modes);
    roll->traits = GK_NEW(memory, gk_traits_t, count);
    roll->distinct = GK_NEW(memory, int64_t, count);
    roll->places = GK_NEW(memory, int64_t, count);
    roll->names = GK_ZEROS(memory, const char *, count);
    roll->within = GK_ZEROS(memory, double, gk_packed(modes));
    return gk_arena_check(memory);
}

static int rising(const void *first, const void *second)
{
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

/* Negative if the label is not enrolled. */
static int64_t place_of(const gk_roll_t *roll, int64_t label)
{
    const int64_t *found = bsearch(&label, roll->distinct, (size_t)roll->label_count, sizeof label, rising);
    return found ? found - roll->distinct : -1;
}

void gk_roll_index(gk_roll_t *roll)
{
    memcpy(roll->distinct, roll->labels, (size_t)roll->count * sizeof(int64_t));
    qsort(roll->distinct, (size_t)roll->count, sizeof(int64_t), rising);
    roll->label_count = 0;
    for (int64_t j = 0; j < roll->count; j++)
        if (j == 0 || roll->distinct[j] != roll->distinct[roll->label_count - 1])
            roll->distinct[roll->label_count++] = roll->distinct[j];
    for (int64_t j = 0; j < roll->count; j++)
        roll->places[j] = place_of(roll, roll->labels[j]);
}

static gkl_status_t give_name(gk_roll_t *roll, int64_t place, const char *name)
{
    const int64_t mark = roll->memory.used;
    const char *copy = GK_CLONE(&roll->memory, char, name, (int64_t)strlen(name) + 1);
    const gkl_status_t status = gk_arena_check(&roll->memory);
    if (status == GKL_OK)
        roll->names[place] = copy;
    else
        gk_arena_release(&roll->memory, mark);
    return status;
}

/* Starts a roll with the old one's snapshots, less those at `dropped`, and room for `added` more. */
static gkl_status_t carry_over(const gk_roll_t *old, int64_t dropped, int64_t added, gk_roll_t *roll)
{
    const int64_t modes = old->coefficients.columns;
    int64_t kept = 0;
    GK_TRY(gk_roll_reserve(roll, old->count + added, modes));
    for (int64_t j = 0; j < old->count; j++) {
        if (old->places[j] == dropped)
            continue;
        roll->labels[kept] = old->labels[j];
        roll->traits[kept] = old->traits[j];
        gk_copy(gk_row(roll->coefficients, kept++), gk_row(old->coefficients, j), modes);
    }
    roll->count = kept + added;
    return GKL_OK;
}

/* Completes a roll, and if all went well swaps it with the gallery's. Frees whichever is left over. */
static gkl_status_t commit(gk_work_t *work, gkl_status_t status, gkl_gallery_t *gallery, gk_roll_t *roll)
{
    const gk_roll_t old = gallery->roll;
    if (status == GKL_OK)
        gk_roll_index(roll);
    for (int64_t place = 0; status == GKL_OK && place < old.label_count; place++)
        if (old.names[place] && place_of(roll, old.distinct[place]) >= 0)
            status = give_name(roll, place_of(roll, old.distinct[place]), old.names[place]);
    if (status == GKL_OK)
        status = gk_calibrate(work, gallery, roll);
    if (status == GKL_OK)
        status = gk_step(work, 1);
    if (status == GKL_OK) {
        gallery->roll = *roll;
        *roll = old;
    }
    gk_arena_free(&roll->memory);
    return gk_work_end(work, status);
}

typedef struct {
    gk_roll_t *roll;
    int64_t first;
    const int64_t *labels;
} enrolment_t;

static gkl_status_t enrol(gk_work_t *, void *context, const gk_probe_t *probe, void **)
{
    const enrolment_t *e = context;
    const int64_t at = e->first + probe->snapshot;
    e->roll->labels[at] = e->labels[probe->snapshot];
    e->roll->traits[at] = probe->traits;
    gk_copy(gk_row(e->roll->coefficients, at), probe->coefficients, e->roll->coefficients.columns);
    return GKL_OK;
}

gkl_status_t gkl_gallery_enroll(gkl_gallery_t *gallery, const gkl_ensemble_t *ensemble, const int64_t *labels,
                                const gkl_options_t *options)
{
    GK_REQUIRE(gallery);
    GK_REQUIRE(ensemble);
    GK_REQUIRE(labels);
    gk_roll_t roll = {};
    gk_work_t work = gk_work_begin(options, nullptr);
    gkl_status_t status = carry_over(&gallery->roll, -1, ensemble->view.snapshots, &roll);
    if (status == GKL_OK)
        status = gk_each_probe(&work, gallery, ensemble, enrol,
                               &(enrolment_t){&roll, gallery->roll.count, labels});
    return commit(&work, status, gallery, &roll);
}

static gkl_status_t find(const gkl_gallery_t *gallery, int64_t label, int64_t *place)
{
    GK_REQUIRE(gallery);
    *place = place_of(&gallery->roll, label);
    return *place < 0 ? GK_FAIL(GKL_ERROR_ARGUMENT, "label %" PRId64 " is not enrolled", label) : GKL_OK;
}

gkl_status_t gkl_gallery_remove(gkl_gallery_t *gallery, int64_t label)
{
    int64_t place = 0;
    GK_TRY(find(gallery, label, &place));
    gk_roll_t roll = {};
    gk_work_t work = gk_work_begin(nullptr, nullptr);
    return commit(&work, carry_over(&gallery->roll, place, 0, &roll), gallery, &roll);
}

gkl_status_t gkl_gallery_set_name(gkl_gallery_t *gallery, int64_t label, const char *name)
{
    int64_t place = 0;
    GK_TRY(find(gallery, label, &place));
    GK_REQUIRE(name);
    return give_name(&gallery->roll, place, name);
}

gkl_status_t gkl_gallery_name(const gkl_gallery_t *gallery, int64_t label, const char **name)
{
    int64_t place = 0;
    GK_TRY(find(gallery, label, &place));
    GK_REQUIRE(name);
    *name = gallery->roll.names[place];
    return GKL_OK;
}

gkl_status_t gkl_gallery_contents(const gkl_gallery_t *gallery, int64_t *snapshots, int64_t *labels,
                                  const gkl_basis_t **basis)
{
    GK_REQUIRE(gallery);
    GK_OUTPUT(snapshots, gallery->roll.count);
    GK_OUTPUT(labels, gallery->roll.label_count);
    GK_OUTPUT(basis, gallery->basis);
    return GKL_OK;
}

gkl_status_t gkl_gallery_labels(const gkl_gallery_t *gallery, int64_t *labels)
{
    GK_REQUIRE(gallery);
    GK_REQUIRE(labels);
    memcpy(labels, gallery->roll.labels, (size_t)gallery->roll.count * sizeof *labels);
    return GKL_OK;
}
