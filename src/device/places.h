/* NVIDIA's libraries are looked for in the folders of the CUDA Toolkit, conda, pip and the system.
 */
#ifndef EA_DEVICE_PLACES_H
#define EA_DEVICE_PLACES_H

#include <stdbool.h>

enum { EA_OLDEST_CUDA = 12, EA_NEWEST_CUDA = 13 }; /* major versions */

typedef struct {
    const char *stem;     /* "libnvrtc" */
    const char *variable; /* if it is set, it names the only file to try, whatever its version */
    int versions_behind;  /* CUDA's major version, less the one in the file's name */
} ea_library_file;

/* Whether the library is in a usual place. This does not load it. */
bool ea_library_in_sight(ea_library_file file);
/* The first library for at most this major version of CUDA, or NULL. It stays loaded for good. */
void *ea_library_load(ea_library_file file, int newest);
/* A library that a build may carry in gpuea-libs/: that copy, or else the loader's, or NULL. */
void *ea_library_load_carried(const char *name);

#endif
