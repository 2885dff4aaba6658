/* The decomposition, against LAPACK's SVD. */
#include "support.h"

static void compare_with_svd(table_t data, const double *weights, int centre, int64_t modes, double tolerance)
{
    const table_t scaled = copy_of(data), mean = zeros(1, data.columns);
    EACH_CELL (j, data)
        mean.at[j % data.columns] += data.at[j];
    EACH_CELL (i, mean)
        mean.at[i] *= centre / (double)data.rows;
    EACH_CELL (j, data)
        scaled.at[j] =
            (data.at[j] - mean.at[j % data.columns]) * sqrt(weights ? weights[j % data.columns] : 1);
    double *values = ROOM(double, data.rows), total = 0;
    const table_t vectors = svd(scaled, values);
    EACH_CELL (j, scaled)
        total += scaled.at[j] * scaled.at[j];

    gkl_ensemble_t *ensemble = wrapped(data);
    OK(gkl_ensemble_set_weights(ensemble, weights));
    const gkl_basis_t *basis =
        decomposed(ensemble, OPTIONS(GKL_OPTION_MODES, (double)modes, GKL_OPTION_CENTER, centre));
    const table_t found = array_of(basis, GKL_ARRAY_MODES),
                  eigenvalues = array_of(basis, GKL_ARRAY_EIGENVALUES);
    assert_int_equal(found.rows, modes);
    BELOW(distance(array_of(basis, GKL_ARRAY_MEAN), mean), 1e-14 * distance(data, affine(data, 0, 0)));
    BELOW(skewness(basis, weights), 1e-12);
    for (int64_t k = 0; k < modes; k++) {
        CLOSE(eigenvalues.at[k] * (double)data.rows / (values[k] * values[k]), 1, 1e-10);
        CLOSE(array_of(basis, GKL_ARRAY_EXPLAINED).at[k], values[k] * values[k] / total, 1e-10);
        int64_t peak = 0;
        for (int64_t i = 0; i < data.columns; i++) {
            AT(vectors, k, i) /= sqrt(weights ? weights[i] : 1);
            peak = fabs(AT(vectors, k, i)) > fabs(AT(vectors, k, peak)) ? i : peak;
        }
        BELOW(distance(rows_of(found, k, 1),
                       affine(rows_of(vectors, k, 1), copysign(1, AT(vectors, k, peak)), 0)),
              tolerance);
    }
}

TEST(both_sides_match_the_svd)
{
    static const int64_t shapes[][2] = {{2, 2}, {9, 5}, {30, 301}, {301, 30}, {300, 140}, {140, 300}};
    for (int shape = 0; shape < 6; shape++) {
        const table_t data = affine(low_rank(shapes[shape][0], shapes[shape][1], 12, 0.8, 0.05), 1, 3);
        double *weights = ROOM(double, data.columns);
        for (int64_t i = 0; i < data.columns; i++)
            weights[i] = 0.1 + uniform();
        for (int variant = 0; variant < 3; variant++)
            compare_with_svd(data, variant == 1 ? weights : nullptr, variant != 2,
                             shape < 2 ? 1 + 3 * shape : 13, 1e-9);
    }
}

TEST(whole_numbers_match_the_svd)
{
    for (int trial = 0; trial < 8; trial++) {
        const table_t data = low_rank(71, 2300, 12, 0.8, 0.05);
        EACH_CELL (j, data) /* the largest that 16 bits take, and larger */
            data.at[j] = trial < 4 ? round(30 * data.at[j]) : data.at[j] > 0 ? (trial < 6 ? 2047 : 2048) : 0;
        if (trial / 2 == 1)
            AT(data, 5, 700) += 0.5;
        compare_with_svd(trial % 2 ? transposed(data) : data, nullptr, 1, 5, 1e-9);
    }
}

TEST(wild_snapshots_cost_the_others_no_digits)
{
    enum { S = 3000, T = 6 };
    const table_t data = low_rank(S, T, T, 0.8, 0);
    for (int s = S / 6; s < S; s += S / 3) /* where the first guess at the mean is taken */
        for (int i = 0; i < T; i++)
            AT(data, s, i) = 3000 * (1 + 0.1 * i);
    compare_with_svd(data, nullptr, 1, T, 1e-8);
}

TEST(equal_eigenvalues_have_orthonormal_modes)
{
    enum { S = 96, T = 200, N = 20 };
    const table_t data = zeros(S, T);
    for (int s = 0; s < S; s++)
        AT(data, s, s) = s < N / 2 ? 2.5 : 1.5;
    const gkl_basis_t *basis = decomposed(wrapped(data), OPTIONS(GKL_OPTION_MODES, N, GKL_OPTION_CENTER, 0));
    BELOW(skewness(basis, nullptr), 1e-12);
    for (int k = 0; k < N; k++)
        CLOSE(array_of(basis, GKL_ARRAY_EIGENVALUES).at[k] * S, k < N / 2 ? 6.25 : 2.25, 1e-13);
}

/* Rows of a cosine transform are orthogonal, so the answer is known at a size that LAPACK reduces. */
TEST(a_large_matrix_has_the_spectrum_it_was_made_with)
{
    enum { S = 1030, N = 40 };
    const table_t left = zeros(S, N), modes = zeros(N, S);
    for (int k = 0; k < N; k++) {
        for (int i = 0; i < S; i++) {
            AT(modes, k, i) = sqrt(2. / S) * cos(M_PI * (i + 0.5) * (k + 1) / S);
            AT(left, i, k) = sqrt(2) * cos(M_PI * (i + 0.5) * (2 * k + 3) / S) / (k + 1);
        }
    }
    const gkl_basis_t *basis = decomposed(wrapped(product(left, modes)), OPTIONS(GKL_OPTION_MODES, N));
    const table_t overlaps = product(array_of(basis, GKL_ARRAY_MODES), transposed(modes));
    for (int k = 0; k < N; k++) {
        CLOSE(array_of(basis, GKL_ARRAY_EIGENVALUES).at[k] * (k + 1) * (k + 1), 1, 1e-11);
        CLOSE(fabs(AT(overlaps, k, k)), 1, 1e-11);
    }
}

TEST(the_truncated_solver_matches_the_svd)
{
    compare_with_svd(low_rank(530, 560, 30, 0.95, 0.5), nullptr, 1, 6, 1e-5);
    compare_with_svd(low_rank(560, 530, 1, 1, 1), nullptr, 1, 4, 1e-4); /* a flat spectrum takes many steps */
    compare_with_svd(low_rank(600, 620, 1, 1, 1), nullptr, 1, 36, 1e-4); /* and restarts */

    const gkl_basis_t *exact = decomposed(wrapped(low_rank(600, 600, 3, 1, 0)), OPTIONS(GKL_OPTION_MODES, 8));
    assert_int_equal(value_of(exact, GKL_BASIS_MODES), 3);
    assert_int_equal(value_of(exact, GKL_BASIS_RANK), 3);
}

TEST(the_truncated_solver_takes_panels_that_are_too_long_to_keep)
{
    const gkl_ensemble_t *ensemble = wrapped(low_rank(8300, 700, 3, 0.7, 0.1));
    const table_t few = array_of(decomposed(ensemble, OPTIONS(GKL_OPTION_MODES, 3)), GKL_ARRAY_EIGENVALUES);
    const table_t many = array_of(decomposed(ensemble, OPTIONS(GKL_OPTION_MODES, 40)), GKL_ARRAY_EIGENVALUES);
    for (int k = 0; k < 3; k++)
        CLOSE(few.at[k] / many.at[k], 1, 1e-10);
}

TEST(modes_stay_orthonormal_over_twelve_decades_and_null_modes_go)
{
    for (int tall = 0; tall < 2; tall++) {
        const table_t data = low_rank(tall ? 400 : 60, tall ? 60 : 400, 13, pow(10, -0.5), 0);
        const gkl_basis_t *basis = decomposed(wrapped(data), nullptr);
        const table_t eigenvalues = array_of(basis, GKL_ARRAY_EIGENVALUES);
        assert_int_equal(value_of(basis, GKL_BASIS_RANK), 13);
        assert_int_equal(eigenvalues.columns, 13);
        BELOW(eigenvalues.at[12], 2e-12 * eigenvalues.at[0]);
        BELOW(skewness(basis, nullptr), 1e-10);
        BELOW(value_of(basis, GKL_BASIS_NOISE), 0);
    }
}

TEST(offsets_and_units_change_nothing_else)
{
    const table_t data = low_rank(25, 90, 4, 0.6, 0);
    const gkl_basis_t *plain = decomposed(wrapped(data), nullptr);
    static const double changes[][3] = {{1e150, 0, 1e-12}, {1e-150, 0, 1e-12}, {1, 1e8, 1e-7}};
    for (int j = 0; j < 3; j++) {
        const gkl_basis_t *basis = decomposed(wrapped(affine(data, changes[j][0], changes[j][1])), nullptr);
        BELOW(distance(array_of(basis, GKL_ARRAY_MODES), array_of(plain, GKL_ARRAY_MODES)), changes[j][2]);
        BELOW(distance(affine(array_of(basis, GKL_ARRAY_EIGENVALUES), pow(changes[j][0], -2), 0),
                       array_of(plain, GKL_ARRAY_EIGENVALUES)),
              100 * changes[j][2]);
    }
    float *floats = ROOM(float, 25 * 90);
    EACH_CELL (j, data)
        floats[j] = (float)(data.at[j] + 1e4);
    gkl_ensemble_t *ensemble = nullptr;
    OK(gkl_ensemble_wrap(floats, GKL_FLOAT32, 25, 90, 90, 1, nullptr, nullptr, &ensemble));
    KEEP(ensemble, ensemble);
    BELOW(
        distance(array_of(decomposed(ensemble, nullptr), GKL_ARRAY_MODES), array_of(plain, GKL_ARRAY_MODES)),
        2e-4);
    REFUSED(
        gkl_basis_read(decomposed(wrapped(affine(data, 1e200, 0)), nullptr), GKL_ARRAY_EIGENVALUES, data.at),
        GKL_ERROR_NUMERIC, "does not fit");
}

TEST(a_share_of_the_variance_takes_the_fewest_modes)
{
    const gkl_ensemble_t *ensemble = wrapped(low_rank(40, 100, 10, 0.7, 0.01));
    const table_t shares =
        array_of(decomposed(ensemble, OPTIONS(GKL_OPTION_VARIANCE, 0.95)), GKL_ARRAY_EXPLAINED);
    double before_last = 0;
    for (int64_t k = 0; k + 1 < shares.columns; k++)
        before_last += shares.at[k];
    assert_true(before_last < 0.95 && before_last + shares.at[shares.columns - 1] >= 0.95);
}

TEST(the_noise_is_that_of_new_snapshots)
{
    const table_t data = low_rank(260, 500, 100, 0.97, 0.3), fresh = rows_of(data, 60, 200),
                  misses = zeros(200, 500);
    for (int modes = 5; modes < 60; modes += 25) {
        const gkl_basis_t *basis =
            decomposed(wrapped(rows_of(data, 0, 60)), OPTIONS(GKL_OPTION_MODES, modes));
        OK(gkl_fit_field(fitted(basis, fresh, OPTIONS(GKL_OPTION_SOLVER, GKL_SOLVER_LEAST_SQUARES)),
                         GKL_FIELD_RESIDUAL, 0, 200, GKL_FLOAT64, misses.at));
        double squares = 0;
        EACH_CELL (j, misses)
            squares += misses.at[j] * misses.at[j];
        CLOSE(value_of(basis, GKL_BASIS_NOISE) / sqrt(squares / 200 / (500 - modes)), 1, 0.25);
    }
}

TEST(land_has_zero_modes_and_no_mean)
{
    for (int tall = 0; tall < 2; tall++) {
        const table_t data = low_rank(tall ? 50 : 8, 20, 3, 1, 0), back = zeros(data.rows, 20),
                      products = zeros(data.rows, 3);
        for (int64_t s = 0; s < data.rows; s++)
            AT(data, s, 7) = NAN;
        const gkl_basis_t *basis = decomposed(wrapped(data), nullptr);
        assert_int_equal(value_of(basis, GKL_BASIS_LAND), 1);
        assert_true(isnan(array_of(basis, GKL_ARRAY_MEAN).at[7]));
        BELOW(distance(rows_of(transposed(array_of(basis, GKL_ARRAY_MODES)), 7, 1), zeros(1, 3)), 0);
        OK(gkl_basis_project(basis, wrapped(data), nullptr, products.at));
        OK(gkl_basis_reconstruct(basis, products.at, data.rows, nullptr, GKL_FLOAT64, back.at));
        BELOW(distance(back, data), 1e-12);
    }
}

TEST(commonality_is_the_trace_of_the_projectors)
{
    const double c = cos(0.4), s = sin(0.4), modes[2][6] = {{1, 0, 0, 0, 1, 0}, {1, 0, 0, 0, c, s}};
    gkl_basis_t *bases[2];
    double value = 0;
    for (int j = 0; j < 2; j++) {
        OK(gkl_basis_create(2, 3, modes[j], nullptr, nullptr, nullptr, 0, bases + j));
        KEEP(basis, bases[j]);
    }
    OK(gkl_basis_commonality(bases[0], bases[1], 2, nullptr, &value));
    CLOSE(value, 1 + c * c, 1e-15);
    REFUSED(gkl_basis_commonality(bases[0], bases[1], 3, nullptr, &value), GKL_ERROR_SIZE, "3 modes");
    REFUSED(gkl_basis_read(bases[0], GKL_ARRAY_EIGENVALUES, &value), GKL_ERROR_ARGUMENT,
            "without eigenvalues");
    REFUSED(gkl_basis_create(2, 3, (const double[]){1, 0, 0, 1, 1, 0}, nullptr, nullptr, nullptr, 0, bases),
            GKL_ERROR_DATA, "orthonormal");
}

TEST(what_cannot_be_decomposed_is_named)
{
    const table_t data = low_rank(6, 9, 2, 1, 0);
    gkl_basis_t *basis = nullptr;
    REFUSED(gkl_decompose(nullptr, nullptr, &basis), GKL_ERROR_ARGUMENT, "'ensemble'");
    REFUSED(gkl_decompose(wrapped(data), OPTIONS(GKL_OPTION_MODES, 7), &basis), GKL_ERROR_SIZE, "7 modes");
    REFUSED(gkl_decompose(wrapped(affine(data, 0, 0.1)), nullptr, &basis), GKL_ERROR_DATA, "constant");
    REFUSED(gkl_decompose(wrapped(rows_of(data, 0, 1)), nullptr, &basis), GKL_ERROR_DATA, "constant");
    AT(data, 4, 3) = NAN;
    REFUSED(gkl_decompose(wrapped(data), nullptr, &basis), GKL_ERROR_DATA, "snapshot 4 has a gap at pixel 3");
}

RUN(CASE(both_sides_match_the_svd), CASE(whole_numbers_match_the_svd),
    CASE(wild_snapshots_cost_the_others_no_digits), CASE(equal_eigenvalues_have_orthonormal_modes),
    CASE(a_large_matrix_has_the_spectrum_it_was_made_with), CASE(the_truncated_solver_matches_the_svd),
    CASE(the_truncated_solver_takes_panels_that_are_too_long_to_keep),
    CASE(modes_stay_orthonormal_over_twelve_decades_and_null_modes_go),
    CASE(offsets_and_units_change_nothing_else), CASE(a_share_of_the_variance_takes_the_fewest_modes),
    CASE(the_noise_is_that_of_new_snapshots), CASE(land_has_zero_modes_and_no_mean),
    CASE(commonality_is_the_trace_of_the_projectors), CASE(what_cannot_be_decomposed_is_named))
