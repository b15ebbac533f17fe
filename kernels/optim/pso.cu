/* This kernel runs PSO with a team for each particle. After each generation, every block leaves the
 * best of its particles in a slot and waits at a barrier. EA_SAME_BOUNDS says that all variables
 * have the same bounds. EA_RESIDENT says that each team has one particle, which stays in shared
 * memory for the whole launch, so that only new personal bests go to global memory. */
#include "settings.h"

#include "blocks.h"
#include "point.h"
#include "pso.h"

EA_INLINE ea_vec4 bounds_at(const void *bounds, int q)
{
#if EA_SAME_BOUNDS
    real bound = __ldg((const real *)bounds);
    return {{bound, bound, bound, bound}};
#else
    return ea_load4((const ea_vec4 *)bounds + q);
#endif
}

struct rows {
    ea_vec4 *present, *next, *velocity, *best;
};

EA_INLINE rows global_rows(const ea_pso_job *job, uint32_t i, ea_memory memory)
{
    ea_vec4 *best = (ea_vec4 *)ea_particle_row(&job->pop, i, memory.best_in_spare);
    ea_vec4 *next = (ea_vec4 *)ea_particle_row(&job->pop, i, !memory.best_in_spare);
    return {memory.at_best ? best : next, next, (ea_vec4 *)job->velocity + (size_t)i * EA_VEC4S,
            best};
}

EA_INLINE rows staged_rows()
{
    ea_vec4 *stage = (ea_vec4 *)ea_stage();
    return {stage, stage, stage + EA_VEC4S, stage + EA_VEC4S + EA_VEC4S};
}

/* A thread copies the same genes that it updates, so the team need not wait here. */
EA_INLINE void copy_row(ea_vec4 *to, const ea_vec4 *from)
{
    for (int q = EA_LANE; q < EA_VEC4S; q += EA_TEAM)
        ea_store4(to + q, ea_load4(from + q));
}

/* Copies between a resident particle and its global rows, as far as generation g needs. */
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
                    ea_ranked leader)
{
    const ea_pop *pop = &job->pop;
    const ea_vec4 *lead = (const ea_vec4 *)ea_best_row(pop, leader);
    rows own = EA_RESIDENT ? staged_rows() : global_rows(job, i, memory);
    ea_words counter = ea_counter(0, pop->generation + g, i, EA_FOR_VELOCITY);
    ea_pso_factors factors = ea_factors_of(job);
    ea_team_wait();
#pragma unroll 2
    for (int q = EA_LANE; q < EA_VEC4S; q += EA_TEAM) {
        ea_vec4 x = ea_load4(own.present + q), v = ea_load4(own.velocity + q),
                p = ea_load4(own.best + q), l = ea_load4(lead + q);
        ea_vec4 low = bounds_at(pop->lower, q), high = bounds_at(pop->upper, q);
        ea_words drawn = ea_keyed_philox(ea_numbered(counter, q), &pop->inputs.keys);
        uint32_t words[] = {drawn.x, drawn.y, drawn.z, drawn.w};
        EA_UNROLL
        for (int j = 0; j < 4; j++)
            x.at[j] = ea_update_particle(factors, x.at[j], &v.at[j], p.at[j], l.at[j], low.at[j],
                                         high.at[j], words[j]);
        ea_store4(own.next + q, x), ea_store4(own.velocity + q, v);
        if (EA_STAGE && !EA_RESIDENT)
            ea_store4((ea_vec4 *)ea_stage() + q, x);
    }
    ea_team_wait();
    return ea_evaluate(EA_STAGE ? ea_stage() : (const real *)own.next, 1, &pop->inputs,
                       pop->round + g - 1, i);
}

/* Generation 0 is what the launch began with: it only needs its best found. */
EA_INLINE ea_ranked work_on_block(const ea_pso_job *job, uint32_t g, ea_ranked leader)
{
    const ea_pop *pop = &job->pop;
    const ea_memory *before = ea_memory_in(job, pop->generation + (g ? g - 1 : 0));
    uint32_t teams = blockDim.x / EA_TEAM;
    ea_ranked best = EA_NOBODY;
    for (uint32_t turn = blockIdx.x * teams + threadIdx.x / EA_TEAM; turn < pop->size;
         turn += gridDim.x * teams) {
        /* The order alternates, so a generation begins with rows that are still in the cache. */
        uint32_t i = !EA_RESIDENT && g % 2 ? pop->size - 1 - turn : turn;
        ea_memory memory = before[i];
        if (g) {
            real fitness =
                move(job, g, i, memory, job->ring ? ea_ring_leader(before, i, pop->size) : leader);
            memory = ea_remember(memory, fitness, pop->sign);
            if (EA_LANE == 0)
                ea_memory_in(job, pop->generation + g)[i] = memory,
                                                    ((real *)pop->fitness)[i] = fitness;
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
    const ea_pop *pop = &job.pop;
    ea_ranked leader = EA_NOBODY;
    for (uint32_t g = 0; g <= job.generations; g++) {
        ea_ranked best = work_on_block(&job, g, leader),
                  *slots = pop->slots + (g % 2 ? gridDim.x : 0);
        if (threadIdx.x == 0)
            slots[blockIdx.x] = best;
        ea_grid_barrier(pop->barrier);
        if (!job.ring || g == job.generations)
            leader = ea_block_first_of(slots, gridDim.x);
    }
    if (blockIdx.x)
        return;
    for (uint32_t q = threadIdx.x; q < EA_VEC4S; q += blockDim.x)
        ((ea_vec4 *)pop->record_genes)[q] = ((const ea_vec4 *)ea_best_row(pop, leader))[q];
    if (threadIdx.x == 0)
        *pop->record_keys = leader.key;
}
