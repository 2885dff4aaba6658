/* Random draws that are a function of their keys, so that no thread count or share of pixels changes them. */
#ifndef GK_CORE_RANDOM_H
#define GK_CORE_RANDOM_H

#include <stdint.h>

typedef enum {
    GK_DRAW_MASK,
    GK_DRAW_SQUARE,
    GK_DRAW_START,
    GK_DRAW_SAMPLE,
    GK_DRAW_ORDER,
    GK_DRAW_DONOR,
    GK_DRAW_WINDOW,
    GK_DRAW_GAP,
    GK_DRAW_POINT
} gk_draw_t;

/* The finaliser of SplitMix64. */
static inline uint64_t gk_mix(uint64_t x)
{
    x += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

/* Uniform on [0, 1). */
static inline double gk_uniform(int64_t seed, gk_draw_t purpose, int64_t first_key, int64_t second_key)
{
    const uint64_t stream = gk_mix((uint64_t)seed * 64 + purpose);
    return (double)(int64_t)(gk_mix(gk_mix(stream ^ (uint64_t)first_key) ^ (uint64_t)second_key) >> 11) *
           0x1p-53;
}

#endif
