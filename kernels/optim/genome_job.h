/* This header has the job of an operator on discrete genomes. A team works on each row of the
 * result, and all its lanes draw the same random numbers, so every device gives the same result.
 * A row holds a permutation of 1 to `length`, or `length` integers, or that many bits in words. */
#ifndef EA_KERNELS_GENOME_JOB_H
#define EA_KERNELS_GENOME_JOB_H

#include "array_ops.h"
#include "faults.h"
#include "random.h"
#include "team.h"

#ifdef __CUDACC__
#include "blocks.h"
#define ea_lanes_least ea_warp_least
#else
#define ea_lanes_least(value) (value)
#endif

enum { EA_MAX_ORDERED = 1 << 14, EA_MAX_NEAR = 16 }; /* items, and neighbours of each */

typedef enum { EA_PERMUTATIONS, EA_BIT_STRINGS, EA_INTEGER_STRINGS } ea_genome_kind;
typedef enum { EA_RANDOMIZE, EA_CROSS, EA_MUTATE, EA_MEASURE, EA_UNPACK } ea_genome_operation;

/* Each kind numbers its operators from 1, in the order of the lists in genome.lua. */
enum { EA_BY_ORDER = 1, EA_BY_MAPPING, EA_BY_CYCLES, EA_BY_EDGES };
enum { EA_UNIFORMLY = 1, EA_AT_POINTS };
enum { EA_SWAP_ITEMS = 1, EA_INSERT_ITEM, EA_REVERSE_ITEMS };
enum { EA_SWAP_GENES = 1, EA_CHANGE_GENE, EA_STEP_GENE };
enum { EA_IN_POSITIONS = 1, EA_IN_EDGES, EA_IN_EITHER };

typedef struct {
    uint32_t operation, kind, length;
    ea_matrix ranges;     /* for integers: each gene's least and greatest value */
    ea_matrix neighbours; /* optional, for permutations: items, nearest first, and then zeros */
    ea_matrix to, from;
    ea_matrix others;          /* the mates of a crossover, or the genomes to measure against */
    ea_matrix choices, counts; /* optional: for each row, its operator and how often it acts */
    int32_t choice, count;     /* for all rows otherwise */
    uint32_t most_choice;
    uint64_t seed;
    uint32_t stream, round;
    uint64_t *faults;
    uint32_t *work; /* `work_words` for each team; NULL if a card's teams use shared memory */
    uint32_t work_words, teams;
} ea_genome_job;

EA_INLINE int32_t *ea_integer_row(const ea_matrix *matrix, uint32_t row)
{
    return (int32_t *)matrix->at + (size_t)row * matrix->pitch;
}

EA_INLINE uint32_t ea_draw(ea_rng *rng, uint32_t count)
{
    return ea_below(ea_rng_word(rng), count);
}

EA_INLINE uint32_t ea_bit_of(const uint32_t *words, uint32_t j)
{
    return words[j / 32] >> j % 32 & 1;
}

/* A permutation of 0 to n - 1 in a team's own memory, with the place of each item. */
typedef struct {
    uint16_t *items, *places;
} ea_order;

EA_INLINE uint32_t ea_next_place(uint32_t place, uint32_t n)
{
    return place + 1 < n ? place + 1 : 0;
}

/* Takes n words. It is a fault if the row is no permutation. */
EA_INLINE bool ea_load_order(const ea_genome_job *job, uint32_t row, uint32_t *work, ea_order *to)
{
    const int32_t *x = ea_integer_row(&job->from, row);
    uint32_t n = job->length;
    bool valid = true;
    to->items = (uint16_t *)work, to->places = to->items + n;
    EA_LANE_FOR (k, n) {
        uint32_t item = (uint32_t)x[k] - 1;
        valid &= item < n;
        item = item < n ? item : 0;
        to->items[k] = (uint16_t)item, to->places[item] = (uint16_t)k;
    }
    ea_team_sync();
    EA_LANE_FOR (k, n) {
        valid &= to->places[to->items[k]] == k;
    }
    if (!valid)
        ea_note_fault(job->faults, EA_NO_PERMUTATION, n, (int32_t)row + 1);
    return ea_team_all(valid);
}

/* Whether two items are side by side, if the ends of the order are joined. */
EA_INLINE bool ea_adjacent(ea_order order, uint32_t n, uint32_t u, uint32_t v)
{
    uint32_t first = order.places[u], second = order.places[v];
    return ea_next_place(first, n) == second || ea_next_place(second, n) == first;
}

#endif
