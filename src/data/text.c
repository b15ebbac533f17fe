#include "data/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/embedded.h"
#include "base/interrupt.h"
#include "base/memory.h"

#define BUNDLED "bundled:"

enum { ENDING_BYTES = 2, STEP_BYTES = 16 << 20, SPARE_BYTES = 1 << 16 };

static ea_status read_failure(gzFile file, const char *path, ea_error *err)
{
    int code;
    gzerror(file, &code);
    if (code == Z_OK)
        return EA_OK;
    if (code == Z_ERRNO)
        return ea_fail(err, EA_INVALID, "%s: %s", path, strerror(errno));
    return ea_fail(err, EA_INVALID, "%s: the gzip data is %s", path,
                   code == Z_BUF_ERROR ? "cut short" : "damaged");
}

static ea_status read_all(gzFile file, const char *path, ea_text *text, size_t *size, ea_error *err)
{
    struct stat about;
    size_t room = (stat(path, &about) ? 0 : (size_t)about.st_size) + SPARE_BYTES;
    text->memory = ea_alloc(room + ENDING_BYTES, 1);
    if (!text->memory)
        return ea_no_memory(err, path);
    for (;;) {
        int got = gzread(file, text->memory + *size, (unsigned)ea_min(room - *size, STEP_BYTES));
        EA_TRY(ea_poll_interrupt(err));
        if (got <= 0)
            return read_failure(file, path, err);
        if (memchr(text->memory + *size, '\0', (size_t)got))
            return ea_fail(err, EA_INVALID, "%s: expected UTF-8 text, but found NUL bytes", path);
        *size += (size_t)got;
        if (*size < room)
            continue;
        room *= 2;
        char *larger = room < ea_physical_memory() ? realloc(text->memory, room + ENDING_BYTES) : 0;
        if (!larger)
            return ea_no_memory(err, path);
        text->memory = larger;
    }
}

static void end_lines(char *bytes, size_t *size)
{
    if (!memchr(bytes, '\n', *size)) /* old Macs, and Excel on new ones, end lines with '\r' */
        for (size_t i = 0; i < *size; i++)
            if (bytes[i] == '\r')
                bytes[i] = '\n';
    if (*size && bytes[*size - 1] != '\n')
        bytes[(*size)++] = '\n';
    bytes[*size] = '\0';
}

ea_status ea_text_read(const char *path, ea_text *text, ea_error *err)
{
    *text = (ea_text){0};
    const ea_embedded *bundled =
        strncmp(path, BUNDLED, strlen(BUNDLED)) ? NULL : ea_embedded_find(path + strlen(BUNDLED));
    if (bundled) {
        *text = (ea_text){NULL, bundled->text, bundled->text + bundled->size};
        return EA_OK;
    }
    gzFile file = gzopen(path, "rb");
    if (!file)
        return ea_fail(err, EA_INVALID, "%s: %s", path, strerror(errno));
    size_t size = 0;
    ea_status status = read_all(file, path, text, &size, err);
    gzclose(file);
    EA_TRY(status);
    end_lines(text->memory, &size);
    text->begin = text->memory + (strncmp(text->memory, "\xef\xbb\xbf", 3) ? 0 : 3);
    text->end = text->memory + size;
    return EA_OK;
}
