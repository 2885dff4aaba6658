/* Fills a generated sea of eddies behind clouds, and prints the error against the truth. Given a path, it
 * also writes the gappy field there as CDL, which ncgen turns into NetCDF. */
#include "common.h"

#include <math.h>

enum { DAYS = 60, ROWS = 64, COLUMNS = 84, PIXELS = ROWS * COLUMNS };

static float truth[DAYS][PIXELS], gappy[DAYS][PIXELS], filled[DAYS][PIXELS], errors[DAYS][PIXELS];
static uint8_t clear[DAYS][PIXELS];

static double temperature(int day, int row, int column)
{
    if (hypot(row - 14, (column - 66) * 0.7) < 7 + 1.5 * sin(column * 0.6))
        return NAN; /* an island */
    double value = 18 + 2 * sin(day * 0.1) + 2.5 * tanh((row - 32 + 7 * sin(column * 0.11 - day * 0.23)) / 6);
    for (int eddy = 1; eddy <= 14; eddy++) {
        const double east = fmod(eddy * 37 + day * (0.4 + 0.07 * eddy), COLUMNS + 30) - 15;
        const double north = 32 + 28 * sin(eddy * 2.1 + day * 0.02), radius = 3.5 + eddy % 4;
        value += (eddy % 2 ? 1.4 : -1.4) * exp(-pow(hypot(row - north, column - east) / radius, 2));
    }
    return value + 0.05 * sin(1e3 * sin(day * 12.9 + row * 78.2 + column * 37.7));
}

static int write_cdl(const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return 1;
    fprintf(file, "netcdf sea { dimensions: time = %d, y = %d, x = %d;\n", DAYS, ROWS, COLUMNS);
    fputs("variables: float temperature(time, y, x); temperature:units = \"degree_C\";\ndata: temperature =",
          file);
    for (int day = 0; day < DAYS; day++)
        for (int i = 0; i < PIXELS; i++)
            fprintf(file, isnan(gappy[day][i]) ? "%s _" : "%s %.3f", day + i ? "," : "", gappy[day][i]);
    fputs("; }\n", file);
    return fclose(file) != 0;
}

int main(int argc, char **argv)
{
    gkl_mask_t *clouds = nullptr;
    check(gkl_mask_squares(DAYS, ROWS, COLUMNS, 0.55, 9, 1, &clouds));
    check(gkl_mask_read(clouds, 0, DAYS, clear[0]));
    gkl_mask_free(clouds);
    for (int day = 0; day < DAYS; day++) {
        for (int i = 0; i < PIXELS; i++) {
            truth[day][i] = (float)temperature(day, i / COLUMNS, i % COLUMNS);
            gappy[day][i] = clear[day][i] ? truth[day][i] : NAN;
        }
    }

    double times[DAYS], expected = 0;
    for (int day = 0; day < DAYS; day++)
        times[day] = day;
    gkl_ensemble_t *ensemble = nullptr;
    gkl_basis_t *basis = nullptr;
    gkl_fit_t *fit = nullptr;
    check(gkl_ensemble_wrap(gappy, GKL_FLOAT32, DAYS, PIXELS, PIXELS, 1, nullptr, nullptr, &ensemble));
    check(gkl_ensemble_set_grid(ensemble, 0, 2, (const int64_t[]){ROWS, COLUMNS}, nullptr));
    check(gkl_ensemble_set_times(ensemble, times));
    check(gkl_learn(ensemble, nullptr, &basis, &fit));
    check(gkl_fit_fill(fit, 0, DAYS, GKL_FLOAT32, filled, errors, nullptr));
    check(gkl_basis_variable(basis, 0, nullptr, nullptr, nullptr, nullptr, &expected));
    static double mean[PIXELS];
    check(gkl_basis_read(basis, GKL_ARRAY_MEAN, mean));
    gkl_fit_free(fit);
    gkl_basis_free(basis);
    gkl_ensemble_free(ensemble);

    double gaps = 0, squares = 0, mean_squares = 0, covered = 0;
    for (int day = 0; day < DAYS; day++) {
        for (int i = 0; i < PIXELS; i++) {
            if (clear[day][i] || isnan(truth[day][i]))
                continue;
            gaps++;
            squares += pow(filled[day][i] - truth[day][i], 2);
            mean_squares += pow(mean[i] - truth[day][i], 2);
            covered += fabsf(filled[day][i] - truth[day][i]) <= 1.645 * errors[day][i];
        }
    }
    printf("filled %.0f gaps in %d snapshots of %d x %d\n", gaps, DAYS, ROWS, COLUMNS);
    printf("error against the truth: %.3f (expected %.3f; the mean alone gives %.3f)\n", sqrt(squares / gaps),
           expected, sqrt(mean_squares / gaps));
    printf("within 1.645 standard errors: %.0f%%\n", 100 * covered / gaps);
    return !(squares < mean_squares / 16) || (argc > 1 && write_cdl(argv[1]));
}
