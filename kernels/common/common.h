/* The headers in kernels/ compile both as C and as CUDA, for which NVRTC has no system headers. */
#ifndef EA_KERNELS_COMMON_H
#define EA_KERNELS_COMMON_H

#ifdef __CUDACC__
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#define EA_INLINE static __device__ __forceinline__
#define EA_INFINITY __longlong_as_double(0x7ff0000000000000LL)
#define EA_UNROLL _Pragma("unroll")
#define EA_ROLLED _Pragma("unroll 1")
#define ea_popcount __popc
#define ea_lowest_bit(word) (__ffs(word) - 1)
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define EA_INLINE static inline __attribute__((always_inline))
#define EA_INFINITY __builtin_inf()
#define EA_UNROLL _Pragma("GCC unroll 16")
#define EA_ROLLED _Pragma("GCC unroll 1")
#define EA_VECTORISE _Pragma("GCC unroll 1") /* unrolled first, GCC would leave it scalar */
#define ea_popcount __builtin_popcount
#define ea_lowest_bit __builtin_ctz
#endif

#define EA_ALIGNED __attribute__((aligned(16))) /* lets a card move it in 16-byte pieces */

#endif
