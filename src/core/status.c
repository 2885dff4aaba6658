#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

static thread_local char message[GK_MESSAGE_SIZE];

void gk_explain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

const char *gkl_last_error()
{
    return message;
}

const char *gkl_status_name(gkl_status_t status)
{
    static const char *const names[] = {
        [GKL_OK] = "success",
        [GKL_ERROR_ARGUMENT] = "bad argument",
        [GKL_ERROR_SIZE] = "bad size",
        [GKL_ERROR_DATA] = "unusable data",
        [GKL_ERROR_MEMORY] = "out of memory",
        [GKL_ERROR_NUMERIC] = "numerical failure",
        [GKL_ERROR_IO] = "input or output failed",
        [GKL_ERROR_FORMAT] = "bad file",
        [GKL_ERROR_EXCHANGE] = "exchange between processes failed",
        [GKL_CANCELLED] = "cancelled",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

const char *gkl_version()
{
    return GK_VERSION;
}
