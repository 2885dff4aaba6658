#include "canvas.h"

#include "output.h"
#include "report.h"

#include <math.h>
#include <string.h>

enum { STOPS = 5, FOOT = 44, BLANK = 0xf4ecf0, LAND = 0x707070 };

static const uint32_t palettes[][STOPS] = {
    [SEQUENTIAL] = {0x2a1660, 0x2f5f9a, 0x1f9e8e, 0x7fcf5a, 0xf6e64a},
    [GREY] = {0x000000, 0x404040, 0x808080, 0xbfbfbf, 0xffffff},
    [HEAT] = {0xffe9a8, 0xfdb863, 0xea6d35, 0xb52a3a, 0x4d0b3a},
    [DIVERGING] = {0x1d4f91, 0x7fb0d6, 0xf7f7f7, 0xe8957a, 0xa31b2c},
};

cairo_t *new_canvas(int width, int height)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *canvas = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_set_source_rgb(canvas, 1, 1, 1);
    cairo_paint(canvas);
    cairo_select_font_face(canvas, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_line_width(canvas, 1);
    return canvas;
}

static cairo_status_t write_bytes(void *file, const unsigned char *bytes, unsigned length)
{
    return fwrite(bytes, 1, length, file) == length ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_WRITE_ERROR;
}

void save_canvas(cairo_t *canvas, const char *staged)
{
    FILE *file = open_output(staged);
    const cairo_status_t status =
        cairo_status(canvas) ? cairo_status(canvas)
                             : cairo_surface_write_to_png_stream(cairo_get_target(canvas), write_bytes, file);
    close_output(file, staged);
    if (status)
        die("cannot draw %s: %s", output_name(staged), cairo_status_to_string(status));
    cairo_destroy(canvas);
}

/* Text that cairo refuses would end all its drawing. */
static bool can_draw(const char *words)
{
    cairo_surface_t *scrap = cairo_image_surface_create(CAIRO_FORMAT_A8, 1, 1);
    cairo_t *trial = cairo_create(scrap);
    cairo_show_text(trial, words);
    const bool drawn = cairo_status(trial) == CAIRO_STATUS_SUCCESS;
    cairo_destroy(trial);
    cairo_surface_destroy(scrap);
    return drawn;
}

void draw_text(cairo_t *canvas, double x, double y, double size, double room, alignment_t alignment,
               const char *words)
{
    size_t length = strnlen(words, 300);
    while (length > 0 && (words[length] & 0xc0) == 0x80) /* not within a character */
        length--;
    json_t *valid = json_text(text("%.*s", (int)length, words));
    if (!can_draw(json_string_value(valid)))
        json_string_set(valid, "?");
    cairo_text_extents_t extents;
    cairo_set_font_size(canvas, size);
    cairo_text_extents(canvas, json_string_value(valid), &extents);
    cairo_set_font_size(canvas, size * fmin(1, room / extents.x_advance));
    cairo_set_source_rgb(canvas, 0.1, 0.1, 0.1);
    cairo_move_to(canvas, x - fmin(extents.x_advance, room) * alignment / 2, y);
    cairo_show_text(canvas, json_string_value(valid));
    json_decref(valid);
}

static uint32_t colour_of(double value, scale_t scale)
{
    if (!isfinite(value))
        return isnan(value) ? LAND : BLANK;
    const double place = fmin(fmax((value - scale.low) / (scale.high - scale.low), 0), 1) * (STOPS - 1);
    const int stop = (int)fmin(place, STOPS - 2);
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const double from = palettes[scale.palette][stop] >> shift & 255,
                     to = palettes[scale.palette][stop + 1] >> shift & 255;
        colour |= (uint32_t)lround(from + (place - stop) * (to - from)) << shift;
    }
    return colour;
}

static void paint(cairo_t *canvas, box_t box, const raster_t *raster, scale_t scale)
{
    const int width = (int)fmax(box.width, 1), height = (int)fmax(box.height, 1);
    uint32_t *colours = NEW(uint32_t, (int64_t)width *height);
    for (int y = 0; y < height; y++) {
        const int64_t row = (raster->rising ? height - 1 - y : y) * raster->rows / height;
        for (int x = 0; x < width; x++)
            colours[y * width + x] =
                colour_of(raster->values[row * raster->columns + x * raster->columns / width], scale);
    }
    cairo_surface_t *image = cairo_image_surface_create_for_data((unsigned char *)colours, CAIRO_FORMAT_RGB24,
                                                                 width, height, 4 * width);
    cairo_set_source_surface(canvas, image, floor(box.x), floor(box.y));
    cairo_paint(canvas);
    cairo_surface_destroy(image);
    cairo_set_source_rgb(canvas, 0.4, 0.4, 0.4);
    cairo_rectangle(canvas, floor(box.x) - 0.5, floor(box.y) - 0.5, width + 1, height + 1);
    cairo_stroke(canvas);
}

void draw_raster(cairo_t *canvas, box_t box, const raster_t *raster, scale_t scale, const char *title,
                 const char *units)
{
    box_t area = {box.x, box.y, box.width, box.height - FOOT};
    const double aspect = fmin(fmax((double)raster->columns / (double)raster->rows, 0.25), 4);
    if (raster->square_cells) {
        area.width = fmin(area.width, area.height * aspect);
        area.height = area.width / aspect;
        area.x += (box.width - area.width) / 2;
    }
    draw_text(canvas, box.x + box.width / 2, box.y - 10, 15, box.width, CENTRE, title);
    paint(canvas, area, raster, scale);

    double ramp[256];
    for (int j = 0; j < 256; j++)
        ramp[j] = scale.low + (scale.high - scale.low) * j / 255;
    const double foot = area.y + area.height + 10;
    paint(canvas, (box_t){box.x, foot, box.width, 12}, &(raster_t){ramp, 1, 256}, scale);
    draw_text(canvas, box.x, foot + 28, 13, box.width, LEFT, text("%.4g", scale.low));
    draw_text(canvas, box.x + box.width / 2, foot + 28, 13, box.width / 2, CENTRE, units);
    draw_text(canvas, box.x + box.width, foot + 28, 13, box.width, RIGHT, text("%.4g", scale.high));
}

void draw_chart(cairo_t *canvas, box_t box, const double *values, int64_t count, int64_t origin,
                bool logarithmic, const char *title, const char *axis)
{
    const box_t area = {box.x + 56.5, box.y + 0.5, box.width - 57, box.height - FOOT};
    double low = INFINITY, high = -INFINITY;
    for (int64_t j = 0; j < count; j++) {
        low = fmin(low, logarithmic ? floor(log10(values[j])) : values[j]);
        high = fmax(high, logarithmic ? floor(log10(values[j])) + 1 : values[j]);
    }
    draw_text(canvas, area.x + area.width / 2, box.y - 10, 15, box.width, CENTRE, title);
    if (!isfinite(high - low))
        return;
    high = high > low ? high : low + 1;
    const int ticks = logarithmic ? (int)(high - low) : 2, step = ticks / 7 + 1;
    for (int tick = 0; tick <= ticks; tick += step) {
        const double level = low + (high - low) * tick / ticks,
                     y = area.y + round(area.height * (1 - (double)tick / ticks));
        draw_text(canvas, area.x - 6, y + 4, 12, 50, RIGHT,
                  text("%.2g", logarithmic ? pow(10, level) : level));
        cairo_set_source_rgb(canvas, 0.8, 0.8, 0.8);
        cairo_move_to(canvas, area.x, y);
        cairo_rel_line_to(canvas, area.width, 0);
        cairo_stroke(canvas);
    }
    draw_text(canvas, area.x, area.y + area.height + 18, 12, area.width, LEFT, text("%" PRId64, origin));
    draw_text(canvas, area.x + area.width / 2, area.y + area.height + 18, 13, area.width, CENTRE, axis);
    draw_text(canvas, area.x + area.width, area.y + area.height + 18, 12, area.width, RIGHT,
              text("%" PRId64, origin + count - 1));
    cairo_new_path(canvas);
    cairo_set_source_rgb(canvas, 0.11, 0.31, 0.57);
    for (int64_t j = 0; j < count; j += most(count / 4000, 1)) {
        const double x = area.x + area.width * (double)j / (double)most(count - 1, 1);
        const double y =
            area.y + area.height * (high - (logarithmic ? log10(values[j]) : values[j])) / (high - low);
        if (isfinite(y) && count <= 64)
            cairo_rectangle(canvas, x - 2, y - 2, 4, 4);
        else if (isfinite(y))
            cairo_line_to(canvas, x, y);
    }
    (count <= 64 ? cairo_fill : cairo_stroke)(canvas);
}
