/* Differential evolution: a team makes a trial, evaluates it, and writes it or its parent to the
 * other copy. All blocks are launched together, and meet once a generation. */
#include "settings.h"

#include "blocks.h"
#include "de.h"
#include "point.h"

EA_INLINE ea_quad bounds_at(const void *row, int q)
{
#if EA_SAME_BOUNDS
    real bound = __ldg((const real *)row);
    return {{bound, bound, bound, bound}};
#else
    return ea_fetch_as<float4>((const ea_quad *)row + q);
#endif
}

EA_INLINE void make_trial(const ea_de_job *job, const ea_quad *rows, uint32_t generation,
                          uint32_t t, ea_quad *trial)
{
    ea_donors d = ea_donors_of(job, generation, t);
    const ea_quad *own = rows + (size_t)t * EA_QUADS, *base = rows + (size_t)d.base * EA_QUADS;
    const ea_quad *plus = rows + (size_t)d.plus * EA_QUADS;
    const ea_quad *minus = rows + (size_t)d.minus * EA_QUADS;
#pragma unroll 2
    for (int first = 0; first < EA_QUADS; first += EA_TEAM) {
        int q = min(first + EA_LANE, EA_QUADS - 1); /* loads with no condition go out at once */
        ea_quad x = ea_get(own + q), a = ea_get(base + q), b = ea_get(plus + q),
                c = ea_get(minus + q);
        ea_quad low = bounds_at(job->view.lower, q), high = bounds_at(job->view.upper, q);
        ea_words w = ea_keyed_philox(ea_numbered(ea_counter(0, generation, t, EA_FOR_CROSSING), q),
                                     &job->view.inputs.keys);
        const uint32_t words[4] = {w.x, w.y, w.z, w.w};
        EA_UNROLL
        for (int k = 0; k < 4; k++) {
            bool gene = EA_GENES % 4 == 0 || 4 * q + k < EA_GENES;
            bool crossed = ea_happens(words[k], job->crossover) || 4 * q + k == (int)d.forced;
            x.at[k] = ea_trial_gene(x.at[k], a.at[k], b.at[k] - c.at[k], d.weight, low.at[k],
                                    high.at[k], gene && crossed);
        }
        if (first + EA_LANE < EA_QUADS)
            ea_put(trial + q, x);
    }
}

/* Takes individual t into generation g of this launch, counted from 1. */
EA_INLINE void contest(const ea_de_job *job, uint32_t g, uint32_t t)
{
    const ea_view *view = &job->view;
    const ea_quad *rows = (const ea_quad *)(g % 2 ? view->genes : view->spare_genes);
    ea_quad *home = (ea_quad *)(g % 2 ? view->spare_genes : view->genes) + (size_t)t * EA_QUADS;
    ea_quad *trial = EA_STAGE ? (ea_quad *)ea_stage() : home;
    real old = ((const real *)(g % 2 ? view->fitness : view->spare_fitness))[t];
    ea_team_wait();
    make_trial(job, rows, view->generation + g, t, trial);
    ea_team_wait();
    real fitness = ea_evaluate((const real *)trial, 1, &view->inputs, view->round + g - 1, t);
    bool wins = ea_cost(fitness, view->sign) <= ea_cost(old, view->sign);
    ea_team_wait();
    if (!wins) {
#pragma unroll 4
        for (int q = EA_LANE; q < EA_QUADS; q += EA_TEAM)
            ea_put(home + q, ea_get(rows + (size_t)t * EA_QUADS + q));
    }
    for (int q = EA_LANE; q < EA_QUADS && EA_STAGE && wins; q += EA_TEAM)
        ea_put(home + q, ea_get(trial + q));
    if (EA_LANE == 0)
        ((real *)(g % 2 ? view->spare_fitness : view->fitness))[t] = wins ? fitness : old;
}

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    evolve(const __grid_constant__ ea_de_job job)
{
    uint32_t teams = blockDim.x / EA_TEAM;
    for (uint32_t g = 1; g <= job.generations; g++) {
        for (uint32_t t = blockIdx.x * teams + threadIdx.x / EA_TEAM; t < job.view.size;
             t += gridDim.x * teams)
            contest(&job, g, t);
        ea_grid_barrier(job.view.barrier);
    }
}
