/* What the longer examples share: stopping at a failure, options in one line, and the ORL faces. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <gappykl/gappykl.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(gkl_status_t status)
{
    if (status != GKL_OK) {
        fprintf(stderr, "%s\n", gkl_last_error());
        exit(1);
    }
}

static inline gkl_options_t *options_with(gkl_option_t key, int64_t value)
{
    gkl_options_t *options = nullptr;
    check(gkl_options_create(&options));
    check(gkl_options_set_int(options, key, value));
    return options;
}

/* A basis of contiguous, complete snapshots. */
static inline gkl_basis_t *basis_of(const void *data, gkl_type_t type, int64_t snapshots, int64_t pixels,
                                    int64_t modes)
{
    gkl_ensemble_t *ensemble = nullptr;
    gkl_basis_t *basis = nullptr;
    gkl_options_t *options = options_with(GKL_OPTION_MODES, modes);
    check(gkl_ensemble_wrap(data, type, snapshots, pixels, pixels, 1, nullptr, nullptr, &ensemble));
    check(gkl_decompose(ensemble, options, &basis));
    gkl_ensemble_free(ensemble);
    gkl_options_free(options);
    return basis;
}

/* The faces of the Olivetti Research Laboratory: s1/1.pgm to s40/10.pgm. */
enum { PEOPLE = 40, PICTURES = 10, FACE_ROWS = 112, FACE_COLUMNS = 92, FACE = FACE_ROWS * FACE_COLUMNS };

static inline void read_faces(const char *folder, uint8_t (*faces)[FACE])
{
    for (int j = 0; j < PEOPLE * PICTURES; j++) {
        char path[8192];
        snprintf(path, sizeof path, "%s/s%d/%d.pgm", folder, j / PICTURES + 1, j % PICTURES + 1);
        FILE *file = fopen(path, "rb"); /* the pixels are the end of the file */
        if (!file || fseek(file, -FACE, SEEK_END) != 0 || fread(faces[j], 1, FACE, file) != FACE ||
            fclose(file) != 0) {
            fprintf(stderr, "cannot read %s, a 92 x 112 PGM\n", path);
            exit(1);
        }
    }
}

/* For an example whose one argument is the folder. */
static inline void read_faces_named(int argc, char **argv, uint8_t (*faces)[FACE])
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s ORL_FOLDER\n", argv[0]);
        exit(2);
    }
    read_faces(argv[1], faces);
}

#endif
