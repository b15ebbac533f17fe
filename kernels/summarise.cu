/* Reductions down an array's columns, in a fixed order. A block has `width` columns and one part of
 * the rows. With several parts, a second launch combines what they left. */
#include "blocks.h"
#include "items.h"

EA_INLINE uint32_t own_column(const ea_summary_job *job)
{
    return blockIdx.x * job->width + threadIdx.x % job->width;
}

/* The result is in the block's first `width` threads. */
EA_INLINE ea_partial combine_block(const ea_summary_job *job, ea_partial own)
{
    __shared__ ea_partial of_thread[EA_SUMMARY_THREADS];
    for (uint32_t half = blockDim.x / 2; half >= job->width; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half)
            of_thread[threadIdx.x] = own;
        __syncthreads();
        if (threadIdx.x < half)
            own = ea_combine(job->summary, own, of_thread[threadIdx.x + half]);
    }
    return own;
}

extern "C" __global__ void __launch_bounds__(EA_SUMMARY_THREADS)
    reduce_rows(const __grid_constant__ ea_summary_job job)
{
    uint32_t column = own_column(&job), lanes = blockDim.x / job.width;
    uint32_t rows = column < job.from.columns ? job.from.rows : 0;
    ea_partial own = ea_no_rows(job.summary);
    ea_follow();
#pragma unroll 4
    for (uint32_t row = blockIdx.y * lanes + threadIdx.x / job.width; row < rows;
         row += job.parts * lanes)
        own = ea_combine(job.summary, own, ea_one_row(&job, row, column));
    own = combine_block(&job, own);
    if (threadIdx.x >= job.width || !rows)
        return;
    if (job.parts == 1)
        ea_conclude_column(&job, column, own);
    else
        ((ea_partial *)job.scratch)[(size_t)blockIdx.y * job.from.columns + column] = own;
}

extern "C" __global__ void __launch_bounds__(EA_SUMMARY_THREADS)
    reduce_parts(const __grid_constant__ ea_summary_job job)
{
    uint32_t column = own_column(&job), parts = column < job.from.columns ? job.parts : 0;
    const ea_partial *left = (const ea_partial *)job.scratch;
    ea_partial own = ea_no_rows(job.summary);
    ea_follow();
    for (uint32_t part = threadIdx.x / job.width; part < parts; part += blockDim.x / job.width)
        own = ea_combine(job.summary, own, left[(size_t)part * job.from.columns + column]);
    own = combine_block(&job, own);
    if (threadIdx.x < job.width && parts)
        ea_conclude_column(&job, column, own);
}

extern "C" __global__ void place_sorted(const __grid_constant__ ea_summary_job job)
{
    uint32_t rank = blockIdx.x * blockDim.x + threadIdx.x;
    ea_follow();
    if (rank < job.from.rows)
        ea_place_sorted(&job, rank);
}
