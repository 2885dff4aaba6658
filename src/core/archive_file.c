/* Archives on disk. */
#include "core/archive.h"
#include "core/sizes.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static gkl_status_t system_error(const char *action)
{
    char reason[128] = "unknown error";
    (void)strerror_r(errno, reason, sizeof reason);
    return GK_FAIL(GKL_ERROR_IO, "cannot %s: %s", action, reason);
}

static gkl_status_t about(const char *path, gkl_status_t status)
{
    if (status == GKL_OK)
        return status;
    char message[GK_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s", gkl_last_error());
    return GK_FAIL(status, "%.256s: %s", path, message);
}

/* Writes beside the target and renames, so that the path holds the old file or the new, never a part. */
static gkl_status_t replace(const char *path, const char *temporary, const void *bytes, int64_t size)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return GK_FAIL(GKL_ERROR_IO, "cannot write: it is not a regular file");
    FILE *file = fopen(temporary, "wbxe");
    if (!file)
        return system_error("write");
    bool done = (!exists || fchmod(fileno(file), old.st_mode & 0777) == 0) &&
                fwrite(bytes, 1, (size_t)size, file) == (size_t)size && fflush(file) == 0 &&
                fsync(fileno(file)) == 0;
    gkl_status_t status = done ? GKL_OK : system_error("write");
    done = fclose(file) == 0 && done && rename(temporary, path) == 0;
    if (!done) {
        status = status == GKL_OK ? system_error("write") : status;
        (void)unlink(temporary);
    }
    return status;
}

static gkl_status_t save(gk_arena_t *arena, gk_saved_t saved, const char *path)
{
    static atomic_uint serial;
    int64_t size = 0;
    GK_TRY(gk_to_bytes(saved, nullptr, 0, &size));
    const int64_t room = (int64_t)strlen(path) + 48;
    char *bytes = GK_NEW(arena, char, size), *temporary = GK_NEW(arena, char, room);
    GK_TRY(gk_arena_check(arena));
    GK_TRY(gk_to_bytes(saved, bytes, size, &size));
    do
        (void)snprintf(temporary, (size_t)room, "%s.%ld-%u.tmp", path, (long)getpid(),
                       atomic_fetch_add(&serial, 1));
    while (access(temporary, F_OK) == 0);
    return replace(path, temporary, bytes, size);
}

gkl_status_t gk_save(gk_saved_t saved, const char *path)
{
    GK_REQUIRE(path);
    gk_arena_t arena = {};
    const gkl_status_t status = save(&arena, saved, path);
    gk_arena_free(&arena);
    return about(path, status);
}

static gkl_status_t load(gk_arena_t *arena, gk_saved_t saved, FILE *file)
{
    struct stat info;
    unsigned char header[GK_HEADER_BYTES];
    if (fstat(fileno(file), &info) != 0)
        return system_error("read");
    if (!S_ISREG(info.st_mode))
        return GK_FAIL(GKL_ERROR_IO, "cannot read: it is not a regular file");
    const size_t got = fread(header, 1, sizeof header, file);
    if (ferror(file))
        return system_error("read");
    const int64_t size = got < sizeof header ? (int64_t)got : info.st_size;
    GK_TRY(gk_check_header(saved.kind, header, size));
    unsigned char *bytes = GK_NEW(arena, unsigned char, size);
    GK_TRY(gk_arena_check(arena));
    memcpy(bytes, header, got);
    const size_t rest = got < sizeof header ? 0 : fread(bytes + got, 1, (size_t)size - got, file);
    return ferror(file) ? system_error("read") : gk_from_bytes(saved, bytes, (int64_t)(got + rest));
}

gkl_status_t gk_load(gk_saved_t saved, const char *path)
{
    GK_REQUIRE(path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return about(path, system_error("read"));
    gk_arena_t arena = {};
    const gkl_status_t status = load(&arena, saved, file);
    (void)fclose(file);
    gk_arena_free(&arena);
    return about(path, status);
}
