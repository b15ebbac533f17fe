/* A user's own operators, which optim/trees/own.lua has compiled. What the user did not give is
 * estimated: derivatives by central differences, and intervals from a grid of points. */
#ifndef EA_KERNELS_TREE_OWN_H
#define EA_KERNELS_TREE_OWN_H

#define EA_DATA ea_own_data
#define EA_GENE(j) (x->operands[j])
#ifdef __CUDACC__
#define EA_OWN_DATA static __device__ const uint64_t
#else
#define EA_OWN_DATA static const uint64_t
#endif

#include "compiled.h"

typedef struct {
    float operands[4];
} ea_point;

/* The compiled functions are scalar, and no team shares their loops. */
typedef float ea_value;
#define EA_VALUE(number) ((float)(number))
#define EA_APPLY(function, ...) function(__VA_ARGS__)
#define EA_ONCE(store) (store)

#include "generated.h"

typedef enum { EA_ITS_VALUE, EA_BY_LEFT, EA_BY_RIGHT, EA_LOW_END, EA_HIGH_END } ea_own_part;

#define EA_HAS_PART(own_code, own_part, name) || (code == (own_code) && part == (own_part))
#define EA_CALL_PART(own_code, own_part, name)                                                     \
    if (code == (own_code) && part == (own_part))                                                  \
        return (float)name(&x);

EA_INLINE bool ea_has_part(int code, int part)
{
    return false EA_EACH_OWN_PART(EA_HAS_PART);
}

EA_INLINE float ea_call_part(int code, int part, float a, float b, float c, float d)
{
    ea_point x = {{a, b, c, d}};
    EA_EACH_OWN_PART(EA_CALL_PART)
    return 0;
}

EA_INLINE float ea_own_value(int code, float a, float b)
{
    return ea_call_part(code, EA_ITS_VALUE, a, b, 0, 0);
}

EA_INLINE float ea_own_slope(int code, float a, float b, bool right)
{
    if (ea_has_part(code, EA_BY_LEFT))
        return ea_call_part(code, right ? EA_BY_RIGHT : EA_BY_LEFT, a, b, 0, 0);
    float at = right ? b : a, step = 4e-3f * fabsf(at) + 1e-4f;
    float above = right ? ea_own_value(code, a, at + step) : ea_own_value(code, at + step, b);
    float below = right ? ea_own_value(code, a, at - step) : ea_own_value(code, at - step, b);
    float slope = (above - below) / (2 * step);
    return slope == slope ? slope : 0; /* at the edge of its domain */
}

/* The grid has `count` even points, and last the one nearest to 0, where poles mostly lie. */
EA_INLINE float ea_grid_point(ea_interval range, int k, int count)
{
    float share = (float)k / (float)(count - 1);
    return ea_clamp(k < count ? (1 - share) * range.low + share * range.high : 0, range.low,
                    range.high);
}

EA_INLINE ea_interval ea_own_interval(int code, ea_interval a, ea_interval b, int arity)
{
    ea_interval all = {EA_FLOAT_INFINITY, -EA_FLOAT_INFINITY};
    if (ea_has_part(code, EA_LOW_END)) {
        all.low = ea_call_part(code, EA_LOW_END, a.low, a.high, b.low, b.high);
        all.high = ea_call_part(code, EA_HIGH_END, a.low, a.high, b.low, b.high);
        return all;
    }
    int count = arity == 1 ? 65 : 9;
    EA_ROLLED
    for (int k = 0; k < (count + 1) * (arity == 1 ? 1 : count + 1); k++) {
        float v = ea_own_value(code, ea_grid_point(a, k % (count + 1), count),
                               ea_grid_point(b, k / (count + 1), count));
        all.low = v < all.low || v != v ? v : all.low, all.high = ea_at_least(v, all.high);
    }
    return all;
}

#endif
