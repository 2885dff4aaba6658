#include "kernels/isa.h"

#define QUOTE(name) #name
#define NAME(isa) QUOTE(isa)

const gk_kernels_t GK_KERNEL(table) = {
    .name = NAME(GK_ISA),
    .lanes = GK_LANES,
    .product = GK_KERNEL(product),
    .dots = GK_KERNEL(dots),
    .gather = GK_KERNEL(gather),
    .transpose = GK_KERNEL(transpose),
    .tabulate = GK_KERNEL(tabulate),
    .sum_lists = GK_KERNEL(sum_lists),
    .solve = GK_KERNEL(solve),
    .classify = GK_KERNEL(classify),
    .store = GK_KERNEL(store),
    .filter = GK_KERNEL(filter),
    .pull = GK_KERNEL(pull),
    .weigh = GK_KERNEL(weigh),
};
