/* What to compile at run time, for a card or for the CPU. */
#ifndef EA_DEVICE_SOURCE_H
#define EA_DEVICE_SOURCE_H

#include "base/error.h"
#include "device/cache.h"

enum { EA_MAX_SOURCE_FILES = 96 };

typedef enum {
    EA_EXACT, /* each operation is rounded, so results equal the CPU's */
    EA_FUSED, /* a multiplication and an addition may be rounded once */
    EA_FAST   /* and a card approximates divisions, roots and the like */
} ea_rounding;

/* A file of kernels/, by its bare name. It may include the headers there, and two more that
 * specialise it. */
typedef struct {
    const char *file;      /* "count_index.cu" */
    const char *settings;  /* the text of "settings.h", or NULL */
    const char *generated; /* the text of "generated.h", or NULL */
    ea_rounding rounding;
} ea_source;

/* The file itself, then every header. */
typedef struct {
    const char *names[EA_MAX_SOURCE_FILES], *texts[EA_MAX_SOURCE_FILES];
    int count;
} ea_source_files;

ea_status ea_source_gather(const ea_source *source, ea_source_files *files, ea_error *err);
ea_cache_key ea_source_key(const ea_source_files *files);

/* Cuts a compiler's log down to its first line that speaks of an error. */
const char *ea_first_error(char *log);

/* Tells sources apart within one process, where the embedded files cannot change. */
ea_cache_key ea_source_identity(const ea_source *source);

#endif
