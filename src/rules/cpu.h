/* The CPU's inner loops for rules are built once for each instruction set. */
#ifndef EA_RULES_CPU_H
#define EA_RULES_CPU_H

#include "device/device.h"
#include "rule_gain.h"

/* A task has at most this many pieces, so that the maps that a population uses stay in cache. */
enum { EA_TILE_PIECES = 256 };

enum { EA_BREED_BATCH = 32 }; /* pairs */

/* A task counts some slots of a run on some pieces. */
typedef struct {
    uint32_t run, first_slot, end_slot, first_piece, end_piece;
} ea_count_task;

typedef struct {
    void (*count)(const ea_count_job *job, ea_count_task task);
    void (*start)(const ea_start_job *job, uint32_t run, uint32_t first_slot, uint32_t end_slot);
    /* Breeds up to EA_BREED_BATCH pairs. The call for pair 0 fills the archive too. */
    void (*breed)(const ea_breed_job *job, uint32_t run, uint32_t first_pair, uint32_t end_pair);
    void (*survive)(const ea_survive_job *job, uint32_t run);
    void (*sum_gradients)(const ea_count_job *job, ea_count_task task);
    void (*score_gains)(const ea_gain_job *job, uint32_t run);
} ea_rule_loops;

extern const ea_rule_loops ea_rule_loops_portable, ea_rule_loops_avx2, ea_rule_loops_avx512;

static inline const ea_rule_loops *ea_rule_loops_of(const ea_device *dev)
{
    return EA_FOR_SIMD(dev->simd, &ea_rule_loops);
}

#endif
