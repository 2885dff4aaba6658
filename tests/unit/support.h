/* Test data, oracles and assertions. Memory and handles that come from here are freed after each test. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gappykl/gappykl.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* CMocka leaves a failed test by longjmp, which static analysis does not know. */
#define FAIL(...)                                                                                            \
    do {                                                                                                     \
        fail_msg(__VA_ARGS__);                                                                               \
        abort();                                                                                             \
    } while (0)

#define OK(call) expect_status(call, GKL_OK, "", __FILE__, __LINE__)
#define REFUSED(call, status, words) expect_status(call, status, words, __FILE__, __LINE__)
#define BELOW(value, limit) expect_below(value, limit, #value, __FILE__, __LINE__)
#define CLOSE(value, expected, tolerance) BELOW(fabs((value) - (expected)), tolerance)
void expect_status(gkl_status_t status, gkl_status_t expected, const char *words, const char *file, int line);
void expect_below(double value, double limit, const char *text, const char *file, int line);

#define TEST(name) static void name(void **)
#define CASE(name) cmocka_unit_test_setup_teardown(name, start_test, end_test)
#define RUN(...)                                                                                             \
    int main()                                                                                               \
    {                                                                                                        \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                     \
        return kernels_missing() ? 0 : say_done(cmocka_run_group_tests(tests, nullptr, nullptr));            \
    }
int start_test(void **state);
int end_test(void **state);
bool kernels_missing();
int say_done(int failures);

void *room(int64_t count, size_t size);
#define ROOM(type, count) ((type *)room(count, sizeof(type)))

/* Row-major, with NaN for gaps. */
typedef struct {
    int64_t rows, columns;
    double *at;
} table_t;

#define AT(table, row, column) ((table).at[(row) * (table).columns + (column)])
#define EACH_CELL(j, table) for (int64_t j = 0; (j) < (table).rows * (table).columns; (j)++)

void reseed(uint64_t seed);
double uniform();
double normal();

table_t zeros(int64_t rows, int64_t columns);
table_t copy_of(table_t table);
table_t rows_of(table_t table, int64_t first, int64_t count);
table_t transposed(table_t table);
table_t product(table_t a, table_t b);
table_t affine(table_t table, double scale, double offset);

/* A product of normal factors, whose kth has deviation decay^k, plus normal noise. */
table_t low_rank(int64_t rows, int64_t columns, int64_t rank, double decay, double noise);

/* Travelling waves, a smooth random field in each snapshot that no few modes hold, and a little noise. */
table_t waves(int64_t snapshots, int64_t rows, int64_t columns);
table_t with_gaps(table_t table, double share);
table_t with_clouds(table_t table, int64_t rows, double share);

/* The largest difference; infinite unless NaN is in the same places. */
double distance(table_t a, table_t b);

/* Over the cells that `gappy` lacks and `filled` has. */
double gap_error(table_t filled, table_t truth, table_t gappy);
double coverage(table_t filled, table_t errors, table_t truth, table_t gappy);
table_t mean_filled(table_t gappy);

/* LAPACK's oracles. svd() returns the right singular vectors as rows. */
table_t svd(table_t table, double *values);
double *least_squares(table_t matrix, const double *side);

/* Pairs of a key and a value. */
#define OPTIONS(...) options_of((const double[]){__VA_ARGS__, -1})
gkl_options_t *options_of(const double *pairs);

#define KEEP(kind, handle) keep(handle, (void (*)(void))gkl_##kind##_free)
void keep(void *handle, void (*release)(void));

gkl_ensemble_t *wrapped(table_t table);

/* On a grid of that many rows, and at times 0, 1, 2 ... */
gkl_ensemble_t *as_series(table_t table, int64_t grid_rows);
gkl_basis_t *decomposed(const gkl_ensemble_t *ensemble, const gkl_options_t *options);
gkl_fit_t *fitted(const gkl_basis_t *basis, table_t table, const gkl_options_t *options);

typedef struct {
    gkl_basis_t *basis;
    gkl_fit_t *fit;
    table_t filled, errors;
    uint8_t *flags;
} result_t;

result_t results(gkl_fit_t *fit, int64_t snapshots, int64_t pixels);
result_t refitted(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble, const gkl_options_t *options);
result_t learnt(const gkl_ensemble_t *ensemble, const gkl_options_t *options);

double value_of(const gkl_basis_t *basis, gkl_basis_key_t key);
table_t array_of(const gkl_basis_t *basis, gkl_basis_array_t key);
table_t coefficients_of(gkl_fit_t *fit, int64_t snapshots, int64_t modes);
double diagnostic_of(gkl_fit_t *fit, gkl_diagnostic_t key, int64_t snapshot);
double expected_error(const gkl_basis_t *basis, int64_t variable);

/* How far the modes are from orthonormal. `weights` may be NULL. */
double skewness(const gkl_basis_t *basis, const double *weights);

#endif
