/* Products of small whole numbers, such as the pixels of images. In 16 bits they are exact, and a vector
 * holds four times as many. */
#include "kernels/isa.h"

#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { PER_WORD = 4, LARGEST = 2047 };

static_assert((int64_t)LARGEST * LARGEST * GK_WHOLE_DEPTH <= INT32_MAX, "no sum overflows");

bool GK_KERNEL(narrow)(const double *values, int64_t depth, int64_t order, int64_t stride, int16_t *out)
{
    typedef uint64_t words_t __attribute__((vector_size(GK_LANES * 8)));
    const double rounder = 0x1.8p52; /* adding it leaves the nearest whole number in the low bits */
    for (int64_t j = 0; j < gk_padded(order); j += GK_LANES) {
        ivec_t fits = ~(ivec_t){};
        for (int64_t k = 0; k < GK_PANEL; k += PER_WORD) {
            words_t words = {};
            GK_UNROLL
            for (int part = 0; part < PER_WORD; part++) {
                const vec_t x =
                    k + part < depth ? *(const vec_t *)(values + (k + part) * stride + j) : (vec_t){};
                const ivec_t bits = (ivec_t)(x + rounder) & INT64_MAX;
                fits &= ((vec_t)bits - rounder == x) & ((vec_t)((ivec_t)x & INT64_MAX) <= LARGEST);
                words = words << 16 | ((words_t)bits & 0xffff);
            }
            GK_UNROLL
            for (int lane = 0; lane < GK_LANES; lane++)
                memcpy(out + (j + lane) * GK_WHOLE_STRIDE + k, &(uint64_t){words[lane]}, sizeof(uint64_t));
        }
        for (int lane = 0; lane < GK_LANES; lane++)
            if (!fits[lane])
                return false;
    }
    return true;
}

#ifdef __AVX2__
enum { BYTES = 32 };
#else
enum { BYTES = 16 };
#endif
typedef int16_t shorts_t __attribute__((vector_size(BYTES), may_alias));
typedef int32_t ints_t __attribute__((vector_size(BYTES)));

/* Multiplies lane by lane, and adds the products in pairs. */
GK_INLINE ints_t multiply(shorts_t a, shorts_t b)
{
#ifdef __AVX2__
    return (ints_t)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elifdef __SSE2__
    return (ints_t)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    ints_t sums;
    for (int lane = 0; lane < BYTES / 4; lane++)
        sums[lane] = a[lane] * b[lane] + a[lane + BYTES / 4] * b[lane + BYTES / 4];
    return sums;
#endif
}

GK_INLINE void tile(const int16_t *a, const int16_t *b, int64_t panels, int rows, double *c, int64_t stride)
{
    ints_t sum[2][4] = {};
    for (int64_t k = 0; k < panels * GK_PANEL; k += BYTES / 2) {
        GK_UNROLL
        for (int64_t j = 0; j < 4; j++) {
            GK_UNROLL
            for (int64_t r = 0; r < 2; r++)
                sum[r][j] += multiply(*(const shorts_t *)(a + r * GK_WHOLE_STRIDE + k),
                                      *(const shorts_t *)(b + j * GK_WHOLE_STRIDE + k));
        }
    }
    GK_UNROLL
    for (int r = 0; r < 2; r++) {
        GK_UNROLL
        for (int j = 0; j < 4; j++) {
            int32_t total = 0;
            for (int lane = 0; lane < BYTES / 4; lane++)
                total += sum[r][j][lane];
            if (r < rows)
                c[r * stride + j] += total;
        }
    }
}

void GK_KERNEL(whole_gram)(const int16_t *rows, int64_t order, int64_t panels, double *gram, int64_t stride)
{
    enum { BAND = 16 }; /* rows that stay in the first cache */
    for (int64_t left = 0; left < order; left += BAND)
        for (int64_t i = left; i < order; i += 2)
            for (int64_t j = left; j < left + BAND && j <= i; j += 4)
                tile(rows + i * GK_WHOLE_STRIDE, rows + j * GK_WHOLE_STRIDE, panels, i + 1 < order ? 2 : 1,
                     gram + i * stride + j, stride);
}
