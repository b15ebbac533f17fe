/* This kernel runs any operator on discrete genomes. A block is one warp, which keeps the parents
 * and the child in shared memory if they fit. */
#include "genome_rows.h"

extern "C" __global__ void __launch_bounds__(EA_LANES)
    warp_per_genome(const __grid_constant__ ea_genome_job job)
{
    extern __shared__ uint32_t shared[];
    uint32_t *work = job.work ? job.work + (size_t)blockIdx.x * job.work_words : shared;
    ea_run_genome_team(&job, blockIdx.x, work);
}
