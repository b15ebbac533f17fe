/* Random genomes, and the mutations of discrete genomes. All work in place. */
#ifndef EA_KERNELS_MUTATIONS_H
#define EA_KERNELS_MUTATIONS_H

#include "genome_job.h"

enum { EA_MUTATION_TRIES = 16 }; /* to find a move that changes a string */

EA_INLINE void ea_exchange_genes(int32_t *x, uint32_t i, uint32_t j)
{
    int32_t gene = x[i];
    x[i] = x[j], x[j] = gene;
}

/* The positions may come in either order. */
EA_INLINE void ea_reverse_between(int32_t *x, uint32_t i, uint32_t j)
{
    uint32_t first = i < j ? i : j, last = i < j ? j : i;
    EA_LANE_FOR (k, (last - first + 1) / 2) {
        ea_exchange_genes(x, first + k, last - k);
    }
    ea_team_sync();
}

/* Returns the position of a random neighbour of an item, or n if it has none of that rank. */
EA_INLINE uint32_t ea_draw_neighbour(const ea_genome_job *job, const int32_t *x, uint32_t i,
                                     ea_rng *rng)
{
    uint32_t n = job->length, item = (uint32_t)x[i] - 1, place = n;
    uint32_t rank = ea_draw(rng, 1 + ea_draw(rng, job->neighbours.columns));
    int32_t wanted = item < n ? ea_integer_row(&job->neighbours, item)[rank] : 0;
    EA_LANE_FOR (k, n) {
        place = x[k] == wanted ? k : place;
    }
    ea_team_sync();
    return ea_lanes_least(place);
}

/* With neighbours, most moves bring an item beside one of them, unless it is there already. */
EA_INLINE void ea_mutate_order(const ea_genome_job *job, int32_t *x, uint32_t choice, ea_rng *rng)
{
    uint32_t n = job->length, i = ea_draw(rng, n), j = (i + 1 + ea_draw(rng, n - 1)) % n;
    for (int tries = job->neighbours.at ? 4 : 0; tries; tries--, i = ea_draw(rng, n)) {
        uint32_t near = ea_draw_neighbour(job, x, i, rng);
        bool guided = near < n && near + 1 - i > 2;
        j = guided ? (near > i ? near - 1 : near + 1) : (i + 1 + ea_draw(rng, n - 1)) % n;
        if (guided || tries == 1)
            break;
    }
    if (choice != EA_SWAP_ITEMS)
        ea_reverse_between(x, i, j);
    else if (EA_LEADER)
        ea_exchange_genes(x, i, j);
    if (choice == EA_INSERT_ITEM) /* The item is now at j, and the others are turned back. */
        ea_reverse_between(x, i, j > i ? j - 1 : j + 1);
    ea_team_sync();
}

/* Returns whether it changed the string. */
EA_INLINE bool ea_mutate_bits(uint32_t *x, uint32_t n, uint32_t choice, ea_rng *rng)
{
    uint32_t i = ea_draw(rng, n), j = choice == EA_SWAP_GENES ? ea_draw(rng, n) : n;
    if (j < n && ea_bit_of(x, i) == ea_bit_of(x, j))
        return false;
    x[i / 32] ^= 1u << i % 32;
    if (j < n)
        x[j / 32] ^= 1u << j % 32;
    return true;
}

EA_INLINE bool ea_allows(const ea_genome_job *job, uint32_t j, int32_t gene)
{
    const int32_t *range = ea_integer_row(&job->ranges, j);
    return range[0] <= gene && gene <= range[1];
}

/* Returns whether it changed the string. */
EA_INLINE bool ea_mutate_integers(const ea_genome_job *job, int32_t *x, uint32_t choice,
                                  ea_rng *rng)
{
    uint32_t i = ea_draw(rng, job->length), word = ea_rng_word(rng);
    if (choice == EA_SWAP_GENES) {
        uint32_t j = ea_below(word, job->length);
        bool possible = x[i] != x[j] && ea_allows(job, i, x[j]) && ea_allows(job, j, x[i]);
        if (possible)
            ea_exchange_genes(x, i, j);
        return possible;
    }
    const int32_t *range = ea_integer_row(&job->ranges, i);
    if (range[0] == range[1])
        return false;
    int32_t other = range[0] + (int32_t)ea_below(word, (uint32_t)(range[1] - range[0]));
    bool rises = x[i] <= range[0] || (x[i] < range[1] && word % 2);
    x[i] = choice == EA_STEP_GENE ? x[i] + (rises ? 1 : -1) : other + (other >= x[i]);
    return true;
}

EA_INLINE void ea_mutate_row(const ea_genome_job *job, int32_t *x, uint32_t choice, uint32_t count,
                             ea_rng *rng)
{
    for (uint32_t made = 0; choice && made < count; made++) {
        if (job->kind == EA_PERMUTATIONS) {
            ea_mutate_order(job, x, choice, rng);
            continue;
        }
        for (int tries = EA_LEADER ? EA_MUTATION_TRIES : 0; tries; tries--)
            if (job->kind == EA_BIT_STRINGS
                    ? ea_mutate_bits((uint32_t *)x, job->length, choice, rng)
                    : ea_mutate_integers(job, x, choice, rng))
                break;
    }
}

/* A permutation is shuffled from the inside out (Fisher and Yates). */
EA_INLINE void ea_randomize_row(const ea_genome_job *job, int32_t *x, ea_rng *rng)
{
    uint32_t n = job->length;
    for (uint32_t k = 0; job->kind == EA_PERMUTATIONS && EA_LEADER && k < n; k++) {
        x[k] = (int32_t)k + 1;
        ea_exchange_genes(x, k, ea_draw(rng, k + 1));
    }
    EA_LANE_FOR (k, job->kind == EA_PERMUTATIONS ? 0 : job->to.columns) {
        uint32_t word = ea_philox(ea_numbered(rng->counter, k), rng->seed).x;
        if (job->kind == EA_BIT_STRINGS) {
            x[k] = (int32_t)(k < n / 32 ? word : word & ((1u << n % 32) - 1));
        } else {
            const int32_t *range = ea_integer_row(&job->ranges, k);
            x[k] = range[0] + (int32_t)ea_below(word, (uint32_t)(range[1] - range[0]) + 1);
        }
    }
}

#endif
