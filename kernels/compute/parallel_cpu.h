/* This header defines the macros of parallel_cuda.h for the CPU, where a team is one thread. */
#ifndef EA_KERNELS_PARALLEL_CPU_H
#define EA_KERNELS_PARALLEL_CPU_H

#include "real.h"

#define EA_PRAGMA(text) _Pragma(#text)
#define EA_TEAM_FOR(j, from, to) for (int j = from; j < (to); j++)
#define EA_OMP_SIMD_FOR(j, from, to, reductions)                                                   \
    EA_PRAGMA(omp simd reductions) EA_TEAM_FOR(j, from, to)
#define EA_TEAM 1
#define EA_LANE 0
#define EA_ONCE(store) (store)
#define EA_NOTE_NAN(met_nan, value) ((void)0)

#define EA_FOR_VEC4(q, last) for (int q = 0; q < 1; q++)
#define EA_IN_VEC4(j, from, to, q, last, reductions) EA_OMP_SIMD_FOR(j, from, to, reductions)
#define EA_DRAW_IN_VEC4(j, q, n) (((j)-1) / (n))
#define EA_LOAD_VEC4(vec4, row, q) real *vec4 = row
#define EA_NEW_VEC4 EA_LOAD_VEC4
#define EA_ITEM(vec4, j) (vec4)[(j)-1]
#define EA_STORE_VEC4(vec4, row, q) ((void)0)

#define ea_team_wait() ((void)0)
#define ea_team_sum(own) (own)
#define ea_team_product(own) (own)
#define ea_team_least(own) (own)
#define ea_team_greatest(own) (own)
#define ea_inverse_root(r) (1 / EA_MATH(sqrt)(r))

#endif
