/* What the whole command uses. A failure ends the process, so memory is kept until then. */
#ifndef CLI_SUPPORT_H
#define CLI_SUPPORT_H

#include <gappykl/gappykl.h>

#include <inttypes.h>
#include <stddef.h>

/* Prints the message, removes the unfinished outputs, and exits with status 1. */
[[noreturn, gnu::format(printf, 1, 2)]] void die(const char *format, ...);
[[gnu::format(printf, 1, 2)]] void remark(const char *format, ...);

/* Dies with the library's message unless the status is GKL_OK. */
void must(gkl_status_t status);

/* Zeroed. `release` gives a block back early. */
void *allocate(int64_t count, size_t size);
void release(void *memory);
#define NEW(type, count) ((type *)allocate(count, sizeof(type)))

[[gnu::format(printf, 1, 2)]] char *text(const char *format, ...);

/* Such as "1.5 GB". */
const char *size_text(double bytes);

bool has_extension(const char *path, const char *extension);
bool is_folder(const char *path);

/* For a reader that has failed: dies if the file is plainly of a kind that holds no readable data. */
void refuse_foreign(const char *path);

double seconds();
double basis_value(const gkl_basis_t *basis, gkl_basis_key_t key);

/* One of a basis's arrays. */
double *basis_array(const gkl_basis_t *basis, gkl_basis_array_t key);

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline size_t type_size(gkl_type_t type)
{
    return type == GKL_FLOAT32 ? sizeof(float) : sizeof(double);
}

static inline double value_at(const void *values, gkl_type_t type, int64_t index)
{
    return type == GKL_FLOAT32 ? ((const float *)values)[index] : ((const double *)values)[index];
}

static inline void set_value(void *values, gkl_type_t type, int64_t index, double value)
{
    if (type == GKL_FLOAT32)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = value;
}

#endif
