/* A user's compiled function, whether an objective or a kernel, gets these beside its arguments. */
#ifndef EA_KERNELS_INPUTS_H
#define EA_KERNELS_INPUTS_H

#include "random.h"

typedef struct {
    ea_keys keys;
    const void *data; /* what a Lua function captured */
    uint64_t *fault;  /* 0, or a failed check: see ea_report */
    uint32_t problem; /* of many that share an objective, from 0 */
} ea_inputs;

/* The value of a fault with this code counts the doubles that it left at the start of `data`. */
enum { EA_FAULT_AT_POINT = 0xfffe };

#endif
