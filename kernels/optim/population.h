/* This header describes a real-valued population to its kernels, and defines their jobs. A pointer
 * to void points to reals of the population's precision. */
#ifndef EA_KERNELS_POPULATION_H
#define EA_KERNELS_POPULATION_H

#include "inputs.h"
#include "ranking.h"

/* Individuals are numbered island by island. A population without islands has one. */
typedef struct {
    void *genes, *fitness;
    void *spare_genes, *spare_fitness; /* an algorithm's second copy */
    const void *lower, *upper;         /* a row each */
    void *record_genes;                /* for each island, the best that it ever evaluated */
    uint64_t *record_keys;
    ea_ranked *slots; /* two for each part of the work, used in turn */
    uint32_t *barrier;
    ea_inputs inputs;
    uint32_t islands, size;
    uint32_t first_island, all_islands; /* over all ranks, by which draws and migrants go */
    uint32_t gene_count, stride;        /* a row's length, without and with its padding */
    uint32_t group;      /* 0 for rows, or how many genes lie together in gene-major order */
    uint32_t generation; /* of what is in `genes` */
    uint32_t round;      /* of evaluations so far, which keys an objective's random numbers */
    uint32_t ties;       /* 1 if a best that only equals the record replaces it */
    float sign;
    uint32_t rounds_a_replay; /* what each launch of a graph adds to `round` */
} ea_pop;

EA_INLINE size_t ea_gene_offset(const ea_pop *pop, size_t individual, uint32_t gene)
{
    size_t group = pop->group, total = (size_t)pop->islands * pop->size;
    if (!group)
        return individual * pop->stride + gene;
    return (gene / group * total + individual) * group + gene % group;
}

/* Returns an individual's number over all ranks. */
EA_INLINE uint32_t ea_everywhere(const ea_pop *pop, uint32_t individual)
{
    return pop->first_island * pop->size + individual;
}

EA_INLINE void ea_swap_copies(ea_pop *pop)
{
    void *genes = pop->genes, *fitness = pop->fitness;
    pop->genes = pop->spare_genes, pop->fitness = pop->spare_fitness;
    pop->spare_genes = genes, pop->spare_fitness = fitness;
}

typedef struct {
    uint32_t tournament, elitism;
    uint32_t crossover;         /* its probability, in units of 2^-16 */
    uint32_t segment, segments; /* mutations are found in runs of this many genes */
    float gap_scale;            /* 1 / ln(1 - the probability that a gene mutates) */
    float sigma, sigma_decay;   /* the widest mutation, and ln(narrowest / widest) */
} ea_breeding;

typedef enum { EA_RING, EA_TWO_WAY_RING, EA_TORUS, EA_RANDOM, EA_FULL } ea_topology;

typedef struct {
    void *mail_genes, *mail_fitness; /* two boxes an island, used in turn, of `count` migrants */
    const ea_ranked *order;          /* each island's individuals, sorted; not in fused runs */
    uint32_t topology, count, columns;
    uint32_t number; /* of migrations before this one */
    uint32_t every;  /* in a run: after each generation whose number this divides; 0 for never */
    uint32_t asynchronous;
} ea_migration;

typedef struct {
    ea_pop pop;
    ea_breeding breeding;
    ea_migration migration;
    uint32_t generations, parts; /* an island is bred in this many parts, a block each */
} ea_ga_job;

typedef struct {
    ea_pop pop;
    float least_weight, weight_range;
    ea_odds crossover;
    uint32_t generations;
} ea_de_job;

/* A particle has one row in `genes` and one in `spare_genes`. One holds its personal best, and the
 * other holds its present position, unless that is the best. So no row is ever copied, and no best
 * position is written during a generation in which other particles read it. */
typedef struct {
    uint64_t key;
    uint32_t best_in_spare, at_best;
} EA_ALIGNED ea_memory;

typedef struct {
    ea_pop pop;
    void *velocity;
    ea_memory *memory;     /* for each particle in even generations, then in odd ones */
    double factors[3];     /* inertia, cognitive and social */
    float fp32_factors[3]; /* the same, as converting is slow on a card */
    uint32_t ring, generations;
} ea_pso_job;

EA_INLINE ea_memory *ea_memory_in(const ea_pso_job *job, uint32_t generation)
{
    return job->memory + (size_t)(generation % 2) * job->pop.size;
}

/* Returns a particle's personal best, with an index that also says which row holds it. */
EA_INLINE ea_ranked ea_best_of(ea_memory memory, uint32_t particle)
{
    return ea_ranked_of(memory.key, 2 * particle + memory.best_in_spare);
}

#endif
