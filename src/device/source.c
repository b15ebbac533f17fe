#include "device/source.h"

#include <assert.h>
#include <string.h>

#include "base/embedded.h"

#define FOLDER "kernels/"

static void add(ea_source_files *files, const char *name, const char *text)
{
    assert(files->count < EA_MAX_SOURCE_FILES);
    files->names[files->count] = name;
    files->texts[files->count++] = text ? text : "";
}

ea_status ea_source_gather(const ea_source *source, ea_source_files *files, ea_error *err)
{
    *files = (ea_source_files){.names = {source->file}, .count = 1};
    add(files, "settings.h", source->settings);
    add(files, "generated.h", source->generated);
    for (const ea_embedded *file = ea_embedded_files; file->path; file++) {
        if (strncmp(file->path, FOLDER, strlen(FOLDER)) != 0)
            continue;
        const char *name = strrchr(file->path, '/') + 1;
        if (!strcmp(name, source->file))
            files->texts[0] = file->text;
        else if (strstr(name, ".h"))
            add(files, name, file->text);
    }
    if (!files->texts[0])
        return ea_fail(err, EA_INVALID, "there is no kernel file %s", source->file);
    return EA_OK;
}

ea_cache_key ea_source_key(const ea_source_files *files)
{
    ea_cache_key key = {0};
    for (int i = 0; i < files->count; i++)
        key = ea_cache_key_add(key, files->texts[i]);
    return key;
}

ea_cache_key ea_source_identity(const ea_source *source)
{
    ea_cache_key key = ea_cache_key_add((ea_cache_key){source->rounding, 0}, source->file);
    key = ea_cache_key_add(key, source->settings ? source->settings : "");
    return ea_cache_key_add(key, source->generated ? source->generated : "");
}

const char *ea_first_error(char *log)
{
    char *start = strstr(log, "undefined reference");
    start = start ? start : strstr(log, "error");
    if (!start)
        return log;
    start[strcspn(start, "\n")] = '\0';
    while (start > log && start[-1] != '\n')
        start--;
    return start;
}
