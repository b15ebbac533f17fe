/* The same GA for populations and islands too large for one block: a team makes a child, and the
 * generations alternate between the two copies in global memory. An island is bred in parts, each
 * of which leaves its best in a slot. All blocks are launched together, and meet once a generation.
 */
#include "settings.h"

#include "blocks.h"
#include "ga.h"
#include "point.h"

/* One island's share of one copy. */
struct side {
    ea_quad *rows;
    real *fitness;
    ea_standing *slots;
};

EA_INLINE side side_of(const ea_ga_job *job, uint32_t island, uint32_t g)
{
    const ea_view *view = &job->view;
    size_t first = (size_t)island * view->size;
    return {(ea_quad *)(g % 2 ? view->spare_genes : view->genes) + first * EA_QUADS,
            (real *)(g % 2 ? view->spare_fitness : view->fitness) + first,
            view->slots + (size_t)(g % 2 * view->islands + island) * job->parts};
}

/* Makes and evaluates child t, as a copy of the elite if that is not ~0. */
EA_INLINE real breed(const ea_ga_job *job, uint32_t island, uint32_t g, uint32_t t, uint32_t elite)
{
    side parents = side_of(job, island, g - 1);
    ea_quad *home = side_of(job, island, g).rows + (size_t)t * EA_QUADS;
    ea_quad *child = EA_STAGE ? (ea_quad *)ea_stage() : home;
    ea_brood brood = {&job->view.inputs.keys, job->view.first_island + island,
                      job->view.generation + g};
    ea_words words = ea_draw(brood, t / 2, EA_FOR_MATING, 0);
    ea_parents chosen = ea_mate(&job->breeding, brood, t / 2, words, parents.fitness,
                                job->view.sign, job->view.size, job->breeding.tournament);
    if (elite != ~0u)
        chosen.first = chosen.second = elite;
    const ea_quad *own = parents.rows + (size_t)(t % 2 ? chosen.second : chosen.first) * EA_QUADS;
    const ea_quad *other = parents.rows + (size_t)(t % 2 ? chosen.first : chosen.second) * EA_QUADS;
    ea_team_wait();
#pragma unroll 4
    for (int first = 0; first < EA_QUADS; first += EA_TEAM) {
        int q =
            min(first + EA_LANE, EA_QUADS - 1); /* loads with no condition can all go out at once */
        ea_quad a = ea_get(own + q), b = ea_get(other + q);
        EA_UNROLL
        for (int j = 0; j < 4; j++)
            a.at[j] = ea_blend(a.at[j], b.at[j], chosen.weight);
        if (first + EA_LANE < EA_QUADS)
            ea_put(child + q, a);
    }
    ea_team_wait();
    if (elite == ~0u)
        ea_mutate_child(job, brood, t, (real *)child, words, 0);
    ea_team_wait();
    for (int q = EA_LANE; q < EA_QUADS && EA_STAGE; q += EA_TEAM)
        ea_put(home + q, ea_get(child + q));
    return ea_evaluate((const real *)child, 1, &job->view.inputs, job->view.round + g - 1,
                       ea_everywhere(&job->view, island * job->view.size + t));
}

/* The best of generation g, which becomes the island's record if it is new and better. */
EA_INLINE uint32_t crown(const ea_ga_job *job, uint32_t island, uint32_t g)
{
    side now = side_of(job, island, g);
    uint64_t record = job->view.record_keys[island];
    ea_standing best = ea_block_first_of(now.slots, job->parts);
    if (g && best.key < record) {
        for (uint32_t q = threadIdx.x; q < EA_QUADS; q += blockDim.x)
            ((ea_quad *)job->view.record_genes)[(size_t)island * EA_QUADS + q] =
                now.rows[(size_t)best.index * EA_QUADS + q];
        if (threadIdx.x == 0)
            job->view.record_keys[island] = best.key;
    }
    return best.index;
}

/* Generation 0 is what the launch began with: it only needs its best found. */
EA_INLINE void work_on_part(const ea_ga_job *job, uint32_t island, uint32_t part, uint32_t g)
{
    side now = side_of(job, island, g);
    uint32_t teams = blockDim.x / EA_TEAM, leader = g && part == 0 ? crown(job, island, g - 1) : 0;
    ea_standing best = EA_NOBODY;
    for (uint32_t t = part * teams + threadIdx.x / EA_TEAM; t < job->view.size;
         t += job->parts * teams) {
        real fitness = g ? breed(job, island, g, t, job->breeding.elitism && t == 0 ? leader : ~0u)
                         : now.fitness[t];
        if (g && EA_LANE == 0)
            now.fitness[t] = fitness;
        best = ea_first(best, ea_standing_of(ea_key(ea_cost(fitness, job->view.sign)), t));
    }
    best = ea_block_first(best);
    if (threadIdx.x == 0)
        now.slots[part] = best;
}

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    evolve(const __grid_constant__ ea_ga_job job)
{
    for (uint32_t g = 0; g <= job.generations; g++) {
        for (uint32_t part = blockIdx.x; part < job.view.islands * job.parts; part += gridDim.x)
            work_on_part(&job, part / job.parts, part % job.parts, g);
        ea_grid_barrier(job.view.barrier);
    }
    for (uint32_t island = blockIdx.x; island < job.view.islands; island += gridDim.x)
        crown(&job, island, job.generations);
}
