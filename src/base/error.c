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
