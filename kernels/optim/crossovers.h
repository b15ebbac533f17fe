/* The crossovers of discrete genomes. Each makes one child of a first parent and its mate. */
#ifndef EA_KERNELS_CROSSOVERS_H
#define EA_KERNELS_CROSSOVERS_H

#include "edge_crossover.h"

typedef struct {
    uint32_t first, last;
} ea_stretch;

EA_INLINE ea_stretch ea_draw_stretch(ea_rng *rng, uint32_t n)
{
    uint32_t a = ea_draw(rng, n), b = ea_draw(rng, n);
    ea_stretch stretch = {a < b ? a : b, a < b ? b : a};
    return stretch;
}

EA_INLINE bool ea_within(ea_stretch stretch, uint32_t place)
{
    return place - stretch.first <= stretch.last - stretch.first;
}

/* OX (Davis, 1985). The other items follow the kept stretch, as they follow it in the mate. */
EA_INLINE void ea_cross_by_order(ea_order a, ea_order b, uint32_t n, ea_stretch kept,
                                 int32_t *child)
{
    uint32_t filled = kept.last + 1;
    for (uint32_t done = 0; done < n; done += EA_LANES) {
        uint32_t k = done + EA_LANE, item = b.items[(kept.last + 1 + k) % n];
        uint32_t is_new = k < n && !ea_within(kept, a.places[item]);
        uint32_t place = filled + ea_team_before(is_new);
        if (is_new)
            child[place < n ? place : place - n] = (int32_t)item + 1;
        if (ea_within(kept, k))
            child[k] = a.items[k] + 1;
        filled += ea_team_sum(is_new);
    }
}

/* PMX (Goldberg and Lingle, 1985). The mate's items stay in place, unless the stretch has them. */
EA_INLINE void ea_cross_by_mapping(ea_order a, ea_order b, uint32_t n, ea_stretch kept,
                                   int32_t *child)
{
    EA_LANE_FOR (k, n) {
        uint32_t item = ea_within(kept, k) ? a.items[k] : b.items[k];
        while (!ea_within(kept, k) && ea_within(kept, a.places[item]))
            item = b.items[a.places[item]];
        child[k] = (int32_t)item + 1;
    }
}

/* CX (Oliver, Smith and Holland, 1987), with a random parent for each cycle. It overwrites `b`. */
EA_INLINE void ea_cross_by_cycles(ea_order a, ea_order b, uint32_t n, ea_rng *rng, int32_t *child)
{
    for (uint32_t start = 0; EA_LEADER && start < n; start++) {
        bool of_first = b.items[start] == EA_NO_ITEM || ea_draw(rng, 2);
        for (uint32_t k = start, item; (item = b.items[k]) != EA_NO_ITEM; k = a.places[item]) {
            child[k] = (int32_t)(of_first ? a.items[k] : item) + 1;
            b.items[k] = EA_NO_ITEM;
        }
    }
}

EA_INLINE void ea_cross_orders(const ea_genome_job *job, const int32_t *mates, uint32_t choice,
                               uint32_t count, ea_rng *rng, uint32_t *work, int32_t *child)
{
    uint32_t n = job->length;
    ea_order a, b;
    if (!ea_load_order(job, (uint32_t)mates[0] - 1, work, &a) ||
        !ea_load_order(job, (uint32_t)mates[1] - 1, work + n, &b))
        return;
    ea_team_sync();
    if (choice == EA_BY_ORDER)
        ea_cross_by_order(a, b, n, ea_draw_stretch(rng, n), child);
    else if (choice == EA_BY_MAPPING)
        ea_cross_by_mapping(a, b, n, ea_draw_stretch(rng, n), child);
    else if (choice == EA_BY_CYCLES)
        ea_cross_by_cycles(a, b, n, rng, child);
    else
        ea_cross_edges(job, a, b, count, rng, work + 2 * (size_t)n, child);
}

/* Sets the bits from each odd cut to the next, in a mask of zeros. The cuts are different places
 * between genes, by Floyd's sampling. */
EA_INLINE void ea_mark_between_cuts(uint32_t *mask, uint32_t n, uint32_t cuts, ea_rng *rng)
{
    for (uint32_t most = cuts < n ? n - cuts : 1; most < n; most++) {
        uint32_t cut = 1 + ea_draw(rng, most);
        cut = ea_bit_of(mask, cut) ? most : cut;
        mask[cut / 32] |= 1u << cut % 32;
    }
    for (uint32_t w = 0, carry = 0; 32 * w < n; w++) {
        uint32_t bits = mask[w];
        for (uint32_t shift = 1; shift < 32; shift *= 2)
            bits ^= bits << shift;
        mask[w] = bits ^ carry;
        carry = 0u - (mask[w] >> 31);
    }
}

EA_INLINE void ea_cross_strings(const ea_genome_job *job, const int32_t *mates, uint32_t choice,
                                uint32_t count, ea_rng *rng, uint32_t *mask, int32_t *child)
{
    const int32_t *a = ea_integer_row(&job->from, (uint32_t)mates[0] - 1);
    const int32_t *b = ea_integer_row(&job->from, (uint32_t)mates[1] - 1);
    EA_LANE_FOR (w, (job->length + 31) / 32) {
        mask[w] = choice == EA_UNIFORMLY ? ea_philox(ea_numbered(rng->counter, w), rng->seed).x : 0;
    }
    ea_team_sync();
    if (choice == EA_AT_POINTS && EA_LEADER)
        ea_mark_between_cuts(mask, job->length, count, rng);
    ea_team_sync();
    EA_LANE_FOR (k, job->to.columns) {
        uint32_t of_mate = job->kind == EA_BIT_STRINGS ? mask[k] : 0u - ea_bit_of(mask, k);
        child[k] = (int32_t)(((uint32_t)a[k] & ~of_mate) | ((uint32_t)b[k] & of_mate));
    }
}

EA_INLINE void ea_cross_row(const ea_genome_job *job, uint32_t row, uint32_t choice, uint32_t count,
                            ea_rng *rng, uint32_t *work)
{
    const int32_t *mates = ea_integer_row(&job->others, row);
    int32_t *child = ea_integer_row(&job->to, row);
    for (int k = 0; k < 2; k++)
        if ((uint32_t)mates[k] - 1 >= job->from.rows) {
            ea_note_fault(job->faults, EA_MATE_INDEX, job->from.rows, mates[k]);
            return;
        }
    if (choice && job->kind == EA_PERMUTATIONS)
        ea_cross_orders(job, mates, choice, count, rng, work, child);
    else if (choice)
        ea_cross_strings(job, mates, choice, count, rng, work, child);
    else
        EA_LANE_FOR (k, job->to.columns) {
            child[k] = ea_integer_row(&job->from, (uint32_t)mates[0] - 1)[k];
        }
}

#endif
