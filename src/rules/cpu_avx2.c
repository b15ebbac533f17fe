#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t vector __attribute__((vector_size(32), may_alias));

enum { GROUP = 4 };

static inline bool any_bit(vector x)
{
    return !_mm256_testz_si256((__m256i)x, (__m256i)x);
}

/* Looks each half byte up in a table held in a register. */
static inline vector count_bits(vector x)
{
    const uint64_t first = 0x0302020102010100u, second = first + 0x0101010101010101u;
    const uint64_t low = 0x0f0f0f0f0f0f0f0fu;
    __m256i table = (__m256i)(vector){first, second, first, second};
    __m256i counts = _mm256_add_epi8(_mm256_shuffle_epi8(table, (__m256i)(x & low)),
                                     _mm256_shuffle_epi8(table, (__m256i)(x >> 4 & low)));
    return (vector)_mm256_sad_epu8(counts, _mm256_setzero_si256());
}

#include "rules/count_vector.h"
#include "rules/evolve_vector.h"
#include "rules/gain_vector.h"

const ea_rule_loops ea_rule_loops_avx2 = {count_task,  start_slots, breed_pairs,
                                          survive_run, sum_task,    score_gains};
