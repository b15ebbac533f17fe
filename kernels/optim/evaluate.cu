/* This kernel evaluates every individual, with a team for each. Its settings (see point.h and
 * parallel_cuda.h) specialise it for each of the layouts that src/compute/layout.c lists. */
#include "settings.h"

#include "blocks.h"
#include "point.h"
#include "replay.h"

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK)
    evaluate(const __grid_constant__ ea_pop pop, ea_replay replay)
{
    uint32_t total = pop.islands * pop.size;
    uint32_t i = blockIdx.x * (blockDim.x / EA_TEAM) + threadIdx.x / EA_TEAM;
    uint32_t round = pop.round + ea_replay_number(replay) * pop.rounds_a_replay;
    ea_await_previous();
    if (i >= total || ea_has_stopped(replay))
        return;
#if EA_GROUPED
    const real *genes = (const real *)pop.genes + (size_t)i * EA_LOAD;
#else
    const real *genes = (const real *)pop.genes + (size_t)i * pop.stride;
#endif
#if EA_STAGE
    ea_vec4 *stage = (ea_vec4 *)ea_stage();
#pragma unroll 8
    for (int first = 0; first < EA_VEC4S; first += EA_TEAM)
        if (first + EA_LANE < EA_VEC4S)
            ea_store4(stage + first + EA_LANE,
                      ea_fetch_as<float4>((const ea_vec4 *)genes + first + EA_LANE));
    ea_team_wait();
    genes = (const real *)stage;
#endif
    real fitness = ea_evaluate(genes, total, &pop.inputs, round, ea_everywhere(&pop, i));
    if (EA_LANE == 0)
        ((real *)pop.fitness)[i] = fitness;
}
