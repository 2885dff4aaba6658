/* Writing a basis: saved, or as its modes for other programs. */
#ifndef CLI_EXPORT_H
#define CLI_EXPORT_H

#include "dataset.h"

typedef struct {
    const char *path, *staged;
    const format_t *format; /* NULL for a saved basis */
} export_t;

/* The path's extension decides the form; a folder takes the modes as images. */
export_t prepare_export(const format_t *input, const char *path);

void export_basis(const export_t *export, const dataset_t *data, const gkl_basis_t *basis, gkl_fit_t *fit);

/* Saves whichever is not NULL. */
void save_staged(const char *staged, const gkl_basis_t *basis, const gkl_gallery_t *gallery);

#endif
