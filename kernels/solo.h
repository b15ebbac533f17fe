/* The terms of spread.h on the CPU, where a team is one thread. */
#ifndef EA_KERNELS_SOLO_H
#define EA_KERNELS_SOLO_H

#include "real.h"

#define EA_PRAGMA(text) _Pragma(#text)
#define EA_SHARE(j, from, to) for (int j = from; j < (to); j++)
#define EA_IN_VECTORS(j, from, to, reductions) EA_PRAGMA(omp simd reductions) EA_SHARE(j, from, to)
#define EA_LANE 0
#define EA_ONCE(store) (store)

#define ea_team_wait() ((void)0)
#define ea_team_sum(own) (own)
#define ea_team_product(own) (own)
#define ea_team_least(own) (own)
#define ea_team_greatest(own) (own)
#define ea_inverse_root(r) (1 / EA_MATH(sqrt)(r))

#endif
