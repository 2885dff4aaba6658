#include "output.h"

#include "support.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct input {
    struct input *next;
    struct stat info;
} input_t;

typedef struct output {
    struct output *next;
    const char *name, *target;
    char *staged; /* NULL for a folder */
    bool existed;
    struct stat info; /* of what existed */
} output_t;

static input_t *inputs;
static output_t *_Atomic outputs;
static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGBUS, SIGPIPE};
static volatile sig_atomic_t committing;

void discard_outputs()
{
    for (const output_t *output = outputs; output; output = output->next)
        if (output->staged || !output->existed)
            (void)(output->staged ? unlink(output->staged) : rmdir(output->target));
}

static void on_signal(int number)
{
    if (committing) /* too late: stopping now would leave some outputs old and some new */
        return;
    discard_outputs(); /* NOLINT(bugprone-signal-handler): it only unlinks */
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void watch_signals()
{
    for (size_t j = 0; j < sizeof fatal_signals / sizeof *fatal_signals; j++)
        if (signal(fatal_signals[j], on_signal) == SIG_IGN) /* as under nohup */
            (void)signal(fatal_signals[j], SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN); /* a write past the limit then fails like one on a full disk */
}

static void keep_apart(const output_t *output, const input_t *input)
{
    if (output->existed && input->info.st_dev == output->info.st_dev &&
        input->info.st_ino == output->info.st_ino)
        die("%s is an input, and inputs are never overwritten; name another output", output->name);
}

void note_input(const char *path)
{
    input_t *input = NEW(input_t, 1);
    if (stat(path, &input->info) != 0)
        die("cannot read %s: %s", path,
            strstr(path, "://") ? "only local files are read, not URLs" : strerror(errno));
    if (!S_ISREG(input->info.st_mode) && !S_ISDIR(input->info.st_mode))
        die("cannot read %s: it is not a regular file or a folder", path);
    for (const output_t *output = outputs; output; output = output->next)
        keep_apart(output, input);
    input->next = inputs;
    inputs = input;
}

/* `existing` is NULL if nothing has the output's name yet. */
static void remember(output_t model, const struct stat *existing)
{
    output_t *output = NEW(output_t, 1);
    *output = model;
    output->next = outputs;
    output->existed = existing != nullptr;
    if (existing)
        output->info = *existing;
    for (const input_t *input = inputs; input; input = input->next)
        keep_apart(output, input);
    outputs = output;
}

const char *stage_output(const char *path)
{
    struct stat info;
    char resolved[PATH_MAX];
    const bool exists = stat(path, &info) == 0;
    if (!*path || path[strlen(path) - 1] == '/' || (exists && !S_ISREG(info.st_mode)))
        die("cannot write '%s': it is not a regular file", path);
    if ((exists && access(path, W_OK) != 0) || (!exists && errno != ENOENT) ||
        !realpath(exists ? path : dirname(text("%s", path)), resolved))
        die("cannot write %s: %s", path, strerror(errno));
    char *target = exists ? text("%s", resolved) : text("%s/%s", resolved, basename(text("%s", path)));
    for (const output_t *output = outputs; output; output = output->next)
        if (output->staged && strcmp(output->target, target) == 0)
            die("%s would be written twice", path);

    char *staged = text("%s/.gappykl-XXXXXX", dirname(text("%s", target)));
    remember((output_t){.name = path, .target = target, .staged = staged}, exists ? &info : nullptr);
    const mode_t denied = umask(0);
    umask(denied);
    const int file = mkstemp(staged);
    if (file < 0 || fchmod(file, exists ? info.st_mode & 0777 : 0666 & ~denied) != 0 || close(file) != 0)
        die("cannot write %s: %s", path, strerror(errno));
    return staged;
}

const char *stage_folder(const char *path)
{
    struct stat info;
    const bool exists = stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    if (exists ? access(path, W_OK) != 0 : mkdir(path, 0777) != 0)
        die("cannot write to the folder %s: %s", path, strerror(errno));
    remember((output_t){.name = path, .target = path}, exists ? &info : nullptr);
    return path;
}

const char *output_name(const char *staged)
{
    const output_t *output = outputs;
    while (output->staged != staged)
        output = output->next;
    return output->name;
}

FILE *open_output(const char *staged)
{
    FILE *file = fopen(staged, "wb");
    if (!file)
        die("cannot write %s: %s", output_name(staged), strerror(errno));
    return file;
}

void close_output(FILE *file, const char *staged)
{
    if (ferror(file) || fclose(file) != 0)
        die("cannot write %s: %s", output_name(staged), strerror(errno));
}

void commit_outputs()
{
    committing = true;
    for (const output_t *output = outputs; output; output = output->next)
        if (output->staged && rename(output->staged, output->target) != 0)
            die("cannot write %s: %s", output->name, strerror(errno));
    outputs = nullptr;
    committing = false;
}
