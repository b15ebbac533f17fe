/* What the entry points and the command line need beyond the public interface. It is not installed.
 *
 * An entry point packs its arguments and hands ea_enter a function that calls lua/gpuea/api/:
 *
 *     static int describe(lua_State *L)
 *     {
 *         const gpuea_object *model = lua_touserdata(L, 1);
 *         ea_push_function(L, "gpuea.api.model", "describe");
 *         ea_push_object(L, model);
 *         lua_call(L, 1, 1);
 *         return 1;
 *     }
 *     ... return ea_enter(ea_context_of(model), describe, model, result);
 */
#ifndef EA_API_PRIVATE_H
#define EA_API_PRIVATE_H

#include "api/gpuea.h"
#include "bind/bind.h"
#include "cluster/cluster.h"

enum { EA_MESSAGE_KINDS = GPUEA_RESULT_JSON + 1 };

struct gpuea_context {
    ea_context engine; /* first, so that ea_current also points to the whole */
    ea_job lone_job;
    _Atomic int state;
    gpuea_callback *callbacks[EA_MESSAGE_KINDS];
    void *callback_data[EA_MESSAGE_KINDS];
    gpuea_error_type error_kind;
    char *error; /* NULL if there was no memory for it */

    /* Objects keep this struct, though not the Lua state, alive. Any thread may release one, so it
     * waits in a list until the context is next used. */
    _Atomic size_t references;
    gpuea_object *_Atomic released;
};

ea_context *ea_engine_of(gpuea_context *context);

/* Calls `work` with `data` as its argument, as lua_cpcall does, with the context as this thread's
 * current one. If it raises an error, the result is false and gpuea_error has the message. */
bool ea_call_protected(gpuea_context *context, lua_CFunction work, void *data);

/* Runs `work` as gpuea_run runs a chunk: it can be cancelled, and its messages reach the callbacks.
 * Unless `result` is NULL, it gets the value that `work` returns, or NULL for nil or after a
 * failure. A NULL context is a failure. errors.fail_as in Lua gives an error its kind. */
gpuea_status ea_enter(gpuea_context *context, lua_CFunction work, void *data,
                      gpuea_object **result);

void ea_push_function(lua_State *L, const char *module, const char *name);

/* Objects, in object.c. */

gpuea_context *ea_context_of(const gpuea_object *object); /* NULL for NULL, or after gpuea_free */
/* Pushes nil for NULL, and raises an error for an object of another context. */
void ea_push_object(lua_State *L, const gpuea_object *object);
gpuea_object *ea_pop_object(lua_State *L); /* NULL for nil */
/* Keeps the value on top alive for the host to read, until another takes its place. */
void ea_lend(lua_State *L);
void ea_forget_released(gpuea_context *context);
void ea_drop_context(gpuea_context *context); /* the last reference frees it */

/* Failures, in failure.c. */

void ea_set_failure(gpuea_context *context, gpuea_error_type kind, const char *message);
void ea_keep_failure(gpuea_context *context, const char *message); /* finds the kind */

#endif
