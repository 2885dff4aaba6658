/* Masked sums of packed matrices, one chunk of columns at a time. */
#include "kernels/isa.h"

#include <string.h>

enum { VECTORS = GK_CHUNK / GK_LANES, HELD = VECTORS < 8 ? VECTORS : 8 };

static void copy_terms(const gk_terms_t *terms, int64_t count, int64_t column, double *table)
{
    const int64_t left = gk_packed(terms->order) - column;
    for (int64_t r = 0; r < count; r++, table += GK_CHUNK) {
        const double *row = terms->rows + r * terms->stride + column;
        if (left >= GK_CHUNK) {
            memcpy(table, row, GK_CHUNK * sizeof(double));
        } else {
            memset(table, 0, GK_CHUNK * sizeof(double));
            memcpy(table, row, (size_t)left * sizeof(double));
        }
    }
}

/* A chunk of a packed v v' is a few pieces of v times one of its entries. Each piece is stored as a whole
 * vector, whose excess is overwritten by the next piece or the next table row. */
static void multiply_terms(const gk_terms_t *terms, int64_t count, int64_t column, double *table)
{
    struct {
        int64_t factor, from, to;
    } pieces[GK_CHUNK] = {};
    int64_t used = 0, i = 0, to = 0;
    while (gk_packed(i + 1) <= column)
        i++;
    for (int64_t j = column - gk_packed(i); to < GK_CHUNK && i < terms->order; used++) {
        const int64_t from = j / GK_LANES * GK_LANES, end = from + GK_LANES <= i ? from + GK_LANES : i + 1;
        pieces[used].factor = i;
        pieces[used].from = from;
        pieces[used].to = to - (j - from);
        to += end - j;
        j = end > i ? 0 : end;
        i += end > i;
    }
    /* Only the first piece can start before its table row, so it goes through a copy. */
    const int64_t skipped = -pieces[0].to;
    for (int64_t r = 0; r < count; r++, table += GK_CHUNK) {
        const double *v = terms->rows + r * terms->stride, weight = terms->weights[r];
        for (int64_t lane = skipped; lane < GK_LANES; lane++)
            table[lane - skipped] = weight * v[pieces[0].factor] * v[pieces[0].from + lane];
        for (int64_t p = 1; p < used; p++)
            *(vec_t *)(table + pieces[p].to) =
                weight * v[pieces[p].factor] * *(const vec_t *)(v + pieces[p].from);
        for (int64_t rest = to; rest < GK_CHUNK; rest += GK_LANES)
            *(vec_t *)(table + rest) = (vec_t){};
    }
}

void GK_KERNEL(tabulate)(const gk_terms_t *terms, int64_t count, int64_t column, bool running, double *table)
{
    double *first = running ? table + GK_CHUNK : table;
    if (terms->weights)
        multiply_terms(terms, count, column, first);
    else
        copy_terms(terms, count, column, first);
    vec_t total[VECTORS] = {};
    for (int64_t r = 0; r < count; r++) {
        vec_t *row = (vec_t *)(first + r * GK_CHUNK);
        GK_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            total[v] += row[v];
            if (running)
                row[v] = total[v];
        }
    }
    vec_t *last = (vec_t *)(running ? table : table + (int64_t)GK_PANEL * GK_CHUNK);
    GK_UNROLL
    for (int v = 0; v < VECTORS; v++)
        last[v] = running ? (vec_t){} : total[v];
}

void GK_KERNEL(sum_lists)(const double *table, const gk_entry_t *lists, int64_t count, double *sums)
{
    static const double signs[2] = {1, -1};
    for (int part = 0; part < VECTORS; part += HELD) {
        const gk_entry_t *entry = lists;
        vec_t held[HELD] = {};
        for (int64_t j = 0; j < count; j++) {
            const gk_entry_t head = *entry++;
            if (!(head & 1)) {
                GK_UNROLL
                for (int v = 0; v < HELD; v++)
                    held[v] = (vec_t){};
            }
            for (const gk_entry_t *end = entry + (head >> 1); entry < end; entry++) {
                const vec_t *row = (const vec_t *)(table + (int64_t)(*entry >> 1) * GK_CHUNK) + part;
                const double sign = signs[*entry & 1];
                GK_UNROLL
                for (int v = 0; v < HELD; v++)
                    held[v] += sign * row[v];
            }
            vec_t *out = (vec_t *)(sums + j * GK_CHUNK) + part;
            GK_UNROLL
            for (int v = 0; v < HELD; v++)
                out[v] += held[v];
        }
    }
}
