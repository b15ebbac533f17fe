/* Individuals are ranked by an integer key that sorts as their cost. The lower index wins a tie. */
#ifndef EA_KERNELS_RANKING_H
#define EA_KERNELS_RANKING_H

#include "common.h"

#define EA_LAST_KEY (~0ull) /* after that of any cost */
#define EA_INFINITE_KEY 0xfff0000000000000ull

typedef struct {
    uint64_t key;
    uint32_t index;
} EA_ALIGNED ea_ranked;

typedef union {
    double cost;
    uint64_t bits;
} ea_cost_bits;

/* Returns an integer that sorts as the cost does. The cost must not be NaN. */
EA_INLINE uint64_t ea_key(double cost)
{
    ea_cost_bits c = {cost};
    return c.bits >> 63 ? 0 - c.bits : c.bits | 1ull << 63;
}

EA_INLINE double ea_key_cost(uint64_t key)
{
    ea_cost_bits c;
    c.bits = key >> 63 ? key << 1 >> 1 : 0 - key;
    return c.cost;
}

EA_INLINE ea_ranked ea_ranked_of(uint64_t key, uint32_t index)
{
    ea_ranked entry = {key, index};
    return entry;
}

#define EA_NOBODY ea_ranked_of(EA_LAST_KEY, ~0u)

EA_INLINE bool ea_before(ea_ranked a, ea_ranked b)
{
    return (a.key < b.key) | ((a.key == b.key) & (a.index < b.index));
}

EA_INLINE ea_ranked ea_first(ea_ranked a, ea_ranked b)
{
    return ea_before(b, a) ? b : a;
}

#endif
