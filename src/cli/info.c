/* The command 'info'. */
#include "commands.h"
#include "output.h"
#include "report.h"

#include <math.h>
#include <string.h>

static void describe_basis(json_t *report, const gkl_basis_t *basis)
{
    const char *note = basis_names(basis);
    json_t *names = json_array(), *shapes = json_array(), *eigenvalues = json_array();
    for (char *rest = nullptr, *name = strtok_r(text("%s", note), "\n", &rest); name;
         name = strtok_r(nullptr, "\n", &rest))
        json_array_append_new(names, json_text(name));
    for (int64_t v = 0; v < (int64_t)basis_value(basis, GKL_BASIS_VARIABLES); v++)
        json_array_append_new(shapes, json_string(basis_shape(basis, v)));
    const double *values = basis_array(basis, GKL_ARRAY_EIGENVALUES);
    for (int64_t k = 0; k < (int64_t)basis_value(basis, GKL_BASIS_MODES) && values[k] > 0; k++)
        json_array_append_new(eigenvalues, json_number(values[k]));
    if (*note)
        json_object_set(report, "names", names);
    json_decref(names);
    json_object_update_new(report, json_pack("{s:o, s:I, s:I, s:I}", "grids", shapes, "snapshots",
                                             (json_int_t)basis_value(basis, GKL_BASIS_SNAPSHOTS), "pixels",
                                             (json_int_t)basis_value(basis, GKL_BASIS_PIXELS), "land",
                                             (json_int_t)basis_value(basis, GKL_BASIS_LAND)));
    report_basis(report, basis);
    json_object_update_new(report, json_pack("{s:f, s:o}", "noise", basis_value(basis, GKL_BASIS_NOISE),
                                             "eigenvalues", eigenvalues));
}

static json_t *describe_saved(const char *path)
{
    gkl_basis_t *basis = nullptr;
    gkl_gallery_t *gallery = nullptr;
    const gkl_basis_t *described = nullptr;
    int64_t snapshots = 0, labels = 0;
    const gkl_status_t status = gkl_basis_load(path, &basis);
    must(status == GKL_ERROR_FORMAT && strstr(gkl_last_error(), "saved gallery")
             ? gkl_gallery_load(path, &gallery)
             : status);
    json_t *report = json_pack("{s:s}", "kind", basis ? "basis" : "gallery");
    if (gallery) {
        must(gkl_gallery_contents(gallery, &snapshots, &labels, &described));
        json_object_update_new(
            report, json_pack("{s:I, s:I}", "enrolled", (json_int_t)snapshots, "labels", (json_int_t)labels));
    }
    describe_basis(report, basis ? basis : described);
    gkl_basis_free(basis);
    gkl_gallery_free(gallery);
    return report;
}

static json_t *describe_data(const arguments_t *a)
{
    const dataset_t *data = read_dataset((request_t){a, a->paths, a->path_count, a->names, a->name_count});
    gkl_ensemble_t *ensemble = make_ensemble(data);
    json_t *report = json_pack("{s:s}", "kind", data->format->name);
    report_data(report, data, ensemble);
    gkl_ensemble_free(ensemble);
    double lowest = INFINITY, highest = -INFINITY, sum = 0, count = 0;
    json_int_t empty = 0;
    for (int64_t s = 0; s < data->snapshots; s++) {
        const double before = count;
        for (int64_t j = s * data->pixels; j < (s + 1) * data->pixels; j++) {
            const double value = value_at(data->values, data->type, j);
            if (isnan(value))
                continue;
            lowest = value < lowest ? value : lowest;
            highest = value > highest ? value : highest;
            sum += value;
            count++;
        }
        empty += count == before;
    }
    int64_t working = 0;
    must(gkl_options_set_int(a->options, GKL_OPTION_POLISH, 0));
    must(gkl_peak_memory(GKL_JOB_LEARN, data->snapshots, data->pixels, a->options, &working));
    const double bytes =
        (double)working + (double)(data->snapshots * data->pixels) * (double)type_size(data->type);
    const bool skewed =
        lowest > 0 && highest > 100 * lowest && sum / count < highest / 10 && data->format == &netcdf_format;
    const char *advice = count == 0 ? "there are no observations"
                         : data->snapshots == 1
                             ? "one snapshot can be filled only with --basis, or as part of a series"
                         : data->field_count > 1 && data->format == &netcdf_format && !a->name_count
                             ? "choose what to fill with --var NAME"
                         : skewed ? "the values are positive and skewed: fill with --log"
                                  : "'gappykl fill' needs no options";
    json_object_update_new(
        report, json_pack("{s:I, s:o, s:o, s:o, s:I, s:s, s:s}", "empty_snapshots", empty, "minimum",
                          json_number(lowest), "mean", json_number(sum / count), "maximum",
                          json_number(highest), "advised_modes",
                          (json_int_t)fmin(count / (double)data->snapshots / 4, (double)data->snapshots - 1),
                          "memory_to_fill", text("up to %s", size_text(bytes)), "advice", advice));
    return report;
}

void run_info(const arguments_t *arguments)
{
    char start[4] = {};
    note_input(arguments->paths[0]);
    FILE *file = fopen(arguments->paths[0], "rb");
    if (file) {
        (void)!fread(start, 1, sizeof start, file);
        (void)fclose(file);
    }
    const bool saved = memcmp(start, "\211GKL", 4) == 0 || has_extension(arguments->paths[0], "gkl");
    if (saved && arguments->path_count > 1)
        die("one saved file is described at a time");
    print_report(saved ? describe_saved(arguments->paths[0]) : describe_data(arguments), arguments);
}
