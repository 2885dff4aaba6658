/* The commands 'fill' and 'basis'. */
#include "commands.h"
#include "export.h"
#include "output.h"
#include "plot.h"
#include "report.h"
#include "stream.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_MODES = 50 }; /* of data without gaps */

typedef struct {
    const arguments_t *arguments;
    dataset_t *data;
    gkl_ensemble_t *ensemble;
    gkl_basis_t *basis;
    gkl_fit_t *fit;
    const char *out, *errors, *plot; /* staged */
    export_t export;
    double started, reading_and_writing;
} job_t;

gkl_basis_t *load_basis(const char *path)
{
    gkl_basis_t *basis = nullptr;
    note_input(path);
    must(gkl_basis_load(path, &basis));
    return basis;
}

gkl_basis_t *find_basis(const arguments_t *arguments, const gkl_ensemble_t *ensemble)
{
    int64_t snapshots = 0, pixels = 0, observed = 0, land = 0;
    gkl_basis_t *basis = nullptr;
    must(gkl_ensemble_counts(ensemble, &snapshots, &pixels, &observed, &land));
    if (observed < snapshots * (pixels - land)) {
        if (was_given(arguments, GKL_OPTION_VARIANCE))
            die("--variance applies to data without gaps; give --modes instead");
        must(gkl_learn(ensemble, arguments->options, &basis, nullptr));
        return basis;
    }
    if (!was_given(arguments, GKL_OPTION_MODES) && !was_given(arguments, GKL_OPTION_VARIANCE))
        must(gkl_options_set_int(arguments->options, GKL_OPTION_MODES,
                                 least(DEFAULT_MODES, least(snapshots, pixels))));
    must(gkl_decompose(ensemble, arguments->options, &basis));
    return basis;
}

/* The variables that a basis was made from, unless the user names others. */
static void adopt_names(const gkl_basis_t *basis, request_t *request)
{
    const char *note = basis_names(basis);
    const format_t *format = format_of(request->paths[0]);
    if (format == &image_format && basis_value(basis, GKL_BASIS_VARIABLES) == 3)
        request->channels = 3;
    if (request->name_count > 0 || format == &image_format)
        return;
    const char **names = NEW(const char *, (int64_t)strlen(note));
    request->names = names;
    for (char *rest = nullptr, *name = strtok_r(text("%s", note), "\n", &rest); name;
         name = strtok_r(nullptr, "\n", &rest))
        names[request->name_count++] = name;
}

static void stage_filled(job_t *job, const format_t *format, const char *out)
{
    const arguments_t *a = job->arguments;
    if (format_of(out) && format_of(out) != format && !is_folder(out))
        die("cannot write %s: the output is of the input's kind, %s", out, format->name);
    if ((a->errors && format != &table_format) || (a->compress && format != &netcdf_format))
        die("--errors applies to tables, and --compress to NetCDF, which always has the errors");
    const bool folder = format == &image_format && (is_folder(out) || !format_of(out));
    job->out = folder ? stage_folder(out) : stage_output(out);
    job->errors = a->errors ? stage_output(a->errors) : nullptr;
}

/* Before anything is read, so that a mistake in an output's name costs no time. */
static void stage_outputs(job_t *job, bool fills)
{
    const arguments_t *a = job->arguments;
    const char *out = a->paths[a->path_count - 1];
    const format_t *format = input_format(a->paths, a->path_count - 1);
    if (fills)
        stage_filled(job, format, out);
    if (!fills || a->save_basis)
        job->export = prepare_export(format, fills ? a->save_basis : out);
    if (a->plot && !has_extension(a->plot, "png"))
        die("cannot write %s: the plot is a PNG file", a->plot);
    job->plot = a->plot ? stage_output(a->plot) : nullptr;
    if (a->path_count > 2 && access(out, F_OK) == 0 && format_to_read(out) == &netcdf_format &&
        !is_own_output(out))
        die("%s exists and was not written by gappykl, so it may be the last of the inputs; name an output "
            "after them, or remove it",
            out);
}

static void begin(job_t *job, bool fills)
{
    const arguments_t *a = job->arguments;
    job->started = seconds();
    stage_outputs(job, fills);
    request_t request = {a,        a->paths,      a->path_count - 1,
                         a->names, a->name_count, .beside = a->paths[a->path_count - 1]};
    if (a->basis) {
        job->basis = load_basis(a->basis);
        adopt_names(job->basis, &request);
    }
    if (!job->export.path && !a->plot)
        must(gkl_options_set_int(a->options, GKL_OPTION_POLISH, 0));
    begin_stage("reading", 0, 0.1);
    dataset_t *data = job->data = read_dataset(request);
    job->reading_and_writing = seconds() - job->started;
    if (a->basis)
        check_basis_suits(job->basis, data);
    else if (data->snapshots < 2)
        die("%s holds one snapshot, and learning needs a series; give more files, or a saved basis with "
            "--basis",
            a->paths[0]);
    watch_progress(data);
    job->ensemble = make_ensemble(data);
}

static void finish(job_t *job, json_t *report)
{
    if (job->export.path)
        export_basis(&job->export, job->data, job->basis, job->fit);
    if (job->plot)
        draw_sheet(job->plot, job->data, job->basis, job->fit);
    if (!job->arguments->basis && !was_given(job->arguments, GKL_OPTION_MODES) && job->data->most_modes > 0 &&
        basis_value(job->basis, GKL_BASIS_VALIDATED) > 0 &&
        basis_value(job->basis, GKL_BASIS_MODES) == (double)job->data->most_modes)
        remark("the memory has room for %" PRId64 " modes, and all were used; more might fill better",
               job->data->most_modes);
    const double committing = seconds();
    commit_outputs();
    report_basis(report, job->basis);
    json_object_set_new(report, "seconds", json_real(seconds() - job->started));
    json_object_set_new(report, "io_seconds", json_real(job->reading_and_writing + seconds() - committing));
    print_report(report, job->arguments);
    gkl_fit_free(job->fit);
    gkl_basis_free(job->basis);
    gkl_ensemble_free(job->ensemble);
}

static void check_options(const arguments_t *a)
{
    const uint64_t fitting = 1U << GKL_OPTION_THREADS | 1U << GKL_OPTION_SOLVER | 1U << GKL_OPTION_NOISE;
    if (a->basis && (a->given & ~fitting || a->log || isfinite(a->lower) || isfinite(a->upper)))
        misuse("with --basis nothing is learnt: the modes, --log and the bounds are those that it was saved "
               "with");
    if (!a->basis && (was_given(a, GKL_OPTION_SOLVER) || was_given(a, GKL_OPTION_NOISE)))
        misuse("--solver and --noise apply with --basis");
}

/* A saved basis knows the land better than the data does. */
static void report_fit(json_t *report, const job_t *job)
{
    const dataset_t *data = job->data;
    int64_t fitted = 0, observed = 0;
    double *counts = NEW(double, data->snapshots);
    must(gkl_fit_diagnostic(job->fit, GKL_DIAGNOSTIC_OBSERVED, 0, data->snapshots, counts));
    for (int64_t s = 0; s < data->snapshots; s++)
        fitted += (int64_t)counts[s];
    must(gkl_ensemble_counts(job->ensemble, nullptr, nullptr, &observed, nullptr));
    const int64_t land = (int64_t)basis_value(job->basis, GKL_BASIS_LAND);
    const double *mean =
        job->arguments->basis && land > 0 ? basis_array(job->basis, GKL_ARRAY_MEAN) : nullptr;
    for (int64_t s = 0; mean && s < data->snapshots; s++, shed_pages(data))
        for (int64_t i = 0; i < data->pixels; i++)
            observed -= isnan(mean[i]) && !isnan(value_at(data->values, data->type, s * data->pixels + i));
    if (observed > fitted)
        remark("%" PRId64
               " of the observations lay far from all others; the fill keeps them, and does not rest on them",
               observed - fitted);
    report_gaps(report, data, land, observed);
}

void run_fill(const arguments_t *arguments)
{
    job_t job = {arguments};
    check_options(arguments);
    begin(&job, true);
    dataset_t *data = job.data;
    const double preparing = seconds();
    const bool with_errors = data->format->prepare(data, job.out, job.errors);
    job.reading_and_writing += seconds() - preparing;

    begin_stage(job.basis ? "fitting" : "learning", 0.1, 0.65);
    if (job.basis)
        must(gkl_fit(job.basis, job.ensemble, arguments->options, &job.fit));
    else
        must(gkl_learn(job.ensemble, arguments->options, &job.basis, &job.fit));
    begin_stage("filling", 0.65, 1);
    const streamed_t streamed = stream_fill(data, job.fit, with_errors);
    job.reading_and_writing += streamed.writing;
    if (streamed.unfilled > 0)
        remark("%" PRId64 " cells are not filled, because no snapshot observes their pixels",
               streamed.unfilled);

    json_t *report = json_object();
    report_data(report, data, job.ensemble);
    report_fit(report, &job);
    finish(&job, report);
}

void run_basis(const arguments_t *arguments)
{
    job_t job = {arguments};
    begin(&job, false);
    begin_stage("learning", 0.1, 0.9);
    job.basis = find_basis(arguments, job.ensemble);
    begin_stage("fitting", 0.9, 1);
    /* The paper's coefficients, or the plain projection. */
    if (basis_value(job.basis, GKL_BASIS_VALIDATED) == 0)
        must(gkl_options_set_int(arguments->options, GKL_OPTION_SOLVER, GKL_SOLVER_LEAST_SQUARES));
    if (job.export.format || job.plot)
        must(gkl_fit(job.basis, job.ensemble, arguments->options, &job.fit));
    json_t *report = json_object();
    report_data(report, job.data, job.ensemble);
    finish(&job, report);
}
