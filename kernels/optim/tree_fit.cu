/* A block fits a tree's constants. The tiles are small, so that the tapes stay in the caches. */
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
    for (uint32_t row; ea_take_tree(&job, shared, &m, &row);)
        ea_fit_tree(&m, row, &equations);
}
