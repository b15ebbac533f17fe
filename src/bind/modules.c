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

void ea_add_module(lua_State *L, const char *name, const luaL_Reg *const *parts)
{
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    lua_newtable(L);
    for (; *parts; parts++)
        luaL_register(L, NULL, *parts);
    lua_setfield(L, -2, name);
    lua_pop(L, 1);
}

void ea_require(lua_State *L, const char *module)
{
    lua_getglobal(L, "require");
    lua_pushstring(L, module);
    lua_call(L, 1, 1);
}

int ea_open_libraries(lua_State *L)
{
    const luaL_Reg *parts[] = {ea_handle_functions,
                               ea_system_functions,
                               ea_device_functions,
                               ea_table_functions,
                               ea_model_functions,
                               ea_rows_functions,
                               ea_yaml_functions,
                               ea_rule_population_functions,
                               ea_population_functions,
                               ea_array_functions,
                               ea_pareto_functions,
                               ea_matrix_functions,
                               ea_program_functions,
                               ea_json_functions,
                               ea_part_functions,
                               ea_file_functions,
                               ea_survey_functions,
                               ea_cmaes_functions,
                               ea_snapshot_functions,
                               ea_minimize_functions,
                               ea_interrupt_functions,
                               ea_cluster_functions,
                               ea_generated_functions,
                               ea_unicode_functions,
                               ea_measures_functions,
                               ea_sums_functions,
                               ea_solver_functions,
                               ea_gp_functions,
                               ea_genome_functions,
                               ea_tree_functions,
                               NULL};
    luaL_openlibs(L);
    ea_add_module(L, "gpuea.core", parts);
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "loaders");
    for (int i = (int)lua_objlen(L, -1); i > 1; i--) { /* ours goes before those that read files */
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, find_embedded);
    lua_rawseti(L, -2, 2);
    return 0;
}
