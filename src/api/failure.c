/* A context's last failure, and what kind it is. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/private.h"

void ea_set_failure(gpuea_context *context, gpuea_error_type kind, const char *message)
{
    free(context->error);
    context->error = strdup(message);
    context->error_kind = context->error ? kind : GPUEA_MEMORY_ERROR;
}

/* The last two are LuaJIT's own words. */
static bool is_about_memory(const char *message)
{
    return strstr(message, "out of host memory") || strstr(message, "out of device memory") ||
           strstr(message, "not enough memory") || strstr(message, "table overflow");
}

/* Lua's `io` and our C both end a message with the system's reason. */
static bool has_system_reason(const char *message)
{
    const char *colon = strrchr(message, ':');
    for (int number = 1; colon && colon[1] && number <= EHWPOISON; number++)
        if (!strcmp(colon + 2, strerror(number)))
            return true;
    return false;
}

static gpuea_error_type kind_of(const ea_context *engine, const char *message)
{
    ea_status cause = strstr(message, engine->cause.message) ? engine->cause_kind : EA_OK;
    if (cause == EA_WRONG_TYPE)
        return GPUEA_TYPE_ERROR;
    if (cause == EA_DEVICE)
        return GPUEA_DEVICE_ERROR;
    if (cause == EA_NOMEM || is_about_memory(message))
        return GPUEA_MEMORY_ERROR;
    if (cause == EA_FILE || has_system_reason(message))
        return GPUEA_FILE_ERROR;
    return cause == EA_OTHER || engine->interrupted ? GPUEA_OTHER_ERROR : GPUEA_VALUE_ERROR;
}

/* The length of a line of the library's own at the start, which means nothing to its users. */
static int place_length(const char *message)
{
    int length = 0;
    sscanf(message, "lua/gpuea/%*[^:]:%*[0-9]: %n", &length);
    return length;
}

void ea_keep_failure(gpuea_context *context, const char *message)
{
    if (!message) {
        ea_set_failure(context, GPUEA_OTHER_ERROR, "an error with no message");
        return;
    }
    int place = place_length(message);
    gpuea_error_type kind = kind_of(&context->engine, message);
    bool unforeseen = place && kind == GPUEA_VALUE_ERROR;
    ea_set_failure(context, unforeseen ? GPUEA_OTHER_ERROR : kind, message + place);
}

const char *gpuea_error(const gpuea_context *context)
{
    return !context->error_kind ? "" : context->error ? context->error : "out of memory";
}

gpuea_error_type gpuea_error_kind(const gpuea_context *context)
{
    return context->error_kind;
}
