/* The fp32 functions of trees. The usual ones have slow paths for huge and undefined arguments,
 * which random formulas are full of. A card takes its other forms, and the CPU has minimax
 * polynomials without branches, which its compiler turns into vectors. */
#ifndef EA_KERNELS_TREE_MATHS_H
#define EA_KERNELS_TREE_MATHS_H

#define EA_FP64 0
#include "real.h"

#if defined __CUDACC__ && !defined CUDA_ON_CPU

#define ea_quotient __fdividef
#define ea_exponential expf
#define ea_logarithm logf
#define ea_sine(a) sinpif((a) * (1 / EA_PI))
#define ea_cosine(a) cospif((a) * (1 / EA_PI))
#define ea_hyperbolic_tangent tanhf

#else

#define ea_quotient(a, b) ((a) / (b))
#define ea_sine(a) ea_wave(a, 0)
#define ea_cosine(a) ea_wave(a, 0.5f)

#if defined __FMA__ || defined __ARM_FEATURE_FMA
#define ea_mad fmaf
#else
#define ea_mad(a, b, c) ((a) * (b) + (c))
#endif

#define EA_ROUNDER 0x1.8p23f /* adding it leaves the nearest integer in the low bits */

typedef union {
    uint32_t bits;
    float value;
} ea_float_word;

EA_INLINE uint32_t ea_float_bits(float value)
{
    ea_float_word word;
    word.value = value;
    return word.bits;
}

EA_INLINE float ea_float_of(uint32_t bits)
{
    ea_float_word word = {bits};
    return word.value;
}

/* The compiler would turn ?: into a branch, lest the side that is not taken should trap. */
EA_INLINE float ea_blend(bool holds, float yes, float no)
{
    uint32_t mask = -(uint32_t)holds;
    return ea_float_of((ea_float_bits(yes) & mask) | (ea_float_bits(no) & ~mask));
}

EA_INLINE float ea_polynomial(float x, const float *factors, int count)
{
    float sum = factors[0];
    EA_UNROLL
    for (int k = 1; k < count; k++)
        sum = ea_mad(sum, x, factors[k]);
    return sum;
}

/* exp(a) is `power` times 1 plus the result, for any a from -87.3 to 88.3. */
EA_INLINE float ea_split_exponential(float a, float *power)
{
    const float factors[] = {0.00139465521f, 0.00836664438f, 0.0416662805f, 0.16666542f, 0.5f};
    float rounded = ea_mad(a, 1.44269504f, EA_ROUNDER), k = rounded - EA_ROUNDER;
    float r = ea_mad(k, 0.00021219444f, ea_mad(k, -0.693359375f, a));
    *power = ea_float_of((ea_float_bits(rounded) + 127) << 23);
    return ea_mad(r * r, ea_polynomial(r, factors, 5), r);
}

EA_INLINE float ea_exponential(float a)
{
    float power, rest = ea_split_exponential(a, &power);
    return ea_blend(a > 88.3f, __builtin_inff(), ea_blend(a < -87.3f, 0, power * (1 + rest)));
}

EA_INLINE float ea_hyperbolic_tangent(float a)
{
    float power, rest = ea_split_exponential(-2 * fabsf(a), &power);
    float less_one = ea_mad(power, rest, power - 1);
    return copysignf(ea_blend(fabsf(a) > 10, 1, less_one / (less_one + 2)), a);
}

EA_INLINE float ea_logarithm(float a)
{
    const float factors[] = {0.0897943452f, -0.144268423f, 0.148837f,    -0.165517941f,
                             0.199634761f,  -0.250025839f, 0.333339334f, -0.499999821f};
    int32_t k = (int32_t)(ea_float_bits(a) - ea_float_bits(0.70710678f)) >> 23;
    float f = ea_float_of(ea_float_bits(a) - ((uint32_t)k << 23)) - 1;
    float v = ea_mad((float)k, 0.693147181f, ea_mad(f * f, ea_polynomial(f, factors, 8), f));
    v = ea_blend(a < 0x1p-126f, ea_blend(a < 0, __builtin_nanf(""), -__builtin_inff()), v);
    return ea_blend(a < __builtin_inff(), v, a);
}

/* The sine of a plus `phase` times pi. It stays within 1 even where a has no digits left for it. */
EA_INLINE float ea_wave(float a, float phase)
{
    const float factors[] = {2.60518163e-06f, -0.000198093461f, 0.00833306275f, -0.166666597f};
    float rounded = ea_mad(a, 1 / EA_PI, phase) + EA_ROUNDER, k = rounded - EA_ROUNDER - phase;
    float r = ea_mad(k, -0.00096774101f, ea_mad(k, -3.140625f, a));
    r = ea_mad(k, 8.74227801e-08f, r);
    float v = ea_mad(r * r * r, ea_polynomial(r * r, factors, 4), r);
    v = ea_blend(fabsf(v) > 1, copysignf(1, v), v);
    return ea_float_of(ea_float_bits(v) ^ ea_float_bits(rounded) << 31);
}

#endif

#endif
