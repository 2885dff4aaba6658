/* Which rows of a table are data, and which columns numbers. */
#include "table.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

typedef struct {
    int64_t numbers, texts; /* dressed numbers count as numbers, so that they are refused and not skipped */
} tally_t;

static void count_cell(const cell_t *cell, tally_t *tally)
{
    tally->numbers += is_number(cell) || cell->kind == CELL_DRESSED;
    tally->texts += cell->kind == CELL_TEXT;
}

/* Over the cells of a row that lie in the chosen columns, or in any if that is NULL. */
static tally_t tally_row(const table_t *table, const row_t *row, const bool *chosen)
{
    tally_t tally = {};
    const int64_t missing = row->width == table->width - 1; /* R's header leaves out the row names' column */
    for (int64_t j = 0; j < row->width; j++)
        if (!chosen || (j + missing < table->width && chosen[j + missing]))
            count_cell(row->cells + j, &tally);
    return tally;
}

static int64_t filled_cells(const row_t *row)
{
    int64_t count = 0;
    for (int64_t j = 0; j < row->width; j++)
        count += row->cells[j].kind != CELL_EMPTY;
    return count;
}

static bool is_comment(const table_t *table, const row_t *row)
{
    return row->cells->kind == CELL_TEXT && table->bytes[row->cells->begin] == '#' &&
           (row->width != table->width || tally_row(table, row, nullptr).numbers == 0);
}

const char *column_name(const table_t *table, int64_t column)
{
    const row_t *header = table->header;
    if (!header)
        return "";
    const bool marked = header->width == table->width + 1 && header->cells->length == 1 &&
                        table->bytes[header->cells->begin] == '#'; /* as NumPy writes it */
    const int64_t at = column + marked - (header->width == table->width - 1);
    return at < 0 || at >= header->width ? "" : cell_text(table, header->cells + at);
}

[[noreturn]] static void refuse(const table_t *table, const row_t *row, int64_t column, const char *problem)
{
    const char *name = column_name(table, column);
    die("%s, line %" PRId64 ", column %" PRId64 "%s: '%.40s' %s", table->path, row->line, column + 1,
        *name ? text(" (%.40s)", name) : "", cell_text(table, row->cells + column), problem);
}

/* Whether a row's numbers rise without a gap, past any labels; `evenly` if by one whole step. */
static bool rises(const row_t *row, bool evenly)
{
    const cell_t *first = row->cells + (row->cells->kind == CELL_EMPTY), *end = row->cells + row->width;
    while (first < end && first->kind == CELL_TEXT)
        first++;
    bool rising = end - first > 2 || (end - first == 2 && first[1].value == first->value + 1);
    for (const cell_t *cell = first; rising && cell < end; cell++)
        rising =
            is_number(cell) && (cell == first || cell->value > cell[-1].value) &&
            (!evenly || (cell->kind == CELL_WHOLE &&
                         (cell == first || cell->value - cell[-1].value == first[1].value - first->value)));
    return rising;
}

/* Years, wavelengths or pandas's 0, 1, 2. Such a row has no gaps, so little is lost if it was data after all.
 */
static bool is_numeric_header(const table_t *table, const row_t *row)
{
    const row_t *next = row + 1;
    const int64_t last = row->width - 1;
    if (next == table->rows + table->row_count || next->width != row->width)
        return false;
    const bool quoted =
        table->bytes[row->cells[last].begin] == '"' && table->bytes[next->cells[last].begin] != '"';
    return (quoted && row->cells[last].kind != CELL_COMMA && filled_cells(row) >= last) || rises(row, true) ||
           (row->width > 5 && rises(row, false) && !rises(next, false));
}

/* Returns the first row of data, and sets the header. */
static const row_t *find_start(table_t *table, const bool *numeric)
{
    const row_t *row = table->rows, *end = row + table->row_count, *start = nullptr;
    int64_t most_texts = 0, wanted = 0;
    for (int64_t j = 0; j < table->width; j++)
        wanted += numeric[j];
    for (; row < end; row++) {
        const tally_t tally = tally_row(table, row, numeric);
        if (is_comment(table, row) && tally.texts < wanted)
            continue;
        const bool ragged =
            row->width != table->width && table->header && tally.numbers > 0; /* to be refused */
        if ((row->width == table->width || ragged) && tally.numbers > tally.texts)
            break;
        if (row->width == table->width && tally.numbers > 0 && table->header &&
            filled_cells(table->header) >= table->width - 1)
            break; /* a first row of data with text where numbers belong */
        if (tally.texts > most_texts && (2 * tally.texts >= wanted) && row->width >= table->width - 1) {
            table->header = row;
            most_texts = tally.texts;
        }
        if (tally.texts > 0 || row->width != table->width)
            start = nullptr;
        else if (!start && (table->header || filled_cells(row) > 1))
            start = row; /* all gaps */
    }
    if (row == end)
        die("%s has no rows of numbers", table->path);
    if (!table->header && row > table->rows && row[-1].width == table->width - 1 &&
        filled_cells(row - 1) == table->width - 1 && table->width > 2)
        table->header = row - 1;
    if (!table->header && is_numeric_header(table, row)) {
        table->header = row;
        return row + 1;
    }
    return start ? start : row;
}

static bool is_footer(const table_t *table, const row_t *row, const row_t *start, const bool *numeric)
{
    static const char *const summaries[] = {"sum", "grand total", "mean", "average"};
    const char *first = row->cells->kind == CELL_TEXT ? cell_text(table, row->cells) : "";
    bool sums_up = strncasecmp(first, "total", 5) == 0 && strlen(first) < 8;
    for (size_t j = 0; j < sizeof summaries / sizeof *summaries; j++)
        sums_up = sums_up || strcasecmp(first, summaries[j]) == 0;
    if (sums_up) {
        remark("%s, line %" PRId64 ": '%s' is taken for a summary, and left as it is", table->path, row->line,
               first);
        return true;
    }
    /* A colon marks a note, unless the rows are named by their times. */
    const bool note = strchr(first, ':') && !(isdigit((unsigned char)strchr(first, ':')[1]) &&
                                              strchr(cell_text(table, start->cells), ':'));
    return filled_cells(row) == 0 ||
           (*first && filled_cells(row) == 1 && (row->width < table->width || numeric[0] || note));
}

static void list_records(table_t *table, const bool *numeric)
{
    const row_t *start = find_start(table, numeric), *end = table->rows + table->row_count;
    while (end - start > 1 && is_footer(table, end - 1, start, numeric))
        end--;
    table->records = NEW(const row_t *, end - start);
    int64_t blanks = 0;
    for (const row_t *row = start; row < end; row++) {
        const bool blank = filled_cells(row) == 0;
        blanks += blank && row->width == table->width;
        if (blank || is_comment(table, row))
            continue;
        bool fits = row->width >= table->width;
        for (int64_t j = table->width; j < row->width; j++)
            fits = fits && row->cells[j].kind == CELL_EMPTY;
        if (!fits)
            die("%s, line %" PRId64 ", column %" PRId64 ": this row has %" PRId64
                " cells, where the others have %" PRId64,
                table->path, row->line, least(row->width, table->width) + 1, row->width, table->width);
        table->records[table->record_count++] = row;
    }
    if (blanks > 0)
        remark("%s: %" PRId64
               " rows with nothing in them are left as they are; write NA in a row to have it filled",
               table->path, blanks);
}

/* A column of numbers that name the rows or date them, going by its heading. */
static bool is_index(const table_t *table, int64_t column, bool complete)
{
    static const char *const headings[] = {"",     "Unnamed: 0", "...1",     "id",       "index",
                                           "date", "time",       "datetime", "timestamp"};
    const char *name = column_name(table, column);
    if (!table->header || table->width == 1)
        return false;
    for (size_t j = 0; complete && j < sizeof headings / sizeof *headings; j++)
        if (strcasecmp(name, headings[j]) == 0)
            return true;
    return column == 0 && !*name;
}

static void choose_columns(table_t *table, const request_t *request)
{
    bool *found = NEW(bool, request->name_count);
    table->columns = NEW(int64_t, table->width);
    table->label = -1;
    tally_t *tallies = NEW(tally_t, table->width);
    for (int64_t r = 0; r < table->record_count; r++)
        for (int64_t j = 0; j < table->width; j++)
            count_cell(table->records[r]->cells + j, tallies + j);
    for (int64_t j = 0; j < table->width; j++) {
        const tally_t tally = tallies[j];
        const char *name = column_name(table, j);
        const bool unused = tally.numbers + tally.texts == 0 && !*name &&
                            (table->header || j == 0 || j == table->width - 1) &&
                            table->records[0]->cells[j].kind == CELL_EMPTY;
        bool chosen =
            request->name_count == 0 && !unused && !is_index(table, j, tally.numbers == table->record_count);
        if (chosen && tally.numbers > 0 && tally.numbers < tally.texts)
            remark("%s, column %" PRId64 "%s is mostly text, and is left as it is; a gap is empty, NA or NaN",
                   table->path, j + 1, *name ? text(" (%.40s)", name) : "");
        chosen = chosen && tally.numbers >= tally.texts;
        for (int n = 0; n < request->name_count; n++)
            if (strcmp(name, request->names[n]) == 0)
                chosen = found[n] = true;
        if (chosen)
            table->columns[table->column_count++] = j;
        else if (table->label < 0 && !unused)
            table->label = j;
    }
    for (int n = 0; n < request->name_count; n++)
        if (!found[n])
            die("%s has no column called '%s'", table->path, request->names[n]);
    if (table->column_count == 0)
        die("%s has no column of numbers", table->path);
}

static void check_cells(table_t *table)
{
    int64_t sure[2] = {}; /* with a point, with a comma */
    for (int64_t r = 0; r < table->record_count; r++) {
        for (int64_t j = 0; j < table->column_count; j++) {
            const cell_t *cell = table->records[r]->cells + table->columns[j];
            if (cell->kind == CELL_POINT || cell->kind == CELL_COMMA)
                sure[cell->kind == CELL_COMMA] += !cell->grouped;
        }
    }
    const bool proven = sure[0] + sure[1] > 0, semicolons = table->delimiter == ';';
    table->decimal_comma = proven ? sure[1] > sure[0] : semicolons;
    for (int64_t r = 0; r < table->record_count; r++) {
        for (int64_t j = 0; j < table->column_count; j++) {
            const cell_t *cell = table->records[r]->cells + table->columns[j];
            if (cell->kind == CELL_TEXT)
                refuse(table, table->records[r], table->columns[j],
                       "is not a number; a gap is empty, NA or NaN, and --var chooses the columns");
            if (cell->kind == CELL_DRESSED)
                refuse(table, table->records[r], table->columns[j],
                       "is not a plain, finite number; save it without units, grouped digits or other signs "
                       "than a leading -, or choose "
                       "other columns with --var");
            if (cell->kind == (table->decimal_comma ? CELL_POINT : CELL_COMMA))
                refuse(table, table->records[r], table->columns[j],
                       proven ? "has another decimal mark than the rest, or a thousands separator"
                              : "could have a decimal mark or a thousands separator; save it without grouped "
                                "digits");
        }
    }
}

void lay_out_table(table_t *table, const request_t *request)
{
    tally_t *tallies = NEW(tally_t, table->width);
    bool *numeric = NEW(bool, table->width);
    for (const row_t *row = table->rows; row < table->rows + table->row_count; row++) {
        const bool has_numbers = row->width == table->width && tally_row(table, row, nullptr).numbers > 0;
        for (int64_t j = 0; has_numbers && j < row->width; j++)
            count_cell(row->cells + j, tallies + j);
    }
    for (int64_t j = 0; j < table->width; j++)
        numeric[j] = tallies[j].numbers >= tallies[j].texts && tallies[j].numbers > 0;
    list_records(table, numeric);
    if (table->record_count == 0)
        die("%s has no rows of numbers", table->path);
    choose_columns(table, request);
    check_cells(table);
}
