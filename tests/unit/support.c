#include "support.h"

#include <stdio.h>

void dgesvd_(const char *, const char *, const int *, const int *, double *, const int *, double *, double *,
             const int *, double *, const int *, double *, const int *, int *, size_t, size_t);
void dgelsd_(const int *, const int *, const int *, double *, const int *, double *, const int *, double *,
             const double *, int *, double *, const int *, int *, int *);

typedef struct kept {
    struct kept *next;
    void *handle;
    void (*release)(void);
} kept_t;

static thread_local kept_t *kept;
static thread_local uint64_t generator = 1;

void expect_status(gkl_status_t status, gkl_status_t expected, const char *words, const char *file, int line)
{
    if (status != expected || !strstr(gkl_last_error(), words))
        FAIL("%s:%d: status %d, not %d with '%s': %s", file, line, status, expected, words, gkl_last_error());
}

void expect_below(double value, double limit, const char *text, const char *file, int line)
{
    if (!(value <= limit))
        FAIL("%s:%d: %s is %.6g, above %.6g", file, line, text, value, limit);
}

void keep(void *handle, void (*release)(void))
{
    kept_t *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (kept_t){kept, handle, release};
    kept = entry;
}

int start_test(void **)
{
    reseed(1);
    return 0;
}

int end_test(void **)
{
#define RELEASE(kind)                                                                                        \
    if (entry->release == (void (*)(void))gkl_##kind##_free)                                                 \
    gkl_##kind##_free(entry->handle)
    for (kept_t *entry = kept; entry; entry = kept) {
        RELEASE(options);
        RELEASE(mask);
        RELEASE(ensemble);
        RELEASE(basis);
        RELEASE(fit);
        RELEASE(gallery);
        RELEASE(sensors);
        if (!entry->release)
            free(entry->handle);
        kept = entry->next;
        free(entry);
    }
    return 0;
}

bool kernels_missing()
{
    const char *wanted = getenv("GAPPYKL_ISA");
    const bool missing =
        wanted && strncmp(wanted, "avx", 3) == 0 && strcmp(wanted, gkl_instruction_set()) != 0;
    if (missing)
        printf("skipped: this processor has no %s\n", wanted);
    return missing;
}

int say_done(int failures)
{
    printf("%s kernels: ran to the end with %d failures\n", gkl_instruction_set(), failures);
    return failures != 0;
}

void *room(int64_t count, size_t size)
{
    void *memory = calloc((size_t)(count > 0 ? count : 1), size);
    if (!memory)
        abort();
    keep(memory, nullptr);
    return memory;
}

void reseed(uint64_t seed)
{
    generator = seed * UINT64_C(0x2545f4914f6cdd1d) + 1;
}

double uniform()
{
    generator = generator * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return ((double)(generator >> 12) + 0.5) * 0x1p-52;
}

double normal()
{
    const double radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * M_PI * uniform());
}

table_t zeros(int64_t rows, int64_t columns)
{
    return (table_t){rows, columns, ROOM(double, rows *columns)};
}

table_t copy_of(table_t table)
{
    return affine(table, 1, 0);
}

table_t rows_of(table_t table, int64_t first, int64_t count)
{
    return (table_t){count, table.columns, &AT(table, first, 0)};
}

table_t transposed(table_t table)
{
    const table_t result = zeros(table.columns, table.rows);
    EACH_CELL (j, table)
        AT(result, j % table.columns, j / table.columns) = table.at[j];
    return result;
}

/* NOLINTBEGIN(clang-analyzer-security.ArrayBound): it cannot follow products of sizes */
table_t product(table_t a, table_t b)
{
    const table_t result = zeros(a.rows, b.columns);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = 0; k < a.columns; k++)
            for (int64_t j = 0; j < b.columns; j++)
                AT(result, i, j) += AT(a, i, k) * AT(b, k, j);
    return result;
}

table_t affine(table_t table, double scale, double offset)
{
    const table_t result = zeros(table.rows, table.columns);
    EACH_CELL (j, table)
        result.at[j] = table.at[j] * scale + offset;
    return result;
}

table_t low_rank(int64_t rows, int64_t columns, int64_t rank, double decay, double noise)
{
    const table_t left = zeros(rows, rank), right = zeros(rank, columns);
    EACH_CELL (j, left)
        left.at[j] = normal() * pow(decay, (double)(j % rank));
    EACH_CELL (j, right)
        right.at[j] = normal();
    const table_t result = product(left, right);
    EACH_CELL (j, result)
        result.at[j] += noise > 0 ? noise * normal() : 0;
    return result;
}

table_t waves(int64_t snapshots, int64_t rows, int64_t columns)
{
    const table_t result = zeros(snapshots, rows * columns);
    for (int64_t s = 0; s < snapshots; s++) {
        for (int wave = 0; wave < 12; wave++) {
            const bool steady = wave < 2;
            const double down = steady ? 0.1 * (wave + 1) : 0.25 * normal(),
                         across = steady ? 0.15 : 0.25 * normal();
            const double phase = steady ? 0.3 * (double)(s * (wave + 1)) : 2 * M_PI * uniform();
            for (int64_t y = 0; y < rows; y++)
                for (int64_t x = 0; x < columns; x++)
                    AT(result, s, y * columns + x) +=
                        (steady ? 1 : 0.2) * sin(down * (double)y + across * (double)x + phase);
        }
    }
    EACH_CELL (j, result)
        result.at[j] += 0.03 * normal();
    return result;
}

table_t with_gaps(table_t table, double share)
{
    const table_t result = copy_of(table);
    EACH_CELL (j, result)
        result.at[j] = uniform() < share ? NAN : result.at[j];
    return result;
}

table_t with_clouds(table_t table, int64_t rows, double share)
{
    const table_t result = copy_of(table);
    uint8_t *clear = ROOM(uint8_t, table.rows *table.columns);
    gkl_mask_t *mask = nullptr;
    OK(gkl_mask_squares(table.rows, rows, table.columns / rows, 1 - share, 4, (int64_t)(1e6 * uniform()),
                        &mask));
    KEEP(mask, mask);
    OK(gkl_mask_read(mask, 0, table.rows, clear));
    EACH_CELL (j, result)
        result.at[j] = clear[j] ? result.at[j] : NAN;
    return result;
}
/* NOLINTEND(clang-analyzer-security.ArrayBound) */

double distance(table_t a, table_t b)
{
    double largest = a.rows == b.rows && a.columns == b.columns ? 0 : INFINITY;
    for (int64_t j = 0; j < a.rows * a.columns && largest < INFINITY; j++)
        largest = !isnan(a.at[j]) != !isnan(b.at[j]) ? INFINITY : fmax(largest, fabs(a.at[j] - b.at[j]));
    return largest;
}

double gap_error(table_t filled, table_t truth, table_t gappy)
{
    double sum = 0, count = 0;
    EACH_CELL (j, truth) {
        if (isnan(gappy.at[j]) && !isnan(filled.at[j])) {
            sum += pow(filled.at[j] - truth.at[j], 2);
            count++;
        }
    }
    return sqrt(sum / count);
}

double coverage(table_t filled, table_t errors, table_t truth, table_t gappy)
{
    double inside = 0, count = 0;
    EACH_CELL (j, truth) {
        count += isnan(gappy.at[j]) != 0;
        inside += isnan(gappy.at[j]) && fabs(filled.at[j] - truth.at[j]) <= 1.645 * errors.at[j];
    }
    return inside / count;
}

table_t mean_filled(table_t gappy)
{
    const table_t result = copy_of(gappy);
    for (int64_t i = 0; i < gappy.columns; i++) {
        double sum = 0, count = 0;
        for (int64_t s = 0; s < gappy.rows; s++) {
            sum += isnan(AT(gappy, s, i)) ? 0 : AT(gappy, s, i);
            count += !isnan(AT(gappy, s, i));
        }
        for (int64_t s = 0; s < gappy.rows; s++)
            AT(result, s, i) = isnan(AT(gappy, s, i)) ? sum / count : AT(gappy, s, i);
    }
    return result;
}

table_t svd(table_t table, double *values)
{
    const int m = (int)table.columns, n = (int)table.rows, one = 1, size = 80 * (m + n);
    const table_t vectors = zeros(m < n ? m : n, m);
    int info = 0;
    dgesvd_("S", "N", &m, &n, copy_of(table).at, &m, values, vectors.at, &m, nullptr, &one,
            ROOM(double, size), &size, &info, 1, 1);
    assert_int_equal(info, 0);
    return vectors;
}

double *least_squares(table_t matrix, const double *side)
{
    const int m = (int)matrix.rows, n = (int)matrix.columns, one = 1, longer = m > n ? m : n,
              size = 300 * longer + 2000;
    const double cut = longer * 0x1p-52;
    double *solution = memcpy(ROOM(double, longer), side, (size_t)m * sizeof(double));
    int rank = 0, info = 0;
    dgelsd_(&m, &n, &one, transposed(matrix).at, &m, solution, &longer, ROOM(double, longer), &cut, &rank,
            ROOM(double, size), &size, ROOM(int, size), &info);
    assert_int_equal(info, 0);
    return solution;
}

gkl_options_t *options_of(const double *pairs)
{
    gkl_options_t *options = nullptr;
    OK(gkl_options_create(&options));
    KEEP(options, options);
    for (; pairs[0] >= 0; pairs += 2)
        OK(pairs[1] == floor(pairs[1])
               ? gkl_options_set_int(options, (gkl_option_t)pairs[0], (int64_t)pairs[1])
               : gkl_options_set_real(options, (gkl_option_t)pairs[0], pairs[1]));
    return options;
}

gkl_ensemble_t *wrapped(table_t table)
{
    gkl_ensemble_t *ensemble = nullptr;
    OK(gkl_ensemble_wrap(table.at, GKL_FLOAT64, table.rows, table.columns, table.columns, 1, nullptr, nullptr,
                         &ensemble));
    KEEP(ensemble, ensemble);
    return ensemble;
}

gkl_ensemble_t *as_series(table_t table, int64_t grid_rows)
{
    gkl_ensemble_t *ensemble = wrapped(table);
    double *times = ROOM(double, table.rows);
    for (int64_t s = 0; s < table.rows; s++)
        times[s] = (double)s;
    OK(gkl_ensemble_set_times(ensemble, times));
    if (grid_rows > 0)
        OK(gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){grid_rows, table.columns / grid_rows},
                                 nullptr));
    return ensemble;
}

gkl_basis_t *decomposed(const gkl_ensemble_t *ensemble, const gkl_options_t *options)
{
    gkl_basis_t *basis = nullptr;
    OK(gkl_decompose(ensemble, options, &basis));
    KEEP(basis, basis);
    return basis;
}

result_t results(gkl_fit_t *fit, int64_t snapshots, int64_t pixels)
{
    const result_t r = {nullptr, fit, zeros(snapshots, pixels), zeros(snapshots, pixels),
                        ROOM(uint8_t, snapshots *pixels)};
    OK(gkl_fit_fill(fit, 0, snapshots, GKL_FLOAT64, r.filled.at, r.errors.at, r.flags));
    return r;
}

static result_t keep_results(gkl_fit_t *fit, const gkl_ensemble_t *ensemble)
{
    int64_t snapshots = 0, pixels = 0;
    KEEP(fit, fit);
    OK(gkl_ensemble_counts(ensemble, &snapshots, &pixels, nullptr, nullptr));
    return results(fit, snapshots, pixels);
}

result_t refitted(const gkl_basis_t *basis, const gkl_ensemble_t *ensemble, const gkl_options_t *options)
{
    gkl_fit_t *fit = nullptr;
    OK(gkl_fit(basis, ensemble, options, &fit));
    return keep_results(fit, ensemble);
}

gkl_fit_t *fitted(const gkl_basis_t *basis, table_t table, const gkl_options_t *options)
{
    gkl_fit_t *fit = nullptr;
    OK(gkl_fit(basis, wrapped(table), options, &fit));
    KEEP(fit, fit);
    return fit;
}

result_t learnt(const gkl_ensemble_t *ensemble, const gkl_options_t *options)
{
    gkl_basis_t *basis = nullptr;
    gkl_fit_t *fit = nullptr;
    OK(gkl_learn(ensemble, options, &basis, &fit));
    KEEP(basis, basis);
    result_t result = keep_results(fit, ensemble);
    result.basis = basis;
    return result;
}

double value_of(const gkl_basis_t *basis, gkl_basis_key_t key)
{
    double value = 0;
    OK(gkl_basis_value(basis, key, &value));
    return value;
}

table_t array_of(const gkl_basis_t *basis, gkl_basis_array_t key)
{
    const int64_t modes = (int64_t)value_of(basis, GKL_BASIS_MODES),
                  pixels = (int64_t)value_of(basis, GKL_BASIS_PIXELS);
    const table_t result = zeros(key == GKL_ARRAY_MODES ? modes : 1, key <= GKL_ARRAY_MODES ? pixels : modes);
    OK(gkl_basis_read(basis, key, result.at));
    return result;
}

table_t coefficients_of(gkl_fit_t *fit, int64_t snapshots, int64_t modes)
{
    const table_t result = zeros(snapshots, modes);
    OK(gkl_fit_coefficients(fit, 0, snapshots, result.at));
    return result;
}

double diagnostic_of(gkl_fit_t *fit, gkl_diagnostic_t key, int64_t snapshot)
{
    double value = 0;
    OK(gkl_fit_diagnostic(fit, key, snapshot, 1, &value));
    return value;
}

double expected_error(const gkl_basis_t *basis, int64_t variable)
{
    double error = 0;
    OK(gkl_basis_variable(basis, variable, nullptr, nullptr, nullptr, nullptr, &error));
    return error;
}

double skewness(const gkl_basis_t *basis, const double *weights)
{
    const table_t modes = array_of(basis, GKL_ARRAY_MODES), weighted = copy_of(modes);
    EACH_CELL (j, modes)
        weighted.at[j] *= weights ? weights[j % modes.columns] : 1;
    const table_t gram = product(weighted, transposed(modes));
    for (int64_t k = 0; k < gram.rows; k++)
        AT(gram, k, k) -= 1;
    return distance(gram, zeros(gram.rows, gram.rows));
}
