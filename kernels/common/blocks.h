/* This header holds the reductions and barriers with which a card's threads work together. It is
 * for CUDA only, and it assumes that a block is a whole number of warps. */
#ifndef EA_KERNELS_BLOCKS_H
#define EA_KERNELS_BLOCKS_H

#include "ranking.h"
#include "replay.h"

EA_INLINE uint32_t ea_warp_least(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(~0u, value);
#else
    for (int step = 16; step; step /= 2)
        value = min(value, __shfl_xor_sync(~0u, value, step));
    return value;
#endif
}

EA_INLINE ea_ranked ea_warp_first(ea_ranked own)
{
    uint32_t high = ea_warp_least(own.key >> 32);
    uint32_t low = ea_warp_least(own.key >> 32 == high ? (uint32_t)own.key : ~0u);
    uint64_t key = (uint64_t)high << 32 | low;
    return ea_ranked_of(key, ea_warp_least(own.key == key ? own.index : ~0u));
}

/* Gives every lane of a warp the best entry of a list. */
EA_INLINE ea_ranked ea_warp_first_of(const ea_ranked *list, uint32_t count)
{
    ea_ranked first = EA_NOBODY;
#pragma unroll 1
    for (uint32_t i = threadIdx.x % 32; i < count; i += 32)
        first = ea_first(first, list[i]);
    return ea_warp_first(first);
}

EA_INLINE ea_ranked ea_block_first(ea_ranked own)
{
    __shared__ ea_ranked of_warp[32];
    own = ea_warp_first(own);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    return ea_warp_first_of(of_warp, blockDim.x / 32);
}

EA_INLINE ea_ranked ea_block_first_of(const ea_ranked *list, uint32_t count)
{
    ea_ranked first = EA_NOBODY;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        first = ea_first(first, list[i]);
    return ea_block_first(first);
}

/* A kernel that was launched early (see ea_grid) calls this before it touches memory. It waits for
 * the previous kernel to end, and lets the next one start loading. */
EA_INLINE void ea_await_previous()
{
#if __CUDA_ARCH__ >= 900 && !defined CUDA_ON_CPU
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* Begins the definition of a kernel whose body is skipped once a replay has stopped. The last
 * arguments are its launch bounds. The body still calls ea_await_previous, as late as it can. */
#define EA_STOPPABLE_KERNEL(name, job_type, ...)                                                   \
    EA_INLINE void name##_body(const job_type &job);                                               \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__)                                      \
        name(const __grid_constant__ job_type job, ea_replay replay)                               \
    {                                                                                              \
        if (replay.stopped)                                                                        \
            ea_await_previous();                                                                   \
        if (!ea_has_stopped(replay))                                                               \
            name##_body(job);                                                                      \
    }                                                                                              \
    EA_INLINE void name##_body(const job_type &job)

/* Waits for all blocks, which must have been launched together. Their arrivals add up to 2^31, so
 * the counter's top bit flips with the last one, and it never needs resetting. */
EA_INLINE void ea_grid_barrier(uint32_t *counter)
{
    __syncthreads();
    if (gridDim.x == 1)
        return;
    if (threadIdx.x == 0) {
        uint32_t share = blockIdx.x ? 1 : 0x80000001u - gridDim.x, before, now;
#ifdef CUDA_ON_CPU
        before = atomicAdd(counter, share);
        do
            now = __ldcg(counter);
#else
        asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"(counter), "r"(share)
                     : "memory");
        do /* NOLINT(bugprone-infinite-loop): the load sets `now` */
            asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(counter) : "memory");
#endif
        while (!((now ^ before) >> 31));
    }
    __syncthreads();
}

#endif
