/* Handles UTF-8 in Lua strings, with utf8proc. */
#include <utf8proc.h>

#include "bind/bind.h"

/* Gives the text in a normal form, or as it is if it is not UTF-8. */
static int normalize(lua_State *L)
{
    static const char *const forms[] = {"composed", "decomposed", "folded", NULL};
    static const utf8proc_option_t options[] = {UTF8PROC_COMPOSE, UTF8PROC_DECOMPOSE,
                                                UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD};
    size_t size;
    const utf8proc_uint8_t *text = (const utf8proc_uint8_t *)luaL_checklstring(L, 1, &size);
    utf8proc_option_t form = UTF8PROC_STABLE | options[luaL_checkoption(L, 2, NULL, forms)];
    lua_settop(L, 1);
    utf8proc_ssize_t count = utf8proc_decompose(text, (utf8proc_ssize_t)size, NULL, 0, form);
    if (count <= 0)
        return 1;
    utf8proc_int32_t *points = ea_push_scratch(L, (size_t)count + 1, sizeof *points);
    utf8proc_decompose(text, (utf8proc_ssize_t)size, points, count, form);
    utf8proc_ssize_t length = utf8proc_reencode(points, count, form);
    lua_pushlstring(L, (const char *)points, (size_t)length);
    return 1;
}

static int is_utf8(lua_State *L)
{
    size_t size;
    const utf8proc_uint8_t *text = (const utf8proc_uint8_t *)luaL_checklstring(L, 1, &size);
    lua_pushboolean(L, utf8proc_decompose(text, (utf8proc_ssize_t)size, NULL, 0, 0) >= 0);
    return 1;
}

const luaL_Reg ea_unicode_functions[] = {
    {"normalize", normalize}, {"is_utf8", is_utf8}, {NULL, NULL}};
