/* Binds the parts of a data set. In Lua, a part is a string with a byte for each row. */
#include "bind/bind.h"
#include "data/share.h"

const char *ea_check_part(lua_State *L, int index, const ea_table *table)
{
    if (!lua_toboolean(L, index))
        return NULL;
    if (lua_type(L, index) != LUA_TSTRING || lua_objlen(L, index) != table->rows)
        ea_raise(L, "expected a part of this data set");
    return lua_tostring(L, index);
}

/* Pushes the rows of a fold, or those of all the other folds, as { bytes, rows }. */
static void push_side(lua_State *L, const uint16_t *folds, size_t rows, uint32_t fold, bool inside,
                      char *bytes)
{
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        bytes[row] = (char)(folds[row] && (folds[row] == fold) == inside);
        count += (size_t)bytes[row];
    }
    lua_createtable(L, 0, 2);
    lua_pushlstring(L, bytes, rows);
    lua_setfield(L, -2, "bytes");
    ea_set_number(L, "rows", (double)count);
}

static int deal_folds(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const char *part = ea_check_part(L, 2, table);
    uint32_t count = (uint32_t)ea_check_integer(L, 3, "folds", 2, EA_MAX_FOLDS);
    uint64_t seed = ea_check_integer(L, 4, "seed", 0, EA_MAX_EXACT);
    uint16_t *folds = ea_push_scratch(L, table->rows, sizeof *folds);
    char *bytes = ea_push_scratch(L, table->rows, 1);
    EA_CALL(L, ea_deal_folds(table, part, count, seed, folds, err));
    lua_createtable(L, (int)count, 0);
    for (uint32_t fold = 1; fold <= count; fold++) {
        lua_createtable(L, 0, 2);
        push_side(L, folds, table->rows, fold, false, bytes);
        lua_setfield(L, -2, "train");
        push_side(L, folds, table->rows, fold, true, bytes);
        lua_setfield(L, -2, "test");
        lua_rawseti(L, -2, (int)fold);
    }
    return 1;
}

static int select_rows(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const char *part = ea_check_part(L, 2, table);
    ea_table **slot = ea_push_table_handle(L);
    EA_CALL(L, ea_table_select(table, part, slot, err));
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

const luaL_Reg ea_part_functions[] = {{"deal_folds", deal_folds},
                                      {"select_rows", select_rows},
                                      {"outline", outline},
                                      {"gather_rows", gather_rows},
                                      {NULL, NULL}};
