#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "bind/bind.h"
#include "data/date.h"
#include "data/share.h"
#include "data/threshold.h"

EA_DEFINE_RELEASE(release_table, ea_table_free)

ea_table **ea_push_table_handle(lua_State *L)
{
    return ea_push_handle(L, EA_TABLE_HANDLE, release_table);
}

void ea_note_table(lua_State *L, const ea_table *table)
{
    ea_note_memory(L, ea_table_bytes(table));
}

double *ea_push_whole_column(lua_State *L, const ea_table *table, size_t column)
{
    size_t rows = table->shared ? table->all_rows : table->rows;
    double **slot = ea_push_handle(L, EA_BYTES_HANDLE, free);
    double *cells = *slot = ea_alloc(rows, sizeof *cells);
    if (!cells)
        ea_raise(L, "out of host memory for a column");
    ea_cells all = {0};
    ea_error err;
    ea_status status = table->shared ? ea_table_gather_column(table, column, &all, &err) : EA_OK;
    if (status == EA_OK)
        ea_cells_read(table->shared ? &all : &table->columns[column].cells, 0, rows, cells);
    ea_cells_clear(&all);
    ea_raise_if_failed(L, status, &err);
    return cells;
}

void ea_push_words(lua_State *L, const ea_dictionary *words, size_t most)
{
    size_t count = words->count < most ? words->count : most;
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, words->words[i * words->count / count].text);
        lua_rawseti(L, -2, (int)i + 1);
    }
}

/* The cells are the list on top: numbers, or texts if nominal, and false where missing. */
static void fill_column(lua_State *L, ea_column *column, size_t rows, bool may_miss)
{
    for (size_t row = 0; column->nominal && row < rows; row++) {
        lua_rawgeti(L, -1, (int)row + 1);
        const char *text = lua_toboolean(L, -1) ? ea_check_text(L, -1, column->name) : NULL;
        if (text && ea_dictionary_add(&column->values, text, strlen(text)) == EA_ABSENT)
            ea_raise(L, "out of host memory for a table");
        lua_pop(L, 1);
    }
    ea_dictionary_sort(&column->values);
    double cells[EA_SEGMENT_ROWS];
    for (size_t row = 0; row < rows; row++) {
        size_t i = row % EA_SEGMENT_ROWS;
        lua_rawgeti(L, -1, (int)row + 1);
        if (may_miss && !lua_toboolean(L, -1)) {
            cells[i] = NAN;
            column->missing++;
        } else if (column->nominal) {
            const char *text = ea_check_text(L, -1, column->name);
            cells[i] = (double)ea_dictionary_find(&column->values, text, strlen(text));
        } else {
            cells[i] = ea_check_number(L, -1, column->name, -0x1.fffffffffffffp1023,
                                       0x1.fffffffffffffp1023) +
                       0.0;
        }
        lua_pop(L, 1);
        if ((i + 1 == EA_SEGMENT_ROWS || row + 1 == rows) &&
            !ea_cells_append(&column->cells, cells, i + 1))
            ea_raise(L, "out of host memory for a table");
    }
}

static void fill_weights(lua_State *L, int column, ea_table *table)
{
    ea_push_field(L, column, "name");
    const char *name = ea_check_text(L, -1, "name");
    EA_CALL(L, ea_table_add_weights(table, name, err));
    for (size_t row = 0; row < table->rows; row++) {
        lua_rawgeti(L, column, (int)row + 1);
        table->weights[row] = ea_check_number(L, -1, name, 0, DBL_MAX) + 0.0;
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static int from_columns(lua_State *L)
{
    size_t count = ea_check_length(L, 1), rows = ea_check_integer(L, 2, "rows", 1, EA_MAX_ROWS);
    bool weighted = !lua_isnoneornil(L, 3);
    if (count < 2)
        ea_raise(L, "a table needs an attribute and a class");
    ea_table **slot = ea_push_table_handle(L);
    EA_CALL(L, ea_table_new(rows, count - 1, slot, err));
    for (size_t c = 0; c < count; c++) {
        lua_rawgeti(L, 1, (int)c + 1);
        ea_push_field(L, -1, "name");
        const char *name = ea_check_text(L, -1, "name");
        bool nominal =
            c + 1 < count ? ea_flag_field(L, -2, "nominal") : !ea_flag_field(L, -2, "response");
        EA_CALL(L, ea_table_add_column(*slot, name, nominal, err));
        lua_pop(L, 1);
        (*slot)->columns[c].date = ea_flag_field(L, -1, "date");
        fill_column(L, &(*slot)->columns[c], rows, c + 1 < count);
        lua_pop(L, 1);
    }
    if (!ea_table_target(*slot)->nominal)
        EA_CALL(L, ea_table_take_response(*slot, err));
    if (weighted)
        fill_weights(L, 3, *slot);
    ea_note_table(L, *slot);
    return 1;
}

static void push_column(lua_State *L, const ea_column *column)
{
    lua_createtable(L, 0, 2);
    ea_set_text(L, "name", column->name);
    if (column->date)
        ea_set_flag(L, "date", true);
    if (!column->nominal)
        return;
    ea_push_words(L, &column->values, SIZE_MAX);
    lua_setfield(L, -2, "values");
}

static void describe_response(lua_State *L, const ea_table *table, double total_weight)
{
    const double *response = table->response;
    double least = *response, most = *response, mean = 0;
    for (size_t row = 0; row < table->rows; row++) {
        mean += response[row] * ((table->weights ? table->weights[row] : 1) / total_weight);
        least = response[row] < least ? response[row] : least;
        most = response[row] > most ? response[row] : most;
    }
    ea_set_number(L, "least", least);
    ea_set_number(L, "most", most);
    ea_set_number(L, "mean", mean);
}

static int describe(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const ea_column *target = ea_table_target(table);
    uint32_t *class_rows = ea_push_scratch(L, target->values.count, sizeof *class_rows);
    double *class_totals = ea_push_scratch(L, target->values.count, sizeof *class_totals);
    ea_cell_scan classes = {.cells = &target->cells};
    for (size_t row = 0; row < table->rows; row++) {
        size_t c = (size_t)ea_scan_cell(&classes, row);
        class_rows[c]++;
        if (table->weights)
            class_totals[c] += table->weights[row];
    }
    for (size_t c = 0; !table->weights && c < target->values.count; c++)
        class_totals[c] = class_rows[c];
    lua_createtable(L, (int)table->attributes + 1, 4);
    for (size_t c = 0; c <= table->attributes; c++) {
        push_column(L, &table->columns[c]);
        lua_rawseti(L, -2, (int)c + 1);
    }
    ea_set_number(L, "rows", (double)table->rows);
    ea_push_counts(L, class_rows, target->values.count);
    lua_setfield(L, -2, "class_rows");
    ea_push_numbers(L, class_totals, target->values.count);
    lua_setfield(L, -2, "class_totals");
    if (table->weights)
        ea_set_text(L, "weights", table->columns[table->attributes + 1].name);
    if (table->response && table->rows)
        describe_response(L, table, *class_totals);
    return 1;
}

static int row_weights(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    if (table->weights)
        ea_push_numbers(L, table->weights, table->rows);
    else
        lua_pushnil(L);
    return 1;
}

static int column_cells(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const ea_column *column =
        &table->columns[ea_check_integer(L, 2, "column", 1, (double)table->attributes + 1) - 1];
    if (table->response && column == ea_table_target(table)) {
        ea_push_numbers(L, table->response, table->rows);
        return 1;
    }
    ea_cell_scan cells = {.cells = &column->cells};
    lua_createtable(L, (int)table->rows, 0);
    for (size_t row = 0; row < table->rows; row++) {
        double cell = ea_scan_cell(&cells, row);
        if (isnan(cell))
            lua_pushboolean(L, false);
        else if (column->nominal)
            lua_pushstring(L, column->values.words[(size_t)cell].text);
        else
            lua_pushnumber(L, cell);
        lua_rawseti(L, -2, (int)row + 1);
    }
    return 1;
}

static int check_rules(lua_State *L)
{
    ea_check_rules(L, 2, ea_check_handle(L, 1, EA_TABLE_HANDLE), false);
    return 0;
}

static int apply_rules(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    int threads = (int)ea_check_integer(L, 3, "threads", 1, EA_MAX_THREADS);
    const ea_rule_list *list = ea_check_rules(L, 2, table, false);
    const ea_column *target = ea_table_target(table);
    size_t classes = target->values.count;
    uint32_t *decided = ea_push_scratch(L, table->rows, sizeof *decided);
    uint32_t *counts = ea_push_scratch(L, (list->count + 1) * classes, sizeof *counts);
    ea_predict(table, list, threads, decided);
    ea_cell_scan labels = {.cells = &target->cells};
    for (size_t row = 0; row < table->rows; row++)
        counts[decided[row] * classes + (size_t)ea_scan_cell(&labels, row)]++;
    lua_newtable(L);
    for (size_t r = 0; r <= list->count; r++) {
        ea_push_counts(L, counts + r * classes, classes);
        lua_rawseti(L, -2, (int)r + 1);
    }
    return 1;
}

static int decide(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    int threads = (int)ea_check_integer(L, 3, "threads", 1, EA_MAX_THREADS);
    const ea_rule_list *list = ea_check_rules(L, 2, table, false);
    uint32_t *decided = ea_push_scratch(L, table->rows, sizeof *decided);
    ea_predict(table, list, threads, decided);
    for (size_t row = 0; row < table->rows; row++)
        decided[row]++;
    ea_push_counts(L, decided, table->rows);
    return 1;
}

static int parse_date(lua_State *L)
{
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    double seconds;
    if (ea_date_parse(text, length, &seconds))
        lua_pushnumber(L, seconds);
    else
        lua_pushnil(L);
    return 1;
}

static int threshold(lua_State *L)
{
    const double most = lua_toboolean(L, 3) ? 1e15 : DBL_MAX; /* a year must fit an int */
    lua_pushnumber(L,
                   ea_threshold(ea_check_number(L, 1, "outside", -most, most),
                                ea_check_number(L, 2, "inside", -most, most), lua_toboolean(L, 3)));
    return 1;
}

const luaL_Reg ea_table_functions[] = {{"parse_date", parse_date},
                                       {"threshold", threshold},
                                       {"from_columns", from_columns},
                                       {"describe", describe},
                                       {"column_cells", column_cells},
                                       {"row_weights", row_weights},
                                       {"check_rules", check_rules},
                                       {"apply_rules", apply_rules},
                                       {"decide", decide},
                                       {NULL, NULL}};
