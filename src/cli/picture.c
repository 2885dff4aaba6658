#include "picture.h"

#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <string.h>

#include <jpeglib.h> /* after stdio.h, and before jerror.h */

#include <jerror.h>

enum { MOST_PIXELS = 1 << 28 };

bool is_netpbm(const char *path)
{
    return has_extension(path, "pgm") || has_extension(path, "ppm") || has_extension(path, "pnm");
}

/* NOLINTBEGIN(clang-analyzer-unix.Stream,clang-analyzer-security.ArrayBound): reads may pass the end, and
 * isspace() takes whatever getc() gives. */

/* A number in a Netpbm file, with the one blank or line end after it; negative if there is none. */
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
    c = c == '\r' ? getc(file) : '\n';
    if (c != '\n')
        (void)ungetc(c, file);
    return value;
}

static void check_size(const char *path, const picture_t *picture)
{
    if ((double)picture->width * picture->height > MOST_PIXELS)
        die("%s declares %d x %d pixels, and the limit is %d in all", path, picture->width, picture->height,
            MOST_PIXELS);
}

static picture_t load_netpbm(const char *path, FILE *file, int kind, bool whole)
{
    picture_t picture = {.channels = kind == '3' || kind == '6' ? 3 : 1};
    picture.width = next_number(file);
    picture.height = next_number(file);
    picture.white = next_number(file);
    if (picture.width < 1 || picture.height < 1 || picture.white < 1 || picture.white > UINT16_MAX)
        die("%s: the header is damaged", path);
    check_size(path, &picture);
    if (!whole)
        return picture;
    const int64_t count = sample_count(&picture);
    picture.samples = NEW(uint16_t, count);
    for (int64_t j = 0; j < count; j++) {
        int value = kind < '5' ? next_number(file) : getc_unlocked(file);
        if (kind >= '5' && picture.white > UINT8_MAX)
            value = 256 * value + getc_unlocked(file);
        if (value < 0 || value > picture.white || (kind >= '5' && feof_unlocked(file)))
            die("%s is truncated or damaged at sample %" PRId64 " of %" PRId64, path, j, count);
        picture.samples[j] = (uint16_t)value;
    }
    int next = getc(file);
    while (isspace(next) || next == 0)
        next = getc(file);
    if (next != EOF && (kind >= '5' || next != '#'))
        die("%s runs on past its %d x %d pixels: it holds several images, or is damaged", path, picture.width,
            picture.height);
    return picture;
}

/* NOLINTEND(clang-analyzer-unix.Stream,clang-analyzer-security.ArrayBound) */

static const char exif_heading[6] = "Exif";

/* From 1 to 8, given what follows the heading of an EXIF block. */
static int orientation_in(const uint8_t *block, size_t size)
{
    size = (size_t)least((int64_t)size, UINT16_MAX);
    uint8_t *headed = NEW(uint8_t, (int64_t)(sizeof exif_heading + size));
    memcpy(mempcpy(headed, exif_heading, sizeof exif_heading), block, size);
    ExifData *exif = exif_data_new_from_data(headed, (unsigned)(sizeof exif_heading + size));
    if (!exif)
        die("out of memory");
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const int found = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                          ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                          : 1;
    exif_data_unref(exif);
    release(headed);
    return found >= 1 && found <= 8 ? found : 1;
}

/* As a viewer shows it, and so as its mask was drawn. */
static picture_t upright(picture_t stored, int orientation)
{
    const bool transposed = orientation > 4,
               from_right = orientation == 2 || orientation == 3 || orientation > 6,
               from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    picture_t p = stored;
    p.width = transposed ? stored.height : stored.width;
    p.height = transposed ? stored.width : stored.height;
    if (orientation == 1 || !stored.samples)
        return p;
    p.samples = NEW(uint16_t, sample_count(&p));
    for (int64_t y = 0; y < stored.height; y++) {
        for (int64_t x = 0; x < stored.width; x++) {
            const int64_t row = from_bottom ? stored.height - 1 - y : y,
                          column = from_right ? stored.width - 1 - x : x;
            memcpy(p.samples + (transposed ? x * p.width + y : y * p.width + x) * p.channels,
                   stored.samples + (row * stored.width + column) * p.channels,
                   (size_t)p.channels * sizeof *p.samples);
        }
    }
    release(stored.samples);
    return p;
}

static void on_png_error(png_structp png, png_const_charp message)
{
    FILE *file = png_get_io_ptr(png);
    die("%s: %s", (const char *)png_get_error_ptr(png),
        file && feof(file)     ? "the file is truncated"
        : file && ferror(file) ? strerror(errno)
                               : message);
}

/* Warnings are about chunks that do not hold samples. */
static void on_png_warning(png_structp, png_const_charp) {}

/* libpng's simplified calls would change the samples' gamma. */
static picture_t load_png(const char *path, FILE *file, bool whole)
{
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)path, on_png_error, on_png_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        die("out of memory");
    png_init_io(png, file);
    png_read_info(png, info);
    picture_t p = {(int)png_get_image_width(png, info), (int)png_get_image_height(png, info)};
    check_size(path, &p);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    const int orientation = png_get_eXIf_1(png, info, &size, &exif) ? orientation_in(exif, size) : 1;
    png_set_expand(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const bool deep = png_get_bit_depth(png, info) > 8;
    p.channels = png_get_channels(png, info);
    p.white = deep ? UINT16_MAX : UINT8_MAX;
    if (whole) {
        const int64_t count = sample_count(&p);
        uint8_t *bytes = NEW(uint8_t, count << deep), **rows = NEW(uint8_t *, p.height);
        for (int64_t y = 0; y < p.height; y++)
            rows[y] = bytes + y * (int64_t)png_get_rowbytes(png, info);
        png_read_image(png, rows);
        png_read_end(png, nullptr);
        p.samples = NEW(uint16_t, count);
        for (int64_t j = 0; j < count; j++)
            p.samples[j] = deep ? (uint16_t)(bytes[2 * j] << 8 | bytes[2 * j + 1]) : bytes[j];
        release((void *)rows);
        release(bytes);
    }
    png_destroy_read_struct(&png, &info, nullptr);
    return upright(p, orientation);
}

static void on_jpeg_error(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    die("%s: %s", (const char *)jpeg->client_data,
        jpeg->err->msg_code == JWRN_JPEG_EOF ? "the file is truncated" : message);
}

/* libjpeg only warns where it makes up the samples that it cannot read. */
static void on_jpeg_message(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    if (code == JWRN_EXTRANEOUS_DATA) /* some cameras pad whole files so */
        remark("%s has stray bytes, and may be damaged", (const char *)jpeg->client_data);
    else if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        on_jpeg_error(jpeg);
}

static picture_t load_jpeg(const char *path, FILE *file, bool whole)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = (void *)path};
    errors.error_exit = on_jpeg_error;
    errors.emit_message = on_jpeg_message;
    jpeg_create_decompress(&jpeg);
    jpeg_stdio_src(&jpeg, file);
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&jpeg, TRUE);
    const size_t heading = sizeof exif_heading;
    jpeg_saved_marker_ptr exif = jpeg.marker_list;
    while (exif && (exif->data_length < heading || memcmp(exif->data, exif_heading, heading) != 0))
        exif = exif->next;
    const int orientation = exif ? orientation_in(exif->data + heading, exif->data_length - heading) : 1;
    picture_t p = {(int)jpeg.image_width, (int)jpeg.image_height, jpeg.num_components == 1 ? 1 : 3,
                   UINT8_MAX};
    check_size(path, &p);
    if (jpeg.out_color_space == JCS_UNKNOWN)
        die("%s is not in grey, RGB or CMYK", path);
    if (whole) {
        jpeg_start_decompress(&jpeg);
        const bool inked = jpeg.out_color_space == JCS_CMYK; /* stored inverted, so 255 is no ink */
        JSAMPLE *row = NEW(JSAMPLE, (int64_t)p.width * jpeg.output_components);
        uint16_t *to = p.samples = NEW(uint16_t, sample_count(&p));
        while (jpeg.output_scanline < jpeg.output_height && jpeg_read_scanlines(&jpeg, &row, 1))
            for (int j = 0; j < p.width * p.channels; j++)
                *to++ = inked ? (uint16_t)((row[j + j / 3] * row[j / 3 * 4 + 3] + 127) / UINT8_MAX) : row[j];
        jpeg_finish_decompress(&jpeg);
        release(row);
    }
    jpeg_destroy_decompress(&jpeg);
    return upright(p, orientation);
}

picture_t load_picture(const char *path, bool whole)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        die("cannot read %s: %s", path, strerror(errno));
    const int first = getc(file), kind = first == EOF ? EOF : getc(file);
    const bool netpbm = first == 'P' && kind > 0 && strchr("2356", kind), png = first == 0x89 && kind == 'P';
    if (!netpbm && !png && !(first == 0xff && kind == 0xd8)) {
        refuse_foreign(path);
        die("%s is not a PGM, PPM, PNG or JPEG image", path);
    }
    if (!netpbm && fseek(file, 0, SEEK_SET) != 0)
        die("cannot read %s: %s", path, strerror(errno));
    const picture_t picture = netpbm ? load_netpbm(path, file, kind, whole)
                              : png  ? load_png(path, file, whole)
                                     : load_jpeg(path, file, whole);
    (void)fclose(file);
    return picture;
}

/* libpng's simplified calls would label 16-bit samples as linear, and viewers would then brighten them. */
static void save_png(FILE *file, const char *name, const picture_t *picture, const uint8_t *bytes)
{
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, (void *)name, on_png_error, on_png_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        die("out of memory");
    png_init_io(png, file);
    png_set_compression_level(png, 3);
    png_set_IHDR(png, info, (png_uint_32)picture->width, (png_uint_32)picture->height,
                 picture->white > UINT8_MAX ? 16 : 8,
                 picture->channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    for (int64_t y = 0; y < picture->height; y++)
        png_write_row(png, bytes + y * (int64_t)png_get_rowbytes(png, info));
    png_write_end(png, nullptr);
    png_destroy_write_struct(&png, &info);
}

void save_picture(const char *staged, const picture_t *picture)
{
    const int64_t count = sample_count(picture);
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
        save_png(file, output_name(staged), picture, bytes);
    }
    close_output(file, staged);
    release(bytes);
}
