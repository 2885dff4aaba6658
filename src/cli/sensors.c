/* The command 'sensors'. */
#include "commands.h"
#include "report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* One mask serves for each of the basis's variables. */
static uint8_t *allowed_pixels(const arguments_t *a, const gkl_basis_t *basis)
{
    const dataset_t *mask = read_dataset((request_t){a, &a->mask, 1, .channels = 1, .is_mask = true});
    const int64_t size = mask->snapshots * mask->pixels,
                  pixels = (int64_t)basis_value(basis, GKL_BASIS_PIXELS);
    const char *found = shape_text(mask->fields->dimensions, mask->fields->shape, mask->pixels);
    found = mask->snapshots > 1 ? text("%" PRId64 " x %s", mask->snapshots, found) : found;
    for (int64_t v = 0; v < (int64_t)basis_value(basis, GKL_BASIS_VARIABLES); v++)
        if (strcmp(found, basis_shape(basis, v)) != 0 &&
            strcmp(text("%" PRId64, size), basis_shape(basis, v)) != 0)
            die("the mask %s is %s, but the basis is for %s", a->mask, found, basis_shape(basis, v));
    uint8_t *allowed = NEW(uint8_t, pixels);
    for (int64_t i = 0; i < pixels; i++)
        allowed[i] = fabs(value_at(mask->values, mask->type, i % size)) > 0;
    return allowed;
}

/* The pixel's column, or its variable and its place on that grid. */
static const char *place_of(const gkl_basis_t *basis, int64_t pixel)
{
    int64_t variable = 0, pixels = 0, dimensions = 0, shape[3], rest = pixel;
    do {
        rest -= pixels;
        must(gkl_basis_variable(basis, variable++, &pixels, &dimensions, shape, nullptr, nullptr));
    } while (rest >= pixels);
    const char *name = basis_names(basis), *place = "";
    for (int64_t skip = dimensions ? variable - 1 : pixel; skip > 0 && strchr(name, '\n'); skip--)
        name = strchr(name, '\n') + 1;
    for (int64_t axis = dimensions - 1; axis >= 0; rest /= shape[axis--])
        place = text("%s%" PRId64 "%s", axis ? ", " : "[", rest % shape[axis], *place ? place : "]");
    return text("%.*s%s", (int)strcspn(name, "\n"), name, place);
}

void run_sensors(const arguments_t *a)
{
    if (a->count == 0)
        misuse("say how many sensors with --count N");
    gkl_basis_t *basis = load_basis(a->paths[0]);
    const int64_t pixels = (int64_t)basis_value(basis, GKL_BASIS_PIXELS);
    int64_t *positions = NEW(int64_t, least(a->count, pixels));
    double *errors = NEW(double, least(a->count, pixels));
    must(gkl_place_sensors(basis, a->count, a->mask ? allowed_pixels(a, basis) : nullptr, nullptr, 0,
                           a->options, positions, errors));
    json_t *sensors = json_array();
    for (int64_t j = 0; j < a->count; j++)
        json_array_append_new(sensors, json_pack("{s:I, s:o, s:o}", "pixel", (json_int_t)positions[j],
                                                 "place", json_text(place_of(basis, positions[j])),
                                                 "expected_error", json_number(errors[j])));
    if (!a->json)
        puts("pixel  place  expected error");
    print_report(json_pack("{s:o}", "sensors", sensors), a);
    gkl_basis_free(basis);
}
