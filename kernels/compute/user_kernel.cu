/* Runs a user's kernel on a card, with one team of threads for each individual. */
#include "settings.h"

#include "blocks.h"
#include "kernel_job.h"
#include "parallel_cuda.h"
#include "replay.h"

#include "generated.h"

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    run_kernel(const __grid_constant__ ea_kernel_job job, ea_replay replay)
{
    ea_call call = {&job.inputs, job.arguments,
                    job.round + ea_replay_number(replay) * job.rounds_a_replay,
                    blockIdx.x * (blockDim.x / EA_TEAM) + threadIdx.x / EA_TEAM};
    ea_await_previous();
    if (call.individual < job.count && !ea_has_stopped(replay))
        ea_kernel_body(&call);
}
