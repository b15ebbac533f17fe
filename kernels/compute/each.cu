/* Runs a user's kernel on a card, a team for each individual. */
#include "settings.h"

#include "blocks.h"
#include "each.h"
#include "spread.h"

#include "generated.h"

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK)
    each(const __grid_constant__ ea_each_job job)
{
    ea_call call = {&job.inputs, job.arguments, job.round,
                    blockIdx.x * (blockDim.x / EA_TEAM) + threadIdx.x / EA_TEAM};
    ea_follow();
    if (job.rounds_a_lap)
        call.round += *job.laps * job.rounds_a_lap;
    if (call.individual < job.count)
        ea_each(&call);
}
