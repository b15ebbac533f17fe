/* Starts LuaJIT with the embedded library, and hands the command line to lua/gpuea/cli.lua. */
#include <lualib.h>
#include <stdio.h>

#include "base/embedded.h"
#include "base/interrupt.h"
#include "bind/bind.h"

enum { FAILED = 1, INTERRUPTED = 130 };

typedef struct {
    int argc;
    char **argv;
    int status;
} invocation;

/* A searcher for `require`: gpuea.rows is lua/gpuea/rows.lua, and bench.x is scripts/bench/x.lua.
 */
static int find_embedded(lua_State *L)
{
    static const char *const patterns[] = {"@lua/%s.lua", "@lua/%s/init.lua", "@scripts/%s.lua"};
    const char *stem = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        const char *name = lua_pushfstring(L, patterns[i], stem);
        const ea_embedded *file = ea_embedded_find(name + 1);
        if (file)
            return luaL_loadbuffer(L, file->text, file->size, name) ? lua_error(L) : 1;
    }
    return 0;
}

static void install_modules(lua_State *L)
{
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "preload");
    lua_pushcfunction(L, ea_open_core);
    lua_setfield(L, -2, "gpuea.core");
    lua_getfield(L, -2, "loaders");
    for (int i = (int)lua_objlen(L, -1); i > 1; i--) { /* ours goes before those that read files */
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, find_embedded);
    lua_rawseti(L, -2, 2);
    lua_pop(L, 3);
}

static int run(lua_State *L)
{
    invocation *call = lua_touserdata(L, 1);
    luaL_openlibs(L);
    install_modules(L);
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
    lua_call(L, 1, 1);
    call->status = (int)lua_tointeger(L, -1);
    return 0;
}

int main(int argc, char **argv)
{
    invocation call = {argc, argv, FAILED};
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
    if (L)
        lua_close(L);
    if (call.status == INTERRUPTED) /* a shell leaves its loop only if the signal ended us */
        raise(SIGINT);
    return call.status;
}
