/* What a kind of device does for a population. */
#ifndef EA_OPTIM_BACKEND_H
#define EA_OPTIM_BACKEND_H

#include "optim/population.h"

/* The jobs of kernels/optim/upkeep.h. */
typedef enum { EA_SCATTER, EA_SURVEY, EA_SETTLE, EA_REMIND, EA_SEND, EA_RECEIVE } ea_upkeep;

struct ea_optim_backend {
    /* Builds the objective and chooses shapes, before any memory is laid out. */
    ea_status (*prepare)(ea_population *p, const ea_problem *problem, ea_error *err);
    /* `job` is an ea_view, ea_pso_job or ea_ga_job, as the task needs. */
    ea_status (*upkeep)(ea_population *p, ea_upkeep task, const void *job, size_t items,
                        ea_error *err);
    ea_status (*evaluate)(ea_population *p, ea_error *err);
    /* These leave an odd number of generations in the spare copy, unless islands are resident. */
    ea_status (*breed)(ea_population *p, const ea_ga_job *job, ea_error *err);
    ea_status (*fly)(ea_population *p, const ea_pso_job *job, ea_error *err);
    ea_status (*contest)(ea_population *p, const ea_de_job *job, ea_error *err);
};

extern const ea_optim_backend ea_optim_cpu, ea_optim_cuda;

ea_pso_job ea_pso_job_of(const ea_population *p, uint32_t generations);

#endif
