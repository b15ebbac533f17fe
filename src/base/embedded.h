/* The files of lua/, scripts/, kernels/ and examples/ that are built into the binary. */
#ifndef EA_BASE_EMBEDDED_H
#define EA_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *path; /* from the project's root */
    const char *text; /* followed by a NUL */
    size_t size;
} ea_embedded;

extern const ea_embedded ea_embedded_files[]; /* ends with a NULL path */

const ea_embedded *ea_embedded_find(const char *path); /* NULL if there is none */

#endif
