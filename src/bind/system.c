/* What Lua's own library lacks: a clock, safe writing and the embedded files. */
#include <sys/stat.h>

#include "base/embedded.h"
#include "base/replace.h"
#include "bind/bind.h"
#include "random.h"

static int now(lua_State *L)
{
    lua_pushnumber(L, ea_now() - ea_current->started);
    return 1;
}

static int embedded(lua_State *L)
{
    const ea_embedded *file = ea_embedded_find(ea_check_text(L, 1, "path"));
    if (file)
        lua_pushlstring(L, file->text, file->size);
    return file != NULL;
}

static int embedded_paths(lua_State *L)
{
    lua_newtable(L);
    for (int i = 0; ea_embedded_files[i].path; i++) {
        lua_pushstring(L, ea_embedded_files[i].path);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int philox(lua_State *L)
{
    uint32_t in[6];
    for (int i = 0; i < 6; i++)
        in[i] = (uint32_t)ea_check_integer(L, i + 1, "word", 0, UINT32_MAX);
    ea_words counter = {in[0], in[1], in[2], in[3]};
    uint64_t seed = (uint64_t)in[5] << 32 | in[4];
    ea_keys keys = ea_keys_of(seed);
    ea_words out = lua_toboolean(L, 7) ? ea_keyed_philox(counter, &keys) : ea_philox(counter, seed);
    ea_push_counts(L, (uint32_t[]){out.x, out.y, out.z, out.w}, 4);
    return 1;
}

static int replace_file(lua_State *L)
{
    size_t size = 0;
    const char *path = ea_check_text(L, 1, "path"), *bytes = luaL_optlstring(L, 2, NULL, &size);
    EA_CALL(L, ea_replace_file(path, bytes, size, err));
    return 0;
}

static int same_file(lua_State *L)
{
    struct stat a, b;
    bool found = !stat(ea_check_text(L, 1, "path"), &a) && !stat(ea_check_text(L, 2, "path"), &b);
    lua_pushboolean(L, found && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
    return 1;
}

static int is_plain_file(lua_State *L)
{
    struct stat about;
    lua_pushboolean(L, !stat(ea_check_text(L, 1, "path"), &about) && S_ISREG(about.st_mode));
    return 1;
}

const luaL_Reg ea_system_functions[] = {{"now", now},
                                        {"embedded", embedded},
                                        {"embedded_paths", embedded_paths},
                                        {"philox", philox},
                                        {"same_file", same_file},
                                        {"is_plain_file", is_plain_file},
                                        {"replace_file", replace_file},
                                        {NULL, NULL}};
