/* These kernels evaluate trees. A thread translates each tree, and then a block runs it. */
#include "settings.h"

#define EA_ROWS 8
#include "tree_blocks.h"

extern "C" __global__ void prepare(const __grid_constant__ ea_tree_job job)
{
    uint32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row == 0)
        *job.taken = 0;
    if (row < job.trees.rows)
        job.lengths[row] =
            ea_prepare_tree(&job, row, job.programs + (size_t)row * job.grammar.max_size);
}

extern "C" __global__ void __launch_bounds__(EA_MOST_WARPS *EA_LANES, 4)
    evaluate(const __grid_constant__ ea_tree_job job)
{
    extern __shared__ ea_step shared[];
    ea_machine m;
    for (uint32_t row; ea_take_tree(&job, shared, &m, &row);)
        ea_evaluate_tree(&m, row);
}

extern "C" __global__ void __launch_bounds__(EA_MOST_WARPS *EA_LANES)
    predict(const __grid_constant__ ea_tree_job job)
{
    extern __shared__ ea_step shared[];
    ea_machine m;
    for (uint32_t row; ea_take_tree(&job, shared, &m, &row);)
        ea_predict_tree(&m, row);
}
