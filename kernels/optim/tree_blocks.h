/* This header gives a card's blocks their trees, which `prepare` in trees.cu has translated. Shared
 * memory holds the steps, and after them the warps' slots unless the job has work memory. */
#ifndef EA_KERNELS_TREE_BLOCKS_H
#define EA_KERNELS_TREE_BLOCKS_H

#include "tree_interpreter.h"

/* Trees differ much in their work, so each block takes the next one when it is ready. Returns false
 * once there are none. */
EA_INLINE bool ea_take_tree(const ea_tree_job *job, ea_step *shared, ea_machine *m, uint32_t *row)
{
    __shared__ uint32_t next;
    if (threadIdx.x == 0) {
        uint32_t found;
        do
            found = atomicAdd(job->taken, 1);
        while (found < job->trees.rows && !job->lengths[found]);
        next = found;
    }
    __syncthreads();
    *row = next;
    if (*row >= job->trees.rows)
        return false;
    m->job = job, m->steps = shared, m->count = (int)job->lengths[*row];
    size_t floats = (size_t)job->slots * EA_TILE;
    m->work = job->work ? job->work + ((size_t)blockIdx.x * EA_WARPS + EA_WARP) * floats
                        : (float *)(shared + job->grammar.max_size) + EA_WARP * floats;
    for (uint32_t i = threadIdx.x; i < (uint32_t)m->count; i += blockDim.x)
        shared[i] = job->programs[(size_t)*row * job->grammar.max_size + i];
    ea_start_machine(m);
    __syncthreads();
    return true;
}

#endif
