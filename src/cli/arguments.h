#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "support.h"

typedef struct {
    const char *line;            /* as typed, for the history */
    const char **paths, **names; /* the operands, and what --var gave */
    int path_count, name_count;
    const char *mask, *basis, *save_basis, *plot, *errors, *remove;
    bool log, json, compress, add;
    double lower, upper;
    double memory; /* bytes; 0 if not given */
    int64_t count, threads;
    gkl_options_t *options;
    uint64_t given; /* a bit for each of the library's options */
} arguments_t;

typedef struct {
    const char *name;
    int fewest_paths, most_paths;
    const char *operands;
    const char *options; /* that apply, each between spaces */
    void (*run)(const arguments_t *arguments);
} command_t;

static inline bool was_given(const arguments_t *arguments, gkl_option_t key)
{
    return arguments->given >> key & 1;
}

/* Exits after --help, --version or a mistake. `commands` ends with a NULL name. */
const command_t *parse_arguments(int argc, char **argv, const command_t *commands, arguments_t *arguments);

/* Prints the problem, which may be NULL, and exits with status 2. No output may be staged yet. */
[[noreturn]] void misuse(const char *problem);

#endif
