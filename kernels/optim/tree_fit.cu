/* A block fits a tree's constants. Its tape takes much shared memory, so the tiles are small. */
#include "settings.h"

#define EA_ROWS 4
#include "tree_blocks.h"
#include "tree_fit.h"

extern "C" __global__ void __launch_bounds__(EA_MOST_WARPS *EA_LANES)
    fit(const __grid_constant__ ea_tree_job job)
{
    extern __shared__ ea_step shared[];
    __shared__ ea_normal_equations equations;
    ea_machine m;
    EA_EACH_TREE (job, row)
        if (ea_load_machine(&job, row, shared, &m))
            ea_fit_tree(&m, row, &equations);
}
