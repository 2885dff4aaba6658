#include "picture.h"

#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <png.h>
#include <stb_image.h>
#include <string.h>

enum { MOST_PIXELS = 1 << 28 };

bool is_netpbm(const char *path)
{
    return has_extension(path, "pgm") || has_extension(path, "ppm") || has_extension(path, "pnm");
}

/* A number in a Netpbm file, with the one blank after it; negative if there is none. */
static int next_number(FILE *file)
{
    int c = getc(file), value = 0;
    while (isspace(c) || c == '#') {
        const bool comment = c == '#';
        do
            c = getc(file);
        while (comment && c != '\n' && c != '\r' && c != EOF);
    }
    if (!isdigit(c))
        return -1;
    for (; isdigit(c); c = getc(file))
        value = value < MOST_PIXELS / 2 ? 10 * value + c - '0' : value;
    return value;
}

static void check_size(const char *path, const picture_t *picture)
{
    if ((double)picture->width * picture->height > MOST_PIXELS)
        die("%s declares %d x %d pixels, and the limit is %d in all", path, picture->width, picture->height,
            MOST_PIXELS);
}

/* stb_image does not read the text forms, tell the white level, or notice a missing end. */
static picture_t load_netpbm(const char *path, FILE *file, int kind)
{
    picture_t picture = {.channels = kind == '3' || kind == '6' ? 3 : 1};
    picture.width = next_number(file);
    picture.height = next_number(file);
    picture.white = next_number(file);
    if (picture.width < 1 || picture.height < 1 || picture.white < 1 || picture.white > UINT16_MAX)
        die("%s: the header is damaged", path);
    check_size(path, &picture);
    const int64_t count = (int64_t)picture.width * picture.height * picture.channels;
    picture.samples = NEW(uint16_t, count);
    for (int64_t j = 0; j < count; j++) {
        int value = kind < '5' ? next_number(file) : getc_unlocked(file);
        if (kind >= '5' && picture.white > UINT8_MAX)
            value = 256 * value + getc_unlocked(file);
        if (value < 0 || value > picture.white || (kind >= '5' && feof_unlocked(file)))
            die("%s is truncated or damaged at sample %" PRId64 " of %" PRId64, path, j, count);
        picture.samples[j] = (uint16_t)value;
    }
    return picture;
}

static picture_t load_other(const char *path, FILE *file)
{
    picture_t p = {0};
    rewind(file);
    if (stbi_info_from_file(file, &p.width, &p.height, &p.channels))
        check_size(path, &p);
    p.white = stbi_is_16_bit_from_file(file) ? UINT16_MAX : UINT8_MAX;
    stbi_us *loaded =
        stbi_load_from_file_16(file, &p.width, &p.height, &p.channels, 4); /* 4 keeps a colour key */
    if (!loaded)
        die("%s is not a whole PGM, PPM, PNG or JPEG image: %s", path, stbi_failure_reason());
    p.channels = 4;
    p.samples = NEW(uint16_t, (int64_t)p.width * p.height * 4);
    for (int64_t j = 0; j < (int64_t)p.width * p.height * 4; j++)
        p.samples[j] = p.white == UINT8_MAX ? loaded[j] >> 8 : loaded[j];
    stbi_image_free(loaded);
    return p;
}

picture_t load_picture(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        die("cannot read %s: %s", path, strerror(errno));
    const int first = getc(file), kind = getc(file);
    const picture_t picture = first == 'P' && kind > 0 && strchr("2356", kind) ? load_netpbm(path, file, kind)
                                                                               : load_other(path, file);
    (void)fclose(file);
    return picture;
}

void save_picture(const char *staged, const picture_t *picture)
{
    const int64_t count = (int64_t)picture->width * picture->height * picture->channels;
    const bool deep = picture->white > UINT8_MAX, netpbm = is_netpbm(output_name(staged));
    uint8_t *bytes = NEW(uint8_t, 2 * count), *end = bytes;
    for (int64_t j = 0; j < count; j++) {
        if (deep)
            *end++ = (uint8_t)(picture->samples[j] >> 8);
        *end++ = (uint8_t)picture->samples[j];
    }
    FILE *file = open_output(staged);
    if (netpbm) {
        (void)fprintf(file, "P%c\n%d %d\n%d\n", picture->channels == 1 ? '5' : '6', picture->width,
                      picture->height, picture->white);
        (void)fwrite(bytes, 1, (size_t)(end - bytes), file);
    } else {
        png_image png = {.version = PNG_IMAGE_VERSION,
                         .width = (png_uint_32)picture->width,
                         .height = (png_uint_32)picture->height,
                         .flags = PNG_IMAGE_FLAG_FAST,
                         .format = (picture->channels == 1 ? 0 : PNG_FORMAT_FLAG_COLOR) |
                                   (deep ? PNG_FORMAT_FLAG_LINEAR : 0)};
        if (!png_image_write_to_stdio(&png, file, 0, deep ? (void *)picture->samples : bytes, 0, NULL))
            die("cannot write %s: %s", output_name(staged), ferror(file) ? strerror(errno) : png.message);
    }
    close_output(file, staged);
    release(bytes);
}
