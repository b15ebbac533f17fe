/* These kernels scan a list in the order that scan_job.h describes. A block takes a tile, a warp a
 * group and a thread a run. If there are several tiles, an earlier launch finds their totals. */
#include "blocks.h"
#include "replay.h"
#include "scan_job.h"

enum { THREADS = EA_SCAN_TILE / EA_SCAN_RUN };

typedef struct {
    double terms[EA_SCAN_RUN];
    double runs, groups; /* the sums of those before it in its group, and in its tile */
    double tile;
} run;

EA_INLINE uint32_t first_row()
{
    return blockIdx.x * EA_SCAN_TILE + threadIdx.x * EA_SCAN_RUN;
}

/* Replaces 32 numbers by the sums of those before them, and stores the total after them. */
EA_INLINE void accumulate(double *numbers)
{
    double sum = 0;
    EA_UNROLL
    for (uint32_t k = 0; k < 32; k++) {
        double number = numbers[k];
        numbers[k] = sum;
        sum += number;
    }
    numbers[32] = sum;
}

EA_INLINE run own_run(const ea_scan_job *job)
{
    __shared__ double runs[32][33], groups[33];
    uint32_t warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    run own;
    double sum = 0;
    EA_UNROLL
    for (uint32_t k = 0; k < EA_SCAN_RUN; k++) {
        own.terms[k] = first_row() + k < job->from.rows ? ea_scan_term(job, first_row() + k) : 0;
        sum += own.terms[k];
    }
    runs[warp][lane] = sum;
    __syncthreads();
    if (warp == 0) {
        accumulate(runs[lane]);
        groups[lane] = runs[lane][32];
        __syncwarp();
        if (lane == 0)
            accumulate(groups);
    }
    __syncthreads();
    own.runs = runs[warp][lane], own.groups = groups[warp], own.tile = groups[32];
    return own;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    total_tiles(const __grid_constant__ ea_scan_job job, ea_replay replay)
{
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    double total = own_run(&job).tile;
    if (threadIdx.x == 0)
        job.totals[blockIdx.x] = total;
}

/* A warp adds up the first `count` totals from the left. With `stores`, each becomes the sum so
 * far. */
EA_INLINE double add_totals(double *totals, uint32_t count, bool stores)
{
    uint32_t lane = threadIdx.x % 32;
    double sum = 0;
    for (uint32_t start = 0; start < count; start += 32) {
        double total = start + lane < count ? totals[start + lane] : 0, so_far = 0;
        EA_UNROLL
        for (uint32_t k = 0; k < 32; k++) {
            sum += __shfl_sync(~0u, total, k);
            so_far = k == lane ? sum : so_far;
        }
        if (stores && start + lane < count)
            totals[start + lane] = so_far;
    }
    return sum;
}

/* With many tiles, one warp runs this, so that not every block has to add up all before it. */
extern "C" __global__ void accumulate_totals(const __grid_constant__ ea_scan_job job,
                                             ea_replay replay)
{
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    add_totals(job.totals, (job.from.rows - 1) / EA_SCAN_TILE, true);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    scan_tiles(const __grid_constant__ ea_scan_job job, ea_replay replay)
{
    __shared__ double tiles;
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    if (threadIdx.x < 32) {
        double before = job.accumulated && blockIdx.x ? job.totals[blockIdx.x - 1]
                                                      : add_totals(job.totals, blockIdx.x, false);
        if (threadIdx.x == 0)
            tiles = before;
    }
    run own = own_run(&job);
    double items = 0;
    EA_UNROLL
    for (uint32_t k = 0; k < EA_SCAN_RUN; k++) {
        items += own.terms[k];
        if (first_row() + k < job.from.rows)
            ea_scan_store(&job, first_row() + k, own.terms[k],
                          tiles + (own.groups + (own.runs + items)));
    }
}
