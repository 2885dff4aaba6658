/* A generated series on a grid: six travelling waves and noise, under square clouds. */
#ifndef BENCH_FIELD_H
#define BENCH_FIELD_H

#include <stdint.h>

extern const double field_noise;

/* Writes one row of a snapshot, with NaN under the clouds if `clouded`. */
void field_row(int64_t snapshot, int64_t row, int64_t columns, bool clouded, float *values);

double seconds();

#endif
