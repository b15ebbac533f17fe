/* Philox for a block of counters at once. Left to itself, GCC multiplies whole 64-bit lanes, which
 * takes three times as long. Part of loops_vector.h. */

/* Counters going in, and random words coming out. */
typedef struct {
    uint32_t x[BLOCK], y[BLOCK], z[BLOCK], w[BLOCK];
} __attribute__((aligned(64))) draws;

EA_INLINE void set_counter(draws *d, int i, ea_words counter)
{
    d->x[i] = counter.x, d->y[i] = counter.y, d->z[i] = counter.z, d->w[i] = counter.w;
}

EA_INLINE ea_words drawn_words(const draws *d, size_t i)
{
    return (ea_words){d->x[i], d->y[i], d->z[i], d->w[i]};
}

#ifdef __x86_64__
#include <immintrin.h>

/* Each lane has a word in its low half. Nothing reads the high half, so that is left as it falls.
 */
typedef uint64_t wide __attribute__((vector_size(EA_VECTOR_BYTES), may_alias));
typedef uint32_t narrow __attribute__((vector_size(EA_VECTOR_BYTES)));

EA_INLINE wide times(wide a, uint32_t factor)
{
#if EA_VECTOR_BYTES == 64
    return (wide)_mm512_mul_epu32((__m512i)a, _mm512_set1_epi64(factor));
#elif EA_VECTOR_BYTES == 32
    return (wide)_mm256_mul_epu32((__m256i)a, _mm256_set1_epi64x(factor));
#else
    return (wide)_mm_mul_epu32((__m128i)a, _mm_set1_epi64x(factor));
#endif
}

EA_INLINE void philox_round(wide c[4], const uint32_t key[2])
{
    wide first = times(c[0], EA_PHILOX_FACTOR_0), second = times(c[2], EA_PHILOX_FACTOR_1);
    c[0] = (wide)((narrow)(second >> 32) ^ (narrow)c[1] ^ key[0]), c[1] = second;
    c[2] = (wide)((narrow)(first >> 32) ^ (narrow)c[3] ^ key[1]), c[3] = first;
}

EA_INLINE void draw(draws *d, const ea_keys *keys)
{
    enum { VECTORS = BLOCK / (EA_VECTOR_BYTES / 4) };
    for (int v = 0; v < VECTORS; v++) {
        wide *words = (wide *)d + v, even[4], odd[4];
        for (size_t k = 0; k < 4; k++)
            even[k] = words[k * VECTORS], odd[k] = even[k] >> 32;
        EA_UNROLL
        for (int round = 0; round < EA_KEYED_ROUNDS; round++) {
            philox_round(even, keys->of_round[round]);
            philox_round(odd, keys->of_round[round]);
        }
        for (size_t k = 0; k < 4; k++)
            words[k * VECTORS] = (even[k] & 0xffffffffu) | odd[k] << 32;
    }
}
#else
EA_INLINE void draw(draws *d, const ea_keys *keys)
{
    for (int i = 0; i < BLOCK; i++)
        set_counter(d, i, ea_keyed_philox(drawn_words(d, i), keys));
}
#endif
