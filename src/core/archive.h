/* The saved format: a header, little-endian 8-byte words, and a checksum. docs/format.md describes it. One
 * function for each kind of object lists its fields, and serves to measure, to write and to read. */
#ifndef GK_CORE_ARCHIVE_H
#define GK_CORE_ARCHIVE_H

#include "core/arena.h"

typedef enum { GK_KIND_BASIS = 1, GK_KIND_GALLERY = 2 } gk_kind_t;

typedef struct {
    bool reading;
    unsigned char *bytes; /* NULL while measuring */
    int64_t at, end;
    bool damaged; /* something read lies past the end or makes no sense; later reads do nothing */
} gk_archive_t;

/* Transfers `count` doubles or 64-bit integers. */
void gk_transfer(gk_archive_t *archive, void *words, int64_t count);

/* Transfers an integer, and on reading checks its range. */
void gk_transfer_count(gk_archive_t *archive, int64_t *value, int64_t lowest, int64_t highest);

/* Transfers `rows` rows of `columns` words that are `stride` apart in memory, and returns them. Reading takes
 * zeroed room from `memory`, but only once the archive is known to hold that many words. */
void *gk_transfer_rows(gk_archive_t *archive, gk_arena_t *memory, void *rows, int64_t count, int64_t columns,
                       int64_t stride);

/* Transfers text, or NULL, and returns it. Reading takes room from `memory`. */
const char *gk_transfer_text(gk_archive_t *archive, gk_arena_t *memory, const char *text);

typedef struct {
    gk_kind_t kind;
    /* Lists the object's fields. When reading, it fills in a blank object and checks it. */
    gkl_status_t (*fields)(gk_archive_t *archive, void *object);
    void *object;
} gk_saved_t;

gkl_status_t gk_to_bytes(gk_saved_t saved, void *buffer, int64_t capacity, int64_t *size);
gkl_status_t gk_from_bytes(gk_saved_t saved, const void *buffer, int64_t size);

/* Checks the header of something `size` bytes long, of which `header` holds the first GK_HEADER_BYTES at
 * most. */
enum { GK_HEADER_BYTES = 32 };
gkl_status_t gk_check_header(gk_kind_t kind, const unsigned char *header, int64_t size);

gkl_status_t gk_save(gk_saved_t saved, const char *path);
gkl_status_t gk_load(gk_saved_t saved, const char *path);

#endif
