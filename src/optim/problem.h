/* What is optimised: an objective in a box. */
#ifndef EA_OPTIM_PROBLEM_H
#define EA_OPTIM_PROBLEM_H

#include "batch.h"

/* X(name), each a function of kernels/objectives.h. */
#define EA_BUILT_IN(X)                                                                             \
    X(sphere) X(euclid) X(rosenbrock) X(griewank) X(michalewicz) X(rastrigin) X(ackley) X(schwefel)

enum { EA_MAX_GENES = 10000000, EA_MAX_INDIVIDUALS = 1 << 30 };

/* Rough operation counts, from which launch shapes are chosen. */
typedef struct {
    double cost;   /* of one evaluation */
    double spread; /* how many iterations a team can share; 0 if the objective is serial */
} ea_work;

typedef struct {
    int built_in;       /* its place in EA_BUILT_IN */
    const char *source; /* the text of "generated.h", which names the objective as EA_CHOSEN */
    ea_work work;
    uint32_t gene_count;
    const double *lower, *upper; /* finite, and exact in the precision */
    bool fp64, fast_math, maximize;
} ea_problem;

#endif
