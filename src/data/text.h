/* A text is a whole file in memory, as UTF-8. */
#ifndef EA_DATA_TEXT_H
#define EA_DATA_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Once decoded, every line ends in '\n' alone, and a NUL follows, the only one. */
typedef struct {
    char *bytes; /* for free(), also on failure; EA_TEXT_SPARE more are allocated */
    size_t size;
    const char *encoding; /* what it was converted from, or NULL */
} ea_text;

enum { EA_TEXT_SPARE = 16 }; /* for the last line's end, and to read eight bytes at a time */

/* Reads the bytes and unpacks gzip. "-" is standard input, and "bundled:PATH" an embedded file.
 * `name` is for messages. */
ea_status ea_text_read(const char *path, const char *name, int threads, ea_text *text,
                       ea_error *err);
ea_status ea_text_copy(const char *bytes, size_t size, ea_text *text, ea_error *err);

/* Decodes from `encoding`, which must outlive the text. NULL is UTF-8, UTF-16 or Windows-1252. */
ea_status ea_text_decode(ea_text *text, const char *name, const char *encoding, int threads,
                         ea_error *err);

size_t ea_count_lines(const char *at, const char *end);

#endif
