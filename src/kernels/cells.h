/* The cells of a grid in vectors, as many at once as the instruction set holds. */
#ifndef GK_KERNELS_CELLS_H
#define GK_KERNELS_CELLS_H

#include "kernels/isa.h"

enum { GK_ABREAST = GK_LANES == 8 ? 2 : 1 };

typedef float cell_t __attribute__((vector_size(sizeof(gk_cell_t)), aligned(4), may_alias));
typedef float cells_t __attribute__((vector_size(GK_ABREAST * sizeof(gk_cell_t)), aligned(4), may_alias));

#if GK_LANES == 8
#define GK_CELL(v, at)                                                                                       \
    (v)[at], (v)[(at) + 1], (v)[(at) + 2], (v)[(at) + 3], (v)[(at) + 4], (v)[(at) + 5], (v)[(at) + 6],       \
        (v)[(at) + 7]
#define GK_EIGHT(x) x, x, x, x, x, x, x, x
/* Two cells in one vector; the first alone where a vector holds one. */
#define GK_JOINED(a, b) ((cells_t){GK_CELL(a, 0), GK_CELL(b, 0)})
/* The cells that lie one place before those of `v`, which follows `earlier`. */
#define GK_SHIFTED(earlier, v) ((cells_t){GK_CELL(earlier, 8), GK_CELL(v, 0)})
/* Each cell's channel 0 in all its channels. */
#define GK_WEIGHTS(v) ((cells_t){GK_EIGHT((v)[0]), GK_EIGHT((v)[8])})
#define GK_FIRST(v) ((cell_t){GK_CELL(v, 0)})
#else
#define GK_JOINED(a, b) ((void)(b), (a))
#define GK_SHIFTED(earlier, v) (earlier)
#define GK_WEIGHTS(v) ((v)[0] - (cells_t){0})
#define GK_FIRST(v) (v)
#endif

#endif
