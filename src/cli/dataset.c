#include "dataset.h"

#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

const format_t *format_of(const char *path)
{
    static const char *const extensions[] = {"nc",  "nc4", "cdf", "netcdf", "h5",  "png", "pgm",
                                             "ppm", "pnm", "jpg", "jpeg",   "csv", "tsv"};
    if (is_folder(path))
        return &image_format;
    for (size_t j = 0; j < sizeof extensions / sizeof *extensions; j++)
        if (has_extension(path, extensions[j]))
            return j < 5 ? &netcdf_format : j < 11 ? &image_format : &table_format;
    return nullptr;
}

const format_t *format_to_read(const char *path)
{
    const format_t *format = format_of(path);
    char start[4] = {};
    FILE *file = format ? nullptr : fopen(path, "rb");
    if (file) {
        (void)!fread(start, 1, sizeof start, file);
        (void)fclose(file);
    }
    const bool netcdf = memcmp(start, "\211HDF", 4) == 0 || (memcmp(start, "CDF", 3) == 0 && start[3] < ' ');
    return format ? format : netcdf ? &netcdf_format : &table_format;
}

static void *spill(const dataset_t *data, double bytes)
{
    const char *temporary = getenv("TMPDIR");
    const char *folder = data->request.beside ? dirname(text("%s", data->request.beside))
                         : temporary          ? temporary
                                              : "/var/tmp";
    char *path = text("%s/.gappykl-XXXXXX", folder);
    struct statvfs disk;
    if (statvfs(folder, &disk) == 0 && (double)disk.f_bavail * (double)disk.f_frsize < bytes)
        die("%s holds %s of values, which is more than is free in %s", data->request.paths[0],
            size_text(bytes), folder);
    const int file = mkstemp(path);
    const int error = file < 0 || unlink(path) != 0 ? errno : posix_fallocate(file, 0, (off_t)bytes);
    if (file < 0 || error != 0)
        die("cannot keep %s of values in %s: %s", size_text(bytes), folder, strerror(error));
    void *values = mmap(nullptr, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return values;
}

/* Limits the learner to as many modes as there is room for, and returns the bytes that it may then take. */
static int64_t fit_modes_within(dataset_t *data, double limit)
{
    gkl_options_t *options = data->request.arguments->options;
    int64_t working = 0, modes = 255;
    while (modes > 31 && (working == 0 || (double)working > limit)) {
        modes /= 2;
        must(gkl_options_set_int(options, GKL_OPTION_MOST_MODES, modes));
        must(gkl_peak_memory(GKL_JOB_LEARN, data->snapshots, data->pixels, options, &working));
    }
    data->most_modes = modes < 127 ? modes : 0;
    return working;
}

void reserve_values(dataset_t *data)
{
    const arguments_t *arguments = data->request.arguments;
    const char *path = data->request.paths[0];
    const double bytes = (double)data->snapshots * (double)data->pixels * (double)type_size(data->type);
    const double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const double limit = arguments->memory > 0 ? fmin(arguments->memory, physical) : physical;
    if (bytes == 0)
        die("%s holds no values", path);
    int64_t working = 0;
    if (bytes > 1e15 || (arguments->memory == 0 && bytes > limit))
        die("%s holds %s of values, and this machine has %s of memory; with --memory they are kept on disk",
            path, size_text(bytes), size_text(physical));
    if (data->request.beside) { /* the estimate is from above, and less than half of it is seldom enough */
        working = fit_modes_within(data, limit);
        if ((double)working / 2 > limit && !arguments->basis)
            die("working on %s takes about %s, and the limit is %s; try fewer --modes or --threads", path,
                size_text((double)working), size_text(limit));
    }
    data->spilled = bytes + (double)working > limit;
    data->values = data->spilled ? spill(data, bytes)
                                 : mmap(nullptr, (size_t)bytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data->values == MAP_FAILED)
        die("out of memory: %s holds %s of values", path, size_text(bytes));
#ifdef MADV_HUGEPAGE
    (void)madvise(data->values, (size_t)bytes, data->spilled ? MADV_NORMAL : MADV_HUGEPAGE);
#endif
}

void shed_pages(const dataset_t *data)
{
    if (data->spilled)
        (void)madvise(data->values, (size_t)(data->snapshots * data->pixels) * type_size(data->type),
                      MADV_DONTNEED);
}

field_t *add_field(dataset_t *data, const char *name, int64_t pixels)
{
    field_t *field = data->fields + data->field_count++;
    *field = (field_t){name, "", data->pixels, pixels, .lower = -INFINITY, .upper = INFINITY};
    data->pixels += pixels;
    return field;
}

const char *shape_text(int64_t dimensions, const int64_t *shape, int64_t pixels)
{
    const char *result = text("%" PRId64, dimensions ? shape[0] : pixels);
    for (int64_t axis = 1; axis < dimensions; axis++)
        result = text("%s x %" PRId64, result, shape[axis]);
    return result;
}

const char *basis_shape(const gkl_basis_t *basis, int64_t variable)
{
    int64_t pixels = 0, dimensions = 0, shape[3], kept = 0;
    must(gkl_basis_variable(basis, variable, &pixels, &dimensions, shape, nullptr, nullptr));
    for (int64_t axis = 0; axis < dimensions; axis++)
        if (shape[axis] > 1)
            shape[kept++] = shape[axis];
    return shape_text(kept, shape, pixels);
}

static const char *field_shape(const field_t *field)
{
    return shape_text(field->dimensions, field->shape, field->pixels);
}

const format_t *input_format(const char *const *paths, int count)
{
    for (int j = 0; j < count; j++) {
        note_input(paths[j]);
        if (format_to_read(paths[j]) != format_to_read(paths[0]))
            die("%s and %s are not the same kind of file", paths[0], paths[j]);
    }
    return format_to_read(paths[0]);
}

static dataset_t *read_files(request_t request)
{
    dataset_t *data = NEW(dataset_t, 1);
    *data =
        (dataset_t){request, input_format(request.paths, request.path_count), .snapshot_axis = "snapshot"};
    data->format->read(data);
    return data;
}

/* An image's mask is the one with its name, whatever the extension. */
static int64_t matching_snapshot(const dataset_t *data, const dataset_t *mask, int64_t snapshot)
{
    if (mask->format != &image_format || data->format != &image_format)
        return snapshot;
    const char *name = data->snapshot_names[snapshot];
    const size_t stem = (size_t)(strrchr(name, '.') - name) + 1;
    for (int64_t j = 0; j < mask->snapshots; j++) {
        const char *other = mask->snapshot_names[(snapshot + j) % mask->snapshots];
        if (strncmp(name, other, stem) == 0 && !strchr(other + stem, '.'))
            return (snapshot + j) % mask->snapshots;
    }
    die("%s has no mask for %s; give a white one to an image without gaps", mask->request.paths[0], name);
}

static void apply_mask(dataset_t *data, const char *path)
{
    const dataset_t *mask =
        read_files((request_t){data->request.arguments, &path, 1, .channels = 1, .is_mask = true});
    const field_t *grid = mask->fields;
    for (const field_t *field = data->fields; field < data->fields + data->field_count; field++) {
        const bool for_all = mask->snapshots * mask->pixels == field->pixels && !is_folder(path);
        const bool by_name = mask->format == &image_format && data->format == &image_format;
        const bool flat = mask->snapshots > 1 && for_all; /* a map without coordinates reads as rows */
        const bool alike = flat ? field->shape[0] == mask->snapshots
                           : grid->dimensions && field->dimensions
                               ? strcmp(field_shape(grid), field_shape(field)) == 0
                               : mask->pixels == field->pixels;
        if (!alike || !(for_all || by_name || mask->snapshots == data->snapshots))
            die("the mask %s is %" PRId64 " x %s, but %s is %" PRId64 " x %s", path, mask->snapshots,
                field_shape(grid), field->name, data->snapshots, field_shape(field));
        if (mask->format == &netcdf_format && data->format == &netcdf_format)
            check_same_axes(path, data->request.paths[0], field);
        for (int64_t s = 0; s < data->snapshots; s++) {
            const int64_t row = for_all ? 0 : matching_snapshot(data, mask, s) * mask->pixels;
            for (int64_t i = 0; i < field->pixels; i++)
                if (!(fabs(value_at(mask->values, mask->type, row + i)) > 0))
                    set_value(data->values, data->type, s * data->pixels + field->first + i, NAN);
            shed_pages(data);
            shed_pages(mask);
        }
    }
}

dataset_t *read_dataset(request_t request)
{
    dataset_t *data = read_files(request);
    if (request.arguments->mask && !request.is_mask)
        apply_mask(data, request.arguments->mask);
    return data;
}

static const char names_heading[] = "gappykl names:\n";

const char *basis_names(const gkl_basis_t *basis)
{
    const char *note = nullptr;
    must(gkl_basis_note(basis, &note));
    return strncmp(note, names_heading, strlen(names_heading)) == 0 ? note + strlen(names_heading) : "";
}

static const char *data_names(const dataset_t *data)
{
    const int64_t count = data->pixel_names                ? data->pixels
                          : data->format == &netcdf_format ? data->field_count
                                                           : 0;
    int64_t size = 1;
    for (int64_t j = 0; j < count; j++)
        size += (int64_t)strlen(data->pixel_names ? data->pixel_names[j] : data->fields[j].name) + 1;
    char *note = NEW(char, size), *end = note;
    for (int64_t j = 0; j < count; j++)
        end = stpcpy(stpcpy(end, data->pixel_names ? data->pixel_names[j] : data->fields[j].name), "\n");
    return note;
}

gkl_ensemble_t *make_ensemble(const dataset_t *data)
{
    const arguments_t *arguments = data->request.arguments;
    gkl_ensemble_t *ensemble = nullptr;
    must(gkl_ensemble_wrap(data->values, data->type, data->snapshots, data->pixels, data->pixels, 1, nullptr,
                           arguments->options, &ensemble));
    int64_t *sizes = NEW(int64_t, data->field_count);
    for (int64_t v = 0; v < data->field_count; v++)
        sizes[v] = data->fields[v].pixels;
    must(gkl_ensemble_set_variables(ensemble, data->field_count, sizes));
    for (int64_t v = 0; v < data->field_count; v++) {
        const field_t *field = data->fields + v;
        if (field->dimensions > 0)
            must(gkl_ensemble_set_grid(ensemble, v, field->dimensions, field->shape, field->periodic));
        must(gkl_ensemble_set_log(ensemble, v, arguments->log));
        must(gkl_ensemble_set_bounds(ensemble, v, fmax(field->lower, arguments->lower),
                                     fmin(field->upper, arguments->upper)));
    }
    double *order = NEW(double, data->snapshots);
    for (int64_t s = 0; s < data->snapshots; s++)
        order[s] = (double)s;
    must(gkl_ensemble_set_times(ensemble, data->times ? data->times : order));
    must(gkl_ensemble_set_note(ensemble, text("%s%s", names_heading, data_names(data))));
    return ensemble;
}

void check_basis_suits(const gkl_basis_t *basis, const dataset_t *data)
{
    const char *note = basis_names(basis), *names = data_names(data), *path = data->request.paths[0];
    const bool lone_variable = !data->pixel_names && data->field_count == 1; /* it may go by another name */
    while (*note && *names && !lone_variable) {
        const int expected = (int)strcspn(note, "\n"), found = (int)strcspn(names, "\n");
        if (expected != found || strncmp(note, names, (size_t)found) != 0)
            die("%s has '%.*s' where the basis was made with '%.*s'", path, found, names, expected, note);
        note += expected + (note[expected] != 0);
        names += found + 1;
    }
    const int64_t variables = (int64_t)basis_value(basis, GKL_BASIS_VARIABLES);
    if (variables != data->field_count)
        die("%s has %" PRId64 " variables or colours, but the basis has %" PRId64, path, data->field_count,
            variables);
    for (int64_t v = 0; v < variables; v++) {
        int64_t pixels = 0, dimensions = 0;
        must(gkl_basis_variable(basis, v, &pixels, &dimensions, nullptr, nullptr, nullptr));
        const char *expected = basis_shape(basis, v);
        if (dimensions ? strcmp(expected, field_shape(data->fields + v)) != 0
                       : pixels != data->fields[v].pixels)
            die("the snapshots of %s are %s, but the basis is for %s", path, field_shape(data->fields + v),
                expected);
    }
}
