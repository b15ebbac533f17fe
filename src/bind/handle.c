/* Userdata that owns a C object. Objects count references to each other, so handles may be freed
 * or collected in any order. */
#include "base/memory.h"
#include "bind/bind.h"

#define METATABLE "gpuea.handle"

typedef struct {
    void *object;
    void (*release)(void *);
    ea_handle_type type;
    bool busy;
} handle;

static const char *const type_names[] = {
    "line editor",      "device",       "data set", "rule list",      "set of rows",
    "rule population",  "document",     "matcher",  "population",     "array",
    "kernel",           "data file",    "CMA-ES",   "set of workers", "message",
    "set of rule sums", "local solver", "surrogate"};

void ea_close_handle(lua_State *L, int index)
{
    handle *h = luaL_checkudata(L, index, METATABLE);
    if (h->object)
        h->release(h->object);
    h->object = NULL;
}

static int collect(lua_State *L)
{
    ea_close_handle(L, 1);
    return 0;
}

static void check_idle(lua_State *L, const handle *h)
{
    if (h->busy)
        ea_raise(L, "an objective cannot use the %s that is evaluating it", type_names[h->type]);
}

static int free_handle(lua_State *L)
{
    check_idle(L, luaL_checkudata(L, 1, METATABLE));
    return collect(L);
}

void ea_set_busy(lua_State *L, int index, bool busy)
{
    ((handle *)lua_touserdata(L, index))->busy = busy;
}

void *ea_push_handle(lua_State *L, ea_handle_type type, void (*release)(void *))
{
    handle *h = lua_newuserdata(L, sizeof *h);
    *h = (handle){NULL, release, type, false};
    if (luaL_newmetatable(L, METATABLE)) {
        lua_pushcfunction(L, collect);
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
        ea_raise(L, "expected a handle of the type \"%s\"", type_names[type]);
    if (!h->object)
        ea_raise(L, "this %s has been freed", type_names[type]);
    check_idle(L, h);
    return h->object;
}

/* The Lua heap is small, so a step for each array would start a whole cycle every MiB or two. */
void ea_note_memory(lua_State *L, size_t bytes)
{
    enum { MOST_UNSEEN_BYTES = 16 << 20 };
    bytes += ea_current->unseen_bytes;
    ea_current->unseen_bytes = bytes < MOST_UNSEEN_BYTES ? bytes : 0;
    if (bytes >= MOST_UNSEEN_BYTES)
        lua_gc(L, LUA_GCSTEP, (int)ea_min(bytes >> 10, INT32_MAX >> 10));
}

const luaL_Reg ea_handle_functions[] = {{"free", free_handle}, {NULL, NULL}};
