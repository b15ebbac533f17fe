/* What source that was compiled from Lua calls. lua/gpuea/compute/compiler/ writes that source, in
 * the form that objectives.h describes, with a few more terms:
 *
 *   EA_TEAM_FOR   like EA_SIMD_FOR, but not for a CPU vector
 *   EA_ONCE    a store outside such loops, which one thread of the team makes
 *   EA_NOTE_NAN   notes a NaN in a shared loop, which the team must then run again in order
 *   EA_NOINLINE   a part of a long function, which is built on its own
 *
 * A failed check is reported and gives a harmless value, so that a team stays together. */
#ifndef EA_KERNELS_COMPILED_H
#define EA_KERNELS_COMPILED_H

#include "growing_list.h"
#include "inputs.h"
#include "ranking.h"
#include "real.h"

#define EA_NAN (EA_INFINITY - EA_INFINITY)

/* Captured data starts with a slot of eight bytes for each scalar, or for the offset of a list. */
#ifndef EA_DATA /* unless the kernel has a copy in faster memory */
#define EA_DATA (x->inputs->data)
#endif
#define EA_SLOT(k) ((const uint64_t *)EA_DATA + (k))
#define EA_SCALAR(type, k) (*(const type *)EA_SLOT(k))
#define EA_LIST(type, k) ((const type *)((const char *)EA_DATA + *EA_SLOT(k)))

#ifdef __CUDACC__
#define EA_CLEAR(array) memset(array, 0, sizeof(array))
#else
#define EA_CLEAR(array) __builtin_memset(array, 0, sizeof(array))
#endif

/* Rows of more than two columns are padded to fours. Told so, a card's compiler joins the loads of
 * a thread that goes along a row by itself, which are otherwise bound by the L1 cache. */
#ifdef __CUDACC__
#define EA_PADDED_ROWS(at) __builtin_assume_aligned(at, 16)
#define EA_PADDED_PITCH(pitch) ((pitch) & ~3u)
#else
#define EA_PADDED_ROWS(at) (at)
#define EA_PADDED_PITCH(pitch) (pitch)
#endif

#ifdef __CUDACC__
#define EA_NOINLINE static __device__ __attribute__((noinline))
#elif __GNUC__ >= 12 && !defined __clang__ /* before 12, `optimize` drops the other flags */
/* GCC would put off a long sum until it has all the terms, which is slow to build and to run. */
#define EA_NOINLINE static __attribute__((noinline, optimize("no-tree-ter", "no-schedule-insns2")))
#else
#define EA_NOINLINE static __attribute__((noinline))
#endif

/* Where the last digit matters, a card must not fuse a product with a sum. */

#if defined __CUDACC__ && !defined CUDA_ON_CPU
#define ea_exact_mul __dmul_rn
#define ea_real_mul(a, b) (EA_FP64 ? (real)__dmul_rn(a, b) : (real)__fmul_rn(a, b))
#else
#define ea_exact_mul(a, b) ((a) * (b))
#define ea_real_mul ea_exact_mul
#endif

#define EA_DEFINE_EXTREMES(kind, type)                                                             \
    EA_INLINE type ea_##kind##_min(type a, type b)                                                 \
    {                                                                                              \
        return a < b ? a : b;                                                                      \
    }                                                                                              \
    EA_INLINE type ea_##kind##_max(type a, type b)                                                 \
    {                                                                                              \
        return a > b ? a : b;                                                                      \
    }                                                                                              \
    EA_INLINE type ea_##kind##_min_or_first(type a, type b)                                        \
    {                                                                                              \
        return a <= b ? a : b;                                                                     \
    }                                                                                              \
    EA_INLINE type ea_##kind##_max_or_first(type a, type b)                                        \
    {                                                                                              \
        return a >= b ? a : b;                                                                     \
    }

EA_DEFINE_EXTREMES(int, int)
EA_DEFINE_EXTREMES(long, long long)
EA_DEFINE_EXTREMES(exact, double)
EA_DEFINE_EXTREMES(real, real)

#define ea_int_abs(a) ea_int_max(a, -(a))
#define ea_long_abs(a) ea_long_max(a, -(a))
#define ea_exact_abs fabs
#define ea_real_abs EA_MATH(fabs)

/* Raises to the power 0.5, which differs from the square root at -0 and at minus infinity. */
EA_INLINE double ea_exact_root(double a)
{
    return sqrt(a == -EA_INFINITY ? -a : a + 0);
}

EA_INLINE real ea_real_root(real a)
{
    return EA_MATH(sqrt)(a == (real)-EA_INFINITY ? -a : a + 0);
}

/* The divisor is positive. */
EA_INLINE int ea_int_mod(int a, int b)
{
    return a % b + (a % b < 0 ? b : 0);
}

EA_INLINE double ea_exact_mod(double a, double b)
{
    return a - ea_exact_mul(floor(a / b), b);
}

EA_INLINE real ea_real_mod(real a, real b)
{
    return a - ea_real_mul(EA_MATH(floor)(a / b), b);
}

EA_INLINE double ea_exact_ldexp(double a, double exponent)
{
    if (exponent - exponent != 0)
        return a * exp2(exponent);
    return ldexp(a, (int)ea_exact_max(ea_exact_min(exponent, 1e6), -1e6));
}

#define ea_real_ldexp(a, exponent) ((real)ea_exact_ldexp(a, exponent))

EA_INLINE real ea_real_mantissa(real a)
{
    int exponent;
    return EA_MATH(frexp)(a, &exponent);
}

EA_INLINE real ea_real_exponent(real a)
{
    int exponent = 0;
    EA_MATH(frexp)(a, &exponent);
    return (real)exponent;
}

#define ea_if_lt(a, b, yes, no) ea_choose((a) < (b), yes, no)
#define ea_if_le(a, b, yes, no) ea_choose((a) <= (b), yes, no)
#define ea_if_eq(a, b, yes, no) ea_choose((a) == (b), yes, no)

EA_INLINE real ea_choose(bool holds, real yes, real no)
{
    return holds ? yes : no;
}

/* These follow LuaJIT's `bit`. Adding 2^52 + 2^51 leaves the nearest integer in the low word. */

EA_INLINE int ea_tobit(double a)
{
    ea_cost_bits sum = {a + 0x1.8p52};
    return (int)(uint32_t)sum.bits;
}

#define ea_int_bnot(a) (~(a))
#define ea_int_lshift(a, by) ((int)((uint32_t)(a) << ((by)&31)))
#define ea_int_rshift(a, by) ((int)((uint32_t)(a) >> ((by)&31)))
#define ea_int_arshift(a, by) ((a) >> ((by)&31))
#define ea_int_ror(a, by) ea_int_rol(a, 32 - ((by)&31))

EA_INLINE int ea_int_rol(int a, int by)
{
    return ea_int_lshift(a, by) | ea_int_rshift(a, 32 - (by & 31));
}

EA_INLINE int ea_int_bswap(int a)
{
    return (ea_int_rol(a, 8) & 0x00ff00ff) | (ea_int_ror(a, 8) & ~0x00ff00ff);
}

/* The sign of a loop's step decides its direction, even if the step is 0. */

EA_INLINE bool ea_goes_on(double index, double limit, double step)
{
    ea_cost_bits sign = {step};
    return sign.bits >> 63 ? index >= limit : index <= limit;
}

EA_INLINE int ea_trip_count(int from, int to, int step)
{
    return (step > 0 ? from > to : from < to) ? 0 : (to - from) / step + 1;
}

/* Reports a failed check. The one with the least code is kept, with 48 bits of its value. */

EA_INLINE void ea_report(const ea_inputs *inputs, int *failed, int code, double value)
{
    ea_cost_bits culprit = {value};
    uint64_t word = (uint64_t)(0xffff - code) << 48 | culprit.bits >> 16;
    if (*failed) /* what follows from a failed check is not the cause */
        return;
    *failed = 1;
#ifdef __CUDACC__
    atomicMax(inputs->fault, word);
#else
    uint64_t seen = 0;
    while (seen < word && !__atomic_compare_exchange_n(inputs->fault, &seen, word, false,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
#endif
}

EA_INLINE int ea_int_fit(int index, int first, int last)
{
    return index >= first && index <= last ? index : first;
}

EA_INLINE int ea_exact_fit(double index, int first, int last)
{
    return index >= first && index <= last && index == (int)index ? (int)index : first;
}

#define EA_DEFINE_CHECK(kind, type)                                                                \
    EA_INLINE int ea_##kind##_check(const ea_inputs *inputs, int *failed, int code, type index,    \
                                    int first, int last)                                           \
    {                                                                                              \
        int fitted = ea_##kind##_fit(index, first, last);                                          \
        if (fitted != index || fitted > last)                                                      \
            ea_report(inputs, failed, code, index);                                                \
        return fitted;                                                                             \
    }

EA_DEFINE_CHECK(int, int)
EA_DEFINE_CHECK(exact, double)

/* Local tables have one more item than their capacity, which stays nil. */

EA_INLINE int ea_slot(double index, int capacity)
{
    return ea_exact_fit(index, 0, capacity) == index ? (int)index : capacity + 1;
}

EA_INLINE int ea_length(const unsigned char *tags, int *known)
{
    while (tags[*known + 1])
        ++*known;
    return *known;
}

EA_INLINE int ea_items_gained(int index, int old_tag, int new_tag)
{
    return index > 0 ? (new_tag != 0) - (old_tag != 0) : 0;
}

EA_INLINE size_t ea_grouped(int row, int column, int group, double rows)
{
    return ((size_t)(column / group) * (size_t)rows + row) * group + column % group;
}

/* Defines a kernel in which the first individual's team does the work of each in turn. */
#define EA_IN_ORDER(name, one, count)                                                              \
    EA_KERNEL(name)                                                                                \
    {                                                                                              \
        ea_call call = *x;                                                                         \
        for (; x->individual == 0 && call.individual < (count); call.individual++) {               \
            one(&call);                                                                            \
            ea_team_wait();                                                                        \
        }                                                                                          \
    }

/* A draw is keyed by the call, the individual and its position in the function's loops. */

#define EA_COUNTER(position, number)                                                               \
    ea_numbered(ea_counter(position, x->round, x->individual, EA_FOR_SCRIPT), number)
#define EA_DRAW(position, number) ea_keyed_philox(EA_COUNTER(position, number), &x->inputs->keys)

/* Multiples of the golden ratio lie far apart, so an inner loop's iterations fit between them. */
EA_INLINE uint32_t ea_nested(uint32_t outer, uint32_t iteration)
{
    return outer * 0x9e3779b9u + iteration;
}

EA_INLINE uint32_t ea_word(ea_words words, int k)
{
    return k == 0 ? words.x : k == 1 ? words.y : k == 2 ? words.z : words.w;
}

EA_INLINE real ea_real_draw(ea_words words, int k)
{
    return ea_uniform(ea_word(words, k), ea_word(words, k + 1));
}

EA_INLINE double ea_exact_draw(ea_words words, int k)
{
    return (double)((uint64_t)ea_word(words, k) << 21 | ea_word(words, k + 1) >> 11) * 0x1p-53;
}

/* A card's fast logarithm can have the wrong sign just below 1. */
EA_INLINE real ea_box_muller(real first, real second)
{
    real radius = EA_MATH(sqrt)(ea_real_abs(2 * EA_MATH(log)(1 - first)));
    return radius * ea_cos(2 * EA_PI * second);
}

EA_INLINE real ea_normal_draw(ea_words words, int k)
{
    return ea_box_muller(ea_real_draw(words, k), ea_real_draw(words, k + 1 + EA_FP64));
}

/* In the library's own loops, neighbouring iterations take the two results of one Box-Muller
 * transform. `k` is the first of the words that a uniform draw would take. */
EA_INLINE real ea_paired_normal(ea_words words, int k)
{
    int first = EA_FP64 ? 0 : k & 2;
    real rest = 1 - ea_real_draw(words, first);
    real angle = 2 * EA_PI * ea_real_draw(words, first + 1 + EA_FP64);
    angle = k > first ? angle - EA_PI / 2 : angle;
#if defined __CUDACC__ && !EA_FP64 /* The hardware's logarithm can exceed 0 just below 1. */
    real square = fmaxf(-2 * __logf(rest), 1e-30f);
    return square * rsqrtf(square) * __cosf(angle);
#else
    return EA_MATH(sqrt)(-2 * EA_MATH(log)(rest)) * EA_MATH(cos)(angle);
#endif
}

#endif
