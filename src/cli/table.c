/* Tables in and out. A row is a snapshot. */
#include "table.h"

#include "output.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *staged;
    FILE *file;
    int64_t copied; /* bytes of the input */
} sink_t;

typedef struct {
    table_t *table;
    sink_t filled, errors;
} source_t;

static void read_table(dataset_t *data)
{
    if (data->request.path_count > 1)
        die("one table is read at a time, and %d were named", data->request.path_count);
    source_t *source = data->source = NEW(source_t, 1);
    table_t *table = source->table = parse_table(data->request.paths[0]);
    lay_out_table(table, &data->request);
    data->snapshots = table->record_count;
    data->type = GKL_FLOAT64;
    data->fields = NEW(field_t, 1);
    add_field(data, "table", table->column_count);
    reserve_values(data);
    data->pixel_names = table->header ? NEW(const char *, data->pixels) : nullptr;
    data->snapshot_names = table->label >= 0 ? NEW(const char *, data->snapshots) : nullptr;
    for (int64_t i = 0; data->pixel_names && i < data->pixels; i++)
        data->pixel_names[i] = column_name(table, table->columns[i]);
    for (int64_t s = 0; s < data->snapshots; s++) {
        const cell_t *cells = table->records[s]->cells;
        for (int64_t i = 0; i < data->pixels; i++)
            ((double *)data->values)[s * data->pixels + i] = cells[table->columns[i]].value;
        if (data->snapshot_names)
            data->snapshot_names[s] = cell_text(table, cells + table->label);
    }
}

static sink_t open_sink(const char *staged)
{
    return (sink_t){staged, staged ? open_output(staged) : nullptr, 0};
}

static bool prepare_table(dataset_t *data, const char *staged, const char *errors)
{
    source_t *source = data->source;
    source->filled = open_sink(staged);
    source->errors = open_sink(errors);
    return source->errors.file != nullptr;
}

static void copy_up_to(const table_t *table, sink_t *sink, int64_t end)
{
    (void)fwrite(table->bytes + sink->copied, 1, (size_t)(end - sink->copied), sink->file);
    sink->copied = end;
}

static void replace_cell(const table_t *table, sink_t *sink, const cell_t *cell, double value, int digits)
{
    char number[32];
    (void)snprintf(number, sizeof number, "%.*g", digits, value);
    char *point = table->decimal_comma ? strchr(number, '.') : nullptr;
    if (point)
        *point = ',';
    copy_up_to(table, sink, cell->begin);
    if (point && table->delimiter == ',')
        (void)fprintf(sink->file, "\"%s\"", number);
    else
        (void)fputs(isnan(value) ? "NA" : number, sink->file);
    sink->copied += cell->length;
}

static void write_table(dataset_t *data, const block_t *block)
{
    source_t *source = data->source;
    const table_t *table = source->table;
    for (int64_t s = block->first, at = 0; s < block->first + block->count; s++) {
        for (int64_t i = 0; i < data->pixels; i++, at++) {
            const cell_t *cell = table->records[s]->cells + table->columns[i];
            const double filled = ((const double *)block->filled)[at];
            if (isnan(((const double *)data->values)[s * data->pixels + i]) &&
                (!isnan(filled) || is_number(cell)))
                replace_cell(table, &source->filled, cell, filled, 15);
            if (source->errors.file)
                replace_cell(table, &source->errors, cell, ((const double *)block->errors)[at], 4);
        }
    }
    for (sink_t *sink = &source->filled; block->first + block->count == data->snapshots && sink;
         sink = sink == &source->filled ? &source->errors : nullptr) {
        if (sink->file) {
            copy_up_to(table, sink, table->size);
            close_output(sink->file, sink->staged);
        }
    }
}

const format_t table_format = {"CSV", read_table, prepare_table, write_table};
