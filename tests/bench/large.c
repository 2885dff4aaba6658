/* The default fill of a memory-mapped series: bench_large SCRATCH_FILE SNAPSHOTS ROWS COLUMNS. Linux only. */
#include "field.h"

#include <gappykl/gappykl.h>

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BLOCK = 8 }; /* snapshots that are read at once */

static float *write_series(const char *path, int64_t snapshots, const int64_t *grid)
{
    const int64_t bytes = snapshots * grid[0] * grid[1] * (int64_t)sizeof(float);
    const int file = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file < 0 || unlink(path) || ftruncate(file, bytes))
        return nullptr;
    float *data = mmap(nullptr, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    for (int64_t row = 0; data != MAP_FAILED && row < snapshots * grid[0]; row++)
        field_row(row / grid[0], row % grid[0], grid[1], true, data + row * grid[1]);
    return data == MAP_FAILED ? nullptr : data;
}

/* Reads the whole fill, and returns its RMSE in the gaps, or NaN. */
static double score(gkl_fit_t *fit, const float *data, int64_t snapshots, const int64_t *grid, double *spent)
{
    const int64_t pixels = grid[0] * grid[1];
    float *filled = malloc((size_t)(BLOCK * pixels + grid[1]) * sizeof(float));
    double squares = 0, gaps = 0;
    for (int64_t first = 0; filled && first < snapshots && !isnan(squares); first += BLOCK) {
        const int64_t count = first + BLOCK < snapshots ? BLOCK : snapshots - first;
        const double start = seconds();
        squares += gkl_fit_fill(fit, first, count, GKL_FLOAT32, filled, nullptr, nullptr) ? NAN : 0;
        *spent += seconds() - start;
        float *truth = filled + BLOCK * pixels;
        for (int64_t row = 0; row < count * grid[0] && !isnan(squares); row++) {
            field_row(first + row / grid[0], row % grid[0], grid[1], false, truth);
            for (int64_t x = 0, j = row * grid[1]; x < grid[1]; x++, j++) {
                gaps += isnan(data[first * pixels + j]) != 0;
                squares += pow(filled[j] - truth[x], 2);
            }
        }
    }
    free(filled);
    return sqrt(squares / gaps);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return fputs("usage: bench_large SCRATCH_FILE SNAPSHOTS ROWS COLUMNS\n", stderr), 2;
    const int64_t snapshots = strtoll(argv[2], nullptr, 10),
                  grid[2] = {strtoll(argv[3], nullptr, 10), strtoll(argv[4], nullptr, 10)};
    const int64_t pixels = grid[0] * grid[1];
    const double bytes = (double)(snapshots * pixels) * sizeof(float);
    const float *data = write_series(argv[1], snapshots, grid);
    if (!data)
        return perror(argv[1]), 1;

    gkl_ensemble_t *ensemble = nullptr;
    gkl_fit_t *fit = nullptr;
    int64_t estimate = 0;
    double spent = -seconds();
    const int failed =
        gkl_peak_memory(GKL_JOB_LEARN, snapshots, pixels, nullptr, &estimate) ||
        gkl_ensemble_wrap(data, GKL_FLOAT32, snapshots, pixels, pixels, 1, nullptr, nullptr, &ensemble) ||
        gkl_ensemble_set_grid(ensemble, 0, 2, grid, nullptr) || gkl_learn(ensemble, nullptr, nullptr, &fit);
    spent += seconds();
    const double error = failed ? NAN : score(fit, data, snapshots, grid, &spent);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage); /* counts the mapped pages, which all stay resident if memory allows */
    if (isnan(error))
        fprintf(stderr, "%s\n", gkl_last_error());
    else
        printf("{\"values\": %.0f, \"seconds\": %.2f, \"rmse\": %.4f, \"noise\": %g, \"data_mb\": %.0f, "
               "\"private_mb\": %.0f, \"estimate_mb\": %.0f}\n",
               bytes / sizeof(float), spent, error, field_noise, bytes / 1e6,
               (1024 * (double)usage.ru_maxrss - bytes) / 1e6, (double)estimate / 1e6);
    gkl_fit_free(fit);
    gkl_ensemble_free(ensemble);
    return !(error < 1.2 * field_noise);
}
