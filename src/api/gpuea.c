/* Contexts, and the way into them. lua/gpuea/api/host.lua is the other half. */
#include <langinfo.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "api/private.h"
#include "base/fork.h"
#include "base/pow.h"

/* A run cannot end while gpuea_cancel is at work, so a late cancellation never reaches the next. */
enum { IDLE, RUNNING, CANCELLING };

ea_context *ea_engine_of(gpuea_context *context)
{
    return &context->engine;
}

bool ea_call_protected(gpuea_context *context, lua_CFunction work, void *data)
{
    lua_State *L = context->engine.L;
    int top = lua_gettop(L);
    ea_context *outer = ea_current; /* a callback of one context may use another */
    ea_current = &context->engine;
    ea_team team = ea_team_avoid_if_lost();
    bool done = !lua_cpcall(L, work, data);
    ea_team_restore(team);
    if (!done)
        ea_keep_failure(context, lua_tostring(L, -1));
    lua_settop(L, top);
    ea_current = outer;
    return done;
}

gpuea_context *gpuea_new(void)
{
    gpuea_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    ea_share_pow(luaL_newstate);
    context->references = 1;
    context->lone_job.place.size = 1;
    context->engine = (ea_context){
        .L = luaL_newstate(), .job = &context->lone_job, .started = ea_now(), .shell_prefix = ""};
    if (context->engine.L && ea_call_protected(context, ea_open_libraries, NULL))
        return context;
    gpuea_free(context);
    return NULL;
}

void gpuea_free(gpuea_context *context)
{
    if (!context)
        return;
    ea_context *outer = ea_current;
    ea_current = &context->engine; /* for finalisers */
    if (context->engine.L)
        lua_close(context->engine.L);
    ea_current = outer;
    context->engine.L = NULL;
    ea_drop_context(context);
}

void gpuea_set_callback(gpuea_context *context, gpuea_message kind, gpuea_callback *callback,
                        void *data)
{
    if ((unsigned)kind < EA_MESSAGE_KINDS)
        context->callbacks[kind] = callback, context->callback_data[kind] = data;
}

static int send_message(lua_State *L)
{
    static const char *const kinds[] = {"notice", "progress", "text", "json", NULL};
    const gpuea_context *context = (gpuea_context *)ea_current;
    int kind = luaL_checkoption(L, 1, NULL, kinds);
    if (context->callbacks[kind])
        context->callbacks[kind](luaL_checkstring(L, 2), context->callback_data[kind]);
    return 0;
}

void ea_push_function(lua_State *L, const char *module, const char *name)
{
    ea_require(L, module);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

typedef struct {
    lua_CFunction work;
    void *data;
    gpuea_object **result;
} entry;

static int start_run(lua_State *L)
{
    const entry *call = lua_touserdata(L, 1);
    if (strcmp(nl_langinfo(RADIXCHAR), ".") != 0) /* strtod would misread data without a word */
        ea_raise(L, "gpuea needs a locale whose decimal mark is a point: set LC_NUMERIC to \"C\"");
    ea_push_function(L, "gpuea.api.host", "start");
    lua_pushcfunction(L, send_message);
    lua_call(L, 1, 0);
    lua_pushcfunction(L, call->work);
    lua_pushlightuserdata(L, call->data);
    lua_call(L, 1, 1);
    if (call->result)
        *call->result = ea_pop_object(L);
    return 0;
}

/* If a cancellation falls while a module loads, `require` leaves a mark and refuses it for good.
 * The mark is a userdata or a number, depending on the version of LuaJIT. */
static void forget_unfinished_modules(lua_State *L)
{
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        if (lua_isuserdata(L, -1) || lua_type(L, -1) == LUA_TNUMBER) {
            lua_pushvalue(L, -2);
            lua_pushnil(L);
            lua_rawset(L, -5);
        }
}

static int finish_run(lua_State *L)
{
    bool *cancelled = lua_touserdata(L, 1);
    if (*cancelled)
        forget_unfinished_modules(L);
    ea_push_function(L, "gpuea.api.host", "finish");
    lua_call(L, 0, 2);
    *cancelled |= lua_toboolean(L, -2);
    return lua_isnil(L, -1) ? 0 : lua_error(L);
}

static gpuea_status run_to_end(gpuea_context *context, entry *call)
{
    if (ea_call_protected(context, start_run, call))
        context->error_kind = GPUEA_NO_ERROR;
    while (!atomic_compare_exchange_weak(&context->state, &(int){RUNNING}, IDLE))
        ;
    bool cancelled = context->engine.interrupted;
    ea_clear_interrupt(&context->engine);
    ea_call_protected(context, finish_run, &cancelled);
    context->engine.held_signal = 0;
    if (cancelled && !context->error_kind)
        ea_set_failure(context, GPUEA_OTHER_ERROR, "interrupted");
    return cancelled ? GPUEA_CANCELLED : context->error_kind ? GPUEA_FAILED : GPUEA_OK;
}

gpuea_status ea_enter(gpuea_context *context, lua_CFunction work, void *data, gpuea_object **result)
{
    if (result)
        *result = NULL;
    if (!context)
        return GPUEA_FAILED;
    if (!atomic_compare_exchange_strong(&context->state, &(int){IDLE}, RUNNING)) {
        ea_set_failure(context, GPUEA_OTHER_ERROR, "this context is already running a chunk");
        return GPUEA_FAILED;
    }
    ea_forget_released(context);
    gpuea_object *made = NULL;
    gpuea_status status = run_to_end(context, &(entry){work, data, result ? &made : NULL});
    if (status == GPUEA_OK && result)
        *result = made;
    else
        gpuea_release(made);
    return status;
}

typedef struct {
    const char *source, *name;
    const gpuea_object *argument;
} chunk;

static int run_chunk(lua_State *L)
{
    const chunk *given = lua_touserdata(L, 1);
    ea_push_function(L, "gpuea.api.host", "run");
    lua_pushstring(L, given->source);
    lua_pushstring(L, given->name);
    ea_push_object(L, given->argument);
    lua_call(L, 3, 1);
    return 1;
}

gpuea_status gpuea_run_with(gpuea_context *context, const char *source, const char *name,
                            const gpuea_object *argument, gpuea_object **result)
{
    return ea_enter(context, run_chunk, &(chunk){source, name, argument}, result);
}

gpuea_status gpuea_run(gpuea_context *context, const char *source, const char *name)
{
    return gpuea_run_with(context, source, name, NULL, NULL);
}

void gpuea_cancel(gpuea_context *context)
{
    ea_context *engine = &context->engine;
    if (!atomic_compare_exchange_strong(&context->state, &(int){RUNNING}, CANCELLING))
        return;
    bool held = engine->holding && !atomic_exchange(&engine->held_signal, SIGINT);
    if (!held || !engine->holding) /* the search may have ended meanwhile */
        ea_interrupt(engine);
    context->state = RUNNING;
}
