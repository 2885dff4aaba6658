/* Times. Only their differences matter, so an epoch is read only where files disagree on it. */
#include "netcdf_common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* 1 for a unit that is not known. */
static double days_per_unit(const char *units)
{
    static const struct {
        const char *start;
        double days;
    } known[] = {{"nanos", 1e-9 / 86400},
                 {"micros", 1e-6 / 86400},
                 {"millis", 1e-3 / 86400},
                 {"s", 1. / 86400},
                 {"min", 1. / 1440},
                 {"h", 1. / 24},
                 {"week", 7},
                 {"month", 30.436875},
                 {"y", 365.2425}};
    for (size_t j = 0; j < sizeof known / sizeof *known; j++)
        if (strncasecmp(units, known[j].start, strlen(known[j].start)) == 0)
            return known[j].days;
    return 1;
}

static double epoch_of(file_t file, const char *units, const char *calendar)
{
    const char *since = strcasestr(units, " since ");
    struct tm date = {0};
    const char *rest = since ? strptime(since + 7, "%Y-%m-%d", &date) : NULL;
    if (rest && (*rest == 'T' || *rest == ' ') && strchr(rest, ':')) {
        rest = strptime(rest + 1, "%H:%M", &date);
        date.tm_sec = rest && *rest == ':' ? (int)strtod(rest + 1, (char **)&rest) : 0;
    }
    const bool gregorian =
        !*calendar || strcasecmp(calendar, "standard") == 0 || strcasestr(calendar, "gregorian");
    if (!rest || rest[strspn(rest, " ZUTC+0:")] || !gregorian || date.tm_year < 1583 - 1900)
        die("%s: the files' times have different units, and '%s' is not a Gregorian date in UTC", file.path,
            units);
    return (double)timegm(&date) / 86400;
}

bool read_times(file_t file, const char *clock, const char **first_units, part_t *part, double *days)
{
    const variable_t time = variable_named(file, *clock ? clock : "time");
    part->scale = 1;
    if (time.id < 0 || time.type == NC_CHAR || time.type >= NC_STRING ||
        slice(&time, "").inner != part->steps || part->steps == 0)
        return false;
    const char *units = text_attribute(file, time.id, "units"),
               *calendar = text_attribute(file, time.id, "calendar");
    *first_units = *first_units ? *first_units : units;
    double shift = 0;
    if (strcmp(units, *first_units) != 0) {
        shift = epoch_of(file, units, calendar) - epoch_of(file, *first_units, calendar);
        part->scale = days_per_unit(units) / days_per_unit(*first_units);
        part->offset = shift / days_per_unit(*first_units);
    }
    decoding_t decoding = decoding_of(&time);
    decoding.lowest = -INFINITY; /* a file cut from a longer one often keeps a stale range */
    decoding.highest = INFINITY;
    double *stored = NEW(double, part->steps);
    check(file, nc_get_var(file.id, time.id, stored));
    decode(&decoding, stored, 0, part->steps, days, GKL_FLOAT64);
    release(stored);
    bool finite = true;
    for (int64_t s = 0; s < part->steps; s++) {
        days[s] = days[s] * days_per_unit(units) + shift;
        finite = finite && isfinite(days[s]);
    }
    part->start = days[0];
    return finite;
}
