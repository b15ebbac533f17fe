/* UTF-8 in Lua strings, by utf8proc. */
#include <utf8proc.h>

#include "bind/bind.h"

/* Gives the text in NFC, or as it is if it is not UTF-8. */
static int compose(lua_State *L)
{
    const utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    size_t size;
    const utf8proc_uint8_t *text = (const utf8proc_uint8_t *)luaL_checklstring(L, 1, &size);
    lua_settop(L, 1);
    utf8proc_ssize_t count = utf8proc_decompose(text, (utf8proc_ssize_t)size, NULL, 0, nfc);
    if (count <= 0)
        return 1;
    utf8proc_int32_t *points = ea_push_scratch(L, (size_t)count + 1, sizeof *points);
    utf8proc_decompose(text, (utf8proc_ssize_t)size, points, count, nfc);
    utf8proc_ssize_t length = utf8proc_reencode(points, count, nfc);
    lua_pushlstring(L, (const char *)points, (size_t)length);
    return 1;
}

const luaL_Reg ea_unicode_functions[] = {{"compose", compose}, {NULL, NULL}};
