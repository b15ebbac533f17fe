/* This header has the jobs of replay.cu. */
#ifndef EA_KERNELS_REPLAY_JOB_H
#define EA_KERNELS_REPLAY_JOB_H

#include "array_ops.h"

/* This is how far a replay has come. Passes are counted only if the sequence can stop. */
typedef struct {
    uint32_t graphs;
    char apart[128]; /* `graphs` is read early, and must not bring an old latch into the cache */
    uint32_t stopped;
    uint64_t passes;
} ea_progress;

typedef struct {
    ea_progress *progress;
    ea_matrix flag;
} ea_pass_job;

#endif
