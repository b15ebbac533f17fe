/* The library's own kernels are Lua, which tools/bundle.lua translates to C while gpuea is built.
 * They take all sizes as arguments, so the CPU can run them without a C compiler. */
#ifndef EA_COMPUTE_BUNDLED_H
#define EA_COMPUTE_BUNDLED_H

#include "compute/user_kernel.h"

/* A list of these ends with a NULL name. */
typedef struct {
    const char *name;
    ea_kernel_entry *entry;
    const char *data; /* what it captured */
    size_t data_bytes;
    uint32_t reads, writes;
    double cost;
} ea_bundled;

/* The device must be the CPU. */
ea_status ea_bundled_kernel_new(ea_device *dev, const char *name, bool fp64, ea_user_kernel **out,
                                ea_error *err);

#endif
