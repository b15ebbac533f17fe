/* This is a bitonic sort of segments that are padded to a power of two. A thread compares one pair.
 * Steps within a tile of EA_SORT_TILE run in shared memory, and each longer one is a launch. */
#include "settings.h"

#include "ranking.h"
#include "real.h"

EA_INLINE size_t entry_count(const ea_sort_job *job)
{
    return (size_t)job->segments * ea_sort_room(job->size);
}

/* The first step of each span compares mirror images, so every comparison sorts upwards. */
EA_INLINE void order_pair(ea_ranked *list, size_t pair, uint32_t span, uint32_t distance)
{
    size_t low = 2 * pair - (pair & (distance - 1)),
           high = low ^ (2 * distance == span ? span - 1 : distance);
    ea_ranked a = list[low], b = list[high];
    if (ea_before(b, a))
        list[low] = b, list[high] = a;
}

EA_INLINE ea_ranked unsorted(const ea_sort_job *job, size_t at)
{
    uint32_t room = ea_sort_room(job->size), index = at & (room - 1);
    if (index >= job->size)
        return EA_NOBODY;
    real value = ((const real *)job->values)[at / room * job->size + index];
    return ea_ranked_of(ea_key(ea_cost(value, job->sign)), index);
}

/* With a span of 0, reads the values and sorts each tile. Otherwise ends the merge of that span. */
extern "C" __global__ void __launch_bounds__(EA_SORT_TILE / 2)
    sort_tiles(const __grid_constant__ ea_sort_job job)
{
    __shared__ ea_ranked tile[EA_SORT_TILE];
    size_t start = (size_t)blockIdx.x * EA_SORT_TILE, count = entry_count(&job);
    for (uint32_t i = threadIdx.x; i < EA_SORT_TILE; i += blockDim.x)
        tile[i] = start + i >= count ? EA_NOBODY
                  : job.span         ? job.order[start + i]
                                     : unsorted(&job, start + i);
    __syncthreads();
    uint32_t last = job.span ? job.span : min(ea_sort_room(job.size), (uint32_t)EA_SORT_TILE);
    for (uint32_t span = job.span ? job.span : 2; span <= last; span *= 2)
        for (uint32_t distance = min(span, (uint32_t)EA_SORT_TILE) / 2; distance; distance /= 2) {
            order_pair(tile, threadIdx.x, span, distance);
            __syncthreads();
        }
    for (uint32_t i = threadIdx.x; i < EA_SORT_TILE && start + i < count; i += blockDim.x)
        job.order[start + i] = tile[i];
}

extern "C" __global__ void sort_step(const __grid_constant__ ea_sort_job job)
{
    order_pair(job.order, (size_t)blockIdx.x * blockDim.x + threadIdx.x, job.span, job.distance);
}
