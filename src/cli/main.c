/* Sets the process up, makes a context, and hands the command line to lua/gpuea/cli.lua. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "api/private.h"
#include "cli/cli.h"

enum { INTERRUPTED = 128 + SIGINT, TERMINATED = 128 + SIGTERM };

/* We use one CUDA stream. Each further work queue that the driver sets up adds 20 ms to a run. */
#define QUEUES "CUDA_DEVICE_MAX_CONNECTIONS"

typedef struct {
    int argc;
    char **argv;
    int status;
    bool whole; /* the script ran to its end */
} invocation;

static bool set_spin_count;

/* libgomp's idle threads spin for milliseconds. On a busy machine they then take the time of those
 * that they wait for, and a run is several times slower than on one thread. It reads this setting
 * when it starts, which comes after this only because the Makefile links it in. */
__attribute__((constructor(101))) static void spin_briefly(void)
{
    set_spin_count = !getenv("OMP_WAIT_POLICY") && !getenv("GOMP_SPINCOUNT");
    if (set_spin_count)
        setenv("GOMP_SPINCOUNT", "10000", 1);
}

/* A write past `ulimit -f` then fails as on a full disk, and does not end the process. Unlike
 * SIG_IGN, a handler is not passed on to the programs that we start. */
static void survive_file_limit(int number)
{
    (void)number;
}

static int call_shell(lua_State *L)
{
    if (lua_type(L, 1) == LUA_TSTRING) {
        lua_pushfstring(L, "%s%s", ea_current->shell_prefix, lua_tostring(L, 1));
        lua_replace(L, 1);
    }
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

/* Programs that a script starts get the user's environment. */
static void wrap_shell(lua_State *L, const char *library, const char *name)
{
    lua_getglobal(L, library);
    lua_getfield(L, -1, name);
    lua_pushcclosure(L, call_shell, 1);
    lua_setfield(L, -2, name);
    lua_pop(L, 1);
}

static int pause_for(lua_State *L)
{
    usleep((useconds_t)(1e6 * ea_check_number(L, 1, "seconds", 0, 1)));
    return 0;
}

static int terminal_width(lua_State *L)
{
    int file = (int)ea_check_integer(L, 1, "file", 0, 2);
    struct winsize size = {0};
    if (!isatty(file))
        return 0;
    ioctl(file, TIOCGWINSZ, &size);
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
    return 1;
}

static const luaL_Reg process_functions[] = {{"pause", pause_for},
                                             {"terminal_width", terminal_width},
                                             {"attempt", ea_attempt},
                                             {NULL, NULL}};

static int run(lua_State *L)
{
    invocation *call = lua_touserdata(L, 1);
    ea_add_module(L, "gpuea.cli.process", (const luaL_Reg *[]){process_functions, NULL});
    ea_add_module(L, "gpuea.editor", (const luaL_Reg *[]){ea_editor_functions, NULL});
    wrap_shell(L, "os", "execute");
    wrap_shell(L, "io", "popen");
    ea_require(L, "gpuea.cli");
    lua_getfield(L, -1, "main");
    lua_newtable(L);
    for (int i = 0; i < call->argc; i++) {
        lua_pushstring(L, call->argv[i]);
        lua_rawseti(L, -2, i);
    }
    ea_catch_signals(ea_current);
    lua_call(L, 1, 2);
    call->status = (int)lua_tointeger(L, -2);
    call->whole = lua_toboolean(L, -1);
    return 0;
}

/* Returns the shell commands that give the programs that we start the user's environment back. */
static const char *set_environment(void)
{
    if (set_spin_count) /* libgomp has read it by now */
        unsetenv("GOMP_SPINCOUNT");
    return getenv(QUEUES) || setenv(QUEUES, "1", 1) ? "" : "unset " QUEUES "; ";
}

int main(int argc, char **argv)
{
    invocation call = {argc, argv, EA_EXIT_FAILED, false};
    const char *shell_prefix = set_environment();
    signal(SIGXFSZ, survive_file_limit);
    ea_job *job = ea_join_ranks();
    if (!job)
        return EA_EXIT_FAILED;
    gpuea_context *context = gpuea_new();
    if (!context) {
        fputs("gpuea: out of memory\n", stderr);
        return ea_leave_ranks(EA_EXIT_FAILED, false);
    }
    ea_context *engine = ea_engine_of(context);
    engine->job = job, engine->shell_prefix = shell_prefix;
    if (!ea_call_protected(context, run, &call)) {
        fprintf(stderr, "gpuea: %s\n", gpuea_error(context));
        call.status = engine->interrupted ? INTERRUPTED : EA_EXIT_FAILED;
    }
    ea_stop_catching_signals();
    if (fflush(stdout) || ferror(stdout)) {
        fputs("gpuea: cannot write to standard output\n", stderr);
        call.status = call.status ? call.status : EA_EXIT_FAILED;
    }
    call.status = ea_leave_ranks(call.status, call.whole);
    gpuea_free(context);
    if (call.status == INTERRUPTED || call.status == TERMINATED)
        raise(call.status - 128); /* a shell leaves its loop only if the signal ended us */
    return call.status;
}
