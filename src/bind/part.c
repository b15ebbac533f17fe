/* Binds the parts of a data set. In Lua, a part is a string with a byte for each row, and
 * the keys of splits.h are a string with four. */
#include <math.h>

#include "base/parallel.h"
#include "bind/bind.h"
#include "data/share.h"
#include "data/splits.h"

const char *ea_check_part(lua_State *L, int index, const ea_table *table)
{
    if (!lua_toboolean(L, index))
        return NULL;
    if (lua_type(L, index) != LUA_TSTRING || lua_objlen(L, index) != table->rows)
        ea_raise(L, "expected a part of this data set");
    return lua_tostring(L, index);
}

/* Lua aligns a string's bytes well enough for these. */
static const uint32_t *check_keys(lua_State *L, int index, const ea_table *table)
{
    if (lua_type(L, index) != LUA_TSTRING || lua_objlen(L, index) != table->rows * sizeof(uint32_t))
        ea_raise(L, "expected keys of this data set");
    return (const uint32_t *)(const void *)lua_tostring(L, index);
}

/* Gives nil and the row instead, if a cell is missing. */
static int split_keys(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    size_t a = ea_check_integer(L, 2, "column", 1, (double)table->attributes) - 1;
    size_t rows = table->shared ? table->all_rows : table->rows;
    bool ordered = lua_toboolean(L, 3);
    uint32_t *keys = ea_push_scratch(L, rows, sizeof *keys);
    const double *cells = ea_push_whole_column(L, table, a);
    for (size_t row = 0; row < rows; row++)
        if (isnan(cells[row])) {
            lua_pushnil(L);
            lua_pushnumber(L, (double)row + 1);
            return 2;
        }
    EA_CALL(L, ea_split_keys(cells, rows, ordered, keys, err));
    ea_close_handle(L, -1);
    lua_pushlstring(L, (const char *)keys, rows * sizeof *keys);
    return 1;
}

static int count_keys(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const char *part = ea_check_part(L, 2, table);
    const uint32_t *keys = check_keys(L, 3, table);
    size_t count;
    EA_CALL(L, ea_count_keys(keys, table->rows, part, &count, err));
    lua_pushnumber(L, (double)count);
    return 1;
}

static int select_keys(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const char *part = ea_check_part(L, 2, table);
    const uint32_t *keys = check_keys(L, 3, table);
    uint32_t *kept = ea_push_scratch(L, table->rows, sizeof *kept);
    size_t count = 0;
    for (size_t row = 0; row < table->rows; row++)
        if (ea_has_row(part, row))
            kept[count++] = keys[row];
    lua_pushlstring(L, (const char *)kept, count * sizeof *kept);
    return 1;
}

typedef struct {
    uint16_t *folds; /* by row */
    char *bytes;     /* room for a part */
    size_t rows;
} dealing;

static dealing push_dealing(lua_State *L, size_t rows)
{
    uint16_t *folds = ea_push_scratch(L, rows, sizeof *folds);
    return (dealing){folds, ea_push_scratch(L, rows, 1), rows};
}

/* Sets a field to the rows of the folds from `first` to `last` but `except`, as { bytes, rows }. */
static void set_side(lua_State *L, const char *name, const dealing *d, uint32_t first,
                     uint32_t last, uint32_t except)
{
    size_t count = 0;
    for (size_t row = 0; row < d->rows; row++) {
        uint32_t fold = d->folds[row];
        d->bytes[row] = (char)(fold >= first && fold <= last && fold != except);
        count += (size_t)d->bytes[row];
    }
    lua_createtable(L, 0, 2);
    lua_pushlstring(L, d->bytes, d->rows);
    lua_setfield(L, -2, "bytes");
    ea_set_number(L, "rows", (double)count);
    lua_setfield(L, -2, name);
}

/* Appends a fold that tests on `test`, and trains on the others up to `last`. */
static void add_fold(lua_State *L, const dealing *d, uint32_t test, uint32_t last)
{
    lua_createtable(L, 0, 2);
    set_side(L, "train", d, 1, last, test);
    set_side(L, "test", d, test, test, 0);
    lua_rawseti(L, -2, (int)lua_objlen(L, -2) + 1);
}

static int deal_folds(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const char *part = ea_check_part(L, 2, table);
    uint32_t count = (uint32_t)ea_check_integer(L, 3, "folds", 2, EA_MAX_FOLDS);
    uint64_t seed = ea_check_integer(L, 4, "seed", 0, EA_MAX_EXACT);
    const uint32_t *keys = lua_toboolean(L, 5) ? check_keys(L, 5, table) : NULL;
    dealing d = push_dealing(L, table->rows);
    EA_CALL(L, keys ? ea_deal_groups(table, keys, part, count, seed, d.folds, err)
                    : ea_deal_folds(table, part, count, seed, d.folds, err));
    lua_createtable(L, (int)count, 0);
    for (uint32_t fold = 1; fold <= count; fold++)
        add_fold(L, &d, fold, count);
    return 1;
}

static int forward_folds(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const char *part = ea_check_part(L, 2, table);
    uint32_t count = (uint32_t)ea_check_integer(L, 3, "folds", 1, EA_MAX_FOLDS);
    const uint32_t *keys = check_keys(L, 4, table);
    dealing d = push_dealing(L, table->rows);
    EA_CALL(L, ea_cut_periods(keys, table->rows, part, count + 1, d.folds, err));
    lua_createtable(L, (int)count, 0);
    for (uint32_t period = count + 1; period > 1; period--)
        add_fold(L, &d, period, period);
    return 1;
}

static int select_rows(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const char *part = ea_check_part(L, 2, table);
    int threads = (int)ea_check_integer(L, 3, "threads", 1, EA_MAX_THREADS);
    ea_table **slot = ea_push_table_handle(L);
    EA_CALL(L, ea_table_select(table, part, threads, slot, err));
    ea_note_table(L, *slot);
    return 1;
}

/* Gives the outline of a table that is this rank's share, its first row and its number of rows. */
static int outline(lua_State *L)
{
    ea_table *share = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    ea_table **slot = ea_push_table_handle(L);
    if (share->share)
        ea_raise(L, "an outline has no outline");
    EA_CALL(L, ea_table_declare_share(share, err));
    EA_CALL(L, ea_table_outline(share, slot, err));
    lua_pushnumber(L, (double)share->first_row + 1);
    lua_pushnumber(L, (double)share->rows);
    return 3;
}

static int gather_rows(lua_State *L)
{
    const ea_table *share = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    ea_table **slot = ea_push_table_handle(L);
    EA_CALL(L, ea_table_gather(share, slot, err));
    ea_note_table(L, *slot);
    return 1;
}

const luaL_Reg ea_part_functions[] = {
    {"split_keys", split_keys}, {"count_keys", count_keys},       {"select_keys", select_keys},
    {"deal_folds", deal_folds}, {"forward_folds", forward_folds}, {"select_rows", select_rows},
    {"outline", outline},       {"gather_rows", gather_rows},     {NULL, NULL}};
