/* These kernels keep the progress of a replayed sequence. Each has one thread. */
#include "blocks.h"
#include "replay.h"
#include "replay_job.h"

/* Ends each launch of a graph, so that the next one draws other random numbers. */
extern "C" __global__ void end_graph(const __grid_constant__ ea_pass_job job)
{
    ea_await_previous();
    job.progress->graphs++;
}

/* Ends each pass of a sequence that can stop, and sets the latch if the flag is not 0. */
extern "C" __global__ void end_pass(const __grid_constant__ ea_pass_job job, ea_replay replay)
{
    ea_await_previous();
    bool stops = ea_item(&job.flag, 0, 0) != 0;
    if (ea_has_stopped(replay))
        return;
    job.progress->passes++;
    job.progress->stopped = stops;
}
