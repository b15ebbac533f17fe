/* An ea_cmaes is a batch of independent runs of CMA-ES on a device. Each goes on until it has a
 * reason to stop, and depends on no other. Restarts are left to the caller. */
#ifndef EA_OPTIM_CMAES_H
#define EA_OPTIM_CMAES_H

#include "cmaes_job.h"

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
    bool external; /* the problem has no objective, so only ask and tell work; needs the CPU */
    bool uniform;  /* choose the layout from the number of variables alone */
    const double *floor;
} ea_cmaes_options;

typedef struct {
    ea_device *dev;
    ea_cma_job job;
    ea_buffer arrays, captured;
    size_t kept_bytes; /* the heads, the best points and the states, which lie first */
    ea_work work;
    bool asked;

    ea_launch launch;             /* on a card */
    ea_batch_function *objective; /* on the CPU */
    int threads;                  /* the most that may run it */
    bool across;
} ea_cmaes;

ea_status ea_cmaes_new(ea_device *dev, const ea_problem *problem, const ea_cmaes_options *options,
                       ea_cmaes **out, ea_error *err);
void ea_cmaes_free(ea_cmaes *c);

/* For ea_cmaes_new: builds the objective, and chooses the layout. */
ea_status ea_cmaes_prepare(ea_cmaes *c, const ea_problem *problem, bool uniform, ea_error *err);

/* Queues so many generations of every run that has not stopped. */
ea_status ea_cmaes_run(ea_cmaes *c, uint32_t generations, ea_error *err);

/* On the CPU: fills the points of those runs, and then takes in the fitness that the caller wrote.
 * Asking again gives the same points. */
void ea_cmaes_ask(ea_cmaes *c);
void ea_cmaes_tell(ea_cmaes *c);

/* Puts back the `kept_bytes` of a batch with the same runs. */
ea_status ea_cmaes_restore(ea_cmaes *c, const void *bytes, size_t size, ea_error *err);

#endif
