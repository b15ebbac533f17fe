/* These kernels run BioHEL's GA on a card. Starting and breeding give each slot a warp, and
 * survival gives each run a block. The steps themselves are in headers that the CPU shares. */
#include "rule_breed.h"
#include "rule_start.h"
#include "rule_survive.h"

/* Finds this warp's slot, and says whether it has one. */
EA_INLINE bool find_slot(const ea_runs *population, uint32_t *run, uint32_t *slot)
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

EA_INLINE ea_scored_slot best_in_warp(ea_scored_slot best)
{
    for (int step = 16; step; step /= 2) {
        ea_scored_slot other = {__shfl_xor_sync(~0u, best.fitness, step),
                                __shfl_xor_sync(~0u, best.slot, step)};
        best = ea_slot_before(other, best) ? other : best;
    }
    return best;
}

/* Holds a tournament with a lane for each entrant, and returns the winner's slot. */
EA_INLINE uint32_t tournament(const ea_breed_job *job, uint32_t run, ea_shuffle orders,
                              uint32_t number)
{
    uint32_t size = job->population.size, winner = 0;
    ea_scored_slot best = {EA_INFINITY, ~0u}; /* its `slot` is the entrant's turn */
    EA_LANE_FOR (turn, job->tournament) {
        uint32_t draw = number * job->tournament + turn;
        uint32_t i = ea_shuffled(ea_shuffle_number(orders, draw / size), draw % size);
        ea_scored_slot entrant = job->population.survivors[(size_t)run * size + i];
        if (turn == EA_LANE || entrant.fitness < best.fitness) {
            best = {entrant.fitness, turn};
            winner = entrant.slot;
        }
    }
    return __shfl_sync(~0u, winner, best_in_warp(best).slot % EA_LANES);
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
    ea_shuffle orders = ea_entry_orders(&job, run);
    uint32_t first = tournament(&job, run, orders, pair);
    uint32_t second = tournament(&job, run, orders, pair + pairs);
    ea_words changes = ea_breed_draw(&job, run, slot, EA_FOR_CHILD);
    ea_words mutation = ea_breed_draw(&job, run, slot, EA_FOR_MUTATION);
    ea_mating mating =
        ea_mate(&job, run, pair, first, second, ea_breed_draw(&job, run, pair, EA_FOR_CROSSOVER));
    ea_child child;
    ea_inherit(&job, run, &mating, slot, changes, mutation, &child);
    if (child.blends)
        ea_blend(&job, &child);
    if (child.mutates)
        ea_mutate(&job, &child);
    if (child.drops)
        ea_generalize(&child);
    if (child.adds)
        ea_specialize(&job, &child);
    if (child.changed)
        ea_finish_child(&job, &child);
    else
        ea_finish_copy(child.rule, child.own);
}

/* Copies the best rule of run r, as the last EA_FIND_BEST found it, to slot r of the children. */
extern "C" __global__ void gather_rules(const __grid_constant__ ea_breed_job job)
{
    uint32_t run = blockIdx.x * (blockDim.x / EA_LANES) + threadIdx.x / EA_LANES;
    if (run < job.population.runs)
        ea_copy_rule(&job, ea_rule_at(&job.children, run),
                     ea_parent(&job, run, job.population.best_states[run].best_slot));
}

/* A lane compares its child with the warp's others. That settles most; the warp then goes through
 * the whole run for each of the rest. */
EA_INLINE void choose_survivors(const ea_runs *population, uint32_t run, uint32_t first)
{
    const double *fitness = population->fitness + ea_first_slot(population, run);
    uint32_t i = first + EA_LANE, size = population->size, worse = 0;
    double own = i < size ? fitness[i] : -EA_INFINITY;
    uint32_t better = i < size ? ea_archive_better(population, run, i) : 0;
    EA_UNROLL
    for (uint32_t lane = 0; lane < EA_LANES; lane++)
        worse +=
            ea_is_worse(__shfl_sync(~0u, own, lane), first + lane, own, i) & (first + lane < size);
    for (uint32_t open = __ballot_sync(~0u, worse < better); open; open &= open - 1) {
        uint32_t lane = ea_lowest_bit(open), count = 0;
        double theirs = __shfl_sync(~0u, own, lane);
#pragma unroll 8
        EA_LANE_FOR (j, size)
            count += ea_is_worse(fitness[j], j, theirs, first + lane);
        count = ea_team_sum(count);
        worse = EA_LANE == lane ? count : worse;
    }
    if (i < size)
        ea_choose_survivor(population, run, i, better, worse);
}

extern "C" __global__ void __launch_bounds__(512, 1)
    survive_rules(const __grid_constant__ ea_survive_job job)
{
    __shared__ ea_scored_slot best_children[EA_LANES], best_archived[EA_LANES];
    const ea_runs *population = &job.population;
    const ea_scored_slot nobody = {EA_INFINITY, ~0u};
    uint32_t run = blockIdx.x, warp = threadIdx.x / EA_LANES, warps = blockDim.x / EA_LANES;
    ea_run state = population->run_states[run];
    ea_adapt_weight(&job, &state);

    ea_scored_slot child = nobody, archived = nobody;
    for (uint32_t slot = threadIdx.x; slot < ea_slots(population); slot += blockDim.x) {
        ea_scored_slot scored = {ea_score_slot(&job, run, slot, state.weight), slot};
        if (slot < population->size && ea_slot_before(scored, child))
            child = scored;
        if (slot >= population->size && ea_slot_before(scored, archived))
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
    for (uint32_t first = warp * EA_LANES; first < population->size; first += blockDim.x)
        choose_survivors(population, run, first);
}
