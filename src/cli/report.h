/* What a command tells: one JSON object, printed as such or as lines of text. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "dataset.h"

#include <jansson.h>

/* A JSON string. Bytes that are not UTF-8 become question marks. */
json_t *json_text(const char *value);

/* A JSON number, or null if it is not finite. */
json_t *json_number(double value);

/* Adds the data's shape, gaps and land. */
void report_gaps(json_t *report, const dataset_t *data, int64_t land, int64_t observed);
void report_data(json_t *report, const dataset_t *data, const gkl_ensemble_t *ensemble);

/* Adds the modes, and each variable's expected error. */
void report_basis(json_t *report, const gkl_basis_t *basis);

/* Takes the report. */
void print_report(json_t *report, const arguments_t *arguments);

/* Draws a bar on a terminal from now on, and sheds the data's pages as the work goes on. */
void watch_progress(const dataset_t *data);

/* The bar runs from `from` to `to` over the library's next call. */
void begin_stage(const char *name, double from, double to);
void show_progress(double fraction);

#endif
