#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t vector __attribute__((vector_size(64), may_alias));

enum { GROUP = 4 };

static inline bool any_bit(vector x)
{
    return _mm512_test_epi64_mask((__m512i)x, (__m512i)x);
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

void ea_count_avx512(const ea_count_job *job, ea_count_task task)
{
    count_task(job, task);
}
