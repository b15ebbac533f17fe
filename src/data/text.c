#include "data/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/context.h"
#include "base/embedded.h"
#include "base/memory.h"

#define BUNDLED "bundled:"

enum {
    STEP_BYTES = 32 << 20,
    PIECE_BYTES = 2 << 20, /* a huge page, which one thread is to touch first */
    FIRST_ROOM = 1 << 16,
    GZIP_ONLY = 16, /* for inflateInit2 */
    /* Deflate stops at 1,032 to 1. Tables, even of little but zeros, stay well under this. */
    BOMB_RATIO = 500,
    BOMB_BYTES = 64 << 20
};

void ea_text_clear(ea_text *text)
{
    if (text->mapped_bytes)
        munmap(text->bytes, text->mapped_bytes);
    else
        free(text->bytes);
    free(text->stretches);
    *text = (ea_text){0};
}

static ea_status make_room(ea_text *text, size_t *room, size_t wanted, ea_error *err)
{
    char *larger = NULL;
    if (!text->bytes)
        larger = ea_alloc(ea_plus(wanted, EA_TEXT_SPARE), 1);
    else if (wanted < ea_physical_memory())
        larger = realloc(text->bytes, wanted + EA_TEXT_SPARE);
    if (!larger)
        return ea_fail(err, EA_INVALID, "out of host memory for a file of %zu MB or more",
                       ea_max(text->size, text->bytes ? 0 : wanted) >> 20);
    text->bytes = larger;
    *room = wanted;
    return EA_OK;
}

static bool is_gzip(const void *bytes, size_t size)
{
    return size >= 2 && !memcmp(bytes, "\x1f\x8b", 2);
}

/* Two NULs in a row are in no text of 8 or 16 bits, so there is no need to read /dev/zero out. */
static bool is_hopeless(const ea_text *text)
{
    return text->size >= STEP_BYTES && !is_gzip(text->bytes, text->size) &&
           !memcmp(text->bytes + text->size - 8, "\0\0\0\0\0\0\0\0", 8);
}

/* Like read(), but threads share the copying from a regular file. */
static ssize_t read_together(int file, char *to, size_t size, int threads)
{
    off_t start = size > PIECE_BYTES && threads > 1 ? lseek(file, 0, SEEK_CUR) : -1;
    if (start < 0)
        return read(file, to, size);
    size_t got = size; /* up to the first piece that falls short */
#pragma omp parallel for copyin(ea_current) num_threads(threads) reduction(min : got)
    for (size_t first = 0; first < size; first += PIECE_BYTES) {
        size_t wanted = ea_min(size - first, PIECE_BYTES);
        ssize_t own = pread(file, to + first, wanted, start + (off_t)first);
        if (own < (ssize_t)wanted)
            got = ea_min(got, first + (own > 0 ? (size_t)own : 0));
    }
    if (!got)
        return read(file, to, size); /* for its errno */
    return lseek(file, start + (off_t)got, SEEK_SET) < 0 ? -1 : (ssize_t)got;
}

static ea_status read_all(int file, const char *name, int threads, ea_text *text, ea_error *err)
{
    struct stat about;
    size_t room = 0, size = fstat(file, &about) ? 0 : (size_t)about.st_size;
    EA_TRY(make_room(text, &room, size + FIRST_ROOM, err));
    while (!is_hopeless(text)) {
        ssize_t got = read_together(file, text->bytes + text->size,
                                    ea_min(room - text->size, STEP_BYTES), size ? threads : 1);
        EA_TRY(ea_poll_interrupt(err));
        if (got < 0 && errno != EINTR)
            return ea_fail(err, EA_INVALID, "%s: %s", name, strerror(errno));
        if (!got)
            break;
        text->size += got > 0 ? (size_t)got : 0;
        if (text->size == room)
            EA_TRY(make_room(text, &room, 2 * room, err));
    }
    return EA_OK;
}

static ea_status inflate_all(z_stream *stream, const ea_text *packed, const char *name,
                             ea_text *text, ea_error *err)
{
    size_t room = 0, used = 0;
    EA_TRY(make_room(text, &room, packed->size + FIRST_ROOM, err));
    for (;;) {
        if (text->size == room)
            EA_TRY(make_room(text, &room, 2 * room, err));
        stream->next_in = (Bytef *)packed->bytes + used;
        stream->avail_in = (uInt)ea_min(packed->size - used, STEP_BYTES);
        stream->next_out = (Bytef *)text->bytes + text->size;
        stream->avail_out = (uInt)ea_min(room - text->size, STEP_BYTES);
        int code = inflate(stream, Z_NO_FLUSH);
        used = (size_t)((char *)stream->next_in - packed->bytes);
        text->size = (size_t)((char *)stream->next_out - text->bytes);
        EA_TRY(ea_poll_interrupt(err));
        if (text->size > BOMB_BYTES && text->size / BOMB_RATIO > used)
            return ea_fail(err, EA_INVALID,
                           "%s: it unpacks to over %d times its size, like a gzip bomb: if it "
                           "is a table, unpack it first",
                           name, BOMB_RATIO);
        if (code == Z_STREAM_END) { /* zeros may pad a member, and cat may have added another */
            while (used < packed->size && !packed->bytes[used])
                used++;
            if (used == packed->size)
                return EA_OK;
            if (!is_gzip(packed->bytes + used, packed->size - used))
                return ea_fail(err, EA_INVALID,
                               "%s: the gzip data is damaged: what follows byte %zu is not gzip",
                               name, used);
            code = inflateReset(stream);
        }
        if (code != Z_OK)
            return ea_fail(err, EA_INVALID, "%s: the gzip data is %s", name,
                           code == Z_BUF_ERROR ? "cut short" : "damaged");
    }
}

static ea_status unpack(ea_text *text, const char *name, ea_error *err)
{
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_ONLY + MAX_WBITS) != Z_OK)
        return ea_no_memory(err, name);
    ea_text packed = *text;
    *text = (ea_text){0};
    ea_status status = inflate_all(&stream, &packed, name, text, err);
    inflateEnd(&stream);
    free(packed.bytes);
    return status;
}

ea_status ea_text_copy(const char *bytes, size_t size, ea_text *text, ea_error *err)
{
    size_t room;
    *text = (ea_text){0};
    EA_TRY(make_room(text, &room, size, err));
    memcpy(text->bytes, bytes, size);
    text->size = size;
    return EA_OK;
}

ea_status ea_text_read(const char *path, const char *name, int threads, ea_text *text,
                       ea_error *err)
{
    *text = (ea_text){0};
    const ea_embedded *bundled =
        strncmp(path, BUNDLED, strlen(BUNDLED)) ? NULL : ea_embedded_find(path + strlen(BUNDLED));
    if (bundled)
        return ea_text_copy(bundled->text, bundled->size, text, err);
    int file = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (file < 0)
        return ea_fail(err, EA_INVALID, "%s: %s", name, strerror(errno));
    ea_status status = read_all(file, name, threads, text, err);
    close(file);
    EA_TRY(status);
    return is_gzip(text->bytes, text->size) ? unpack(text, name, err) : EA_OK;
}

size_t ea_count_lines(const char *at, const char *end)
{
    size_t lines = 0;
    while (at < end) { /* in pieces whose count fits a byte, which the compiler makes vectors of */
        size_t piece = ea_min((size_t)(end - at), 240);
        unsigned char found = 0;
        for (size_t i = 0; i < piece; i++)
            found += at[i] == '\n';
        lines += found;
        at += piece;
    }
    return lines;
}
