/* This header has each operator's value, derivatives and interval, for both devices. None is
 * protected: a pole gives an infinity, and an undefined value NaN. */
#ifndef EA_KERNELS_TREE_OPERATORS_H
#define EA_KERNELS_TREE_OPERATORS_H

#include "tree_job.h"
#include "tree_maths.h"

/* The ends of an interval are NaN or infinite if it may hold a pole or an undefined value. */
typedef struct {
    float low, high;
} ea_interval;

#if EA_OWN_OPERATORS
#include "tree_own.h"
#else
#define EA_EACH_OWN(unary, binary)
#define ea_own_value(code, a, b) 0.0f
#define ea_own_slope(code, a, b, right) 0.0f
#define ea_own_interval(code, a, b, arity) (a)
#endif

/* clang-format off */
#define EA_EACH_OPERATOR(unary, commutative, binary)                                               \
    commutative(EA_PLUS) binary(EA_MINUS) commutative(EA_TIMES) binary(EA_OVER)                    \
    commutative(EA_LESSER) commutative(EA_GREATER) binary(EA_POWER) binary(EA_ANALYTIC_QUOTIENT)   \
    unary(EA_SQUARE) unary(EA_CUBE) unary(EA_SQRT) unary(EA_EXP) unary(EA_LOG) unary(EA_SIN)       \
    unary(EA_COS) unary(EA_TANH) unary(EA_ABS) unary(EA_ASIN) unary(EA_ATAN)                       \
    EA_EACH_OWN(unary, binary)
/* clang-format on */

EA_INLINE bool ea_commutes(int code)
{
    return code == EA_PLUS || code == EA_TIMES || code == EA_LESSER || code == EA_GREATER;
}

EA_INLINE float ea_operate(int code, float a, float b)
{
    switch (code) { /* clang-format off */
    case EA_PLUS: return a + b;
    case EA_MINUS: return a - b;
    case EA_TIMES: return a * b;
    case EA_OVER: return ea_quotient(a, b);
    case EA_LESSER: return (a < b ? a : b) + 0 * a; /* which passes on a NaN of either */
    case EA_GREATER: return (a > b ? a : b) + 0 * a;
    case EA_POWER: return ea_exponential(b * ea_logarithm(a));
    case EA_ANALYTIC_QUOTIENT: return ea_quotient(a, sqrtf(1 + b * b));
    case EA_SQUARE: return a * a;
    case EA_CUBE: return a * a * a;
    case EA_SQRT: return sqrtf(a);
    case EA_EXP: return ea_exponential(a);
    case EA_LOG: return ea_logarithm(a);
    case EA_SIN: return ea_sine(a);
    case EA_COS: return ea_cosine(a);
    case EA_TANH: return ea_hyperbolic_tangent(a);
    case EA_ABS: return fabsf(a);
    case EA_ASIN: return asinf(a);
    case EA_ATAN: return atanf(a);
    default: return ea_own_value(code, a, b);
    } /* clang-format on */
}

/* The derivative by the left operand or by the right one, where the operator's value is v. A root's
 * infinite slope at 0 is cut off, so that it does not spoil a whole fit. */
EA_INLINE float ea_slope(int code, float a, float b, float v, bool right)
{
    const float tiny = 1e-12f;
    switch (code) { /* clang-format off */
    case EA_PLUS: return 1;
    case EA_MINUS: return right ? -1 : 1;
    case EA_TIMES: return right ? a : b;
    case EA_OVER: return (right ? -v : 1) * ea_quotient(1, b);
    case EA_LESSER: return (a < b) != right ? 1 : 0;
    case EA_GREATER: return (a > b) != right ? 1 : 0;
    case EA_POWER: return v * (right ? ea_logarithm(a) : ea_quotient(b, a));
    case EA_ANALYTIC_QUOTIENT:
        return right ? ea_quotient(-v * b, 1 + b * b) : ea_quotient(1, sqrtf(1 + b * b));
    case EA_SQUARE: return 2 * a;
    case EA_CUBE: return 3 * a * a;
    case EA_SQRT: return ea_quotient(0.5f, v + tiny);
    case EA_EXP: return v;
    case EA_LOG: return ea_quotient(1, a);
    case EA_SIN: return ea_cosine(a);
    case EA_COS: return -ea_sine(a);
    case EA_TANH: return 1 - v * v;
    case EA_ABS: return copysignf(1, a);
    case EA_ASIN: return ea_quotient(1, sqrtf(1 - a * a) + tiny);
    case EA_ATAN: return ea_quotient(1, 1 + a * a);
    default: return ea_own_slope(code, a, b, right);
    } /* clang-format on */
}

EA_INLINE ea_interval ea_between(float a, float b)
{
    ea_interval made = {a < b ? a : b, a < b ? b : a}; /* a NaN stays at one end */
    return made;
}

EA_INLINE bool ea_is_bounded(ea_interval a)
{
    return a.low > -EA_FLOAT_INFINITY && a.high < EA_FLOAT_INFINITY;
}

EA_INLINE ea_interval ea_unbounded(void)
{
    return ea_between(-EA_FLOAT_INFINITY, EA_FLOAT_INFINITY);
}

EA_INLINE ea_interval ea_magnitudes(ea_interval a)
{
    ea_interval ends = ea_between(fabsf(a.low), fabsf(a.high));
    return a.low < 0 && a.high > 0 ? ea_between(0, ends.high) : ends;
}

/* Whether the interval holds an angle that lies this part of a turn past a whole one. */
EA_INLINE bool ea_holds_phase(ea_interval a, float phase)
{
    const float turns = 1 / (2 * EA_PI);
    return floorf(a.high * turns - phase) >= a.low * turns - phase;
}

/* After a few cases are set aside, each operator has its extremes at the corners of its box. */
EA_INLINE ea_interval ea_interval_of(int code, ea_interval a, ea_interval b, int arity)
{
    if (code >= EA_FIRST_OWN)
        return ea_own_interval(code, a, b, arity);
    if ((code == EA_OVER && b.low <= 0 && b.high >= 0) || (code == EA_POWER && a.low <= 0))
        return ea_unbounded();
    a = code == EA_SQUARE || code == EA_ABS ? ea_magnitudes(a) : a;
    b = code == EA_ANALYTIC_QUOTIENT ? ea_magnitudes(b) : b;
    ea_interval all = {EA_FLOAT_INFINITY, -EA_FLOAT_INFINITY};
    EA_ROLLED
    for (int corner = 0; corner < 2 * arity; corner++) {
        float v = ea_operate(code, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        if (v != v)
            return ea_unbounded();
        all.low = ea_at_most(v, all.low), all.high = ea_at_least(v, all.high);
    }
    if (code == EA_SIN || code == EA_COS) {
        float crest = code == EA_SIN ? 0.25f : 0;
        all.high = ea_holds_phase(a, crest) ? 1 : all.high;
        all.low = ea_holds_phase(a, crest + 0.5f) ? -1 : all.low;
    }
    return all;
}

#endif
