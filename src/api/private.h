/* What the command line needs of a context beyond the public interface. It is not installed. */
#ifndef EA_API_PRIVATE_H
#define EA_API_PRIVATE_H

#include "api/gpuea.h"
#include "bind/bind.h"

ea_context *ea_engine_of(gpuea_context *context);

/* Calls `work` with `data` as its argument, as lua_cpcall does, with the context as this thread's
 * current one. If it raises an error, the result is false and gpuea_error has the message. */
bool ea_call_protected(gpuea_context *context, lua_CFunction work, void *data);

#endif
