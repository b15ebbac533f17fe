#include "rules/rows.h"

#include <float.h>

#include "base/memory.h"
#include "bind/bind.h"
#include "rules/gradients.h"
#include "rules/levels.h"
#include "rules/rule_set.h"

static const char *const counting_names[] = {"index", "published", "scalar", NULL};

EA_DEFINE_RELEASE(release_rows, ea_rows_free)

size_t ea_check_stratum(lua_State *L, int index)
{
    return lua_isnoneornil(L, index) ? EA_ALL_ROWS
                                     : ea_check_integer(L, index, "stratum", 1, EA_MAX_EXACT) - 1;
}

static const double *push_class_weights(lua_State *L, size_t classes)
{
    const double *weights = ea_numbers_field(L, 3, "class_weights", classes);
    for (size_t c = 0; c < classes; c++)
        if (!(weights[c] >= 0 && weights[c] <= DBL_MAX))
            ea_raise(L, "class_weights: expected finite numbers of at least 0");
    return weights;
}

static int upload(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_table *table = ea_check_handle(L, 2, EA_TABLE_HANDLE);
    ea_rows_options options = {
        .index = {.max_levels =
                      (uint32_t)ea_integer_field(L, 3, "levels", EA_MIN_LEVELS, EA_MAX_LEVELS),
                  .budget_bytes = SIZE_MAX,
                  .large_rows = ea_integer_field(L, 3, "large_rows", 1, EA_MAX_EXACT),
                  .copies = (uint32_t)ea_integer_field(L, 3, "copies", 1, EA_MAX_COPIES),
                  .jitter = ea_number_field(L, 3, "blur", 0, 10),
                  .seed = ea_integer_field(L, 3, "seed", 0, EA_MAX_EXACT)},
        .strata = (uint32_t)ea_integer_field(L, 3, "strata", 1, EA_MAX_STRATA),
        .counting = (ea_counting)ea_choice_field(L, 3, "counting", counting_names)};
    if (ea_push_field(L, 3, "index_memory"))
        options.index.budget_bytes = ea_check_integer(L, -1, "index_memory", 0, EA_MAX_EXACT);
    if (ea_push_field(L, 3, "class_weights"))
        options.class_weights = push_class_weights(L, ea_table_target(table)->values.count);
    ea_rows **slot = ea_push_handle(L, EA_ROWS_HANDLE, release_rows);
    EA_CALL(L, ea_rows_new(dev, table, &options, slot, err));
    ea_note_memory(L, (*slot)->index.d_maps.bytes + (*slot)->index.d_codes.bytes);
    lua_pushnumber(L, (*slot)->weights.effective_rows);
    return 2;
}

static ea_rows *check_rows(lua_State *L)
{
    ea_rows *rows = ea_check_handle(L, 1, EA_ROWS_HANDLE);
    EA_CALL(L, ea_rows_check(rows, err));
    return rows;
}

static uint32_t check_list(lua_State *L, int index, const ea_rows *rows)
{
    return (uint32_t)ea_check_integer(L, index, "list", 1, rows->list_count) - 1;
}

static int reset(lua_State *L)
{
    ea_rows *rows = ea_check_handle(L, 1, EA_ROWS_HANDLE);
    size_t count = ea_check_length(L, 2);
    if (count < 1 || count > EA_MAX_LISTS)
        ea_raise(L, "expected from 1 to %d lists", EA_MAX_LISTS);
    const char **parts = ea_push_scratch(L, count, sizeof *parts);
    for (size_t l = 0; l < count; l++) {
        lua_rawgeti(L, 2, (int)l + 1);
        parts[l] = ea_check_part(L, -1, rows->table);
        lua_pop(L, 1);
    }
    EA_CALL(L, ea_rows_reset(rows, parts, (uint32_t)count, err));
    return 0;
}

static int remaining_rows(lua_State *L)
{
    const ea_rows *rows = check_rows(L);
    const ea_list *list = &rows->lists[check_list(L, 2, rows)];
    double *by_class = ea_push_scratch(L, rows->class_count, sizeof *by_class);
    ea_rows_weigh(rows, list->remaining.bits, by_class);
    ea_push_numbers(L, by_class, rows->class_count);
    return 1;
}

static int focus(lua_State *L)
{
    ea_rows *rows = check_rows(L);
    ea_list *list = &rows->lists[check_list(L, 2, rows)];
    uint32_t class_id = (uint32_t)ea_check_integer(L, 3, "class", 1, rows->class_count) - 1;
    EA_CALL(L, ea_rows_focus(rows, list, class_id, err));
    return 0;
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
    static const char *const covering_names[] = {"count", "remove", "tail", NULL};
    ea_rows *rows = check_rows(L);
    luaL_checktype(L, 3, LUA_TTABLE);
    ea_covering covering = (ea_covering)luaL_checkoption(L, 4, NULL, covering_names);
    size_t counted = lua_toboolean(L, 5) ? rows->class_count : 0;
    const ea_rule_list *rules = ea_check_rules(L, 2, rows->table, true);
    int rules_handle = lua_gettop(L);
    uint32_t *owners = ea_push_scratch(L, rules->count, sizeof *owners);
    for (size_t r = 0; r < rules->count; r++) {
        lua_rawgeti(L, 3, (int)r + 1);
        owners[r] = check_list(L, -1, rows);
        lua_pop(L, 1);
    }
    double *by_class = ea_push_scratch(L, rules->count * counted, sizeof *by_class);
    EA_CALL(L, ea_rows_cover(rows, rules, owners, covering, counted ? by_class : NULL, err));
    ea_push_numbers(L, by_class, rules->count * counted);
    ea_close_handle(L, rules_handle);
    return 1;
}

/* Reads a field that has a number for each row of the table, and orders them by position. */
static const double *read_by_position(lua_State *L, int table, const char *key, const ea_rows *rows,
                                      double *by_position)
{
    int top = lua_gettop(L);
    if (!lua_istable(L, table) || !ea_push_field(L, table, key))
        return NULL;
    const double *by_row = ea_numbers_field(L, table, key, rows->table->rows);
    for (size_t position = 0; position < rows->index.host.position_count; position++)
        by_position[position] = by_row[ea_index_row(&rows->index, position)];
    lua_settop(L, top);
    return by_position;
}

static int set_gradients(lua_State *L)
{
    ea_rows *rows = check_rows(L);
    size_t positions = rows->index.host.position_count;
    luaL_checktype(L, 2, LUA_TTABLE);
    uint64_t seed = ea_check_integer(L, 3, "seed", 0, EA_MAX_EXACT);
    ea_slopes *slopes = ea_push_scratch(L, rows->list_count, sizeof *slopes);
    double *room = ea_push_scratch(L, 2 * positions * rows->list_count, sizeof *room);
    int top = lua_gettop(L);
    for (size_t l = 0; l < rows->list_count; l++, room += 2 * positions) {
        lua_rawgeti(L, 2, (int)l + 1);
        slopes[l].gradient = read_by_position(L, top + 1, "gradient", rows, room);
        slopes[l].curvature = read_by_position(L, top + 1, "curvature", rows, room + positions);
        lua_settop(L, top);
    }
    EA_CALL(L, ea_rows_set_gradients(rows, slopes, seed, err));
    return 0;
}

/* Lists the rows of the table that one rule matches, among those that a list has left. */
static int matching_rows(lua_State *L)
{
    ea_rows *rows = check_rows(L);
    const ea_list *list = &rows->lists[check_list(L, 3, rows)];
    const ea_rule_list *rules = ea_check_conditions(L, 2, rows->table, true);
    luaL_argcheck(L, rules->count == 1, 2, "expected one rule");
    uint32_t *matches = ea_push_scratch(L, ea_rows_match_words(rows), sizeof *matches);
    bool *by_row = ea_push_scratch(L, rows->table->rows, sizeof *by_row);
    EA_CALL(L, ea_rows_match(rows, rules, matches, err));
    for (uint32_t position = 0; position < rows->index.host.position_count; position++)
        if (rows->index.host.numbers[position] % rows->options.index.copies == 0)
            by_row[ea_index_row(&rows->index, position)] =
                ea_bit(matches, position) && ea_bit(list->remaining.bits, position);
    lua_newtable(L);
    for (size_t row = 0, count = 0; row < rows->table->rows; row++)
        if (by_row[row]) {
            lua_pushnumber(L, (double)row + 1);
            lua_rawseti(L, -2, (int)++count);
        }
    return 1;
}

/* Estimates the bytes that a run of a rule population takes on the device, with its strata. */
static int run_bytes(lua_State *L)
{
    enum { STATE_BYTES = 96, MARGIN = 2 }; /* for each rule; for the pieces and the list's own */
    const ea_rows *rows = check_rows(L);
    size_t slots = ea_check_integer(L, 2, "size", 1, 1e6) + rows->options.strata;
    size_t conditions = ea_check_integer(L, 3, "max_conditions", 1, 1e6);
    ea_rule_set set = ea_rule_set_shape(
        &rows->index, (uint32_t)ea_min(conditions, rows->index.host.attribute_count));
    size_t masks = rows->index.own_rows / 8 * rows->weights.plane_count * MARGIN;
    lua_pushnumber(
        L, (double)(2 * ea_rule_set_place(&set, slots, NULL) + slots * STATE_BYTES + masks));
    return 1;
}

static int streamed_bytes(lua_State *L)
{
    lua_pushnumber(L, (double)check_rows(L)->index.stream.bytes_filled);
    return 1;
}

const luaL_Reg ea_rows_functions[] = {{"upload", upload},
                                      {"reset_rows", reset},
                                      {"remaining_rows", remaining_rows},
                                      {"focus", focus},
                                      {"evaluate_rules", evaluate},
                                      {"cover", cover},
                                      {"set_gradients", set_gradients},
                                      {"matching_rows", matching_rows},
                                      {"run_bytes", run_bytes},
                                      {"streamed_bytes", streamed_bytes},
                                      {NULL, NULL}};
