/* What the sources that are compiled once for each instruction set share. The build defines GK_ISA, the
 * set's name, and GK_LANES, the doubles in one of its vectors. */
#ifndef GK_KERNELS_ISA_H
#define GK_KERNELS_ISA_H

#include "kernels/kernels.h"

#define GK_PASTE(name, isa) gk_##name##_##isa
#define GK_EXPAND(name, isa) GK_PASTE(name, isa)
#define GK_KERNEL(name) GK_EXPAND(name, GK_ISA)

/* Loops over a tile have constant bounds after inlining, and must unroll for it to live in registers. */
#define GK_INLINE [[gnu::always_inline]] static inline
#ifdef __clang__
#define GK_UNROLL _Pragma("clang loop unroll(full)")
#else
#define GK_UNROLL _Pragma("GCC unroll 16")
#endif

typedef double vec_t __attribute__((vector_size(GK_LANES * 8), aligned(8), may_alias));
typedef int64_t ivec_t __attribute__((vector_size(GK_LANES * 8)));

void GK_KERNEL(product)(const gk_product_t *product);
void GK_KERNEL(dots)(int64_t count, const double *rows, int64_t stride, const double *vectors, int64_t step,
                     double *out);
void GK_KERNEL(gather)(int64_t count, const int64_t *picked, const double *rows, int64_t stride,
                       const double *weights, double *out);
void GK_KERNEL(transpose)(int64_t rows, int64_t columns, const double *in, int64_t in_row, double *out,
                          int64_t out_row);
void GK_KERNEL(tabulate)(const gk_terms_t *terms, int64_t count, int64_t column, bool running, double *table);
void GK_KERNEL(sum_lists)(const double *table, const gk_entry_t *lists, int64_t count, double *sums);
void GK_KERNEL(solve)(const gk_systems_t *systems, double *scratch);
bool GK_KERNEL(narrow)(const double *values, int64_t depth, int64_t order, int64_t stride, int16_t *out);
void GK_KERNEL(whole_gram)(const int16_t *rows, int64_t order, int64_t panels, double *gram, int64_t stride);
void GK_KERNEL(reduce)(int64_t order, double *matrix, int64_t stride, double *diagonal, double *beside,
                       double *scratch);
void GK_KERNEL(reflect)(int64_t order, const double *matrix, int64_t stride, int64_t count, double *rows);
void GK_KERNEL(load)(const gk_block_t *block, bool keep, double *out, int64_t stride);
double GK_KERNEL(scan)(const gk_block_t *block);
bool GK_KERNEL(store)(const double *values, int64_t count, void *out, bool as_float);
void GK_KERNEL(mix)(const gk_cell_t *in, const gk_taps_t *taps, int64_t length, gk_cell_t *out);
void GK_KERNEL(filter)(const gk_cell_t *in, const gk_pass_t *rows, const gk_pass_t *columns,
                       const gk_finish_t *finish, gk_cell_t *out);
void GK_KERNEL(relax)(const gk_sweep_t *sweep);
void GK_KERNEL(average)(const float *const *fields, const float *weights, int count, float doubt,
                        int64_t length, float *out, float *totals);
void GK_KERNEL(pull)(const gk_cell_t *sums, int64_t count, float trust, float level, const gk_cell_t *guess,
                     gk_cell_t *out);
void GK_KERNEL(weigh)(const gk_cell_t *cells, const int64_t *at, const float *positions, int64_t count,
                      const gk_cell_t *weights, float *totals);

#endif
