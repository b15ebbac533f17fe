/* The public interface. lua/gpuea/base/host.lua is its other half. */
#include <langinfo.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "api/private.h"
#include "base/pow.h"
#include "cluster/cluster.h"

enum { MESSAGE_KINDS = GPUEA_RESULT_JSON + 1 };

/* A run cannot end while gpuea_cancel is at work, so a late cancellation never reaches the next. */
enum { IDLE, RUNNING, CANCELLING };

struct gpuea_context {
    ea_context engine; /* first, so that ea_current also points to the whole */
    ea_job lone_job;
    atomic_int state;
    gpuea_callback *callbacks[MESSAGE_KINDS];
    void *callback_data[MESSAGE_KINDS];
    bool failed;
    char *error; /* NULL if there was no memory for it */
};

ea_context *ea_engine_of(gpuea_context *context)
{
    return &context->engine;
}

static bool fail(gpuea_context *context, const char *message)
{
    free(context->error);
    context->error = strdup(message ? message : "an error with no message");
    context->failed = true;
    return false;
}

const char *gpuea_error(const gpuea_context *context)
{
    return !context->failed ? "" : context->error ? context->error : "out of memory";
}

bool ea_call_protected(gpuea_context *context, lua_CFunction work, void *data)
{
    lua_State *L = context->engine.L;
    ea_context *outer = ea_current; /* a callback of one context may use another */
    ea_current = &context->engine;
    bool done = !lua_cpcall(L, work, data) || fail(context, lua_tostring(L, -1));
    lua_settop(L, 0);
    ea_current = outer;
    return done;
}

gpuea_context *gpuea_new(void)
{
    gpuea_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    ea_share_pow(luaL_newstate);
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
    free(context->error);
    free(context);
}

void gpuea_set_callback(gpuea_context *context, gpuea_message kind, gpuea_callback *callback,
                        void *data)
{
    if ((unsigned)kind < MESSAGE_KINDS)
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

static int run_chunk(lua_State *L)
{
    const char *const *source_and_name = lua_touserdata(L, 1);
    if (strcmp(nl_langinfo(RADIXCHAR), ".") != 0) /* strtod would misread data without a word */
        ea_raise(L, "gpuea needs a locale whose decimal mark is a point: set LC_NUMERIC to \"C\"");
    ea_require(L, "gpuea");
    lua_setglobal(L, "ea");
    ea_require(L, "gpuea.base.host");
    lua_getfield(L, -1, "run");
    lua_pushstring(L, source_and_name[0]);
    lua_pushstring(L, source_and_name[1]);
    lua_pushcfunction(L, send_message);
    lua_call(L, 3, 0);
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
    ea_require(L, "gpuea.base.host");
    lua_getfield(L, -1, "finish");
    lua_call(L, 0, 2);
    *cancelled |= lua_toboolean(L, -2);
    return lua_isnil(L, -1) ? 0 : lua_error(L);
}

gpuea_status gpuea_run(gpuea_context *context, const char *source, const char *name)
{
    if (!atomic_compare_exchange_strong(&context->state, &(int){IDLE}, RUNNING)) {
        fail(context, "this context is already running a chunk");
        return GPUEA_FAILED;
    }
    context->failed = !ea_call_protected(context, run_chunk, (const char *[]){source, name});
    while (!atomic_compare_exchange_weak(&context->state, &(int){RUNNING}, IDLE))
        ;
    bool cancelled = context->engine.interrupted;
    ea_clear_interrupt(&context->engine);
    ea_call_protected(context, finish_run, &cancelled);
    context->engine.held_signal = 0;
    if (cancelled && !context->failed)
        fail(context, "interrupted");
    return cancelled ? GPUEA_CANCELLED : context->failed ? GPUEA_FAILED : GPUEA_OK;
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
