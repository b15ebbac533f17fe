/* A back end is the table of functions with which one kind of device runs a population. */
#ifndef EA_OPTIM_BACKEND_H
#define EA_OPTIM_BACKEND_H

#include "optim/population.h"

/* These are the operations of kernels/optim/population_ops.h. */
typedef enum {
    EA_INITIALISE,
    EA_UPDATE_RECORD,
    EA_UNPACK,
    EA_UPDATE_MEMORY,
    EA_SEND,
    EA_RECEIVE
} ea_pop_op;

struct ea_optim_backend {
    /* Builds the objective and chooses shapes, before any memory is laid out. */
    ea_status (*prepare)(ea_population *p, const ea_problem *problem, ea_error *err);
    /* `job` is an ea_pop, ea_pso_job or ea_ga_job, as the operation needs. */
    ea_status (*run_op)(ea_population *p, ea_pop_op op, const void *job, size_t items,
                        ea_error *err);
    ea_status (*evaluate)(ea_population *p, ea_error *err);
    /* An odd number of generations leaves DE, or a GA that is not resident, in the spare copy. */
    ea_status (*run_ga)(ea_population *p, const ea_ga_job *job, ea_error *err);
    ea_status (*run_pso)(ea_population *p, const void *pso_job, ea_error *err);
    ea_status (*run_de)(ea_population *p, const void *de_job, ea_error *err);
};

extern const ea_optim_backend ea_optim_cpu, ea_optim_cuda;

ea_pso_job ea_pso_job_of(const ea_population *p, uint32_t generations);

#endif
