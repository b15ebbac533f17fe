/* An ea_cmaes is a batch of independent runs of CMA-ES on a device. Each goes on until it has a
 * reason to stop, and depends on no other. Restarts are left to the caller. */
#ifndef EA_OPTIM_CMAES_H
#define EA_OPTIM_CMAES_H

#include "cmaes_job.h"

#include "compute/array.h"
#include "optim/population.h"

enum { EA_MAX_CMA_SIZE = 1 << 16, EA_MAX_FULL_GENES = 20000 };

typedef struct {
    uint32_t number, problem, size;
    double sigma;               /* as a share of each variable's range */
    double budget, target, bar; /* see ea_cma_head */
    const double *mean;         /* in the box */
} ea_cma_run;

typedef struct {
    const ea_cma_run *runs;
    uint32_t count;
    uint64_t seed;
    bool diagonal;
    bool external; /* the problem has no objective, so only ask and tell work */
    bool uniform;  /* choose the layout from the number of variables alone */
    const double *floor;
} ea_cmaes_options;

typedef struct {
    ea_device *dev;
    ea_cma_job job;
    ea_buffer arrays, captured;
    size_t kept_bytes; /* the heads, the best points and the states, which lie first */
    ea_work work;

    ea_buffer first_rows; /* as in ea_cma_exchange, followed by its flag */
    size_t rows;          /* of all running instances, if `packed` */
    bool packed;
    bool told; /* since the flag was last read */

    ea_launch launch;             /* on a card */
    ea_batch_function *objective; /* on the CPU */
    int threads;                  /* the most that may run it */
    bool across;
} ea_cmaes;

ea_status ea_cmaes_new(ea_device *dev, const ea_problem *problem, const ea_cmaes_options *options,
                       ea_cmaes **out, ea_error *err);
void ea_cmaes_free(ea_cmaes *c);

/* Returns the shape of a launch, which has a block for each run. */
ea_grid ea_cmaes_grid(const ea_cmaes *c);

/* For ea_cmaes_new: builds the objective, and chooses the layout. */
ea_status ea_cmaes_prepare(ea_cmaes *c, const ea_problem *problem, bool uniform, ea_error *err);

/* Queues so many generations of every run that has not stopped. */
ea_status ea_cmaes_run(ea_cmaes *c, uint32_t generations, ea_error *err);

/* In cmaes_exchange.c. Gives the number of points that the next generation has. On a card this
 * waits for the last ea_cmaes_tell. */
ea_status ea_cmaes_rows(ea_cmaes *c, size_t *rows, ea_error *err);
/* These queue the halves of that generation. The first writes its points into an fp64 array, from
 * the row `first` on, and gives the same ones if it is repeated. The second reads their costs. */
ea_status ea_cmaes_ask(ea_cmaes *c, ea_array *points, size_t first, ea_error *err);
ea_status ea_cmaes_tell(ea_cmaes *c, ea_array *costs, size_t first, ea_error *err);

/* Puts back the `kept_bytes` of a batch with the same runs. */
ea_status ea_cmaes_restore(ea_cmaes *c, const void *bytes, size_t size, ea_error *err);

#endif
