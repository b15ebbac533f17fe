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
    bool fused;             /* on a card: the program holds several kernels, for fused_kernels.cu */
} ea_user_kernel_options;

typedef struct {
    ea_device *dev;
    ea_buffer captured;
    ea_kernel_job job;
    uint32_t reads, writes;
    double cost;
    int threads; /* the most that may run it on the CPU */
    ea_kernel_entry *on_cpu;
    /* A card builds it at its first launch, as it may only ever run fused with others. */
    ea_kernel *on_card;
    ea_source source;
    char settings[128];
    ea_grid grid;
    uint32_t team;
} ea_user_kernel;

typedef struct {
    ea_array *array; /* or NULL */
    double number;
} ea_given;

/* The arguments and the kernel's job.count must be such as its source was written for. */
typedef struct {
    ea_user_kernel *kernel;
    uint32_t round, rounds_a_replay;
    int argument_count;
    ea_given given[EA_MAX_ARGUMENTS];
} ea_kernel_call;

ea_status ea_user_kernel_new(ea_device *dev, const ea_user_kernel_options *options,
                             ea_user_kernel **out, ea_error *err);
void ea_user_kernel_free(ea_user_kernel *k);

void ea_user_kernel_seed(ea_user_kernel *k, uint64_t seed, uint32_t stream);

/* Queues up to EA_MAX_FUSED calls as one, which takes each individual through them all. They must
 * have one device and one count. For more than one, a card needs the kernel that is `fused` of
 * them, in this order. Otherwise that is NULL. */
ea_status ea_user_kernels_run(const ea_kernel_call *calls, int count, ea_user_kernel *fused,
                              ea_error *err);

#endif
