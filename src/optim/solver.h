/* One of NLopt's local solvers, driven by ask and tell. NLopt wants to call the objective itself,
 * so it runs as a coroutine on a stack of its own, and pauses whenever it needs a value. */
#ifndef EA_OPTIM_SOLVER_H
#define EA_OPTIM_SOLVER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct {
    const char *algorithm; /* NLopt's name without its prefix, such as "LD_SLSQP" */
    size_t dim, inequalities, equalities;
    const double *start, *lower, *upper;
    const double *steps; /* the first ones, for a solver without gradients; may be NULL */
    double x_tolerance;  /* absolute */
    double f_tolerance;  /* relative */
    double constraint_tolerance;
} ea_solver_options;

/* The caller reads the question, writes the answer in place and then calls ea_solver_resume. */
typedef struct {
    size_t dim, columns; /* a column for the objective, each inequality and each equality */
    const char *ended;   /* NULL while it asks; then "converged", "roundoff" or "failed" */
    const double *x;
    bool wants_slopes;
    double *values; /* one for each column */
    double *slopes; /* each column's gradient in turn */
} ea_exchange;

typedef struct ea_solver ea_solver;

/* The new solver has asked its first question. */
ea_status ea_solver_new(const ea_solver_options *options, ea_solver **out, ea_error *err);
void ea_solver_free(ea_solver *solver);

const ea_exchange *ea_solver_exchange(const ea_solver *solver);
void ea_solver_resume(ea_solver *solver);

#endif
