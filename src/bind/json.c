/* Reads JSON as Lua values. A null becomes false, and checking the shape is left to Lua. */
#include <jansson.h>

#include "bind/bind.h"

enum { MAX_DEPTH = 32 };

EA_DEFINE_RELEASE(release_document, json_decref)

static void push_value(lua_State *L, json_t *value, int depth)
{
    const char *key;
    size_t i;
    json_t *item;
    if (depth > MAX_DEPTH || !lua_checkstack(L, 4))
        ea_raise(L, "it is nested too deeply");
    if (json_is_object(value)) {
        lua_newtable(L);
        json_object_foreach(value, key, item)
        {
            push_value(L, item, depth + 1);
            lua_setfield(L, -2, key);
        }
    } else if (json_is_array(value)) {
        lua_newtable(L);
        json_array_foreach(value, i, item)
        {
            push_value(L, item, depth + 1);
            lua_rawseti(L, -2, (int)i + 1);
        }
    } else if (json_is_string(value)) {
        lua_pushstring(L, json_string_value(value));
    } else if (json_is_number(value)) {
        lua_pushnumber(L, json_number_value(value));
    } else {
        lua_pushboolean(L, json_is_true(value));
    }
}

/* Gives the value, or nil, the line and the cause. */
static int read_json(lua_State *L)
{
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    json_error_t error;
    json_t **root = ea_push_handle(L, EA_DOCUMENT_HANDLE, release_document);
    *root = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (*root) {
        push_value(L, *root, 0);
        ea_close_handle(L, -2);
        return 1;
    }
    lua_pushnil(L);
    lua_pushnumber(L, error.line);
    lua_pushstring(L, error.text);
    return 3;
}

const luaL_Reg ea_json_functions[] = {{"read_json", read_json}, {NULL, NULL}};
