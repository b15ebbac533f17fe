/* The interpreter takes a tile of rows through each step, so that many rows share its dispatch. On
 * the CPU one thread takes a tree, with vectors across the tile. On a card a block takes a tree,
 * each warp a tile, and each thread EA_ROWS rows of that, in registers. This header hides the
 * difference. A card's file defines EA_ROWS first. */
#ifndef EA_KERNELS_TREE_TILES_H
#define EA_KERNELS_TREE_TILES_H

#include "team.h"
#include "tree_operators.h"

#ifdef __CUDACC__

typedef float ea_wide;

#define EA_MOST_WARPS 8
#define EA_ON_TILE EA_INLINE
#define EA_WARP (threadIdx.x / EA_LANES)
#define EA_WARPS (blockDim.x / EA_LANES)
#define ea_block_sync() __syncthreads()
#define EA_EACH_ROW(r)                                                                             \
    EA_UNROLL                                                                                      \
    for (int r = 0; r < EA_ROWS; r++)
#define ea_narrow(wide) (wide)

/* A thread's rows come in fours, which it moves at once. */
#define EA_ROW_IN_TILE(r) ((r) / 4 * 4 * EA_LANES + 4 * EA_LANE + (r) % 4)

#define EA_FETCH(name, from)                                                                       \
    float name[EA_ROWS];                                                                           \
    ea_fetch_rows(name, from)

#define EA_PUT(to, r, value)                                                                       \
    do {                                                                                           \
        float put[EA_ROWS];                                                                        \
        EA_EACH_ROW (r)                                                                            \
            put[r] = value;                                                                        \
        ea_put_rows(to, put);                                                                      \
    } while (0)

EA_INLINE void ea_fetch_rows(float *rows, const float *from)
{
    EA_UNROLL
    for (int r = 0; r < EA_ROWS; r += 4) {
        float4 four = *(const float4 *)(from + EA_ROW_IN_TILE(r));
        rows[r] = four.x, rows[r + 1] = four.y, rows[r + 2] = four.z, rows[r + 3] = four.w;
    }
}

EA_INLINE void ea_put_rows(float *to, const float *rows)
{
    EA_UNROLL
    for (int r = 0; r < EA_ROWS; r += 4) {
        float4 four = {rows[r], rows[r + 1], rows[r + 2], rows[r + 3]};
        *(float4 *)(to + EA_ROW_IN_TILE(r)) = four;
    }
}

/* Gives every thread the value of the block's first. */
EA_INLINE float ea_block_share(float value)
{
    __shared__ float first;
    __syncthreads();
    if (threadIdx.x == 0)
        first = value;
    __syncthreads();
    return first;
}

/* Gives every thread the block's totals of up to eight numbers. */
EA_INLINE void ea_block_add(double *sums, int count)
{
    __shared__ double of_warp[EA_MOST_WARPS][8];
    __syncthreads();
    EA_UNROLL
    for (int k = 0; k < count; k++) {
        for (int step = 16; step; step /= 2)
            sums[k] += __shfl_xor_sync(~0u, sums[k], step);
        if (EA_LEADER)
            of_warp[EA_WARP][k] = sums[k];
        sums[k] = 0;
    }
    __syncthreads();
    EA_ROLLED
    for (uint32_t warp = 0; warp < EA_WARPS; warp++) {
        EA_UNROLL
        for (int k = 0; k < count; k++)
            sums[k] += of_warp[warp][k];
    }
}

#else

#include "vector.h"

typedef float ea_wide __attribute__((vector_size(EA_VECTOR_BYTES), may_alias));

#define EA_ROWS 128
#define EA_ON_TILE static __attribute__((noinline)) /* its rows are in memory anyway */
#define EA_WARP 0u
#define EA_WARPS 1u
#define ea_block_sync() ((void)0)
#define ea_block_share(value) (value)
#define ea_block_add(sums, count) ((void)0)
#ifdef __clang__
#define EA_EACH_ROW(r) _Pragma("omp simd") for (int r = 0; r < EA_ROWS; r++)
#else /* GCC would unroll all of those loops, and take three times as long to build them. */
#define EA_EACH_ROW(r)                                                                             \
    _Pragma("GCC ivdep") EA_VECTORISE                                                              \
    for (int r = 0; r < EA_ROWS; r++)
#endif
#define EA_ROW_IN_TILE(r) (r)
#define EA_FETCH(name, from) const float *name = from

#define EA_PUT(to, r, value)                                                                       \
    do {                                                                                           \
        float *put = to;                                                                           \
        EA_EACH_ROW (r)                                                                            \
            put[r] = value;                                                                        \
    } while (0)

EA_INLINE float ea_narrow(ea_wide wide)
{
    typedef float four __attribute__((vector_size(16), may_alias));
    four sum = *(four *)&wide;
    for (int k = 1; k < EA_WIDTH / 4; k++)
        sum += ((four *)&wide)[k];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

#endif

enum { EA_TILE = EA_ROWS * EA_LANES, EA_WIDES = EA_ROWS * sizeof(float) / sizeof(ea_wide) };

#define EA_ROW_VALUES(name) float name[EA_ROWS] __attribute__((aligned(sizeof(ea_wide))))
#define EA_WIDE(rows, k) (((const ea_wide *)(rows))[k])
#define EA_BLOCK_LEADER (EA_WARP == 0 && EA_LEADER)

#endif
