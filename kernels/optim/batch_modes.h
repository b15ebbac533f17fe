/* This header compiles an objective's source (the file EA_OBJECTIVES) for the CPU in two forms.
 * NAME_along evaluates one individual and vectorises its parallel loops. NAME_across evaluates a
 * vector of individuals, and is left out if EA_BRANCHES says that the genes decide its path.
 * EA_BATCH_FUNCTION(NAME) defines NAME_batch, which calls one of them. See also objectives.h. */
#include "batch.h"
#include "parallel_cpu.h"
#include "vector.h"

typedef struct {
    const void *genes;
    int gene_count;
    uint32_t round, individual;
    const ea_inputs *inputs;
} ea_point;

#define EA_OBJECTIVE(name) static inline ea_value name(const ea_point *x)
#define EA_GENE(j) (((const ea_value *)x->genes)[j])
#define EA_GENES (x->gene_count)

#define ea_value real
#define EA_NAME(name) name##_along
#define EA_VALUE(r) ((real)(r))
#define EA_APPLY(function, ...) function(__VA_ARGS__)
#define EA_SIMD_FOR EA_OMP_SIMD_FOR
#include EA_OBJECTIVES
#undef ea_value
#undef EA_NAME
#undef EA_VALUE
#undef EA_APPLY
#undef EA_SIMD_FOR

typedef real ea_along_function(const ea_point *x);
typedef ea_vector ea_across_function(const ea_point *x);

EA_INLINE void ea_run_along(const ea_batch *batch, ea_along_function *objective)
{
    for (uint32_t i = 0; i < batch->count; i++) {
        ea_point x = {batch->rows[i], (int)batch->pop->gene_count, batch->pop->round,
                      batch->first + i, &batch->pop->inputs};
        ((real *)batch->fitness)[i] = objective(&x);
    }
}

#if EA_BRANCHES
#define EA_BATCH_FUNCTION(name)                                                                    \
    void name##_batch(const ea_batch *batch)                                                       \
    {                                                                                              \
        ea_run_along(batch, name##_along);                                                         \
    }
#else

#define ea_value ea_vector
#define EA_NAME(name) name##_across
#define EA_VALUE(r) ((real)(r) - (ea_vector){0})
#define EA_APPLY(function, ...)                                                                    \
    EA_FIFTH(__VA_ARGS__, EA_TO_FOUR, , EA_TO_TWO, EA_TO_ONE, )(function, __VA_ARGS__)
#define EA_FIFTH(a, b, c, d, which, ...) which
#define EA_TO_ONE(function, a) EA_LANE_BY_LANE(function(EA_IN(0)), {a})
#define EA_TO_TWO(function, a, b) EA_LANE_BY_LANE(function(EA_IN(0), EA_IN(1)), {a}, {b})
#define EA_TO_FOUR(function, a, b, c, d)                                                           \
    EA_LANE_BY_LANE(function(EA_IN(0), EA_IN(1), EA_IN(2), EA_IN(3)), {a}, {b}, {c}, {d})
#define EA_IN(k) in[k].at[lane]
#define EA_LANE_BY_LANE(result, ...)                                                               \
    __extension__({                                                                                \
        ea_lanes in[] = {__VA_ARGS__}, out;                                                        \
        EA_PRAGMA(omp simd) for (int lane = 0; lane < EA_WIDTH; lane++) out.at[lane] = result;     \
        out.all;                                                                                   \
    })
#define EA_SIMD_FOR(j, from, to, reductions) EA_TEAM_FOR(j, from, to)

typedef union {
    ea_vector all;
    real at[EA_WIDTH];
} ea_lanes;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow" /* EA_APPLY within EA_APPLY */
#include EA_OBJECTIVES
#pragma GCC diagnostic pop

#ifndef EA_ACROSS_ONLY /* the source may ask that NAME_along not be built */
#define EA_ACROSS_ONLY 0
#endif

EA_INLINE void ea_run_across(const ea_batch *batch, ea_across_function *objective)
{
    ea_vector tile[EA_MAX_GENES_ACROSS];
    for (uint32_t i = 0; i < batch->count; i += EA_WIDTH) {
        uint32_t count = batch->count - i;
        ea_transpose(tile, batch->rows + i, count, batch->pop->gene_count);
        ea_point x = {tile, (int)batch->pop->gene_count, batch->pop->round, batch->first + i,
                      &batch->pop->inputs};
        ea_lanes fitness = {objective(&x)};
        if (count >= EA_WIDTH)
            __builtin_memcpy((real *)batch->fitness + i, &fitness, sizeof fitness);
        else
            __builtin_memcpy((real *)batch->fitness + i, &fitness, count * sizeof(real));
    }
}

#define EA_BATCH_FUNCTION(name)                                                                    \
    void name##_batch(const ea_batch *batch)                                                       \
    {                                                                                              \
        if (EA_ACROSS_ONLY || batch->across)                                                       \
            ea_run_across(batch, name##_across);                                                   \
        else                                                                                       \
            ea_run_along(batch, name##_along);                                                     \
    }
#endif
