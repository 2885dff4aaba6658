/* Changes to the input that must not change the answer, on seeded random problems, for each method. */
#include "support.h"

enum { FIT, PAPER, DEFAULT, METHODS };
static constexpr int SEEDS = 6;

typedef struct {
    table_t complete, gappy, points;
} problem_t;

static problem_t problem(int seed)
{
    reseed((uint64_t)seed);
    const int64_t snapshots = 30 + (int64_t)(120 * uniform()), pixels = 30 + (int64_t)(150 * uniform());
    const table_t complete = low_rank(snapshots, pixels, 3, 0.7, 0.1);
    return (problem_t){complete, with_gaps(complete, 0.3), with_gaps(complete, 0.15)};
}

static uint8_t *numbers_in(table_t table, bool wanted)
{
    uint8_t *bytes = ROOM(uint8_t, table.rows *table.columns);
    EACH_CELL (j, table)
        bytes[j] = !isnan(table.at[j]) == wanted;
    return bytes;
}

static gkl_mask_t *mask_of(table_t table, bool numbers)
{
    gkl_mask_t *mask = nullptr;
    OK(gkl_mask_create(numbers_in(table, numbers), table.rows, table.columns, table.columns, 1, &mask));
    KEEP(mask, mask);
    return mask;
}

static table_t fill(int method, problem_t p, const gkl_ensemble_t *ensemble)
{
    if (method == FIT)
        return refitted(decomposed(wrapped(p.complete), OPTIONS(GKL_OPTION_MODES, 3)), ensemble, nullptr)
            .filled;
    gkl_options_t *options = method == PAPER ? OPTIONS(GKL_OPTION_METHOD, GKL_METHOD_PAPER, GKL_OPTION_MODES,
                                                       3, GKL_OPTION_ITERATIONS, 5)

                                             : OPTIONS(GKL_OPTION_REFINE, 0);
    OK(gkl_options_set_validation(options, mask_of(p.points, false)));
    return learnt(ensemble, options).filled;
}

static table_t permuted(table_t table, bool rows)
{
    const table_t result = zeros(table.rows, table.columns);
    EACH_CELL (j, table) {
        const int64_t s = j / table.columns, i = j % table.columns;
        result.at[j] =
            rows ? AT(table, (s * 7919 + 3) % table.rows, i) : AT(table, s, (i * 7919 + 3) % table.columns);
    }
    return result;
}

TEST(permuting_pixels_or_snapshots)
{
    for (int trial = 0; trial < SEEDS * METHODS * 2; trial++) {
        const int method = trial % METHODS;
        const bool rows = trial / METHODS % 2;
        const problem_t p = problem(trial),
                        q = {permuted(p.complete, rows), permuted(p.gappy, rows), permuted(p.points, rows)};
        BELOW(distance(fill(method, q, wrapped(q.gappy)), permuted(fill(method, p, wrapped(p.gappy)), rows)),
              method == DEFAULT ? 1e-6 : 1e-10);
    }
}

TEST(changing_units_and_offset)
{
    static const double changes[][2] = {{1e150, 0}, {1e-150, 0}, {1.8, 32}, {1, 1e8}, {-3, 0}};
    for (int trial = 0; trial < 5 * METHODS; trial++) {
        const double scale = changes[trial / METHODS][0], offset = changes[trial / METHODS][1];
        const problem_t p = problem(trial),
                        q = {affine(p.complete, scale, offset), affine(p.gappy, scale, offset), p.points};
        BELOW(distance(affine(fill(trial % METHODS, q, wrapped(q.gappy)), 1 / scale, -offset / scale),
                       fill(trial % METHODS, p, wrapped(p.gappy))),
              1e-6);
    }
    const table_t field = with_clouds(waves(30, 20, 24), 20, 0.4);
    const result_t plain = learnt(as_series(field, 20), nullptr);
    for (int j = 0; j < 5; j++) {
        const result_t r = learnt(as_series(affine(field, changes[j][0], changes[j][1]), 20), nullptr);
        BELOW(distance(affine(r.filled, 1 / changes[j][0], -changes[j][1] / changes[j][0]), plain.filled),
              1e-5);
        BELOW(distance(affine(r.errors, 1 / fabs(changes[j][0]), 0), plain.errors), 1e-4);
    }
}

TEST(the_layout_and_what_lies_under_the_mask)
{
    for (int trial = 0; trial < SEEDS * METHODS; trial++) {
        const problem_t p = problem(trial);
        const table_t expected = fill(trial % METHODS, p, wrapped(p.gappy)), littered = copy_of(p.gappy);
        EACH_CELL (j, littered)
            littered.at[j] = !isnan(littered.at[j]) ? littered.at[j] : j % 3 ? 1e300 * normal() : INFINITY;
        gkl_ensemble_t *e[2];
        OK(gkl_ensemble_wrap(transposed(p.gappy).at, GKL_FLOAT64, p.gappy.rows, p.gappy.columns, 1,
                             p.gappy.rows, nullptr, nullptr, e));
        OK(gkl_ensemble_wrap(littered.at, GKL_FLOAT64, p.gappy.rows, p.gappy.columns, p.gappy.columns, 1,
                             mask_of(p.gappy, true), nullptr, e + 1));
        for (int j = 0; j < 2; j++) {
            KEEP(ensemble, e[j]);
            BELOW(distance(fill(trial % METHODS, p, e[j]), expected), 0);
        }
    }
}

TEST(the_papers_iteration_without_gaps_is_the_decomposition)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        const gkl_ensemble_t *ensemble = wrapped(problem(seed).complete);
        const gkl_basis_t *iterated =
            learnt(ensemble, OPTIONS(GKL_OPTION_METHOD, GKL_METHOD_PAPER, GKL_OPTION_MODES, 5)).basis;
        for (int key = GKL_ARRAY_MEAN; key <= GKL_ARRAY_EXPLAINED; key++)
            BELOW(distance(
                      array_of(iterated, (gkl_basis_array_t)key),
                      array_of(decomposed(ensemble, OPTIONS(GKL_OPTION_MODES, 5)), (gkl_basis_array_t)key)),
                  1e-10);
    }
}

RUN(CASE(permuting_pixels_or_snapshots), CASE(changing_units_and_offset),
    CASE(the_layout_and_what_lies_under_the_mask),
    CASE(the_papers_iteration_without_gaps_is_the_decomposition))
