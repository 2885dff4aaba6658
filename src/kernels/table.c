#include "kernels/isa.h"

#define QUOTE(name) #name
#define NAME(isa) QUOTE(isa)

/* NOLINTNEXTLINE(misc-use-internal-linkage): dispatch.c declares it */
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
    .narrow = GK_KERNEL(narrow),
    .whole_gram = GK_KERNEL(whole_gram),
    .reduce = GK_KERNEL(reduce),
    .reflect = GK_KERNEL(reflect),
    .load = GK_KERNEL(load),
    .scan = GK_KERNEL(scan),
    .store = GK_KERNEL(store),
    .mix = GK_KERNEL(mix),
    .filter = GK_KERNEL(filter),
    .relax = GK_KERNEL(relax),
    .average = GK_KERNEL(average),
    .pull = GK_KERNEL(pull),
    .weigh = GK_KERNEL(weigh),
};
