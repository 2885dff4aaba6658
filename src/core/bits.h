/* Matrices of bits. Bits past the end of a row are zero. */
#ifndef GK_CORE_BITS_H
#define GK_CORE_BITS_H

#include "core/sizes.h"

typedef struct {
    uint64_t *words;
    int64_t stride; /* words from one row to the next */
} gk_bits_t;

static inline int64_t gk_words(int64_t bits)
{
    return gk_blocks(bits, 64);
}

static inline uint64_t *gk_bits_row(gk_bits_t bits, int64_t row)
{
    return bits.words + row * bits.stride;
}

static inline bool gk_bit(const uint64_t *row, int64_t index)
{
    return row[index >> 6] >> (index & 63) & 1;
}

static inline void gk_set_bit(uint64_t *row, int64_t index)
{
    row[index >> 6] |= UINT64_C(1) << (index & 63);
}

/* A word whose lowest `count` bits are set, for any count. */
static inline uint64_t gk_low_bits(int64_t count)
{
    return count >= 64 ? UINT64_MAX : count <= 0 ? 0 : (UINT64_C(1) << count) - 1;
}

/* Word `w` of a row, less the bits outside [begin, end). */
static inline uint64_t gk_within(const uint64_t *row, int64_t w, int64_t begin, int64_t end)
{
    return row[w] & ~gk_low_bits(begin - 64 * w) & gk_low_bits(end - 64 * w);
}

/* Without a library call where the baseline instruction set has no such instruction. */
static inline int64_t gk_popcount(uint64_t x)
{
    x -= x >> 1 & UINT64_C(0x5555555555555555);
    x = (x & UINT64_C(0x3333333333333333)) + (x >> 2 & UINT64_C(0x3333333333333333));
    return (int64_t)(((x + (x >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >> 56);
}

/* Clears the lowest set bit and returns its index. */
static inline int64_t gk_pop_bit(uint64_t *word)
{
    const int64_t index = __builtin_ctzll(*word);
    *word &= *word - 1;
    return index;
}

/* How many bits are set in both rows. */
int64_t gk_count_common(const uint64_t *a, const uint64_t *b, int64_t words);

/* Packs `count` bytes, `stride` apart, into a row. */
void gk_pack_bytes(const uint8_t *bytes, int64_t count, int64_t stride, uint64_t *row);

/* Transposes `rows` rows of the `columns` columns from `first` on, which is a multiple of 64. */
void gk_transpose_bits(gk_bits_t in, int64_t rows, int64_t first, int64_t columns, gk_bits_t out);

/* out's bit j is in's bit map[j]. The map rises, and NULL stands for all of in's bits. */
void gk_gather_bits(const uint64_t *in, const int64_t *map, int64_t count, uint64_t *out);

#endif
