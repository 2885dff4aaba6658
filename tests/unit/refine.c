/* Neighbours on grids and in time. */
#include "support.h"

enum { S = 40, ROWS = 30, COLUMNS = 36, T = ROWS * COLUMNS };

static double error_on_grid(table_t truth, table_t gappy, int64_t dimensions, const int64_t *shape,
                            const uint8_t *periodic)
{
    gkl_ensemble_t *ensemble = wrapped(gappy);
    if (dimensions > 0)
        OK(gkl_ensemble_set_grid(ensemble, 0, dimensions, shape, periodic));
    return gap_error(learnt(ensemble, OPTIONS(GKL_OPTION_POLISH, 0)).filled, truth, gappy);
}

TEST(grids_of_one_to_three_dimensions_help)
{
    const table_t truth = waves(S, ROWS, COLUMNS), gappy = with_clouds(truth, ROWS, 0.4);
    const double plain = error_on_grid(truth, gappy, 0, nullptr, nullptr);
    BELOW(error_on_grid(truth, gappy, 1, (const int64_t[]){T}, nullptr), 0.9 * plain);
    BELOW(error_on_grid(truth, gappy, 2, (const int64_t[]){ROWS, COLUMNS}, nullptr), 0.6 * plain);
    BELOW(error_on_grid(truth, gappy, 3, (const int64_t[]){3, ROWS / 3, COLUMNS}, nullptr), 0.6 * plain);
    BELOW(plain, 1.02 * gap_error(learnt(as_series(gappy, ROWS), OPTIONS(GKL_OPTION_REFINE, 0)).filled, truth,
                                  gappy));
}

/* Laplace's equation in the gaps of each snapshot, by Gauss-Seidel sweeps. */
static table_t membrane_filled(table_t gappy, int64_t columns)
{
    const table_t filled = mean_filled(gappy);
    for (int sweep = 0; sweep < 200; sweep++) {
        EACH_CELL (j, filled) {
            const int64_t i = j % filled.columns, x = i % columns;
            if (isnan(gappy.at[j]))
                filled.at[j] = (filled.at[j - (x > 0)] + filled.at[j + (x < columns - 1)] +
                                filled.at[j - columns * (i >= columns)] +
                                filled.at[j + columns * (i < filled.columns - columns)]) /
                               4;
        }
    }
    return filled;
}

/* The grid is long enough to be solved in several pieces. */
TEST(slopes_carry_into_the_gaps)
{
    const table_t truth = waves(12, 500, 20), gappy = with_clouds(truth, 500, 0.3);
    BELOW(error_on_grid(truth, gappy, 2, (const int64_t[]){500, 20}, nullptr),
          0.7 * gap_error(membrane_filled(gappy, 20), truth, gappy));
}

TEST(one_observation_is_not_spread_over_the_grid)
{
    const table_t truth = waves(S, ROWS, COLUMNS), lone = zeros(1, T);
    const gkl_basis_t *basis = learnt(as_series(with_clouds(truth, ROWS, 0.4), ROWS), nullptr).basis;
    const double *mean = array_of(basis, GKL_ARRAY_MEAN).at;
    EACH_CELL (j, lone)
        lone.at[j] = j == 0 ? mean[0] + 2 : NAN;
    const table_t filled = refitted(basis, wrapped(lone), nullptr).filled;
    double squares = 0;
    for (int i = T / 2; i < T; i++)
        squares += pow(filled.at[i] - mean[i], 2);
    BELOW(sqrt(2 * squares / T), 0.5);
}

TEST(a_shuffled_grid_costs_nothing)
{
    const table_t truth = waves(S, ROWS, COLUMNS), gappy = with_clouds(truth, ROWS, 0.4),
                  mixed[2] = {zeros(S, T), zeros(S, T)};
    int order[T] = {};
    for (int i = 0; i < T; i++) {
        const int j = (int)(uniform() * (i + 1));
        order[i] = order[j];
        order[j] = i;
    }
    EACH_CELL (j, truth) {
        mixed[0].at[j] = AT(truth, j / T, order[j % T]);
        mixed[1].at[j] = AT(gappy, j / T, order[j % T]);
    }
    BELOW(error_on_grid(mixed[0], mixed[1], 2, (const int64_t[]){ROWS, COLUMNS}, nullptr),
          1.02 * error_on_grid(mixed[0], mixed[1], 0, nullptr, nullptr));
}

TEST(a_periodic_grid_fills_across_its_seam)
{
    enum { RING = 128 };
    const table_t truth = zeros(30, RING);
    for (int j = 0; j < 30 * 24; j++) {
        const double phase = 2 * M_PI * uniform(), size = normal();
        for (int i = 0; i < RING; i++)
            AT(truth, j / 24, i) += size * sin(2 * M_PI * (j % 24 + 1) * i / RING + phase) / sqrt(j % 24 + 1);
    }
    const table_t gappy = with_gaps(truth, 0.2), seam = copy_of(truth);
    for (int s = 0; s < 30; s += 2)
        AT(seam, s, 0) = AT(gappy, s, 0) = AT(seam, s, 1) = AT(gappy, s, 1) = NAN;
    double errors[2];
    for (uint8_t periodic = 0; periodic < 2; periodic++) {
        gkl_ensemble_t *ensemble = wrapped(gappy);
        OK(gkl_ensemble_set_grid(ensemble, 0, 1, (const int64_t[]){RING}, &periodic));
        errors[periodic] = gap_error(learnt(ensemble, nullptr).filled, truth, seam);
    }
    BELOW(errors[1], 0.8 * errors[0]);
}

TEST(times_help_in_any_order_and_unit_and_fill_empty_snapshots)
{
    const table_t truth = zeros(400, 12), reversed = zeros(400, 12);
    double times[400], stamps[400], errors[2] = {};
    for (int s = 1; s < 400; s++) {
        const double step = s % 7 == 0 ? 0 : 2 * uniform(); /* uneven, and some repeat */
        times[s] = (s > 1 ? times[s - 1] : (times[0] = 0)) + step;
        for (int i = 0; i < 12; i++)
            AT(truth, s, i) =
                exp(-0.02 * step) * AT(truth, s - 1, i) + sqrt(step) * normal() + 0.05 * normal();
    }
    const table_t gappy = with_gaps(truth, 0.2), empties = copy_of(truth);
    EACH_CELL (j, gappy)
        gappy.at[j] = j / 12 % 20 == 10 ? (empties.at[j] = NAN) : gappy.at[j];
    EACH_CELL (j, gappy)
        AT(reversed, 399 - j / 12, j % 12) = gappy.at[j];
    for (int s = 0; s < 400; s++)
        stamps[399 - s] = 1.7e9 + 86400 * times[s];
    for (int turn = 0; turn < 2; turn++) {
        gkl_ensemble_t *ensemble = wrapped(turn ? reversed : gappy);
        OK(gkl_ensemble_set_times(ensemble, turn ? stamps : times));
        const table_t found = learnt(ensemble, nullptr).filled, filled = zeros(400, 12);
        EACH_CELL (j, found)
            AT(filled, turn ? 399 - j / 12 : j / 12, j % 12) = found.at[j];
        errors[turn] = gap_error(filled, truth, gappy);
        BELOW(gap_error(filled, truth, empties), 0.3 * gap_error(mean_filled(gappy), truth, empties));
    }
    BELOW(errors[0], 0.4 * gap_error(learnt(wrapped(gappy), nullptr).filled, truth, gappy));
    CLOSE(errors[1] / errors[0], 1, 0.1);
}

TEST(error_bars_hold_for_new_snapshots)
{
    double covered = 0;
    for (int draw = 0; draw < 4; draw++) {
        const table_t truth = waves(100, ROWS, COLUMNS), gappy = with_clouds(truth, ROWS, 0.4),
                      later = rows_of(gappy, 70, 30);
        const result_t r =
            refitted(learnt(as_series(rows_of(gappy, 0, 70), ROWS), nullptr).basis, wrapped(later), nullptr);
        covered += coverage(r.filled, r.errors, rows_of(truth, 70, 30), later) / 4;
    }
    CLOSE(covered, 0.9, 0.05);
}

TEST(what_was_learnt_fills_a_lone_snapshot)
{
    const table_t truth = waves(100, ROWS, COLUMNS), gappy = with_clouds(truth, ROWS, 0.4),
                  past = rows_of(gappy, 0, 70);
    const table_t later = rows_of(gappy, 70, 30), later_truth = rows_of(truth, 70, 30);
    const result_t r = learnt(as_series(past, ROWS), nullptr),
                   batch = refitted(r.basis, wrapped(later), nullptr);
    CLOSE(coverage(r.filled, r.errors, rows_of(truth, 0, 70), past), 0.9, 0.05);
    BELOW(gap_error(batch.filled, later_truth, later),
          1.2 * gap_error(r.filled, rows_of(truth, 0, 70), past));
    const result_t lone = refitted(r.basis, as_series(rows_of(later, 9, 1), 0), nullptr);
    BELOW(distance(lone.filled, rows_of(batch.filled, 9, 1)), 1e-6);
    BELOW(distance(lone.errors, rows_of(batch.errors, 9, 1)), 1e-6);
    BELOW(distance(refitted(r.basis, as_series(past, 0), nullptr).filled, r.filled), 0);
    const table_t part = zeros(3, T);
    OK(gkl_fit_fill(r.fit, 20, 3, GKL_FLOAT64, part.at, nullptr, nullptr));
    BELOW(distance(part, rows_of(r.filled, 20, 3)), 0);
}

TEST(polishing_betters_the_modes_and_leaves_the_fill)
{
    const table_t truth = waves(S, ROWS, COLUMNS), gappy = with_clouds(truth, ROWS, 0.5);
    const gkl_basis_t *unmarred = decomposed(wrapped(truth), OPTIONS(GKL_OPTION_MODES, 10));
    result_t r[2];
    double common[2];
    for (int polish = 0; polish < 2; polish++) {
        r[polish] = learnt(as_series(gappy, ROWS), OPTIONS(GKL_OPTION_MODES, 12, GKL_OPTION_POLISH, polish));
        OK(gkl_basis_commonality(r[polish].basis, unmarred, 10, nullptr, common + polish));
        BELOW(skewness(r[polish].basis, nullptr), 1e-10);
    }
    BELOW(distance(r[0].filled, r[1].filled), 0);
    BELOW(10 - common[1], 0.7 * (10 - common[0]));
    CLOSE(array_of(r[1].basis, GKL_ARRAY_EXPLAINED).at[0], array_of(unmarred, GKL_ARRAY_EXPLAINED).at[0],
          0.01);
}

TEST(each_variable_has_its_own_grid_and_scale)
{
    const table_t parts[2] = {waves(S, ROWS, COLUMNS), waves(S, 20, 25)},
                  gaps[2] = {with_clouds(parts[0], ROWS, 0.4), with_clouds(parts[1], 20, 0.4)};
    const table_t both = zeros(S, T + 500), second = zeros(S, 500);
    EACH_CELL (j, both) {
        const int64_t s = j / both.columns, i = j % both.columns;
        both.at[j] = i < T ? AT(gaps[0], s, i) : 1e-6 * AT(gaps[1], s, i - T);
    }
    gkl_ensemble_t *ensemble = wrapped(both);
    OK(gkl_ensemble_set_variables(ensemble, 2, (const int64_t[]){T, 500}));
    OK(gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){ROWS, COLUMNS}, nullptr));
    OK(gkl_ensemble_set_grid(ensemble, 1, 2, (const int64_t[]){20, 25}, nullptr));
    const result_t r = learnt(ensemble, nullptr);
    EACH_CELL (j, second)
        second.at[j] = 1e6 * AT(r.filled, j / 500, T + j % 500);
    BELOW(gap_error(second, parts[1], gaps[1]),
          1.25 * error_on_grid(parts[1], gaps[1], 2, (const int64_t[]){20, 25}, nullptr));
    CLOSE(1e6 * expected_error(r.basis, 1) / gap_error(second, parts[1], gaps[1]), 1.2, 0.4);
}

RUN(CASE(grids_of_one_to_three_dimensions_help), CASE(slopes_carry_into_the_gaps),
    CASE(one_observation_is_not_spread_over_the_grid), CASE(a_shuffled_grid_costs_nothing),
    CASE(a_periodic_grid_fills_across_its_seam),
    CASE(times_help_in_any_order_and_unit_and_fill_empty_snapshots), CASE(error_bars_hold_for_new_snapshots),
    CASE(what_was_learnt_fills_a_lone_snapshot), CASE(polishing_betters_the_modes_and_leaves_the_fill),
    CASE(each_variable_has_its_own_grid_and_scale))
