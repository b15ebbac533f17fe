/* NVRTC, CUDA's run-time compiler, found by dlopen. */
#ifndef EA_DEVICE_NVRTC_H
#define EA_DEVICE_NVRTC_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "device/source.h"

/* Whether the library is in a usual place. Loading it would add half to a short run. */
bool ea_nvrtc_in_sight(void);

typedef struct {
    void *library; /* stays loaded for good */
    int major, minor;
} ea_nvrtc;

/* Compiled code. The caller frees the bytes. */
typedef struct {
    char *bytes;
    size_t size;
} ea_image;

/* Opens one whose code a driver of this version (see ea_driver) can load, or any if that is 0.
 * Fails with advice on what to install. */
ea_status ea_nvrtc_open_for(int driver_version, ea_nvrtc *nvrtc, ea_error *err);
/* Opens one that suits the installed driver, or any if there is no driver. */
ea_status ea_nvrtc_open(ea_nvrtc *nvrtc, ea_error *err);

/* The compute capability (90 for 9.0) to build for: the card's own, or for a card that NVRTC does
 * not know, the nearest before it. Fails for a card that is too old. */
ea_status ea_nvrtc_target(const ea_nvrtc *nvrtc, int capability, int *target, ea_error *err);

/* Builds for a card, through the kernel cache. One that NVRTC does not know gets PTX, which its
 * driver compiles further. */
ea_status ea_nvrtc_build(const ea_nvrtc *nvrtc, const ea_source *source, int capability,
                         ea_image *image, ea_error *err);

#endif
