/* These are the inner loops of BioHEL's GA on the CPU, which a file for each instruction set
 * includes. The steps themselves are in kernels/rules/, and the card shares them. */
#include "base/draws.h"
#include "rule_breed.h"
#include "rule_start.h"
#include "rule_survive.h"
#include "rules/cpu.h"

typedef struct {
    ea_draws blocks[EA_BREED_BATCH / EA_DRAWS];
} word_batch;

static void start_slots(const ea_start_job *job, uint32_t run, uint32_t first, uint32_t end)
{
    for (uint32_t slot = first; slot < end; slot++)
        ea_start_slot(job, run, slot);
}

static void draw_batch(const ea_breed_job *job, uint32_t run, uint32_t first, ea_purpose purpose,
                       word_batch *restrict batch)
{
    uint32_t keys[EA_FULL_ROUNDS][2];
    ea_list_keys(job->population.seed, EA_FULL_ROUNDS, keys);
    for (uint32_t b = 0; b < EA_BREED_BATCH / EA_DRAWS; b++) {
        EA_VECTORISE
        for (uint32_t i = 0; i < EA_DRAWS; i++)
            ea_set_counter(&batch->blocks[b], i,
                           ea_breed_counter(job, run, first + b * EA_DRAWS + i, purpose));
        ea_draw_all(&batch->blocks[b], keys, EA_FULL_ROUNDS);
    }
}

EA_INLINE ea_words words_at(const word_batch *batch, uint32_t i)
{
    return ea_drawn_words(&batch->blocks[i / EA_DRAWS], i % EA_DRAWS);
}

/* A queue lists the children of a batch that take one step. */
typedef struct {
    ea_child *children[EA_BREED_BATCH + 1];
    size_t count;
} queue;

EA_INLINE void enqueue(queue *q, ea_child *child, bool wanted)
{
    q->children[q->count] = child;
    q->count += wanted;
}

/* Prefetches the start of a slot that is about to be written. */
EA_INLINE void prefetch_child(const ea_breed_job *job, uint32_t run, uint32_t slot)
{
    enum { CONDITIONS = 8, A_LINE = 64 / sizeof(ea_condition) };
    if (slot >= job->population.size)
        return;
    ea_rule child = ea_rule_at(&job->children, ea_first_slot(&job->population, run) + slot);
    for (size_t i = 0; i < CONDITIONS; i += A_LINE)
        __builtin_prefetch(child.conditions + i, 1);
    __builtin_prefetch(child.terms, 1);
}

/* Takes each step for all children before the next step. Then no branch depends on chance, and the
 * processor overlaps the work on several children. */
EA_INLINE void make_children(const ea_breed_job *job, uint32_t run, const ea_mating *matings,
                             uint32_t first, uint32_t count)
{
    ea_child children[EA_BREED_BATCH];
    word_batch changes, mutation;
    queue blend, mutate, drop, add, finish, copy;
    blend.count = mutate.count = drop.count = add.count = finish.count = copy.count = 0;
    draw_batch(job, run, first, EA_FOR_CHILD, &changes);
    draw_batch(job, run, first, EA_FOR_MUTATION, &mutation);
    for (uint32_t i = 0; i < count; i++) {
        ea_child *child = &children[i];
        prefetch_child(job, run, first + i + 2);
        ea_inherit(job, run, &matings[i], first + i, words_at(&changes, i), words_at(&mutation, i),
                   child);
        enqueue(&blend, child, child->blends);
        enqueue(&mutate, child, child->mutates);
        enqueue(&drop, child, child->drops);
        enqueue(&add, child, child->adds);
        enqueue(&finish, child, child->changed);
        enqueue(&copy, child, !child->changed);
    }
    for (size_t i = 0; i < blend.count; i++)
        ea_blend(job, blend.children[i]);
    for (size_t i = 0; i < mutate.count; i++)
        ea_mutate(job, mutate.children[i]);
    for (size_t i = 0; i < drop.count; i++)
        ea_generalize(drop.children[i]);
    for (size_t i = 0; i < add.count; i++)
        ea_specialize(job, add.children[i]);
    for (size_t i = 0; i < finish.count; i++)
        ea_finish_child(job, finish.children[i]);
    for (size_t i = 0; i < copy.count; i++)
        ea_finish_copy(copy.children[i]->rule, copy.children[i]->own);
}

/* Lists the generation's tournament entrants, from draw `first` on. */
static void draw_entrants(ea_shuffle orders, uint32_t first, uint32_t count, uint32_t *entrants)
{
    for (uint32_t length; count; first += length, entrants += length, count -= length) {
        ea_shuffle order = ea_shuffle_number(orders, first / orders.count);
        uint32_t place = first % order.count;
        length = count < order.count - place ? count : order.count - place;
        for (uint32_t i = 0; i < length; i++) /* vectorised; the few out of range go on below */
            entrants[i] = ea_scramble(order, place + i);
        for (uint32_t i = 0; i < length; i++)
            if (entrants[i] >= order.count)
                entrants[i] = ea_shuffled(order, entrants[i]);
    }
}

static void hold_tournaments(const ea_breed_job *job, uint32_t run, ea_shuffle orders,
                             uint32_t first, uint32_t count, uint32_t *winners)
{
    size_t size = job->tournament;
    const ea_scored_slot *survivors =
        job->population.survivors + (size_t)run * job->population.size;
    uint32_t entrants[EA_BREED_BATCH * size];
    draw_entrants(orders, first * job->tournament, count * job->tournament, entrants);
    for (size_t t = 0; t < count; t++) {
        uint32_t best = entrants[t * size];
        for (size_t turn = 1; turn < size; turn++) {
            uint32_t other = entrants[t * size + turn];
            best ^=
                (best ^ other) & -(uint32_t)(survivors[other].fitness < survivors[best].fitness);
        }
        winners[t] = survivors[best].slot;
    }
}

EA_INLINE void mate(const ea_breed_job *job, uint32_t run, uint32_t first, uint32_t count)
{
    uint32_t size = job->population.size, pairs = ea_pair_count(&job->population);
    ea_shuffle orders = ea_entry_orders(job, run);
    ea_mating matings[EA_BREED_BATCH];
    word_batch crossover;
    uint32_t firsts[EA_BREED_BATCH], seconds[EA_BREED_BATCH];
    hold_tournaments(job, run, orders, first, count, firsts);
    hold_tournaments(job, run, orders, first + pairs, count, seconds);
    draw_batch(job, run, first, EA_FOR_CROSSOVER, &crossover);
    for (uint32_t i = 0; i < count; i++)
        matings[i] = ea_mate(job, run, first + i, firsts[i], seconds[i], words_at(&crossover, i));
    for (uint32_t slot = first; slot < size; slot += pairs)
        make_children(job, run, matings, slot, count < size - slot ? count : size - slot);
}

static void breed_pairs(const ea_breed_job *shared, uint32_t run, uint32_t first, uint32_t end)
{
    const ea_breed_job job = *shared; /* a copy, which no write to a rule can alias */
    uint32_t size = job.population.size, pairs = ea_pair_count(&job.population);
    for (uint32_t slot = size; first == 0 && slot < ea_slots(&job.population); slot++)
        ea_carry_over(&job, run, slot);
    if (!ea_is_carried(&job, run, 0)) {
        mate(&job, run, first, end - first);
        return;
    }
    for (uint32_t pair = first; pair < end; pair++)
        for (uint32_t slot = pair; slot < size; slot += pairs)
            ea_carry_over(&job, run, slot);
}

static ea_scored_slot score_slots(const ea_survive_job *job, uint32_t run, uint32_t first,
                                  uint32_t end, double weight)
{
    ea_scored_slot best = {EA_INFINITY, first};
    for (uint32_t slot = first; slot < end; slot++) {
        ea_scored_slot scored = {ea_score_slot(job, run, slot, weight), slot};
        if (ea_slot_before(scored, best))
            best = scored;
    }
    return best;
}

/* Most children soon have enough worse ones. The latest go first, as they lose ties. */
EA_INLINE uint32_t count_worse(const double *fitness, size_t size, size_t i, size_t enough)
{
    enum { STEP = 16 };
    size_t worse = 0, end = size;
    for (; end >= STEP && worse < enough; end -= STEP) {
        EA_VECTORISE
        for (size_t j = end - STEP; j < end; j++)
            worse +=
                (size_t)(fitness[j] > fitness[i]) | ((size_t)(fitness[j] == fitness[i]) & (j > i));
    }
    for (size_t j = 0; j < end && worse < enough; j++)
        worse += ea_is_worse(fitness[j], j, fitness[i], i);
    return (uint32_t)worse;
}

static void choose_survivors(const ea_runs *population, uint32_t run)
{
    const double *fitness = population->fitness + ea_first_slot(population, run);
    for (uint32_t i = 0; i < population->archive; i++)
        ea_rank_archive(population, run, i);
    for (uint32_t i = 0; i < population->size; i++) {
        uint32_t better = ea_archive_better(population, run, i);
        ea_choose_survivor(population, run, i, better,
                           count_worse(fitness, population->size, i, better));
    }
}

static void survive_run(const ea_survive_job *job, uint32_t run)
{
    const ea_runs *population = &job->population;
    ea_run state = population->run_states[run];
    ea_adapt_weight(job, &state);
    ea_scored_slot child = score_slots(job, run, 0, population->size, state.weight);
    ea_scored_slot archived =
        score_slots(job, run, population->size, ea_slots(population), state.weight);
    if (ea_selects(job, &state))
        choose_survivors(population, run);
    ea_conclude(job, run, state, child, archived);
}
