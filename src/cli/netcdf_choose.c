/* Finding the variable to fill, and its time axis. */
#include "netcdf_common.h"

#include <string.h>
#include <strings.h>

/* Whether another variable names this one in that attribute. */
static bool has_role(const variable_t *variable, const char *role)
{
    int count = 0;
    check(variable->file, nc_inq_nvars(variable->file.id, &count));
    for (int id = 0; id < count; id++)
        if (id != variable->id && lists(text_attribute(variable->file, id, role), variable->name))
            return true;
    return false;
}

bool is_geometry(const variable_t *variable)
{
    static const char *const roles[] = {"coordinates",
                                        "bounds",
                                        "climatology",
                                        "grid_mapping",
                                        "cell_measures",
                                        "formula_terms",
                                        "face_node_connectivity",
                                        "edge_node_connectivity"};
    for (size_t j = 0; j < sizeof roles / sizeof *roles; j++)
        if (has_role(variable, roles[j]))
            return true;
    return lists("degrees_north degrees_east", text_attribute(variable->file, variable->id, "units")) ||
           lists("lat lon latitude longitude", variable->name) || strstr(variable->name, "_bnds");
}

/* Geometry, flags, or something that another variable names as its helper. */
static bool is_helper(const variable_t *variable)
{
    const bool is_real = variable->type == NC_FLOAT || variable->type == NC_DOUBLE;
    return is_geometry(variable) || has_role(variable, "ancillary_variables") ||
           lists("mask palette", variable->name) ||
           (!is_real && *text_attribute(variable->file, variable->id, "flag_meanings") &&
            !decoding_of(variable).packed);
}

/* How likely a dimension is to be time; negative if it is plainly space. */
static int timeliness(file_t file, int dimension)
{
    const char *name = dimension_name(file, dimension);
    const int id = variable_named(file, name).id;
    const char *axis = text_attribute(file, id, "axis"), *units = text_attribute(file, id, "units");
    int unlimited = -1;
    check(file, nc_inq_unlimdim(file.id, &unlimited));
    if (strcasestr(units, " since ") || strcmp(axis, "T") == 0 ||
        strcmp(text_attribute(file, id, "standard_name"), "time") == 0)
        return 3;
    if (strcasestr(name, "time") || lists("t T date day month year snapshot", name))
        return 2;
    if (*axis || strncmp(units, "degree", 6) == 0 ||
        lists("x y z X Y Z lat lon latitude longitude depth level", name))
        return -1;
    return dimension == unlimited;
}

const char *find_clock(const variable_t *variable, bool in_series)
{
    int best = -1, best_score = in_series ? 1 : -1;
    for (int axis = 0; axis < variable->rank; axis++) {
        const int likelihood = timeliness(variable->file, variable->dimensions[axis]);
        const int score = 2 * likelihood + (likelihood > 1 && variable->shape[axis] > 1) * 3;
        if (score > best_score && (likelihood > 0 || axis == 0 || variable->rank > 2)) {
            best = axis;
            best_score = score;
        }
    }
    return best < 0 ? "" : dimension_name(variable->file, variable->dimensions[best]);
}

/* Variables of more dimensions, and among those the ones that change in time, come first. */
static int merit(const variable_t *variable, bool is_mask)
{
    if (!is_numeric(variable->type) || variable->rank == 0)
        return 0;
    if (variable->rank == 1 &&
        strcmp(dimension_name(variable->file, variable->dimensions[0]), variable->name) == 0)
        return 0;
    if (is_mask && strcasestr(variable->name, "mask"))
        return 3;
    if (is_helper(variable))
        return 0;
    return variable->rank > 1 && *find_clock(variable, true) ? 2 + (variable->rank > 2 && !is_mask)
                                                             : 1 + (variable->rank > 2);
}

const char **choose_variables(file_t file, const request_t *request, int *count)
{
    int total = 0, groups = 0, best = 1;
    check(file, nc_inq_nvars(file.id, &total));
    check(file, nc_inq_grps(file.id, &groups, NULL));
    const char **chosen = NEW(const char *, total + request->name_count), *choices = "";
    *count = 0;
    for (int id = 0; id < total; id++) {
        const variable_t variable = variable_of(file, id);
        const int found = merit(&variable, request->is_mask);
        if (found > best)
            *count = 0;
        if (found >= best) {
            choices = text("%s%s%s", *count ? choices : "", *count ? ", " : "", variable.name);
            chosen[(*count)++] = text("%s", variable.name);
            best = found;
        }
    }
    const char *unread = groups ? "; variables inside groups are not read" : "";
    for (int j = 0; j < request->name_count; j++) {
        const variable_t variable = variable_named(file, request->names[j]);
        if (variable.id < 0 || !is_numeric(variable.type) || variable.rank == 0)
            die("%s has no array of numbers called '%s'; it has: %s%s", file.path, request->names[j], choices,
                unread);
        for (int earlier = 0; earlier < j; earlier++)
            if (strcmp(request->names[earlier], request->names[j]) == 0)
                die("--var %s is given twice", request->names[j]);
        chosen[j] = request->names[j];
    }
    if (request->name_count > 0)
        *count = request->name_count;
    else if (*count == 0)
        die("%s has no variable to use%s", file.path, unread);
    else if (*count > 1 && request->is_mask)
        die("%s has several variables that could be the mask (%s); call one 'mask'", file.path, choices);
    else if (*count > 1 && request->beside)
        die("%s has several variables (%s); choose with --var NAME, once for each that is wanted", file.path,
            choices);
    return chosen;
}
