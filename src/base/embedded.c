#include "base/embedded.h"

#include <string.h>

const ea_embedded *ea_embedded_find(const char *path)
{
    for (const ea_embedded *file = ea_embedded_files; file->path; file++)
        if (!strcmp(file->path, path))
            return file;
    return NULL;
}
