/* Splitting a table into cells with libcsv, and telling numbers from text. */
#include "table.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct {
    table_t *table;
    cell_t *next;
    int64_t begin, end; /* of the cell being read, as far as it was fed */
    int64_t line;
} reader_t;

/* Digits with what spreadsheets put around and between them; not a date, a time or a version. */
static bool is_dressed(const char *word)
{
    static const char *const signs[] = {"\u00a0", "\u202f", "\u2009", "\u20ac",
                                        "\u00a3", "\u00a5", "\u2212", "\u2019"};
    int digits = 0, points = 0, run = 0;
    bool grouping = false;
    for (const char *c = word; *c; c++) {
        size_t sign = 0;
        while (sign < sizeof signs / sizeof *signs && strncmp(c, signs[sign], strlen(signs[sign])) != 0)
            sign++;
        if (sign < sizeof signs / sizeof *signs)
            c += strlen(signs[sign]) - 1;
        else if (!isdigit((unsigned char)*c) && !strchr(".,%$' ()<>", *c) &&
                 !(strchr("+-", *c) && (digits == 0 || !c[1])))
            return false;
        if (!isdigit((unsigned char)*c) && grouping && run != 3 && run > 0 && c[1] &&
            isdigit((unsigned char)c[1]))
            return false;
        grouping = grouping || (digits > 0 && !isdigit((unsigned char)*c));
        run = isdigit((unsigned char)*c) ? run + 1 : 0;
        digits += run > 0;
        points += *c == '.';
    }
    return digits > 0 && (points < 2 || run == 3 || strchr(word, ','));
}

static void classify(char *word, cell_t *cell)
{
    static const char *const gaps[] = {"NA", "NaN", "-NaN", "N/A", "#N/A", "<NA>", "null", "None"};
    cell->kind = *word ? CELL_TEXT : CELL_EMPTY;
    cell->value = NAN;
    if (!*word)
        return;
    char *mark = nullptr, *end = word;
    for (; (*end >= '+' && *end <= '9' && *end != '/') || *end == 'e' || *end == 'E'; end++)
        mark = !mark && (*end == '.' || *end == ',') ? end : mark;
    if (!*end) { /* signs, marks, digits and exponents only */
        const char typed = *(mark ? mark : word);
        if (mark)
            *mark = '.';
        const double value = strtod(word, &end);
        if (mark)
            *mark = typed;
        if (!*end) {
            const char *digits = word + (*word == '+' || *word == '-');
            cell->value = value;
            cell->kind = isinf(value)   ? CELL_DRESSED
                         : !mark        ? CELL_WHOLE
                         : typed == '.' ? CELL_POINT
                                        : CELL_COMMA;
            cell->grouped = mark && end - mark == 4 && strspn(mark + 1, "0123456789") == 3 && mark > digits &&
                            mark - digits <= 3 && *digits != '0';
            return;
        }
    }
    for (size_t j = 0; cell->kind == CELL_TEXT && j < sizeof gaps / sizeof *gaps; j++)
        cell->kind = strcasecmp(word, gaps[j]) == 0 ? CELL_GAP : cell->kind;
    const char *bare = word + strspn(word, "+-");
    if (cell->kind == CELL_TEXT &&
        (is_dressed(word) || strcasecmp(bare, "inf") == 0 || strcasecmp(bare, "infinity") == 0))
        cell->kind = CELL_DRESSED;
}

static void end_cell(void *content, size_t length, void *context)
{
    reader_t *reader = context;
    row_t *row = reader->table->rows + reader->table->row_count;
    if (reader->table->aligned && reader->end == reader->begin) {
        reader->begin++;
        return;
    }
    if (row->width++ == 0)
        *row = (row_t){reader->next, 1, reader->line};
    char *word = length ? content : "";
    while (length > 0 && word[length - 1] == ' ')
        word[--length] = 0;
    while (*word == ' ')
        word++;
    *reader->next = (cell_t){reader->begin, (int32_t)least(reader->end - reader->begin, INT32_MAX)};
    classify(word, reader->next++);
    reader->begin = reader->end + 1;
}

static void end_row(int, void *context)
{
    reader_t *reader = context;
    reader->table->row_count += reader->table->rows[reader->table->row_count].width > 0;
    reader->begin = reader->end + 1;
}

/* libcsv is fed up to each delimiter, which shows where in the file its cells lie. Returns the line of a
 * quote that is never closed, or 0. If `strict`, a cell may span lines only if it is properly quoted, since
 * one stray quote would swallow the rows up to the next. */
static int64_t split(table_t *table, int64_t size, bool strict)
{
    const char *bytes = table->bytes, delimiter = table->delimiter;
    int64_t cells = 2, lines = 2;
    for (int64_t at = 0; at < size; at++) {
        cells += bytes[at] == delimiter;
        lines += bytes[at] == '\r' || bytes[at] == '\n';
    }
    table->rows = NEW(row_t, lines);
    table->row_count = 0;
    reader_t reader = {table, NEW(cell_t, cells + lines), strncmp(bytes, "\ufeff", 3) == 0 ? 3 : 0,
                       .line = 1};
    struct csv_parser parser;
    if (csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL) != 0)
        die("out of memory");
    csv_set_delim(&parser, (unsigned char)table->delimiter);
    int64_t opened = 1;
    for (int64_t at = reader.begin; at < size; at = reader.end + 1) {
        opened = reader.begin == at ? reader.line : opened;
        const char *stop = bytes + at;
        while (*stop && *stop != delimiter && *stop != '\r' && *stop != '\n')
            stop++;
        reader.end = stop - bytes;
        const size_t length = (size_t)(least(reader.end + 1, table->size) - at);
        csv_set_opts(&parser,
                     CSV_APPEND_NULL | CSV_REPALL_NL | (strict && opened < reader.line ? CSV_STRICT : 0));
        if (csv_parse(&parser, bytes + at, length, end_cell, end_row, &reader) != length)
            die("%s, line %" PRId64 ": %s", table->path, opened,
                csv_error(&parser) == CSV_EPARSE ? "a quotation mark is not closed at the end of its cell"
                                                 : csv_strerror(csv_error(&parser)));
        reader.line +=
            bytes[reader.end] == '\n' || (bytes[reader.end] == '\r' && bytes[reader.end + 1] != '\n');
    }
    reader.end = table->size;
    csv_set_opts(&parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
    const bool closed = size < table->size || csv_fini(&parser, end_cell, end_row, &reader) == 0;
    csv_free(&parser);
    return closed ? 0 : opened;
}

/* Sets the commonest width among rows that hold numbers, and returns the share of cells that look like data.
 */
static double measure(table_t *table)
{
    int64_t widest = 1, numbers = 0, cells = 1;
    for (const row_t *row = table->rows; row < table->rows + table->row_count; row++)
        widest = most(widest, row->width);
    int64_t *counts = NEW(int64_t, widest + 1);
    table->width = 1;
    for (const row_t *row = table->rows; row < table->rows + table->row_count; row++) {
        int64_t found = 0;
        for (int64_t j = 0; j < row->width; j++)
            found += row->cells[j].kind != CELL_TEXT && row->cells[j].kind != CELL_EMPTY;
        counts[row->width] += found > 0;
        table->width = counts[row->width] > counts[table->width] ? row->width : table->width;
    }
    release(counts);
    for (const row_t *row = table->rows; row < table->rows + table->row_count; row++) {
        for (int64_t j = 0; j < row->width && row->width == table->width; j++)
            numbers += is_number(row->cells + j) || row->cells[j].kind == CELL_GAP;
        for (int64_t j = 0; j < row->width; j++)
            cells += row->cells[j].kind != CELL_EMPTY;
    }
    return (double)numbers / (double)cells * (table->width > 1 ? 1 : 0.5);
}

table_t *parse_table(const char *path)
{
    struct stat info;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &info) != 0)
        die("cannot read %s: %s", path, strerror(errno));
    char *bytes = NEW(char, info.st_size + 2);
    table_t *table = NEW(table_t, 1);
    *table = (table_t){path, bytes, (int64_t)fread(bytes, 1, (size_t)info.st_size, file)};
    if (ferror(file) || fclose(file) != 0)
        die("cannot read %s: %s", path, strerror(errno));
    if ((int64_t)strlen(bytes) < table->size) {
        refuse_foreign(path);
        die("%s is not plain text: byte %zu is zero. If it is UTF-16 or a workbook, save it as CSV in UTF-8",
            path, strlen(bytes) + 1);
    }

    int64_t sample = 0; /* enough lines to tell the delimiter by */
    for (int line = 0; (line < 24 || sample < 1 << 12) && sample < table->size; line++)
        sample += (int64_t)strcspn(bytes + sample, "\r\n") + 1;
    sample = least(sample, table->size);
    double best = 0;
    const char *chosen = ",";
    for (const char *delimiter = "\t;,|  "; *delimiter; delimiter++) { /* blanks in runs, then singly */
        table->delimiter = *delimiter;
        table->aligned = strcmp(delimiter, "  ") == 0;
        if (!memchr(bytes, *delimiter, (size_t)sample) || (*delimiter == ' ' && *chosen != ' ' && best > 0))
            continue;
        split(table, sample, false);
        const double score = measure(table);
        if (score > best && table->width > 1) {
            best = score;
            chosen = delimiter;
        }
    }
    table->delimiter = *chosen;
    table->aligned = strcmp(chosen, "  ") == 0;
    const int64_t unclosed = split(table, table->size, true);
    if (unclosed)
        die("%s, line %" PRId64 ": a quotation mark is never closed", path, unclosed);
    measure(table);
    return table;
}

const char *cell_text(const table_t *table, const cell_t *cell)
{
    const char *begin = table->bytes + cell->begin, *end = begin + cell->length;
    while (begin < end && isblank((unsigned char)*begin))
        begin++;
    while (begin < end && isblank((unsigned char)end[-1]))
        end--;
    const bool quoted = end - begin >= 2 && *begin == '"' && end[-1] == '"';
    char *result = NEW(char, end - begin + 1), *to = result;
    for (const char *c = begin + quoted; c < end - quoted; c += 1 + (quoted && *c == '"'))
        *to++ = *c;
    return result;
}
