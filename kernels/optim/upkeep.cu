/* Runs the jobs of upkeep.h, a warp an item. They depend on the precision alone. */
#include "settings.h"

#include "blocks.h"

#include "upkeep.h"

#define ITEM (blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32)
#define LANE (threadIdx.x % 32)

extern "C" __global__ void scatter(const __grid_constant__ ea_view view)
{
    if (ITEM < view.islands * view.size)
        ea_scatter(&view, ITEM, LANE, 32);
}

/* A block an island. */
extern "C" __global__ void survey(const __grid_constant__ ea_view view)
{
    uint64_t record = view.record_keys[blockIdx.x];
    ea_standing best = ea_block_first(ea_island_best(&view, blockIdx.x, threadIdx.x, blockDim.x));
    if (best.key < record + view.ties || !record)
        ea_set_record(&view, blockIdx.x, best, threadIdx.x, blockDim.x);
}

EA_INLINE void settle_particle(const ea_pso_job *job, bool judged)
{
    if (ITEM >= job->view.size)
        return;
    ea_memory *memory = ea_memory_in(job, job->view.generation) + ITEM;
    ea_memory settled = ea_settle(&job->view, ITEM, *memory, judged, LANE, 32);
    __syncwarp();
    if (LANE == 0)
        *memory = settled;
}

extern "C" __global__ void settle(const __grid_constant__ ea_pso_job job)
{
    settle_particle(&job, false);
}

extern "C" __global__ void remind(const __grid_constant__ ea_pso_job job)
{
    settle_particle(&job, true);
}

extern "C" __global__ void send(const __grid_constant__ ea_ga_job job)
{
    if (ITEM < job.view.islands)
        ea_send(&job.view, &job.migration, ITEM, LANE, 32);
}

extern "C" __global__ void receive(const __grid_constant__ ea_ga_job job)
{
    if (ITEM < job.view.islands)
        ea_receive(&job.view, &job.migration, ITEM, LANE, 32);
}
