/* Philox for many counters at once, in the widest vectors that the including file is built for.
 * Left to itself, GCC multiplies whole 64-bit lanes, which takes three times as long. */
#ifndef EA_BASE_DRAWS_H
#define EA_BASE_DRAWS_H

#include "random.h"

#ifdef __x86_64__
#include <immintrin.h>

#if defined __AVX512F__
#define EA_DRAW_BYTES 64
#define EA_WIDEN(a, factor) _mm512_mul_epu32((__m512i)(a), _mm512_set1_epi64(factor))
#elif defined __AVX2__
#define EA_DRAW_BYTES 32
#define EA_WIDEN(a, factor) _mm256_mul_epu32((__m256i)(a), _mm256_set1_epi64x(factor))
#else
#define EA_DRAW_BYTES 16
#define EA_WIDEN(a, factor) _mm_mul_epu32((__m128i)(a), _mm_set1_epi64x(factor))
#endif

/* A wide lane has a word in its low half. Nothing reads the high half, so it is left as it falls.
 */
typedef uint64_t ea_wide __attribute__((vector_size(EA_DRAW_BYTES), may_alias));
typedef uint32_t ea_narrow __attribute__((vector_size(EA_DRAW_BYTES)));

EA_INLINE void ea_wide_round(ea_wide c[4], const uint32_t key[2])
{
    ea_wide first = (ea_wide)EA_WIDEN(c[0], EA_PHILOX_FACTOR_0);
    ea_wide second = (ea_wide)EA_WIDEN(c[2], EA_PHILOX_FACTOR_1);
    c[0] = (ea_wide)((ea_narrow)(second >> 32) ^ (ea_narrow)c[1] ^ key[0]), c[1] = second;
    c[2] = (ea_wide)((ea_narrow)(first >> 32) ^ (ea_narrow)c[3] ^ key[1]), c[3] = first;
}
#endif

/* Turns counters into random words. `columns` is aligned to 64 bytes, and has all their x, then y,
 * z and w. `count` is a multiple of 16. */
EA_INLINE void ea_draw_columns(void *columns, size_t count, const uint32_t keys[][2], int rounds)
{
#ifdef __x86_64__
    size_t vectors = count / (EA_DRAW_BYTES / 4);
    for (size_t v = 0; v < vectors; v++) {
        ea_wide *words = (ea_wide *)columns + v, even[4], odd[4];
        for (size_t k = 0; k < 4; k++)
            even[k] = words[k * vectors], odd[k] = even[k] >> 32;
        EA_UNROLL
        for (int round = 0; round < rounds; round++) {
            ea_wide_round(even, keys[round]);
            ea_wide_round(odd, keys[round]);
        }
        for (size_t k = 0; k < 4; k++)
            words[k * vectors] = (even[k] & 0xffffffffu) | odd[k] << 32;
    }
#else
    uint32_t *x = columns, *y = x + count, *z = y + count, *w = z + count;
    for (size_t i = 0; i < count; i++) {
        ea_words c = {x[i], y[i], z[i], w[i]};
        for (int round = 0; round < rounds; round++)
            c = ea_philox_round(c, keys[round][0], keys[round][1]);
        x[i] = c.x, y[i] = c.y, z[i] = c.z, w[i] = c.w;
    }
#endif
}

#endif
