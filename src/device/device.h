/* A place to compute, the CPU or one CUDA card, and its memory. */
#ifndef EA_DEVICE_DEVICE_H
#define EA_DEVICE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/parallel.h"

typedef enum { EA_PORTABLE, EA_AVX2, EA_AVX512 } ea_simd;

/* Picks NAME_portable, NAME_avx2 or NAME_avx512. Only x86-64 has the last two. */
#ifdef __x86_64__
#define EA_FOR_SIMD(simd, name)                                                                    \
    ((simd) == EA_AVX512 ? name##_avx512 : (simd) == EA_AVX2 ? name##_avx2 : name##_portable)
#else
#define EA_FOR_SIMD(simd, name) ((void)(simd), name##_portable)
#endif

typedef struct ea_cuda ea_cuda;
typedef struct ea_cuda_algebra ea_cuda_algebra;
typedef struct ea_native ea_native;

/* Device memory. On a card, `at` is an address that only kernels may follow. All zero is empty. */
typedef struct {
    void *at;
    size_t bytes;
    bool pinned; /* it lies on the host, where a card reaches it slowly */
} ea_buffer;

typedef struct {
    int references;
    ea_cuda *cuda;      /* NULL for the CPU */
    ea_native *natives; /* what was compiled for the CPU */
    int threads;        /* for work on the host, on either kind of device */
    ea_simd simd;
    size_t used_bytes, limit_bytes;
    size_t pinned_bytes;
    bool was_full;      /* once it has been, buffers that do not fit go in pinned host memory */
    ea_buffer progress; /* of a replayed sequence */
    ea_buffer matrix_scratch, matrix_fault;
    ea_cuda_algebra *algebra; /* NULL until a card calls cuBLAS or cuSOLVER */
    ea_buffer faults;         /* what primitives found wrong with their data */
} ea_device;

typedef struct {
    int card; /* a CUDA device number, or -1 for the CPU */
    int threads;
    ea_simd simd;
    size_t limit_bytes;
} ea_device_options;

ea_simd ea_best_simd(void);
int ea_default_threads(void);

/* A card starts in the background. Its failure is reported by the first call that needs it. */
ea_status ea_device_new(const ea_device_options *options, ea_device **out, ea_error *err);
ea_device *ea_device_retain(ea_device *dev);
void ea_device_free(ea_device *dev); /* drops one reference */

/* Blocks until all queued work is done. */
ea_status ea_device_wait(ea_device *dev, ea_error *err);
ea_status ea_device_free_bytes(ea_device *dev, size_t *bytes, ea_error *err);

/* Makes the buffer at least this large. Growing loses its contents. `what` is for messages.
 * The first time that a card is full, this fails, so that the caller can collect garbage. */
ea_status ea_buffer_reserve(ea_device *dev, ea_buffer *buffer, size_t bytes, const char *what,
                            ea_error *err);
/* Reserves pinned host memory for a card. The host can use it too, after ea_device_wait. */
ea_status ea_buffer_pin(ea_device *dev, ea_buffer *buffer, size_t bytes, const char *what,
                        ea_error *err);
/* Reserves, then writes. */
ea_status ea_buffer_upload(ea_device *dev, ea_buffer *buffer, const void *from, size_t bytes,
                           const char *what, ea_error *err);
/* Like ea_buffer_upload, but takes `from` (of ea_alloc) over, even on failure. The CPU keeps it. */
ea_status ea_buffer_adopt(ea_device *dev, ea_buffer *buffer, void *from, size_t bytes,
                          const char *what, ea_error *err);
void ea_buffer_free(ea_device *dev, ea_buffer *buffer);

static inline void *ea_buffer_at(ea_buffer buffer, size_t offset)
{
    return (char *)buffer.at + offset;
}

/* A staging area is host memory for copies that are made again and again. A large one is pinned if
 * it can be, which makes those several times quicker. All zero is empty. */
typedef struct {
    void *at;
    size_t bytes;
    bool pinned;
} ea_staging;

/* Call before each use, since a write from it may still be under way. It may lose its contents. */
ea_status ea_staging_reserve(ea_device *dev, ea_staging *staging, size_t bytes, const char *what,
                             ea_error *err);
void ea_staging_free(ea_device *dev, ea_staging *staging);

/* These keep their order with launches. Other host memory is free for reuse on return. */
ea_status ea_device_write(ea_device *dev, void *d_to, const void *from, size_t bytes,
                          ea_error *err);
ea_status ea_device_read(ea_device *dev, void *to, const void *d_from, size_t bytes, ea_error *err);
ea_status ea_device_clear(ea_device *dev, void *d_at, size_t bytes, ea_error *err);

#endif
