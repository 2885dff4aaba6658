/* Computing the fill a block of snapshots at a time, and writing each block while the next are computed. */
#ifndef CLI_STREAM_H
#define CLI_STREAM_H

#include "dataset.h"

typedef struct {
    int64_t unfilled; /* cells that are still gaps; not counted for NetCDF, which flags them */
    double writing;   /* seconds */
} streamed_t;

streamed_t stream_fill(dataset_t *data, const gkl_fit_t *fit, bool with_errors);

#endif
