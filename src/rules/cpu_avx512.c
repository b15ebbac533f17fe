#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t vector __attribute__((vector_size(64), may_alias));

enum { GROUP = 8 };

static inline bool any_bit(vector x)
{
    return _mm512_test_epi64_mask((__m512i)x, (__m512i)x);
}

#define HAS_TERNARY_LOGIC
static inline vector keep(vector rows, vector map, vector flip)
{
    return (vector)_mm512_ternarylogic_epi64((__m512i)rows, (__m512i)map, (__m512i)flip, 0x60);
}

static inline vector majority(vector a, vector b, vector c)
{
    return (vector)_mm512_ternarylogic_epi64((__m512i)a, (__m512i)b, (__m512i)c, 0xe8);
}

static inline vector count_bits(vector x)
{
    return (vector)_mm512_popcnt_epi64((__m512i)x);
}

#include "rules/count_vector.h"
#include "rules/evolve_vector.h"
#include "rules/gain_vector.h"

const ea_rule_loops ea_rule_loops_avx512 = {count_task,  start_slots, breed_pairs,
                                            survive_run, sum_task,    score_gains};
