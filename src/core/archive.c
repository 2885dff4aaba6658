#include "core/archive.h"

#include "core/sizes.h"

enum { FORMAT_VERSION = 1, WORD = 8 };

/* The first byte is not text, and the line ends show a transfer in text mode. */
static const unsigned char magic[WORD] = {0x89, 'G', 'K', 'L', '\r', '\n', 0x1a, '\n'};

static void copy_words(void *to, const void *from, int64_t count)
{
    if (count > 0)
        memcpy(to, from, (size_t)count * WORD);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    for (unsigned char *word = to; count > 0; count--, word += WORD) {
        uint64_t value = 0;
        memcpy(&value, word, WORD);
        value = __builtin_bswap64(value);
        memcpy(word, &value, WORD);
    }
#endif
}

/* CRC-32 as in zlib and PNG, eight bytes a step. */
static int64_t checksum(const unsigned char *bytes, int64_t size)
{
    uint32_t table[WORD][256], crc = UINT32_MAX;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8 * WORD; bit++) {
            value = value >> 1 ^ (value & 1) * UINT32_C(0xedb88320);
            table[bit / 8][byte] = value;
        }
    }
    for (int64_t at = 0; at < size; at += WORD) {
        uint64_t word = 0;
        copy_words(&word, bytes + at, 1);
        word ^= crc;
        crc = 0;
        for (int byte = 0; byte < WORD; byte++)
            crc ^= table[WORD - 1 - byte][word >> 8 * byte & 255];
    }
    return ~crc;
}

static bool has_room(gk_archive_t *archive, double words)
{
    archive->damaged =
        archive->damaged || (archive->reading && words > (double)(archive->end - archive->at) / WORD);
    return !archive->damaged;
}

void gk_transfer(gk_archive_t *archive, void *words, int64_t count)
{
    if (!has_room(archive, (double)count))
        return;
    if (archive->reading)
        copy_words(words, archive->bytes + archive->at, count);
    else if (archive->bytes)
        copy_words(archive->bytes + archive->at, words, count);
    archive->at += count * WORD;
}

void gk_transfer_count(gk_archive_t *archive, int64_t *value, int64_t lowest, int64_t highest)
{
    gk_transfer(archive, value, 1);
    if (archive->reading && (archive->damaged || *value < lowest || *value > highest)) {
        archive->damaged = true;
        *value = 0;
    }
}

void *gk_transfer_rows(gk_archive_t *archive, gk_arena_t *memory, void *rows, int64_t count, int64_t columns,
                       int64_t stride)
{
    if (archive->reading)
        rows = has_room(archive, (double)count * (double)columns) ? GK_ZEROS(memory, double, count *stride)
                                                                  : nullptr;
    archive->damaged = archive->damaged || !rows;
    for (int64_t row = 0; rows && row < count; row++)
        gk_transfer(archive, (double *)rows + row * stride, columns);
    return rows;
}

const char *gk_transfer_text(gk_archive_t *archive, gk_arena_t *memory, const char *text)
{
    int64_t size = text ? (int64_t)strlen(text) + 1 : 0;
    gk_transfer_count(archive, &size, 0, INT32_MAX);
    const int64_t words = gk_blocks(size, WORD);
    if (size == 0 || !has_room(archive, (double)words))
        return nullptr;
    if (archive->reading) {
        const char *stored = (const char *)archive->bytes + archive->at;
        archive->damaged = memchr(stored, 0, (size_t)size) != stored + size - 1;
        text = archive->damaged ? nullptr : GK_CLONE(memory, char, stored, size);
    } else if (archive->bytes) {
        strncpy((char *)archive->bytes + archive->at, text, (size_t)(words * WORD));
    }
    archive->at += words * WORD;
    return text;
}

gkl_status_t gk_to_bytes(gk_saved_t saved, void *buffer, int64_t capacity, int64_t *size)
{
    GK_REQUIRE(size);
    gk_archive_t archive = {.at = GK_HEADER_BYTES};
    GK_TRY(saved.fields(&archive, saved.object));
    *size = archive.at + WORD;
    if (!buffer)
        return GKL_OK;
    if (capacity < *size)
        return GK_FAIL(GKL_ERROR_SIZE, "the buffer holds %" PRId64 " bytes, but %" PRId64 " are needed",
                       capacity, *size);
    memcpy(buffer, magic, WORD);
    archive = (gk_archive_t){.bytes = buffer, .at = WORD};
    gk_transfer(&archive, (int64_t[]){FORMAT_VERSION, saved.kind, *size}, 3);
    GK_TRY(saved.fields(&archive, saved.object));
    gk_transfer(&archive, (int64_t[]){checksum(buffer, archive.at)}, 1);
    return GKL_OK;
}

static const char *name_of(int64_t kind)
{
    return kind == GK_KIND_BASIS     ? "basis"
           : kind == GK_KIND_GALLERY ? "gallery"
                                     : "object of an unknown kind";
}

gkl_status_t gk_check_header(gk_kind_t kind, const unsigned char *header, int64_t size)
{
    if (size > 0 && memcmp(header, magic, (size_t)gk_min(size, WORD)) != 0)
        return GK_FAIL(GKL_ERROR_FORMAT, "not a saved gappykl %s", name_of(kind));
    if (size < GK_HEADER_BYTES + WORD)
        return GK_FAIL(GKL_ERROR_FORMAT, "truncated: it has only %" PRId64 " bytes", size);
    struct {
        int64_t version, kind, size;
    } said;
    copy_words(&said, header + WORD, 3);
    if (said.version > FORMAT_VERSION)
        return GK_FAIL(GKL_ERROR_FORMAT,
                       "newer than this library: format version %" PRId64 ", where it reads up to %d",
                       said.version, FORMAT_VERSION);
    if (said.size > size)
        return GK_FAIL(GKL_ERROR_FORMAT, "truncated: it has %" PRId64 " of its %" PRId64 " bytes", size,
                       said.size);
    if (said.version < 1 || said.size < size || size % WORD != 0)
        return GK_FAIL(GKL_ERROR_FORMAT, "damaged: its header does not describe its %" PRId64 " bytes", size);
    if (said.kind != kind)
        return GK_FAIL(GKL_ERROR_FORMAT, "holds a saved %s, not a %s", name_of(said.kind), name_of(kind));
    return GKL_OK;
}

gkl_status_t gk_from_bytes(gk_saved_t saved, const void *buffer, int64_t size)
{
    GK_REQUIRE(buffer);
    GK_TRY(gk_check_header(saved.kind, buffer, size));
    gk_archive_t archive = {true, (unsigned char *)buffer, GK_HEADER_BYTES, size - WORD, false};
    int64_t stored = 0;
    copy_words(&stored, archive.bytes + archive.end, 1);
    if (stored != checksum(buffer, archive.end))
        return GK_FAIL(GKL_ERROR_FORMAT, "damaged: its checksum does not match");
    GK_TRY(saved.fields(&archive, saved.object));
    if (archive.damaged || archive.at != archive.end)
        return GK_FAIL(GKL_ERROR_FORMAT, "damaged: its contents are not a valid %s", name_of(saved.kind));
    return GKL_OK;
}
