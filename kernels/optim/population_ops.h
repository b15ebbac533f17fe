/* These operations on a population need no objective, and both devices share them. Each works on
 * one individual or island, of whose genes a thread takes `first`, `first + step` and so on. */
#ifndef EA_KERNELS_POPULATION_OPS_H
#define EA_KERNELS_POPULATION_OPS_H

#include "migrate.h"
#include "pso.h"

EA_INLINE void ea_copy_genes(real *to, const real *from, uint32_t count, uint32_t first,
                             uint32_t step)
{
    for (uint32_t j = first; j < count; j += step)
        to[j] = from[j];
}

/* Draws an individual uniformly from the box. */
EA_INLINE void ea_initialise(const ea_pop *pop, uint32_t individual, uint32_t first, uint32_t step)
{
    ea_words counter = ea_counter(pop->first_island + individual / pop->size, 0,
                                  individual % pop->size, EA_FOR_GENES);
    for (uint32_t j = 2 * first; j < pop->stride; j += 2 * step) {
        ea_words words = ea_keyed_philox(ea_numbered(counter, j / 2), &pop->inputs.keys);
        for (uint32_t k = j; k < j + 2; k++) {
            real low = ((const real *)pop->lower)[k], high = ((const real *)pop->upper)[k];
            real share = k == j ? ea_uniform(words.x, words.y) : ea_uniform(words.z, words.w);
            ((real *)pop->genes)[ea_gene_offset(pop, individual, k)] =
                ea_clamp(low + share * (high - low), low, high);
        }
    }
}

EA_INLINE ea_ranked ea_island_best(const ea_pop *pop, uint32_t island, uint32_t first,
                                   uint32_t step)
{
    const real *fitness = (const real *)pop->fitness + (size_t)island * pop->size;
    real least = ea_cost(fitness[0], pop->sign);
    uint32_t holder = 0;
    for (uint32_t t = first; t < pop->size; t += step)
        if (ea_cost(fitness[t], pop->sign) < least)
            least = ea_cost(fitness[t], pop->sign), holder = t;
    return ea_ranked_of(ea_key(least), holder);
}

EA_INLINE void ea_set_record(const ea_pop *pop, uint32_t island, ea_ranked best, uint32_t first,
                             uint32_t step)
{
    real *record = (real *)pop->record_genes + (size_t)island * pop->stride;
    for (uint32_t j = first; j < pop->gene_count; j += step)
        record[j] =
            ((const real *)
                 pop->genes)[ea_gene_offset(pop, (size_t)island * pop->size + best.index, j)];
    if (first == 0)
        pop->record_keys[island] = best.key;
}

/* Moves a particle's position to `genes` and its personal best to `spare_genes`, and returns its
 * new memory. With `evaluated`, the position has a new fitness that may make it the best. */
EA_INLINE ea_memory ea_unpack_particle(const ea_pop *pop, uint32_t particle, ea_memory memory,
                                       bool evaluated, uint32_t first, uint32_t step)
{
    real *position = ea_particle_row(pop, particle, 0), *best = ea_particle_row(pop, particle, 1);
    uint64_t key = ea_key(ea_cost(((const real *)pop->fitness)[particle], pop->sign));
    bool better = evaluated && (key < memory.key || !memory.key); /* a key of 0 is no memory yet */
    for (uint32_t j = first; j < pop->stride; j += step) {
        real kept = memory.best_in_spare ? best[j] : position[j],
             other = memory.best_in_spare ? position[j] : best[j];
        position[j] = memory.at_best || !memory.key ? kept : other;
        best[j] = better ? position[j] : kept;
    }
    ea_memory unpacked = {better ? key : memory.key, 1, 0};
    return unpacked;
}

EA_INLINE size_t ea_individual_at_rank(const ea_pop *pop, const ea_migration *m, uint32_t island,
                                       uint32_t rank)
{
    return (size_t)island * pop->size + m->order[(size_t)island * pop->size + rank].index;
}

EA_INLINE void ea_send(const ea_pop *pop, const ea_migration *m, uint32_t island, uint32_t first,
                       uint32_t step)
{
    for (uint32_t rank = 0; rank < m->count; rank++) {
        size_t from = ea_individual_at_rank(pop, m, island, rank),
               to = ea_box(pop, m, pop->first_island + island) + rank;
        ea_copy_genes((real *)m->mail_genes + to * pop->stride,
                      (const real *)pop->genes + from * pop->stride, pop->gene_count, first, step);
        if (first == 0)
            ((real *)m->mail_fitness)[to] = ((const real *)pop->fitness)[from];
    }
}

/* The best migrant replaces the worst individual, and so on. */
EA_INLINE void ea_receive(const ea_pop *pop, const ea_migration *m, uint32_t island, uint32_t first,
                          uint32_t step)
{
    ea_ranked taken = EA_NONE_TAKEN;
    for (uint32_t slot = 0; slot < m->count; slot++) {
        if (ea_neighbour_count(pop, m) == 1) {
            taken.index =
                ea_box(pop, m, ea_neighbour(pop, m, pop->first_island + island, 0)) + slot;
        } else {
            taken = ea_next_migrant(pop, m, pop->first_island + island, taken, first, step);
#ifdef __CUDACC__
            taken = ea_warp_first(taken);
#endif
        }
        size_t from = taken.index, to = ea_individual_at_rank(pop, m, island, pop->size - 1 - slot);
        ea_copy_genes((real *)pop->genes + to * pop->stride,
                      (const real *)m->mail_genes + from * pop->stride, pop->gene_count, first,
                      step);
        if (first == 0)
            ((real *)pop->fitness)[to] = ((const real *)m->mail_fitness)[from];
    }
}

#endif
