#include "core/bits.h"

int64_t gk_count_common(const uint64_t *a, const uint64_t *b, int64_t words)
{
    int64_t count = 0;
    for (int64_t w = 0; w < words; w++)
        count += gk_popcount(a[w] & b[w]);
    return count;
}

void gk_pack_bytes(const uint8_t *bytes, int64_t count, int64_t stride, uint64_t *row)
{
    for (int64_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        for (int64_t j = gk_min(64, count - first) - 1; j >= 0; j--)
            word = 2 * word + (bytes[(first + j) * stride] != 0);
        row[first / 64] = word;
    }
}

/* Swaps the off-diagonal quarters, then those of each quarter, and so on. */
static void transpose_square(uint64_t square[64])
{
    uint64_t low = UINT32_MAX;
    for (int half = 32; half > 0; half /= 2, low ^= low << half) {
        for (int base = 0; base < 64; base += 2 * half) {
            for (int r = base; r < base + half; r++) {
                const uint64_t differs = (square[r] >> half ^ square[r + half]) & low;
                square[r] ^= differs << half;
                square[r + half] ^= differs;
            }
        }
    }
}

void gk_transpose_bits(gk_bits_t in, int64_t rows, int64_t first, int64_t columns, gk_bits_t out)
{
    for (int64_t row = 0; row < rows; row += 64) {
        for (int64_t column = 0; column < columns; column += 64) {
            uint64_t square[64] = {};
            for (int64_t r = 0; r < gk_min(64, rows - row); r++)
                square[r] = gk_bits_row(in, row + r)[(first + column) / 64];
            transpose_square(square);
            for (int64_t c = 0; c < gk_min(64, columns - column); c++)
                gk_bits_row(out, column + c)[row / 64] = square[c];
        }
    }
}

void gk_gather_bits(const uint64_t *in, const int64_t *map, int64_t count, uint64_t *out)
{
    for (int64_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        if (!map) {
            word = in[first / 64];
        } else if (first + 64 <= count && map[first + 63] == map[first] + 63) {
            const int64_t at = map[first] / 64, shift = map[first] % 64;
            word = shift ? in[at] >> shift | in[at + 1] << (64 - shift) : in[at];
        } else {
            for (int64_t j = gk_min(64, count - first) - 1; j >= 0; j--)
                word = 2 * word + gk_bit(in, map[first + j]);
        }
        out[first / 64] = word;
    }
}
