/* Sensor placement, against brute force and LAPACK's pivoted QR. */
#include "support.h"

void dgeqp3_(const int *, const int *, double *, const int *, int *, double *, double *, const int *, int *);

enum { T = 90, N = 7 };

/* The trace of the coefficients' posterior covariance, from the singular values of the stacked equations. */
static double posterior_variance(const gkl_basis_t *basis, double noise, const int64_t *positions, int count)
{
    const table_t modes = array_of(basis, GKL_ARRAY_MODES),
                  eigenvalues = array_of(basis, GKL_ARRAY_EIGENVALUES), rows = zeros(N + count, N);
    for (int k = 0; k < N; k++) {
        AT(rows, k, k) = 1 / sqrt(eigenvalues.at[k]);
        for (int j = 0; j < count; j++)
            AT(rows, N + j, k) = AT(modes, k, positions[j]) / noise;
    }
    double singular[N], trace = 0;
    svd(rows, singular);
    for (int k = 0; k < N; k++)
        trace += 1 / (singular[k] * singular[k]);
    return trace;
}

TEST(each_greedy_sensor_reduces_the_variance_most)
{
    enum { COUNT = 12 };
    const gkl_basis_t *basis =
        decomposed(wrapped(low_rank(30, T, 9, 0.6, 0.01)), OPTIONS(GKL_OPTION_MODES, N));
    uint8_t allowed[T];
    for (int i = 0; i < T; i++)
        allowed[i] = i % 3 != 0;
    for (int turn = 0; turn < 2; turn++) {
        const double noise = turn ? 1e-4 : 0.5;
        int64_t positions[2 + COUNT] = {3, 50};
        double errors[COUNT];
        OK(gkl_place_sensors(basis, COUNT, allowed, (const int64_t[]){3, 50}, 2,
                             OPTIONS(GKL_OPTION_NOISE, noise), positions + 2, errors));
        for (int j = 2; j < 2 + COUNT; j++) {
            const int64_t chosen = positions[j];
            const double variance = posterior_variance(basis, noise, positions, j + 1);
            CLOSE(errors[j - 2] / sqrt(variance / T + noise * noise), 1, 1e-7);
            assert_true(allowed[chosen]);
            for (positions[j] = 0; positions[j] < T; positions[j]++) {
                bool open = allowed[positions[j]];
                for (int earlier = 0; earlier < j; earlier++)
                    open = open && positions[earlier] != positions[j];
                assert_true(open || positions[j] != chosen);
                BELOW(variance,
                      open ? (1 + 1e-7) * posterior_variance(basis, noise, positions, j + 1) : INFINITY);
            }
            positions[j] = chosen;
        }
    }
}

TEST(qr_takes_lapacks_pivots)
{
    const gkl_basis_t *basis = decomposed(wrapped(low_rank(30, T, N, 0.6, 0)), nullptr);
    for (int count = 1; count <= N + 3; count += 3) {
        const int m = count < N ? count : N, n = T, size = 100 * T;
        int pivots[T] = {}, info = 0;
        int64_t positions[N + 3];
        dgeqp3_(&m, &n, transposed(rows_of(array_of(basis, GKL_ARRAY_MODES), 0, m)).at, &m, pivots,
                ROOM(double, N), ROOM(double, size), &size, &info);
        OK(gkl_place_sensors(basis, count, nullptr, nullptr, 0,
                             OPTIONS(GKL_OPTION_PLACEMENT, GKL_PLACEMENT_QR), positions, nullptr));
        for (int j = 0; j < m; j++)
            assert_int_equal(positions[j], pivots[j] - 1);
    }
}

TEST(a_stream_gives_the_masked_fit)
{
    const table_t data = low_rank(40, T, 9, 0.7, 0.05);
    const gkl_basis_t *basis = decomposed(wrapped(data), OPTIONS(GKL_OPTION_MODES, N));
    int64_t positions[T];
    OK(gkl_place_sensors(basis, T, nullptr, nullptr, 0, nullptr, positions, nullptr));
    for (int trial = 0; trial < 6; trial++) {
        const int count = 3 + 4 * (trial / 2);
        const gkl_options_t *options = OPTIONS(GKL_OPTION_SOLVER, 1 + trial % 2);
        const table_t gappy = with_gaps(data, 1), readings = zeros(40, count), filled = zeros(40, T),
                      found = zeros(40, N);
        EACH_CELL (j, readings)
            readings.at[j] = AT(gappy, j / count, positions[j % count]) =
                AT(data, j / count, positions[j % count]);
        gkl_sensors_t *sensors = nullptr;
        OK(gkl_sensors_create(basis, positions, count, options, &sensors));
        KEEP(sensors, sensors);
        OK(gkl_sensors_reconstruct(sensors, readings.at, 40, nullptr, found.at, GKL_FLOAT64, filled.at));
        const result_t r = refitted(basis, wrapped(gappy), options);
        BELOW(distance(filled, r.filled) + distance(found, coefficients_of(r.fit, 40, N)), 1e-9);
        readings.at[count + 2] = NAN;
        REFUSED(gkl_sensors_reconstruct(sensors, readings.at, 40, nullptr, found.at, GKL_FLOAT64, nullptr),
                GKL_ERROR_DATA, "reading 2 of snapshot 1");
    }
    REFUSED(gkl_place_sensors(basis, T, nullptr, positions, 1, nullptr, positions + 1, nullptr),
            GKL_ERROR_SIZE, "89 pixels are free");
    REFUSED(gkl_place_sensors(basis, 1, nullptr, (const int64_t[]){4, 4}, 2, nullptr, positions, nullptr),
            GKL_ERROR_ARGUMENT, "twice");
    REFUSED(gkl_place_sensors(basis, 1, nullptr, (const int64_t[]){T}, 1, nullptr, positions, nullptr),
            GKL_ERROR_ARGUMENT, "outside");
}

RUN(CASE(each_greedy_sensor_reduces_the_variance_most), CASE(qr_takes_lapacks_pivots),
    CASE(a_stream_gives_the_masked_fit))
