/* This header stands in for the C library in a user's serial C. A card gets its maths and limits,
 * and both devices get a rand() with a stream for each individual. The user's code goes between
 * EA_USERS_BEGIN and EA_USERS_END, and its names are then reached through EA_USERS. */
#ifndef EA_KERNELS_SERIAL_C_H
#define EA_KERNELS_SERIAL_C_H

#include "compiled.h"

#ifdef __CUDACC__
EA_INLINE uint64_t *ea_stream()
{
    __shared__ uint64_t streams[EA_MAX_BLOCK];
    return streams + threadIdx.x;
}
#else
EA_INLINE uint64_t *ea_stream(void)
{
    static __thread uint64_t stream;
    return &stream;
}
#endif

EA_INLINE void ea_open_stream(ea_words words)
{
    *ea_stream() = (uint64_t)words.x << 32 | words.y;
}

/* SplitMix64 (Steele, Lea and Flood, 2014), whose state is one word. */
EA_INLINE uint64_t ea_stream_word(void)
{
    uint64_t z = *ea_stream() += 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    return z ^ z >> 31;
}

#undef RAND_MAX
#define RAND_MAX 2147483647
#define rand() ((int)(ea_stream_word() >> 33))
#define random() ((long)rand())
#define drand48() ((double)(ea_stream_word() >> 11) * 0x1p-53)
#define srand(seed) ((void)0)
#define srandom srand
#define srand48 srand

#ifndef __CUDACC__
#define EA_USERS_BEGIN
#define EA_USERS_END
#define EA_USERS(name) name
#else
#define EA_USERS_BEGIN                                                                             \
    namespace ea_c                                                                                 \
    {                                                                                              \
    namespace users                                                                                \
    {
#define EA_USERS_END                                                                               \
    }                                                                                              \
    }
#define EA_USERS(name) ea_c::users::name

/* C has no overloading: these take doubles, whatever they are given. */
namespace ea_c
{
#define EA_OF_ONE(name)                                                                            \
    EA_INLINE double name(double a)                                                                \
    {                                                                                              \
        return ::name(a);                                                                          \
    }
#define EA_OF_TWO(name)                                                                            \
    EA_INLINE double name(double a, double b)                                                      \
    {                                                                                              \
        return ::name(a, b);                                                                       \
    }
/* clang-format off */
EA_OF_ONE(sin) EA_OF_ONE(cos) EA_OF_ONE(tan) EA_OF_ONE(asin) EA_OF_ONE(acos) EA_OF_ONE(atan)
EA_OF_ONE(sinh) EA_OF_ONE(cosh) EA_OF_ONE(tanh) EA_OF_ONE(exp) EA_OF_ONE(exp2) EA_OF_ONE(expm1)
EA_OF_ONE(log) EA_OF_ONE(log2) EA_OF_ONE(log10) EA_OF_ONE(log1p) EA_OF_ONE(sqrt) EA_OF_ONE(cbrt)
EA_OF_ONE(fabs) EA_OF_ONE(floor) EA_OF_ONE(ceil) EA_OF_ONE(round) EA_OF_ONE(trunc) EA_OF_ONE(erf)
EA_OF_TWO(pow) EA_OF_TWO(atan2) EA_OF_TWO(fmod) EA_OF_TWO(fmin) EA_OF_TWO(fmax) EA_OF_TWO(hypot)
EA_OF_TWO(copysign)
EA_INLINE int abs(int a) { return a < 0 ? -a : a; }
/* clang-format on */
typedef signed char int8_t;
typedef short int16_t;
typedef long long int64_t;
} // namespace ea_c

#define restrict __restrict__
#define register
#define _Bool bool
#ifndef NULL
#define NULL 0
#endif
#ifndef INFINITY
#define INFINITY EA_INFINITY
#define HUGE_VAL EA_INFINITY
#define NAN EA_NAN
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI (1 / M_PI)
#define M_2_PI (2 / M_PI)
#define M_2_SQRTPI 1.12837916709551257390
#define M_LOG2E (1 / M_LN2)
#define M_LOG10E (1 / M_LN10)
#define M_E 2.71828182845904523536
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 (M_SQRT2 / 2)
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#endif
#ifndef DBL_MAX
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#endif
#ifndef INT_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#endif
#endif

#endif
