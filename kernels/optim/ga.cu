/* This kernel runs the GA on islands that are too large for islands.cu. A team makes one child, and
 * generations alternate between two copies in global memory. An island is bred in parts, and each
 * part leaves its best in a slot. All blocks wait at a barrier after each generation. */
#include "settings.h"

#include "blocks.h"
#include "ga.h"
#include "point.h"

/* This is one island's share of one of the two copies. */
struct buffer {
    ea_vec4 *rows;
    real *fitness;
    ea_ranked *slots;
};

EA_INLINE buffer buffer_of(const ea_ga_job *job, uint32_t island, uint32_t g)
{
    const ea_pop *pop = &job->pop;
    size_t first = (size_t)island * pop->size;
    return {(ea_vec4 *)(g % 2 ? pop->spare_genes : pop->genes) + first * EA_VEC4S,
            (real *)(g % 2 ? pop->spare_fitness : pop->fitness) + first,
            pop->slots + (size_t)(g % 2 * pop->islands + island) * job->parts};
}

/* Makes and evaluates child t. Unless `elite` is ~0, the child is a copy of that individual. */
EA_INLINE real breed(const ea_ga_job *job, uint32_t island, uint32_t g, uint32_t t, uint32_t elite)
{
    buffer parents = buffer_of(job, island, g - 1);
    ea_vec4 *home = buffer_of(job, island, g).rows + (size_t)t * EA_VEC4S;
    ea_vec4 *child = EA_STAGE ? (ea_vec4 *)ea_stage() : home;
    ea_draw_site site = {&job->pop.inputs.keys, job->pop.first_island + island,
                         job->pop.generation + g};
    ea_words words = ea_draw(site, t / 2, EA_FOR_MATING, 0);
    ea_parents chosen = ea_mate(&job->breeding, site, t / 2, words, parents.fitness, job->pop.sign,
                                job->pop.size, job->breeding.tournament);
    if (elite != ~0u)
        chosen.first = chosen.second = elite;
    const ea_vec4 *own = parents.rows + (size_t)(t % 2 ? chosen.second : chosen.first) * EA_VEC4S;
    const ea_vec4 *other = parents.rows + (size_t)(t % 2 ? chosen.first : chosen.second) * EA_VEC4S;
    ea_team_wait();
#pragma unroll 4
    for (int first = 0; first < EA_VEC4S; first += EA_TEAM) {
        int q = min(first + EA_LANE, EA_VEC4S - 1); /* unconditional loads overlap */
        ea_vec4 a = ea_load4(own + q), b = ea_load4(other + q);
        EA_UNROLL
        for (int j = 0; j < 4; j++)
            a.at[j] = ea_blend(a.at[j], b.at[j], chosen.weight);
        if (first + EA_LANE < EA_VEC4S)
            ea_store4(child + q, a);
    }
    ea_team_wait();
    if (elite == ~0u)
        ea_mutate_child(job, site, t, (real *)child, words, 0);
    ea_team_wait();
    for (int q = EA_LANE; q < EA_VEC4S && EA_STAGE; q += EA_TEAM)
        ea_store4(home + q, ea_load4(child + q));
    return ea_evaluate((const real *)child, 1, &job->pop.inputs, job->pop.round + g - 1,
                       ea_everywhere(&job->pop, island * job->pop.size + t));
}

/* Returns the best of generation g, and makes it the island's record if it is new and better. */
EA_INLINE uint32_t update_record(const ea_ga_job *job, uint32_t island, uint32_t g)
{
    buffer now = buffer_of(job, island, g);
    uint64_t record = job->pop.record_keys[island];
    ea_ranked best = ea_block_first_of(now.slots, job->parts);
    if (g && best.key < record) {
        for (uint32_t q = threadIdx.x; q < EA_VEC4S; q += blockDim.x)
            ((ea_vec4 *)job->pop.record_genes)[(size_t)island * EA_VEC4S + q] =
                now.rows[(size_t)best.index * EA_VEC4S + q];
        if (threadIdx.x == 0)
            job->pop.record_keys[island] = best.key;
    }
    return best.index;
}

/* Generation 0 is what the launch began with: it only needs its best found. */
EA_INLINE void work_on_part(const ea_ga_job *job, uint32_t island, uint32_t part, uint32_t g)
{
    buffer now = buffer_of(job, island, g);
    uint32_t teams = blockDim.x / EA_TEAM,
             leader = g && part == 0 ? update_record(job, island, g - 1) : 0;
    ea_ranked best = EA_NOBODY;
    for (uint32_t t = part * teams + threadIdx.x / EA_TEAM; t < job->pop.size;
         t += job->parts * teams) {
        real fitness = g ? breed(job, island, g, t, job->breeding.elitism && t == 0 ? leader : ~0u)
                         : now.fitness[t];
        if (g && EA_LANE == 0)
            now.fitness[t] = fitness;
        best = ea_first(best, ea_ranked_of(ea_key(ea_cost(fitness, job->pop.sign)), t));
    }
    best = ea_block_first(best);
    if (threadIdx.x == 0)
        now.slots[part] = best;
}

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    evolve(const __grid_constant__ ea_ga_job job)
{
    for (uint32_t g = 0; g <= job.generations; g++) {
        for (uint32_t part = blockIdx.x; part < job.pop.islands * job.parts; part += gridDim.x)
            work_on_part(&job, part / job.parts, part % job.parts, g);
        ea_grid_barrier(job.pop.barrier);
    }
    for (uint32_t island = blockIdx.x; island < job.pop.islands; island += gridDim.x)
        update_record(&job, island, job.generations);
}
