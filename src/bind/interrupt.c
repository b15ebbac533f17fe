/* Turns Ctrl-C or a cancellation into a Lua error, by a hook. Signal handlers are in src/cli/. */
#include <signal.h>
#include <string.h>

#include "bind/bind.h"

static void tell_observer(const ea_context *context, ea_interrupt_event event)
{
    if (context->observer)
        context->observer(event);
}

/* LuaJIT allows this one call from a signal handler or another thread. */
static void set_hook(lua_State *L, lua_Hook hook)
{
    lua_sethook(L, hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static int raise_interrupt(lua_State *L)
{
    ea_current->interrupted = 1;
    ea_raise(L, "interrupted");
}

static void stop(lua_State *L, lua_Debug *where)
{
    (void)where;
    tell_observer(ea_current, EA_INTERRUPT_SEEN);
    set_hook(L, NULL);
    raise_interrupt(L);
}

/* Raises wherever the user's code goes on, so no pcall can catch it. The library may clean up. */
static void keep_stopping(lua_State *L, lua_Debug *where)
{
    static const char library[] = "@lua/gpuea/";
    lua_getinfo(L, "S", where);
    if (where->what[0] != 'C' && strncmp(where->source, library, sizeof library - 1) != 0)
        raise_interrupt(L);
}

static void insist(lua_State *L, lua_Debug *where)
{
    (void)where;
    tell_observer(ea_current, EA_INTERRUPT_SEEN);
    set_hook(L, keep_stopping);
    raise_interrupt(L);
}

void ea_interrupt(ea_context *context)
{
    set_hook(context->L, context->interrupted ? insist : stop);
    context->interrupted = 1;
}

void ea_clear_interrupt(ea_context *context)
{
    context->interrupted = 0;
    set_hook(context->L, NULL);
    tell_observer(context, EA_INTERRUPT_CLEARED);
}

static int take_interrupt(lua_State *L)
{
    bool interrupted = ea_current->interrupted;
    if (interrupted)
        ea_clear_interrupt(ea_current);
    lua_pushboolean(L, interrupted);
    return 1;
}

static int hold_signals(lua_State *L)
{
    (void)L;
    ea_current->held_signal = 0;
    ea_current->holding = 1;
    tell_observer(ea_current, EA_SIGNALS_HELD);
    return 0;
}

static int held_signal(lua_State *L)
{
    int number = ea_current->held_signal;
    if (number)
        tell_observer(ea_current, EA_INTERRUPT_SEEN);
    lua_pushstring(L, !number ? NULL : number == SIGINT ? "interrupted" : "terminated");
    return 1;
}

static int release_signals(lua_State *L)
{
    tell_observer(ea_current, EA_SIGNALS_RELEASED);
    ea_clear_interrupt(ea_current);
    ea_current->holding = 0;
    held_signal(L);
    ea_current->held_signal = 0;
    return 1;
}

static int note_cause(lua_State *L)
{
    static const char *const names[] = {"value", "type", "file", "memory", "device", "other", NULL};
    static const ea_status kinds[] = {EA_INVALID, EA_WRONG_TYPE, EA_FILE,
                                      EA_NOMEM,   EA_DEVICE,     EA_OTHER};
    ea_current->cause_kind = kinds[luaL_checkoption(L, 1, NULL, names)];
    ea_error_set(&ea_current->cause, "%s", luaL_checkstring(L, 2));
    return 0;
}

const luaL_Reg ea_interrupt_functions[] = {{"note_cause", note_cause},
                                           {"take_interrupt", take_interrupt},
                                           {"hold_signals", hold_signals},
                                           {"held_signal", held_signal},
                                           {"release_signals", release_signals},
                                           {"interrupt", raise_interrupt},
                                           {NULL, NULL}};
