/* A problem is an objective and the box in which it is optimised. */
#ifndef EA_OPTIM_PROBLEM_H
#define EA_OPTIM_PROBLEM_H

#include "batch.h"
#include "compute/program.h"

/* X(name), each a function of kernels/optim/objectives.h. */
#define EA_BUILT_IN(X)                                                                             \
    X(sphere)                                                                                      \
    X(euclid) X(rosenbrock) X(griewank) X(michalewicz) X(rastrigin) X(ackley) X(schwefel) X(unknown)

enum { EA_MAX_GENES = 10000000, EA_MAX_INDIVIDUALS = 1 << 30 };

enum { EA_COMPILED = -1 };

typedef struct {
    ea_program program;      /* its source names the objective as EA_CHOSEN */
    int built_in;            /* its place in EA_BUILT_IN, or EA_COMPILED */
    ea_batch_function *host; /* if not NULL, the CPU calls this instead */
    bool native;             /* the CPU calls a pointer in its data: see native.h */
    uint32_t gene_count;
    const double *lower, *upper; /* finite, and exact in the precision */
    bool maximize;
} ea_problem;

#endif
