/* Saved bases and galleries. The files in saved/ were written by format version 1 and must always open; with
 * them are the answers that they gave. */
#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    unsigned char *bytes;
    int64_t size;
} blob_t;

static blob_t bytes_of(const gkl_basis_t *basis)
{
    blob_t blob = {};
    OK(gkl_basis_to_bytes(basis, nullptr, 0, &blob.size));
    blob.bytes = ROOM(unsigned char, blob.size + 8);
    REFUSED(gkl_basis_to_bytes(basis, blob.bytes, blob.size - 1, &blob.size), GKL_ERROR_SIZE, "needed");
    OK(gkl_basis_to_bytes(basis, blob.bytes, blob.size, &blob.size));
    return blob;
}

static blob_t read_file(const char *path)
{
    enum { MOST = 1 << 16 };
    blob_t blob = {ROOM(unsigned char, MOST), 0};
    FILE *file = fopen(path, "rb");
    if (!file)
        FAIL("cannot open %s", path);
    blob.size = (int64_t)fread(blob.bytes, 1, MOST, file);
    assert_int_equal(fclose(file), 0);
    return blob;
}

TEST(a_loaded_basis_gives_the_same_bits)
{
    const table_t truth = affine(waves(30, 14, 15), 1, 9), gappy = with_clouds(truth, 14, 0.3);
    gkl_ensemble_t *ensemble = as_series(gappy, 14);
    OK(gkl_ensemble_set_log(ensemble, 0, 1));
    OK(gkl_ensemble_set_weights(ensemble, truth.at));
    OK(gkl_ensemble_set_note(ensemble, "chlorophyll"));
    const gkl_basis_t *bases[] = {learnt(ensemble, nullptr).basis, decomposed(wrapped(truth), nullptr)};
    for (int j = 0; j < 2; j++) {
        const blob_t blob = bytes_of(bases[j]);
        gkl_basis_t *loaded = nullptr;
        const char *note = nullptr;
        OK(gkl_basis_from_bytes(blob.bytes, blob.size, &loaded));
        KEEP(basis, loaded);
        const result_t before = refitted(bases[j], ensemble, nullptr),
                       after = refitted(loaded, ensemble, nullptr);
        BELOW(distance(before.filled, after.filled) + distance(before.errors, after.errors), 0);
        assert_memory_equal(bytes_of(loaded).bytes, blob.bytes, blob.size);
        OK(gkl_basis_note(loaded, &note));
        assert_string_equal(note, j ? "" : "chlorophyll");
    }
}

TEST(every_cut_and_every_flipped_bit_is_refused)
{
    const blob_t blob = bytes_of(decomposed(wrapped(low_rank(4, 5, 2, 1, 0)), nullptr));
    gkl_basis_t *basis = nullptr;
    for (int64_t size = 0; size < blob.size; size++)
        REFUSED(gkl_basis_from_bytes(blob.bytes, size, &basis), GKL_ERROR_FORMAT, "truncated");
    REFUSED(gkl_basis_from_bytes(blob.bytes, blob.size + 8, &basis), GKL_ERROR_FORMAT, "damaged");
    for (int64_t bit = 0; bit < 8 * blob.size; bit++) {
        blob.bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
        REFUSED(gkl_basis_from_bytes(blob.bytes, blob.size, &basis), GKL_ERROR_FORMAT,
                bit < 64     ? "not a saved"
                : bit == 65  ? "newer"
                : bit >= 256 ? "damaged"
                             : "");
        blob.bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
    }
    gkl_gallery_t *gallery = nullptr;
    REFUSED(gkl_gallery_from_bytes(blob.bytes, blob.size, &gallery), GKL_ERROR_FORMAT, "not a gallery");
    REFUSED(gkl_basis_load("/no/such/file", &basis), GKL_ERROR_IO, "/no/such/file");
}

TEST(a_failed_write_leaves_the_old_file_and_nothing_else)
{
    char folder[] = "saved-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/basis.gkl", folder);
    const gkl_basis_t *small = decomposed(wrapped(low_rank(4, 5, 2, 1, 0)), nullptr),
                      *large = decomposed(wrapped(low_rank(9, 500, 8, 1, 0)), nullptr);
    OK(gkl_basis_save(small, path));
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, limit.rlim_max});
    const gkl_status_t status = gkl_basis_save(large, path);
    setrlimit(RLIMIT_FSIZE, &limit);
    REFUSED(status, GKL_ERROR_IO, path);
    assert_memory_equal(read_file(path).bytes, bytes_of(small).bytes, bytes_of(small).size);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
}

TEST(files_of_version_1_open_whole)
{
    enum { S = 4, T = 120 };
    gkl_basis_t *basis = nullptr;
    gkl_gallery_t *gallery = nullptr;
    OK(gkl_basis_load(SAVED_FOLDER "/basis_v1.gkl", &basis));
    OK(gkl_gallery_load(SAVED_FOLDER "/gallery_v1.gkl", &gallery));
    KEEP(basis, basis);
    KEEP(gallery, gallery);
    const table_t answers = zeros(3 * S, T); /* gappy snapshots, their fill, and its errors */
    char *next = (char *)read_file(SAVED_FOLDER "/answers_v1.txt").bytes;
    EACH_CELL (j, answers)
        answers.at[j] = strtod(next, &next);
    gkl_ensemble_t *ensemble = as_series(rows_of(answers, 0, S), 0);
    const result_t r = refitted(basis, ensemble, nullptr);
    BELOW(distance(r.filled, rows_of(answers, S, S)), 1e-5);
    BELOW(distance(r.errors, rows_of(answers, 2 * S, S)), 1e-5);
    int64_t labels[S];
    const char *name = nullptr;
    OK(gkl_gallery_query(gallery, ensemble, 1, nullptr, labels, nullptr, nullptr, nullptr));
    for (int s = 0; s < S; s++) {
        OK(gkl_gallery_name(gallery, labels[s], &name));
        assert_string_equal(name, ((const char *[]){"north", "east", "south", "west"})[s]);
    }
}

RUN(CASE(a_loaded_basis_gives_the_same_bits), CASE(every_cut_and_every_flipped_bit_is_refused),
    CASE(a_failed_write_leaves_the_old_file_and_nothing_else), CASE(files_of_version_1_open_whole))
