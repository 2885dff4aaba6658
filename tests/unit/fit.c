/* The masked fit, against LAPACK's dgelsd. */
#include "support.h"

#define LEAST_SQUARES OPTIONS(GKL_OPTION_SOLVER, GKL_SOLVER_LEAST_SQUARES)

/* The observed rows of the modes, with a row for each prior if `noise` is positive; and their right-hand
 * side. */
static table_t equations(const gkl_basis_t *basis, const double *snapshot, double noise, double **side)
{
    const table_t modes = transposed(array_of(basis, GKL_ARRAY_MODES)),
                  mean = array_of(basis, GKL_ARRAY_MEAN);
    table_t rows = zeros(modes.rows + modes.columns, modes.columns);
    *side = ROOM(double, rows.rows);
    rows.rows = 0;
    for (int64_t i = 0; i < modes.rows; i++) {
        if (isnan(snapshot[i]))
            continue;
        memcpy(&AT(rows, rows.rows, 0), &AT(modes, i, 0), (size_t)modes.columns * sizeof(double));
        (*side)[rows.rows++] = snapshot[i] - mean.at[i];
    }
    for (int64_t k = 0; noise > 0 && k < modes.columns; k++)
        AT(rows, rows.rows++, k) = noise / sqrt(array_of(basis, GKL_ARRAY_EIGENVALUES).at[k]);
    return rows;
}

static table_t oracle(const gkl_basis_t *basis, const double *snapshot, double noise)
{
    double *side = nullptr;
    const table_t rows = equations(basis, snapshot, noise, &side);
    return (table_t){1, rows.columns, least_squares(rows, side)};
}

/* Cosines, which are nearly dependent on a short stretch. */
static gkl_basis_t *cosines(int64_t pixels, int64_t count)
{
    const table_t modes = zeros(count, pixels);
    for (int64_t k = 0; k < count; k++)
        for (int64_t i = 0; i < pixels; i++)
            AT(modes, k, i) = sqrt((k ? 2. : 1.) / (double)pixels) *
                              cos(M_PI * (double)k * ((double)i + 0.5) / (double)pixels);
    gkl_basis_t *basis = nullptr;
    OK(gkl_basis_create(count, pixels, modes.at, nullptr, nullptr, nullptr, 0, &basis));
    KEEP(basis, basis);
    return basis;
}

TEST(every_way_of_summing_matches_the_oracle)
{
    static const int sizes[] = {1, 2, 7, 8, 9, 26, 41};
    const table_t data = low_rank(120, 330, 50, 0.95, 0.2), fresh = rows_of(data, 60, 60),
                  same = copy_of(fresh), lasting = copy_of(fresh);
    EACH_CELL (j, same) {
        same.at[j] = j % 330 % 3 ? same.at[j] : NAN;
        lasting.at[j] = (j % 330 * 7919 + j / 330 / 8) % 5 < 2 ? NAN : lasting.at[j];
    }
    const table_t masked[] = {
        with_gaps(fresh, 0.05), with_gaps(fresh, 0.6), with_clouds(fresh, 3, 0.4), lasting, same, fresh};
    for (int size = 0; size < 7; size++) {
        const gkl_basis_t *basis =
            decomposed(wrapped(rows_of(data, 0, 60)), OPTIONS(GKL_OPTION_MODES, sizes[size]));
        for (int variant = 0; variant < 12; variant++) {
            const table_t gappy = masked[variant / 2];
            const gkl_options_t *options = variant % 2 ? LEAST_SQUARES : nullptr;
            const table_t batch = coefficients_of(fitted(basis, gappy, options), 60, sizes[size]);
            for (int s = 3; s < 60; s += 28) {
                const table_t expected =
                    oracle(basis, &AT(gappy, s, 0), options ? 0 : value_of(basis, GKL_BASIS_NOISE));
                BELOW(distance(rows_of(batch, s, 1), expected), 1e-10);
                BELOW(distance(coefficients_of(fitted(basis, rows_of(gappy, s, 1), options), 1, sizes[size]),
                               expected),
                      1e-10);
            }
        }
    }
}

TEST(least_squares_is_accurate_on_contiguous_gaps)
{
    enum { T = 400, N = 20 };
    const gkl_basis_t *basis = cosines(T, N);
    const table_t truth = low_rank(1, N, 1, 1, 0), exact = product(truth, array_of(basis, GKL_ARRAY_MODES));
    double worst = 0;
    for (int seen = 360; seen >= 220; seen -= 20) {
        const table_t gappy =
            zeros(2, T); /* the second row differs, so that the two share no factorisation */
        for (int i = 0; i < T; i++)
            AT(gappy, 0, i) = i < seen ? exact.at[i] + 1e-12 * normal() : NAN;
        double *side = nullptr, singular[N];
        svd(equations(basis, gappy.at, 0, &side), singular);
        const double condition = singular[0] / singular[N - 1];
        gkl_fit_t *fit = fitted(basis, gappy, nullptr);
        BELOW(distance(coefficients_of(fit, 1, N), oracle(basis, gappy.at, 0)),
              fmax(1e-10, 1e-14 * condition));
        CLOSE(sqrt(diagnostic_of(fit, GKL_DIAGNOSTIC_CONDITION, 0)) / condition, 1,
              fmax(1e-7, 1e-14 * condition));
        assert_int_equal(diagnostic_of(fit, GKL_DIAGNOSTIC_STATUS, 0),
                         singular[N - 1] < 1e-4 ? GKL_SNAPSHOT_ILL_CONDITIONED : GKL_SNAPSHOT_OK);
        worst = fmax(worst, condition);
    }
    BELOW(1e9, worst); /* past what the normal equations can hold */
}

TEST(singular_and_empty_snapshots_are_flagged_and_finite)
{
    const table_t data = low_rank(30, 50, 8, 0.8, 0.1), gappy = copy_of(rows_of(data, 0, 3));
    const gkl_basis_t *basis = decomposed(wrapped(data), OPTIONS(GKL_OPTION_MODES, 8));
    for (int i = 0; i < 50; i++) {
        AT(gappy, 0, i) = NAN;
        AT(gappy, 1, i) = i % 10 ? NAN : AT(gappy, 1, i);
    }
    for (int solver = GKL_SOLVER_SHRUNK; solver <= GKL_SOLVER_LEAST_SQUARES; solver++) {
        const result_t r = refitted(basis, wrapped(gappy), OPTIONS(GKL_OPTION_SOLVER, solver));
        EACH_CELL (j, gappy)
            assert_true(isfinite(r.filled.at[j] + r.errors.at[j]));
        BELOW(distance(rows_of(r.filled, 0, 1), array_of(basis, GKL_ARRAY_MEAN)), 0);
        BELOW(distance(rows_of(coefficients_of(r.fit, 2, 8), 1, 1),
                       oracle(basis, &AT(gappy, 1, 0),
                              solver == GKL_SOLVER_SHRUNK ? value_of(basis, GKL_BASIS_NOISE) : 0)),
              1e-10);
        assert_int_equal(r.flags[1], GKL_FLAG_WEAK);
        assert_int_equal(diagnostic_of(r.fit, GKL_DIAGNOSTIC_STATUS, 0), GKL_SNAPSHOT_EMPTY);
        assert_int_equal(diagnostic_of(r.fit, GKL_DIAGNOSTIC_STATUS, 1), GKL_SNAPSHOT_SINGULAR);
        assert_int_equal(diagnostic_of(r.fit, GKL_DIAGNOSTIC_STATUS, 2), GKL_SNAPSHOT_OK);
        assert_true(isinf(diagnostic_of(r.fit, GKL_DIAGNOSTIC_CONDITION, 1)));
    }
}

TEST(diagnostics_leave_land_out)
{
    const table_t data = low_rank(20, 300, 5, 1, 0.1);
    for (int j = 0; j < 20 * 100; j++)
        AT(data, j / 100, j % 100) = NAN;
    const gkl_basis_t *basis = decomposed(wrapped(data), OPTIONS(GKL_OPTION_MODES, 5));
    const table_t gappy = with_gaps(rows_of(data, 0, 1), 0.5), matrix = zeros(5, 5);
    double *side = nullptr, singular[5];
    const table_t rows = equations(basis, gappy.at, 0, &side);
    const double p = (double)rows.rows / 200;
    svd(rows, singular);
    gappy.at[3] = 42; /* on land: kept, and not used */
    const result_t r = refitted(basis, wrapped(gappy), nullptr);
    const double expected[] = {200 * p,
                               pow(singular[4], 2),
                               pow(singular[0], 2),
                               pow(singular[0] / singular[4], 2),
                               p - 2 * sqrt(p * 5 / 200),
                               p + 2 * sqrt(p * 5 / 200),
                               50 * p};
    for (int key = 0; key <= GKL_DIAGNOSTIC_ADVISED_MODES; key++)
        CLOSE(diagnostic_of(r.fit, (gkl_diagnostic_t)key, 0), expected[key], 1e-12);
    OK(gkl_fit_matrix(r.fit, 0, matrix.at));
    BELOW(distance(matrix, product(transposed(rows), rows)), 1e-14);
    assert_true(r.filled.at[3] == 42 && isnan(r.filled.at[4]) && isnan(r.errors.at[4]));
    assert_int_equal(r.flags[4], GKL_FLAG_UNFILLABLE);
}

TEST(shrunk_equals_least_squares_on_exact_data_in_any_unit)
{
    const table_t data = low_rank(40, 80, 5, 0.1, 0), gappy = with_gaps(rows_of(data, 30, 10), 0.7);
    static const double units[] = {1, 1e150, 1e-150};
    for (int j = 0; j < 3; j++) {
        const gkl_basis_t *basis = decomposed(wrapped(affine(rows_of(data, 0, 30), units[j], 0)), nullptr);
        const result_t r = refitted(basis, wrapped(affine(gappy, units[j], 0)), nullptr);
        BELOW(distance(affine(r.filled, 1 / units[j], 0), rows_of(data, 30, 10)), 1e-10);
        BELOW(distance(affine(r.errors, 1 / units[j], 0), zeros(10, 80)), 1e-10);
    }
}

TEST(results_fit_together_over_any_range)
{
    const table_t data = low_rank(700, 150, 6, 0.8, 0.3), truth = rows_of(data, 300, 400),
                  gappy = with_gaps(truth, 0.8);
    const gkl_basis_t *basis = decomposed(wrapped(rows_of(data, 0, 300)), OPTIONS(GKL_OPTION_MODES, 6));
    gappy.at[0] = -0.0;
    gappy.at[150] = truth.at[150] + 6;
    const result_t r = refitted(basis, wrapped(gappy), nullptr);
    const table_t model = zeros(400, 150), residual = zeros(400, 150), scores = zeros(400, 150);
    OK(gkl_fit_field(r.fit, GKL_FIELD_RECONSTRUCTION, 0, 400, GKL_FLOAT64, model.at));
    OK(gkl_fit_field(r.fit, GKL_FIELD_RESIDUAL, 0, 400, GKL_FLOAT64, residual.at));
    OK(gkl_fit_field(r.fit, GKL_FIELD_OUTLIER, 0, 400, GKL_FLOAT64, scores.at));
    double squares = 0, count = 0;
    EACH_CELL (j, gappy) {
        const bool gap = isnan(gappy.at[j]);
        assert_memory_equal(r.filled.at + j, (gap ? model.at : gappy.at) + j, sizeof(double));
        CLOSE(residual.at[j], gap ? 0 : gappy.at[j] - model.at[j], 1e-13);
        assert_int_equal(r.flags[j], gap ? GKL_FLAG_FILLED : GKL_FLAG_OBSERVED);
        squares += j >= 300 ? scores.at[j] * scores.at[j] : 0;
        count += j >= 300 && !gap;
    }
    CLOSE(squares / count, 1, 0.1);
    BELOW(10, scores.at[150]);
    CLOSE(coverage(r.filled, r.errors, truth, gappy), 0.9, 0.02);
    float part[2][150];
    OK(gkl_fit_fill(r.fit, 398, 2, GKL_FLOAT32, part, nullptr, nullptr));
    for (int i = 0; i < 150; i++)
        CLOSE(part[1][i], AT(r.filled, 399, i), 1e-6);
    REFUSED(gkl_fit_fill(r.fit, 399, 2, GKL_FLOAT32, part, nullptr, nullptr), GKL_ERROR_ARGUMENT,
            "within 400");
    REFUSED(gkl_fit_fill(r.fit, 0, 1, GKL_UINT8, part, nullptr, nullptr), GKL_ERROR_ARGUMENT, "type 2");
}

TEST(weights_act_as_repeated_pixels_and_the_noise_can_be_set)
{
    const table_t data = low_rank(20, 30, 4, 0.8, 0.1), gappy = with_gaps(data, 0.4),
                  twice[2] = {zeros(20, 40), zeros(20, 40)};
    double weights[30];
    for (int i = 0; i < 40; i++) {
        weights[i % 30] = i < 30 ? 1 : 2;
        for (int s = 0; s < 20; s++) {
            AT(twice[0], s, i) = AT(data, s, i % 30);
            AT(twice[1], s, i) = AT(gappy, s, i % 30);
        }
    }
    gkl_ensemble_t *weighted = wrapped(data);
    OK(gkl_ensemble_set_weights(weighted, weights));
    const gkl_basis_t *basis = decomposed(wrapped(twice[0]), OPTIONS(GKL_OPTION_MODES, 4));
    BELOW(
        distance(coefficients_of(
                     fitted(decomposed(weighted, OPTIONS(GKL_OPTION_MODES, 4)), gappy, LEAST_SQUARES), 20, 4),
                 coefficients_of(fitted(basis, twice[1], LEAST_SQUARES), 20, 4)),
        1e-11);
    BELOW(distance(coefficients_of(fitted(basis, twice[1], OPTIONS(GKL_OPTION_NOISE, 2.5)), 1, 4),
                   oracle(basis, twice[1].at, 2.5)),
          1e-12);
    gkl_fit_t *fit = nullptr;
    REFUSED(gkl_fit(basis, weighted, nullptr, &fit), GKL_ERROR_SIZE, "30 pixels");
    REFUSED(gkl_fit(cosines(30, 3), weighted, OPTIONS(GKL_OPTION_SOLVER, GKL_SOLVER_SHRUNK), &fit),
            GKL_ERROR_ARGUMENT, "eigenvalues");
}

RUN(CASE(every_way_of_summing_matches_the_oracle), CASE(least_squares_is_accurate_on_contiguous_gaps),
    CASE(singular_and_empty_snapshots_are_flagged_and_finite), CASE(diagnostics_leave_land_out),
    CASE(shrunk_equals_least_squares_on_exact_data_in_any_unit), CASE(results_fit_together_over_any_range),
    CASE(weights_act_as_repeated_pixels_and_the_noise_can_be_set))
