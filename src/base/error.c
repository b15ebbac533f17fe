#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void ea_error_set(ea_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

ea_status ea_name_failure(const char *name, ea_status status, ea_error *err)
{
    if (status == EA_OK || status == EA_INTERRUPTED)
        return status;
    ea_error cause = *err;
    return ea_fail(err, status, "%s: %s", name, cause.message);
}
