#include "report.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
    const char *name;
    double from, to;
    int drawn;
} bar = {"", 0, 1, -1};

void begin_stage(const char *name, double from, double to)
{
    bar.name = name;
    bar.from = from;
    bar.to = to;
    bar.drawn = -1;
    show_progress(0);
}

void show_progress(double fraction)
{
    static const char cells[] = "##############################                              ";
    const int width = (int)sizeof cells / 2,
              percent = (int)(100 * (bar.from + fraction * (bar.to - bar.from)));
    if (percent != bar.drawn && isatty(STDERR_FILENO))
        (void)fprintf(stderr, percent < 100 ? "\r%-9s [%.*s] %3d%%" : "\r\033[K", bar.name, width,
                      cells + width - percent * width / 100, percent);
    bar.drawn = percent;
}

static int32_t on_progress(void *data, double fraction)
{
    shed_pages(data);
    show_progress(fraction);
    return 0;
}

void watch_progress(const dataset_t *data)
{
    must(gkl_options_set_progress(data->request.arguments->options, on_progress, (void *)data));
}

json_t *json_text(const char *value)
{
    json_t *string = json_string(value);
    if (string)
        return string;
    char *plain = text("%s", value);
    for (char *c = plain; *c; c++)
        if (*c & 0x80)
            *c = '?';
    return json_string(plain);
}

json_t *json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void report_gaps(json_t *report, const dataset_t *data, int64_t land, int64_t observed)
{
    const int64_t sea = data->snapshots * (data->pixels - land);
    json_object_update_new(report, json_pack("{s:I, s:I, s:o}", "land", (json_int_t)land, "gaps",
                                             (json_int_t)(sea - observed), "gap_share",
                                             json_number((double)(sea - observed) / (double)sea)));
}

void report_data(json_t *report, const dataset_t *data, const gkl_ensemble_t *ensemble)
{
    int64_t observed = 0, land = 0;
    must(gkl_ensemble_counts(ensemble, nullptr, nullptr, &observed, &land));
    json_t *variables = json_array();
    for (const field_t *field = data->fields; field < data->fields + data->field_count; field++) {
        json_t *shape = json_array();
        for (int64_t axis = 0; axis < most(field->dimensions, 1); axis++)
            json_array_append_new(shape,
                                  json_integer(field->dimensions ? field->shape[axis] : field->pixels));
        json_array_append_new(variables, json_pack("{s:o, s:o, s:o}", "name", json_text(field->name), "shape",
                                                   shape, "units", json_text(field->units)));
    }
    json_object_update_new(report,
                           json_pack("{s:o, s:I, s:I}", "variables", variables, "snapshots",
                                     (json_int_t)data->snapshots, "pixels", (json_int_t)data->pixels));
    report_gaps(report, data, land, observed);
}

void report_basis(json_t *report, const gkl_basis_t *basis)
{
    const int64_t modes = (int64_t)basis_value(basis, GKL_BASIS_MODES),
                  count = (int64_t)basis_value(basis, GKL_BASIS_VARIABLES);
    json_object_set_new(report, "modes", json_integer(modes));
    const double *shares = basis_array(basis, GKL_ARRAY_EXPLAINED);
    double explained = 0;
    for (int64_t k = 0; k < modes; k++)
        explained += shares[k];
    json_object_set_new(report, "explained_share", json_number(explained > 0 ? explained : NAN));
    json_t *errors = json_array();
    int32_t is_log = 0;
    for (int64_t v = 0; v < count; v++) {
        double error = 0;
        must(gkl_basis_variable(basis, v, nullptr, nullptr, nullptr, &is_log, &error));
        json_array_append_new(errors, json_number(error < 0 ? NAN : error));
    }
    json_object_set(report, "expected_error", count == 1 ? json_array_get(errors, 0) : errors);
    json_decref(errors);
    if (is_log)
        json_object_set_new(report, "scale", json_string("natural logarithm"));
}

static void print_value(const char *key, json_t *value) /* NOLINT(misc-no-recursion): as deep as the report */
{
    const char *inner = nullptr, *gap = "";
    size_t index = 0;
    json_t *item = nullptr;
    if (json_is_object(value)) {
        json_object_foreach (value, inner, item) {
            if (!json_is_string(item) || *json_string_value(item)) {
                (void)fputs(gap, stdout);
                print_value(inner, item);
                gap = "  ";
            }
        }
    } else if (json_is_array(value)) {
        json_array_foreach (value, index, item) {
            (void)fputs(index == 0                  ? ""
                        : json_is_object(item)      ? (*key ? "; " : "\n")
                        : strcmp(key, "shape") == 0 ? " x "
                                                    : ", ",
                        stdout);
            print_value(key, item);
        }
    } else if (json_is_string(value)) {
        for (const char *c = json_string_value(value); *c; c++) /* a name must not drive the terminal */
            putchar((unsigned char)*c < ' ' ? '?' : *c);
    } else if (json_is_integer(value)) {
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (strstr(key, "_share")) {
        printf("%.1f%%", 100 * json_number_value(value));
    } else {
        printf(json_is_null(value) ? "none" : "%.4g", json_number_value(value));
    }
}

void print_report(json_t *report, const arguments_t *arguments)
{
    const char *key = nullptr;
    json_t *value = nullptr;
    begin_stage("", 1, 1);
    if (arguments->json) {
        json_dumpf(report, stdout, JSON_REAL_PRECISION(10));
        putchar('\n');
    }
    json_object_foreach (report, key, value) {
        if (arguments->json || json_is_null(value) || strcmp(key, "io_seconds") == 0)
            continue;
        char *label = text("%s", key);
        for (char *blank = strchr(label, '_'); blank; blank = strchr(blank, '_'))
            *blank = ' ';
        if (json_object_size(report) > 1)
            printf("%-18s ", label);
        print_value(json_object_size(report) > 1 ? key : "", value);
        putchar('\n');
    }
    json_decref(report);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot print the summary: %s", strerror(errno));
}
