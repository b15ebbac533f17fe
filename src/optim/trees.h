/* Expression trees, which docs/trees.md describes. Each call checks its arrays, puts them in the
 * job and queues it. A bad item of an array is a fault. */
#ifndef EA_OPTIM_TREES_H
#define EA_OPTIM_TREES_H

#include "compute/array.h"
#include "tree_job.h"

/* Those that a call does not use are NULL. */
typedef struct {
    ea_array *trees, *data, *ranges, *where, *into;
    const char *own; /* the source of the user's own operators, for kernels/optim/tree_own.h */
} ea_tree_arrays;

typedef struct {
    ea_array *children, *parents, *mates, *how, *limits;
} ea_variation_arrays;

ea_status ea_trees_run(ea_tree_job job, const ea_tree_arrays *arrays, ea_error *err);
ea_status ea_trees_vary(ea_variation_job job, const ea_variation_arrays *arrays, ea_error *err);

#endif
