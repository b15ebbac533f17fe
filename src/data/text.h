/* A text is a whole file as UTF-8, which is either copied to memory or mapped. */
#ifndef EA_DATA_TEXT_H
#define EA_DATA_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define EA_UTF8_MARK "\xef\xbb\xbf"

enum { EA_DOS_END_OF_FILE = 26 };

/* Once decoded, every line ends in '\n' alone, and a NUL follows, the only one. */
typedef struct {
    char *bytes; /* EA_TEXT_SPARE more can be read */
    size_t size;
    const char *encoding; /* what it was converted from, or NULL */
    size_t start;         /* past a byte order mark, which only a mapped text still has */
    size_t mapped_bytes;  /* 0 if it is a copy */
    uint64_t *stretches;  /* if it is mapped: the lines and the signs in each (see mapped.c) */
} ea_text;

enum { EA_TEXT_SPARE = 16 }; /* for the last line's end, and to read eight bytes at a time */

/* Call it on failure too. */
void ea_text_clear(ea_text *text);

/* Reads the bytes and unpacks gzip. "-" is standard input, and "bundled:PATH" an embedded file.
 * `name` is for messages. */
ea_status ea_text_read(const char *path, const char *name, int threads, ea_text *text,
                       ea_error *err);
ea_status ea_text_copy(const char *bytes, size_t size, ea_text *text, ea_error *err);

/* Decodes from `encoding`, which must outlive the text. NULL is UTF-8, UTF-16 or Windows-1252. */
ea_status ea_text_decode(ea_text *text, const char *name, const char *encoding, int threads,
                         ea_error *err);

size_t ea_count_lines(const char *at, const char *end);

/* The rest is in mapped.c, and also takes a text that is a copy. */

enum { EA_STRETCH_BYTES = 1 << 20 };

/* Maps a large file that needs no decoding, and leaves the text empty for any other. With
 * `together`, all ranks must call it, and each looks through its own share of the bytes. */
ea_status ea_text_map(const char *path, int threads, bool together, ea_text *text, ea_error *err);

/* These read only the two ends of a range. The sign is a quote, a comma or an opening brace. */
size_t ea_text_lines(const ea_text *text, const char *at, const char *end);
bool ea_text_has(const ea_text *text, const char *at, const char *end, char sign);

/* Gives back the memory of the stretches from that of `at` to the one before that of `end`. They
 * can still be read. So a reader that reports each of its steps holds about one stretch. */
void ea_text_release(const ea_text *text, const char *at, const char *end);

#endif
