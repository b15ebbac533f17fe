/* Starts LuaJIT with the embedded library, and hands the command line to lua/gpuea/cli.lua. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "bind/bind.h"
#include "cluster/cluster.h"
#include "device/driver.h"

enum { FAILED = 1, INTERRUPTED = 128 + SIGINT, TERMINATED = 128 + SIGTERM };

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
        lua_pushfstring(L, "%s%s", ea_driver_shell_prefix(), lua_tostring(L, 1));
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

static int run(lua_State *L)
{
    invocation *call = lua_touserdata(L, 1);
    ea_open_libraries(L);
    wrap_shell(L, "os", "execute");
    wrap_shell(L, "io", "popen");
    lua_getglobal(L, "require");
    lua_pushliteral(L, "gpuea.cli");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "main");
    lua_newtable(L);
    for (int i = 0; i < call->argc; i++) {
        lua_pushstring(L, call->argv[i]);
        lua_rawseti(L, -2, i);
    }
    ea_catch_interrupt(L);
    lua_call(L, 1, 2);
    call->status = (int)lua_tointeger(L, -2);
    call->whole = lua_toboolean(L, -1);
    return 0;
}

/* A rank that fails ends the job, as the others may be waiting for it. One whose script is whole
 * waits for them whatever its status, as rank 0 may still be writing the results. */
static int leave_ranks(int status, bool whole)
{
    ea_error err;
    if ((whole || !status) && ea_cluster_finish(&err) != EA_OK) {
        sleep(ea_cluster.rank > 0); /* rank 0 is about to say the same */
        fprintf(stderr, "gpuea: %s\n", err.message);
        status = FAILED;
    }
    if (status)
        ea_cluster_abort(status);
    return status;
}

/* For a script that calls os.exit. */
static void leave_ranks_at_exit(int status, void *unused)
{
    (void)unused;
    leave_ranks(fflush(stdout) && !status ? FAILED : status, false);
}

/* One rank prints. */
static int join_ranks(void)
{
    ea_error err;
    if (ea_cluster_start(&err) != EA_OK) {
        fprintf(stderr, "gpuea: %s\n", err.message);
        return FAILED;
    }
    if (ea_cluster.size > 1)
        on_exit(leave_ranks_at_exit, NULL);
    return ea_cluster.rank && !freopen("/dev/null", "w", stdout) ? FAILED : 0;
}

int main(int argc, char **argv)
{
    invocation call = {argc, argv, FAILED, false};
    if (set_spin_count) /* it is not for the programs that we start */
        unsetenv("GOMP_SPINCOUNT");
    signal(SIGXFSZ, survive_file_limit);
    if (join_ranks())
        return FAILED;
    lua_State *L = luaL_newstate();
    if (!L || lua_cpcall(L, run, &call)) {
        fprintf(stderr, "gpuea: %s\n", L ? lua_tostring(L, -1) : "out of memory");
        call.status = ea_interrupted ? INTERRUPTED : FAILED;
    }
    signal(SIGINT, SIG_DFL);
    if (fflush(stdout) || ferror(stdout)) {
        fputs("gpuea: cannot write to standard output\n", stderr);
        call.status = call.status ? call.status : FAILED;
    }
    call.status = leave_ranks(call.status, call.whole);
    if (L)
        lua_close(L);
    if (call.status == INTERRUPTED ||
        call.status == TERMINATED) /* a shell leaves its loop only if the signal ended us */
        raise(call.status - 128);
    return call.status;
}
