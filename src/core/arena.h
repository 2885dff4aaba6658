/* A stack of allocations that is freed in one place. Released slots keep their memory, so a sequence of
 * requests that is repeated allocates nothing. */
#ifndef GK_CORE_ARENA_H
#define GK_CORE_ARENA_H

#include "core/status.h"

typedef struct {
    struct gk_slot *slots;
    int64_t used, capacity;
    double refused; /* bytes of a request that failed since the last release; 0 if none did */
} gk_arena_t;

/* Uninitialised room for `count` items, aligned to a cache line. After a failure it returns NULL, and
 * gk_arena_check() reports it, so several requests need one check. */
void *gk_arena_take(gk_arena_t *arena, int64_t count, size_t size);
void *gk_arena_zeroed(gk_arena_t *arena, int64_t count, size_t size);
void *gk_arena_copy(gk_arena_t *arena, const void *items, int64_t count, size_t size);

static inline gkl_status_t gk_arena_check(const gk_arena_t *arena)
{
    if (arena->refused > 0)
        return GK_FAIL(GKL_ERROR_MEMORY, "out of memory: could not allocate %.0f bytes", arena->refused);
    return GKL_OK;
}

/* Gives back everything taken since `arena->used` was `mark`. */
void gk_arena_release(gk_arena_t *arena, int64_t mark);

/* Frees the memory of the released slots. */
void gk_arena_trim(gk_arena_t *arena);
void gk_arena_free(gk_arena_t *arena);

#define GK_NEW(arena, type, count) ((type *)gk_arena_take(arena, count, sizeof(type)))
#define GK_ZEROS(arena, type, count) ((type *)gk_arena_zeroed(arena, count, sizeof(type)))
#define GK_CLONE(arena, type, items, count) ((type *)gk_arena_copy(arena, items, count, sizeof(type)))

#endif
