/* Evaluates every individual, a team each. The settings (see point.h and spread.h) make this one
 * kernel into each layout; src/compute/layout.c lists them. */
#include "settings.h"

#include "blocks.h"
#include "point.h"

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK)
    evaluate(const __grid_constant__ ea_view view)
{
    uint32_t total = view.islands * view.size;
    uint32_t i = blockIdx.x * (blockDim.x / EA_TEAM) + threadIdx.x / EA_TEAM;
    ea_follow();
    if (i >= total)
        return;
#if EA_GROUPED
    const real *genes = (const real *)view.genes + (size_t)i * EA_LOAD;
#else
    const real *genes = (const real *)view.genes + (size_t)i * 4 * EA_QUADS;
#endif
#if EA_STAGE
    ea_quad *stage = (ea_quad *)ea_stage();
#pragma unroll 8
    for (int first = 0; first < EA_QUADS; first += EA_TEAM)
        if (first + EA_LANE < EA_QUADS)
            ea_put(stage + first + EA_LANE,
                   ea_fetch_as<float4>((const ea_quad *)genes + first + EA_LANE));
    ea_team_wait();
    genes = (const real *)stage;
#endif
    real fitness = ea_evaluate(genes, total, &view.inputs, view.round, ea_everywhere(&view, i));
    if (EA_LANE == 0)
        ((real *)view.fitness)[i] = fitness;
}
