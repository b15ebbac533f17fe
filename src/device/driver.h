/* The calls of the CUDA driver that we use, found by dlopen. They are declared here, so that the
 * build needs no CUDA Toolkit. Handles and device addresses are all pointer-sized. */
#ifndef EA_DEVICE_DRIVER_H
#define EA_DEVICE_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { EA_CU_OUT_OF_MEMORY = 2, EA_CU_NO_DEVICE = 100, EA_CU_TIMED_OUT = 702 };

enum { EA_CU_STREAM_NON_BLOCKING = 1, EA_CU_HEAP_BYTES = 2 };

enum {
    EA_CU_MULTIPROCESSORS = 16,
    EA_CU_WATCHDOG = 17,
    EA_CU_CAPABILITY_MAJOR = 75,
    EA_CU_CAPABILITY_MINOR = 76,
    EA_CU_FP64_RATIO = 87,
    EA_CU_BLOCK_SHARED_BYTES = 97,
};

/* Attributes of a kernel. */
enum { EA_CU_STATIC_SHARED_BYTES = 1, EA_CU_MAX_SHARED_BYTES = 8, EA_CU_SHARED_PERCENT = 9 };

enum { EA_CU_EARLY_LAUNCH = 6, EA_CU_CAPTURE_RELAXED = 2 };

typedef struct {
    int id;
    _Alignas(8) int value[16];
} ea_cu_attribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    ea_cu_attribute *attributes;
    unsigned attribute_count;
} ea_cu_launch;

enum { EA_CU_HOST = 1, EA_CU_DEVICE = 2, EA_CU_MAPPED = 2, EA_CU_NO_TIMING = 2 };

/* One end of a copy of rows. */
typedef struct {
    size_t x, y;
    int kind;
    const void *host, *device, *array;
    size_t pitch;
} ea_cu_side;

typedef struct {
    ea_cu_side from, to;
    size_t width, height;
} ea_cu_copy;

/* X(field, symbol, parameters) */
#define EA_DRIVER_CALLS(X)                                                                         \
    X(init, "cuInit", (unsigned))                                                                  \
    X(get_version, "cuDriverGetVersion", (int *))                                                  \
    X(error_string, "cuGetErrorString", (int, const char **))                                      \
    X(device_count, "cuDeviceGetCount", (int *))                                                   \
    X(device_get, "cuDeviceGet", (int *, int))                                                     \
    X(device_name, "cuDeviceGetName", (char *, int, int))                                          \
    X(device_memory, "cuDeviceTotalMem_v2", (size_t *, int))                                       \
    X(device_attribute, "cuDeviceGetAttribute", (int *, int, int))                                 \
    X(context_retain, "cuDevicePrimaryCtxRetain", (void **, int))                                  \
    X(context_release, "cuDevicePrimaryCtxRelease_v2", (int))                                      \
    X(context_set, "cuCtxSetCurrent", (void *))                                                    \
    X(context_limit, "cuCtxSetLimit", (int, size_t))                                               \
    X(stream_create, "cuStreamCreate", (void **, unsigned))                                        \
    X(stream_destroy, "cuStreamDestroy_v2", (void *))                                              \
    X(stream_wait, "cuStreamSynchronize", (void *))                                                \
    X(capture_begin, "cuStreamBeginCapture_v2", (void *, int))                                     \
    X(capture_end, "cuStreamEndCapture", (void *, void **))                                        \
    X(graph_instantiate, "cuGraphInstantiateWithFlags", (void **, void *, unsigned long long))     \
    X(graph_launch, "cuGraphLaunch", (void *, void *))                                             \
    X(graph_destroy, "cuGraphDestroy", (void *))                                                   \
    X(graph_instance_destroy, "cuGraphExecDestroy", (void *))                                      \
    X(memory_info, "cuMemGetInfo_v2", (size_t *, size_t *))                                        \
    X(alloc, "cuMemAlloc_v2", (void **, size_t))                                                   \
    X(release, "cuMemFree_v2", (void *))                                                           \
    X(write, "cuMemcpyHtoDAsync_v2", (void *, const void *, size_t, void *))                       \
    X(read, "cuMemcpyDtoHAsync_v2", (void *, const void *, size_t, void *))                        \
    X(copy, "cuMemcpyAsync", (void *, const void *, size_t, void *))                               \
    X(copy_rows, "cuMemcpy2DAsync_v2", (const ea_cu_copy *, void *))                               \
    X(alloc_pinned, "cuMemHostAlloc", (void **, size_t, unsigned))                                 \
    X(release_pinned, "cuMemFreeHost", (void *))                                                   \
    X(event_create, "cuEventCreate", (void **, unsigned))                                          \
    X(event_destroy, "cuEventDestroy_v2", (void *))                                                \
    X(event_record, "cuEventRecord", (void *, void *))                                             \
    X(event_await, "cuStreamWaitEvent", (void *, void *, unsigned))                                \
    X(fill, "cuMemsetD8Async", (void *, unsigned char, size_t, void *))                            \
    X(module_load, "cuModuleLoadData", (void **, const void *))                                    \
    X(module_unload, "cuModuleUnload", (void *))                                                   \
    X(module_function, "cuModuleGetFunction", (void **, void *, const char *))                     \
    X(function_get, "cuFuncGetAttribute", (int *, int, void *))                                    \
    X(function_set, "cuFuncSetAttribute", (void *, int, int))                                      \
    X(occupancy, "cuOccupancyMaxActiveBlocksPerMultiprocessor", (int *, void *, int, size_t))      \
    X(launch_together, "cuLaunchCooperativeKernel",                                                \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,       \
       void **))                                                                                   \
    X(launch, "cuLaunchKernel",                                                                    \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,       \
       void **, void **))

#define EA_DECLARE_CALL(field, symbol, parameters) int(*field) parameters;

typedef struct {
    EA_DRIVER_CALLS(EA_DECLARE_CALL)
    int (*launch_with)(const ea_cu_launch *, void *, void **, void **); /* NULL before CUDA 11.8 */
    int version; /* of CUDA: 12030 for 12.3, or 0 if it does not say */
} ea_driver;

typedef struct {
    char name[128];
    size_t memory_bytes;
    int handle;
    int capability; /* 90 for 9.0 */
    int multiprocessors;
    int shared_bytes; /* the most that one block can have */
    int watchdog;     /* if not 0, a launch is ended after a few seconds, as for a display */
    int fp64_ratio;   /* how many times quicker fp32 is */
} ea_card;

/* Finds the calls. Quick, and starts nothing. The library stays loaded for good. */
ea_status ea_driver_open(ea_driver *driver, ea_error *err);
/* Starts the driver, which takes a good part of a second. Having no card is an error. */
ea_status ea_driver_start(const ea_driver *driver, int *card_count, ea_error *err);
ea_status ea_driver_describe(const ea_driver *driver, int number, ea_card *card, ea_error *err);
/* Launches are sized for an H100. On a slower card with a watchdog, they must be this many times
 * shorter. Otherwise it is 1. */
double ea_card_slowness(const ea_card *card, bool fp64);
/* Turns the result of a call into a status. */
ea_status ea_driver_check(const ea_driver *driver, int result, const char *doing, ea_error *err);

#endif
