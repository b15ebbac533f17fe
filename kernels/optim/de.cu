/* This kernel runs differential evolution. A team builds and evaluates one trial vector, and writes
 * it or its parent to the population's other copy. All blocks wait between generations. */
#include "settings.h"

#include "blocks.h"
#include "de.h"
#include "point.h"

EA_INLINE ea_vec4 bounds_at(const void *row, int q)
{
#if EA_SAME_BOUNDS
    real bound = __ldg((const real *)row);
    return {{bound, bound, bound, bound}};
#else
    return ea_fetch_as<float4>((const ea_vec4 *)row + q);
#endif
}

EA_INLINE void make_trial(const ea_de_job *job, const ea_vec4 *rows, uint32_t generation,
                          uint32_t t, ea_vec4 *trial)
{
    ea_donors d = ea_donors_of(job, generation, t);
    const ea_vec4 *own = rows + (size_t)t * EA_VEC4S, *base = rows + (size_t)d.base * EA_VEC4S;
    const ea_vec4 *plus = rows + (size_t)d.plus * EA_VEC4S;
    const ea_vec4 *minus = rows + (size_t)d.minus * EA_VEC4S;
#pragma unroll 2
    for (int first = 0; first < EA_VEC4S; first += EA_TEAM) {
        int q = min(first + EA_LANE, EA_VEC4S - 1); /* loads with no condition go out at once */
        ea_vec4 x = ea_load4(own + q), a = ea_load4(base + q), b = ea_load4(plus + q),
                c = ea_load4(minus + q);
        ea_vec4 low = bounds_at(job->pop.lower, q), high = bounds_at(job->pop.upper, q);
        ea_words w = ea_keyed_philox(ea_numbered(ea_counter(0, generation, t, EA_FOR_CROSSING), q),
                                     &job->pop.inputs.keys);
        const uint32_t words[4] = {w.x, w.y, w.z, w.w};
        EA_UNROLL
        for (int k = 0; k < 4; k++) {
            bool gene = EA_GENES % 4 == 0 || 4 * q + k < EA_GENES;
            bool crossed = ea_happens(words[k], job->crossover) || 4 * q + k == (int)d.forced;
            x.at[k] = ea_trial_gene(x.at[k], a.at[k], b.at[k] - c.at[k], d.weight, low.at[k],
                                    high.at[k], gene && crossed);
        }
        if (first + EA_LANE < EA_VEC4S)
            ea_store4(trial + q, x);
    }
}

/* Takes individual t into generation g of this launch, counted from 1. */
EA_INLINE void evolve_individual(const ea_de_job *job, uint32_t g, uint32_t t)
{
    const ea_pop *pop = &job->pop;
    const ea_vec4 *rows = (const ea_vec4 *)(g % 2 ? pop->genes : pop->spare_genes);
    ea_vec4 *home = (ea_vec4 *)(g % 2 ? pop->spare_genes : pop->genes) + (size_t)t * EA_VEC4S;
    ea_vec4 *trial = EA_STAGE ? (ea_vec4 *)ea_stage() : home;
    real old = ((const real *)(g % 2 ? pop->fitness : pop->spare_fitness))[t];
    ea_team_wait();
    make_trial(job, rows, pop->generation + g, t, trial);
    ea_team_wait();
    real fitness = ea_evaluate((const real *)trial, 1, &pop->inputs, pop->round + g - 1, t);
    bool wins = ea_cost(fitness, pop->sign) <= ea_cost(old, pop->sign);
    ea_team_wait();
    if (!wins) {
#pragma unroll 4
        for (int q = EA_LANE; q < EA_VEC4S; q += EA_TEAM)
            ea_store4(home + q, ea_load4(rows + (size_t)t * EA_VEC4S + q));
    }
    for (int q = EA_LANE; q < EA_VEC4S && EA_STAGE && wins; q += EA_TEAM)
        ea_store4(home + q, ea_load4(trial + q));
    if (EA_LANE == 0)
        ((real *)(g % 2 ? pop->spare_fitness : pop->fitness))[t] = wins ? fitness : old;
}

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    evolve(const __grid_constant__ ea_de_job job)
{
    uint32_t teams = blockDim.x / EA_TEAM;
    if (job.generations == 1)
        ea_await_previous();
    for (uint32_t g = 1; g <= job.generations; g++) {
        for (uint32_t t = blockIdx.x * teams + threadIdx.x / EA_TEAM; t < job.pop.size;
             t += gridDim.x * teams)
            evolve_individual(&job, g, t);
        if (g < job.generations)
            ea_grid_barrier(job.pop.barrier);
    }
}
