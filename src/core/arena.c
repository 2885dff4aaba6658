#define _DEFAULT_SOURCE /* madvise */
#include "core/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LINE = 64, LARGE = 1 << 17, HUGE_PAGE = 1 << 21 };

struct gk_slot {
    void *memory;
    size_t bytes;
};

static bool add_slots(gk_arena_t *arena)
{
    const int64_t capacity = 2 * arena->capacity + 32;
    struct gk_slot *slots = realloc(arena->slots, (size_t)capacity * sizeof *slots);
    if (!slots)
        return false;
    memset(slots + arena->capacity, 0, (size_t)(capacity - arena->capacity) * sizeof *slots);
    arena->slots = slots;
    arena->capacity = capacity;
    return true;
}

static void empty(struct gk_slot *slot)
{
    free(slot->memory);
    *slot = (struct gk_slot){};
}

/* Faulting in a large array a small page at a time can cost more than filling it. calloc() leaves a large
 * one's pages untouched, so that the threads that first use them share that cost. */
static void *allocate(size_t bytes, bool zeroed)
{
    char *memory = zeroed ? calloc(1, bytes) : malloc(bytes);
#ifdef MADV_HUGEPAGE
    const size_t skip = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && bytes >= skip + HUGE_PAGE)
        (void)madvise(memory + skip, (bytes - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return memory;
}

/* Best is the tightest slot that is enough; else the largest, which is replaced. Large slots are saved for
 * large requests. */
static size_t misfit(const struct gk_slot *slot, size_t wanted)
{
    if (slot->bytes >= LARGE && wanted < LARGE)
        return SIZE_MAX;
    return slot->bytes >= wanted ? slot->bytes - wanted : SIZE_MAX / 2 + (wanted - slot->bytes);
}

/* The next slot. Memory that is new to the process costs far more than this search. NULL if there is none. */
static struct gk_slot *next_slot(gk_arena_t *arena, size_t bytes)
{
    if ((arena->used == arena->capacity || arena->slots[arena->capacity - 1].bytes >= LARGE) &&
        !add_slots(arena))
        return nullptr;
    struct gk_slot *next = arena->slots + arena->used, *best = next;
    if (bytes < LARGE && next->bytes < LARGE)
        return next;
    for (struct gk_slot *slot = next + 1; slot < arena->slots + arena->capacity; slot++)
        best = misfit(slot, bytes) < misfit(best, bytes) ? slot : best;
    const struct gk_slot chosen = *best;
    *best = *next;
    *next = chosen;
    return next;
}

static void *take(gk_arena_t *arena, int64_t count, size_t size, bool zeroed)
{
    const double wanted = (double)count * (double)size;
    if (arena->refused > 0)
        return nullptr;
    const size_t bytes = (size_t)count * size + LINE;
    struct gk_slot *slot =
        count >= 0 && wanted < (double)(PTRDIFF_MAX / 2) ? next_slot(arena, bytes) : nullptr;
    if (slot) {
        const bool reused = slot->bytes >= bytes;
        if (!reused) {
            empty(slot);
            slot->memory = allocate(bytes, zeroed);
        }
        if (slot->memory) {
            char *aligned = (char *)slot->memory + -(uintptr_t)slot->memory % LINE;
            slot->bytes = reused ? slot->bytes : bytes;
            arena->used++;
            return reused && zeroed ? memset(aligned, 0, bytes - LINE) : aligned;
        }
    }
    arena->refused = wanted > 1 ? wanted : 1;
    return nullptr;
}

void *gk_arena_take(gk_arena_t *arena, int64_t count, size_t size)
{
    return take(arena, count, size, false);
}

void *gk_arena_zeroed(gk_arena_t *arena, int64_t count, size_t size)
{
    return take(arena, count, size, true);
}

void *gk_arena_copy(gk_arena_t *arena, const void *items, int64_t count, size_t size)
{
    void *memory = items ? gk_arena_take(arena, count, size) : nullptr;
    return memory ? memcpy(memory, items, (size_t)count * size) : nullptr;
}

void gk_arena_release(gk_arena_t *arena, int64_t mark)
{
    arena->used = mark;
    arena->refused = 0;
}

void gk_arena_trim(gk_arena_t *arena)
{
    for (int64_t i = arena->used; i < arena->capacity; i++)
        empty(arena->slots + i);
}

void gk_arena_free(gk_arena_t *arena)
{
    arena->used = 0;
    gk_arena_trim(arena);
    free(arena->slots);
    *arena = (gk_arena_t){};
}
