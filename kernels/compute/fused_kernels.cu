/* Runs several users' kernels in one launch. A team takes its individual through each in turn, so a
 * row that one has touched is in the cache for the next. "generated.h" has each kernel in its own
 * namespace, and lists them in EA_MEMBERS as X(number, first argument, teamed). */
#include "settings.h"

#include "blocks.h"
#include "kernel_job.h"
#include "parallel_cuda.h"
#include "replay.h"

#include "generated.h"

/* A kernel that shares no loop was written for one thread. */
#define RUN_MEMBER(k, first_argument, teamed)                                                      \
    if (teamed || EA_LANE == 0) {                                                                  \
        const ea_member *member = job.members + k;                                                 \
        ea_call call = {&member->inputs, job.arguments + first_argument,                           \
                        member->round + graphs * member->rounds_a_replay, individual};             \
        member_##k::ea_kernel_body(&call);                                                         \
    }                                                                                              \
    ea_team_wait();

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    run_kernel(const __grid_constant__ ea_fused_job job, ea_replay replay)
{
    uint32_t individual = blockIdx.x * (blockDim.x / EA_TEAM) + threadIdx.x / EA_TEAM;
    uint32_t graphs = ea_replay_number(replay);
    ea_await_previous();
    if (individual >= job.count || ea_has_stopped(replay))
        return;
    EA_MEMBERS(RUN_MEMBER)
}
