/* Labelled rasters and charts, drawn with cairo. */
#ifndef CLI_CANVAS_H
#define CLI_CANVAS_H

#include "support.h"

#include <cairo.h>

typedef struct {
    double x, y, width, height;
} box_t;

/* NaN is land, and an infinity is left blank. */
typedef struct {
    double *values;
    int64_t rows, columns;
    bool rising, square_cells;
} raster_t;

typedef enum { SEQUENTIAL, GREY, HEAT, DIVERGING } palette_t;

typedef struct {
    palette_t palette;
    double low, high;
} scale_t;

typedef enum { LEFT, CENTRE, RIGHT } alignment_t;

cairo_t *new_canvas(int width, int height);

/* Writes the PNG and frees the canvas. */
void save_canvas(cairo_t *canvas, const char *staged);

/* Text wider than `room` is made smaller. */
void draw_text(cairo_t *canvas, double x, double y, double size, double room, alignment_t alignment,
               const char *words);

/* The title goes above the box, and a colour bar at its foot. */
void draw_raster(cairo_t *canvas, box_t box, const raster_t *raster, scale_t scale, const char *title,
                 const char *units);

/* Values against their index, which starts at `origin`. */
void draw_chart(cairo_t *canvas, box_t box, const double *values, int64_t count, int64_t origin,
                bool logarithmic, const char *title, const char *axis);

#endif
