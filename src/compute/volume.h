/* The exact volume of a union of boxes that all have a corner at the origin, on the host. */
#ifndef EA_COMPUTE_VOLUME_H
#define EA_COMPUTE_VOLUME_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

size_t ea_volume_scratch_bytes(size_t count, uint32_t dimensions);

/* `sides` has a row for each box, with sides that are positive and finite. */
ea_status ea_volume_of_boxes(const double *sides, uint32_t count, uint32_t dimensions,
                             void *scratch, double *volume, ea_error *err);

#endif
