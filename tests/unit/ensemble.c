/* Options, masks and ensembles. */
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

static table_t eigenvalues_of(gkl_ensemble_t *ensemble)
{
    KEEP(ensemble, ensemble);
    return array_of(decomposed(ensemble, nullptr), GKL_ARRAY_EIGENVALUES);
}

TEST(options_refuse_what_they_do_not_know)
{
    gkl_options_t *options = OPTIONS(GKL_OPTION_MODES, 3);
    REFUSED(gkl_options_set_int(options, (gkl_option_t)gkl_option_count(), 1), GKL_ERROR_ARGUMENT,
            "no option");
    REFUSED(gkl_options_set_real(options, GKL_OPTION_MODES, 2), GKL_ERROR_ARGUMENT, "integer");
    REFUSED(gkl_options_set_real(options, GKL_OPTION_NOISE, -0.5), GKL_ERROR_ARGUMENT, "noise");
    REFUSED(gkl_options_set_real(options, GKL_OPTION_VARIANCE, NAN), GKL_ERROR_ARGUMENT, "variance");
    REFUSED(gkl_options_set_int(nullptr, GKL_OPTION_MODES, 1), GKL_ERROR_ARGUMENT, "options");
    for (int key = 0; key < gkl_option_count(); key++) {
        const char *name = nullptr;
        double initial = 0, lowest = 0;
        OK(gkl_option_describe((gkl_option_t)key, &name, nullptr, nullptr, &initial, &lowest, nullptr));
        OK(gkl_options_set_int(options, (gkl_option_t)key, (int64_t)initial));
        REFUSED(gkl_options_set_int(options, (gkl_option_t)key, (int64_t)lowest - 1), GKL_ERROR_ARGUMENT,
                name);
    }
}

TEST(types_orders_copies_and_appends_agree)
{
    enum { S = 11, T = 200 };
    const table_t data = zeros(S, T);
    float *floats = ROOM(float, S *T);
    uint8_t *bytes = ROOM(uint8_t, S *T);
    EACH_CELL (j, data)
        data.at[j] = floats[j] = bytes[j] = (uint8_t)(256 * uniform());
    const table_t expected = array_of(decomposed(wrapped(data), nullptr), GKL_ARRAY_EIGENVALUES),
                  scratch = copy_of(data);
    gkl_ensemble_t *e[6];
    OK(gkl_ensemble_wrap(floats, GKL_FLOAT32, S, T, T, 1, nullptr, nullptr, e));
    OK(gkl_ensemble_wrap(bytes, GKL_UINT8, S, T, T, 1, nullptr, nullptr, e + 1));
    OK(gkl_ensemble_wrap(transposed(data).at, GKL_FLOAT64, S, T, 1, S, nullptr, nullptr, e + 2));
    OK(gkl_ensemble_wrap(data.at + S * T - 1, GKL_FLOAT64, S, T, -T, -1, nullptr, nullptr, e + 3));
    OK(gkl_ensemble_copy(scratch.at, GKL_FLOAT64, S, T, T, 1, nullptr, nullptr, e + 4));
    EACH_CELL (j, scratch)
        scratch.at[j] = INFINITY;
    OK(gkl_ensemble_create(GKL_FLOAT64, T, e + 5));
    for (int s = 0; s < S; s++) {
        OK(gkl_ensemble_append(e[5], &AT(data, s, 0), nullptr));
        REFUSED(gkl_ensemble_append(e[5], scratch.at, nullptr), GKL_ERROR_DATA, "pixel 0 is infinite");
    }
    for (int j = 0; j < 6; j++)
        BELOW(distance(eigenvalues_of(e[j]), expected), 1e-12 * expected.at[0]);
}

TEST(a_masked_cell_is_never_read)
{
    /* Each snapshot is a page, and ten pixels that lie on a page which cannot be read. */
    const int64_t page = sysconf(_SC_PAGESIZE), open = page / 8 - 3, pixels = open + 10;
    char *pages =
        mmap(nullptr, (size_t)(12 * page), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    double *data = (double *)pages + 3;
    uint8_t *observed = memset(ROOM(uint8_t, pixels), 1, (size_t)open);
    for (int s = 0; s < 6; s++) {
        for (int64_t i = 0; i < open; i++)
            data[s * page / 4 + i] = uniform() < 0.1 ? NAN : normal();
        assert_int_equal(mprotect(pages + (2 * s + 1) * page, (size_t)page, PROT_NONE), 0);
    }
    gkl_mask_t *mask = nullptr;
    gkl_ensemble_t *e[2];
    OK(gkl_mask_create(observed, 1, pixels, pixels, 1, &mask));
    OK(gkl_ensemble_wrap(data, GKL_FLOAT64, 6, pixels, page / 4, 1, mask, nullptr, e));
    OK(gkl_ensemble_copy(data, GKL_FLOAT64, 6, pixels, page / 4, 1, mask, nullptr, e + 1));
    KEEP(mask, mask);
    KEEP(ensemble, e[0]);
    KEEP(ensemble, e[1]);
    const result_t borrowed = learnt(e[0], nullptr);
    BELOW(distance(borrowed.filled, learnt(e[1], nullptr).filled), 0);
    assert_int_equal(value_of(borrowed.basis, GKL_BASIS_LAND), 10);
    assert_int_equal(munmap(pages, (size_t)(12 * page)), 0);
}

TEST(bad_blocks_are_refused_by_name)
{
    const table_t data = low_rank(4, 70, 2, 1, 0);
    gkl_ensemble_t *e = (gkl_ensemble_t *)&e;
    gkl_mask_t *mask = nullptr;
    REFUSED(gkl_ensemble_wrap(nullptr, GKL_FLOAT64, 4, 70, 70, 1, nullptr, nullptr, &e), GKL_ERROR_ARGUMENT,
            "'data'");
    assert_null(e);
    REFUSED(gkl_ensemble_wrap(data.at, GKL_FLOAT64, 4, 70, 70, 1, nullptr, nullptr, nullptr),
            GKL_ERROR_ARGUMENT, "'ensemble'");
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    REFUSED(gkl_ensemble_wrap(data.at, (gkl_type_t)7, 4, 70, 70, 1, nullptr, nullptr, &e), GKL_ERROR_ARGUMENT,
            "type 7");
    REFUSED(gkl_ensemble_wrap(data.at, GKL_FLOAT64, -4, 70, 70, 1, nullptr, nullptr, &e), GKL_ERROR_SIZE,
            "negative");
    REFUSED(gkl_ensemble_copy(data.at, GKL_FLOAT64, INT64_MAX, 70, 70, 1, nullptr, nullptr, &e),
            GKL_ERROR_SIZE, "overflow");
    REFUSED(gkl_ensemble_wrap(data.at, GKL_FLOAT64, 4, 70, INT64_MIN, 1, nullptr, nullptr, &e),
            GKL_ERROR_SIZE, "strides");
    OK(gkl_mask_random(3, 70, 0.5, 0, &mask));
    KEEP(mask, mask);
    REFUSED(gkl_ensemble_wrap(data.at, GKL_FLOAT64, 4, 70, 70, 1, mask, nullptr, &e), GKL_ERROR_SIZE,
            "mask is 3 x 70");
    AT(data, 2, 66) = -INFINITY;
    REFUSED(gkl_ensemble_wrap(data.at, GKL_FLOAT64, 4, 70, 70, 1, nullptr, nullptr, &e), GKL_ERROR_DATA,
            "snapshot 2, pixel 66");
}

TEST(bad_descriptions_are_refused_by_name)
{
    gkl_ensemble_t *e = wrapped(affine(low_rank(3, 6, 2, 1, 0), 1, -100));
    gkl_basis_t *basis = nullptr;
    REFUSED(gkl_ensemble_set_weights(e, (const double[]){1, 1, 0, 1, 1, 1}), GKL_ERROR_ARGUMENT, "pixel 2");
    REFUSED(gkl_ensemble_set_times(e, (const double[]){0, NAN, 2}), GKL_ERROR_ARGUMENT, "snapshot 1");
    REFUSED(gkl_ensemble_set_variables(e, 2, (const int64_t[]){2, 3}), GKL_ERROR_SIZE, "add up");
    REFUSED(gkl_ensemble_set_grid(e, 0, 2, (const int64_t[]){2, 4}, nullptr), GKL_ERROR_SIZE, "8 cells");
    REFUSED(gkl_ensemble_set_grid(e, 1, 1, (const int64_t[]){6}, nullptr), GKL_ERROR_ARGUMENT, "variable 1");
    REFUSED(gkl_ensemble_set_bounds(e, 0, 2, 1), GKL_ERROR_ARGUMENT, "bounds");
    REFUSED(gkl_ensemble_append(e, (const double[6]){}, nullptr), GKL_ERROR_ARGUMENT, "borrows");
    OK(gkl_ensemble_set_log(e, 0, 1));
    REFUSED(gkl_learn(e, nullptr, &basis, nullptr), GKL_ERROR_DATA, "no logarithm");
    REFUSED(gkl_learn(wrapped(with_gaps(zeros(3, 6), 1)), nullptr, &basis, nullptr), GKL_ERROR_DATA,
            "no observations");
    REFUSED(gkl_decompose(wrapped(zeros(0, 6)), nullptr, &basis), GKL_ERROR_DATA, "no observations");
    REFUSED(gkl_decompose(wrapped(zeros(6, 0)), nullptr, &basis), GKL_ERROR_DATA, "no observations");
}

TEST(generated_masks_have_their_share_and_their_shape)
{
    enum { S = 20, SIDE = 60, T = SIDE * SIDE };
    for (int squares = 0; squares < 2; squares++) {
        uint8_t *drawn[3];
        for (int j = 0; j < 3; j++) {
            gkl_mask_t *mask = nullptr;
            OK(squares ? gkl_mask_squares(S, SIDE, SIDE, 0.6, 3, j / 2, &mask)
                       : gkl_mask_random(S, T, 0.6, j / 2, &mask));
            KEEP(mask, mask);
            OK(gkl_mask_read(mask, 0, S, drawn[j] = ROOM(uint8_t, S *T)));
        }
        assert_memory_equal(drawn[0], drawn[1], S * T);
        assert_memory_not_equal(drawn[0], drawn[2], S * T);
        double seen = 0, edges = 0;
        for (int j = 1; j < S * T; j++) {
            seen += drawn[0][j];
            edges += drawn[0][j] != drawn[0][j - 1];
        }
        CLOSE(seen / (S * T), 0.6, 0.006);
        /* Squares cover a pixel -log(p) times on average, and start beside it a quarter as often: E w / E
         * w^2. */
        CLOSE(edges / (S * T), squares ? 2 * 0.6 * (1 - pow(0.6, 0.25)) : 2 * 0.6 * 0.4, 0.015);
    }
}

RUN(CASE(options_refuse_what_they_do_not_know), CASE(types_orders_copies_and_appends_agree),
    CASE(a_masked_cell_is_never_read), CASE(bad_blocks_are_refused_by_name),
    CASE(bad_descriptions_are_refused_by_name), CASE(generated_masks_have_their_share_and_their_shape))
