#include "device/device.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/cgroup.h"
#include "base/memory.h"
#include "device/cuda.h"
#include "device/cuda_algebra.h"
#include "device/native.h"

enum {
    MIN_PINNED_BYTES = 1 << 19, /* the driver copies fewer about as quickly from anywhere */
    STAGING_SPARE = 32          /* a share to spare, so that slight growth does not pin anew */
};

ea_simd ea_best_simd(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return EA_PORTABLE;
    bool wide = __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("avx512vl") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return wide ? EA_AVX512 : EA_AVX2;
#else
    return EA_PORTABLE;
#endif
}

int ea_default_threads(void)
{
    /* OpenMP counts the cores that we may run on, but knows no quota of time on them. */
    double quota = getenv("OMP_NUM_THREADS") ? INFINITY : fmax(ceil(ea_cgroup_own().cores), 1);
    return (int)fmin(fmin(omp_get_max_threads(), quota), EA_MAX_THREADS);
}

ea_status ea_device_new(const ea_device_options *options, ea_device **out, ea_error *err)
{
    if (options->simd > ea_best_simd())
        return ea_fail(err, EA_DEVICE, "this processor lacks the instruction set asked for");
    ea_device *dev = calloc(1, sizeof *dev);
    if (!dev)
        return ea_no_memory(err, "a device");
    *dev = (ea_device){.references = 1,
                       .threads = options->threads,
                       .simd = options->simd,
                       .limit_bytes = options->limit_bytes};
    if (options->card >= 0)
        EA_TRY_OR(ea_cuda_new(options->card, &dev->cuda, err), free(dev));
    else
        dev->limit_bytes = ea_min(dev->limit_bytes, ea_physical_memory());
    *out = dev;
    return EA_OK;
}

ea_device *ea_device_retain(ea_device *dev)
{
    dev->references++;
    return dev;
}

void ea_device_free(ea_device *dev)
{
    if (!dev || --dev->references)
        return;
    ea_buffer_free(dev, &dev->progress);
    ea_buffer_free(dev, &dev->faults);
    ea_buffer_free(dev, &dev->matrix_scratch);
    ea_buffer_free(dev, &dev->matrix_fault);
    ea_cuda_algebra_free(dev);
    ea_cuda_free(dev->cuda);
    ea_native_unload(dev);
    free(dev);
}

ea_status ea_device_wait(ea_device *dev, ea_error *err)
{
    return dev->cuda ? ea_cuda_wait(dev->cuda, err) : EA_OK;
}

ea_status ea_device_free_bytes(ea_device *dev, size_t *bytes, ea_error *err)
{
    size_t on_card = SIZE_MAX;
    if (dev->cuda)
        EA_TRY(ea_cuda_free_bytes(dev->cuda, &on_card, err));
    *bytes = ea_min(on_card, dev->limit_bytes - dev->used_bytes);
    return EA_OK;
}

static ea_status no_room(ea_device *dev, size_t bytes, const char *what, ea_error *err)
{
    size_t left;
    EA_TRY(ea_device_free_bytes(dev, &left, err));
    return ea_fail(err, EA_NOMEM, "out of %s memory for %s: %.1f MB needed, %.1f MB free",
                   dev->cuda ? "device" : "host", what, (double)bytes / 1e6, (double)left / 1e6);
}

static void account(ea_device *dev, ea_buffer *buffer, void *at, size_t bytes)
{
    *buffer = (ea_buffer){at, bytes, false};
    dev->used_bytes += bytes;
}

ea_status ea_buffer_pin(ea_device *dev, ea_buffer *buffer, size_t bytes, const char *what,
                        ea_error *err)
{
    if (buffer->pinned && buffer->bytes >= bytes)
        return EA_OK;
    ea_buffer_free(dev, buffer);
    bytes = ea_max(bytes, 1);
    void *at = NULL;
    if (ea_plus(dev->pinned_bytes, bytes) <=
        ea_physical_memory() / 2) /* it cannot be swapped out */
        EA_TRY(ea_cuda_alloc(dev->cuda, bytes, true, &at, err));
    if (!at)
        return no_room(dev, bytes, what, err);
    *buffer = (ea_buffer){at, bytes, true};
    dev->pinned_bytes += bytes;
    return EA_OK;
}

ea_status ea_buffer_reserve(ea_device *dev, ea_buffer *buffer, size_t bytes, const char *what,
                            ea_error *err)
{
    if (buffer->at && buffer->bytes >= bytes)
        return EA_OK;
    ea_buffer_free(dev, buffer);
    bytes = ea_max(bytes, 1);
    void *at = NULL;
    bool allowed = bytes <= dev->limit_bytes - dev->used_bytes, was_full = dev->was_full;
    if (allowed && dev->cuda)
        EA_TRY(ea_cuda_alloc(dev->cuda, bytes, false, &at, err));
    else if (allowed)
        at = ea_alloc(bytes, 1);
    if (at) {
        account(dev, buffer, at, bytes);
        return EA_OK;
    }
    dev->was_full = dev->cuda;
    return was_full ? ea_buffer_pin(dev, buffer, bytes, what, err) : no_room(dev, bytes, what, err);
}

ea_status ea_buffer_upload(ea_device *dev, ea_buffer *buffer, const void *from, size_t bytes,
                           const char *what, ea_error *err)
{
    EA_TRY(ea_buffer_reserve(dev, buffer, bytes, what, err));
    return ea_device_write(dev, buffer->at, from, bytes, err);
}

ea_status ea_buffer_adopt(ea_device *dev, ea_buffer *buffer, void *from, size_t bytes,
                          const char *what, ea_error *err)
{
    ea_buffer_free(dev, buffer);
    if (!dev->cuda && bytes <= dev->limit_bytes - dev->used_bytes) {
        account(dev, buffer, from, bytes);
        return EA_OK;
    }
    ea_status status = ea_buffer_upload(dev, buffer, from, bytes, what, err);
    free(from);
    return status;
}

void ea_buffer_free(ea_device *dev, ea_buffer *buffer)
{
    if (!buffer->at)
        return;
    if (dev->cuda)
        ea_cuda_release(dev->cuda, buffer->at, buffer->pinned);
    else
        free(buffer->at);
    *(buffer->pinned ? &dev->pinned_bytes : &dev->used_bytes) -= buffer->bytes;
    *buffer = (ea_buffer){0};
}

ea_status ea_staging_reserve(ea_device *dev, ea_staging *staging, size_t bytes, const char *what,
                             ea_error *err)
{
    if (staging->at && staging->bytes >= bytes)
        return staging->pinned ? ea_cuda_wait(dev->cuda, err) : EA_OK;
    ea_staging_free(dev, staging);
    bytes = ea_plus(bytes, bytes / STAGING_SPARE);
    void *pinned = dev->cuda && bytes >= MIN_PINNED_BYTES ? ea_cuda_stage(dev->cuda, bytes) : NULL;
    *staging = (ea_staging){pinned ? pinned : ea_alloc(bytes, 1), bytes, pinned != NULL};
    return staging->at ? EA_OK : ea_no_memory(err, what);
}

void ea_staging_free(ea_device *dev, ea_staging *staging)
{
    if (staging->pinned)
        ea_cuda_release(dev->cuda, staging->at, true);
    else
        free(staging->at);
    *staging = (ea_staging){0};
}

ea_status ea_device_write(ea_device *dev, void *d_to, const void *from, size_t bytes, ea_error *err)
{
    if (bytes && dev->cuda)
        return ea_cuda_write(dev->cuda, d_to, from, bytes, err);
    if (bytes)
        memcpy(d_to, from, bytes);
    return EA_OK;
}

ea_status ea_device_read(ea_device *dev, void *to, const void *d_from, size_t bytes, ea_error *err)
{
    if (bytes && dev->cuda)
        return ea_cuda_read(dev->cuda, to, d_from, bytes, err);
    if (bytes)
        memcpy(to, d_from, bytes);
    return EA_OK;
}

ea_status ea_device_clear(ea_device *dev, void *d_at, size_t bytes, ea_error *err)
{
    if (bytes && dev->cuda)
        return ea_cuda_clear(dev->cuda, d_at, bytes, err);
    if (bytes)
        memset(d_at, 0, bytes);
    return EA_OK;
}
