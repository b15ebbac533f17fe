/* This header defines the topologies of migration. Each island posts its best few, sorted, in its
 * own mailbox, and then takes the best few of those that its neighbours posted. There are at least
 * two islands, and here they are numbered over all ranks. */
#ifndef EA_KERNELS_MIGRATE_H
#define EA_KERNELS_MIGRATE_H

#include "population.h"
#include "real.h"

/* On a small ring or torus two neighbours can be the same island, which is then listed once. */
EA_INLINE uint32_t ea_ways_round(uint32_t length)
{
    return length > 2 ? 2 : length - 1;
}

EA_INLINE uint32_t ea_neighbour_count(const ea_pop *pop, const ea_migration *m)
{
    if (m->topology == EA_TORUS)
        return ea_ways_round(m->columns) + ea_ways_round(pop->all_islands / m->columns);
    if (m->topology == EA_TWO_WAY_RING)
        return ea_ways_round(pop->all_islands);
    return m->topology == EA_FULL ? pop->all_islands - 1 : 1;
}

EA_INLINE uint32_t ea_next_round(uint32_t at, uint32_t length, uint32_t way)
{
    return way ? (at ? at : length) - 1 : at + 1 == length ? 0 : at + 1;
}

EA_INLINE uint32_t ea_neighbour(const ea_pop *pop, const ea_migration *m, uint32_t island,
                                uint32_t k)
{
    uint32_t count = pop->all_islands;
    if (m->topology == EA_RING || m->topology == EA_TWO_WAY_RING)
        return ea_next_round(island, count, k);
    if (m->topology == EA_TORUS) {
        uint32_t row = island / m->columns, column = island % m->columns,
                 across = ea_ways_round(m->columns);
        return k < across
                   ? row * m->columns + ea_next_round(column, m->columns, k)
                   : ea_next_round(row, count / m->columns, k - across) * m->columns + column;
    }
    if (m->topology == EA_RANDOM)
        k = ea_below(
            ea_keyed_philox(ea_counter(island, m->number, 0, EA_FOR_NEIGHBOUR), &pop->inputs.keys)
                .x,
            count - 1);
    return k + (k >= island);
}

/* Returns where an island's mailbox starts. It has two that alternate, so that it may post again
 * before its neighbours have taken the last migrants. An asynchronous island rewrites one. */
EA_INLINE uint32_t ea_box(const ea_pop *pop, const ea_migration *m, uint32_t island)
{
    return ((m->number % 2 && !m->asynchronous ? pop->all_islands : 0) + island) * m->count;
}

/* Another block may have just written the mail, so a card must not take it from its cache. */
#ifdef __CUDACC__
#define EA_READ_MAIL(at) __ldcg(at)
#else
#define EA_READ_MAIL(at) (*(at))
#endif

/* Finds the best migrant after `taken`, among neighbours `first`, `first + step` and so on. */
EA_INLINE ea_ranked ea_next_migrant(const ea_pop *pop, const ea_migration *m, uint32_t island,
                                    ea_ranked taken, uint32_t first, uint32_t step)
{
    ea_ranked best = EA_NOBODY;
    for (uint32_t k = first; k < ea_neighbour_count(pop, m); k += step) {
        uint32_t box = ea_box(pop, m, ea_neighbour(pop, m, island, k));
        for (uint32_t place = box; place < box + m->count; place++) {
            real fitness = EA_READ_MAIL((const real *)m->mail_fitness + place);
            ea_ranked offered = ea_ranked_of(ea_key(ea_cost(fitness, pop->sign)), place);
            if (ea_before(taken, offered)) {
                best = ea_first(best, offered);
                break;
            }
        }
    }
    return best;
}

#define EA_NONE_TAKEN ea_ranked_of(0, 0)

#endif
