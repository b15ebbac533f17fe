/* Raises the hypervolume of a choice among points with three objectives, all to be minimised. */
#ifndef EA_OPTIM_VOLUME_SUBSET_H
#define EA_OPTIM_VOLUME_SUBSET_H

#include <stddef.h>

#include "base/error.h"

typedef struct {
    double x, y, z;
} ea_triple;

typedef struct {
    const ea_triple *points; /* finite, and on a scale of about 1 */
    size_t count;
    size_t *chosen; /* different positions among the points, which may be replaced with others */
    size_t size, fixed; /* how many those are, and how many of the first of them must stay */
    double reference;   /* of each objective */
} ea_volume_subset;

/* Exchanges one point at a time, until a pass over them gains little or `passes` have been made.
 * A pass takes a time in proportion to count * size. */
ea_status ea_volume_subset_improve(ea_volume_subset subset, size_t passes, ea_error *err);

#endif
