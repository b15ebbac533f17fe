/* Deals the rows of several lists into strata for each of their runs, in one upload. A stratum has
 * a slice of each class, and each run starts its slices at another row. A lone stratum has all. */
#ifndef EA_RULES_STRATA_H
#define EA_RULES_STRATA_H

#include "device/device.h"
#include "rules/row_set.h"
#include "rules/weights.h"

/* A split is one list's rows, and how many strata they make. */
typedef struct {
    const ea_row_set *rows;
    uint32_t strata;
} ea_split;

typedef struct {
    const ea_split *splits;
    const ea_weights *weights;
    uint32_t split_count, subsets_a_split;
    uint32_t first_run; /* with the seed, decides where the slices start */
    uint64_t seed;
    bool unweighted; /* each row is one unit, and a lone stratum files all under the first class */
    bool shared;     /* only this rank's blocks get pieces, under their numbers here */
    bool streamed;   /* windows get their host_pieces */
} ea_strata_plan;

typedef struct {
    ea_buffer d_memory;
    ea_staging staged; /* where they are cut for a card */
    ea_window first;   /* on the device */
    uint32_t count;    /* the most that a list has */
} ea_strata;

/* Stratum k gets the stamp first_stamp + k. */
ea_status ea_strata_deal(ea_strata *strata, ea_device *dev, const ea_strata_plan *plan,
                         uint32_t first_stamp, ea_error *err);

void ea_strata_clear(ea_strata *strata, ea_device *dev);

/* Numbers past the last stratum go round again. If the lists have different numbers of strata, the
 * caller must give the window a stamp of its own. */
ea_window ea_strata_window(const ea_strata *strata, size_t number);

#endif
