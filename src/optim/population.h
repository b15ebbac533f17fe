/* A population is real-valued individuals on a device, either plain or run by a GA, PSO or DE.
 * Calls queue their work, and only those that return values wait for it. */
#ifndef EA_OPTIM_POPULATION_H
#define EA_OPTIM_POPULATION_H

#include "compute/array.h"
#include "compute/layout.h"
#include "compute/reals.h"
#include "device/cuda.h"
#include "optim/problem.h"

typedef enum { EA_NO_ALGORITHM, EA_GA, EA_PSO, EA_DE } ea_algorithm;

typedef struct {
    ea_algorithm algorithm;
    uint32_t islands, size;
    bool spread;  /* each rank keeps its share of the islands, and all must make the same calls */
    bool rowless; /* it has no individuals, and only evaluates the rows of arrays */
    bool told;    /* the caller writes each fitness, and keeps the best point itself */
    uint64_t seed;
    ea_layout_options layout;
    /* GA */
    uint32_t tournament;
    bool elitism;
    double crossover, mutation, sigma, finest_sigma;
    /* PSO */
    double inertia, cognitive, social;
    bool ring;
    /* DE, which also has `crossover` */
    double least_weight, greatest_weight;
} ea_population_options;

typedef struct ea_optim_backend ea_optim_backend;

/* A kernel, ready to launch. */
typedef struct {
    ea_kernel *kernel;
    ea_grid grid;
    uint32_t parts; /* of an island; or for evaluating, the individuals of a block */
} ea_launch;

typedef struct {
    int references;
    ea_device *dev;
    const ea_optim_backend *backend;
    ea_population_options options;
    ea_work work;
    bool fp64, same_bounds, checks;

    ea_pop pop;
    ea_breeding breeding;
    void *velocity;
    ea_memory *memory;
    ea_buffer arrays, captured, mail, order;

    double evaluations;
    uint32_t migrations;
    bool evaluated; /* the fitness is that of the present genes */
    bool recorded;  /* and the records have taken it in */
    bool unpacked;  /* a swarm's positions are all in `genes` */

    /* On a card. */
    ea_launch evaluating, evolving;
    bool resident; /* islands stay in shared memory */
    size_t capacity;
    /* On the CPU. */
    ea_batch_function *objective;
    int threads; /* the most that may run it */
    bool across;
} ea_population;

/* The genes start anywhere in the box, and have not been evaluated. */
ea_status ea_population_new(ea_device *dev, const ea_problem *problem,
                            const ea_population_options *options, ea_population **out,
                            ea_error *err);
void ea_population_free(ea_population *p); /* drops one reference */

static inline size_t ea_population_total(const ea_population *p)
{
    return (size_t)p->pop.islands * p->pop.size;
}

ea_status ea_population_evaluate(ea_population *p, ea_error *err);
/* Counts rounds of evaluations. A replay that stopped early takes some back. */
void ea_population_count_rounds(ea_population *p, int64_t rounds);
/* Updates each island's record, its best so far. This costs a launch, so it waits until needed. */
ea_status ea_population_update_records(ea_population *p, ea_error *err);
/* Updates the records, and brings every position into pop.genes for others to read or write. */
ea_status ea_population_open(ea_population *p, ea_error *err);

/* In transfer.c. Individuals `first` to `first + count - 1` must exist. Genes are in rows with no
 * padding, and written ones must lie in the box. */
ea_status ea_population_read_genes(ea_population *p, size_t first, size_t count, double *to,
                                   ea_error *err);
ea_status ea_population_write_genes(ea_population *p, size_t first, size_t count,
                                    const double *from, ea_error *err);
ea_status ea_population_read_fitness(ea_population *p, size_t first, size_t count, double *to,
                                     ea_error *err);
ea_status ea_population_write_fitness(ea_population *p, size_t first, size_t count,
                                      const double *from, ea_error *err);
/* Finds the best of all evaluations. *found is false while all were NaN or infinitely bad. */
ea_status ea_population_best(ea_population *p, double *fitness, double *genes, bool *found,
                             ea_error *err);

/* In views.c. The array keeps the population alive. */
ea_status ea_population_array(ea_population *p, bool of_genes, ea_array **out, ea_error *err);

/* Has a rowless population queue the evaluation of some points. Their rows must be padded
 * to a multiple of four. `round` keys the objective's random numbers. */
ea_status ea_population_evaluate_rows(ea_population *p, ea_array *points, ea_array *values,
                                      uint32_t round, ea_error *err);

/* In evolve.c. A run ends early after a fault. Only topology, count, every and asynchronous of a
 * migration need be set. */
ea_status ea_population_run(ea_population *p, uint64_t generations, ea_migration migration,
                            ea_error *err);
ea_status ea_population_migrate(ea_population *p, ea_migration migration, ea_error *err);

#endif
