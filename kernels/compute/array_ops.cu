/* These kernels reduce each column of an array, in a fixed order. A block takes `width` columns and
 * one part of the rows. If there are several parts, a second launch combines their results. */
#include "array_ops.h"
#include "blocks.h"
#include "replay.h"

enum { BATCH = 8 };

EA_INLINE uint32_t own_column(const ea_summary_job *job)
{
    return blockIdx.x * job->width + threadIdx.x % job->width;
}

EA_INLINE ea_partial combine_warp(const ea_summary_job *job, ea_partial own)
{
    for (uint32_t step = 16; step >= job->width; step /= 2)
        own = ea_combine(
            job->summary, own,
            {__shfl_xor_sync(~0u, own.value, step), __shfl_xor_sync(~0u, own.row, step)});
    return own;
}

/* The result is in the block's first `width` threads. */
EA_INLINE ea_partial combine_block(const ea_summary_job *job, ea_partial own)
{
    __shared__ ea_partial of_warp[EA_SUMMARY_THREADS];
    own = combine_warp(job, own);
    if (threadIdx.x % 32 < job->width)
        of_warp[threadIdx.x / 32 * job->width + threadIdx.x % 32] = own;
    __syncthreads();
    if (threadIdx.x >= 32)
        return own;
    own = ea_no_rows(job->summary);
    for (uint32_t k = threadIdx.x; k < blockDim.x / 32 * job->width; k += 32)
        own = ea_combine(job->summary, own, of_warp[k]);
    return combine_warp(job, own);
}

/* Reduces a thread's share of a column. A batch's loads are unconditional, so they overlap. */
template <class T>
EA_INLINE ea_partial scan(const ea_summary_job *job, uint32_t first, uint32_t column)
{
    const T *items = (const T *)job->from.at + ea_item_offset(&job->from, 0, column);
    size_t pitch = job->from.group ? job->from.group : job->from.pitch;
    uint32_t step = job->parts * (blockDim.x / job->width);
    ea_partial own = {ea_no_rows(job->summary).value, first};
    double sign = job->summary >= EA_MAX ? -1 : 1;
    for (uint32_t start = first; start < job->from.rows; start += BATCH * step) {
        T batch[BATCH];
        EA_UNROLL
        for (uint32_t k = 0; k < BATCH; k++)
            batch[k] = items[min(start + k * step, job->from.rows - 1) * pitch];
        EA_UNROLL
        for (uint32_t k = 0, row = start; k < BATCH && row < job->from.rows; k++, row += step) {
            double value = sign * batch[k];
            if (job->summary <= EA_MEAN)
                own.value += value;
            else if (value < own.value)
                own = {value, row};
        }
    }
    return own;
}

extern "C" __global__ void __launch_bounds__(EA_SUMMARY_THREADS)
    reduce_rows(const __grid_constant__ ea_summary_job job, ea_replay replay)
{
    uint32_t column = own_column(&job), lanes = blockDim.x / job.width;
    uint32_t rows = column < job.from.columns ? job.from.rows : 0;
    uint32_t first = blockIdx.y * lanes + threadIdx.x / job.width;
    ea_partial own = ea_no_rows(job.summary);
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    if (first < rows)
        own = job.from.element == EA_OF_FP32   ? scan<float>(&job, first, column)
              : job.from.element == EA_OF_FP64 ? scan<double>(&job, first, column)
                                               : scan<int>(&job, first, column);
    own = combine_block(&job, own);
    if (threadIdx.x >= job.width || !rows)
        return;
    if (job.parts == 1)
        ea_conclude_column(&job, column, own);
    else
        ((ea_partial *)job.scratch)[(size_t)blockIdx.y * job.from.columns + column] = own;
}

extern "C" __global__ void __launch_bounds__(EA_SUMMARY_THREADS)
    reduce_parts(const __grid_constant__ ea_summary_job job, ea_replay replay)
{
    uint32_t column = own_column(&job), parts = column < job.from.columns ? job.parts : 0;
    const ea_partial *left = (const ea_partial *)job.scratch;
    ea_partial own = ea_no_rows(job.summary);
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    for (uint32_t part = threadIdx.x / job.width; part < parts; part += blockDim.x / job.width)
        own = ea_combine(job.summary, own, left[(size_t)part * job.from.columns + column]);
    own = combine_block(&job, own);
    if (threadIdx.x < job.width && parts)
        ea_conclude_column(&job, column, own);
}
