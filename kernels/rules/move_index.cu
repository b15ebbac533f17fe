/* These kernels rearrange a large table's index, which would take the host far longer. A thread
 * takes one code, or one word of a map. */
#include "index_jobs.h"

extern "C" __global__ void order_codes(const __grid_constant__ ea_order_job job)
{
    size_t number = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (number < job.rows)
        job.by_number[number] = job.by_row[job.order[number]];
}

/* Moves the bits of the positions that are kept to their new places in `packed`. */
extern "C" __global__ void pack_map(const __grid_constant__ ea_compact_job job)
{
    uint32_t word = blockIdx.x * blockDim.x + threadIdx.x;
    if (word >= job.words)
        return;
    uint32_t position = job.before[word / EA_BLOCK_WORDS], from = job.map[word], bits = 0;
    for (uint32_t earlier = word - word % EA_BLOCK_WORDS; earlier < word; earlier++)
        position += ea_popcount(job.kept[earlier]);
    for (uint32_t left = job.kept[word], count = 0; left; left &= left - 1)
        bits |= (from >> ea_lowest_bit(left) & 1) << count++;
    uint64_t shifted = (uint64_t)bits << position % 32;
    if ((uint32_t)shifted)
        atomicOr(&job.packed[position / 32], (uint32_t)shifted);
    if (shifted >> 32)
        atomicOr(&job.packed[position / 32 + 1], (uint32_t)(shifted >> 32));
}

extern "C" __global__ void store_map(const __grid_constant__ ea_compact_job job)
{
    uint32_t word = blockIdx.x * blockDim.x + threadIdx.x;
    if (word >= job.words)
        return;
    job.map[word] = job.packed[word];
    job.packed[word] = 0;
}
