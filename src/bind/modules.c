/* Lets `require` find the C modules and the embedded Lua. */
#include <lualib.h>

#include "base/embedded.h"
#include "bind/bind.h"

/* A searcher for `require`: gpuea.data is lua/gpuea/data.lua, and bench.x is scripts/bench/x.lua.
 * A name that only copies of released scripts use is in lua/compat/. */
static int find_embedded(lua_State *L)
{
    static const char *const patterns[] = {"@lua/%s.lua", "@lua/%s/init.lua", "@scripts/%s.lua",
                                           "@lua/compat/%s.lua"};
    const char *stem = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        const char *name = lua_pushfstring(L, patterns[i], stem);
        const ea_embedded *file = ea_embedded_find(name + 1);
        if (file)
            return luaL_loadbuffer(L, file->text, file->size, name) ? lua_error(L) : 1;
    }
    return 0;
}

void ea_open_libraries(lua_State *L)
{
    luaL_openlibs(L);
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "preload");
    lua_pushcfunction(L, ea_open_core);
    lua_setfield(L, -2, "gpuea.core");
    lua_pushcfunction(L, ea_open_editor);
    lua_setfield(L, -2, "gpuea.editor");
    lua_getfield(L, -2, "loaders");
    for (int i = (int)lua_objlen(L, -1); i > 1; i--) { /* ours goes before those that read files */
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, find_embedded);
    lua_rawseti(L, -2, 2);
    lua_pop(L, 3);
}
