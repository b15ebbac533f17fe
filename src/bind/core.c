/* The helpers that all bindings use. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "bind/bind.h"

void ea_raise(lua_State *L, const char *format, ...)
{
    ea_error err;
    va_list args;
    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    lua_pushstring(L, err.message);
    lua_error(L);
    __builtin_unreachable();
}

void ea_raise_if_failed(lua_State *L, ea_status status, const ea_error *err)
{
    if (status == EA_INTERRUPTED)
        lua_sethook(L, NULL, 0, 0); /* or it would raise the same a second time */
    if (status == EA_OK)
        return;
    ea_current->cause_kind = status, ea_current->cause = *err;
    ea_raise(L, "%s", err->message);
}

double ea_check_number(lua_State *L, int index, const char *name, double min, double max)
{
    double value = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : NAN;
    if (!(value >= min && value <= max))
        ea_raise(L, "%s: expected a number from %.16g to %.16g", name, min, max);
    return value;
}

uint64_t ea_check_integer(lua_State *L, int index, const char *name, double min, double max)
{
    double value = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : NAN;
    if (!(value >= min && value <= max && value == floor(value)))
        ea_raise(L, "%s: expected a whole number from %.0f to %.0f", name, min, max);
    return (uint64_t)value;
}

const char *ea_check_text(lua_State *L, int index, const char *name)
{
    size_t length = 0;
    const char *text = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : NULL;
    if (!text || strlen(text) != length)
        ea_raise(L, "%s: expected text, got %s", name,
                 text ? "a NUL byte" : luaL_typename(L, index));
    return text;
}

size_t ea_check_length(lua_State *L, int index)
{
    luaL_checktype(L, index, LUA_TTABLE);
    return lua_objlen(L, index);
}

bool ea_push_field(lua_State *L, int table, const char *key)
{
    luaL_checktype(L, table, LUA_TTABLE);
    lua_pushstring(L, key);
    lua_rawget(L, table < 0 ? table - 1 : table);
    return !lua_isnil(L, -1);
}

double ea_number_field(lua_State *L, int table, const char *key, double min, double max)
{
    ea_push_field(L, table, key);
    double value = ea_check_number(L, -1, key, min, max);
    lua_pop(L, 1);
    return value;
}

uint64_t ea_integer_field(lua_State *L, int table, const char *key, double min, double max)
{
    ea_push_field(L, table, key);
    uint64_t value = ea_check_integer(L, -1, key, min, max);
    lua_pop(L, 1);
    return value;
}

bool ea_flag_field(lua_State *L, int table, const char *key)
{
    ea_push_field(L, table, key);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

int ea_choice_field(lua_State *L, int table, const char *key, const char *const *choices)
{
    ea_push_field(L, table, key);
    const char *text = ea_check_text(L, -1, key);
    int choice = 0;
    while (choices[choice] && strcmp(choices[choice], text) != 0)
        choice++;
    if (!choices[choice])
        ea_raise(L, "%s: \"%s\" is not one of the choices", key, text);
    lua_pop(L, 1);
    return choice;
}

void *ea_push_scratch(lua_State *L, size_t count, size_t size)
{
    size_t bytes = ea_times(count, size);
    if (bytes > INT32_MAX / 2)
        ea_raise(L, "the result is too large for Lua to hold");
    return memset(lua_newuserdata(L, bytes), 0, bytes);
}

void ea_check_numbers(lua_State *L, int index, const char *name, double *to, size_t count)
{
    if (!lua_istable(L, index))
        ea_raise(L, "%s: expected a list of numbers, got %s", name, luaL_typename(L, index));
    if (lua_objlen(L, index) != count)
        ea_raise(L, "%s: expected %zu numbers, got %zu", name, count, lua_objlen(L, index));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (int)i + 1);
        if (lua_type(L, -1) != LUA_TNUMBER)
            ea_raise(L, "%s: item %zu: expected a number, got %s", name, i + 1,
                     luaL_typename(L, -1));
        to[i] = lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
}

const double *ea_numbers_field(lua_State *L, int table, const char *key, size_t count)
{
    double *numbers = ea_push_scratch(L, count, sizeof *numbers);
    ea_push_field(L, table, key);
    ea_check_numbers(L, lua_gettop(L), key, numbers, count);
    return numbers;
}

void ea_push_numbers(lua_State *L, const double *numbers, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushnumber(L, numbers[i]);
        lua_rawseti(L, -2, (int)i + 1);
    }
}

void ea_set_number(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

void ea_set_flag(lua_State *L, const char *key, bool value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void ea_set_text(lua_State *L, const char *key, const char *text)
{
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

void ea_push_counts(lua_State *L, const uint32_t *counts, size_t size)
{
    lua_createtable(L, (int)size, 0);
    for (size_t i = 0; i < size; i++) {
        lua_pushnumber(L, counts[i]);
        lua_rawseti(L, -2, (int)i + 1);
    }
}
