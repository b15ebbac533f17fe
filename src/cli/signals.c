/* The handlers that pass Ctrl-C and SIGTERM on to the program's context. */
#include <luajit.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

enum { PATIENCE_SECONDS = 3 };

static ea_context *_Atomic target; /* a handler may run on any thread, so not ea_current */

/* Under the REPL no Ctrl-C ends the process, and one counts only during an attempt. */
static volatile sig_atomic_t interactive, attempting;

static volatile sig_atomic_t alarm_set; /* for a Ctrl-C that no Lua code has seen yet */

static _Atomic double terminated_at; /* by ea_now, or 0 */

#define STILL_RUNNING "gpuea: still running, as an objective or a loop has not returned. "

static void set_handler(int number, void (*handler)(int), unsigned flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = (int)flags}, NULL);
}

/* Nothing can stop native code safely from outside, so the user is told the way out. */
static void on_alarm(int number)
{
    (void)number;
    const char *advice = interactive ? STILL_RUNNING "Ctrl-\\ ends the process\n"
                                     : STILL_RUNNING "Press Ctrl-C again to end at once\n";
    (void)!write(STDERR_FILENO, advice, strlen(advice));
}

static void set_alarm(void)
{
    set_handler(SIGALRM, on_alarm, SA_RESTART);
    alarm_set = 1;
    alarm(PATIENCE_SECONDS);
}

static void on_interrupt(int number)
{
    (void)number;
    if (interactive && !attempting)
        return;
    set_alarm();
    ea_interrupt(target);
    if (interactive)
        raise(SIGPROF); /* see become_interactive */
}

static void on_held_signal(int number)
{
    if (!target)
        return;
    if (interactive && target->held_signal && number == SIGINT)
        on_interrupt(number); /* where a script would end, the REPL stops waiting for the step */
    if (number == SIGINT)
        set_alarm();
    target->held_signal = number;
}

/* `timeout` signals a process and then its group, so a second SIGTERM counts only after a while. */
static void on_termination(int number)
{
    if (!terminated_at)
        terminated_at = ea_now();
    on_held_signal(number);
    if (ea_now() - terminated_at >= 1) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void observe(ea_interrupt_event event)
{
    /* A script's compiled loop runs no hook, so its second Ctrl-C must find the default action. */
    unsigned once = interactive ? 0 : SA_RESETHAND;
    if (event == EA_SIGNALS_HELD) {
        terminated_at = 0;
        set_handler(SIGTERM, on_termination, SA_RESTART);
        set_handler(SIGINT, on_held_signal, once | SA_RESTART);
    } else if (event == EA_SIGNALS_RELEASED) {
        signal(SIGTERM, SIG_DFL);
    } else if (alarm_set) {
        alarm(0);
        alarm_set = 0;
    }
    if (event == EA_INTERRUPT_CLEARED)
        set_handler(SIGINT, on_interrupt, once);
}

void ea_catch_signals(ea_context *context)
{
    target = context;
    context->observer = observe;
    ea_clear_interrupt(context);
}

void ea_stop_catching_signals(void)
{
    signal(SIGINT, SIG_DFL);
    target = NULL;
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

/* Like xpcall, with one result. It also says whether Ctrl-C was pressed. */
int ea_attempt(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    if (!interactive)
        become_interactive(L);
    ea_clear_interrupt(target);
    lua_pushvalue(L, 1);
    attempting = 1;
    int failed = lua_pcall(L, 0, 1, 2);
    attempting = 0;
    bool interrupted = target->interrupted;
    ea_clear_interrupt(target);
    lua_pushboolean(L, !failed);
    lua_insert(L, -2);
    lua_pushboolean(L, interrupted);
    return 3;
}
