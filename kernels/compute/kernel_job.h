/* A user's kernel is one function that is called for each individual. This header has its job. */
#ifndef EA_KERNELS_KERNEL_JOB_H
#define EA_KERNELS_KERNEL_JOB_H

#include "inputs.h"

enum { EA_MAX_ARGUMENTS = 24, EA_MAX_FUSED = 8, EA_MAX_FUSED_ARGUMENTS = 48 };

typedef struct {
    void *at;
    const void *lower, *upper; /* for a population's genes */
    double number;             /* for an array, its rows */
    uint32_t columns, pitch;
} ea_argument;

typedef struct {
    ea_inputs inputs;
    uint32_t count, round;
    uint32_t rounds_a_replay; /* what each launch of a graph adds to the round */
    ea_argument arguments[EA_MAX_ARGUMENTS];
} ea_kernel_job;

typedef struct {
    ea_inputs inputs;
    uint32_t round, rounds_a_replay;
} ea_member;

/* A card gets the jobs of fused kernels packed like this, as a launch takes at most 4 KB. */
typedef struct {
    uint32_t count;
    ea_member members[EA_MAX_FUSED];
    ea_argument arguments[EA_MAX_FUSED_ARGUMENTS];
} ea_fused_job;

typedef struct {
    const ea_inputs *inputs;
    const ea_argument *arguments;
    uint32_t round, individual;
} ea_call;

#define EA_KERNEL(name) EA_INLINE void name(const ea_call *x)

/* The CPU calls this to run the individuals from `first` to `end` - 1. */
typedef void ea_kernel_entry(const ea_kernel_job *job, uint32_t first, uint32_t end);

#endif
