/* Image files. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "support.h"

typedef struct {
    int width, height;
    int channels; /* grey, grey and alpha, RGB, or RGBA */
    int white;    /* the largest sample */
    uint16_t *samples;
} picture_t;

/* PGM, PPM, PNG or JPEG, turned as its EXIF data says. The samples are to be released; without `whole`, only
 * the header is read. */
picture_t load_picture(const char *path, bool whole);

/* As PGM or PPM if the output's name says so, otherwise as PNG. The picture has no alpha. */
void save_picture(const char *staged, const picture_t *picture);

bool is_netpbm(const char *path);

static inline int64_t sample_count(const picture_t *picture)
{
    return (int64_t)picture->width * picture->height * picture->channels;
}

#endif
