#include "gappykl/gappykl.h"
#include "kernels/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

extern const gk_kernels_t gk_table_baseline, gk_table_avx2, gk_table_avx512;

static const gk_kernels_t *choose()
{
#ifdef GK_X86_KERNELS
    const char *cap = getenv("GAPPYKL_ISA");
    if (!cap)
        cap = "";
    if (strcmp(cap, "baseline") != 0 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
#ifdef GK_EMULATE_AVX512
        const bool wide = true;
#else
        const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq");
#endif
        return wide && strcmp(cap, "avx2") != 0 ? &gk_table_avx512 : &gk_table_avx2;
    }
#endif
    return &gk_table_baseline;
}

const gk_kernels_t *gk_kernels()
{
    static _Atomic(const gk_kernels_t *) chosen;
    const gk_kernels_t *table = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!table) {
        table = choose();
        atomic_store_explicit(&chosen, table, memory_order_relaxed);
    }
    return table;
}

const char *gkl_instruction_set()
{
    return gk_kernels()->name;
}
