#include "support.h"

#include "output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef union block {
    struct {
        union block *before, *after;
    } link;
    max_align_t alignment;
} block_t;

static block_t blocks = {{&blocks, &blocks}};

static void say(const char *format, va_list arguments)
{
    (void)fputs(isatty(STDERR_FILENO) ? "\r\033[Kgappykl: " : "gappykl: ", stderr);
    char message[4096];
    (void)vsnprintf(message, sizeof message, format, arguments);
    for (char *c = message; *c; c++) /* a file's text must not drive the terminal */
        if ((unsigned char)*c < ' ')
            *c = '?';
    (void)fputs(message, stderr);
    (void)fputc('\n', stderr);
}

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    discard_outputs();
    _exit(1); /* HDF5's exit handler can crash on a file that failed to write */
}

void remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void must(gkl_status_t status)
{
    if (status != GKL_OK)
        die("%s", gkl_last_error());
}

void *allocate(int64_t count, size_t size)
{
    const double bytes = (double)count * (double)size;
    block_t *block = count >= 0 && bytes < (double)(PTRDIFF_MAX / 2)
                         ? calloc(1, sizeof *block + (size_t)count * size)
                         : nullptr;
    if (!block)
        die("out of memory: could not allocate %.0f bytes", bytes);
    block->link.before = &blocks;
    block->link.after = blocks.link.after;
    blocks.link.after = block->link.after->link.before = block;
    return block + 1;
}

void release(void *memory)
{
    block_t *block = (block_t *)memory - 1;
    block->link.before->link.after = block->link.after;
    block->link.after->link.before = block->link.before;
    free(block);
}

char *text(const char *format, ...)
{
    va_list measured, written;
    va_start(measured, format);
    va_copy(written, measured);
    const int size = vsnprintf(nullptr, 0, format, measured) + 1;
    char *result = NEW(char, size);
    (void)vsnprintf(result, (size_t)size, format, written);
    va_end(measured);
    va_end(written);
    return result;
}

const char *size_text(double bytes)
{
    return bytes >= 1e12  ? text("%.1f TB", bytes / 1e12)
           : bytes >= 1e9 ? text("%.1f GB", bytes / 1e9)
                          : text("%.1f MB", bytes / 1e6);
}

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

void refuse_foreign(const char *path)
{
    static const struct {
        const char *start, *kind;
    } known[] = {{"\037\213", "compressed with gzip; unpack it first"},
                 {"BZh", "compressed with bzip2; unpack it first"},
                 {"\3757zXZ", "compressed with xz; unpack it first"},
                 {"PK\003\004", "a zip archive or a workbook; unpack it, or save it as CSV"},
                 {"<!DOCTYPE html", "a web page, as a failed download leaves"},
                 {"<html", "a web page, as a failed download leaves"},
                 {"GRIB", "GRIB; convert it to NetCDF"},
                 {"\211GKL", "a saved basis or gallery, not data"}};
    char start[16] = {};
    FILE *file = fopen(path, "rb");
    if (!file)
        return;
    if (fread(start, 1, sizeof start - 1, file) == 0 && feof(file))
        die("%s is empty", path);
    (void)fclose(file);
    for (size_t j = 0; j < sizeof known / sizeof *known; j++)
        if (strncasecmp(start, known[j].start, strlen(known[j].start)) == 0)
            die("%s is %s", path, known[j].kind);
}

double seconds()
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double basis_value(const gkl_basis_t *basis, gkl_basis_key_t key)
{
    double value = 0;
    must(gkl_basis_value(basis, key, &value));
    return value;
}

double *basis_array(const gkl_basis_t *basis, gkl_basis_array_t key)
{
    const int64_t pixels = (int64_t)basis_value(basis, GKL_BASIS_PIXELS),
                  modes = (int64_t)basis_value(basis, GKL_BASIS_MODES);
    double *values = NEW(double, key == GKL_ARRAY_MEAN    ? pixels
                                 : key == GKL_ARRAY_MODES ? modes * pixels
                                                          : modes);
    if (key < GKL_ARRAY_EIGENVALUES || basis_value(basis, GKL_BASIS_HAS_EIGENVALUES) > 0)
        must(gkl_basis_read(basis, key, values));
    return values;
}
