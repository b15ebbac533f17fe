#include "device/cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/replace.h"

enum { PATH_BYTES = 4096, MAX_ENTRY_BYTES = 1 << 28 };

/* An entry is this header, then the bytes. */
typedef struct {
    ea_cache_key key;
    uint64_t size, checksum;
} header;

ea_cache_key ea_cache_key_add(ea_cache_key key, const char *text)
{
    do { /* the closing NUL counts, so that where one text ends matters */
        key.a = (key.a + (unsigned char)*text + 1) * 0x9e3779b97f4a7c15u;
        key.a ^= key.a >> 29;
        key.b = (key.b ^ key.a) * 0xd6e8feb86659fd93u + (key.b >> 32);
    } while (*text++);
    return key;
}

static bool entry_path(ea_cache_key key, char path[PATH_BYTES])
{
    const char *root = getenv("XDG_CACHE_HOME"), *folder = "";
    if (!root || *root != '/') {
        root = getenv("HOME");
        folder = "/.cache";
    }
    return root && snprintf(path, PATH_BYTES, "%s%s/gpuea/%016" PRIx64 "%016" PRIx64 ".kernel",
                            root, folder, key.a, key.b) < PATH_BYTES;
}

static uint64_t checksum(const char *bytes, size_t size)
{
    return crc32_z(0, (const unsigned char *)bytes, size);
}

static char *read_entry(FILE *file, ea_cache_key key, size_t *size)
{
    header h;
    if (fread(&h, sizeof h, 1, file) != 1 || h.key.a != key.a || h.key.b != key.b || !h.size ||
        h.size > MAX_ENTRY_BYTES)
        return NULL;
    char *bytes = malloc(h.size);
    if (bytes && fread(bytes, h.size, 1, file) == 1 && checksum(bytes, h.size) == h.checksum) {
        *size = h.size;
        return bytes;
    }
    free(bytes);
    return NULL;
}

bool ea_cache_read(ea_cache_key key, char **bytes, size_t *size)
{
    char path[PATH_BYTES];
    FILE *file = entry_path(key, path) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    *bytes = read_entry(file, key, size);
    fclose(file);
    return *bytes != NULL;
}

void ea_cache_write(ea_cache_key key, const char *bytes, size_t size)
{
    char path[PATH_BYTES];
    header h = {key, size, checksum(bytes, size)};
    char *entry = entry_path(key, path) ? malloc(sizeof h + size) : NULL;
    if (!entry)
        return;
    memcpy(entry, &h, sizeof h);
    memcpy(entry + sizeof h, bytes, size);
    ea_make_parents(path);
    ea_error ignored; /* it only means compiling again */
    ea_replace_file(path, entry, sizeof h + size, &ignored);
    free(entry);
}
