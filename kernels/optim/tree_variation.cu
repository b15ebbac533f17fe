/* This kernel makes random trees, and children of trees. */
#include "tree_variation.h"

extern "C" __global__ void thread_per_child(const __grid_constant__ ea_variation_job job)
{
    uint32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < job.children.rows)
        ea_make_child(&job, row);
}
