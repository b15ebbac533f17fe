/* This header defines how a compiled function runs in parallel on a card. A team of EA_TEAM threads
 * (a power of two) all run it, and share out the iterations of its parallel loops. A team of more
 * than a warp is a whole block. objectives.h describes how a function uses these macros. */
#ifndef EA_KERNELS_PARALLEL_CUDA_H
#define EA_KERNELS_PARALLEL_CUDA_H

#include "real.h"

typedef real ea_value;

#define EA_NAME(name) name
#define EA_VALUE(x) ((real)(x))
#define EA_APPLY(function, ...) function(__VA_ARGS__)

#define EA_LANE ((int)(threadIdx.x % EA_TEAM))
#define EA_TEAM_FOR(j, from, to) for (int j = (from) + EA_LANE; j < (to); j += EA_TEAM)
#if EA_LOAD > 1
#define EA_SIMD_FOR(j, from, to, reductions) _Pragma("unroll 16") EA_TEAM_FOR(j, from, to)
#else
#define EA_SIMD_FOR(j, from, to, reductions) EA_TEAM_FOR(j, from, to)
#endif
#define EA_ONCE(store) (ea_team_wait(), EA_LANE ? (void)0 : (void)(store), ea_team_wait())
#define EA_NOTE_NAN(met_nan, value) ((met_nan) |= (value) != (value))

EA_INLINE uint32_t ea_team_mask()
{
    return EA_TEAM >= 32 ? ~0u : ((1u << EA_TEAM % 32) - 1) << (threadIdx.x % 32 - EA_LANE);
}

EA_INLINE void ea_team_wait()
{
    if (EA_TEAM > 32)
        __syncthreads();
    else if (EA_TEAM > 1)
        __syncwarp(ea_team_mask());
}

/* Every thread gets the same bits, so the team goes on taking the same branches. */
template <class T, class Combine> EA_INLINE T ea_team_reduce(T own, Combine combine)
{
    EA_UNROLL
    for (int step = 1; step < EA_TEAM && step < 32; step *= 2)
        own = combine(own, __shfl_xor_sync(ea_team_mask(), own, step));
#if EA_TEAM > 32
    __shared__ T of_warp[EA_TEAM / 32];
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = own;
    __syncthreads();
#endif
#if EA_TEAM > 256
    own = of_warp[threadIdx.x % (EA_TEAM / 32)];
    EA_UNROLL
    for (int step = 1; step < EA_TEAM / 32; step *= 2)
        own = combine(own, __shfl_xor_sync(~0u, own, step));
#elif EA_TEAM > 32
    own = of_warp[0];
    EA_UNROLL
    for (int warp = 1; warp < EA_TEAM / 32; warp++)
        own = combine(own, of_warp[warp]);
#endif
    return own;
}

template <class T> EA_INLINE T ea_team_sum(T own)
{
#if EA_ATOMIC_SUMS
    __shared__ T sum;
    __syncthreads();
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    atomicAdd(&sum, own);
    __syncthreads();
    return sum;
#else
    return ea_team_reduce(own, [](T a, T b) { return a + b; });
#endif
}

template <class T> EA_INLINE T ea_team_product(T own)
{
    return ea_team_reduce(own, [](T a, T b) { return a * b; });
}

/* Adding 0 turns -0 into 0, and adding a NaN keeps it, so all threads get the same bits. */
template <class T> EA_INLINE T ea_team_least(T own)
{
    return ea_team_reduce(own + 0, [](T a, T b) { return a < b ? a : b <= a ? b : a + b; });
}

template <class T> EA_INLINE T ea_team_greatest(T own)
{
    return ea_team_reduce(own + 0, [](T a, T b) { return a > b ? a : b >= a ? b : a + b; });
}

/* Without these, the compiler often moves the four reals one by one, which is far slower. */
EA_INLINE ea_vec4 ea_load4(const ea_vec4 *from)
{
#if EA_FP64
    double2 low = ((const double2 *)from)[0], high = ((const double2 *)from)[1];
    return {{low.x, low.y, high.x, high.y}};
#else
    float4 all = *(const float4 *)from;
    return {{all.x, all.y, all.z, all.w}};
#endif
}

EA_INLINE void ea_store4(ea_vec4 *to, ea_vec4 vec4)
{
#if EA_FP64
    ((double2 *)to)[0] = {vec4.at[0], vec4.at[1]}, ((double2 *)to)[1] = {vec4.at[2], vec4.at[3]};
#else
    *(float4 *)to = {vec4.at[0], vec4.at[1], vec4.at[2], vec4.at[3]};
#endif
}

/* These loop along rows from column 1. A thread takes four items of each row at a time. */
#define EA_FOR_VEC4(q, last) EA_TEAM_FOR(q, 0, ((last) + 3) / 4)
#define EA_IN_VEC4(j, from, to, q, last, reductions)                                               \
    EA_UNROLL                                                                                      \
    for (int k = 0, j = 4 * (q) + 1; k < 4 && (!k || (last) % 4 == 0 || j <= (last)); k++, j++)
/* This is (j - 1) / n, written so that the compiler sees that neighbours share a draw. */
#define EA_DRAW_IN_VEC4(j, q, n) ((q) * (4 / (n)) + k / (n))
#define EA_LOAD_VEC4(vec4, row, q) ea_vec4 vec4 = ea_load4((const ea_vec4 *)(row) + (q))
#define EA_NEW_VEC4(vec4, row, q) ea_vec4 vec4 = {}
#define EA_ITEM(vec4, j) (vec4).at[k]
#define EA_STORE_VEC4(vec4, row, q) ea_store4((ea_vec4 *)(row) + (q), vec4)

/* A card draws within a loop, so the whole loop is one strip: see strips_cpu.h. */
#define EA_FOR_STRIPS(j, last)                                                                     \
    for (int j##_from = 1, j##_to = (last) + 1, j##_strip = 0; j##_strip < 1; j##_strip++)
#define EA_DRAW_STRIP(drawn, j, kind, each, position, number) ((void)j##_from, (void)j##_to)
#define EA_DRAWN(drawn, j, each, k, on_a_card) on_a_card
#define EA_DRAWN_NORMAL EA_DRAWN

#define ea_inverse_root EA_MATH(rsqrt)

#endif
