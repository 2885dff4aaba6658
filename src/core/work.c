#include "core/work.h"

#include "core/options.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* In operations: what repays waking a thread, and what passes between two reports of progress. */
static constexpr double worth_a_thread = 4e5;
static constexpr double between_reports = 1e8;

struct gk_member {
    gk_work_t work;
    gkl_status_t status;
    char message[GK_MESSAGE_SIZE];
};

typedef struct {
    gk_work_t *work;
    int64_t tasks;
    double cost;
    gk_task_fn run;
    void *context;
    int team;
    gk_run_fn run_some; /* in place of `run` */
    atomic_llong taken;
    atomic_bool failed;
} loop_t;

gk_work_t gk_work_begin(const gkl_options_t *options, const gk_seam_t *seam)
{
    gk_work_t work = {.kernels = gk_kernels(), .wanted_threads = (int)gk_option(options, GKL_OPTION_THREADS)};
    if (seam)
        work.seam = *seam;
    if (options)
        work.progress = (gk_progress_t){.report = options->progress, .user = options->user};
    return work;
}

void gk_work_free(gk_work_t *work)
{
    for (int w = 0; w < work->team_size; w++)
        gk_arena_free(&work->team[w].work.arena);
    free(work->team);
    gk_arena_free(&work->arena);
}

gkl_status_t gk_work_end(gk_work_t *work, gkl_status_t status)
{
    status = gk_work_settle(work, status);
    gk_work_free(work);
    return status;
}

static gkl_status_t report(gk_progress_t *progress, double done)
{
    progress->effort = 0;
    progress->shown = fmax(progress->shown, progress->from + done * (progress->to - progress->from));
    const int32_t answer = progress->report ? progress->report(progress->user, progress->shown) : 0;
    progress->stop_wanted |= answer != 0;
    if (answer < 0 || (answer > 0 && !progress->patient))
        return GK_FAIL(GKL_CANCELLED, "cancelled by the progress callback");
    return GKL_OK;
}

gkl_status_t gk_step(gk_work_t *work, double to)
{
    work->progress.from = work->progress.to;
    work->progress.to = fmax(to, work->progress.to);
    return report(&work->progress, 0);
}

gkl_status_t gk_stop_wanted(gk_work_t *work, bool *wanted)
{
    double any = work->progress.stop_wanted;
    GK_TRY(gk_max_all(work, &any, 1));
    *wanted = any > 0;
    return GKL_OK;
}

int gk_team_size(const gk_work_t *work, int64_t tasks, double cost)
{
    const double useful = fmin((double)tasks, (double)tasks * cost / worth_a_thread);
    return useful < 2 ? 1 : (int)fmin(useful, gk_thread_count(work->wanted_threads));
}

/* Takes the next run, and returns its end. A run is short enough to be followed by a report. */
static int64_t take_run(loop_t *loop, int64_t *first)
{
    const int64_t longest = (int64_t)fmax(fmin(between_reports / loop->cost, 1e9), 64);
    const int64_t shortest = (int64_t)fmin(worth_a_thread / loop->cost, 1e9) + 1;
    long long taken = atomic_load(&loop->taken), end = 0;
    do {
        const int64_t share = (loop->tasks - taken) / (loop->team > 1 ? 3 * loop->team / 2 : 1);
        end = gk_min(taken + gk_min(gk_max(share, shortest), longest), loop->tasks);
    } while (!atomic_compare_exchange_weak(&loop->taken, &taken, end));
    *first = taken;
    return end;
}

static gkl_status_t run_share(loop_t *loop, gk_work_t *local, int index)
{
    gk_progress_t *progress = &loop->work->progress;
    const int64_t mark = local->arena.used;
    const int outer_index = local->index;
    gkl_status_t status = GKL_OK;
    local->index = index;

    const int64_t last = loop->run ? (index + 1) * loop->tasks / loop->team : loop->tasks;
    for (int64_t task = index * loop->tasks / loop->team; status == GKL_OK; task++) {
        const int64_t end = loop->run ? task + 1 : take_run(loop, &task);
        if (task >= last || atomic_load_explicit(&loop->failed, memory_order_relaxed))
            break;
        status = loop->run ? loop->run(local, loop->context, task)
                           : loop->run_some(local, loop->context, task, end);
        gk_arena_release(&local->arena, mark);
        if (index > 0 || status != GKL_OK)
            continue;
        progress->effort += loop->cost * (double)(end - task);
        if (progress->effort > between_reports)
            status = report(progress, (double)task / (double)last);
    }
    local->index = outer_index;

    return status;
}

static void run_member(void *context, int index)
{
    loop_t *loop = context;
    struct gk_member *member = loop->work->team + index;
    member->status = run_share(loop, &member->work, index);
    if (member->status != GKL_OK) {
        atomic_store(&loop->failed, true);
        (void)snprintf(member->message, sizeof member->message, "%s", gkl_last_error());
    }
}

static gkl_status_t hire(gk_work_t *work, int team)
{
    if (team <= work->team_size)
        return GKL_OK;
    struct gk_member *members = realloc(work->team, (size_t)team * sizeof *members);
    if (!members)
        return GK_NO_MEMORY();
    work->team = members;
    for (; work->team_size < team; work->team_size++)
        members[work->team_size].work = (gk_work_t){.kernels = work->kernels,
                                                    .seam = {work->seam.first_pixel, work->seam.total_pixels},
                                                    .wanted_threads = 1};
    return GKL_OK;
}

static gkl_status_t run_loop(loop_t *loop)
{
    gk_work_t *work = loop->work;
    if (loop->team == 1)
        return run_share(loop, work, 0);
    GK_TRY(hire(work, loop->team));
    gk_parallel(&work->crowding, loop->team, run_member, loop);
    for (int w = 0; w < loop->team; w++)
        if (work->team[w].status != GKL_OK)
            return GK_FAIL(work->team[w].status, "%s", work->team[w].message);
    return GKL_OK;
}

gkl_status_t gk_each(gk_work_t *work, int64_t tasks, double cost, gk_task_fn run, void *context)
{
    return run_loop(&(loop_t){work, tasks, cost, run, context, gk_team_size(work, tasks, cost)});
}

gkl_status_t gk_each_run(gk_work_t *work, int64_t items, double cost, gk_run_fn run, void *context)
{
    const int team = gk_shared(work) ? 1 : gk_team_size(work, items, cost);
    return run_loop(&(loop_t){work, items, cost, nullptr, context, team, run});
}

gkl_status_t gk_each_summing(gk_work_t *work, int64_t tasks, double cost, gk_task_fn run, void *context,
                             double **partials, double *total, int64_t count)
{
    const int team = gk_team_size(work, tasks, cost);
    const int64_t mark = work->arena.used;
    *partials = team == 1 ? total : GK_NEW(&work->arena, double, team *count);
    GK_TRY(gk_arena_check(&work->arena));
    gk_zero(*partials, team * count);
    GK_TRY(run_loop(&(loop_t){work, tasks, cost, run, context, team}));
    if (team > 1)
        gk_copy(total, *partials, count);
    for (int w = 1; w < team; w++)
        gk_add(total, *partials + w * count, count);
    gk_arena_release(&work->arena, mark);
    return GKL_OK;
}
