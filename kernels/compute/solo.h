/* The terms of spread.h on the CPU, where a team is one thread. */
#ifndef EA_KERNELS_SOLO_H
#define EA_KERNELS_SOLO_H

#include "real.h"

#define EA_PRAGMA(text) _Pragma(#text)
#define EA_SHARE(j, from, to) for (int j = from; j < (to); j++)
#define EA_IN_VECTORS(j, from, to, reductions) EA_PRAGMA(omp simd reductions) EA_SHARE(j, from, to)
#define EA_TEAM 1
#define EA_LANE 0
#define EA_ONCE(store) (store)
#define EA_WATCH(met_nan, value) ((void)0)

#define EA_EACH_QUAD(q, last) for (int q = 0; q < 1; q++)
#define EA_IN_QUAD(j, q, last, reductions) EA_IN_VECTORS(j, 1, (last) + 1, reductions)
#define EA_LAP_IN_QUAD(j, q, n) (((j)-1) / (n))
#define EA_TAKE(quad, row, q) real *quad = row
#define EA_MAKE EA_TAKE
#define EA_ITEM(quad, j) (quad)[(j)-1]
#define EA_GIVE(quad, row, q) ((void)0)

#define ea_team_wait() ((void)0)
#define ea_team_sum(own) (own)
#define ea_team_product(own) (own)
#define ea_team_least(own) (own)
#define ea_team_greatest(own) (own)
#define ea_inverse_root(r) (1 / EA_MATH(sqrt)(r))

#endif
