/* Fails each allocation and each LAPACK call in turn, and cancels at each report of progress. The failed call
 * must return its status and leak nothing, and the same call on the same handles must then succeed. */
#include "support.h"

#include <unistd.h>

typedef enum { ALLOCATION, LAPACK, PROGRESS } kind_t;

typedef struct {
    bool watching, struck;
    kind_t kind;
    int64_t countdown, allocations, live;
    int32_t answer;
} fault_t;

static fault_t fault;

static bool strikes(kind_t kind)
{
    const bool now = fault.watching && kind == fault.kind && fault.countdown-- == 0;
    fault.struck |= now;
    return now;
}

static void *counted(void *memory)
{
    fault.allocations += fault.watching;
    fault.live += fault.watching && memory;
    return memory;
}

/* NOLINTBEGIN(misc-use-internal-linkage): the linker calls these */
#define WRAP(name, parameters, arguments)                                                                    \
    void *__real_##name parameters;                                                                          \
    void *__wrap_##name parameters                                                                           \
    {                                                                                                        \
        return strikes(ALLOCATION)                                                                           \
                   ? nullptr                                                                                 \
                   : counted(__real_##name arguments); /* NOLINT(bugprone-macro-parentheses) */              \
    }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))

WRAP(strdup, (const char *text), (text))

void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size)
{
    if (strikes(ALLOCATION))
        return nullptr;
    fault.live -= fault.watching && memory;
    return counted(__real_realloc(memory, size));
}

void __real_free(void *memory);
void __wrap_free(void *memory)
{
    fault.live -= fault.watching && memory;
    __real_free(memory);
}

/* Each takes pointers, the last of them to its status, and then the lengths of its strings. */
#define NINE void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i
#define WRAP_LAPACK(name, parameters, arguments)                                                             \
    void __real_##name parameters;                                                                           \
    void __wrap_##name parameters                                                                            \
    {                                                                                                        \
        __real_##name arguments; /* NOLINT(bugprone-macro-parentheses) */                                    \
        *info += strikes(LAPACK);                                                                            \
    }
WRAP_LAPACK(dsytrd_, (NINE, int *info, size_t x), (a, b, c, d, e, f, g, h, i, info, x))
WRAP_LAPACK(dsterf_, (void *a, void *b, void *c, int *info), (a, b, c, info))
WRAP_LAPACK(dstein_, (NINE, void *j, void *k, void *l, int *info), (a, b, c, d, e, f, g, h, i, j, k, l, info))
WRAP_LAPACK(dstedc_, (NINE, void *j, int *info, size_t x), (a, b, c, d, e, f, g, h, i, j, info, x))
WRAP_LAPACK(dormtr_, (NINE, void *j, void *k, void *l, int *info, size_t x, size_t y, size_t z),
            (a, b, c, d, e, f, g, h, i, j, k, l, info, x, y, z))
/* NOLINTEND(misc-use-internal-linkage) */

static int32_t on_progress(void *, double)
{
    return strikes(PROGRESS) ? fault.answer : 0;
}

static void expect_fault(gkl_status_t status, int line)
{
    static const gkl_status_t statuses[] = {GKL_ERROR_MEMORY, GKL_ERROR_NUMERIC, GKL_CANCELLED};
    if (!fault.struck || status != statuses[fault.kind] || !*gkl_last_error())
        FAIL("line %d: status %d: %s", line, status, gkl_last_error());
}

#define STEP(call)                                                                                           \
    do {                                                                                                     \
        const gkl_status_t first_try = (call);                                                               \
        if (first_try != GKL_OK) {                                                                           \
            expect_fault(first_try, __LINE__);                                                               \
            OK(call);                                                                                        \
        }                                                                                                    \
    } while (0)

enum { S = 16, ROWS = 10, T = 120, N = 3 };

typedef struct {
    table_t complete, gappy, large, out;
} inputs_t;

static void describe(gkl_ensemble_t *ensemble, const inputs_t *in)
{
    double times[S];
    for (int s = 0; s < S; s++)
        times[s] = s;
    STEP(gkl_ensemble_set_weights(ensemble, in->complete.at));
    STEP(gkl_ensemble_set_times(ensemble, times));
    STEP(gkl_ensemble_set_variables(ensemble, 1, (const int64_t[]){T}));
    STEP(gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){ROWS, T / ROWS}, nullptr));
    STEP(gkl_ensemble_set_log(ensemble, 0, 1));
    STEP(gkl_ensemble_set_note(ensemble, "note"));
}

static void read_fit(gkl_fit_t *fit, double *out)
{
    uint8_t flags[S * T];
    STEP(gkl_fit_update(fit));
    STEP(gkl_fit_matrix(fit, 0, out));
    STEP(gkl_fit_diagnostic(fit, GKL_DIAGNOSTIC_STATUS, 0, 3, out));
    for (int field = 0; field <= GKL_FIELD_OUTLIER; field++)
        STEP(gkl_fit_field(fit, (gkl_field_t)field, 0, S, GKL_FLOAT64, out));
    STEP(gkl_fit_fill(fit, 0, S, GKL_FLOAT64, out, out + S * T, flags));
    gkl_fit_free(fit);
}

static void use_bases(const inputs_t *in, gkl_options_t *options)
{
    gkl_ensemble_t *complete = nullptr, *gappy = nullptr;
    gkl_basis_t *basis = nullptr, *own = nullptr, *loaded = nullptr;
    gkl_mask_t *mask = nullptr;
    gkl_fit_t *fit = nullptr;
    STEP(gkl_ensemble_create(GKL_FLOAT64, T, &complete));
    for (int s = 0; s < S; s++)
        STEP(gkl_ensemble_append(complete, &AT(in->complete, s, 0), nullptr));
    STEP(gkl_mask_squares(S, ROWS, T / ROWS, 0.9, 2, 0, &mask));
    STEP(gkl_ensemble_copy(in->gappy.at, GKL_FLOAT64, S, T, T, 1, mask, options, &gappy));
    STEP(gkl_decompose(complete, options, &basis));
    STEP(gkl_basis_project(basis, complete, options, in->out.at));
    STEP(gkl_basis_reconstruct(basis, in->out.at, S, options, GKL_FLOAT64, in->out.at + S * T));
    STEP(gkl_basis_read(basis, GKL_ARRAY_MODES, in->out.at));
    STEP(gkl_basis_create(N, T, in->out.at, nullptr, nullptr, nullptr, 0, &own));
    STEP(gkl_basis_commonality(basis, own, N, options, in->out.at));
    STEP(gkl_basis_save(own, "faults.gkl"));
    STEP(gkl_basis_load("faults.gkl", &loaded));
    STEP(gkl_fit(loaded, gappy, options, &fit));
    read_fit(fit, in->out.at);
    gkl_basis_free(loaded);
    gkl_basis_free(own);
    gkl_basis_free(basis);
    gkl_mask_free(mask);
    gkl_ensemble_free(gappy);
    gkl_ensemble_free(complete);
}

static void truncate_large(const inputs_t *in, gkl_options_t *options)
{
    gkl_ensemble_t *ensemble = nullptr;
    gkl_basis_t *basis = nullptr;
    STEP(gkl_ensemble_wrap(in->large.at, GKL_FLOAT64, in->large.rows, in->large.columns, in->large.columns, 1,
                           nullptr, options, &ensemble));
    STEP(gkl_decompose(ensemble, options, &basis));
    STEP(gkl_basis_read(basis, GKL_ARRAY_MODES, in->out.at));
    gkl_basis_free(basis);
    gkl_ensemble_free(ensemble);
}

static void learn(const inputs_t *in, gkl_options_t *options, gkl_method_t method)
{
    gkl_ensemble_t *ensemble = nullptr;
    gkl_basis_t *basis = nullptr, *loaded = nullptr;
    gkl_mask_t *points = nullptr;
    gkl_fit_t *fit = nullptr;
    static char bytes[1 << 16];
    int64_t size = 0;
    STEP(gkl_options_set_int(options, GKL_OPTION_METHOD, method));
    STEP(gkl_ensemble_wrap(in->gappy.at, GKL_FLOAT64, S, T, T, 1, nullptr, options, &ensemble));
    describe(ensemble, in);
    STEP(gkl_validation_points(ensemble, options, &points));
    STEP(gkl_options_set_validation(options, points));
    STEP(gkl_learn(ensemble, options, &basis, &fit));
    STEP(gkl_basis_to_bytes(basis, bytes, sizeof bytes, &size));
    STEP(gkl_basis_from_bytes(bytes, size, &loaded));
    gkl_basis_free(loaded);
    gkl_basis_free(basis);
    gkl_mask_free(points);
    gkl_ensemble_free(ensemble);
    read_fit(fit, in->out.at);
}

static void learn_by_default(const inputs_t *in, gkl_options_t *options)
{
    learn(in, options, GKL_METHOD_AUTO);
}

static void learn_as_the_paper(const inputs_t *in, gkl_options_t *options)
{
    learn(in, options, GKL_METHOD_PAPER);
}

static void recognize_and_place(const inputs_t *in, gkl_options_t *options)
{
    gkl_ensemble_t *ensemble = nullptr;
    gkl_basis_t *basis = nullptr;
    gkl_gallery_t *gallery = nullptr, *loaded = nullptr;
    gkl_sensors_t *sensors = nullptr;
    int64_t labels[S] = {0, 0, 1, 1, 2, 2, 3}, found[S];
    STEP(gkl_ensemble_wrap(in->complete.at, GKL_FLOAT64, S, T, T, 1, nullptr, options, &ensemble));
    STEP(gkl_decompose(ensemble, options, &basis));
    STEP(gkl_gallery_create(basis, &gallery));
    STEP(gkl_gallery_enroll(gallery, ensemble, labels, options));
    STEP(gkl_gallery_set_name(gallery, 1, "one"));
    STEP(gkl_gallery_remove(gallery, 3));
    STEP(gkl_gallery_save(gallery, "faults.gkl"));
    STEP(gkl_gallery_load("faults.gkl", &loaded));
    STEP(gkl_gallery_cluster(loaded, 2, options, found));
    STEP(gkl_gallery_query(loaded, ensemble, 1, options, found, in->out.at, nullptr, nullptr));
    STEP(gkl_place_sensors(basis, 5, nullptr, nullptr, 0, options, found, in->out.at + S));
    STEP(gkl_sensors_create(basis, found, 5, options, &sensors));
    STEP(gkl_sensors_reconstruct(sensors, in->complete.at, 4, options, nullptr, GKL_FLOAT64, in->out.at + T));
    gkl_sensors_free(sensors);
    gkl_gallery_free(loaded);
    gkl_gallery_free(gallery);
    gkl_basis_free(basis);
    gkl_ensemble_free(ensemble);
}

static void sweep(kind_t kind, int32_t answer)
{
    static void (*const scenarios[])(const inputs_t *, gkl_options_t *) = {
        use_bases, truncate_large, learn_by_default, learn_as_the_paper, recognize_and_place};
    inputs_t in = {affine(waves(S, ROWS, T / ROWS), 1, 9), .large = low_rank(520, 520, N, 1, 0),
                   .out = zeros(2 * S, T)};
    in.gappy = with_clouds(in.complete, ROWS, 0.3);
    for (int i = 2; i < T; i++)
        AT(in.gappy, 1, i) = NAN; /* singular */
    for (size_t j = 0; j < sizeof scenarios / sizeof *scenarios; j++) {
        table_t expected = {};
        int64_t turn = -1;
        do {
            gkl_options_t *options = nullptr;
            memset(in.out.at, 0, sizeof(double) * 2 * S * T);
            fault = (fault_t){true, false, kind, turn, 0, 0, answer};
            STEP(gkl_options_create(&options));
            OK(gkl_options_set_int(options, GKL_OPTION_THREADS, 1));
            OK(gkl_options_set_int(options, GKL_OPTION_MODES, N));
            OK(gkl_options_set_int(options, GKL_OPTION_ITERATIONS, 4));
            OK(gkl_options_set_progress(options, on_progress, nullptr));
            scenarios[j](&in, options);
            gkl_options_free(options);
            fault.watching = false;
            assert_int_equal(fault.live, 0);
            expected = turn < 0 ? copy_of(in.out) : expected;
            /* A learner that is stopped keeps what it has, and another solver stands in for inverse
             * iteration. */
            BELOW(distance(in.out, expected), answer > 0 ? 1e3 : kind == LAPACK ? 1e-8 : 0);
        } while (turn++ < 0 || fault.struck);
        assert_true(turn > 1 || kind == LAPACK);
    }
    unlink("faults.gkl");
}

TEST(each_allocation_fails_in_turn)
{
    sweep(ALLOCATION, 0);
}

TEST(each_lapack_call_fails_in_turn)
{
    sweep(LAPACK, 0);
}

TEST(each_report_of_progress_cancels_in_turn)
{
    sweep(PROGRESS, 1);
    sweep(PROGRESS, -1);
}

TEST(repeated_single_fits_do_not_allocate)
{
    const table_t data = waves(30, 20, 30), gappy = with_clouds(data, 20, 0.3), filled = zeros(2, 600);
    const gkl_basis_t *bases[] = {decomposed(wrapped(data), OPTIONS(GKL_OPTION_MODES, 20)),
                                  learnt(as_series(gappy, 20), nullptr).basis};
    for (int trial = 0; trial < 4; trial++) {
        const gkl_options_t *options = OPTIONS(GKL_OPTION_SOLVER, 1 + trial % 2);
        gkl_ensemble_t *ensemble = wrapped(rows_of(gappy, 0, 1));
        gkl_fit_t *fit = refitted(bases[trial / 2], ensemble, options).fit;
        for (int s = 1; s < 30; s++) {
            const table_t next =
                with_gaps(rows_of(gappy, s, 1), s < 10 ? 0 : 1 - pow(0.7, s - 9)); /* down to nothing */
            fault = (fault_t){s > 1, false, LAPACK, -1};
            OK(gkl_ensemble_rebind(ensemble, next.at, nullptr));
            OK(gkl_fit_update(fit));
            OK(gkl_fit_fill(fit, 0, 1, GKL_FLOAT64, filled.at, filled.at + 600, nullptr));
            fault.watching = false;
            assert_int_equal(fault.allocations, 0);
            BELOW(distance(rows_of(filled, 0, 1), refitted(bases[trial / 2], wrapped(next), options).filled),
                  0);
        }
    }
}

RUN(CASE(each_allocation_fails_in_turn), CASE(each_lapack_call_fails_in_turn),
    CASE(each_report_of_progress_cancels_in_turn), CASE(repeated_single_fits_do_not_allocate))
