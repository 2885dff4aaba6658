/* The cells of a grid in vectors. */
#ifndef GK_KERNELS_CELLS_H
#define GK_KERNELS_CELLS_H

#include "kernels/isa.h"

#ifdef __AVX512DQ__
#include <immintrin.h>
#endif

/* A register holds two cells abreast, one cell, or one of its two parts. */
enum { GK_ABREAST = GK_LANES == 8 ? 2 : 1, GK_PARTS = GK_LANES == 2 ? 2 : 1 };

typedef float cell_t __attribute__((vector_size(sizeof(gk_cell_t)), aligned(4), may_alias));
typedef float cells_t __attribute__((vector_size(GK_LANES * 8), aligned(4), may_alias));

/* The cells that a register stands for. The second counts only if two go abreast. */
typedef struct {
    int64_t first, second;
    bool adjacent; /* the second follows the first */
    int part;
} spot_t;

#define GK_CELL(v, at)                                                                                       \
    (v)[at], (v)[(at) + 1], (v)[(at) + 2], (v)[(at) + 3], (v)[(at) + 4], (v)[(at) + 5], (v)[(at) + 6],       \
        (v)[(at) + 7]
#define GK_EIGHT(x) x, x, x, x, x, x, x, x

GK_INLINE cells_t cells_at(const cell_t *row, const spot_t at)
{
#ifdef __AVX512DQ__
    if (!at.adjacent)
        return _mm512_insertf32x8(_mm512_castps256_ps512(row[at.first]), row[at.second], 1);
#elif GK_LANES == 8
    if (!at.adjacent)
        return (cells_t){GK_CELL(row[at.first], 0), GK_CELL(row[at.second], 0)};
#endif
    return ((const cells_t *)(row + at.first))[at.part];
}

/* Each cell's channel 0 in all its channels. */
GK_INLINE cells_t weights_at(const cell_t *row, const spot_t at)
{
#if GK_LANES == 8
    const cells_t cells = cells_at(row, at);
    return (cells_t){GK_EIGHT(cells[0]), GK_EIGHT(cells[8])};
#else
    return ((const gk_cell_t *)row)[at.first].channel[0] - (cells_t){};
#endif
}

/* 0 in channel 0, and 1 in the others. */
GK_INLINE cells_t fields_at(const spot_t at)
{
    static const float fields[] = {0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1};
    return ((const cells_t *)fields)[at.part];
}

/* Writes the second cell only if it is adjacent. */
GK_INLINE void set_cells(cell_t *row, const spot_t at, cells_t cells)
{
#if GK_LANES == 8
    if (!at.adjacent) {
        row[at.first] = (cell_t){GK_CELL(cells, 0)};
        return;
    }
#endif
    ((cells_t *)(row + at.first))[at.part] = cells;
}

/* The cells that lie one place before those of `later`, which follow `earlier`. */
GK_INLINE cells_t cells_between(cells_t earlier, cells_t later)
{
#if GK_LANES == 8
    return (cells_t){GK_CELL(earlier, 8), GK_CELL(later, 0)};
#else
    return (void)later, earlier;
#endif
}

#endif
