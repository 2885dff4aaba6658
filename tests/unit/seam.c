/* The seam without MPI: threads stand in for processes. */
#include "shared_job.h"

#include <pthread.h>

enum { MOST = 3 };

typedef struct member {
    process_t process;
    struct member *all;
    pthread_barrier_t *barrier;
    const void *offered;
    int64_t first, count;
    double departure;
    int wrong;
} member_t;

static int32_t reduce(void *user, double *values, int64_t count, int32_t maximum)
{
    member_t *self = user;
    double *result = malloc((size_t)(count + 1) * sizeof *result);
    self->offered = values;
    self->count = count;
    pthread_barrier_wait(self->barrier);
    for (const member_t *other = self->all; other < self->all + self->process.ranks; other++) {
        const double *theirs = other->offered;
        if (other->count != count || !result)
            abort(); /* the processes are out of step */
        for (int64_t j = 0; j < count; j++)
            result[j] = other == self->all ? theirs[j]
                        : maximum          ? fmax(result[j], theirs[j])
                                           : result[j] + theirs[j];
    }
    pthread_barrier_wait(self->barrier);
    if (result)
        memcpy(values, result, (size_t)count * sizeof *result);
    free(result);
    return 0;
}

static int32_t exchange(void *user, int64_t size, const void *own, int64_t own_first, int64_t own_count,
                        void *wanted, int64_t want_first, int64_t want_count)
{
    member_t *self = user;
    self->offered = own;
    self->first = own_first;
    self->count = own_count;
    pthread_barrier_wait(self->barrier);
    for (const member_t *other = self->all; other < self->all + self->process.ranks; other++)
        for (int64_t i = other->first; i < other->first + other->count; i++)
            if (i >= want_first && i < want_first + want_count)
                memcpy((char *)wanted + (i - want_first) * size,
                       (const char *)other->offered + (i - other->first) * size, (size_t)size);
    pthread_barrier_wait(self->barrier);
    return 0;
}

static gkl_status_t share(void *link, gkl_ensemble_t *ensemble, int64_t first, int64_t total)
{
    return gkl_ensemble_set_share(ensemble, first, total, reduce, exchange, link);
}

static void *run(void *context)
{
    member_t *self = context;
    self->departure = compare_with_one_process(&self->process);
    self->wrong = count_wrong_endings(&self->process);
    end_test(nullptr);
    return nullptr;
}

TEST(shared_pixels_give_the_answer_of_one_process)
{
    for (int trial = 0; trial < 3; trial++) {
        const int ranks = trial ? MOST : 2;
        member_t members[MOST];
        pthread_t threads[MOST];
        pthread_barrier_t barrier;
        pthread_barrier_init(&barrier, nullptr, (unsigned)ranks);
        for (int rank = 0; rank < ranks; rank++)
            members[rank] = (member_t){{rank, ranks, trial / 2, share, members + rank}, members, &barrier};
        for (int rank = 0; rank < ranks; rank++)
            assert_int_equal(pthread_create(threads + rank, nullptr, run, members + rank), 0);
        for (int rank = 0; rank < ranks; rank++)
            assert_int_equal(pthread_join(threads[rank], nullptr), 0);
        pthread_barrier_destroy(&barrier);
        for (int rank = 0; rank < ranks; rank++) {
            BELOW(members[rank].departure, 1e-5);
            assert_int_equal(members[rank].wrong, 0);
        }
    }
}

typedef struct {
    int64_t values, calls_left;
} meter_t;

static int32_t count_values(void *user, double *, int64_t count, int32_t)
{
    meter_t *meter = user;
    meter->values += count;
    return meter->calls_left-- == 0;
}

static int64_t values_exchanged(table_t gappy, int method, int passes, meter_t meter, gkl_status_t expected)
{
    gkl_ensemble_t *ensemble = wrapped(gappy);
    OK(gkl_ensemble_set_share(ensemble, 0, gappy.columns, count_values, exchange, &meter));
    REFUSED(gkl_learn(ensemble,
                      OPTIONS(GKL_OPTION_METHOD, method, GKL_OPTION_MODES, 8, GKL_OPTION_ITERATIONS, passes,
                              GKL_OPTION_TOLERANCE, 0, GKL_OPTION_SCALING, GKL_SCALING_COMMON),
                      nullptr, nullptr),
            expected, "");
    return meter.values;
}

/* The formulas of docs/scale.md. */
TEST(a_pass_exchanges_what_the_manual_says)
{
    enum { S = 21, N = 8, PADDED_S = 24, PADDED_N = 8, PADDED_N_AND_MEAN = 16 };
    const table_t gappy = with_gaps(low_rank(S, 300, 12, 0.9, 0.1), 0.2);
    int64_t per_pass[2];
    for (int method = 0; method < 2; method++)
        per_pass[method] = values_exchanged(gappy, method, 7, (meter_t){0, -1}, GKL_OK) -
                           values_exchanged(gappy, method, 6, (meter_t){0, -1}, GKL_OK);
    const int64_t bayesian = (S + 1) * (N + 1) * (N + 2) / 2 + S * PADDED_N_AND_MEAN + N + 5;
    assert_int_equal(per_pass[GKL_METHOD_AUTO],
                     (bayesian + 3 * S + 1) + bayesian); /* with validation, then without */
    assert_int_equal(per_pass[GKL_METHOD_PAPER],
                     S * PADDED_S + S * N * (N + 1) / 2 + S * PADDED_N + S + 3 * N + 23);
    values_exchanged(gappy, GKL_METHOD_AUTO, 3, (meter_t){0, 40}, GKL_ERROR_EXCHANGE);
}

RUN(CASE(shared_pixels_give_the_answer_of_one_process), CASE(a_pass_exchanges_what_the_manual_says))
