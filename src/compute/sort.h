/* Sorts rows on a device, as ea_sort_job describes. */
#ifndef EA_COMPUTE_SORT_H
#define EA_COMPUTE_SORT_H

#include "device/device.h"
#include "sort_job.h"

/* Returns how many bytes the job's `order` must have. */
size_t ea_sort_bytes(uint32_t segments, uint32_t size);

ea_status ea_sort(ea_device *dev, const ea_sort_job *job, ea_error *err);

/* Sorts entries by their keys on the host, and keeps the order of ties. `spare` is as long. */
void ea_sort_entries(ea_ranked *list, ea_ranked *spare, size_t count, int threads);

#endif
