/* The live rows dealt into strata, for several runs, in one upload. A stratum has a slice of each
 * class; each run starts its slices at another row. One stratum is all the live rows. */
#ifndef EA_RULES_STRATA_H
#define EA_RULES_STRATA_H

#include "device/device.h"
#include "rules/live.h"

typedef struct {
    ea_buffer d_memory;
    void *memory;    /* the host's copy */
    ea_window first; /* on the device */
    ea_window host;  /* the same, in the host's copy */
    uint32_t count, runs;
} ea_strata;

/* Stratum k gets the stamp first_stamp + k. */
ea_status ea_strata_deal(ea_strata *strata, ea_device *dev, const ea_live *live, uint32_t count,
                         uint32_t runs, uint64_t seed, uint32_t first_stamp, ea_error *err);
void ea_strata_clear(ea_strata *strata, ea_device *dev);

/* Numbers past the last stratum go round again. */
ea_window ea_strata_window(const ea_strata *strata, size_t number);

#endif
