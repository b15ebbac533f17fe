/* Each block runs one instance of CMA-ES, in which a team of up to a warp evaluates each point. */
#include "settings.h"

#include "cmaes_steps.h"
#include "point.h"

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK)
    evolve(const __grid_constant__ ea_cma_job given)
{
    ea_cma_job job = given;
    job.gene_count = EA_GENES; /* so that the compiler knows */
    ea_cma_head head = job.heads[blockIdx.x];
    ea_cma c = ea_cma_of(&job, blockIdx.x);
    ea_inputs inputs = job.inputs;
    inputs.problem = (uint32_t)head.problem;
    for (uint32_t g = 0; g < job.generations && head.stop == EA_RUNNING; g++) {
        ea_cma_draw(&job, &head, &c);
        ea_cma_make_points(&job, &head, &c);
        for (uint32_t i = threadIdx.x / EA_TEAM; i < head.size; i += blockDim.x / EA_TEAM) {
            real fitness = ea_evaluate((const real *)(c.points + (size_t)i * job.stride), 1,
                                       &inputs, ea_cma_round(&head), i);
            if (EA_LANE == 0)
                c.fitness[i] = fitness;
        }
        __syncthreads();
        ea_cma_update(&job, &head, &c, job.best_genes + (size_t)blockIdx.x * job.stride);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        job.heads[blockIdx.x] = head;
}
