/* The GA's loops on a card. Starting and breeding give each slot a warp; survival gives each run a
 * block. The steps themselves are in the headers, shared with the CPU. */
#include "rule_breed.h"
#include "rule_start.h"
#include "rule_survive.h"

/* Finds this warp's slot, and says whether it has one. */
EA_INLINE bool find_slot(const ea_population *population, uint32_t *run, uint32_t *slot)
{
    uint32_t warp = blockIdx.x * (blockDim.x / EA_LANES) + threadIdx.x / EA_LANES;
    *run = warp / ea_slots(population);
    *slot = warp % ea_slots(population);
    return *run < population->runs;
}

extern "C" __global__ void start_rules(const __grid_constant__ ea_start_job job)
{
    uint32_t run, slot;
    if (find_slot(&job.population, &run, &slot))
        ea_start_slot(&job, run, slot);
}

extern "C" __global__ void breed_rules(const __grid_constant__ ea_breed_job job)
{
    uint32_t run, slot, pairs = ea_pair_count(&job.population);
    if (!find_slot(&job.population, &run, &slot))
        return;
    if (ea_is_carried(&job, run, slot)) {
        ea_carry_over(&job, run, slot);
        return;
    }
    uint32_t pair = slot < pairs ? slot : slot - pairs;
    ea_mating mating = ea_select_pair(&job, run, ea_entry_orders(&job, run), pair);
    ea_words changes = ea_roll(&job, run, slot, EA_FOR_CHILD);
    ea_words mutation = ea_roll(&job, run, slot, EA_FOR_MUTATION);
    ea_plan_crossover(&job, run, pair, ea_roll(&job, run, pair, EA_FOR_CROSSOVER), &mating);
    ea_make_child(&job, run, &mating, slot, changes, mutation);
}

EA_INLINE ea_standing best_in_warp(ea_standing best)
{
    for (int step = 16; step; step /= 2) {
        ea_standing other = {__shfl_xor_sync(~0u, best.fitness, step),
                             __shfl_xor_sync(~0u, best.slot, step)};
        if (ea_stands_before(other, best))
            best = other;
    }
    return best;
}

extern "C" __global__ void __launch_bounds__(512)
    survive_rules(const __grid_constant__ ea_survive_job job)
{
    __shared__ ea_standing best_children[EA_LANES], best_archived[EA_LANES];
    const ea_population *population = &job.population;
    const ea_standing nobody = {EA_INFINITY, ~0u};
    uint32_t run = blockIdx.x, warp = threadIdx.x / EA_LANES, warps = blockDim.x / EA_LANES;
    ea_run state = population->run_states[run];
    ea_adapt_weight(&job, &state);

    ea_standing child = nobody, archived = nobody;
    for (uint32_t slot = threadIdx.x; slot < ea_slots(population); slot += blockDim.x) {
        ea_standing scored = {ea_score_slot(&job, run, slot, state.weight), slot};
        if (slot < population->size && ea_stands_before(scored, child))
            child = scored;
        if (slot >= population->size && ea_stands_before(scored, archived))
            archived = scored;
    }
    child = best_in_warp(child);
    archived = best_in_warp(archived);
    if (EA_LEADER) {
        best_children[warp] = child;
        best_archived[warp] = archived;
    }
    __syncthreads();

    if (warp == warps - 1) { /* the first warps are busier below */
        child = best_in_warp(EA_LANE < warps ? best_children[EA_LANE] : nobody);
        archived = best_in_warp(EA_LANE < warps ? best_archived[EA_LANE] : nobody);
        if (EA_LEADER)
            ea_conclude(&job, run, state, child, archived);
    }
    if (!ea_selects(&job, &state))
        return;
    for (uint32_t i = threadIdx.x; i < population->archive; i += blockDim.x)
        ea_rank_archive(population, run, i);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < population->size; i += blockDim.x)
        ea_choose_survivor(population, run, i);
}
