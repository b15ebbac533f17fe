/* This header defines `real`, the type of a gene, and its maths. EA_FP64 (0 or 1) chooses it. */
#ifndef EA_KERNELS_REAL_H
#define EA_KERNELS_REAL_H

#include "common.h"

#if EA_FP64
typedef double real;
#define EA_MATH(name) name
#else
typedef float real;
#define EA_MATH(name) name##f
#endif

#define EA_PI ((real)3.14159265358979323846)

/* Rows of genes are padded to a whole number of these. */
typedef struct {
    real at[4];
} EA_ALIGNED ea_vec4;

#ifndef __CUDACC__
#include <math.h>
#if defined __x86_64__ && defined __GLIBC__ && !defined __clang__
/* glibc has vector forms of these, but admits it only under -ffast-math. */
#define EA_HAS_VECTOR_FORM __attribute__((simd("notinbranch")))
EA_HAS_VECTOR_FORM double sin(double), cos(double), exp(double), log(double), pow(double, double);
EA_HAS_VECTOR_FORM float sinf(float), cosf(float), expf(float), logf(float), powf(float, float);
#if __GLIBC_PREREQ(2, 35)
#define EA_BOTH(name)                                                                              \
    EA_HAS_VECTOR_FORM double name(double);                                                        \
    EA_HAS_VECTOR_FORM float name##f(float)
EA_BOTH(tan);
EA_BOTH(asin);
EA_BOTH(acos);
EA_BOTH(atan);
EA_BOTH(sinh);
EA_BOTH(cosh);
EA_BOTH(tanh);
EA_BOTH(log2);
EA_BOTH(log10);
#endif
#endif
#endif

#ifdef __CUDACC__
#define ea_sin EA_MATH(sin)
#define ea_cos EA_MATH(cos)
#else
/* The vector forms can overshoot 1 by rounding. */
EA_INLINE real ea_within_one(real x)
{
    x = x > 1 ? 1 : x;
    return x < -1 ? -1 : x;
}
#define ea_sin(x) ea_within_one(EA_MATH(sin)(x))
#define ea_cos(x) ea_within_one(EA_MATH(cos)(x))
#endif

/* If x is NaN, these return their other argument. */
#ifdef __CUDACC__
#define ea_at_least EA_MATH(fmax)
#define ea_at_most EA_MATH(fmin)
#else
EA_INLINE real ea_at_least(real x, real low)
{
    return x > low ? x : low;
}

EA_INLINE real ea_at_most(real x, real high)
{
    return x < high ? x : high;
}
#endif

EA_INLINE real ea_clamp(real x, real low, real high)
{
    return ea_at_most(ea_at_least(x, low), high);
}

/* Fitness is the objective's value. Cost is what is minimised: `sign` is -1 to maximise, and NaN
 * costs infinitely much. */
EA_INLINE real ea_cost(real fitness, float sign)
{
    return ea_at_most(fitness * sign, (real)EA_INFINITY);
}

/* Returns a number from 0 up to but not including 1. In fp32 the second word is not used. */
EA_INLINE real ea_uniform(uint32_t word, uint32_t second)
{
    if (EA_FP64)
#ifdef __CUDACC__
        return (real)((double)((uint64_t)word << 21 | second >> 11) * 0x1p-53);
#else /* This is the same number, but AVX2 has no conversion of 64-bit integers. */
        return (real)((int32_t)(word >> 1) * 0x1p-31 +
                      (int32_t)((word & 1) << 21 | second >> 11) * 0x1p-53);
#endif
    return (real)(int32_t)(word >> 8) * (real)0x1p-24;
}

/* Does the same from 16 bits. It avoids converting an integer, which is slow on a card. */
EA_INLINE float ea_fraction(uint32_t bits)
{
    union {
        uint32_t word;
        float value;
    } shifted = {0x43000000u | bits}; /* 128, where the last place is worth 2^-16 */
    return shifted.value - 128;
}

#endif
