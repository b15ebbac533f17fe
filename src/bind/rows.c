#include "rules/rows.h"

#include "bind/bind.h"
#include "data/levels.h"

static const char *const counting_names[] = {"index", "published", "scalar", NULL};

static void release_rows(void *rows)
{
    ea_rows_free(rows);
}

size_t ea_check_stratum(lua_State *L, int index)
{
    return lua_isnoneornil(L, index) ? EA_ALL_ROWS
                                     : ea_check_integer(L, index, "stratum", 1, EA_MAX_EXACT) - 1;
}

static int upload(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_table *table = ea_check_handle(L, 2, EA_TABLE_HANDLE);
    ea_rows_options options = {
        .index = {(uint32_t)ea_integer_field(L, 3, "levels", EA_MIN_LEVELS, EA_MAX_LEVELS),
                  SIZE_MAX},
        .strata = (uint32_t)ea_integer_field(L, 3, "strata", 1, EA_MAX_STRATA),
        .counting = (ea_counting)ea_choice_field(L, 3, "counting", counting_names),
        .seed = ea_integer_field(L, 3, "seed", 0, EA_MAX_EXACT)};
    if (ea_push_field(L, 3, "index_memory"))
        options.index.budget_bytes = ea_check_integer(L, -1, "index_memory", 0, EA_MAX_EXACT);
    ea_rows **slot = ea_push_handle(L, EA_ROWS_HANDLE, release_rows);
    EA_CALL(L, ea_rows_new(dev, table, &options, slot, err));
    ea_note_memory(L, (*slot)->index.d_maps.bytes + (*slot)->index.d_codes.bytes);
    return 1;
}

static int live_rows(lua_State *L)
{
    const ea_rows *rows = ea_check_handle(L, 1, EA_ROWS_HANDLE);
    ea_push_counts(L, rows->live.class_rows, rows->live.class_count);
    return 1;
}

static int evaluate(lua_State *L)
{
    ea_rows *rows = ea_check_handle(L, 1, EA_ROWS_HANDLE);
    size_t stratum = ea_check_stratum(L, 3), repeats = ea_check_integer(L, 4, "repeats", 1, 1e6);
    const ea_rule_list *list = ea_check_rules(L, 2, rows->table, true);
    int list_handle = lua_gettop(L);
    ea_counts *counts = ea_push_scratch(L, list->count, sizeof *counts);
    EA_CALL(L, ea_rows_evaluate(rows, list, stratum, repeats, counts, err));
    lua_createtable(L, (int)list->count, 0);
    for (size_t r = 0; r < list->count; r++) {
        lua_createtable(L, 0, 3);
        ea_set_number(L, "matched", counts[r].matched);
        ea_set_number(L, "correct", counts[r].correct);
        ea_set_number(L, "positives", counts[r].positives);
        lua_rawseti(L, -2, (int)r + 1);
    }
    ea_close_handle(L, list_handle);
    return 1;
}

static int cover(lua_State *L)
{
    ea_rows *rows = ea_check_handle(L, 1, EA_ROWS_HANDLE);
    bool remove = lua_toboolean(L, 3);
    const ea_rule_list *list = ea_check_rules(L, 2, rows->table, true);
    if (list->count != 1)
        ea_raise(L, "expected a rule");
    uint32_t *by_class = ea_push_scratch(L, rows->live.class_count, sizeof *by_class);
    EA_CALL(L, ea_rows_cover(rows, list, remove, by_class, err));
    ea_push_counts(L, by_class, rows->live.class_count);
    return 1;
}

const luaL_Reg ea_rows_functions[] = {{"upload", upload},
                                      {"live_rows", live_rows},
                                      {"evaluate_rules", evaluate},
                                      {"cover", cover},
                                      {NULL, NULL}};
