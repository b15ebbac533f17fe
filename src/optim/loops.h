/* The CPU's inner loops are built from loops_vector.h for each precision and instruction set. */
#ifndef EA_OPTIM_LOOPS_H
#define EA_OPTIM_LOOPS_H

#include "cmaes_job.h"
#include "optim/backend.h"

enum { EA_MAX_CHUNK = 128 }; /* individuals made and evaluated at a time */

typedef struct {
    ea_batch_function *function;
    bool across;
} ea_cpu_objective;

typedef struct {
    void (*run_op)(ea_pop_op op, const void *job, uint32_t item);
    /* Makes the children of some pairs, counted over all islands, in the spare copy. With elitism,
     * find_elite must have put each island's best in its slot. */
    void (*breed)(const ea_ga_job *job, ea_cpu_objective objective, uint32_t first_pair,
                  uint32_t pairs);
    void (*find_elite)(const ea_pop *pop, uint32_t island);
    /* Moves some particles one generation on, and returns the best that they remember. */
    ea_ranked (*move_particles)(const ea_pso_job *job, ea_cpu_objective objective, ea_ranked leader,
                                uint32_t first, uint32_t count);
    /* Leaves the winners among some individuals and their DE trials in the spare copy. */
    void (*run_trials)(const ea_de_job *job, ea_cpu_objective objective, uint32_t first,
                       uint32_t count);
    /* These sample an instance of CMA-ES, and update it from its fitness. They are fp64 only. */
    void (*sample)(const ea_cma_job *job, size_t instance);
    void (*update)(const ea_cma_job *job, size_t instance);
    ea_batch_function *const *built_in;
} ea_optim_loops;

extern const ea_optim_loops ea_fp32_loops_portable, ea_fp32_loops_avx2, ea_fp32_loops_avx512,
    ea_fp64_loops_portable, ea_fp64_loops_avx2, ea_fp64_loops_avx512;

/* Builds the objective if need be. */
ea_status ea_cpu_objective_of(ea_device *dev, const ea_problem *problem, ea_batch_function **out,
                              ea_error *err);

/* Says whether the CPU's vectors should hold one gene of several individuals. */
bool ea_runs_across(ea_shape shape, const ea_layout_options *options);

#endif
