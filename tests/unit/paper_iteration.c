/* The paper's iteration, against equations 16-19 written out with LAPACK. */
#include "support.h"

#define PAPER GKL_OPTION_METHOD, GKL_METHOD_PAPER

/* Decomposes the repaired ensemble, and repairs the marred one with the result. */
static table_t repair(table_t repaired, table_t gappy, int64_t modes, double *singular)
{
    const table_t mean = zeros(1, gappy.columns), anomalies = copy_of(repaired), next = copy_of(gappy);
    EACH_CELL (j, repaired)
        mean.at[j % gappy.columns] += repaired.at[j] / (double)gappy.rows;
    EACH_CELL (j, repaired)
        anomalies.at[j] -= mean.at[j % gappy.columns];
    const table_t psi = rows_of(svd(anomalies, singular), 0, modes);
    for (int64_t s = 0; s < gappy.rows; s++) {
        const table_t masked = transposed(psi);
        double *side = ROOM(double, gappy.columns);
        for (int64_t i = 0; i < gappy.columns; i++) {
            side[i] = isnan(AT(gappy, s, i)) ? 0 : AT(gappy, s, i) - mean.at[i];
            for (int64_t k = 0; isnan(AT(gappy, s, i)) && k < modes; k++)
                AT(masked, i, k) = 0;
        }
        const table_t model = product((table_t){1, modes, least_squares(masked, side)}, psi);
        for (int64_t i = 0; i < gappy.columns; i++)
            AT(next, s, i) = isnan(AT(gappy, s, i)) ? mean.at[i] + model.at[i] : AT(gappy, s, i);
    }
    return next;
}

TEST(each_pass_is_the_papers)
{
    for (int tall = 0; tall < 2; tall++) {
        const table_t gappy = with_gaps(affine(low_rank(tall ? 280 : 25, tall ? 40 : 150, 6, 0.7, 0.1), 1, 5),
                                        0.3),
                      start = mean_filled(gappy);
        const result_t r = learnt(wrapped(gappy), OPTIONS(PAPER, GKL_OPTION_MODES, 4, GKL_OPTION_ITERATIONS,
                                                          3, GKL_OPTION_TOLERANCE, 0));
        gkl_stop_t stop = GKL_STOP_NONE;
        int64_t passes = 0, width = 0;
        double changes[3], spectra[3][8], singular[40];
        OK(gkl_fit_outcome(r.fit, &stop, &passes, &width));
        assert_true(stop == GKL_STOP_CAP && passes == 3 && width == 8);
        OK(gkl_fit_history(r.fit, changes, spectra[0]));
        table_t repaired = repair(start, gappy, 4, singular);
        for (int pass = 0; pass < 3; pass++) {
            const table_t next = repair(repaired, gappy, 4, singular);
            for (int k = 0; k < 8; k++)
                CLOSE(spectra[pass][k], singular[k] * singular[k] / (double)gappy.rows, 1e-10);
            CLOSE(changes[pass], gap_error(next, repaired, gappy) / gap_error(next, start, gappy), 1e-10);
            repaired = next;
        }
        BELOW(distance(r.filled, repaired), 1e-10);
    }
}

TEST(an_ensemble_too_large_to_store_gives_the_same_answer)
{
    enum { S = 16, T = 64, COPIES = 8200 };
    const table_t gappy = with_gaps(low_rank(S, T, 4, 0.7, 0.1), 0.3), wide = zeros(S, T * COPIES);
    EACH_CELL (j, wide)
        wide.at[j] = AT(gappy, j / wide.columns, j % T);
    const gkl_options_t *options = OPTIONS(PAPER, GKL_OPTION_MODES, 3, GKL_OPTION_ITERATIONS, 2);
    const result_t small = learnt(wrapped(gappy), options);
    gkl_fit_t *fit = nullptr;
    OK(gkl_learn(wrapped(wide), options, nullptr, &fit));
    KEEP(fit, fit);
    double changes[2][2];
    OK(gkl_fit_history(small.fit, changes[0], nullptr));
    OK(gkl_fit_history(fit, changes[1], nullptr));
    CLOSE(changes[0][1], changes[1][1], 1e-9);
    const table_t last = zeros(1, wide.columns);
    OK(gkl_fit_fill(fit, S - 1, 1, GKL_FLOAT64, last.at, nullptr, nullptr));
    BELOW(distance((table_t){1, T, last.at + last.columns - T}, rows_of(small.filled, S - 1, 1)), 1e-9);
}

TEST(exact_data_converges_to_the_tolerance)
{
    const table_t truth = low_rank(40, 60, 3, 0.7, 0), gappy = with_gaps(truth, 0.2);
    const result_t r =
        learnt(wrapped(gappy), OPTIONS(PAPER, GKL_OPTION_MODES, 3, GKL_OPTION_TOLERANCE, 1e-11));
    gkl_stop_t stop = GKL_STOP_NONE;
    OK(gkl_fit_outcome(r.fit, &stop, nullptr, nullptr));
    assert_int_equal(stop, GKL_STOP_CONVERGED);
    BELOW(distance(r.filled, truth), 1e-8);
}

static int32_t cancel_halfway(void *last, double fraction)
{
    assert_true(fraction >= *(double *)last && fraction <= 1);
    *(double *)last = fraction;
    return fraction >= 0.5;
}

TEST(a_cancel_is_a_result)
{
    const table_t gappy = with_gaps(low_rank(20, 30, 3, 1, 0.3), 0.2);
    gkl_options_t *options =
        OPTIONS(PAPER, GKL_OPTION_MODES, 3, GKL_OPTION_ITERATIONS, 9, GKL_OPTION_TOLERANCE, 0);
    double last = 0;
    OK(gkl_options_set_progress(options, cancel_halfway, &last));
    const result_t r = learnt(wrapped(gappy), options);
    gkl_stop_t stop = GKL_STOP_NONE;
    int64_t passes = 0;
    OK(gkl_fit_outcome(r.fit, &stop, &passes, nullptr));
    assert_true(stop == GKL_STOP_CANCELLED && passes == 4);
    BELOW(distance(r.filled, learnt(wrapped(gappy), OPTIONS(PAPER, GKL_OPTION_MODES, 3, GKL_OPTION_ITERATIONS,
                                                            4, GKL_OPTION_TOLERANCE, 0))
                                 .filled),
          0);
}

RUN(CASE(each_pass_is_the_papers), CASE(an_ensemble_too_large_to_store_gives_the_same_answer),
    CASE(exact_data_converges_to_the_tolerance), CASE(a_cancel_is_a_result))
