/* These kernels reduce each column of an array, in a fixed order. A block takes `width` columns and
 * one part of the rows. If there are several parts, a second launch combines their results. */
#include "array_ops.h"
#include "blocks.h"
#include "replay.h"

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

/* NaN counts as the worst value. Rows past the last stand for it. */
template <int SIGN, class T>
EA_INLINE ea_partial extreme_of(const T *batch, uint32_t start, uint32_t step, uint32_t last)
{
    T best = batch[0];
    uint32_t winner = 0;
    if (best != best)
        best = (T)(SIGN * EA_INFINITY);
    EA_UNROLL
    for (uint32_t k = 1; k < EA_SUMMARY_BATCH; k++)
        if (SIGN > 0 ? batch[k] < best : batch[k] > best)
            best = batch[k], winner = k;
    return {SIGN * (double)best, min(start + winner * step, last)};
}

/* Reduces a batch of a thread's rows. Its loads are unconditional, so they overlap. Items are
 * compared in their own type, because one multiprocessor converts them slowly. */
template <class T>
EA_INLINE ea_partial reduce_batch(const ea_summary_job *job, const T *items, uint32_t start,
                                  uint32_t step)
{
    uint32_t pitch = job->from.group ? job->from.group : job->from.pitch;
    uint32_t last = job->from.rows - 1;
    T batch[EA_SUMMARY_BATCH];
    EA_UNROLL
    for (uint32_t k = 0; k < EA_SUMMARY_BATCH; k++)
        batch[k] = items[(size_t)min(start + k * step, last) * pitch];
    if (job->summary <= EA_MEAN) {
        double sum = 0;
        uint32_t count = (last - start) / step + 1;
        EA_UNROLL
        for (uint32_t k = 0; k < EA_SUMMARY_BATCH; k++)
            sum += k < count ? batch[k] : 0;
        return {sum, 0};
    }
    return job->summary >= EA_MAX ? extreme_of<-1>(batch, start, step, last)
                                  : extreme_of<1>(batch, start, step, last);
}

template <class T>
EA_INLINE ea_partial scan(const ea_summary_job *job, uint32_t first, uint32_t column)
{
    const T *items = (const T *)job->from.at + ea_item_offset(&job->from, 0, column);
    uint32_t step = job->parts * (blockDim.x / job->width), stride = EA_SUMMARY_BATCH * step;
    ea_partial own = ea_no_rows(job->summary);
    for (uint32_t start = first; start < job->from.rows; start += stride)
        own = ea_combine(job->summary, own, reduce_batch(job, items, start, step));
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
