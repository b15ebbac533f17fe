/* The operators on discrete genomes, which docs/discrete.md describes. */
#ifndef EA_OPTIM_GENOME_H
#define EA_OPTIM_GENOME_H

#include "compute/array.h"
#include "genome_job.h"

/* The arrays of a job. Those that its operation does not use are NULL. */
typedef struct {
    ea_array *to, *from, *others, *choices, *counts, *ranges, *neighbours;
} ea_genome_arrays;

/* Checks the arrays, puts them in the job and queues it. The caller vouches for the items of
 * `ranges`. A bad item of any other array is a fault. */
ea_status ea_genome_operate(ea_genome_job job, const ea_genome_arrays *arrays, ea_error *err);

#endif
