#include "arguments.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Fill the gaps in data from its own principal components.\n"
    "\n"
    "usage: gappykl fill IN... OUT            fill a NetCDF series, a CSV table or a folder of images\n"
    "       gappykl basis IN... OUT           save a basis; OUT.nc, OUT.csv or OUT/ take its modes instead\n"
    "       gappykl info FILE...              describe data, a saved basis or a gallery\n"
    "       gappykl enroll FOLDER GALLERY     learn faces from a sub-folder of images for each person\n"
    "       gappykl recognize GALLERY IMAGE...\n"
    "       gappykl sensors BASIS --count N   choose the pixels to measure\n"
    "\n"
    "  --var NAME         a variable or column to use; repeat it for several\n"
    "  --mask FILE        zero, or black, marks more gaps; for sensors, forbidden pixels\n"
    "  --log              model logarithms, for positive, skewed data\n"
    "  --min X, --max X   bounds on the filled values\n"
    "  --method auto|paper, --modes N, --iterations N, --tolerance X, --scaling auto|common|pixel\n"
    "                     how to learn; none is needed\n"
    "  --basis FILE       use a saved basis instead of learning one\n"
    "  --save-basis FILE  also write the basis, as 'gappykl basis' would\n"
    "  --errors FILE      for a table, also write the standard errors\n"
    "  --plot FILE.png    draw the data before and after, the error, the modes and the spectrum\n"
    "  --compress         deflate NetCDF output, which is slower\n"
    "  --memory SIZE      such as 2G; larger data is kept in a temporary file\n"
    "  --count N          how many sensors, or nearest names\n"
    "  --threads N, --seed N, --json, --help, --version\n"
    "\n"
    "examples:\n"
    "  gappykl fill sst.nc filled.nc --plot sst.png\n"
    "  gappykl fill chl_2026*.nc filled.nc --var chlor_a --log --save-basis chl.gkl\n"
    "  gappykl fill today.nc today_filled.nc --basis chl.gkl\n"
    "  gappykl fill table.csv filled.csv\n"
    "  gappykl fill photos/ repaired/ --mask scratches/\n"
    "\n"
    "'man gappykl' has every option.\n";

enum {
    VAR,
    MASK,
    BASIS,
    SAVE_BASIS,
    PLOT,
    ERRORS,
    REMOVE,
    MIN,
    MAX,
    MEMORY,
    COUNT,
    LOG,
    JSON,
    COMPRESS,
    ADD,
    HELP,
    VERSION,
    OWN
};

static const char *const own_names[OWN] = {"var",    "mask",     "basis", "save-basis", "plot",   "errors",
                                           "remove", "min",      "max",   "memory",     "count",  "log",
                                           "json",   "compress", "add",   "help",       "version"};

void misuse(const char *problem)
{
    if (problem)
        remark("%s", problem);
    (void)fputs("Try 'gappykl --help'.\n", stderr);
    exit(2);
}

[[noreturn]] static void finish_with(const char *message)
{
    exit(fputs(message, stdout) < 0 || fflush(stdout) != 0);
}

static double real(const char *name, const char *given, const char *suffixes)
{
    char *end = nullptr;
    double value = strtod(given, &end);
    const char *suffix = *end && end > given ? strchr(suffixes, *end & ~0x20) : nullptr;
    if (suffix) {
        value *= pow(1024, (double)(suffix - suffixes + 1));
        end += 1 + strspn(end + 1, "iBb");
    }
    if (end == given || *end || isnan(value))
        misuse(text("--%s takes %s, not '%s'", name, *suffixes ? "a size such as 500M or 2G" : "a number",
                    given));
    return value;
}

static int64_t integer(const char *name, const char *given)
{
    char *end = nullptr;
    errno = 0;
    const int64_t value = strtoll(given, &end, 10);
    if (end == given || *end || errno)
        misuse(text("--%s takes a whole number, not '%s'", name, given));
    return value;
}

static void set_library_option(arguments_t *arguments, gkl_option_t key, const char *given)
{
    const char *name = nullptr, *choices = nullptr;
    int32_t is_real = 0;
    must(gkl_option_describe(key, &name, &choices, &is_real, nullptr, nullptr, nullptr));
    int64_t value = 0;
    if (*choices) {
        const char *list = text("|%s|", choices), *found = strstr(list, text("|%s|", given));
        if (!found || strchr(given, '|'))
            misuse(text("--%s takes %s, not '%s'", name, choices, given));
        while (found > list)
            value += *--found == '|';
    }
    if ((is_real ? gkl_options_set_real(arguments->options, key, real(name, given, ""))
                 : gkl_options_set_int(arguments->options, key, *choices ? value : integer(name, given))) !=
        GKL_OK)
        misuse(gkl_last_error());
    arguments->given |= UINT64_C(1) << key;
}

static void set_option(arguments_t *a, int which, const char *given)
{
    const char **texts[] = {[MASK] = &a->mask, &a->basis, &a->save_basis, &a->plot, &a->errors, &a->remove};
    bool *flags[] = {&a->log, &a->json, &a->compress, &a->add};
    if (which == OWN + GKL_OPTION_THREADS)
        a->threads = integer("threads", given);
    if (which >= OWN)
        set_library_option(a, (gkl_option_t)(which - OWN), given);

    else if (which >= HELP)
        finish_with(which == HELP ? help : text("gappykl %s\n", gkl_version()));
    else if (which >= LOG)
        *flags[which - LOG] = true;
    else if (which == VAR)
        a->names[a->name_count++] = given;
    else if (which <= REMOVE)
        *texts[which] = given;
    else if (which <= MAX)
        *(which == MIN ? &a->lower : &a->upper) = real(own_names[which], given, "");
    else if (which == MEMORY)
        a->memory = real("memory", given, "KMGT");
    else
        a->count = integer("count", given);
    if ((which == MEMORY && !(a->memory > 0)) || (which == COUNT && a->count < 1))
        misuse(text("--%s must be positive", own_names[which]));
}

const command_t *parse_arguments(int argc, char **argv, const command_t *commands, arguments_t *arguments)
{
    enum { FIRST = 256 };
    *arguments = (arguments_t){
        .line = "gappykl", .names = NEW(const char *, argc), .lower = -INFINITY, .upper = INFINITY};
    must(gkl_options_create(&arguments->options));
    size_t length = 8;
    for (int j = 1; j < argc; j++)
        length += strlen(argv[j]) + 1;
    char *line = NEW(char, (int64_t)length), *end = stpcpy(line, "gappykl");
    for (int j = 1; j < argc; j++)
        end = stpcpy(stpcpy(end, " "), argv[j]);
    arguments->line = line;

    const int count = OWN + (int)gkl_option_count();
    struct option *table = NEW(struct option, count + 1);
    bool *used = NEW(bool, count);
    for (int j = 0; j < count; j++) {
        table[j] = (struct option){j < OWN ? own_names[j] : nullptr, j < LOG || j >= OWN, nullptr, FIRST + j};
        if (j >= OWN)
            must(gkl_option_describe((gkl_option_t)(j - OWN), &table[j].name, nullptr, nullptr, nullptr,
                                     nullptr, nullptr));
    }
    for (int found = 0; (found = getopt_long(argc, argv, "h", table, nullptr)) != -1;) {
        if (found == '?')
            misuse(nullptr);
        set_option(arguments, found == 'h' ? HELP : found - FIRST, optarg);
        used[found - FIRST] = true;
    }
    if (arguments->lower > arguments->upper)
        misuse("--min is above --max");
    if (optind == argc)
        misuse("name a command: fill, basis, info, enroll, recognize or sensors");
    const command_t *command = commands;
    while (command->name && strcmp(command->name, argv[optind]) != 0)
        command++;
    if (!command->name)
        misuse(text("there is no command '%s'", argv[optind]));
    arguments->paths = (const char **)argv + optind + 1;
    arguments->path_count = argc - optind - 1;
    if (arguments->path_count < command->fewest_paths || arguments->path_count > command->most_paths)
        misuse(text("usage: gappykl %s %s", command->name, command->operands));
    for (int j = 0; j < count; j++)
        if (used[j] && !strstr(text(" json threads%s", command->options), text(" %s ", table[j].name)))
            misuse(text("--%s does not apply to '%s'", table[j].name, command->name));
    return command;
}
