/* Finding the variable to fill, and its time axis. */
#include "netcdf_common.h"

#include <string.h>
#include <strings.h>

/* Whether a list of names or paths, as a group would read it, has this variable. */
static bool refers_to(file_t group, const char *list, const variable_t *variable)
{
    if (!strstr(list, variable->name))
        return false;
    for (char *rest = nullptr, *name = strtok_r(text("%s", list), " \n", &rest); name;
         name = strtok_r(nullptr, " \n", &rest)) {
        const variable_t named = variable_named(group, name);
        if (same_variable(&named, variable))
            return true;
    }
    return false;
}

/* Whether another variable names this one in that attribute. */
static bool has_role(const variable_t *variable, const char *role)
{
    int group_count = 0, count = 0;
    file_t *groups = groups_of(group_at(variable->file, "/"), &group_count);
    bool found = false;
    for (const file_t *group = groups; group < groups + group_count; group++) {
        check(*group, nc_inq_nvars(group->id, &count));
        for (int id = 0; id < count && !found; id++)
            found = (group->id != variable->file.id || id != variable->id) &&
                    refers_to(*group, text_attribute(*group, id, role), variable);
    }
    release(groups);
    return found;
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
    const char *units = text_attribute(variable->file, variable->id, "units");
    return is_latitude(units) || is_longitude(units) || lists("lat lon latitude longitude", variable->name) ||
           strstr(variable->name, "_bnds");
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
    const char *axis = text_of(file, name, "axis"), *units = text_of(file, name, "units");
    int unlimited = -1;
    check(file, nc_inq_unlimdim(file.id, &unlimited));
    if (strcasestr(units, " since ") || strcmp(axis, "T") == 0 ||
        strcmp(text_of(file, name, "standard_name"), "time") == 0)
        return 3;
    if (strcasestr(name, "time") || lists("t T date day month year snapshot", name))
        return 2;
    if (*axis || *text_of(file, name, "positive") || strncmp(units, "degree", 6) == 0 ||
        lists("x y z X Y Z lat lon latitude longitude depth level", name))
        return -1;
    return dimension == unlimited;
}

/* Whether a map of latitudes runs along the dimension, as on a swath. */
static bool spans_a_map(file_t file, int dimension)
{
    int count = 0;
    variable_t *all = variables_of(group_at(file, "/"), &count);
    bool found = false;
    for (const variable_t *map = all; map < all + count; map++)
        found = found ||
                (map->rank == 2 && (map->dimensions[0] == dimension || map->dimensions[1] == dimension) &&
                 is_latitude(text_attribute(map->file, map->id, "units")));
    release(all);
    return found;
}

const char *find_clock(const variable_t *variable, bool in_series)
{
    int best = -1, best_score = in_series ? 1 : -1;
    for (int axis = 0; axis < variable->rank; axis++) {
        const int likelihood = timeliness(variable->file, variable->dimensions[axis]);
        const int score = 2 * likelihood + (likelihood > 1 && variable->shape[axis] > 1) * 3;
        if (score > best_score && (likelihood > 0 || axis == 0 || variable->rank > 2) &&
            (likelihood > 0 || !spans_a_map(variable->file, variable->dimensions[axis]))) {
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

/* By its path, or by its name alone if only one group has it. Its id is negative if there is none. */
static variable_t find_named(file_t file, const char *name)
{
    variable_t found = variable_named(file, name);
    int count = 0;
    const variable_t *all = found.id < 0 ? variables_of(file, &count) : nullptr;
    for (int j = 0; j < count; j++) {
        if (strcmp(all[j].name, name) == 0 && found.id >= 0)
            die("%s has both %s and %s; give --var the path", file.path, variable_path(&found),
                variable_path(all + j));
        found = strcmp(all[j].name, name) == 0 ? all[j] : found;
    }
    return found;
}

const char **choose_variables(file_t file, const request_t *request, int *count)
{
    int total = 0, best = 2;
    const variable_t *all = variables_of(file, &total);
    const char **chosen = NEW(const char *, total + request->name_count), *choices = "";
    *count = 0;
    for (const variable_t *variable = all; variable < all + total; variable++) {
        const int found = 2 * merit(variable, request->is_mask) + (variable->file.id == file.id);
        if (found > best)
            *count = 0;
        if (found >= best) {
            chosen[*count] = variable_path(variable);
            choices = text("%s%s%s", *count ? choices : "", *count ? ", " : "", chosen[*count]);
            ++*count;
            best = found;
        }
    }
    for (int j = 0; j < request->name_count; j++) {
        const variable_t variable = find_named(file, request->names[j]);
        if (variable.id < 0 || !is_numeric(variable.type) || variable.rank == 0)
            die("%s has no array of numbers called '%s'; it has: %s", file.path, request->names[j], choices);
        chosen[j] = variable_path(&variable);
        for (int earlier = 0; earlier < j; earlier++)
            if (strcmp(chosen[earlier], chosen[j]) == 0)
                die("--var %s is given twice", request->names[j]);
    }
    *count = request->name_count > 0 ? request->name_count : *count;
    if (*count == 0)
        die("%s has no variable to use", file.path);
    int stray = *count - 1;
    while (stray > 0 &&
           variable_named(file, chosen[stray]).file.id == variable_named(file, chosen[0]).file.id)
        stray--;
    if (request->name_count > 0 && stray > 0)
        die("%s: %s and %s are in different groups; take one group at a time", file.path, chosen[0],
            chosen[stray]);
    if (*count > 1 && request->is_mask)
        die("%s has several variables that could be the mask (%s); call one 'mask'", file.path, choices);
    if (*count > 1 && request->name_count == 0 && (request->beside || stray > 0))
        die("%s has several variables (%s); choose with --var NAME, once for each that is wanted", file.path,
            choices);
    return chosen;
}
