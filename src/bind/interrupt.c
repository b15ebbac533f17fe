/* Ctrl-C, which a hook turns into a Lua error. */
#include "base/interrupt.h"

#include <luajit.h>
#include <string.h>
#include <unistd.h>

#include "bind/bind.h"

static lua_State *interrupted_state; /* a signal handler has no other way to find it */

/* Under the REPL no Ctrl-C ends the process, and one is heeded only during an attempt. */
static volatile sig_atomic_t interactive, attempting;

enum { PATIENCE_SECONDS = 3 };

static volatile sig_atomic_t unheeded; /* an alarm is set for a Ctrl-C that no Lua code has seen */

#define STILL_RUNNING "gpuea: still running, as an objective or a loop has not returned. "

/* Nothing can stop native code safely from outside, so the user is told the way out. */
static void on_alarm(int number)
{
    (void)number;
    const char *advice = interactive ? STILL_RUNNING "Ctrl-\\ ends the process\n"
                                     : STILL_RUNNING "Press Ctrl-C again to end at once\n";
    (void)!write(STDERR_FILENO, advice, strlen(advice));
}

static void await_heed(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    unheeded = 1;
    alarm(PATIENCE_SECONDS);
}

static void heed(void)
{
    if (unheeded)
        alarm(0);
    unheeded = 0;
}

static void set_hook(lua_Hook hook)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler): Lua allows this one call in a handler */
    lua_sethook(interrupted_state, hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static void stop(lua_State *L, lua_Debug *where)
{
    (void)where;
    heed();
    set_hook(NULL);
    ea_raise(L, "interrupted");
}

/* Raises wherever the user's code goes on, so no pcall can hold it. The library may still tidy up.
 */
static void keep_stopping(lua_State *L, lua_Debug *where)
{
    static const char library[] = "@lua/gpuea/";
    lua_getinfo(L, "S", where);
    if (where->what[0] != 'C' && strncmp(where->source, library, sizeof library - 1) != 0)
        ea_raise(L, "interrupted");
}

static void insist(lua_State *L, lua_Debug *where)
{
    (void)where;
    heed();
    set_hook(keep_stopping);
    ea_raise(L, "interrupted");
}

static void on_signal(int number)
{
    (void)number;
    if (interactive && !attempting)
        return;
    await_heed();
    set_hook(ea_interrupted ? insist : stop);
    ea_interrupted = 1;
    if (interactive)
        raise(SIGPROF); /* see become_interactive */
}

/* A script's compiled loop runs no hook, so there the second Ctrl-C must find the default action.
 */
static int handler_flags(void)
{
    return interactive ? 0 : (int)SA_RESETHAND;
}

void ea_catch_interrupt(lua_State *L)
{
    if (!interrupted_state)
        interrupted_state = L;
    ea_interrupted = 0;
    heed();
    set_hook(NULL);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = handler_flags()};
    sigaction(SIGINT, &action, NULL);
}

static void ignore_sample(void *data, lua_State *L, int samples, int state)
{
    (void)data, (void)L, (void)samples, (void)state;
}

/* Compiled code runs no hook. But while LuaJIT's profiler goes by lines, every trace checks at each
 * line whether a sample is due, and if so returns to the interpreter, where the hook runs. So the
 * profiler is left on, with an interval of weeks, and Ctrl-C sends the signal of its timer. */
static void become_interactive(lua_State *L)
{
    (void)signal(SIGPROF, SIG_IGN); /* what remains if the user's code stops the profiler */
    luaJIT_profile_start(L, "li2000000000", ignore_sample, NULL);
    interactive = 1;
}

/* For the REPL: like xpcall, with one result. It also says whether Ctrl-C was pressed. */
static int attempt(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    if (!interactive)
        become_interactive(L);
    ea_catch_interrupt(L);
    lua_pushvalue(L, 1);
    attempting = 1;
    int failed = lua_pcall(L, 0, 1, 2);
    attempting = 0;
    bool interrupted = ea_interrupted;
    ea_catch_interrupt(L);
    lua_pushboolean(L, !failed);
    lua_insert(L, -2);
    lua_pushboolean(L, interrupted);
    return 3;
}

static int take_interrupt(lua_State *L)
{
    lua_pushboolean(L, ea_interrupted);
    if (ea_interrupted)
        ea_catch_interrupt(L);
    return 1;
}

static void on_held_signal(int number)
{
    if (interactive && ea_held_signal && number == SIGINT)
        on_signal(number); /* where a script would end, the REPL stops waiting for the step */
    if (number == SIGINT)
        await_heed();
    ea_held_signal = number;
}

/* Until they are released, the first Ctrl-C or SIGTERM only sets a flag. */
static int hold_signals(lua_State *L)
{
    (void)L;
    struct sigaction action = {.sa_handler = on_held_signal,
                               .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    ea_held_signal = 0;
    sigaction(SIGTERM, &action, NULL);
    action.sa_flags = handler_flags() | SA_RESTART;
    sigaction(SIGINT, &action, NULL);
    return 0;
}

static int held_signal(lua_State *L)
{
    if (ea_held_signal)
        heed();
    lua_pushstring(L, !ea_held_signal            ? NULL
                      : ea_held_signal == SIGINT ? "interrupted"
                                                 : "terminated");
    return 1;
}

static int release_signals(lua_State *L)
{
    signal(SIGTERM, SIG_DFL);
    ea_catch_interrupt(L);
    held_signal(L);
    ea_held_signal = 0;
    return 1;
}

/* Does what Ctrl-C does. */
static int interrupt(lua_State *L)
{
    ea_interrupted = 1;
    ea_raise(L, "interrupted");
}

const luaL_Reg ea_interrupt_functions[] = {{"take_interrupt", take_interrupt},
                                           {"hold_signals", hold_signals},
                                           {"held_signal", held_signal},
                                           {"release_signals", release_signals},
                                           {"interrupt", interrupt},
                                           {"attempt", attempt},
                                           {NULL, NULL}};
