/* PSO, a team a particle. All blocks are launched together and meet once a generation, each having
 * left the best of its particles in a slot. EA_SAME_BOUNDS says that all variables have the same.
 */
#include "settings.h"

#include "blocks.h"
#include "point.h"
#include "pso.h"

EA_INLINE ea_quad bounds_at(const void *bounds, int q)
{
#if EA_SAME_BOUNDS
    real bound = __ldg((const real *)bounds);
    return {{bound, bound, bound, bound}};
#else
    return ea_get((const ea_quad *)bounds + q);
#endif
}

/* Moves particle i into generation g of the launch, and evaluates it. */
EA_INLINE real move(const ea_pso_job *job, uint32_t g, uint32_t i, ea_memory memory,
                    ea_standing leader)
{
    const ea_view *view = &job->view;
    const ea_quad *best = (const ea_quad *)ea_particle_row(view, i, memory.best_in_spare);
    const ea_quad *lead = (const ea_quad *)ea_best_row(view, leader);
    ea_quad *next = (ea_quad *)ea_particle_row(view, i, !memory.best_in_spare);
    const ea_quad *present = memory.at_best ? best : next;
    ea_quad *velocity = (ea_quad *)job->velocity + (size_t)i * EA_QUADS;
    ea_words counter = ea_counter(0, view->generation + g, i, EA_FOR_FLIGHT);
    ea_pulls pulls = ea_pulls_of(job);
    ea_team_wait();
#pragma unroll 2
    for (int q = EA_LANE; q < EA_QUADS; q += EA_TEAM) {
        ea_quad x = ea_get(present + q), v = ea_get(velocity + q), p = ea_get(best + q),
                l = ea_get(lead + q);
        ea_quad low = bounds_at(view->lower, q), high = bounds_at(view->upper, q);
        ea_words drawn = ea_keyed_philox(ea_numbered(counter, q), &view->inputs.keys);
        uint32_t words[] = {drawn.x, drawn.y, drawn.z, drawn.w};
        EA_UNROLL
        for (int j = 0; j < 4; j++)
            x.at[j] =
                ea_fly(pulls, x.at[j], &v.at[j], p.at[j], l.at[j], low.at[j], high.at[j], words[j]);
        ea_put(next + q, x), ea_put(velocity + q, v);
        if (EA_STAGE)
            ea_put((ea_quad *)ea_stage() + q, x);
    }
    ea_team_wait();
    return ea_evaluate(EA_STAGE ? ea_stage() : (const real *)next, 1, &view->inputs,
                       view->round + g - 1, i);
}

/* Generation 0 is what the launch began with: it only needs its best found. */
EA_INLINE ea_standing work_on_block(const ea_pso_job *job, uint32_t g, ea_standing leader)
{
    const ea_view *view = &job->view;
    const ea_memory *before = ea_memory_in(job, view->generation + (g ? g - 1 : 0));
    uint32_t teams = blockDim.x / EA_TEAM;
    ea_standing best = EA_NOBODY;
    for (uint32_t i = blockIdx.x * teams + threadIdx.x / EA_TEAM; i < view->size;
         i += gridDim.x * teams) {
        ea_memory memory = before[i];
        if (g) {
            real fitness =
                move(job, g, i, memory, job->ring ? ea_ring_leader(before, i, view->size) : leader);
            memory = ea_remember(memory, fitness, view->sign);
            if (EA_LANE == 0)
                ea_memory_in(job, view->generation + g)[i] = memory,
                                                     ((real *)view->fitness)[i] = fitness;
        }
        best = ea_first(best, ea_best_of(memory, i));
    }
    return ea_block_first(best);
}

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    evolve(const __grid_constant__ ea_pso_job job)
{
    const ea_view *view = &job.view;
    ea_standing leader = EA_NOBODY;
    for (uint32_t g = 0; g <= job.generations; g++) {
        ea_standing best = work_on_block(&job, g, leader),
                    *slots = view->slots + (g % 2 ? gridDim.x : 0);
        if (threadIdx.x == 0)
            slots[blockIdx.x] = best;
        ea_grid_barrier(view->barrier);
        if (!job.ring || g == job.generations)
            leader = ea_block_first_of(slots, gridDim.x);
    }
    if (blockIdx.x)
        return;
    for (uint32_t q = threadIdx.x; q < EA_QUADS; q += blockDim.x)
        ((ea_quad *)view->record_genes)[q] = ((const ea_quad *)ea_best_row(view, leader))[q];
    if (threadIdx.x == 0)
        *view->record_keys = leader.key;
}
