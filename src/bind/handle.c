/* Userdata that owns a C object. Objects count references to each other, so handles may be freed
 * or collected in any order. */
#include "base/memory.h"
#include "bind/bind.h"

#define METATABLE "gpuea.handle"

typedef struct {
    void *object;
    void (*release)(void *);
    ea_handle_type type;
} handle;

static const char *const type_names[] = {"device",          "data set", "rule list", "set of rows",
                                         "rule population", "document", "population"};

void ea_close_handle(lua_State *L, int index)
{
    handle *h = luaL_checkudata(L, index, METATABLE);
    if (h->object)
        h->release(h->object);
    h->object = NULL;
}

static int free_handle(lua_State *L)
{
    ea_close_handle(L, 1);
    return 0;
}

void *ea_push_handle(lua_State *L, ea_handle_type type, void (*release)(void *))
{
    handle *h = lua_newuserdata(L, sizeof *h);
    *h = (handle){NULL, release, type};
    if (luaL_newmetatable(L, METATABLE)) {
        lua_pushcfunction(L, free_handle);
        lua_setfield(L, -2, "__gc");
        ea_set_text(L, "__metatable", METATABLE);
    }
    lua_setmetatable(L, -2);
    return &h->object;
}

void *ea_check_handle(lua_State *L, int index, ea_handle_type type)
{
    handle *h = luaL_testudata(L, index, METATABLE);
    if (!h || h->type != type)
        ea_raise(L, "expected a %s", type_names[type]);
    if (!h->object)
        ea_raise(L, "this %s has been freed", type_names[type]);
    return h->object;
}

void ea_note_memory(lua_State *L, size_t bytes)
{
    lua_gc(L, LUA_GCSTEP, (int)ea_min(bytes >> 10, INT32_MAX >> 10));
}

const luaL_Reg ea_handle_functions[] = {{"free", free_handle}, {NULL, NULL}};
