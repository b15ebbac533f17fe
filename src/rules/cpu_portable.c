#include <stdbool.h>
#include <stdint.h>

typedef uint64_t vector __attribute__((vector_size(16), may_alias));

enum { GROUP = 2 };

static inline bool any_bit(vector x)
{
    return x[0] | x[1];
}

/* Sums neighbouring bits, then pairs, and so on. */
static inline vector count_bits(vector x)
{
    x -= x >> 1 & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + (x >> 2 & 0x3333333333333333u);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fu;
    x += x >> 8;
    x += x >> 16;
    return (x + (x >> 32)) & 0x7f;
}

#include "rules/count_vector.h"
#include "rules/evolve_vector.h"
#include "rules/gain_vector.h"

const ea_rule_loops ea_rule_loops_portable = {count_task,  start_slots, breed_pairs,
                                              survive_run, sum_task,    score_gains};
