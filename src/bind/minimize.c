/* What the optimisers that are written in Lua need: random numbers, workers, a checksum, and
 * the choice of a front. */
#include <math.h>
#include <zlib.h>

#include "bind/program.h"
#include "compute/workers.h"
#include "optim/volume_subset.h"

/* Returns a list of uniform numbers between 0 and 1, with neither end included. */
static int uniform(lua_State *L)
{
    ea_keys keys = ea_keys_of(ea_check_integer(L, 1, "seed", 0, EA_MAX_EXACT));
    uint32_t stream = (uint32_t)ea_check_integer(L, 2, "stream", 0, UINT32_MAX);
    uint32_t round = (uint32_t)ea_check_integer(L, 3, "round", 0, EA_MAX_EXACT);
    int count = (int)ea_check_integer(L, 4, "count", 0, 1 << 26);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i += 4) {
        ea_words w =
            ea_keyed_philox(ea_counter(stream, round, (uint32_t)i, EA_FOR_STRATEGY), &keys);
        const uint32_t words[] = {w.x, w.y, w.z, w.w};
        for (int k = 0; k < 4 && i + k < count; k++) {
            lua_pushnumber(L, (words[k] + 0.5) * 0x1p-32);
            lua_rawseti(L, -2, i + k + 1);
        }
    }
    return 1;
}

EA_DEFINE_RELEASE(release_workers, ea_workers_free)

static int new_workers(lua_State *L)
{
    const char *command = ea_check_text(L, 1, "command");
    size_t count = ea_check_integer(L, 2, "workers", 1, 1024);
    double timeout = ea_check_number(L, 3, "timeout", 0, INFINITY);
    size_t width =
        lua_isnoneornil(L, 4) ? 1 : ea_check_integer(L, 4, "width", 1, EA_MAX_ANSWER_WIDTH);
    ea_workers **slot = ea_push_handle(L, EA_WORKERS_HANDLE, release_workers);
    EA_CALL(L, ea_workers_new(command, count, timeout, width, slot, err));
    return 1;
}

/* Pushes one number, or a list of several. */
static void push_answer(lua_State *L, const double *row, size_t width)
{
    if (width > 1)
        lua_createtable(L, (int)width, 0);
    for (size_t m = 0; m < width; m++) {
        lua_pushnumber(L, isnan(row[m]) ? NAN : row[m]); /* other NaNs pass for pointers */
        if (width > 1)
            lua_rawseti(L, -2, (int)m + 1);
    }
}

/* Evaluates points on the workers. It returns nothing if a held signal ended the work. */
static int work(lua_State *L)
{
    ea_workers *workers = ea_check_handle(L, 1, EA_WORKERS_HANDLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_checktype(L, 3, LUA_TTABLE);
    size_t count = lua_objlen(L, 2), width = ea_workers_width(workers);
    const char **points = ea_push_scratch(L, count, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, (int)i + 1);
        luaL_checktype(L, -1, LUA_TSTRING);
        points[i] = lua_tostring(L, -1); /* which the list keeps alive */
        lua_pop(L, 1);
    }
    double *values = ea_push_scratch(L, count, width * sizeof *values);
    for (size_t i = 0; i < count * width; i++)
        values[i] = NAN;
    ea_workers_record record;
    ea_error err;
    ea_status status = ea_workers_evaluate(workers, points, count, values, &record, &err);
    for (size_t i = 0; i < count && (status == EA_OK || status == EA_INTERRUPTED); i++) {
        push_answer(L, values + i * width, width);
        lua_rawseti(L, 3, (int)i + 1);
    }
    if (status == EA_INTERRUPTED && ea_current->held_signal)
        return 0;
    ea_raise_if_failed(L, status, &err);
    lua_pushvalue(L, 3);
    lua_pushnumber(L, (double)record.failures);
    lua_pushstring(L, record.cause);
    return 3;
}

static int improve_volume(lua_State *L)
{
    size_t count = ea_check_length(L, 1), size = ea_check_length(L, 2);
    size_t fixed = ea_check_integer(L, 3, "fixed", 0, (double)size);
    double reference = ea_check_number(L, 4, "reference", 0, 1e100);
    size_t passes = ea_check_integer(L, 5, "passes", 0, 1e6);
    ea_triple *points = ea_push_scratch(L, count, sizeof *points);
    size_t *chosen = ea_push_scratch(L, size, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        double row[3];
        lua_rawgeti(L, 1, (int)i + 1);
        ea_check_numbers(L, lua_gettop(L), "a point", row, 3);
        points[i] = (ea_triple){row[0], row[1], row[2]};
        lua_pop(L, 1);
    }
    for (size_t k = 0; k < size; k++) {
        lua_rawgeti(L, 2, (int)k + 1);
        chosen[k] = ea_check_integer(L, lua_gettop(L), "a position", 1, (double)count) - 1;
        lua_pop(L, 1);
    }
    ea_volume_subset subset = {points, count, chosen, size, fixed, reference};
    EA_CALL(L, ea_volume_subset_improve(subset, size > fixed ? passes : 0, err));
    for (size_t k = 0; k < size; k++) {
        lua_pushnumber(L, (double)chosen[k] + 1);
        lua_rawseti(L, 2, (int)k + 1);
    }
    return 0;
}

static int checksum(lua_State *L)
{
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    lua_pushnumber(L, (double)crc32_z(0, (const Bytef *)bytes, size));
    return 1;
}

const luaL_Reg ea_minimize_functions[] = {
    {"uniform", uniform},   {"workers", new_workers},
    {"work", work},         {"improve_volume", improve_volume},
    {"checksum", checksum}, {NULL, NULL}};
