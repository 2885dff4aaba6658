#include "commands.h"
#include "output.h"

#include <limits.h>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#define READING " var mask memory"
#define LEARNING " log min max method modes iterations tolerance scaling refine robust center seed plot"

/* Null unless the BLAS is a threaded OpenBLAS. Its workers spin for a tenth of a second after loading, on the
 * cores that a short job needs. They start again when a BLAS call wants them. */
[[gnu::weak]] int blas_thread_shutdown_();

/* Fresh small pages cost a short job a sixth of its time. So the heap takes a first stretch of huge ones, and
 * keeps what is freed. */
static void prepare_heap()
{
#ifdef __GLIBC__
    enum { STRETCH = 30 << 20 };
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_ARENA_MAX, 1);
    char *volatile stretch = malloc(STRETCH);
    if (stretch)
        (void)madvise(stretch - (uintptr_t)stretch % (uintptr_t)getpagesize(), STRETCH, MADV_HUGEPAGE);
    free(stretch);
#endif
}

int main(int argc, char **argv)
{
    static const command_t commands[] = {
        {"fill", 2, INT_MAX, "IN... OUT", READING LEARNING " basis solver noise save-basis errors compress ",
         run_fill},
        {"basis", 2, INT_MAX, "IN... OUT", READING LEARNING " variance ", run_basis},
        {"info", 1, INT_MAX, "FILE...", READING " ", run_info},
        {"enroll", 1, 2, "FOLDER GALLERY", " mask basis modes seed add remove ", run_enroll},
        {"recognize", 2, INT_MAX, "GALLERY IMAGE...", " mask count distance ", run_recognize},
        {"sensors", 1, 1, "BASIS --count N", " mask count placement noise ", run_sensors},
        {},
    };
    arguments_t arguments;
    if (blas_thread_shutdown_)
        blas_thread_shutdown_();
    prepare_heap();
    watch_signals();
    parse_arguments(argc, argv, commands, &arguments)->run(&arguments);
    gkl_options_free(arguments.options);
    return 0;
}
