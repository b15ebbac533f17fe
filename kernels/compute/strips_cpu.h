/* On the CPU, a loop that draws random numbers runs in strips. The numbers of a strip are made
 * first, so each block of Philox is computed once and the loop itself can be in vectors. They are
 * the same numbers that a card draws within the loop: see parallel_cuda.h for its form of these. */
#ifndef EA_KERNELS_STRIPS_CPU_H
#define EA_KERNELS_STRIPS_CPU_H

#include "random.h"
#include "real.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read from pairs");

#if defined __AVX512F__
#define EA_BLOCK_LANES 8
#elif defined __AVX2__
#define EA_BLOCK_LANES 4
#else
#define EA_BLOCK_LANES 2
#endif

enum {
    EA_STRIP = 128,                       /* iterations */
    EA_REALS_A_BLOCK = 16 / sizeof(real), /* of four words */
    EA_CHAINS = 2,                        /* of rounds, which hide each other's latency */
    EA_BLOCKS_A_STEP = EA_CHAINS * EA_BLOCK_LANES,
    EA_NORMALS_A_STEP = EA_BLOCK_LANES * EA_REALS_A_BLOCK
};

#define EA_FOR_STRIPS(j, last)                                                                     \
    for (int j##_from = 1, j##_to;                                                                 \
         j##_to = ea_int_min(j##_from + EA_STRIP, (last) + 1), j##_from < j##_to;                  \
         j##_from = j##_to)

/* Declares `drawn`, which has `each` numbers for every iteration of the strip. */
#define EA_DRAW_STRIP(drawn, j, kind, each, position, number)                                      \
    real drawn[EA_STRIP * (each)];                                                                 \
    ea_##kind##_strip(drawn, (j##_to - j##_from) * (each), EA_COUNTER(position, number),           \
                      &x->inputs->keys)

#define EA_DRAWN(drawn, j, each, k, on_a_card) (drawn)[((j)-j##_from) * (each) + (k)]
#define EA_DRAWN_NORMAL(drawn, j, each, k, on_a_card)                                              \
    ea_box_muller(EA_DRAWN(drawn, j, each, k, 0), EA_DRAWN(drawn, j, each, (k) + 1, 0))

/* Each lane has a word in its low half, and anything in its high half. */
typedef uint64_t ea_lanes __attribute__((vector_size(8 * EA_BLOCK_LANES)));

/* Compilers do not find this instruction, and its header takes long to read. */
EA_INLINE ea_lanes ea_wide_products(ea_lanes words, uint32_t factor)
{
    ea_lanes factors = factor + (ea_lanes){0};
#if defined __AVX2__
    __asm__("vpmuludq %2, %1, %0" : "=v"(words) : "v"(words), "v"(factors));
#elif defined __x86_64__
    __asm__("pmuludq %1, %0" : "+x"(words) : "x"(factors));
#else
    words = (words & UINT32_MAX) * factors;
#endif
    return words;
}

/* This is ea_keyed_philox for EA_BLOCKS_A_STEP consecutive values of the counter's `z`. Each block
 * gives two pairs of words, with the first word of a pair in its low half. */
EA_INLINE void ea_philox_step(uint64_t *pairs, ea_words counter, const ea_keys *keys)
{
    ea_lanes zero = {0}, lanes = zero, x[EA_CHAINS], y[EA_CHAINS], z[EA_CHAINS], w[EA_CHAINS];
    for (size_t lane = 0; lane < EA_BLOCK_LANES; lane++)
        lanes[lane] = lane;
    for (size_t c = 0; c < EA_CHAINS; c++) {
        x[c] = zero + counter.x, y[c] = zero + counter.y, w[c] = zero + counter.w;
        z[c] = lanes + c * EA_BLOCK_LANES + (zero + counter.z);
    }
    for (int round = 0; round < EA_KEYED_ROUNDS; round++)
        for (size_t c = 0; c < EA_CHAINS; c++) {
            ea_lanes first = ea_wide_products(x[c], EA_PHILOX_FACTOR_0);
            ea_lanes second = ea_wide_products(z[c], EA_PHILOX_FACTOR_1);
            x[c] = second >> 32 ^ (y[c] ^ keys->of_round[round][0]);
            z[c] = first >> 32 ^ (w[c] ^ keys->of_round[round][1]);
            y[c] = second, w[c] = first;
        }
    for (size_t c = 0; c < EA_CHAINS; c++) {
        ea_lanes early = y[c] << 32 | (x[c] & UINT32_MAX), late = w[c] << 32 | (z[c] & UINT32_MAX);
        for (size_t lane = 0; lane < EA_BLOCK_LANES; lane++)
            *pairs++ = early[lane], *pairs++ = late[lane];
    }
}

/* This is ea_uniform in fp64, without the conversion that vectors before AVX-512 lack. The pair's
 * halves become the last places of 2^20 and of 1/2, and no step rounds. */
EA_INLINE double ea_uniform_of_pair(uint64_t pair)
{
    union {
        uint64_t bits;
        double value;
    } high = {0x4130000000000000 | (pair & UINT32_MAX)}, low = {0x3fe0000000000000 | pair >> 43};
    return high.value - (0x1p20 + 0.5) + low.value;
}

/* It may write more than `count`, up to a whole number of steps. */
static __attribute__((noinline, unused)) void ea_uniform_strip(real *__restrict drawn, int count,
                                                               ea_words counter,
                                                               const ea_keys *__restrict keys)
{
    for (int at = 0; at < count; at += EA_BLOCKS_A_STEP * EA_REALS_A_BLOCK) {
        union {
            uint64_t pairs[2 * EA_BLOCKS_A_STEP];
            uint32_t words[4 * EA_BLOCKS_A_STEP];
        } step;
        ea_philox_step(step.pairs, counter, keys);
        counter.z += EA_BLOCKS_A_STEP;
#pragma omp simd
        for (int k = 0; k < EA_BLOCKS_A_STEP * EA_REALS_A_BLOCK; k++)
            drawn[at + k] =
                EA_FP64 ? (real)ea_uniform_of_pair(step.pairs[k]) : ea_uniform(step.words[k], 0);
    }
}

/* Draws as ea_paired_normal does. Whole vectors are computed, so no item takes a slower path. */
static __attribute__((noinline, unused)) void
ea_normal_strip(real *__restrict drawn, int count, ea_words counter, const ea_keys *__restrict keys)
{
    ea_uniform_strip(drawn, count, counter, keys);
    for (real *at = drawn; at < drawn + count; at += EA_NORMALS_A_STEP) {
#pragma omp simd
        for (size_t k = 0; k < EA_NORMALS_A_STEP / 2; k++) {
            real radius = EA_MATH(sqrt)(-2 * EA_MATH(log)(1 - at[2 * k]));
            real angle = 2 * EA_PI * at[2 * k + 1];
            at[2 * k] = radius * EA_MATH(cos)(angle);
            at[2 * k + 1] = radius * EA_MATH(cos)(angle - EA_PI / 2);
        }
    }
}

#endif
