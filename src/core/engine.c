/* A panel's terms are tabulated once and then serve hundreds of masks from the first cache. Each mask is
 * turned into the shortest of four lists of table rows: its set bits; the total less its clear bits; the
 * previous mask's sum, amended where the two differ; or, in a table of running sums, the ends of its runs.
 * Clouds are long runs that differ little from pixel to pixel, so most lists are short. */
#include "core/engine.h"

enum {
    WORDS = GK_PANEL / 64,
    GROUP = 512,  /* masks that share a table */
    STRIPE = 16,  /* panels whose lists are made at one time */
    RESTART = 64, /* masks after which a chain of amendments starts afresh, to bound its rounding */
    LIST_ROOM = GK_PANEL + 2
};

typedef struct {
    bool running, empty;
    int64_t entries;
} plan_t;

typedef struct {
    gk_bits_t masks;
    int64_t count, first, rows, panels, groups, chunks, room;
    gk_terms_t terms;
    gk_store_t store;
    double *sums;
    plan_t *plans;
    gk_entry_t *lists;
} stripe_t;

/* One word more than a panel, for the end of a run that reaches its edge. */
typedef struct {
    uint64_t word[WORDS + 1];
} set_t;

static int64_t size_of(set_t set)
{
    int64_t size = (int64_t)set.word[WORDS];
    for (int w = 0; w < WORDS; w++)
        size += gk_popcount(set.word[w]);
    return size;
}

static set_t differing(set_t a, set_t b)
{
    for (int w = 0; w <= WORDS; w++)
        a.word[w] ^= b.word[w];
    return a;
}

static set_t shifted(set_t set)
{
    for (int w = WORDS; w >= 0; w--)
        set.word[w] = set.word[w] << 1 | (w > 0 ? set.word[w - 1] >> 63 : 0);
    return set;
}

static set_t read_set(const stripe_t *stripe, int64_t mask, int64_t panel, set_t all)
{
    const uint64_t *words = gk_bits_row(stripe->masks, mask) + stripe->first / 64 + panel * WORDS;
    for (int w = 0; w < WORDS; w++)
        all.word[w] &= all.word[w] ? words[w] : 0;
    return all;
}

/* Lists the members of `rows`, to be added where `plus` has them and subtracted elsewhere. */
static gk_entry_t *append(gk_entry_t *list, set_t rows, set_t plus)
{
    for (int64_t w = 0; w <= WORDS; w++) {
        for (uint64_t bits = rows.word[w]; bits;) {
            const int64_t bit = gk_pop_bit(&bits);
            *list++ = (gk_entry_t)(2 * (64 * w + bit) + (int64_t)(~plus.word[w] >> bit & 1));
        }
    }
    return list;
}

static gk_entry_t *write_list(gk_entry_t *head, set_t set, const set_t *previous, set_t all, bool running)
{
    gk_entry_t *end = head + 1;
    const int64_t direct = size_of(set), complement = size_of(all) - direct + 1;
    const bool chained =
        !running && previous && size_of(differing(set, *previous)) < gk_min(direct, complement);
    if (running) {
        end = append(end, differing(set, shifted(set)), shifted(set));
    } else if (chained) {
        end = append(end, differing(set, *previous), set);
    } else if (complement < direct) {
        *end++ = 2 * GK_PANEL;
        end = append(end, differing(set, all), set);
    } else {
        end = append(end, set, set);
    }
    *head = (gk_entry_t)(2 * (end - head - 1) + chained);
    return end;
}

static gkl_status_t plan_panel(gk_work_t *, void *context, int64_t task)
{
    const stripe_t *stripe = context;
    const int64_t panel = task % stripe->panels, first = task / stripe->panels * GROUP;
    const int64_t count = gk_min(GROUP, stripe->count - first),
                  rows = gk_min(GK_PANEL, stripe->rows - panel * GK_PANEL);
    set_t all = {}, sets[GROUP];
    for (int64_t w = 0; w < WORDS; w++)
        all.word[w] = gk_low_bits(rows - 64 * w);
    int64_t by_runs = 0, by_rows = 0;
    for (int64_t j = 0; j < count; j++) {
        sets[j] = read_set(stripe, first + j, panel, all);
        const int64_t size = size_of(sets[j]), change = j ? size_of(differing(sets[j], sets[j - 1])) : size;
        by_runs += size_of(differing(sets[j], shifted(sets[j])));
        by_rows += gk_min(change, gk_min(size, rows - size + 1));
    }
    gk_entry_t *start = stripe->lists + task * stripe->room, *end = start;
    for (int64_t j = 0; j < count; j++)
        end = write_list(end, sets[j], j % RESTART ? sets + j - 1 : nullptr, all, by_runs < by_rows);
    stripe->plans[task] = (plan_t){by_runs < by_rows, by_runs == 0, end - start};
    return GKL_OK;
}

static gkl_status_t sum_chunk(gk_work_t *local, void *context, int64_t task)
{
    const stripe_t *stripe = context;
    const int64_t group = task / stripe->chunks, column = task % stripe->chunks * GK_CHUNK;
    const int64_t count = gk_min(GROUP, stripe->count - group * GROUP),
                  width = gk_packed(stripe->terms.order);
    double *table = GK_NEW(&local->arena, double, (int64_t)(GK_PANEL + 2) * GK_CHUNK);
    double *partial = GK_ZEROS(&local->arena, double, count *GK_CHUNK);
    GK_TRY(gk_arena_check(&local->arena));
    for (int64_t panel = 0; panel < stripe->panels; panel++) {
        const int64_t number = group * stripe->panels + panel, row = panel * GK_PANEL;
        if (stripe->plans[number].empty)
            continue;
        gk_terms_t terms = stripe->terms;
        terms.rows += row * terms.stride;
        terms.weights = terms.weights ? terms.weights + row : nullptr;
        local->kernels->tabulate(&terms, gk_min(GK_PANEL, stripe->rows - row), column,
                                 stripe->plans[number].running, table);
        local->kernels->sum_lists(table, stripe->lists + number * stripe->room, count, partial);
    }
    double *sums = stripe->sums + group * GROUP * width + column;
    for (int64_t j = 0; j < count; j++)
        (stripe->store == GK_SET ? gk_copy : gk_add)(sums + j * width, partial + j * GK_CHUNK,
                                                     gk_min(GK_CHUNK, width - column));
    return GKL_OK;
}

static gkl_status_t sum_stripe(gk_work_t *work, stripe_t *stripe)
{
    const int64_t mark = work->arena.used, held = gk_min(GROUP, stripe->count);
    stripe->panels = gk_blocks(stripe->rows, GK_PANEL);
    stripe->groups = gk_blocks(stripe->count, GROUP);
    stripe->chunks = gk_blocks(gk_packed(stripe->terms.order), GK_CHUNK);
    stripe->room = held * LIST_ROOM;
    const int64_t plans = stripe->groups * stripe->panels;
    stripe->plans = GK_NEW(&work->arena, plan_t, plans);
    stripe->lists = GK_NEW(&work->arena, gk_entry_t, plans * stripe->room);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_each(work, plans, 1500 * (double)held, plan_panel, stripe));
    int64_t steps = 0;
    for (int64_t number = 0; number < plans; number++)
        steps += stripe->plans[number].entries + 4 * held + 3 * gk_min(GK_PANEL, stripe->rows);
    const double cost = 2. * GK_CHUNK * (double)steps / (double)stripe->groups;
    GK_TRY(gk_each(work, stripe->groups * stripe->chunks, cost, sum_chunk, stripe));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

gkl_status_t gk_masked_sums(gk_work_t *work, gk_bits_t masks, int64_t count, int64_t first, int64_t rows,
                            gk_terms_t terms, gk_store_t store, double *sums)
{
    if (rows == 0 && store == GK_SET)
        gk_zero(sums, count * gk_packed(terms.order));
    const int64_t height = (int64_t)STRIPE * GK_PANEL, breadth = 8 * (int64_t)GROUP;
    for (int64_t mask = 0; mask < count; mask += breadth) {
        for (int64_t row = 0; row < rows; row += height) {
            stripe_t stripe = {
                .masks = {gk_bits_row(masks, mask), masks.stride},
                .count = gk_min(breadth, count - mask),
                .first = first + row,
                .rows = gk_min(height, rows - row),
                .terms = {terms.rows + row * terms.stride, terms.stride, terms.order,
                          terms.weights ? terms.weights + row : nullptr},
                .store = row ? GK_ADD : store,
                .sums = sums + mask * gk_packed(terms.order),
            };
            GK_TRY(sum_stripe(work, &stripe));
        }
    }
    return GKL_OK;
}

enum { SYSTEMS_PER_TASK = 2 * GK_PAD };

static gkl_status_t solve_some(gk_work_t *local, void *context, int64_t task)
{
    const gk_batch_t *batch = context;
    double *scratch = GK_NEW(&local->arena, double, gk_solve_scratch(batch->order));
    GK_TRY(gk_arena_check(&local->arena));
    gk_systems_t systems = {.order = batch->order, .scale = batch->scale, .moments = batch->moments};
    const int64_t end = gk_min((task + 1) * SYSTEMS_PER_TASK, batch->count);
    for (int64_t first = task * SYSTEMS_PER_TASK; first < end; first += systems.count) {
        systems.count = (int)gk_min(local->kernels->lanes, end - first);
        for (int lane = 0; lane < systems.count; lane++) {
            systems.matrices[lane] = batch->matrices + (first + lane) * batch->matrix_stride;
            systems.vectors[lane] = gk_row(batch->vectors, first + lane);
            if (batch->before)
                batch->before(batch->context, first + lane, systems.matrices[lane], systems.vectors[lane]);
        }
        local->kernels->solve(&systems, scratch);
        for (int lane = 0; lane < systems.count && batch->after; lane++)
            batch->after(batch->context, first + lane, systems.matrices[lane], systems.vectors[lane]);
    }
    return GKL_OK;
}

gkl_status_t gk_solve_batch(gk_work_t *work, const gk_batch_t *batch)
{
    const double order = (double)batch->order + 4;
    return gk_each(work, gk_blocks(batch->count, SYSTEMS_PER_TASK),
                   SYSTEMS_PER_TASK * order * order * (order + 16), solve_some, (void *)batch);
}

gkl_status_t gk_invert(gk_work_t *work, int64_t order, double *packed, double *vector)
{
    const int64_t mark = work->arena.used;
    double *unused = GK_ZEROS(&work->arena, double, order);
    GK_TRY(gk_arena_check(&work->arena));
    GK_TRY(gk_solve_batch(
        work, &(gk_batch_t){1, order, packed, 0, {vector ? vector : unused, order, 0}, .scale = 1}));
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}

void gk_pack(gk_matrix_t square, double *packed)
{
    for (int64_t i = 0; i < square.columns; i++)
        gk_copy(packed + gk_packed(i), gk_row(square, i), i + 1);
}

void gk_unpack(const double *packed, gk_matrix_t square)
{
    for (int64_t i = 0; i < square.columns; i++)
        for (int64_t j = 0; j <= i; j++)
            gk_row(square, i)[j] = gk_row(square, j)[i] = *packed++;
}

void gk_subtract_product(const double *packed, int64_t order, const double *vector, double *from)
{
    for (int64_t i = 0; i < order; i++) {
        for (int64_t j = 0; j < i; j++, packed++) {
            from[i] -= *packed * vector[j];
            from[j] -= *packed * vector[i];
        }
        from[i] -= *packed++ * vector[i];
    }
}
