/* The default learner, without neighbours. */
#include "support.h"

TEST(exact_data_is_recovered_tall_or_wide)
{
    static const int64_t shapes[][3] = {
        {60, 200, 3}, {200, 60, 5}, {30, 5000, 4}, {8000, 20, 2}, {120, 150, 20}};
    for (int j = 0; j < 5; j++) {
        const table_t truth = affine(low_rank(shapes[j][0], shapes[j][1], shapes[j][2], 0.8, 0), 1, 3);
        const result_t r = learnt(wrapped(with_gaps(truth, 0.25)), nullptr);
        assert_int_equal(value_of(r.basis, GKL_BASIS_MODES), shapes[j][2]);
        BELOW(distance(r.filled, truth), 1e-7);
        BELOW(skewness(r.basis, nullptr), 1e-10);
    }
}

TEST(the_basis_and_the_errors_estimate_the_truth)
{
    const table_t truth = low_rank(200, 300, 5, 0.7, 0.3), gappy = with_gaps(truth, 0.5);
    const result_t r = learnt(wrapped(gappy), nullptr);
    const gkl_basis_t *unmarred = decomposed(wrapped(truth), OPTIONS(GKL_OPTION_MODES, 5));
    double common = 0;
    assert_int_equal(value_of(r.basis, GKL_BASIS_MODES), 5);
    OK(gkl_basis_commonality(r.basis, unmarred, 5, nullptr, &common));
    CLOSE(common, 5, 0.03);
    for (int k = 0; k < 5; k++)
        CLOSE(array_of(r.basis, GKL_ARRAY_EIGENVALUES).at[k] /
                  array_of(unmarred, GKL_ARRAY_EIGENVALUES).at[k],
              1, 0.04);
    CLOSE(value_of(r.basis, GKL_BASIS_NOISE), 0.3, 0.01);
    CLOSE(expected_error(r.basis, 0) / gap_error(r.filled, truth, gappy), 1, 0.08);
    CLOSE(coverage(r.filled, r.errors, truth, gappy), 0.9, 0.02);
}

TEST(small_sparse_tables_are_never_much_worse_than_the_mean)
{
    for (int seed = 0; seed < 300; seed++) {
        reseed((uint64_t)seed);
        const double noise = (double[]){0, 0.3, 1}[seed / 100];
        const table_t truth = low_rank(40, 15, 2, 1, noise), gappy = with_gaps(truth, 0.6);
        const result_t r = learnt(as_series(gappy, 0), noise > 0 ? OPTIONS(GKL_OPTION_MODES, 8) : nullptr);
        BELOW(gap_error(r.filled, truth, gappy), 1.1 * gap_error(mean_filled(gappy), truth, gappy));
        end_test(nullptr);
    }
}

TEST(modes_and_passes_can_be_fixed)
{
    const result_t r =
        learnt(wrapped(with_gaps(low_rank(50, 60, 12, 0.9, 0.1), 0.3)),
               OPTIONS(GKL_OPTION_MODES, 9, GKL_OPTION_ITERATIONS, 7, GKL_OPTION_TOLERANCE, 0));
    gkl_stop_t stop = GKL_STOP_NONE;
    int64_t passes = 0, width = 0;
    double spectra[7][9];
    OK(gkl_fit_outcome(r.fit, &stop, &passes, &width));
    assert_true(stop == GKL_STOP_CAP && passes == 7 && width == 9);
    OK(gkl_fit_history(r.fit, nullptr, spectra[0]));
    CLOSE(spectra[6][0] / array_of(r.basis, GKL_ARRAY_EIGENVALUES).at[0], 1, 0.2);
}

TEST(columns_may_be_in_any_units)
{
    const table_t truth = low_rank(150, 12, 3, 0.8, 0.1), gappy = with_gaps(truth, 0.2),
                  mixed = copy_of(gappy);
    EACH_CELL (j, mixed)
        mixed.at[j] = (mixed.at[j] + (double)(j % 12)) * pow(10, (double)(j % 12) - 6);
    const result_t r = learnt(wrapped(mixed), nullptr);
    BELOW(skewness(r.basis, nullptr), 1e-10);
    EACH_CELL (j, mixed)
        r.filled.at[j] = r.filled.at[j] / pow(10, (double)(j % 12) - 6) - (double)(j % 12);
    BELOW(distance(r.filled, learnt(wrapped(gappy), OPTIONS(GKL_OPTION_SCALING, GKL_SCALING_PIXEL)).filled),
          1e-4);
    BELOW(gap_error(r.filled, truth, gappy), 0.2);
}

TEST(logarithms_and_bounds_apply_to_their_own_variable)
{
    const table_t logs = low_rank(60, 40, 2, 1, 0), truth = copy_of(logs);
    EACH_CELL (j, truth)
        truth.at[j] = j % 40 < 25 ? exp(logs.at[j]) : 1e4 * logs.at[j];
    const table_t gappy = with_gaps(truth, 0.3);
    gkl_ensemble_t *ensemble = wrapped(gappy);
    OK(gkl_ensemble_set_variables(ensemble, 2, (const int64_t[]){25, 15}));
    OK(gkl_ensemble_set_log(ensemble, 0, 1));
    OK(gkl_ensemble_set_bounds(ensemble, 1, 0, INFINITY));
    const result_t r = learnt(ensemble, nullptr);
    EACH_CELL (j, truth)
        CLOSE(r.filled.at[j], isnan(gappy.at[j]) ? fmax(truth.at[j], 0) : truth.at[j],
              1e-7 * fmax(fabs(truth.at[j]), 1));
}

TEST(weak_cells_are_flagged)
{
    const table_t gappy = with_gaps(low_rank(30, 20, 2, 1, 0.1), 0.1);
    EACH_CELL (j, gappy)
        gappy.at[j] = (j / 20 % 2 == 0) != (j % 20 < 10) || j / 20 == 6 || j % 20 == 19 ? NAN : gappy.at[j];
    const result_t r = learnt(wrapped(gappy), nullptr);
    EACH_CELL (j, gappy) {
        const bool apart = (j / 20 % 2 == 0) != (j % 20 < 10) || j / 20 == 6;
        assert_int_equal(r.flags[j], j % 20 == 19         ? GKL_FLAG_UNFILLABLE
                                     : apart              ? GKL_FLAG_WEAK
                                     : isnan(gappy.at[j]) ? GKL_FLAG_FILLED
                                                          : GKL_FLAG_OBSERVED);
        assert_int_equal(isfinite(r.filled.at[j] + r.errors.at[j]) != 0, j % 20 != 19);
    }
}

TEST(degenerate_data_has_an_answer)
{
    const table_t constant = affine(zeros(9, 7), 1, 2.5), gappy = with_gaps(constant, 0.2);
    const result_t r = learnt(as_series(gappy, 7), nullptr);
    assert_int_equal(value_of(r.basis, GKL_BASIS_MODES), 0);
    BELOW(distance(r.filled, constant), 0);
    for (int64_t rows = 1; rows <= 4; rows++) {
        for (int64_t columns = 1; columns <= 4; columns++) {
            const table_t tiny = with_gaps(low_rank(rows, columns, 1, 1, 0.1), 0.3);
            tiny.at[0] = 1;
            const result_t small = learnt(as_series(tiny, rows % 2), nullptr);
            EACH_CELL (j, tiny)
                assert_int_equal(!isfinite(small.filled.at[j] + small.errors.at[j]),
                                 small.flags[j] == GKL_FLAG_UNFILLABLE);
        }
    }
}

static uint8_t *points_of(const gkl_ensemble_t *ensemble, gkl_options_t *options, table_t data, double *share)
{
    gkl_mask_t *points = nullptr;
    uint8_t *hidden = ROOM(uint8_t, data.rows *data.columns);
    OK(gkl_validation_points(ensemble, options, &points));
    KEEP(mask, points);
    OK(gkl_mask_read(points, 0, data.rows, hidden));
    OK(gkl_options_set_validation(options, points));
    *share = 0;
    EACH_CELL (j, data) {
        assert_false(hidden[j] && isnan(data.at[j]));
        *share += hidden[j] / (double)(data.rows * data.columns);
    }
    return hidden;
}

TEST(validation_borrows_gap_shapes_and_can_be_supplied)
{
    const table_t truth = low_rank(40, 900, 3, 1, 0.1), gappy = with_clouds(truth, 30, 0.3);
    gkl_options_t *options = OPTIONS(GKL_OPTION_SEED, 5);
    double share = 0, beside = 0;
    const uint8_t *hidden = points_of(wrapped(gappy), options, gappy, &share);
    CLOSE(share, 0.14, 0.04);
    for (int j = 1; j < 40 * 900; j++)
        beside += hidden[j] && hidden[j - 1];
    BELOW(0.6, beside / (share * 40 * 900));
    BELOW(distance(learnt(wrapped(gappy), options).filled,
                   learnt(wrapped(gappy), OPTIONS(GKL_OPTION_SEED, 5)).filled),
          0);
    points_of(wrapped(truth), OPTIONS(GKL_OPTION_SEED, 5), truth, &share); /* nothing to borrow */
    CLOSE(share, 0.17, 0.04);
    gkl_basis_t *basis = nullptr;
    REFUSED(gkl_learn(wrapped(rows_of(gappy, 0, 9)), options, &basis, nullptr), GKL_ERROR_SIZE,
            "validation points");
}

RUN(CASE(exact_data_is_recovered_tall_or_wide), CASE(the_basis_and_the_errors_estimate_the_truth),
    CASE(small_sparse_tables_are_never_much_worse_than_the_mean), CASE(modes_and_passes_can_be_fixed),
    CASE(columns_may_be_in_any_units), CASE(logarithms_and_bounds_apply_to_their_own_variable),
    CASE(weak_cells_are_flagged), CASE(degenerate_data_has_an_answer),
    CASE(validation_borrows_gap_shapes_and_can_be_supplied))
