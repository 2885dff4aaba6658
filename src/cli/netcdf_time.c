/* Times. Only their differences matter, so an epoch is read only where files disagree on it. */
#include "netcdf_common.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* 1 for a unit that is not known. Months and years are those of UDUNITS. */
static double days_per_unit(const char *units)
{
    static const struct {
        const char *start;
        double days;
    } known[] = {{"n", 1e-9 / 86400},
                 {"micros", 1e-6 / 86400},
                 {"us", 1e-6 / 86400},
                 {"millis", 1e-3 / 86400},
                 {"ms", 1e-3 / 86400},
                 {"s", 1. / 86400},
                 {"min", 1. / 1440},
                 {"h", 1. / 24},
                 {"week", 7},
                 {"common_year", 365},
                 {"month", 365.242198781 / 12},
                 {"y", 365.242198781}};
    units += strspn(units, " ");
    for (size_t j = 0; j < sizeof known / sizeof *known; j++)
        if (strncasecmp(units, known[j].start, strlen(known[j].start)) == 0)
            return known[j].days;
    return 1;
}

/* Minutes ahead of UTC, from such as "Z", "-6", "+5:30" or "0530"; NaN from anything else. */
static double zone_of(const char *given)
{
    given += strspn(given, " ZUTCGM");
    const char *digits = given + (*given == '+' || *given == '-');
    char *end = nullptr;
    const double number = (double)strtol(digits, &end, 10);
    const double minutes = *end == ':'        ? 60 * number + (double)strtol(end + 1, &end, 10)
                           : end - digits > 2 ? number - 40 * floor(number / 100)
                                              : 60 * number;
    return end[strspn(end, " ")] ? NAN : *given == '-' ? -minutes : minutes;
}

/* Days since 1970; NaN unless the text is a Gregorian date, perhaps with a time and a zone. */
static double date_of(const char *given)
{
    static const char *const forms[] = {"%Y%m%dT%H%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
                                        "%Y-%m-%dT%H", "%Y-%m-%d %H",    "%Y-%m-%d"};
    struct tm date = {};
    char *rest = nullptr;
    for (size_t j = 0; !rest && j < sizeof forms / sizeof *forms; j++) {
        date = (struct tm){};
        rest = strptime(given, forms[j], &date);
        if (rest && j > 0 && isdigit((unsigned char)*rest)) /* it stopped within a number */
            return NAN;
    }
    if (!rest || date.tm_year < 1583 - 1900)
        return NAN;
    rest += *rest == ':';
    const double second = isdigit((unsigned char)*rest) ? strtod(rest, &rest) : 0;
    return second < 61 ? ((double)timegm(&date) + second - 60 * zone_of(rest)) / 86400 : NAN;
}

/* One name for each of CF's calendars. The two Gregorian ones agree after 1582. */
static const char *calendar_of(const variable_t *time)
{
    const char *given = text_attribute(time->file, time->id, "calendar");
    if (!*given || strcasecmp(given, "standard") == 0 || strcasestr(given, "gregorian"))
        return "gregorian";
    return strcasecmp(given, "365_day") == 0   ? "noleap"
           : strcasecmp(given, "366_day") == 0 ? "all_leap"
                                               : given;
}

static double epoch_of(file_t file, const char *units, const char *calendar)
{
    const char *since = strcasestr(units, " since ");
    const bool gregorian = strcmp(calendar, "gregorian") == 0;
    const double epoch = since && gregorian ? date_of(since + 7) : NAN;
    if (isnan(epoch))
        die("%s: the files' times have different units, and '%s' does not count from a Gregorian date%s",
            file.path, units, gregorian ? " after 1582" : text(" (the calendar is %s)", calendar));
    return epoch;
}

bool read_times(file_t file, const char *clock, reckoning_t *first, part_t *part, double *days)
{
    const variable_t time = variable_named(file, *clock ? clock : "time");
    part->scale = 1;
    if (time.id < 0 && !*clock) { /* as NASA's mapped products date themselves */
        part->start = days[0] =
            date_of(text_attribute(group_at(file, "/"), NC_GLOBAL, "time_coverage_start"));
        return !isnan(days[0]);
    }
    if (time.id < 0 || !is_numeric(time.type) || slice(&time, "").inner != part->steps || part->steps == 0)
        return false;
    const char *units = text_attribute(time.file, time.id, "units"), *calendar = calendar_of(&time);
    *first = first->units ? *first : (reckoning_t){units, calendar};
    if (strcasecmp(calendar, first->calendar) != 0)
        die("%s: its calendar is %s, but that of an earlier file is %s", file.path, calendar,
            first->calendar);
    double shift = 0;
    if (strcmp(units, first->units) != 0) {
        shift = epoch_of(file, units, calendar) - epoch_of(file, first->units, calendar);
        part->scale = days_per_unit(units) / days_per_unit(first->units);
        part->offset = shift / days_per_unit(first->units);
    }
    decoding_t decoding = decoding_of(&time);
    decoding.lowest = -INFINITY; /* a file cut from a longer one often keeps a stale range */
    decoding.highest = INFINITY;
    double *stored = NEW(double, part->steps);
    check(file, nc_get_var(time.file.id, time.id, stored));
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

int define_times(const dataset_t *data, file_t first, file_t to)
{
    const variable_t model = variable_named(first, data->snapshot_axis);
    int dimension = 0, id = 0;
    check(to, nc_inq_dimid(to.id, data->snapshot_axis, &dimension));
    check(to, nc_def_var(to.id, data->snapshot_axis, NC_DOUBLE, 1, &dimension, &id));
    put_text(to, id, "standard_name", "time");
    put_text(to, id, "units",
             model.id < 0 ? "days since 1970-01-01" : text_attribute(model.file, model.id, "units"));
    put_text(to, id, "calendar", text_attribute(model.file, model.id, "calendar"));
    return id;
}

void put_times(const dataset_t *data, file_t to, int id)
{
    const double unit = days_per_unit(text_attribute(to, id, "units"));
    double *times = NEW(double, data->snapshots);
    for (int64_t s = 0; s < data->snapshots; s++)
        times[s] = data->times[s] / unit;
    check(to, nc_put_var_double(to.id, id, times));
}
