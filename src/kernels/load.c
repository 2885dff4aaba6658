/* Values on their way in and out. */
#include "kernels/isa.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define EIGHT_ONES 1, 1, 1, 1, 1, 1, 1, 1
static const double zeros[64], ones[64] = {EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES,
                                           EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES};

/* The cells of one word of the mask. */
typedef struct {
    const char *row;
    int64_t start, step; /* the first one's pixel in the data; elements from one pixel to the next */
    const int64_t *map;  /* NULL if they follow each other in the data */
    const double *mean, *gain;
    int64_t count;
    uint64_t bits;
} word_t;

GK_INLINE word_t word_at(const gk_block_t *b, int64_t snapshot, int64_t offset, const int size)
{
    const int64_t first = b->first + offset, count = b->pixels - offset < 64 ? b->pixels - offset : 64;
    const int64_t start = b->map ? b->map[first] : first;
    return (word_t){b->data + snapshot * b->snapshot_stride * size,
                    start,
                    b->pixel_stride,
                    b->map && b->map[first + count - 1] != start + count - 1 ? b->map + first : nullptr,
                    b->mean ? b->mean + first : zeros,
                    b->gain ? b->gain + first : ones,
                    count,
                    b->mask[snapshot * b->mask_stride + offset / 64]};
}

#ifdef __AVX512VL__
/* Loads a word of floats or doubles that follow each other. */
GK_INLINE void load_masked(word_t w, bool keep, double *out, const int size)
{
    for (int64_t j = 0; j < w.count; j += 8) {
        const __mmask8 seen = (__mmask8)(w.bits >> j);
        const __m512d raw =
            size == 8 ? _mm512_maskz_loadu_pd(seen, (const double *)w.row + w.start + j)
                      : _mm512_cvtps_pd(_mm256_maskz_loadu_ps(seen, (const float *)w.row + w.start + j));
        const __m512d value =
            (raw - _mm512_maskz_loadu_pd(seen, w.mean + j)) * _mm512_maskz_loadu_pd(seen, w.gain + j);
        _mm512_mask_storeu_pd(out + j, keep ? seen : 0xff, value);
    }
}
#elifdef __AVX2__
/* Loads `groups` groups of four cells, and returns the bits that are left. */
GK_INLINE uint64_t load_groups(word_t w, int64_t groups, bool keep, double *out, const int size)
{
    int64_t j = 0;
    for (; !(w.bits & (w.bits + 1)) && j + 4 <= 64 - __builtin_clzll(w.bits);
         j += 4) { /* a short snapshot without gaps */
        const __m256d raw = size == 8 ? _mm256_loadu_pd((const double *)w.row + w.start + j)
                                      : _mm256_cvtps_pd(_mm_loadu_ps((const float *)w.row + w.start + j));
        _mm256_storeu_pd(out + j, (raw - _mm256_loadu_pd(w.mean + j)) * _mm256_loadu_pd(w.gain + j));
    }
    __m256i bits =
        _mm256_srlv_epi64(_mm256_set1_epi64x((int64_t)(w.bits >> j)), _mm256_set_epi64x(3, 2, 1, 0));
    for (; j < 4 * groups; j += 4, bits = _mm256_srli_epi64(bits, 4)) {
        const __m256i seen = _mm256_slli_epi64(bits, 63);
        const __m128i narrow = _mm256_castsi256_si128(
            _mm256_permutevar8x32_epi32(seen, _mm256_set_epi32(0, 0, 0, 0, 7, 5, 3, 1)));
        const __m256d raw =
            size == 8 ? _mm256_maskload_pd((const double *)w.row + w.start + j, seen)
                      : _mm256_cvtps_pd(_mm_maskload_ps((const float *)w.row + w.start + j, narrow));
        const __m256d value =
            (raw - _mm256_maskload_pd(w.mean + j, seen)) * _mm256_maskload_pd(w.gain + j, seen);
        _mm256_storeu_pd(out + j,
                         keep ? _mm256_blendv_pd(_mm256_loadu_pd(out + j), value, (__m256d)seen) : value);
    }
    return groups < 16 ? w.bits >> 4 * groups << 4 * groups : 0;
}
#endif

GK_INLINE void load_word(word_t w, bool keep, double *restrict out, const int size)
{
    const bool contiguous = w.step == 1 && !w.map;
    if (contiguous && w.bits == UINT64_MAX) {
        for (int64_t j = 0; j < 64; j++)
            out[j] = (gk_stored(w.row, w.start + j, size) - w.mean[j]) * w.gain[j];
        return;
    }
    int64_t done = 0;
#ifdef __AVX512VL__
    if (contiguous && size > 1 && w.bits) {
        load_masked(w, keep, out, size);
        return;
    }
#elifdef __AVX2__
    if (contiguous && size > 1 && w.bits) {
        done = keep ? w.count / 4 * 4 : gk_padded(w.count);
        w.bits = load_groups(w, done / 4, keep, out, size);
    }
#endif
    GK_UNROLL
    for (int64_t j = 0; j < 64; j += GK_PAD)
        for (int64_t lane = j; lane < j + GK_PAD && !keep && !done && j < w.count; lane += GK_LANES)
            *(vec_t *)(out + lane) = (vec_t){};
    for (; w.bits && w.map; w.bits &= w.bits - 1) {
        const int j = __builtin_ctzll(w.bits);
        out[j] = (gk_stored(w.row, w.map[j] * w.step, size) - w.mean[j]) * w.gain[j];
    }
    for (; w.bits; w.bits &= w.bits - 1) {
        const int j = __builtin_ctzll(w.bits);
        out[j] = (gk_stored(w.row, (w.start + j) * w.step, size) - w.mean[j]) * w.gain[j];
    }
}

GK_INLINE void load_block(const gk_block_t b, bool keep, double *out, int64_t stride, const int size)
{
    /* A tile's rows are short and far apart, or read under masks; the processor foresees neither. */
    const bool scattered = b.pixel_stride == 1 && b.pixels <= GK_PANEL;
    const int64_t lead = b.pixels > 64 ? 4 : 12, lines = b.pixels < 64 ? b.pixels * size / 64 + 1 : size;
    for (int64_t s = 0; s < b.snapshots; s++, out += stride) {
        const bool ahead = scattered && s + lead < b.readable;
        if (ahead)
            __builtin_prefetch(b.mask + (s + lead) * b.mask_stride);
        for (int64_t j = 0; j < b.pixels; j += 64) {
            const word_t w = word_at(&b, s, j, size);
            for (int64_t line = 0; ahead && line < lines; line++)
                __builtin_prefetch(w.row + (lead * b.snapshot_stride + w.start) * size + 64 * line + 56);
            load_word(w, keep, out + j, size);
        }
    }
}

void GK_KERNEL(load)(const gk_block_t *block, bool keep, double *out, int64_t stride)
{
    if (block->size == 8)
        load_block(*block, keep, out, stride, 8);
    else if (block->size == 4)
        load_block(*block, keep, out, stride, 4);
    else
        load_block(*block, keep, out, stride, 1);
}

GK_INLINE vec_t larger(vec_t value, vec_t top)
{
    vec_t result;
    GK_UNROLL
    for (int lane = 0; lane < GK_LANES; lane++)
        result[lane] = value[lane] > top[lane] ? value[lane] : top[lane];
    return result;
}

/* The largest magnitude in a run of floats or doubles, or NaN if there is one. Their bits order alike. */
GK_INLINE double largest_of(const char *run, int64_t count, const int size)
{
    typedef int32_t __attribute__((may_alias)) bits32_t;
    typedef int64_t __attribute__((may_alias)) bits64_t;
    union {
        int32_t bits;
        float real;
    } narrow = {};
    union {
        int64_t bits;
        double real;
    } wide = {};
    int32_t top32 = 0;
    int64_t top64 = 0;
    for (int64_t j = 0; j < count && size == 4; j++)
        top32 =
            (((const bits32_t *)run)[j] & INT32_MAX) > top32 ? ((const bits32_t *)run)[j] & INT32_MAX : top32;
    for (int64_t j = 0; j < count && size == 8; j++)
        top64 =
            (((const bits64_t *)run)[j] & INT64_MAX) > top64 ? ((const bits64_t *)run)[j] & INT64_MAX : top64;
    narrow.bits = top32;
    wide.bits = top64;
    return size == 4 ? narrow.real : wide.real;
}

/* The largest magnitude of a block that is one run without gaps; else NaN, which is usually found at once. */
GK_INLINE double scan_complete(const gk_block_t b, const int size)
{
    enum { RUN = 1024 };
    if (size == 1 || b.pixel_stride != 1 || (b.snapshots > 1 && b.snapshot_stride != b.pixels))
        return NAN;
    for (int64_t s = 0; s < b.snapshots; s++)
        for (int64_t j = 0; j < b.pixels; j += 64)
            if (b.mask[s * b.mask_stride + j / 64] !=
                UINT64_MAX >> (b.pixels - j < 64 ? 64 - (b.pixels - j) : 0))
                return NAN;
    double largest = 0;
    for (int64_t at = 0, cells = b.snapshots * b.pixels; at < cells && !isnan(largest); at += RUN) {
        const double found =
            largest_of(b.data + (b.first + at) * size, cells - at < RUN ? cells - at : RUN, size);
        largest = found <= largest ? largest : found;
    }
    return largest;
}

GK_INLINE double scan_block(const gk_block_t b, const int size)
{
    const double complete = scan_complete(b, size);
    if (!isnan(complete))
        return complete;
    enum { HELD = GK_PAD / GK_LANES };
    vec_t top[HELD] = {};
    ivec_t first_bit;
    for (int lane = 0; lane < GK_LANES; lane++)
        first_bit[lane] = INT64_C(1) << lane;
    for (int64_t s = 0; s < b.snapshots; s++) {
        for (int64_t j = 0; j < b.pixels; j += 64) {
            const word_t w = word_at(&b, s, j, size);
            double loaded[64];
            const bool in_place = size == 8 && w.step == 1 && w.bits == UINT64_MAX;
            const vec_t *values = (const vec_t *)(in_place ? (const double *)w.row + w.start : loaded);
            if (!in_place)
                load_word(w, false, loaded, size);
            ivec_t bit = first_bit, numbers = {};
            for (int64_t done = 0; done < w.count; done += GK_PAD) {
                GK_UNROLL
                for (int v = 0; v < HELD; v++, bit <<= GK_LANES) {
                    const vec_t magnitude = (vec_t)((ivec_t)*values++ & INT64_MAX);
                    top[v] = larger(magnitude, top[v]);
                    numbers |= (magnitude >= 0) & bit;
                }
            }
            uint64_t found = 0;
            for (int lane = 0; lane < GK_LANES; lane++)
                found |= (uint64_t)numbers[lane];
            b.mask[s * b.mask_stride + j / 64] = w.bits & found;
        }
    }
    double largest = 0;
    for (int j = 0; j < GK_PAD; j++)
        largest = top[j / GK_LANES][j % GK_LANES] > largest ? top[j / GK_LANES][j % GK_LANES] : largest;
    return largest;
}

double GK_KERNEL(scan)(const gk_block_t *block)
{
    return block->size == 8   ? scan_block(*block, 8)
           : block->size == 4 ? scan_block(*block, 4)
                              : scan_block(*block, 1);
}

bool GK_KERNEL(store)(const double *values, int64_t count, void *out, bool as_float)
{
    int64_t overflows = 0;
    if (as_float) {
        for (int64_t i = 0; i < count; i++) {
            ((float *)out)[i] = (float)values[i];
            overflows += fabs(values[i]) > FLT_MAX;
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            ((double *)out)[i] = values[i];
            overflows += fabs(values[i]) > DBL_MAX;
        }
    }
    return overflows == 0;
}
