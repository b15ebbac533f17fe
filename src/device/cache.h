/* Compiled kernels on disk, under $XDG_CACHE_HOME/gpuea. Several processes may share it. A
 * damaged, missing or unwritable cache is never an error. */
#ifndef EA_DEVICE_CACHE_H
#define EA_DEVICE_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t a, b;
} ea_cache_key;

/* Folds a text into a key. Start from all zero. */
ea_cache_key ea_cache_key_add(ea_cache_key key, const char *text);

/* On success the caller frees *bytes. */
bool ea_cache_read(ea_cache_key key, char **bytes, size_t *size);
void ea_cache_write(ea_cache_key key, const char *bytes, size_t size);

#endif
