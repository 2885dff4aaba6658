/* Folders of images in and out. An image is a snapshot, and each colour a variable. */
#include "dataset.h"
#include "output.h"
#include "picture.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    struct entry *next;
    const char *path, *name; /* the name is within the folder that was given */
    const char *staged;
    picture_t picture;
} entry_t;

typedef struct {
    entry_t *first, **end;
    entry_t *unwritten;
} source_t;

static void add_image(dataset_t *data, const char *path, const char *name)
{
    source_t *source = data->source;
    entry_t *entry = *source->end = NEW(entry_t, 1);
    *entry = (entry_t){.path = path, .name = name};
    source->end = &entry->next;
    data->snapshots++;
    note_input(path);
}

/* In the order that people count: s2 before s10. Hidden files and those that are not images are passed over.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_folder(dataset_t *data, const char *folder, const char *prefix, int depth)
{
    struct dirent **found = nullptr;
    const int count = scandir(folder, &found, nullptr, versionsort);
    if (count < 0 || depth > 16)
        die("cannot read %s: %s", folder, strerror(count < 0 ? errno : ELOOP));
    note_input(folder);
    for (int j = 0; j < count; j++) {
        const char *name = found[j]->d_name,
                   *path = text("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
        if (*name != '.' && is_folder(path))
            add_folder(data, path, text("%s%s/", prefix, name), depth + 1);
        else if (*name != '.' && format_of(path) == &image_format)
            add_image(data, path, text("%s%s", prefix, name));
        else if (*name != '.' && strrchr(name, '.') &&
                 strcasestr(".tif.tiff.bmp.gif.webp.heic.heif.avif.jxl.jp2.jfif.pbm.pam.",
                            text("%s.", strrchr(name, '.'))))
            remark("%s is passed over: only .pgm, .ppm, .pnm, .png, .jpg and .jpeg files are read", path);
        free(found[j]);
    }
    free((void *)found);
}

/* Grey pictures are often saved in a colour format. */
static bool has_colour(const char *path)
{
    const picture_t picture = load_picture(path, true);
    bool found = false;
    for (const uint16_t *pixel = picture.samples; !found && pixel < picture.samples + sample_count(&picture);
         pixel += picture.channels)
        found = (pixel[0] != pixel[1] || pixel[1] != pixel[2]) && (picture.channels == 3 || pixel[3] > 0);
    release(picture.samples);
    return found;
}

/* Values run from 0 to 255 whatever the file's depth. A mask's are 0 or 1. */
static void convert(const dataset_t *data, const picture_t *picture, float *values)
{
    const int64_t pixels = data->fields->pixels;
    const float scale = UINT8_MAX / (float)picture->white;
    for (int64_t i = 0; i < pixels; i++) {
        const uint16_t *pixel = picture->samples + i * picture->channels;
        const bool gap = picture->channels % 2 == 0 && 2 * pixel[picture->channels - 1] < picture->white;
        const int green = picture->channels > 2, blue = 2 * green;
        const float grey = (float)((299. * pixel[0] + 587. * pixel[green] + 114. * pixel[blue]) / 1000);
        for (int64_t c = 0; c < data->field_count; c++)
            values[c * pixels + i] =
                gap ? NAN : scale * (data->field_count == 1 ? grey : (float)pixel[c * green]);
    }
    float brightest = 0; /* a mask may hold 0 and 1, or have the blur of a JPEG */
    for (int64_t i = 0; data->request.is_mask && i < pixels; i++)
        brightest = fmaxf(brightest, values[i]);
    for (int64_t i = 0; data->request.is_mask && i < pixels; i++)
        values[i] = values[i] > brightest / 2 ? 1 : 0;
}

static void read_images(dataset_t *data)
{
    static const char *const colours[] = {"red", "green", "blue"};
    const request_t *request = &data->request;
    source_t *source = data->source = NEW(source_t, 1);
    source->end = &source->first;
    if (request->name_count > 0)
        die("--var does not apply to images");
    for (int j = 0; j < request->path_count; j++) {
        if (is_folder(request->paths[j]))
            add_folder(data, request->paths[j], "", 0);
        else
            add_image(data, request->paths[j], basename(text("%s", request->paths[j])));
    }
    if (!source->first)
        die("%s has no PGM, PPM, PNG or JPEG images", request->paths[0]);

    const picture_t *model = &source->first->picture;
    bool colour = request->channels == 3;
    for (entry_t *entry = source->first; entry; entry = entry->next) {
        const picture_t *picture = &entry->picture;
        entry->picture = load_picture(entry->path, false);
        if (picture->width != model->width || picture->height != model->height)
            die("%s is %d x %d pixels, but %s is %d x %d", entry->path, picture->width, picture->height,
                source->first->path, model->width, model->height);
        colour = colour || (request->channels == 0 && picture->channels >= 3 && has_colour(entry->path));
    }
    data->fields = NEW(field_t, 3);
    for (int c = 0; c < (colour ? 3 : 1); c++) {
        field_t *field = add_field(data, colour ? colours[c] : "grey", (int64_t)model->width * model->height);
        *field = (field_t){
            field->name, "", field->first, field->pixels, 2, {model->height, model->width}, {"row", "column"},
            {},          0,  UINT8_MAX};
    }
    data->type = GKL_FLOAT32;
    reserve_values(data);
    data->snapshot_names = NEW(const char *, data->snapshots);
    data->snapshot_paths = NEW(const char *, data->snapshots);
    int64_t s = 0;
    for (entry_t *entry = source->first; entry; entry = entry->next, s++) {
        const picture_t picture = load_picture(entry->path, true);
        if (picture.width != model->width || picture.height != model->height)
            die("%s changed while it was read", entry->path);
        convert(data, &picture, (float *)data->values + s * data->pixels);
        release(picture.samples);
        shed_pages(data);
        data->snapshot_names[s] = entry->name;
        data->snapshot_paths[s] = entry->path;
    }
}

/* A JPEG comes out as a PNG, so that its observed pixels stay as they are. */
static bool prepare_images(dataset_t *data, const char *path, const char *)
{
    source_t *source = data->source;
    source->unwritten = source->first;
    if (!is_folder(path)) {
        const char *name = output_name(path);
        if (data->snapshots > 1 || !(is_netpbm(name) || has_extension(name, "png")))
            die("cannot write %s: name a folder, or for one image a PNG, PGM or PPM file", name);
        source->first->staged = path;
        return false;
    }
    for (entry_t *entry = source->first; entry; entry = entry->next) {
        const char *name = entry->name;
        for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
            stage_folder(text("%s/%.*s", path, (int)(slash - name), name));
        const bool kept = is_netpbm(name) || has_extension(name, "png");
        entry->staged =
            stage_output(kept ? text("%s/%s", path, name)
                              : text("%s/%.*s.png", path, (int)(strrchr(name, '.') - name), name));
    }
    return false;
}

static void write_images(dataset_t *data, const block_t *block)
{
    source_t *source = data->source;
    const int64_t pixels = data->fields->pixels, channels = data->field_count;
    for (int64_t s = 0; s < block->count; s++, source->unwritten = source->unwritten->next) {
        picture_t picture = source->unwritten->picture;
        picture.channels = (int)channels;
        picture.samples = NEW(uint16_t, data->pixels);
        if (!is_netpbm(output_name(source->unwritten->staged)))
            picture.white = picture.white > UINT8_MAX ? UINT16_MAX : UINT8_MAX;
        for (int64_t j = 0; j < data->pixels; j++) { /* what cannot be filled is black */
            const double value =
                fmin(fmax(((const float *)block->filled)[s * data->pixels + j], 0), UINT8_MAX);
            picture.samples[j % pixels * channels + j / pixels] =
                (uint16_t)(value * picture.white / UINT8_MAX + 0.5);
        }
        save_picture(source->unwritten->staged, &picture);
        release(picture.samples);
    }
}

const format_t image_format = {"images", read_images, prepare_images, write_images};
