/* Failures and their messages. */
#ifndef GK_CORE_STATUS_H
#define GK_CORE_STATUS_H

#include "gappykl/gappykl.h"

#include <inttypes.h>
#include <stddef.h>

enum { GK_MESSAGE_SIZE = 512 };

/* Sets this thread's message. */
[[gnu::format(printf, 1, 2)]] void gk_explain(const char *format, ...);

/* Sets the message and yields the status. */
#define GK_FAIL(status, ...) (gk_explain(__VA_ARGS__), (status))

/* Early returns are safe wherever all memory comes from an arena that a caller frees. */
#define GK_TRY(call)                                                                                         \
    do {                                                                                                     \
        const gkl_status_t gk_tried = (call);                                                                \
        if (gk_tried != GKL_OK)                                                                              \
            return gk_tried;                                                                                 \
    } while (0)

#define GK_REQUIRE(argument)                                                                                 \
    do {                                                                                                     \
        if (!(argument))                                                                                     \
            return GK_FAIL(GKL_ERROR_ARGUMENT, "argument '%s' is NULL", #argument);                          \
    } while (0)

#define GK_NO_MEMORY() GK_FAIL(GKL_ERROR_MEMORY, "out of memory")

/* Stores an output that the caller may have declined. */
#define GK_OUTPUT(pointer, value) ((void)((pointer) ? (*(pointer) = (value), 0) : 0))

#endif
