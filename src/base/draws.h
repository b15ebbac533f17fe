/* Philox for many counters at once, in the widest vectors that the including file is built for.
 * Left to itself, GCC multiplies whole 64-bit lanes, which takes three times as long. */
#ifndef EA_BASE_DRAWS_H
#define EA_BASE_DRAWS_H

#include "random.h"

enum { EA_DRAWS = 16 };

/* Counters going in, and random words coming out. */
typedef struct {
    uint32_t x[EA_DRAWS], y[EA_DRAWS], z[EA_DRAWS], w[EA_DRAWS];
} __attribute__((aligned(64))) ea_draws;

EA_INLINE void ea_set_counter(ea_draws *d, size_t i, ea_words counter)
{
    d->x[i] = counter.x, d->y[i] = counter.y, d->z[i] = counter.z, d->w[i] = counter.w;
}

EA_INLINE ea_words ea_drawn_words(const ea_draws *d, size_t i)
{
    return (ea_words){d->x[i], d->y[i], d->z[i], d->w[i]};
}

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

/* A wide lane has a word in its low half. Nothing reads the high half, so it is not cleared. */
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

EA_INLINE void ea_draw_all(ea_draws *d, const uint32_t keys[][2], int rounds)
{
#ifdef __x86_64__
    size_t vectors = EA_DRAWS / (EA_DRAW_BYTES / 4);
    for (size_t v = 0; v < vectors; v++) {
        ea_wide *words = (ea_wide *)d + v, even[4], odd[4];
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
    for (size_t i = 0; i < EA_DRAWS; i++) {
        ea_words c = ea_drawn_words(d, i);
        for (int round = 0; round < rounds; round++)
            c = ea_philox_round(c, keys[round][0], keys[round][1]);
        ea_set_counter(d, i, c);
    }
#endif
}

#endif
