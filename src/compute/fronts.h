/* The CPU's ways to rank distinct points that are in lexicographic order. Only an earlier point can
 * then dominate a later one, and it does so if it is no worse in any objective after the first. A
 * point's rank is one more than the greatest among those that dominate it. */
#ifndef EA_COMPUTE_FRONTS_H
#define EA_COMPUTE_FRONTS_H

#include "array_ops.h"
#include "base/error.h"

typedef struct {
    ea_matrix values;
    const uint32_t *rows; /* of the points, in that order */
    uint32_t count;
    uint32_t enough; /* a point past the front that completes this many may get any later rank */
    uint32_t *ranks; /* takes the result */
    void *scratch;
    int threads;
} ea_fronts_job;

EA_INLINE uint64_t ea_point_key(const ea_fronts_job *job, uint32_t point, uint32_t objective)
{
    return ea_key(ea_item(&job->values, job->rows[point], objective));
}

/* Returns the first front that brings the count to `wanted`. The sizes start at index 1. */
static inline uint32_t ea_front_that_completes(const uint32_t *sizes, size_t wanted)
{
    uint32_t front = 0;
    for (size_t count = 0; count < wanted;)
        count += sizes[++front];
    return front;
}

/* In fronts_sweep.c. It returns false for more than three objectives, and when it finds that the
 * tiles would be quicker. */
size_t ea_sweep_scratch_bytes(size_t count, uint32_t objectives);
bool ea_rank_by_sweep(const ea_fronts_job *job);

/* In fronts_tiles.c, for three objectives or more. */
size_t ea_tiles_scratch_bytes(size_t count, uint32_t objectives);
ea_status ea_rank_by_tiles(const ea_fronts_job *job, ea_error *err);

#endif
