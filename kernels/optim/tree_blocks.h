/* This header gives a card's blocks their trees, which `prepare` in trees.cu has translated. Shared
 * memory holds the steps, and after them the warps' slots unless the job has work memory. */
#ifndef EA_KERNELS_TREE_BLOCKS_H
#define EA_KERNELS_TREE_BLOCKS_H

#include "tree_interpreter.h"

#define EA_EACH_TREE(job, row)                                                                     \
    for (uint32_t row = blockIdx.x; row < (job).trees.rows; row += gridDim.x)

/* Returns false if the row needs no work. */
EA_INLINE bool ea_load_machine(const ea_tree_job *job, uint32_t row, ea_step *shared, ea_machine *m)
{
    size_t floats = job->slots * EA_TILE;
    m->job = job, m->steps = shared, m->count = (int)job->lengths[row];
    if (!m->count)
        return false;
    m->work = job->work ? job->work + (blockIdx.x * EA_WARPS + EA_WARP) * floats
                        : (float *)(shared + job->grammar.max_size) + EA_WARP * floats;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < (uint32_t)m->count; i += blockDim.x)
        shared[i] = job->programs[(size_t)row * job->grammar.max_size + i];
    ea_start_machine(m);
    __syncthreads();
    return true;
}

#endif
