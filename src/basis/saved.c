/* Saving and loading a basis. docs/format.md lists the fields. */
#include "basis/basis.h"

#include <float.h>
#include <math.h>

enum {
    HAS_WEIGHTS = 1,
    HAS_EIGENVALUES = 2,
    HAS_SPREAD = 4,
    HAS_REFINEMENTS = 8,
    HAS_FAMILIAR = 16,
    HAS_FENCES = 32,
    ALL_PARTS = 63
};
enum { VARIABLE_WORDS = 12, REFINEMENT_WORDS = 803 };

static_assert(sizeof(gk_variable_t) == VARIABLE_WORDS * sizeof(double),
              "a change needs a new format version");
static_assert(sizeof(gk_refinement_t) == REFINEMENT_WORDS * sizeof(double),
              "a change needs a new format version");

static const int64_t most = INT64_C(1) << 48;

static void transfer_fields(gk_archive_t *archive, gkl_basis_t *b)
{
    int64_t parts = (b->weights ? HAS_WEIGHTS : 0) | (b->deviations ? HAS_EIGENVALUES : 0) |
                    (b->spread ? HAS_SPREAD : 0) | (b->refinements ? HAS_REFINEMENTS : 0) |
                    (b->familiar ? HAS_FAMILIAR : 0) | (b->fence_gains ? HAS_FENCES : 0);
    gk_transfer_count(archive, &b->total_pixels, 1, most);
    gk_transfer_count(archive, &b->first_pixel, 0, b->total_pixels);
    gk_transfer_count(archive, &b->pixels, 0, b->total_pixels - b->first_pixel);
    gk_transfer_count(archive, &b->sea_count, 1, b->total_pixels);
    gk_transfer_count(archive, &b->modes.columns, 0, gk_min(b->total_pixels, INT32_MAX));
    gk_transfer_count(archive, &b->snapshots, 0, most);
    gk_transfer_count(archive, &b->rank, 0, most);
    gk_transfer_count(archive, &b->layout.count, 1, b->total_pixels);
    gk_transfer_count(archive, &b->block_count, 0, b->sea_count);
    gk_transfer_count(archive, &parts, 0, ALL_PARTS);
    double *reals[] = {&b->total_deviation, &b->noise,     &b->noise_gain, &b->unit,
                       &b->time_step,       &b->time_reach};
    for (size_t j = 0; j < sizeof reals / sizeof *reals; j++)
        gk_transfer(archive, reals[j], 1);

    const char *note = gk_transfer_text(archive, &b->memory, b->note);
    if (archive->reading)
        b->note = note;

    const int64_t pixels = b->pixels, modes = b->modes.columns, variables = b->layout.count;
    const struct {
        void *array; /* the address of a pointer */
        int64_t rows, columns, stride;
        bool present;
    } arrays[] = {
        {&b->layout.variables, variables, VARIABLE_WORDS, 0, true},
        {&b->sea, 1, gk_words(pixels), 0, true},
        {&b->mean, 1, pixels, 0, true},
        {&b->precision, 1, pixels, 0, true},
        {&b->modes.values, pixels, modes, gk_padded(modes), true},
        {&b->whole, 1, gk_packed(modes), 0, true},
        {&b->reach, 1, modes, 0, true},
        {&b->prior, 1, modes, 0, true},
        {&b->blur, 1, modes, 0, true},
        {&b->weights, 1, pixels, 0, parts & HAS_WEIGHTS},
        {&b->deviations, 1, modes, 0, parts & HAS_EIGENVALUES},
        {&b->spread, 1, pixels, 0, parts & HAS_SPREAD},
        {&b->blocks, 1, pixels, 0, b->block_count > 0},
        {&b->refinements, variables, REFINEMENT_WORDS, 0, parts & HAS_REFINEMENTS},
        {&b->familiar, 1, b->snapshots, 0, parts & HAS_FAMILIAR},
        {&b->fence_gains, 1, pixels, 0, parts & HAS_FENCES},
    };
    for (size_t j = 0; j < sizeof arrays / sizeof *arrays; j++) {
        void *rows = nullptr;
        if (!arrays[j].present)
            continue;
        memcpy((void *)&rows, arrays[j].array, sizeof rows);
        rows = gk_transfer_rows(archive, &b->memory, rows, arrays[j].rows, arrays[j].columns,
                                arrays[j].stride ? arrays[j].stride : arrays[j].columns);
        if (archive->reading)
            memcpy(arrays[j].array, (const void *)&rows, sizeof rows);
    }
}

static bool all_from(const double *values, int64_t count, double lowest)
{
    bool fine = true;
    for (int64_t j = 0; values && j < count; j++)
        fine &= values[j] >= lowest && values[j] < INFINITY;
    return fine;
}

/* A checksum catches accidents. This catches the rest, so that no file can lead a later call astray. */
static bool makes_sense(const gkl_basis_t *b)
{
    const int64_t pixels = b->pixels, modes = b->modes.columns;
    const double reals[] = {b->total_deviation, b->noise, b->unit, b->time_step, b->time_reach},
                 any = -DBL_MAX;
    bool fine =
        all_from(reals, 5, 0) && all_from(&b->noise_gain, 1, DBL_MIN) && all_from(b->mean, pixels, any) &&
        all_from(b->precision, pixels, 0) && all_from(b->modes.values, pixels * b->modes.stride, any) &&
        all_from(b->whole, gk_packed(modes), any) && all_from(b->reach, modes, 0) &&
        all_from(b->prior, modes, b->deviations ? DBL_TRUE_MIN : 0) && all_from(b->blur, modes, 0) &&
        all_from(b->weights, pixels, DBL_TRUE_MIN) && all_from(b->deviations, modes, DBL_TRUE_MIN) &&
        all_from(b->spread, pixels, 0) && all_from(b->fence_gains, pixels, 0) &&
        all_from((const double *)b->refinements, b->layout.count * REFINEMENT_WORDS, any) &&
        (!b->refinements || (b->unit > 0 && b->spread && b->deviations)) &&
        (pixels % 64 == 0 || b->sea[pixels / 64] >> pixels % 64 == 0) &&
        (pixels < b->total_pixels || gk_count_common(b->sea, b->sea, gk_words(pixels)) == b->sea_count);
    for (int64_t i = 0; i < pixels; i++)
        fine = fine && (!b->blocks || (b->blocks[i] >= 0 && b->blocks[i] < b->block_count)) &&
               (gk_bit(b->sea, i) || b->precision[i] == 0);
    int64_t next = 0;
    for (const gk_variable_t *v = b->layout.variables; fine && v < b->layout.variables + b->layout.count;
         v++) {
        fine = v->first == next && v->pixels >= 0 && v->pixels <= most && next <= most &&
               gk_variable_check(v) == GKL_OK;
        next += fine ? v->pixels : 0;
    }
    return fine && next == b->total_pixels;
}

static gkl_status_t transfer_basis(gk_archive_t *archive, gkl_basis_t *b)
{
    transfer_fields(archive, b);
    if (!archive->reading)
        return GKL_OK;
    b->modes.stride = gk_padded(b->modes.columns);
    archive->damaged = archive->damaged || !makes_sense(b);
    if (!archive->damaged)
        b->logs = gk_layout_logs(&b->layout, b->first_pixel, b->pixels, &b->memory);
    return gk_arena_check(&b->memory);
}

gkl_status_t gk_basis_fields(gk_archive_t *archive, void *basis)
{
    gkl_basis_t *b = basis;
    int64_t has_filler = b->filler != nullptr;
    GK_TRY(transfer_basis(archive, b));
    gk_transfer_count(archive, &has_filler, 0, 1);
    if (!has_filler)
        return GKL_OK;
    if (archive->reading)
        GK_TRY(gk_basis_blank(&b->filler));
    GK_TRY(transfer_basis(archive, b->filler));
    const gkl_basis_t *f = b->filler;
    archive->damaged = archive->damaged || f->pixels != b->pixels || f->total_pixels != b->total_pixels ||
                       f->layout.count != b->layout.count || !f->refinements || !f->deviations;
    return GKL_OK;
}

static gk_saved_t saved(const gkl_basis_t *basis)
{
    return (gk_saved_t){GK_KIND_BASIS, gk_basis_fields, (void *)basis};
}

gkl_status_t gkl_basis_save(const gkl_basis_t *basis, const char *path)
{
    GK_REQUIRE(basis);
    return gk_save(saved(basis), path);
}

gkl_status_t gkl_basis_to_bytes(const gkl_basis_t *basis, void *buffer, int64_t capacity, int64_t *size)
{
    GK_REQUIRE(basis);
    return gk_to_bytes(saved(basis), buffer, capacity, size);
}

gkl_status_t gkl_basis_load(const char *path, gkl_basis_t **basis)
{
    GK_REQUIRE(basis);
    GK_TRY(gk_basis_blank(basis));
    return gk_basis_deliver(gk_load(saved(*basis), path), basis);
}

gkl_status_t gkl_basis_from_bytes(const void *buffer, int64_t size, gkl_basis_t **basis)
{
    GK_REQUIRE(basis);
    GK_TRY(gk_basis_blank(basis));
    return gk_basis_deliver(gk_from_bytes(saved(*basis), buffer, size), basis);
}
