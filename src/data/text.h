/* A whole text file in memory. */
#ifndef EA_DATA_TEXT_H
#define EA_DATA_TEXT_H

#include "base/error.h"

/* The last line ends in '\n' like the others, and a NUL follows, the only one. */
typedef struct {
    char *memory; /* for free() */
    const char *begin, *end;
} ea_text;

/* Unpacks gzip and skips a UTF-8 byte order mark. "bundled:PATH" is an embedded file.
 * Free `memory` on failure too. */
ea_status ea_text_read(const char *path, ea_text *text, ea_error *err);

#endif
