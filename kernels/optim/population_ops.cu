/* These kernels run the operations of population_ops.h, with a warp for each item. */
#include "settings.h"

#include "blocks.h"
#include "replay.h"

#include "population_ops.h"

#define ITEM (blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32)
#define LANE (threadIdx.x % 32)

extern "C" __global__ void initialise(const __grid_constant__ ea_pop pop)
{
    if (ITEM < pop.islands * pop.size)
        ea_initialise(&pop, ITEM, LANE, 32);
}

/* This one takes a whole block for each island. */
extern "C" __global__ void update_record(const __grid_constant__ ea_pop pop, ea_replay replay)
{
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    uint64_t record = pop.record_keys[blockIdx.x];
    ea_ranked best = ea_block_first(ea_island_best(&pop, blockIdx.x, threadIdx.x, blockDim.x));
    if (best.key < record + pop.ties || !record)
        ea_set_record(&pop, blockIdx.x, best, threadIdx.x, blockDim.x);
}

EA_INLINE void unpack_particle(const ea_pso_job *job, bool evaluated, ea_replay replay)
{
    if (ITEM >= job->pop.size || ea_has_stopped(replay))
        return;
    ea_memory *memory = ea_memory_in(job, job->pop.generation) + ITEM;
    ea_memory unpacked = ea_unpack_particle(&job->pop, ITEM, *memory, evaluated, LANE, 32);
    __syncwarp();
    if (LANE == 0)
        *memory = unpacked;
}

extern "C" __global__ void unpack(const __grid_constant__ ea_pso_job job, ea_replay replay)
{
    unpack_particle(&job, false, replay);
}

extern "C" __global__ void update_memory(const __grid_constant__ ea_pso_job job, ea_replay replay)
{
    unpack_particle(&job, true, replay);
}

extern "C" __global__ void send(const __grid_constant__ ea_ga_job job)
{
    if (ITEM < job.pop.islands)
        ea_send(&job.pop, &job.migration, ITEM, LANE, 32);
}

extern "C" __global__ void receive(const __grid_constant__ ea_ga_job job)
{
    if (ITEM < job.pop.islands)
        ea_receive(&job.pop, &job.migration, ITEM, LANE, 32);
}
