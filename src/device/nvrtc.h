/* NVRTC, CUDA's run-time compiler, found by dlopen. */
#ifndef EA_DEVICE_NVRTC_H
#define EA_DEVICE_NVRTC_H

#include <stddef.h>

#include "base/error.h"
#include "device/source.h"

typedef struct {
    void *library; /* stays loaded for good */
    int major, minor;
} ea_nvrtc;

/* Compiled code. The bytes are for free(). */
typedef struct {
    char *bytes;
    size_t size;
} ea_image;

/* Whether the library is in a usual place. Loading it would add half to a short run. */
bool ea_nvrtc_in_sight(void);
/* Fails with advice on how to install it. $GPUEA_NVRTC, if set, is the only library tried. */
ea_status ea_nvrtc_open(ea_nvrtc *nvrtc, ea_error *err);

/* Builds for a compute capability (90 for 9.0), through the kernel cache. */
ea_status ea_nvrtc_build(const ea_nvrtc *nvrtc, const ea_source *source, int capability,
                         ea_image *image, ea_error *err);

#endif
