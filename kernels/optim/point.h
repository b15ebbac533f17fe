/* One individual as an objective sees it on a card, and the objective itself. Settings:
 *   EA_GENES     how many
 *   EA_LOAD      genes fetched at once: 1, 2 or 4
 *   EA_GROUPED   whether each load's genes lie `step` loads after the last ones, not next to them
 *   EA_SKIP_L1   whether loads go past the first-level cache */
#ifndef EA_KERNELS_POINT_H
#define EA_KERNELS_POINT_H

#include "parallel_cuda.h"
#include "population.h"

#ifndef EA_LOAD
#define EA_LOAD 1
#endif

#define EA_VEC4S ((EA_GENES + 3) / 4)

struct __align__(EA_LOAD * sizeof(real) < 16 ? EA_LOAD * sizeof(real) : 16) ea_load
{
    real at[EA_LOAD];
};

struct ea_point {
    const ea_load *genes;
    size_t step;
    const ea_inputs *inputs;
    uint32_t round, individual;
};

/* Loads through the read-only path, so the kernel must never write this memory. */
template <class Piece, class Whole> EA_INLINE Whole ea_fetch_as(const Whole *from)
{
    Piece pieces[(sizeof(Whole) + sizeof(Piece) - 1) / sizeof(Piece)];
    Whole loaded;
    EA_UNROLL
    for (unsigned i = 0; i < sizeof pieces / sizeof(Piece); i++)
#if EA_SKIP_L1
        pieces[i] = __ldcg((const Piece *)from + i);
#else
        pieces[i] = __ldg((const Piece *)from + i);
#endif
    memcpy(&loaded, pieces, sizeof loaded);
    return loaded;
}

EA_INLINE real ea_gene(const ea_point *x, int j)
{
#if EA_GROUPED
    const ea_load *from = x->genes + (unsigned)j / EA_LOAD * x->step;
#else
    const ea_load *from = x->genes + (unsigned)j / EA_LOAD;
#endif
#if (EA_LOAD > 1 || EA_SKIP_L1) && !EA_STAGE
    /* In an unrolled loop, the compiler merges the loads of neighbouring genes into one. */
    ea_load held = sizeof(ea_load) == 4   ? ea_fetch_as<float>(from)
                   : sizeof(ea_load) == 8 ? ea_fetch_as<float2>(from)
                                          : ea_fetch_as<float4>(from);
    real gene = held.at[0];
    EA_UNROLL
    for (int k = 1; k < EA_LOAD; k++) /* chosen, not indexed, to stay in registers */
        gene = (unsigned)j % EA_LOAD == k ? held.at[k] : gene;
    return gene;
#else
    return from->at[0];
#endif
}

#define EA_GENE(j) ea_gene(x, j)
#define EA_OBJECTIVE(name) EA_INLINE real name(ea_point *x)

#include "generated.h"

/* All threads of the team call this, and all get the result. */
EA_INLINE real ea_evaluate(const real *genes, size_t step, const ea_inputs *inputs, uint32_t round,
                           uint32_t individual)
{
    ea_point x = {(const ea_load *)genes, step, inputs, round, individual};
    return EA_CHOSEN(&x);
}

/* Returns the team's stage, which is its EA_STAGE reals of shared memory. EA_STAGE may be 0. */
EA_INLINE real *ea_stage()
{
    extern __shared__ ea_vec4 stages[];
    return (real *)stages + (size_t)(threadIdx.x / EA_TEAM) * EA_STAGE;
}

#endif
