#ifndef CLI_PLOT_H
#define CLI_PLOT_H

#include "dataset.h"

/* Draws one sheet for the first variable: before, after, error, the leading modes and the spectrum. */
void draw_sheet(const char *staged, const dataset_t *data, const gkl_basis_t *basis, gkl_fit_t *fit);

#endif
