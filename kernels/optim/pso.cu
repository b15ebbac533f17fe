/* PSO, a team a particle. All blocks are launched together and meet once a generation, each having
 * left the best of its particles in a slot. EA_SAME_BOUNDS says that all variables have the same.
 * EA_RESIDENT says that each team has one particle, which stays in its stage for the whole launch;
 * only new best positions then go to global memory. */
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

struct rows {
    ea_quad *present, *next, *velocity, *best;
};

EA_INLINE rows global_rows(const ea_pso_job *job, uint32_t i, ea_memory memory)
{
    ea_quad *best = (ea_quad *)ea_particle_row(&job->view, i, memory.best_in_spare);
    ea_quad *next = (ea_quad *)ea_particle_row(&job->view, i, !memory.best_in_spare);
    return {memory.at_best ? best : next, next, (ea_quad *)job->velocity + (size_t)i * EA_QUADS,
            best};
}

EA_INLINE rows staged_rows()
{
    ea_quad *stage = (ea_quad *)ea_stage();
    return {stage, stage, stage + EA_QUADS, stage + EA_QUADS + EA_QUADS};
}

/* A thread copies the same quads as it moves, so this needs no wait. */
EA_INLINE void copy_row(ea_quad *to, const ea_quad *from)
{
    for (int q = EA_LANE; q < EA_QUADS; q += EA_TEAM)
        ea_put(to + q, ea_get(from + q));
}

/* Brings a resident particle and its global rows into line, as far as generation g needs. */
EA_INLINE void exchange(const ea_pso_job *job, uint32_t g, uint32_t i, ea_memory memory)
{
    rows far = global_rows(job, i, memory), near = staged_rows();
    if (g == 0) {
        copy_row(near.present, far.present);
        copy_row(near.velocity, far.velocity);
        copy_row(near.best, far.best);
        return;
    }
    if (memory.at_best)
        copy_row(near.best, near.present);
    if (memory.at_best || g == job->generations)
        copy_row(far.present, near.present);
    if (g == job->generations)
        copy_row(far.velocity, near.velocity);
}

/* Moves particle i into generation g of the launch, and evaluates it. */
EA_INLINE real move(const ea_pso_job *job, uint32_t g, uint32_t i, ea_memory memory,
                    ea_standing leader)
{
    const ea_view *view = &job->view;
    const ea_quad *lead = (const ea_quad *)ea_best_row(view, leader);
    rows own = EA_RESIDENT ? staged_rows() : global_rows(job, i, memory);
    ea_words counter = ea_counter(0, view->generation + g, i, EA_FOR_FLIGHT);
    ea_pulls pulls = ea_pulls_of(job);
    ea_team_wait();
#pragma unroll 2
    for (int q = EA_LANE; q < EA_QUADS; q += EA_TEAM) {
        ea_quad x = ea_get(own.present + q), v = ea_get(own.velocity + q), p = ea_get(own.best + q),
                l = ea_get(lead + q);
        ea_quad low = bounds_at(view->lower, q), high = bounds_at(view->upper, q);
        ea_words drawn = ea_keyed_philox(ea_numbered(counter, q), &view->inputs.keys);
        uint32_t words[] = {drawn.x, drawn.y, drawn.z, drawn.w};
        EA_UNROLL
        for (int j = 0; j < 4; j++)
            x.at[j] =
                ea_fly(pulls, x.at[j], &v.at[j], p.at[j], l.at[j], low.at[j], high.at[j], words[j]);
        ea_put(own.next + q, x), ea_put(own.velocity + q, v);
        if (EA_STAGE && !EA_RESIDENT)
            ea_put((ea_quad *)ea_stage() + q, x);
    }
    ea_team_wait();
    return ea_evaluate(EA_STAGE ? ea_stage() : (const real *)own.next, 1, &view->inputs,
                       view->round + g - 1, i);
}

/* Generation 0 is what the launch began with: it only needs its best found. */
EA_INLINE ea_standing work_on_block(const ea_pso_job *job, uint32_t g, ea_standing leader)
{
    const ea_view *view = &job->view;
    const ea_memory *before = ea_memory_in(job, view->generation + (g ? g - 1 : 0));
    uint32_t teams = blockDim.x / EA_TEAM;
    ea_standing best = EA_NOBODY;
    for (uint32_t turn = blockIdx.x * teams + threadIdx.x / EA_TEAM; turn < view->size;
         turn += gridDim.x * teams) {
        /* To and fro, so that a generation begins with the rows that are still in the cache. */
        uint32_t i = !EA_RESIDENT && g % 2 ? view->size - 1 - turn : turn;
        ea_memory memory = before[i];
        if (g) {
            real fitness =
                move(job, g, i, memory, job->ring ? ea_ring_leader(before, i, view->size) : leader);
            memory = ea_remember(memory, fitness, view->sign);
            if (EA_LANE == 0)
                ea_memory_in(job, view->generation + g)[i] = memory,
                                                     ((real *)view->fitness)[i] = fitness;
        }
        if (EA_RESIDENT)
            exchange(job, g, i, memory);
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
