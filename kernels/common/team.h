/* A team is the threads that work on one rule together: a warp on a card, and one thread on the
 * CPU. Every member, or lane, runs the same code, and they share out loops with EA_LANE_FOR. */
#ifndef EA_KERNELS_TEAM_H
#define EA_KERNELS_TEAM_H

#include "common.h"

#ifdef __CUDACC__

#define EA_LANES 32u
#define EA_LANE (threadIdx.x % EA_LANES)
#define ea_team_sync() __syncwarp()
#define ea_team_all(holds) __all_sync(~0u, holds)

EA_INLINE uint32_t ea_team_sum(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0u, value);
#else
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(~0u, value, step);
    return value;
#endif
}

/* Returns the sum over the lanes below this one, which is an exclusive prefix sum. */
EA_INLINE uint32_t ea_team_before(uint32_t value)
{
    uint32_t sum = value;
    for (uint32_t step = 1; step < EA_LANES; step *= 2) {
        uint32_t below = __shfl_up_sync(~0u, sum, step);
        sum += EA_LANE >= step ? below : 0;
    }
    return sum - value;
}

#else

#define EA_LANES 1u
#define EA_LANE 0u
#define ea_team_sync() ((void)0)
#define ea_team_all(holds) (holds)
#define ea_team_sum(value) (value)
#define ea_team_before(value) 0u

#endif

/* The value must be below 2^43. */
EA_INLINE uint64_t ea_team_sum_wide(uint64_t value)
{
    return ((uint64_t)ea_team_sum((uint32_t)(value >> 16)) << 16) +
           ea_team_sum((uint32_t)value & 0xffff);
}

#define EA_LEADER (EA_LANE == 0)
#define EA_LANE_FOR(i, count) for (uint32_t i = EA_LANE; i < (count); i += EA_LANES)

#endif
