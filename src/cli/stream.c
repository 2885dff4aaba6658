/* Every thread computes blocks into a ring of buffers. The first also writes them, in order, as the file
 * libraries must stay on one thread. */
#include "stream.h"

#include "report.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

#ifdef _OPENMP
#include <omp.h>
#endif

typedef struct {
    void *filled, *errors;
    uint8_t *flags;
    int64_t first, count; /* snapshots */
    bool ready;
} buffer_t;

typedef struct {
    dataset_t *data;
    const gkl_fit_t *fit;
    int64_t threads, longest, buffer_count;
    buffer_t *buffers;
    int64_t taken, written; /* blocks */
    int64_t next;           /* the first snapshot that no block has taken */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char failure[512]; /* only the writer may exit, as it may be staging a file */
    streamed_t result;
} stream_t;

/* Blocks shorten toward the end, so that the threads finish together. */
static buffer_t *take_block(stream_t *s)
{
    buffer_t *buffer = s->buffers + s->taken++ % s->buffer_count;
    const int64_t left = s->data->snapshots - s->next, share = (left - 1) / (3 * s->threads / 2) + 1;
    buffer->first = s->next;
    buffer->count = least(least(most(share, s->longest / 4), s->longest), left);
    s->next += buffer->count;
    return buffer;
}

static void write_block(stream_t *s, block_t block)
{
    dataset_t *data = s->data;
    const double start = seconds();
    for (int64_t j = 0; data->format != &netcdf_format && j < block.count * data->pixels; j++)
        s->result.unfilled += isnan(value_at(block.filled, data->type, j));
    data->format->write(data, &block);
    s->result.writing += seconds() - start;
    shed_pages(data);
    show_progress((double)block.first / (double)data->snapshots);
}

static void work(stream_t *s, bool writes)
{
    pthread_mutex_lock(&s->lock);
    while ((s->next < s->data->snapshots || (writes && s->written < s->taken)) && !*s->failure) {
        buffer_t *oldest = s->buffers + s->written % s->buffer_count;
        const bool can_write = writes && oldest->ready;
        if (!can_write && (s->taken == s->written + s->buffer_count || s->next == s->data->snapshots)) {
            pthread_cond_wait(&s->changed, &s->lock);
            continue;
        }
        buffer_t *buffer = can_write ? oldest : take_block(s);
        const block_t block = {buffer->first, buffer->count, buffer->filled, buffer->errors, buffer->flags};
        pthread_mutex_unlock(&s->lock);
        if (can_write)
            write_block(s, block);
        const bool failed =
            !can_write && gkl_fit_fill(s->fit, block.first, block.count, s->data->type, buffer->filled,
                                       buffer->errors, buffer->flags) != GKL_OK;
        pthread_mutex_lock(&s->lock);
        if (failed)
            (void)snprintf(s->failure, sizeof s->failure, "%s", gkl_last_error());
        buffer->ready = !can_write;
        s->written += can_write;
        pthread_cond_broadcast(&s->changed);
    }
    pthread_mutex_unlock(&s->lock);
}

static int64_t thread_count([[maybe_unused]] const arguments_t *arguments)
{
#ifdef _OPENMP
    return arguments->threads > 0 ? arguments->threads : omp_get_max_threads();
#else
    return 1;
#endif
}

streamed_t stream_fill(dataset_t *data, const gkl_fit_t *fit, bool with_errors)
{
    enum { BLOCK_CELLS = 1 << 18 };
    const arguments_t *arguments = data->request.arguments;
    const int threads = (int)least(thread_count(arguments), data->snapshots);
    const int64_t size = (int64_t)type_size(data->type),
                  bytes = (with_errors ? 2 * size + 1 : size) * data->pixels;
    stream_t s = {data,
                  fit,
                  threads,
                  .buffer_count = 2 * threads - 1,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER};
    /* Each block works out its neighbours in time afresh, so it should not be very short. */
    const int64_t room =
        arguments->memory > 0 ? (int64_t)arguments->memory / 8 / s.buffer_count / bytes : INT64_MAX;
    s.longest = most(
        least(least(most(BLOCK_CELLS / data->pixels, 12), room), (data->snapshots - 1) / threads + 1), 1);
    s.buffers = NEW(buffer_t, s.buffer_count);
    const int64_t cells = s.longest * data->pixels;
    for (int64_t j = 0; j < s.buffer_count; j++)
        s.buffers[j] =
            (buffer_t){allocate(cells, (size_t)size), with_errors ? allocate(cells, (size_t)size) : nullptr,
                       with_errors ? NEW(uint8_t, cells) : nullptr};
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
    work(&s, omp_get_thread_num() == 0);
#else
    work(&s, true);
#endif
    if (*s.failure)
        die("%s", s.failure);
    return s.result;
}
