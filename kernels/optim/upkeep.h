/* The small jobs on a population that need no objective. Each function does one numbered item:
 * threads `first`, `first + step`... share its genes. */
#ifndef EA_KERNELS_UPKEEP_H
#define EA_KERNELS_UPKEEP_H

#include "migrate.h"
#include "pso.h"

EA_INLINE void ea_copy_genes(real *to, const real *from, uint32_t count, uint32_t first,
                             uint32_t step)
{
    for (uint32_t j = first; j < count; j += step)
        to[j] = from[j];
}

/* Puts an individual anywhere in the box. */
EA_INLINE void ea_scatter(const ea_view *view, uint32_t individual, uint32_t first, uint32_t step)
{
    ea_words counter = ea_counter(view->first_island + individual / view->size, 0,
                                  individual % view->size, EA_FOR_GENES);
    for (uint32_t j = 2 * first; j < view->stride; j += 2 * step) {
        ea_words words = ea_keyed_philox(ea_numbered(counter, j / 2), &view->inputs.keys);
        for (uint32_t k = j; k < j + 2; k++) {
            real low = ((const real *)view->lower)[k], high = ((const real *)view->upper)[k];
            real share = k == j ? ea_uniform(words.x, words.y) : ea_uniform(words.z, words.w);
            ((real *)view->genes)[ea_gene_offset(view, individual, k)] =
                ea_clamp(low + share * (high - low), low, high);
        }
    }
}

EA_INLINE ea_standing ea_island_best(const ea_view *view, uint32_t island, uint32_t first,
                                     uint32_t step)
{
    const real *fitness = (const real *)view->fitness + (size_t)island * view->size;
    real least = ea_cost(fitness[0], view->sign);
    uint32_t holder = 0;
    for (uint32_t t = first; t < view->size; t += step)
        if (ea_cost(fitness[t], view->sign) < least)
            least = ea_cost(fitness[t], view->sign), holder = t;
    return ea_standing_of(ea_key(least), holder);
}

EA_INLINE void ea_set_record(const ea_view *view, uint32_t island, ea_standing best, uint32_t first,
                             uint32_t step)
{
    real *record = (real *)view->record_genes + (size_t)island * view->stride;
    for (uint32_t j = first; j < view->gene_count; j += step)
        record[j] =
            ((const real *)
                 view->genes)[ea_gene_offset(view, (size_t)island * view->size + best.index, j)];
    if (first == 0)
        view->record_keys[island] = best.key;
}

/* Leaves a particle's position in `genes` and its best in `spare_genes`, and returns its memory
 * for that. With `judged`, the position has a fitness that the particle has not yet seen. */
EA_INLINE ea_memory ea_settle(const ea_view *view, uint32_t particle, ea_memory memory, bool judged,
                              uint32_t first, uint32_t step)
{
    real *position = ea_particle_row(view, particle, 0), *best = ea_particle_row(view, particle, 1);
    uint64_t key = ea_key(ea_cost(((const real *)view->fitness)[particle], view->sign));
    bool better = judged && (key < memory.key || !memory.key); /* a key of 0 is no memory yet */
    for (uint32_t j = first; j < view->stride; j += step) {
        real kept = memory.best_in_spare ? best[j] : position[j],
             other = memory.best_in_spare ? position[j] : best[j];
        position[j] = memory.at_best || !memory.key ? kept : other;
        best[j] = better ? position[j] : kept;
    }
    ea_memory settled = {better ? key : memory.key, 1, 0};
    return settled;
}

EA_INLINE size_t ea_ranked(const ea_view *view, const ea_migration *m, uint32_t island,
                           uint32_t rank)
{
    return (size_t)island * view->size +
           m->order[(size_t)island * ea_sort_room(view->size) + rank].index;
}

EA_INLINE void ea_send(const ea_view *view, const ea_migration *m, uint32_t island, uint32_t first,
                       uint32_t step)
{
    for (uint32_t rank = 0; rank < m->count; rank++) {
        size_t from = ea_ranked(view, m, island, rank),
               to = ea_box(view, m, view->first_island + island) + rank;
        ea_copy_genes((real *)m->mail_genes + to * view->stride,
                      (const real *)view->genes + from * view->stride, view->gene_count, first,
                      step);
        if (first == 0)
            ((real *)m->mail_fitness)[to] = ((const real *)view->fitness)[from];
    }
}

/* The best migrant replaces the worst individual, and so on. */
EA_INLINE void ea_receive(const ea_view *view, const ea_migration *m, uint32_t island,
                          uint32_t first, uint32_t step)
{
    ea_standing taken = EA_NONE_TAKEN;
    for (uint32_t slot = 0; slot < m->count; slot++) {
        if (ea_neighbour_count(view, m) == 1) {
            taken.index =
                ea_box(view, m, ea_neighbour(view, m, view->first_island + island, 0)) + slot;
        } else {
            taken = ea_next_migrant(view, m, view->first_island + island, taken, first, step);
#ifdef __CUDACC__
            taken = ea_warp_first(taken);
#endif
        }
        size_t from = taken.index, to = ea_ranked(view, m, island, view->size - 1 - slot);
        ea_copy_genes((real *)view->genes + to * view->stride,
                      (const real *)m->mail_genes + from * view->stride, view->gene_count, first,
                      step);
        if (first == 0)
            ((real *)view->fitness)[to] = ((const real *)m->mail_fitness)[from];
    }
}

#endif
