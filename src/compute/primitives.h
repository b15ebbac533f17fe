/* Scans, compaction, gathers and scatters on arrays. Each only queues work, and allocates only in
 * its first call on an array. Row numbers in arrays count from 1. docs/arrays.md has the meanings.
 */
#ifndef EA_COMPUTE_PRIMITIVES_H
#define EA_COMPUTE_PRIMITIVES_H

#include "compute/array.h"
#include "indexing_job.h"

/* In scan.c. */

ea_status ea_array_scan(ea_array *from, ea_array *to, ea_error *err);
/* Packs the rows of `from` whose flags are not 0 or, if `from` is NULL, the numbers of those rows.
 */
ea_status ea_array_compact(ea_array *from, ea_array *flags, ea_array *to, ea_array *count,
                           ea_error *err);

/* In indexing.c. */

/* Runs a job whose arrays have been checked. */
ea_status ea_gather(ea_device *dev, ea_indexing_job job, ea_error *err);
ea_status ea_array_gather(ea_array *from, ea_array *indices, ea_array *to, ea_error *err);
/* If `from` is NULL, each index adds the constant. */
ea_status ea_array_scatter_add(ea_array *to, ea_array *indices, ea_array *from, double constant,
                               ea_error *err);
/* `winners` may be NULL. */
ea_status ea_array_scatter_min(ea_array *to, ea_array *indices, ea_array *from, ea_array *winners,
                               ea_error *err);

/* In faults.c. */

ea_status ea_fault_words(ea_device *dev, uint64_t **d_words, ea_error *err);
/* Waits for the device, and fails if a primitive has met bad data there since the last call. */
ea_status ea_take_fault(ea_device *dev, ea_error *err);

#endif
