/* The commands 'enroll' and 'recognize'. */
#include "commands.h"
#include "export.h"
#include "output.h"
#include "report.h"

#include <math.h>
#include <string.h>

/* Images as the basis has them: in grey, or in colour. */
static dataset_t *read_images_for(const gkl_basis_t *basis, const arguments_t *a, const char *const *paths,
                                  int count)
{
    for (int j = 0; j < count; j++) {
        note_input(paths[j]);
        if (format_of(paths[j]) != &image_format)
            die("%s is not a PGM, PPM, PNG or JPEG image, or a folder of them", paths[j]);
    }
    dataset_t *data = read_dataset((request_t){
        a, paths, count, .channels = basis && basis_value(basis, GKL_BASIS_VARIABLES) == 3 ? 3 : 1});
    if (basis)
        check_basis_suits(basis, data);
    for (int64_t s = 0; s < data->snapshots; s++) {
        int64_t i = 0;
        while (i < data->pixels && isnan(value_at(data->values, data->type, s * data->pixels + i)))
            i++;
        if (i == data->pixels)
            die("%s has no pixel that is not masked or transparent", data->snapshot_paths[s]);
    }
    return data;
}

static const char *name_of(const gkl_gallery_t *gallery, int64_t label)
{
    const char *name = nullptr;
    must(gkl_gallery_name(gallery, label, &name));
    return name ? name : text("%" PRId64, label);
}

/* The enrolled label that has this name, or else one that no name has. */
static int64_t label_of(const gkl_gallery_t *gallery, const char *name, bool *found)
{
    int64_t count = 0, unused = 0;
    must(gkl_gallery_contents(gallery, &count, nullptr, nullptr));
    int64_t *labels = NEW(int64_t, count);
    must(gkl_gallery_labels(gallery, labels));
    *found = false;
    for (int64_t j = 0; j < count && !*found; j++) {
        *found = strcmp(name_of(gallery, labels[j]), name) == 0;
        unused = *found ? labels[j] : most(unused, least(labels[j], INT64_MAX / 2) + 1);
    }
    release(labels);
    return unused;
}

static void enrol(gkl_gallery_t *gallery, const dataset_t *data, const gkl_ensemble_t *ensemble)
{
    int64_t *labels = NEW(int64_t, data->snapshots), added = 0;
    const char **names = NEW(const char *, data->snapshots);
    for (int64_t s = 0; s < data->snapshots; s++) {
        const char *path = data->snapshot_names[s];
        bool found = false;
        names[s] = text("%.*s", (int)strcspn(path, "/"), path);
        if (s > 0 && strcmp(names[s], names[s - 1]) == 0) {
            labels[s] = labels[s - 1];
            continue;
        }
        labels[s] = label_of(gallery, names[s], &found);
        labels[s] += found ? 0 : added++;
    }
    must(gkl_gallery_enroll(gallery, ensemble, labels, data->request.arguments->options));
    for (int64_t s = 0; s < data->snapshots; s++)
        if (s == 0 || labels[s] != labels[s - 1])
            must(gkl_gallery_set_name(gallery, labels[s], names[s]));
}

void run_enroll(const arguments_t *a)
{
    const char *out = a->paths[a->path_count - 1];
    const bool amends = a->add || a->remove;
    if (a->path_count != (a->remove && !a->add ? 1 : 2) || (amends && a->basis) ||
        ((amends || a->basis) && was_given(a, GKL_OPTION_MODES)))
        misuse("usage: gappykl enroll FOLDER GALLERY [--modes N | --basis FILE | --add], or gappykl enroll "
               "GALLERY --remove NAME");
    const char *staged = stage_output(out);
    gkl_gallery_t *gallery = nullptr;
    gkl_basis_t *own = a->basis ? load_basis(a->basis) : nullptr;
    const gkl_basis_t *basis = own;
    if (amends) {
        must(gkl_gallery_load(out, &gallery));
        must(gkl_gallery_contents(gallery, nullptr, nullptr, &basis));
    }
    const dataset_t *data = a->path_count == 2 ? read_images_for(basis, a, a->paths, 1) : nullptr;
    for (int64_t s = 0; data && s < data->snapshots; s++)
        if (!strchr(data->snapshot_names[s], '/'))
            die("%s is not in a sub-folder; each person has one, which gives the name",
                data->snapshot_paths[s]);
    if (a->remove) {
        bool found = false;
        const int64_t label = label_of(gallery, a->remove, &found);
        if (!found)
            die("%s is not enrolled in %s", a->remove, out);
        must(gkl_gallery_remove(gallery, label));
    }
    if (data) {
        gkl_ensemble_t *ensemble = make_ensemble(data);
        watch_progress(data);
        begin_stage("learning", 0, 0.8);
        basis = basis ? basis : (own = find_basis(a, ensemble));
        if (!gallery)
            must(gkl_gallery_create(basis, &gallery));
        begin_stage("enrolling", 0.8, 1);
        enrol(gallery, data, ensemble);
        gkl_ensemble_free(ensemble);
    }
    save_staged(staged, nullptr, gallery);
    commit_outputs();
    int64_t snapshots = 0, labels = 0;
    must(gkl_gallery_contents(gallery, &snapshots, &labels, nullptr));
    print_report(json_pack("{s:I, s:I, s:I}", "enrolled", (json_int_t)snapshots, "labels", (json_int_t)labels,
                           "modes", (json_int_t)basis_value(basis, GKL_BASIS_MODES)),
                 a);
    gkl_gallery_free(gallery);
    gkl_basis_free(own);
}

void run_recognize(const arguments_t *a)
{
    static const char *const verdicts[] = {"known", "unknown", "outside"};
    gkl_gallery_t *gallery = nullptr;
    const gkl_basis_t *basis = nullptr;
    must(gkl_gallery_load(a->paths[0], &gallery));
    int64_t enrolled = 0;
    must(gkl_gallery_contents(gallery, nullptr, &enrolled, &basis));
    const dataset_t *data = read_images_for(basis, a, a->paths + 1, a->path_count - 1);
    gkl_ensemble_t *ensemble = make_ensemble(data);
    const int64_t nearest = least(most(a->count, 1), most(enrolled, 1)), count = data->snapshots;

    int64_t *labels = NEW(int64_t, count *nearest);
    double *distances = NEW(double, count *nearest), *residuals = NEW(double, count);
    int32_t *found = NEW(int32_t, count);
    must(gkl_gallery_query(gallery, ensemble, nearest, a->options, labels, distances, residuals, found));
    json_t *probes = json_array();
    for (int64_t s = 0; s < count; s++) {
        json_t *names = json_array(), *lengths = json_array();
        for (int64_t at = s * nearest; at < (s + 1) * nearest; at++) {
            json_array_append_new(names, json_text(name_of(gallery, labels[at])));
            json_array_append_new(lengths, json_number(distances[at]));
        }
        json_t *probe = json_pack("{s:o, s:s, s:o, s:o}", "image", json_text(data->snapshot_paths[s]),
                                  "verdict", verdicts[found[s]], "labels", names, "distances", lengths);
        if (a->json)
            json_object_set_new(probe, "residual", json_number(residuals[s]));
        json_array_append_new(probes, probe);
    }
    print_report(json_pack("{s:o}", "probes", probes), a);
    gkl_ensemble_free(ensemble);
    gkl_gallery_free(gallery);
}
