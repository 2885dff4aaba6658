#include "field.h"

#include <math.h>
#include <time.h>

enum { WAVES = 6, CLOUD = 48 };

const double field_noise = 0.1;

static double uniform(int64_t snapshot, int64_t row, int64_t column)
{
    uint64_t x = (uint64_t)(snapshot << 42 ^ row << 21 ^ column);
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 31) * UINT64_C(0xd1342543de82ef95) + 1;
    return (double)(x >> 11) * 0x1p-53;
}

void field_row(int64_t snapshot, int64_t row, int64_t columns, bool clouded, float *values)
{
    double now[WAVES], before[WAVES], turn[WAVES];
    for (int w = 0; w < WAVES; w++) {
        const double phase = 0.37 * (w + 1) * (double)snapshot + 0.004 * (WAVES - w) * (double)row,
                     step = 0.003 * (w + 1);
        now[w] = sin(phase) / (w + 1);
        before[w] = sin(phase - step) / (w + 1);
        turn[w] = 2 * cos(step);
    }
    bool hidden = false;
    for (int64_t column = 0; column < columns; column++) {
        double value = field_noise * sqrt(12) * (uniform(snapshot, row, column) - 0.5);
        for (int w = 0; w < WAVES; w++) {
            const double after = turn[w] * now[w] - before[w];
            value += before[w] = now[w];
            now[w] = after;
        }
        if (column % CLOUD == 0)
            hidden = clouded && uniform(snapshot + (1 << 20), row / CLOUD, column / CLOUD) < 0.4;
        values[column] = hidden ? NAN : (float)value;
    }
}

double seconds()
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
