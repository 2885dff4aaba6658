/* In this order: the stored type; _Unsigned; the gaps, on the packed values; then the scale and the offset.
 */
#include "netcdf_common.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    double lowest, highest, fill;
} types[] = {
    [NC_BYTE] = {INT8_MIN, INT8_MAX, NAN}, /* bytes have no default fill */
    [NC_UBYTE] = {0, UINT8_MAX, NAN},
    [NC_SHORT] = {INT16_MIN, INT16_MAX, NC_FILL_SHORT},
    [NC_USHORT] = {0, UINT16_MAX, NC_FILL_USHORT},
    [NC_INT] = {INT32_MIN, INT32_MAX, NC_FILL_INT},
    [NC_UINT] = {0, UINT32_MAX, NC_FILL_UINT},
    [NC_INT64] = {-0x1p63, 0x1p63, (double)NC_FILL_INT64},
    [NC_UINT64] = {0, 0x1p64, (double)NC_FILL_UINT64},
    [NC_FLOAT] = {-FLT_MAX, FLT_MAX, NC_FILL_FLOAT},
    [NC_DOUBLE] = {-DBL_MAX, DBL_MAX, NC_FILL_DOUBLE},
};

/* Reads a numeric attribute, and returns its length; 0 if there is none. */
static int read_numbers(const variable_t *variable, const char *name, double *values, int room, nc_type *type)
{
    size_t length = 0;
    if (nc_inq_att(variable->file.id, variable->id, name, type, &length) != NC_NOERR)
        return 0;
    if (*type == NC_CHAR || *type >= NC_STRING) { /* some writers store the numbers as text */
        const char *given = text_attribute(variable->file, variable->id, name);
        int count = 0;
        for (char *end = nullptr; count < room; count++, given = end + strspn(end, "f,")) {
            values[count] = strtod(given, &end);
            if (end == given)
                break;
        }
        *type = NC_DOUBLE;
        return count;
    }
    if (length > (size_t)room)
        die("%s: %s:%s has %zu values, and the limit is %d", variable->file.path, variable->name, name,
            length, room);
    check(variable->file, nc_get_att_double(variable->file.id, variable->id, name, values));
    return (int)length;
}

/* An attribute's value as the variable would store it; NaN if it cannot. */
static double as_stored(const variable_t *variable, nc_type type, double value)
{
    if (type != variable->type && value < 0)
        value += types[type].highest + 1;
    if (type == NC_FLOAT)
        return fabs(value) <= FLT_MAX ? (float)value : NAN;
    return type == NC_DOUBLE ||
                   (value == floor(value) && value >= types[type].lowest && value <= types[type].highest)
               ? value
               : NAN;
}

/* A marker that has been a float on one side, as an attribute or as data, no longer equals the other side. */
static double twin_of(double marker)
{
    const float narrow = fabs(marker) <= FLT_MAX ? (float)marker : NAN;
    if (narrow != marker)
        return narrow;
    const double typed = strtod(text("%.7g", marker), nullptr);
    return (float)typed == narrow ? typed : marker;
}

static void read_markers(const variable_t *variable, decoding_t *d)
{
    nc_type given = NC_NAT;
    if (!read_numbers(variable, "_FillValue", d->markers, 1, &given))
        d->markers[0] = types[variable->type].fill;
    const int count = d->marker_count =
        1 + read_numbers(variable, "missing_value", d->markers + 1, 7, &given);
    for (int j = 0; j < count; j++) {
        d->markers[j] = as_stored(variable, d->type, d->markers[j]);
        if (j > 0 && d->type == NC_DOUBLE && isfinite(d->markers[j]) &&
            twin_of(d->markers[j]) != d->markers[j])
            d->markers[d->marker_count++] = twin_of(d->markers[j]);
    }
}

/* CF gives a packed variable's range in packed values. Some producers give it unpacked, which shows where it
 * is not whole numbers. */
static void read_range(const variable_t *variable, decoding_t *d)
{
    nc_type given = NC_NAT;
    double range[2] = {NAN, NAN};
    if (read_numbers(variable, "valid_range", range, 2, &given) != 2) {
        range[0] = read_numbers(variable, "valid_min", range, 1, &given) ? range[0] : NAN;
        range[1] = read_numbers(variable, "valid_max", range + 1, 1, &given) ? range[1] : NAN;
    }
    const bool is_whole = d->type != NC_FLOAT && d->type != NC_DOUBLE;
    const double low = (range[0] - d->offset) / d->scale, high = (range[1] - d->offset) / d->scale;
    if (is_whole && d->packed && (fabs(fmod(range[0], 1)) > 0 || fabs(fmod(range[1], 1)) > 0)) {
        range[0] = round(d->scale > 0 ? low : high);
        range[1] = round(d->scale > 0 ? high : low);
    } else {
        range[0] = as_stored(variable, d->type, is_whole ? ceil(range[0]) : range[0]);
        range[1] = as_stored(variable, d->type, is_whole ? floor(range[1]) : range[1]);
    }
    d->lowest = fmax(range[0], -DBL_MAX);
    d->highest = fmin(range[1], DBL_MAX);
}

decoding_t decoding_of(const variable_t *variable)
{
    decoding_t d = {variable->type, .scale = 1};
    if (strcasecmp(text_attribute(variable->file, variable->id, "_Unsigned"), "true") == 0)
        d.type = d.type == NC_BYTE    ? NC_UBYTE
                 : d.type == NC_SHORT ? NC_USHORT
                 : d.type == NC_INT   ? NC_UINT
                 : d.type == NC_INT64 ? NC_UINT64
                                      : d.type;
    nc_type scale_type = NC_NAT, offset_type = NC_NAT;
    const bool scaled = read_numbers(variable, "scale_factor", &d.scale, 1, &scale_type);
    const bool shifted = read_numbers(variable, "add_offset", &d.offset, 1, &offset_type);
    d.scale = scaled ? d.scale : 1;
    d.offset = shifted ? d.offset : 0;
    d.packed = scaled || shifted;
    const nc_type result = scaled ? scale_type : shifted ? offset_type : d.type;
    /* A float would round the larger integers. */
    d.is_double =
        d.type == NC_DOUBLE ||
        (result != NC_FLOAT && (types[result].highest > UINT16_MAX || types[d.type].highest > UINT16_MAX));
    read_markers(variable, &d);
    read_range(variable, &d);
    return d;
}

#define WIDEN(stored_type)                                                                                   \
    for (int64_t j = 0; j < count; j++)                                                                      \
    values[j] = (double)((const stored_type *)stored)[first + j]

static void widen(nc_type type, const void *stored, int64_t first, int64_t count, double *values)
{
    switch (type) {
    case NC_BYTE:
        WIDEN(int8_t);
        break;
    case NC_UBYTE:
        WIDEN(uint8_t);
        break;
    case NC_SHORT:
        WIDEN(int16_t);
        break;
    case NC_USHORT:
        WIDEN(uint16_t);
        break;
    case NC_INT:
        WIDEN(int32_t);
        break;
    case NC_UINT:
        WIDEN(uint32_t);
        break;
    case NC_INT64:
        WIDEN(int64_t);
        break;
    case NC_UINT64:
        WIDEN(uint64_t);
        break;
    case NC_FLOAT:
        WIDEN(float);
        break;
    default:
        WIDEN(double);
    }
}

void decode(const decoding_t *decoding, const void *stored, int64_t first, int64_t count, void *out,
            gkl_type_t type)
{
    enum { RUN = 512 };
    const decoding_t d = *decoding;
    for (int64_t done = 0; done < count; done += RUN) {
        const int64_t length = least(RUN, count - done);
        double values[RUN];
        widen(d.type, stored, first + done, length, values);
        for (int m = 0; m < d.marker_count; m++)
            for (int64_t j = 0; j < length; j++)
                values[j] = ((values[j] != d.markers[m]) & (values[j] >= d.lowest) & (values[j] <= d.highest))
                                ? values[j]
                                : NAN;
        for (int64_t j = 0; d.packed && j < length; j++) {
            const float product = (float)values[j] * (float)d.scale, sum = product + (float)d.offset;
            values[j] = d.is_double ? values[j] * d.scale + d.offset : sum;
        }
        for (int64_t j = 0; j < length; j++)
            set_value(out, type, done + j, values[j]);
    }
}
