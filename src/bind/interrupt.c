#include "base/interrupt.h"

#include "bind/bind.h"

static lua_State *interrupted_state; /* a signal handler has no other way to find it */

static void stop(lua_State *L, lua_Debug *where)
{
    (void)where;
    lua_sethook(L, NULL, 0, 0);
    ea_raise(L, "interrupted");
}

static void on_signal(int number)
{
    (void)number;
    ea_interrupted = 1;
    /* NOLINTNEXTLINE(bugprone-signal-handler): Lua allows this one call in a handler */
    lua_sethook(interrupted_state, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

void ea_catch_interrupt(lua_State *L)
{
    if (!interrupted_state)
        interrupted_state = L;
    ea_interrupted = 0;
    lua_sethook(interrupted_state, NULL, 0, 0);
    /* A fully compiled loop runs no hook, so the second Ctrl-C must find the default action. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
}
