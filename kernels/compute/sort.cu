/* These kernels sort by finding each entry's rank, which is the number of entries that go before
 * it. That takes more comparisons than a sorting network, but none waits for another, so a short
 * list fills the card and needs only one or two launches.
 *
 * A block ranks 32 neighbouring entries, one in each lane. Each warp counts in another part of the
 * list, and the first warp adds the counts up. Of two equal keys the earlier goes first, so a
 * search among earlier entries counts the keys below key + 1. No key is so large that this
 * overflows. */
#include "blocks.h"
#include "replay.h"
#include "sort_job.h"

typedef struct {
    size_t segment; /* where it starts */
    uint32_t first; /* the place in the segment of the block's first entry */
} share;

EA_INLINE share own_share(const ea_sort_job *job)
{
    uint32_t blocks = (job->size + 31) / 32;
    return {(size_t)(blockIdx.x / blocks) * job->size, blockIdx.x % blocks * 32};
}

/* The result is in the first warp. */
EA_INLINE uint32_t sum_over_warps(uint32_t count)
{
    __shared__ uint32_t counts[EA_MAX_SORT_TILE];
    counts[threadIdx.x] = count;
    __syncthreads();
    if (threadIdx.x < 32)
        for (uint32_t k = threadIdx.x + 32; k < blockDim.x; k += 32)
            count += counts[k];
    return count;
}

/* Stores an entry in the sorted run that begins at `start`. */
EA_INLINE void store(const ea_sort_pass *pass, size_t start, uint32_t rank, ea_ranked entry)
{
    if (rank >= pass->job.keep)
        return;
    if (pass->to)
        pass->to[start + rank] = entry;
    else
        ea_place_sorted(&pass->job, rank, entry.index);
}

EA_INLINE uint32_t row_at(const ea_sort_pass *pass, size_t segment, uint32_t place)
{
    return pass->from ? pass->from[segment + place].index : place;
}

/* Sorts tiles that are as long as a block, by comparing each key with all the others. */
extern "C" __global__ void __launch_bounds__(EA_MAX_SORT_TILE)
    sort_tiles(const __grid_constant__ ea_sort_pass pass, ea_replay replay)
{
    __shared__ __align__(16) uint64_t keys[EA_MAX_SORT_TILE];
    const ea_sort_job *job = &pass.job;
    share own = own_share(job);
    uint32_t lane = threadIdx.x % 32, tile = own.first - own.first % blockDim.x;
    uint32_t loaded = tile + threadIdx.x, ranked = own.first - tile, counted = threadIdx.x - lane;
    bool stores = threadIdx.x < 32 && own.first + lane < job->size;
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    uint32_t row = stores ? row_at(&pass, own.segment, own.first + lane) : 0;
    keys[threadIdx.x] =
        loaded < job->size
            ? ea_sort_key(job, own.segment + row_at(&pass, own.segment, loaded), pass.column)
            : EA_LAST_KEY;
    __syncthreads();
    uint64_t key = keys[ranked + lane], bound = key + (counted < ranked);
    uint32_t count = 0;
    EA_UNROLL
    for (uint32_t k = 0; k < 32; k++)
        count += keys[counted + k] < bound;
    if (counted == ranked) {
        EA_UNROLL
        for (uint32_t k = 0; k < 31; k++)
            count += (k < lane) & (keys[counted + k] == key);
    }
    count = sum_over_warps(count);
    if (stores)
        store(&pass, own.segment + tile, count, ea_ranked_of(key, row));
}

/* This is a binary search, in which all lanes take the same number of steps. */
EA_INLINE uint32_t count_below(const ea_ranked *run, uint32_t length, uint64_t bound)
{
    uint32_t low = 0;
    for (; length > 1; length -= length / 2)
        low += run[low + length / 2 - 1].key < bound ? length / 2 : 0;
    return low + (run[low].key < bound);
}

/* Merges groups of sorted runs. A block has a warp for each run of a group but its own. */
extern "C" __global__ void __launch_bounds__(EA_MAX_SORT_TILE)
    merge_runs(const __grid_constant__ ea_sort_pass pass, ea_replay replay)
{
    const ea_sort_job *job = &pass.job;
    share own = own_share(job);
    uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32, place = own.first % pass.run + lane;
    uint32_t number = own.first / pass.run, way = number % (blockDim.x / 32 + 1);
    uint32_t group = (number - way) * pass.run, other = group + (warp + (warp >= way)) * pass.run;
    bool present = own.first + lane < job->size && place < job->keep;
    ea_await_previous();
    if (place - lane >= job->keep || ea_has_stopped(replay))
        return;
    const ea_ranked *list = pass.from + own.segment;
    ea_ranked entry = present ? list[own.first + lane] : EA_NOBODY;
    uint32_t count = 0;
    if (present && other < job->size)
        count = count_below(list + other, min(min(pass.run, job->keep), job->size - other),
                            entry.key + (warp < way));
    count = sum_over_warps(count);
    if (present && warp == 0)
        store(&pass, own.segment + group, place + count, entry);
}
