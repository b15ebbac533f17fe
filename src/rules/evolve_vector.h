/* The GA's inner loops on the CPU, for a file of each instruction set to include. The steps
 * themselves are in kernels/, shared with the card. */
#include "rule_breed.h"
#include "rule_start.h"
#include "rule_survive.h"
#include "rules/cpu.h"

/* Random words for a batch, by column so that they are made with vector instructions. */
typedef struct {
    uint32_t x[EA_BREED_BATCH], y[EA_BREED_BATCH], z[EA_BREED_BATCH], w[EA_BREED_BATCH];
} word_batch;

static void start_slots(const ea_start_job *job, uint32_t run, uint32_t first, uint32_t end)
{
    for (uint32_t slot = first; slot < end; slot++)
        ea_start_slot(job, run, slot);
}

static void roll_batch(const ea_breed_job *job, uint32_t run, uint32_t first, ea_purpose purpose,
                       word_batch *restrict batch)
{
    for (uint32_t i = 0; i < EA_BREED_BATCH; i++) {
        ea_words words = ea_roll(job, run, first + i, purpose);
        batch->x[i] = words.x;
        batch->y[i] = words.y;
        batch->z[i] = words.z;
        batch->w[i] = words.w;
    }
}

EA_INLINE ea_words words_at(const word_batch *batch, uint32_t i)
{
    return (ea_words){batch->x[i], batch->y[i], batch->z[i], batch->w[i]};
}

/* In stages, each a tight loop: a branch is cheap to mispredict once its condition is at hand. */
EA_INLINE void make_children(const ea_breed_job *job, uint32_t run, uint32_t first, uint32_t count)
{
    uint32_t pairs = ea_pair_count(&job->population);
    ea_shuffle orders = ea_entry_orders(job, run);
    ea_mating matings[EA_BREED_BATCH];
    word_batch crossover, changes, mutation;
    for (uint32_t i = 0; i < count; i++)
        matings[i] = ea_select_pair(job, run, orders, first + i);
    roll_batch(job, run, first, EA_FOR_CROSSOVER, &crossover);
    for (uint32_t i = 0; i < count; i++)
        ea_plan_crossover(job, run, first + i, words_at(&crossover, i), &matings[i]);
    for (uint32_t slot = first; slot < 2 * pairs; slot += pairs) {
        roll_batch(job, run, slot, EA_FOR_CHILD, &changes);
        roll_batch(job, run, slot, EA_FOR_MUTATION, &mutation);
        for (uint32_t i = 0; i < count && slot + i < job->population.size; i++)
            ea_make_child(job, run, &matings[i], slot + i, words_at(&changes, i),
                          words_at(&mutation, i));
    }
}

static void breed_pairs(const ea_breed_job *shared, uint32_t run, uint32_t first, uint32_t end)
{
    const ea_breed_job job = *shared; /* a copy, which no write to a rule can alias */
    uint32_t size = job.population.size, pairs = ea_pair_count(&job.population);
    for (uint32_t slot = size; first == 0 && slot < ea_slots(&job.population); slot++)
        ea_carry_over(&job, run, slot);
    if (!ea_is_carried(&job, run, 0)) {
        make_children(&job, run, first, end - first);
        return;
    }
    for (uint32_t pair = first; pair < end; pair++)
        for (uint32_t slot = pair; slot < size; slot += pairs)
            ea_carry_over(&job, run, slot);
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
