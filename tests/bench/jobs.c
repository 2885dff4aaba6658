/* Times one job through the C interface, on the raw arrays that shapes.py writes, and prints the least
 * seconds: bench_jobs JOB COMPLETE_FILE GAPPY_FILE SNAPSHOTS PIXELS BYTES_OF_A_VALUE MODES BUDGET */
#include "field.h"

#include <gappykl/gappykl.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const void *complete, *gappy;
    void *filled;
    gkl_type_t type;
    int64_t snapshots, pixels, modes, *indices;
    gkl_options_t *options;
    gkl_basis_t *basis;

} bench_t;

static void must(gkl_status_t status)
{
    if (status != GKL_OK) {
        fprintf(stderr, "%s\n", gkl_last_error());
        exit(1);
    }
}

static gkl_ensemble_t *wrap(const bench_t *b, const void *data)
{
    gkl_ensemble_t *ensemble = nullptr;
    must(
        gkl_ensemble_wrap(data, b->type, b->snapshots, b->pixels, b->pixels, 1, nullptr, nullptr, &ensemble));
    return ensemble;
}

static void run(const bench_t *b, const char *job)
{
    const bool complete = strcmp(job, "decompose") == 0 || strcmp(job, "sensors") == 0;
    gkl_ensemble_t *ensemble = wrap(b, complete ? b->complete : b->gappy);
    gkl_basis_t *basis = nullptr;
    gkl_fit_t *fit = nullptr;
    if (complete)
        must(gkl_decompose(ensemble, b->options, &basis));
    else if (strcmp(job, "fit") == 0)
        must(gkl_fit(b->basis, ensemble, nullptr, &fit));
    else
        must(gkl_learn(ensemble, b->options, nullptr, &fit));
    if (strcmp(job, "sensors") == 0)
        must(gkl_place_sensors(basis, b->modes, nullptr, nullptr, 0, nullptr, b->indices, nullptr));
    if (fit)
        must(gkl_fit_fill(fit, 0, b->snapshots, b->type, b->filled, nullptr, nullptr));
    gkl_fit_free(fit);
    gkl_basis_free(basis);
    gkl_ensemble_free(ensemble);
}

static void *read_file(const char *path, size_t bytes)
{
    FILE *file = fopen(path, "rb");
    void *values = malloc(bytes);
    if (!file || !values || fread(values, 1, bytes, file) != bytes || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
    return values;
}

int main(int argc, char **argv)
{
    if (argc != 9)
        return fputs("usage: see the top of tests/bench/jobs.c\n", stderr), 2;
    const char *job = argv[1];
    const int64_t snapshots = strtoll(argv[4], nullptr, 10), pixels = strtoll(argv[5], nullptr, 10),
                  size = strtoll(argv[6], nullptr, 10);
    const size_t bytes = (size_t)(snapshots * pixels * size);
    static bench_t b;
    b = (bench_t){read_file(argv[2], bytes),
                  read_file(argv[3], bytes),
                  read_file(argv[3], bytes),
                  size == 8 ? GKL_FLOAT64 : GKL_FLOAT32,
                  snapshots,
                  pixels,
                  strtoll(argv[7], nullptr, 10),
                  calloc((size_t)pixels, sizeof(int64_t))};
    must(gkl_options_create(&b.options));
    must(gkl_options_set_int(b.options, GKL_OPTION_POLISH, 0));
    must(gkl_options_set_int(b.options, GKL_OPTION_MODES, strcmp(job, "fill") == 0 ? 0 : b.modes));
    if (strcmp(job, "paper") == 0) {
        must(gkl_options_set_int(b.options, GKL_OPTION_METHOD, GKL_METHOD_PAPER));
        must(gkl_options_set_int(b.options, GKL_OPTION_ITERATIONS, 5));
        must(gkl_options_set_real(b.options, GKL_OPTION_TOLERANCE, 0));
    }
    if (strcmp(job, "fit") == 0)
        must(gkl_decompose(wrap(&b, b.complete), b.options, &b.basis));
    double least = INFINITY;
    for (const double end = seconds() + strtod(argv[8], nullptr); least == INFINITY || seconds() < end;) {
        const double start = seconds();
        run(&b, job);
        least = fmin(least, seconds() - start);
    }
    printf("%g\n", least);
    return 0;
}
