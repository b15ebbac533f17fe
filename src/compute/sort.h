/* Sorting reals on a device, by cost: see ea_sort_job. NaN goes last. */
#ifndef EA_COMPUTE_SORT_H
#define EA_COMPUTE_SORT_H

#include "device/device.h"
#include "ranking.h"

/* How large the job's `order` must be. */
size_t ea_sort_bytes(uint32_t segments, uint32_t size);

ea_status ea_sort(ea_device *dev, ea_sort_job job, bool fp64, ea_error *err);

#endif
