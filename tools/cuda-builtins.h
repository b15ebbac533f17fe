/* What NVRTC declares by itself, so that clang-tidy can read the kernels with no CUDA Toolkit.
 * Add a built-in here when a kernel first uses it. */
#pragma clang system_header

#define __CUDACC__
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __forceinline__ inline
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))

typedef __SIZE_TYPE__ size_t;

struct uint3 {
    unsigned x, y, z;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
struct alignas(16) ulonglong2 {
    unsigned long long x, y;
};
struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) float4 {
    float x, y, z, w;
};
struct alignas(16) double2 {
    double x, y;
};
extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

__device__ void __syncwarp(unsigned mask = ~0u);
__device__ int __syncthreads_or(int predicate);
__device__ int __all_sync(unsigned mask, int predicate);
__device__ int __any_sync(unsigned mask, int predicate);
__device__ unsigned __ballot_sync(unsigned mask, int predicate);
__device__ unsigned __reduce_add_sync(unsigned mask, unsigned value);
__device__ unsigned __reduce_min_sync(unsigned mask, unsigned value);
template <class T> __device__ T __shfl_sync(unsigned mask, T value, unsigned lane, int width = 32);
template <class T> __device__ T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32);
template <class T> __device__ T __shfl_xor_sync(unsigned mask, T value, unsigned x, int width = 32);

template <class T, class U> __device__ T atomicAdd(T *to, U value);
template <class T> __device__ T atomicAnd(T *to, T value);
template <class T> __device__ T atomicMax(T *to, T value);
template <class T> __device__ T atomicOr(T *to, T value);
template <class T> __device__ T __ldg(const T *from);
template <class T> __device__ T __ldcg(const T *from);
__device__ void *memcpy(void *to, const void *from, size_t bytes);
template <class T, class U> __device__ auto min(T a, U b) -> decltype(a + b);
template <class T, class U> __device__ auto max(T a, U b) -> decltype(a + b);

__device__ int __ffs(unsigned word);
__device__ int __ffsll(unsigned long long word);
__device__ int __popc(unsigned word);
__device__ double __longlong_as_double(long long bits);

__device__ float __logf(float), __expf(float), __cosf(float), __fdividef(float, float);
#define EA_OF_ONE(name)                                                                            \
    __device__ double name(double);                                                                \
    __device__ float name##f(float);
#define EA_OF_TWO(name)                                                                            \
    __device__ double name(double, double);                                                        \
    __device__ float name##f(float, float);
/* clang-format off */
EA_OF_ONE(sin) EA_OF_ONE(cos) EA_OF_ONE(exp) EA_OF_ONE(exp2) EA_OF_ONE(log) EA_OF_ONE(sqrt) EA_OF_ONE(rsqrt)
EA_OF_ONE(sinpi) EA_OF_ONE(cospi) EA_OF_ONE(tanh) EA_OF_ONE(asin) EA_OF_ONE(atan) EA_OF_TWO(copysign)
EA_OF_ONE(fabs) EA_OF_ONE(floor) EA_OF_TWO(fmin) EA_OF_TWO(fmax) EA_OF_TWO(pow)
    /* clang-format on */
    __device__ double ldexp(double, int),
    frexp(double, int *), __dmul_rn(double, double);
__device__ float frexpf(float, int *), __fmul_rn(float, float);
