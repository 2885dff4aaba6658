#include "shared_job.h"

/* Tall enough for a halo to be less than the whole grid. */
enum { S = 16, ROWS = 420, COLUMNS = 12, GRID = ROWS * COLUMNS, EXTRA = 30, T = GRID + EXTRA };

/* The first division cuts rows in two; in the second, a process has no pixels. */
static int64_t boundary(const process_t *p, int rank, int64_t total)
{
    return rank == 0          ? 0
           : rank >= p->ranks ? total
           : p->layout == 0   ? total * (rank * rank + 1) / 7 + 5
           : rank == 1        ? 0
                              : total / 2;
}

static table_t own_part(const process_t *p, table_t table)
{
    const int64_t first = boundary(p, p->rank, table.columns);
    return transposed(rows_of(transposed(table), first, boundary(p, p->rank + 1, table.columns) - first));
}

static gkl_ensemble_t *make(const process_t *p, table_t table, bool shared)
{
    gkl_ensemble_t *ensemble = as_series(shared ? own_part(p, table) : table, 0);
    if (shared)
        OK(p->share(p->link, ensemble, boundary(p, p->rank, table.columns), table.columns));
    if (table.columns == T) {
        OK(gkl_ensemble_set_variables(ensemble, 2, (const int64_t[]){GRID, EXTRA}));
        OK(gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){ROWS, COLUMNS}, (const uint8_t[]){0, 1}));
    }
    return ensemble;
}

static double compare_fits(const process_t *p, result_t shared, result_t alone)
{
    double worst = distance(shared.filled, own_part(p, alone.filled)) +
                   distance(shared.errors, own_part(p, alone.errors));
    const table_t flags = zeros(alone.filled.rows, alone.filled.columns);
    EACH_CELL (j, flags)
        flags.at[j] = alone.flags[j];
    const table_t own = own_part(p, flags);
    EACH_CELL (j, own)
        worst += own.at[j] != shared.flags[j];
    for (int key = 0; key <= GKL_DIAGNOSTIC_STATUS; key++)
        for (int s = 0; s < 4 && key != GKL_DIAGNOSTIC_CONDITION; s++)
            worst = fmax(worst, fabs(diagnostic_of(shared.fit, (gkl_diagnostic_t)key, s) -
                                     diagnostic_of(alone.fit, (gkl_diagnostic_t)key, s)));
    return worst;
}

static double compare_on(const process_t *p, table_t truth, table_t gappy)
{
    const gkl_options_t *few = OPTIONS(GKL_OPTION_MODES, 4),
                        *exact = OPTIONS(GKL_OPTION_SOLVER, GKL_SOLVER_LEAST_SQUARES);
    const gkl_options_t *methods[] = {
        nullptr, OPTIONS(GKL_OPTION_METHOD, GKL_METHOD_PAPER, GKL_OPTION_MODES, 2, GKL_OPTION_ITERATIONS, 2)};
    const gkl_basis_t *shared = decomposed(make(p, truth, true), few),
                      *alone = decomposed(make(p, truth, false), few);
    const gkl_ensemble_t *part = make(p, gappy, true), *whole = make(p, gappy, false);
    double worst = distance(array_of(shared, GKL_ARRAY_MODES), own_part(p, array_of(alone, GKL_ARRAY_MODES)));
    worst = fmax(worst, compare_fits(p, refitted(shared, part, exact), refitted(alone, whole, exact)));
    for (int method = 0; method < 2; method++) {
        const result_t a = learnt(part, methods[method]), b = learnt(whole, methods[method]);
        worst = fmax(worst, compare_fits(p, a, b));
        worst = fmax(worst, distance(array_of(a.basis, GKL_ARRAY_MODES),
                                     own_part(p, array_of(b.basis, GKL_ARRAY_MODES))));
    }
    return worst;
}

double compare_with_one_process(const process_t *p)
{
    reseed(3);
    const table_t field = waves(S, ROWS, COLUMNS), clouded = with_clouds(field, ROWS, 0.4),
                  truth = zeros(S, T), gappy = zeros(S, T);
    EACH_CELL (j, truth) {
        const int64_t s = j / T, i = j % T;
        truth.at[j] = i % 97 == 0 ? NAN : AT(field, s, i % GRID);
        gappy.at[j] = s == 1 || (s == 2 && i != 5) || isnan(AT(clouded, s, i % GRID)) ? NAN : truth.at[j];
    }
    const table_t tall = low_rank(60, 24, 4, 0.7, 0.05), blocks = with_gaps(tall, 0.1);
    EACH_CELL (j, blocks)
        blocks.at[j] = (j / 24 % 2 == 0) != (j % 2 == 0) ? NAN : blocks.at[j];
    return fmax(compare_on(p, truth, gappy), compare_on(p, tall, blocks));
}

static int32_t cancel(void *answer, double fraction)
{
    return fraction > 0.1 ? *(const int32_t *)answer : 0;
}

int count_wrong_endings(const process_t *p)
{
    reseed(4);
    const bool culprit = p->rank == p->ranks - 1;
    const table_t truth = affine(low_rank(20, 50, 3, 1, 0.1), 1, 50), gappy = with_gaps(truth, 0.2),
                  negative = copy_of(truth), one_gap = copy_of(truth);
    AT(negative, 3, 49) = -1;
    AT(one_gap, 3, 49) = NAN;
    gkl_ensemble_t *logs = make(p, negative, true), *marred = make(p, gappy, true);
    OK(gkl_ensemble_set_log(logs, 0, 1));
    gkl_basis_t *basis = nullptr;
    gkl_fit_t *fit = nullptr;
    const table_t own = own_part(p, truth);
    int wrong =
        p->share(p->link, culprit ? nullptr : wrapped(own), boundary(p, p->rank, 50), 50) != GKL_ERROR_DATA;
    wrong += p->share(p->link, wrapped(rows_of(own, 0, 20 - culprit)), boundary(p, p->rank, 50), 50) !=
             (p->ranks > 1 ? GKL_ERROR_SIZE : GKL_OK);
    wrong += gkl_learn(logs, nullptr, &basis, nullptr) != GKL_ERROR_DATA;
    wrong += gkl_decompose(make(p, one_gap, true), nullptr, &basis) != GKL_ERROR_DATA;
    wrong += p->ranks > 1 &&
             gkl_learn(marred, OPTIONS(GKL_OPTION_MODES, 2 + culprit), &basis, nullptr) != GKL_ERROR_SIZE;

    int32_t answer = culprit ? -1 : 0;
    gkl_options_t *options = OPTIONS(GKL_OPTION_SEED, 1);
    OK(gkl_options_set_progress(options, cancel, &answer));
    wrong += gkl_learn(marred, options, &basis, nullptr) != GKL_CANCELLED;
    answer = culprit;
    const result_t stopped = learnt(marred, options);
    gkl_stop_t stop = GKL_STOP_NONE;
    OK(gkl_fit_outcome(stopped.fit, &stop, nullptr, nullptr));
    wrong += stop != GKL_STOP_CANCELLED;
    wrong += gkl_fit(culprit ? nullptr : stopped.basis, marred, nullptr, &fit) != GKL_ERROR_ARGUMENT;
    wrong += gkl_fit(stopped.basis, marred, options, &fit) != GKL_CANCELLED;
    wrong += gkl_fit_fill(stopped.fit, 0, 20, culprit ? GKL_UINT8 : GKL_FLOAT64, stopped.filled.at, nullptr,
                          nullptr) != GKL_ERROR_ARGUMENT;
    wrong += gkl_fit_fill(stopped.fit, 0, 20, GKL_FLOAT64, stopped.filled.at, nullptr, nullptr) != GKL_OK;
    return wrong + (basis != nullptr) + (fit != nullptr);
}
