/* Ranks and measures points that have several objectives. docs/pareto.md has the meanings. Each
 * function only queues work, and allocates only in its first call on an array. */
#ifndef EA_COMPUTE_PARETO_H
#define EA_COMPUTE_PARETO_H

#include "compute/array.h"
#include "pareto_job.h"

/* The arguments that all these primitives have. */
typedef struct {
    ea_array *values;
    uint32_t objectives; /* the first columns of the values */
    ea_array *second;    /* each function says what this is */
    ea_array *result;
} ea_pareto_call;

/* In pareto.c. Opens the arrays, and finds the objectives' columns. `whole` is as for
 * ea_array_open_result. */
ea_status ea_pareto_open(const ea_pareto_call *call, bool whole, ea_matrix *values, ea_error *err);

/* `second` is the violations, or NULL. */
ea_status ea_pareto_ranks(const ea_pareto_call *call, uint32_t enough, ea_error *err);
/* `second` is the ranks, or NULL. */
ea_status ea_crowding_distances(const ea_pareto_call *call, ea_error *err);
/* `second` is the reference point, or else NULL and `reference` has it. A card is exact only for
 * up to three objectives. */
ea_status ea_hypervolume(const ea_pareto_call *call, const double *reference, bool exact,
                         ea_error *err);
/* `second` is the reference front. */
ea_status ea_igd(const ea_pareto_call *call, ea_error *err);

/* In pareto_ranks_cpu.c. Runs a job whose arrays have been checked. */
ea_status ea_pareto_ranks_on_cpu(ea_array *values, const ea_ranks_job *job, ea_error *err);

#endif
