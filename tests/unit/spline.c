/* One level of the spline, against sweeps that follow its definition cell by cell. */
#include "support.h"

#include "refine/spline.h"

typedef struct {
    int64_t shape[GK_AXES];
    bool periodic[GK_AXES], layered;
} grid_t;

/* The filter (1, 2, 1) / 4 along each axis, on cells that are the rows of a table. */
static table_t smoothed(const grid_t *grid, table_t cells)
{
    for (int64_t axis = GK_AXES - 1, step = 1; axis >= grid->layered; step *= grid->shape[axis--]) {
        const table_t from = cells;
        const int64_t last = grid->shape[axis] - 1, around = grid->periodic[axis] * last;
        cells = copy_of(from);
        EACH_CELL (j, cells) {
            const int64_t place = j / GK_CHANNELS / step % (last + 1), stride = step * GK_CHANNELS;
            cells.at[j] = from.at[j] / 2 + from.at[j + stride * (place > 0 ? -1 : around)] / 4 +
                          from.at[j + stride * (place < last ? 1 : -around)] / 4;
        }
    }
    return cells;
}

static table_t swept(const grid_t *grid, gk_relaxation_t r, const gk_cell_t *sums, table_t present)
{
    table_t past = present;
    for (int k = 1; k <= r.sweeps; k++) {
        const table_t once = smoothed(grid, present), twice = smoothed(grid, once), next = copy_of(present);
        EACH_CELL (j, next) {
            const float *sum = sums[j / GK_CHANNELS].channel;
            const double plate = (2 - r.tension) * once.at[j] - (1 - r.tension) * twice.at[j];
            const double goal = r.trust > 0 ? (sum[j % GK_CHANNELS] + r.trust * plate) / (sum[0] + r.trust)
                                : sum[0] > 0 || j % GK_CHANNELS == 0 ? sum[j % GK_CHANNELS]
                                                                     : plate;
            next.at[j] +=
                ((8 * k - 4) * (goal - present.at[j]) + (2 * k - 3) * (present.at[j] - past.at[j])) /
                (2 * k + 1);
        }
        past = present;
        present = next;
    }
    return present;
}

static gk_cell_t *random_cells(const int64_t *shape, double share)
{
    gk_cell_t *cells = ROOM(gk_cell_t, shape[0] * shape[1] * shape[2]);
    for (int64_t i = 0; i < shape[0] * shape[1] * shape[2]; i++) {
        const bool seen = uniform() < share;
        for (int c = 0; c < GK_CHANNELS; c++)
            cells[i].channel[c] = (float)(seen * (c ? normal() : 1));
    }
    return cells;
}

static void read_cells(const gk_cell_t *cells, table_t table)
{
    EACH_CELL (j, table)
        table.at[j] = cells[j / GK_CHANNELS].channel[j % GK_CHANNELS];
}

/* Asks for the slabs a step at a time, and passes over some steps. */
static double largest_miss(gk_work_t *work, const grid_t *grid, gk_relaxation_t relaxation, int64_t step)
{
    const int64_t *shape = grid->shape, slab = shape[1] * shape[2];
    const int64_t halved[] = {grid->layered ? shape[0] : (shape[0] + 1) / 2, (shape[1] + 1) / 2,
                              (shape[2] + 1) / 2};
    const gk_cell_t *coarser = random_cells(halved, 1), *sums = random_cells(shape, 0.3);
    const gk_filter_t up =
        gk_filter(work, GK_UP, halved, shape, grid->periodic, grid->layered, ROOM(gk_cell_t, 2 * slab));
    gk_spline_t spline = gk_spline(&work->arena, relaxation, &up, grid->periodic, sums, step, false);
    OK(gk_arena_check(&work->arena));
    gk_cell_t *start = ROOM(gk_cell_t, shape[0] * slab);
    gk_filter_slabs(&up, coarser, (gk_span_t){0, shape[0]}, (gk_finish_t){sums, relaxation.trust}, start);
    const table_t first = zeros(shape[0] * slab, GK_CHANNELS);
    read_cells(start, first);
    const table_t expected = swept(grid, relaxation, sums, first), found = copy_of(expected);
    for (int64_t at = 0; at < shape[0]; at += step * (uniform() < 0.8 ? 1 : (int)(2 + 30 * uniform()))) {
        const gk_span_t slabs = {at, gk_min(at + step, shape[0])};
        read_cells(gk_relax(&spline, coarser, slabs), rows_of(found, at * slab, (slabs.end - at) * slab));
    }
    return distance(found, expected);
}

TEST(sweeps_follow_their_definition_on_any_grid)
{
    for (int draw = 0; draw < 240; draw++) {
        const int axes = 1 + draw % GK_AXES;
        grid_t grid = {{1, 1, 1}, .layered = axes == GK_AXES && draw % 2};
        for (int axis = 0; axis < axes; axis++) {
            grid.shape[axis] = 2 + (int64_t)(pow(uniform(), 2) * (axis ? 9 : 90));
            grid.periodic[axis] = uniform() < 0.3;
        }
        const gk_relaxation_t relaxation = {1 + (int)(uniform() * GK_MOST_SWEEPS), (float)uniform(),
                                            uniform() < 0.5 ? 0 : 0.03F};
        gk_work_t work = gk_work_begin(nullptr, nullptr);
        const double miss = largest_miss(&work, &grid, relaxation, 1 + (int64_t)(5 * uniform()));
        gk_work_free(&work);
        BELOW(miss, 2e-5);
    }
}

RUN(CASE(sweeps_follow_their_definition_on_any_grid))
