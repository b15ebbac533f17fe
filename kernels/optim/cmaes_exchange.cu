/* These kernels are the two halves of a generation in cmaes.cu, for an objective that is evaluated
 * between them. Each block works on one instance. */
#define EA_FP64 1

#include "cmaes_steps.h"

extern "C" __global__ void __launch_bounds__(EA_CMA_MAX_BLOCK)
    ask(const __grid_constant__ ea_cma_exchange exchange)
{
    const ea_cma_job *job = &exchange.job;
    ea_cma_head head = job->heads[blockIdx.x];
    if (head.stop != EA_RUNNING)
        return;
    ea_cma c = ea_cma_of(job, blockIdx.x);
    double *rows = exchange.rows + exchange.first_rows[blockIdx.x] * exchange.pitch;
    ea_cma_draw(job, &head, &c);
    ea_cma_make_points(job, &head, &c);
    EA_ALL_CELLS (i, (size_t)head.size, j, job->gene_count)
        rows[i * exchange.pitch + j] = c.points[i * job->stride + j];
}

extern "C" __global__ void __launch_bounds__(EA_CMA_MAX_BLOCK)
    tell(const __grid_constant__ ea_cma_exchange exchange)
{
    const ea_cma_job *job = &exchange.job;
    ea_cma_head head = job->heads[blockIdx.x];
    if (head.stop != EA_RUNNING)
        return;
    ea_cma c = ea_cma_of(job, blockIdx.x);
    EA_ALL (i, (uint32_t)head.size)
        c.fitness[i] = exchange.rows[exchange.first_rows[blockIdx.x] + i];
    __syncthreads();
    ea_cma_update(job, &head, &c, job->best_genes + (size_t)blockIdx.x * job->stride);
    if (threadIdx.x != 0)
        return;
    job->heads[blockIdx.x] = head;
    if (head.stop != EA_RUNNING)
        *exchange.any_stopped = 1;
}
