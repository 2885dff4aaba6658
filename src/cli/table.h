/* A delimited text file, kept as typed so that it can be written back with only its gaps changed. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "dataset.h"

typedef enum {
    CELL_EMPTY,
    CELL_GAP,     /* NA, NaN and the like */
    CELL_WHOLE,   /* a number with no decimal mark */
    CELL_POINT,   /* ... with a point */
    CELL_COMMA,   /* ... with a comma */
    CELL_DRESSED, /* a number with a unit or grouped digits, or an infinity */
    CELL_TEXT
} kind_t;

typedef struct {
    int64_t begin; /* of its bytes, quotes included */
    int32_t length;
    uint8_t kind;
    bool grouped; /* its one mark could be a thousands separator */
    double value;
} cell_t;

typedef struct {
    cell_t *cells;
    int64_t width, line;
} row_t;

typedef struct {
    const char *path, *bytes;
    int64_t size;
    char delimiter;
    bool aligned; /* a run of blanks is one delimiter */
    row_t *rows;
    int64_t row_count, width; /* the commonest width */

    /* What table_layout.c finds. */
    bool decimal_comma;
    const row_t *header; /* may be NULL, or lack the first cell */
    const row_t **records;
    int64_t record_count;
    int64_t *columns; /* of numbers */
    int64_t column_count;
    int64_t label; /* the column of row names, or -1 */
} table_t;

/* Reads the file, finds its delimiter, and splits it into cells. */
table_t *parse_table(const char *path);

/* Without quotes or surrounding blanks. */
const char *cell_text(const table_t *table, const cell_t *cell);

/* Finds the header, the rows of data and the columns of numbers, or dies at what is ambiguous. */
void lay_out_table(table_t *table, const request_t *request);

/* "" without a header. */
const char *column_name(const table_t *table, int64_t column);

static inline bool is_number(const cell_t *cell)
{
    return cell->kind >= CELL_WHOLE && cell->kind <= CELL_COMMA;
}

#endif
