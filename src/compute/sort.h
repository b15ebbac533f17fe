/* Sorts reals on a device by their cost, as ea_sort_job describes. NaN goes last. */
#ifndef EA_COMPUTE_SORT_H
#define EA_COMPUTE_SORT_H

#include "device/device.h"
#include "ranking.h"

/* Returns how many bytes the job's `order` must have. */
size_t ea_sort_bytes(uint32_t segments, uint32_t size);

ea_status ea_sort(ea_device *dev, ea_sort_job job, bool fp64, ea_error *err);

#endif
