/* The libFuzzer entry for every parser. t/fuzz/targets.lua has the targets, and t/fuzz/run builds
 * and runs them. Lines of Lua count as coverage too, so the parsers written in Lua are guided. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/private.h"

enum { LUA_COUNTERS = 1 << 14 };

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t counters[LUA_COUNTERS];

static gpuea_context *context;
static lua_State *state;
static int input_file;

static void count_line(lua_State *L, lua_Debug *place)
{
    size_t hash = (size_t)place->currentline;
    lua_getinfo(L, "S", place);
    for (const char *at = place->short_src; *at; at++)
        hash = hash * 31 + (size_t)*at;
    counters[hash % LUA_COUNTERS]++;
}

static void check(int failed)
{
    if (!failed)
        return;
    fprintf(stderr, "%s\n", lua_isstring(state, -1) ? lua_tostring(state, -1) : "a failure");
    abort();
}

/* The leak checker cannot see into Lua's heap, where the live handles are. */
static void stop(void)
{
    gpuea_free(context);
}

static void start(void)
{
    char path[32];
    input_file = memfd_create("input", 0);
    snprintf(path, sizeof path, "/dev/fd/%d", input_file);
    context = gpuea_new();
    ea_current = ea_engine_of(context);
    state = ea_current->L;
    atexit(stop);
    check(luaL_loadfile(state, "t/fuzz/targets.lua"));
    lua_pushstring(state, getenv("FUZZ_TARGET"));
    lua_pushstring(state, path);
    check(lua_pcall(state, 2, 1, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!state)
        start();
    check(ftruncate(input_file, 0) || pwrite(input_file, bytes, size, 0) < 0);
    lua_sethook(state, count_line, LUA_MASKLINE, 0);
    lua_pushvalue(state, -1);
    lua_pushlstring(state, (const char *)bytes, size);
    check(lua_pcall(state, 1, 0, 0));
    return 0;
}
