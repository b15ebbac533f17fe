/* The GA's loops on the CPU. The steps themselves are in kernels/, shared with the card. */
#include "base/memory.h"
#include "rule_breed.h"
#include "rule_start.h"
#include "rule_survive.h"
#include "rules/population.h"

enum { SHARE_PAIRS = 8 };

void ea_start_rules_cpu(const ea_start_job *job, int threads)
{
#pragma omp parallel for num_threads(threads) collapse(2) schedule(static)
    for (uint32_t run = 0; run < job->population.runs; run++)
        for (uint32_t slot = 0; slot < ea_slots(&job->population); slot++)
            ea_start_slot(job, run, slot);
}

static void breed_pairs(const ea_breed_job *job, uint32_t run, uint32_t first, uint32_t end)
{
    const ea_population *population = &job->population;
    uint32_t pairs = ea_pair_count(population);
    ea_shuffle orders = ea_entry_orders(job, run);
    for (uint32_t pair = first; pair < end; pair++) {
        ea_mating mating = ea_mate(job, run, orders, pair);
        for (uint32_t slot = pair; slot < population->size; slot += pairs)
            ea_make_child(job, run, &mating, slot);
    }
}

/* One of `shares` equal parts of a run's work. */
static void breed_share(const ea_breed_job *job, uint32_t run, size_t share, size_t shares)
{
    size_t pairs = ea_pair_count(&job->population), slots = ea_slots(&job->population);
    if (!ea_is_carried(job, run, 0))
        breed_pairs(job, run, (uint32_t)(pairs * share / shares),
                    (uint32_t)(pairs * (share + 1) / shares));
    for (size_t slot = slots * share / shares; slot < slots * (share + 1) / shares; slot++)
        if (ea_is_carried(job, run, (uint32_t)slot))
            ea_carry_over(job, run, (uint32_t)slot);
}

void ea_breed_rules_cpu(const ea_breed_job *job, int threads)
{
    size_t shares = ea_ceil_div(ea_pair_count(&job->population), SHARE_PAIRS);
#pragma omp parallel for num_threads(threads) collapse(2) schedule(static)
    for (uint32_t run = 0; run < job->population.runs; run++)
        for (size_t share = 0; share < shares; share++)
            breed_share(job, run, share, shares);
}

static ea_standing score_slots(const ea_survive_job *job, uint32_t run, uint32_t first,
                               uint32_t end, double weight)
{
    ea_standing best = {EA_INFINITY, first};
    for (uint32_t slot = first; slot < end; slot++) {
        ea_standing scored = {ea_score_slot(job, run, slot, weight), slot};
        if (ea_stands_before(scored, best))
            best = scored;
    }
    return best;
}

static void survive_run(const ea_survive_job *job, uint32_t run)
{
    const ea_population *population = &job->population;
    ea_run state = population->run_states[run];
    ea_adapt_weight(job, &state);
    ea_standing child = score_slots(job, run, 0, population->size, state.weight);
    ea_standing archived =
        score_slots(job, run, population->size, ea_slots(population), state.weight);
    if (ea_selects(job, &state)) {
        for (uint32_t i = 0; i < population->archive; i++)
            ea_rank_archive(population, run, i);
        for (uint32_t i = 0; i < population->size; i++)
            ea_choose_survivor(population, run, i);
    }
    ea_conclude(job, run, state, child, archived);
}

void ea_survive_rules_cpu(const ea_survive_job *job, int threads)
{
#pragma omp parallel for num_threads(threads) schedule(static) if (job->population.runs > 1)
    for (uint32_t run = 0; run < job->population.runs; run++)
        survive_run(job, run);
}
