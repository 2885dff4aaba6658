#include "core/options.h"

#include "core/mask.h"

#include <float.h>
#include <stdlib.h>

typedef struct {
    const char *name, *choices;
    bool is_real;
    double initial, lowest, highest;
} row_t;

static const row_t table[GK_OPTION_COUNT] = {
    [GKL_OPTION_THREADS] = {"threads", "", false, 0, 0, 1024},
    [GKL_OPTION_SEED] = {"seed", "", false, 0, 0, 0x1p53 - 1},
    [GKL_OPTION_MODES] = {"modes", "", false, 0, 0, INT32_MAX},
    [GKL_OPTION_VARIANCE] = {"variance", "", true, 1, DBL_MIN, 1},
    [GKL_OPTION_CENTER] = {"center", "", false, 1, 0, 1},
    [GKL_OPTION_SOLVER] = {"solver", "auto|shrunk|least_squares", false, 0, 0, 2},
    [GKL_OPTION_NOISE] = {"noise", "", true, -1, -1, DBL_MAX},
    [GKL_OPTION_METHOD] = {"method", "auto|paper", false, 0, 0, 1},
    [GKL_OPTION_ITERATIONS] = {"iterations", "", false, 0, 0, 100000},
    [GKL_OPTION_TOLERANCE] = {"tolerance", "", true, -1, -1, 1},
    [GKL_OPTION_SCALING] = {"scaling", "auto|common|pixel", false, 0, 0, 2},
    [GKL_OPTION_REFINE] = {"refine", "", false, 1, 0, 1},
    [GKL_OPTION_POLISH] = {"polish", "", false, 1, 0, 1},
    [GKL_OPTION_DISTANCE] = {"distance", "whitened|euclidean|cosine|mahalanobis", false, 0, 0, 3},
    [GKL_OPTION_PLACEMENT] = {"placement", "greedy|qr", false, 0, 0, 1},
    [GKL_OPTION_MOST_MODES] = {"most_modes", "", false, 0, 0, INT32_MAX},
    [GKL_OPTION_ROBUST] = {"robust", "", false, 1, 0, 1},
};

static gkl_status_t check_key(gkl_option_t key)
{
    if ((unsigned)key >= GK_OPTION_COUNT)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "there is no option with key %d", (int)key);
    return GKL_OK;
}

double gk_option_real(const gkl_options_t *options, gkl_option_t key)
{
    return options ? options->values[key] : table[key].initial;
}

gkl_status_t gkl_options_create(gkl_options_t **options)
{
    GK_REQUIRE(options);
    *options = calloc(1, sizeof **options);
    if (!*options)
        return GK_NO_MEMORY();
    for (int key = 0; key < GK_OPTION_COUNT; key++)
        (*options)->values[key] = table[key].initial;
    return GKL_OK;
}

void gkl_options_free(gkl_options_t *options)
{
    if (options)
        gkl_mask_free(options->validation);
    free(options);
}

static gkl_status_t set(gkl_options_t *options, gkl_option_t key, double value, bool is_real)
{
    GK_REQUIRE(options);
    GK_TRY(check_key(key));
    const row_t *row = table + key;
    if (is_real && !row->is_real)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "option '%s' takes an integer", row->name);
    const double lowest = row->lowest == -1 ? 0 : row->lowest; /* -1 alone stands for "choose" */
    if (!(value >= lowest && value <= row->highest) && value != row->lowest)
        return GK_FAIL(GKL_ERROR_ARGUMENT, "option '%s' must lie between %.16g and %.16g, not %.16g",
                       row->name, lowest, row->highest, value);
    options->values[key] = value;
    return GKL_OK;
}

gkl_status_t gkl_options_set_int(gkl_options_t *options, gkl_option_t key, int64_t value)
{
    return set(options, key, (double)value, false);
}

gkl_status_t gkl_options_set_real(gkl_options_t *options, gkl_option_t key, double value)
{
    return set(options, key, value, true);
}

gkl_status_t gkl_options_set_progress(gkl_options_t *options, gkl_progress_fn progress, void *user)
{
    GK_REQUIRE(options);
    options->progress = progress;
    options->user = user;
    return GKL_OK;
}

gkl_status_t gkl_options_set_validation(gkl_options_t *options, const gkl_mask_t *points)
{
    GK_REQUIRE(options);
    gkl_mask_t *copy = nullptr;
    if (points)
        GK_TRY(gk_mask_from_bits(points->bits, points->snapshots, points->pixels, &copy));
    gkl_mask_free(options->validation);
    options->validation = copy;
    return GKL_OK;
}

int64_t gkl_option_count()
{
    return GK_OPTION_COUNT;
}

gkl_status_t gkl_option_describe(gkl_option_t key, const char **name, const char **choices, int32_t *is_real,
                                 double *initial, double *lowest, double *highest)
{
    GK_TRY(check_key(key));
    GK_OUTPUT(name, table[key].name);
    GK_OUTPUT(choices, table[key].choices);
    GK_OUTPUT(is_real, table[key].is_real);
    GK_OUTPUT(initial, table[key].initial);
    GK_OUTPUT(lowest, table[key].lowest);
    GK_OUTPUT(highest, table[key].highest);
    return GKL_OK;
}
