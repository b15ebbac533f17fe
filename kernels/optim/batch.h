/* The CPU back end calls an objective on a batch of rows at a time. */
#ifndef EA_KERNELS_BATCH_H
#define EA_KERNELS_BATCH_H

#include "population.h"

typedef struct {
    const void *const *rows;
    void *fitness;
    uint32_t count;
    uint32_t first; /* the number of the first individual */
    bool across;    /* whether vectors should run across individuals, not along their genes */
    const ea_pop *pop;
} ea_batch;

typedef void ea_batch_function(const ea_batch *batch);

enum { EA_MAX_GENES_ACROSS = 1024 }; /* a vector of each must fit on a thread's stack */

#endif
