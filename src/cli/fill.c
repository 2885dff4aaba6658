/* The commands 'fill' and 'basis'. */
#include "commands.h"
#include "export.h"
#include "output.h"
#include "plot.h"
#include "report.h"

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
    gkl_basis_t *basis = NULL;
    note_input(path);
    must(gkl_basis_load(path, &basis));
    return basis;
}

gkl_basis_t *find_basis(const arguments_t *arguments, const gkl_ensemble_t *ensemble)
{
    int64_t snapshots = 0, pixels = 0, observed = 0, land = 0;
    gkl_basis_t *basis = NULL;
    must(gkl_ensemble_counts(ensemble, &snapshots, &pixels, &observed, &land));
    if (observed < snapshots * (pixels - land)) {
        if (was_given(arguments, GKL_OPTION_VARIANCE))
            die("--variance applies to data without gaps; give --modes instead");
        must(gkl_learn(ensemble, arguments->options, &basis, NULL));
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
    for (char *rest = NULL, *name = strtok_r(text("%s", note), "\n", &rest); name;
         name = strtok_r(NULL, "\n", &rest))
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
    job->errors = a->errors ? stage_output(a->errors) : NULL;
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
    job->plot = a->plot ? stage_output(a->plot) : NULL;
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

/* Computes and writes the fill a block at a time. Returns how many cells are still gaps. */
static int64_t write_fill(job_t *job, bool with_errors)
{
    dataset_t *data = job->data;
    const double budget = job->arguments->memory > 0 ? fmin(job->arguments->memory / 8, 16e6) : 16e6;
    const int64_t size = (int64_t)type_size(data->type), cell = with_errors ? 2 * size + 1 : size;
    const int64_t longest =
        least(most((int64_t)budget / (cell * data->pixels), data->spilled ? 2 : 16), data->snapshots);
    const int64_t blocks = (data->snapshots + longest - 1) / longest,
                  step = (data->snapshots + blocks - 1) / blocks;
    void *filled = allocate(step * data->pixels, (size_t)size),
         *errors = with_errors ? allocate(step * data->pixels, (size_t)size) : NULL;
    uint8_t *flags = with_errors ? NEW(uint8_t, step * data->pixels) : NULL;
    int64_t unfilled = 0;
    begin_stage("filling", 0.65, 1);
    for (int64_t first = 0; first < data->snapshots; first += step) {
        const block_t block = {first, least(step, data->snapshots - first), filled, errors, flags};
        must(gkl_fit_fill(job->fit, first, block.count, data->type, filled, errors, flags));
        for (int64_t j = 0; data->format != &netcdf_format && j < block.count * data->pixels; j++)
            unfilled += isnan(value_at(filled, data->type, j));
        const double writing = seconds();
        data->format->write(data, &block);
        job->reading_and_writing += seconds() - writing;
        shed_pages(data);
        show_progress((double)first / (double)data->snapshots);
    }
    return unfilled;
}

static void check_options(const arguments_t *a)
{
    const uint64_t fitting = 1U << GKL_OPTION_THREADS | 1U << GKL_OPTION_SOLVER | 1U << GKL_OPTION_NOISE;
    if (a->basis && (a->given & ~fitting || a->log || isfinite(a->lower) || isfinite(a->upper)))
        die("with --basis nothing is learnt: the modes, --log and the bounds are those that it was saved "
            "with");
    if (!a->basis && (was_given(a, GKL_OPTION_SOLVER) || was_given(a, GKL_OPTION_NOISE)))
        die("--solver and --noise apply with --basis");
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
    const int64_t unfilled = write_fill(&job, with_errors);
    if (unfilled > 0)
        remark("%" PRId64 " cells are not filled, because no snapshot observes their pixels", unfilled);

    json_t *report = json_object();
    report_data(report, data, job.ensemble);
    int64_t observed = 0;
    double *counts = NEW(double, data->snapshots), land = basis_value(job.basis, GKL_BASIS_LAND);
    must(gkl_fit_diagnostic(job.fit, GKL_DIAGNOSTIC_OBSERVED, 0, data->snapshots, counts));
    for (int64_t s = 0; s < data->snapshots; s++)
        observed += (int64_t)counts[s];
    const int64_t sea =
        data->snapshots * (data->pixels - (int64_t)land); /* a saved basis knows the land better */
    json_object_update_new(report, json_pack("{s:I, s:I, s:f}", "land", (json_int_t)land, "gaps",
                                             (json_int_t)(sea - observed), "gap_share",
                                             (double)(sea - observed) / (double)sea));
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
