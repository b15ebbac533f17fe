/* The arguments of the kernels in move_index.cu. */
#ifndef EA_INDEX_JOBS_H
#define EA_INDEX_JOBS_H

#include "rule.h"

typedef struct {
    const uint16_t *by_row;
    const uint32_t *order; /* [number]: its row */
    uint16_t *by_number;
    uint32_t rows;
} ea_order_job;

typedef struct {
    const uint32_t *kept;   /* a bit for each position */
    const uint32_t *before; /* [block]: the bits that are set before it */
    uint32_t *map;
    uint32_t *packed; /* all zero between two maps */
    uint32_t words;   /* of the map */
} ea_compact_job;

#endif
