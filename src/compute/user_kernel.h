/* This is a user's kernel, built for one device and one set of argument shapes. */
#ifndef EA_COMPUTE_USER_KERNEL_H
#define EA_COMPUTE_USER_KERNEL_H

#include "compute/array.h"
#include "compute/layout.h"
#include "device/cuda.h"
#include "kernel_job.h"

typedef struct {
    ea_program program;
    uint32_t count, columns; /* of individuals, and of its widest array */
    uint32_t reads, writes;  /* a bit for each argument */
    uint64_t seed;
    uint32_t stream;
    ea_layout_options layout;
    ea_kernel_entry *built; /* for the CPU, if the program needs no building */
} ea_user_kernel_options;

typedef struct {
    ea_device *dev;
    ea_buffer captured;
    ea_kernel_job job;
    uint32_t reads, writes;
    double cost;
    int threads; /* the most that may run it on the CPU */
    ea_kernel *on_card;
    ea_grid grid;
    uint32_t team;
    ea_kernel_entry *on_cpu;
} ea_user_kernel;

typedef struct {
    ea_array *array; /* or NULL */
    double number;
} ea_given;

ea_status ea_user_kernel_new(ea_device *dev, const ea_user_kernel_options *options,
                             ea_user_kernel **out, ea_error *err);
void ea_user_kernel_free(ea_user_kernel *k);

void ea_user_kernel_seed(ea_user_kernel *k, uint64_t seed, uint32_t stream);

/* Queues the kernel. The arguments and job.count must be such as its source was written for. */
ea_status ea_user_kernel_run(ea_user_kernel *k, uint32_t round, uint32_t rounds_a_replay,
                             const ea_given *given, int count, ea_error *err);

/* In replay.c: a card replays users' kernels from a graph, which is cheaper than a launch each. */

/* Until ea_replay_end, launches are only recorded. Nothing may wait for the card or free memory. */
ea_status ea_replay_begin(ea_device *dev, ea_error *err);
/* Queues what was recorded, `replays` times. Users' kernels find the count in dev->replays. */
ea_status ea_replay_end(ea_device *dev, uint64_t replays, ea_error *err);

#endif
