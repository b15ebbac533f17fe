/* Random numbers are counter-based: a draw is a function of the seed, run, generation, individual
 * and purpose. It never depends on which thread or device computes it. */
#ifndef EA_KERNELS_RANDOM_H
#define EA_KERNELS_RANDOM_H

#include "common.h"

typedef struct {
    uint32_t x, y, z, w;
} ea_words;

#define EA_PHILOX_FACTOR_0 0xd2511f53u
#define EA_PHILOX_FACTOR_1 0xcd9e8d57u
#define EA_PHILOX_STEP_0 0x9e3779b9u
#define EA_PHILOX_STEP_1 0xbb67ae85u

EA_INLINE ea_words ea_philox_round(ea_words c, uint32_t key0, uint32_t key1)
{
    uint64_t first = (uint64_t)c.x * EA_PHILOX_FACTOR_0,
             second = (uint64_t)c.z * EA_PHILOX_FACTOR_1;
    c.x = (uint32_t)(second >> 32) ^ c.y ^ key0;
    c.y = (uint32_t)second;
    c.z = (uint32_t)(first >> 32) ^ c.w ^ key1;
    c.w = (uint32_t)first;
    return c;
}

enum { EA_FULL_ROUNDS = 10 };

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
EA_INLINE ea_words ea_philox(ea_words c, uint64_t key)
{
    uint32_t key0 = (uint32_t)key, key1 = (uint32_t)(key >> 32);
    EA_UNROLL
    for (uint32_t round = 0; round < EA_FULL_ROUNDS; round++)
        c = ea_philox_round(c, key0 + round * EA_PHILOX_STEP_0, key1 + round * EA_PHILOX_STEP_1);
    return c;
}

/* Real-valued populations draw so often that they use Philox4x32-7: the fewest rounds that its
 * authors found to pass BigCrush. */
enum { EA_KEYED_ROUNDS = 7 };

/* This is a seed with the key of each round worked out in advance. Passed among a kernel's
 * parameters, it saves a third of the instructions of a draw. */
typedef struct {
    uint32_t of_round[EA_KEYED_ROUNDS][2];
} ea_keys;

EA_INLINE void ea_list_keys(uint64_t seed, uint32_t rounds, uint32_t keys[][2])
{
    for (uint32_t round = 0; round < rounds; round++) {
        keys[round][0] = (uint32_t)seed + round * EA_PHILOX_STEP_0;
        keys[round][1] = (uint32_t)(seed >> 32) + round * EA_PHILOX_STEP_1;
    }
}

EA_INLINE ea_keys ea_keys_of(uint64_t seed)
{
    ea_keys keys;
    ea_list_keys(seed, EA_KEYED_ROUNDS, keys.of_round);
    return keys;
}

EA_INLINE ea_words ea_keyed_philox(ea_words c, const ea_keys *keys)
{
    EA_UNROLL
    for (int round = 0; round < EA_KEYED_ROUNDS; round++)
        c = ea_philox_round(c, keys->of_round[round][0], keys->of_round[round][1]);
    return c;
}

/* Every seeded result depends on these numbers, so add a new purpose only at the end. */
typedef enum {
    EA_FOR_SEED,
    EA_FOR_SHUFFLE,
    EA_FOR_STRATA,
    EA_FOR_SEED_ROW,
    EA_FOR_START,
    EA_FOR_CONDITION,
    EA_FOR_TOURNAMENT,
    EA_FOR_CROSSOVER,
    EA_FOR_CHILD,
    EA_FOR_MUTATION,
    EA_FOR_SPECIALIZING,
    EA_FOR_GENES,
    EA_FOR_MATING,
    EA_FOR_OPPONENTS,
    EA_FOR_SEGMENT,
    EA_FOR_NOISE,
    EA_FOR_VELOCITY,
    EA_FOR_NEIGHBOUR,
    EA_FOR_SCRIPT,
    EA_FOR_JITTER,
    EA_FOR_FOLDS,
    EA_FOR_DONORS,
    EA_FOR_CROSSING,
    EA_FOR_SAMPLE,
    EA_FOR_STRATEGY
} ea_purpose;

EA_INLINE ea_words ea_counter(uint32_t run, uint32_t generation, uint32_t individual,
                              ea_purpose purpose)
{
    ea_words counter = {individual, generation, run, (uint32_t)purpose << 24};
    return counter;
}

/* Selects one of the 2^24 draws that a counter has for its purpose. */
EA_INLINE ea_words ea_numbered(ea_words counter, uint32_t number)
{
    counter.w += number;
    return counter;
}

/* A stream gives up to 2^26 random words, one after another. */
typedef struct {
    uint64_t seed;
    ea_words counter, ready;
    uint32_t left;
} ea_rng;

EA_INLINE ea_rng ea_rng_open(uint64_t seed, uint32_t run, uint32_t generation, uint32_t individual,
                             ea_purpose purpose)
{
    ea_rng rng = {seed, ea_counter(run, generation, individual, purpose), {0, 0, 0, 0}, 0};
    return rng;
}

EA_INLINE uint32_t ea_rng_word(ea_rng *rng)
{
    if (!rng->left) {
        rng->ready = ea_philox(rng->counter, rng->seed);
        rng->counter.w++;
        rng->left = 4;
    }
    uint32_t word = rng->ready.x; /* shifted, not indexed, to stay in a card's registers */
    rng->ready.x = rng->ready.y;
    rng->ready.y = rng->ready.z;
    rng->ready.z = rng->ready.w;
    rng->left--;
    return word;
}

EA_INLINE uint64_t ea_rng_seed(ea_rng *rng)
{
    uint64_t high = ea_rng_word(rng);
    return high << 32 | ea_rng_word(rng);
}

/* Maps a random word to 0 .. count - 1. */
EA_INLINE uint32_t ea_below(uint32_t word, uint32_t count)
{
    return (uint32_t)((uint64_t)word * count >> 32);
}

/* Odds are a probability in units of 2^-31. */
typedef uint32_t ea_odds;

EA_INLINE ea_odds ea_odds_of(double probability)
{
    return (ea_odds)(probability * 2147483648.0);
}

EA_INLINE bool ea_happens(uint32_t word, ea_odds odds)
{
    return word >> 1 < odds;
}

/* Sets each of 32 bits with the given odds, cut to 16 binary places. A place costs one word. */
EA_INLINE uint32_t ea_rng_bits(ea_rng *rng, ea_odds odds)
{
    uint32_t places = odds >> 15, bits = 0;
    if (!places || places >> 16)
        return places ? ~0u : 0;
    for (int place = ea_lowest_bit(places); place < 16; place++) {
        uint32_t word = ea_rng_word(rng);
        bits = places >> place & 1 ? bits | word : bits & word;
    }
    return bits;
}

/* A shuffle is a random permutation of 0 .. count - 1, any entry of which can be found alone. */
typedef struct {
    uint32_t count, mask, shift;
    uint64_t key;
} ea_shuffle;

EA_INLINE ea_shuffle ea_shuffle_of(uint32_t count, uint64_t key)
{
    uint32_t bits = 1;
    while (bits < 32 && (count - 1) >> bits)
        bits++;
    ea_shuffle shuffle = {count, ~0u >> (32 - bits), (bits + 1) / 2, key};
    return shuffle;
}

/* Derives one of many unrelated shuffles of the same size. */
EA_INLINE ea_shuffle ea_shuffle_number(ea_shuffle shuffle, uint32_t number)
{
    shuffle.key += number * 0x9e3779b97f4a7c15ull;
    shuffle.key = (shuffle.key ^ shuffle.key >> 31) * 0xd6e8feb86659fd93ull;
    return shuffle;
}

/* Permutes the numbers below the next power of two. */
EA_INLINE uint32_t ea_scramble(ea_shuffle shuffle, uint32_t i)
{
    EA_UNROLL
    for (int round = 0; round < 3; round++) {
        i = ((i + (uint32_t)(shuffle.key >> (32 - 16 * round))) * 0x2c1b3c6du) & shuffle.mask;
        i ^= i >> shuffle.shift;
    }
    return i;
}

/* Repeats the permutation until the result is in range (cycle walking), which stays one-to-one. */
EA_INLINE uint32_t ea_shuffled(ea_shuffle shuffle, uint32_t i)
{
    do
        i = ea_scramble(shuffle, i);
    while (i >= shuffle.count);
    return i;
}

#endif
