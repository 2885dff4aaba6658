/* Finding groups, and variables among them. A classic file is one group. */
#include "netcdf_common.h"

#include <string.h>

file_t *groups_of(file_t file, int *count)
{
    file_t *groups = NEW(file_t, 1);
    groups[0] = file;
    *count = 1;
    for (int g = 0, inside = 0; g < *count; g++) {
        check(file, nc_inq_grps(groups[g].id, &inside, nullptr));
        if (inside == 0)
            continue;
        int *ids = NEW(int, inside);
        check(file, nc_inq_grps(groups[g].id, nullptr, ids));
        file_t *longer = memcpy(NEW(file_t, *count + inside), groups, (size_t)*count * sizeof *groups);
        for (int j = 0; j < inside; j++)
            longer[(*count)++] = (file_t){ids[j], file.path};
        release(ids);
        release(groups);
        groups = longer;
    }
    return groups;
}

static int variable_count(file_t group)
{
    int count = 0;
    check(group, nc_inq_nvars(group.id, &count));
    return count;
}

variable_t *variables_of(file_t file, int *count)
{
    int group_count = 0, total = 0;
    file_t *groups = groups_of(file, &group_count);
    for (int g = 0; g < group_count; g++)
        total += variable_count(groups[g]);
    variable_t *variables = NEW(variable_t, total);
    *count = 0;
    for (int g = 0; g < group_count; g++)
        for (int id = 0, end = variable_count(groups[g]); id < end; id++)
            variables[(*count)++] = variable_of(groups[g], id);
    release(groups);
    return variables;
}

static file_t parent_of(file_t group)
{
    int id = 0;
    return (file_t){nc_inq_grp_parent(group.id, &id) == NC_NOERR ? id : -1, group.path};
}

file_t group_at(file_t file, const char *path)
{
    while (*path == '/' && parent_of(file).id >= 0)
        file = parent_of(file);
    char *names = text("%s", path), *rest = nullptr;
    for (char *name = strtok_r(names, "/", &rest); name && file.id >= 0;
         name = strtok_r(nullptr, "/", &rest)) {
        int id = file.id; /* a classic file answers to any name with itself */
        if (strcmp(name, "..") == 0)
            file = parent_of(file);
        else if (strcmp(name, ".") != 0)
            file.id = nc_inq_grp_ncid(file.id, name, &id) == NC_NOERR && id != file.id ? id : -1;
    }
    release(names);
    return file;
}

const char *group_path(file_t group)
{
    size_t length = 0;
    check(group, nc_inq_grpname_full(group.id, &length, nullptr));
    char *path = NEW(char, (int64_t)length + 1);
    check(group, nc_inq_grpname_full(group.id, nullptr, path));
    return path;
}

const char *variable_path(const variable_t *variable)
{
    const char *group = group_path(variable->file) + 1;
    return text("%s%s%s", group, *group ? "/" : "", variable->name);
}

int dimension_named(file_t group, const char *name)
{
    int id = 0;
    return nc_inq_dimid(group.id, name, &id) == NC_NOERR ? id : -1;
}

static variable_t variable_in(file_t group, const char *name)
{
    int id = 0;
    return group.id >= 0 && nc_inq_varid(group.id, name, &id) == NC_NOERR ? variable_of(group, id)
                                                                          : (variable_t){group, -2};
}

variable_t variable_named(file_t file, const char *name)
{
    const char *slash = strrchr(name, '/');
    if (slash)
        return variable_in(group_at(file, text("%.*s", (int)(slash + 1 - name), name)), slash + 1);
    /* A dimension's coordinates lie no higher than the dimension does, and perhaps in a side branch. */
    const int dimension = dimension_named(file, name);
    variable_t found = variable_in(file, name);
    while (found.id < 0 && parent_of(file).id >= 0 && dimension_named(parent_of(file), name) == dimension)
        found = variable_in(file = parent_of(file), name);
    if (found.id >= 0 || dimension < 0)
        return found;
    int count = 0;
    file_t *groups = groups_of(file, &count);
    for (int g = 1; g < count && found.id < 0; g++) {
        const variable_t other = variable_in(groups[g], name);
        found = other.rank == 1 && other.dimensions[0] == dimension ? other : found;
    }
    release(groups);
    return found;
}
