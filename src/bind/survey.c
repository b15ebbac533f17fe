/* Surveys the columns of a table that has just been read, and tidies it before it is used. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "bind/bind.h"
#include "cluster/cluster.h"
#include "data/repeats.h"

enum { SAMPLE_VALUES = 200 };

/* Says in `misses` whether the column fails to count the rows from 0, and from 1. */
static void check_counting(const ea_table *table, const ea_column *column, uint64_t misses[2])
{
    ea_cell_scan cells = {.cells = &column->cells};
    for (size_t start = 0; start < 2; start++) {
        size_t row = 0;
        while (row < table->rows &&
               ea_scan_cell(&cells, row) == (double)(start + table->first_row + row))
            row++;
        misses[start] = column->nominal || column->date || row < table->rows;
    }
}

static int survey(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    size_t rows = table->shared ? table->all_rows : table->rows;
    uint64_t *misses = ea_push_scratch(L, 2 * (table->attributes + 1), sizeof *misses);
    for (size_t c = 0; c <= table->attributes; c++)
        check_counting(table, &table->columns[c], misses + 2 * c);
    if (table->shared)
        EA_CALL(L, ea_cluster_sum(misses, 2 * (table->attributes + 1), err));
    lua_createtable(L, (int)table->attributes + 1, 3);
    for (size_t c = 0; c <= table->attributes; c++) {
        const ea_column *column = &table->columns[c];
        lua_createtable(L, 0, 3);
        ea_set_number(L, "missing", (double)column->missing);
        ea_set_flag(L, "counts_rows", rows > 2 && !(misses[2 * c] && misses[2 * c + 1]));
        if (column->date) {
            ea_set_flag(L, "date", true);
            ea_set_number(L, "unread", (double)column->unread);
        }
        if (column->codes != EA_NO_CODES)
            ea_set_text(L, "codes", column->codes == EA_LEADING_ZEROS ? "padded" : "long");
        if (column->nominal) {
            ea_set_number(L, "distinct", (double)column->values.count);
            ea_push_words(L, &column->values, c < table->attributes ? SAMPLE_VALUES : SIZE_MAX);
            lua_setfield(L, -2, "values");
        }
        lua_rawseti(L, -2, (int)c + 1);
    }
    ea_set_number(L, "rows", (double)rows);
    ea_set_flag(L, "shared", table->shared);
    ea_set_number(L, "unlabelled", (double)table->unlabelled);
    return 1;
}

static const ea_column *check_column(lua_State *L, const ea_table *table)
{
    return &table->columns[ea_check_integer(L, 2, "column", 1, (double)table->attributes + 1) - 1];
}

static int column_values(lua_State *L)
{
    const ea_column *column = check_column(L, ea_check_handle(L, 1, EA_TABLE_HANDLE));
    if (column->nominal)
        ea_push_words(L, &column->values, SIZE_MAX);
    return column->nominal;
}

static bool same_cell(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static int first_line(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const ea_column *column = check_column(L, table);
    const char *text = lua_toboolean(L, 3) ? ea_check_text(L, 3, "value") : NULL;
    double value = text ? (double)ea_dictionary_find(&column->values, text, strlen(text)) : NAN;
    ea_cell_scan cells = {.cells = &column->cells};
    size_t row = 0;
    while (row < table->rows && !same_cell(ea_scan_cell(&cells, row), value))
        row++;
    size_t ranks = table->shared ? (size_t)ea_cluster.size : 1, r = 0;
    uint64_t *lines = ea_push_scratch(L, ranks, sizeof *lines);
    lines[table->shared ? ea_cluster.rank : 0] =
        row < table->rows ? ea_line_of(&table->lines, row) : 0;
    if (table->shared)
        EA_CALL(L, ea_cluster_sum(lines, ranks, err));
    while (r + 1 < ranks && !lines[r])
        r++;
    lua_pushnumber(L, (double)lines[r]);
    return 1;
}

/* As first_line, for all values at once, in a table that is not shared. */
static int first_lines(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const ea_column *column = check_column(L, table);
    size_t left = column->values.count;
    double *lines = ea_push_scratch(L, left, sizeof *lines);
    ea_cell_scan cells = {.cells = &column->cells};
    for (size_t row = 0; left && row < table->rows; row++) {
        double cell = ea_scan_cell(&cells, row);
        if (!isnan(cell) && !lines[(size_t)cell]) {
            lines[(size_t)cell] = (double)ea_line_of(&table->lines, row);
            left--;
        }
    }
    ea_push_numbers(L, lines, column->values.count);
    return 1;
}

static bool ascends(const double *cells, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (cells[i] <= cells[i - 1])
            return false;
    return true;
}

static int all_different(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    const ea_column *column = check_column(L, table);
    size_t rows = table->shared ? table->all_rows : table->rows;
    double *cells = ea_push_whole_column(L, table, (size_t)(column - table->columns));
    bool whole = true;
    for (size_t row = 0; row < rows && whole; row++)
        whole = cells[row] == floor(cells[row]);
    if (whole && !ascends(cells, rows))
        qsort(cells, rows, sizeof *cells, ea_compare_doubles);
    lua_pushboolean(L, whole && ascends(cells, rows));
    ea_close_handle(L, -2);
    return 1;
}

static int column_repeats(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    size_t column = (size_t)(check_column(L, table) - table->columns);
    ea_repeats found;
    EA_CALL(L, ea_column_repeats(table, column, &found, err));
    lua_createtable(L, 0, 6);
    ea_set_number(L, "rows", (double)found.rows);
    ea_set_number(L, "values", (double)found.values);
    ea_set_number(L, "largest", (double)found.largest);
    ea_set_flag(L, "whole", found.whole);
    ea_set_number(L, "differences", found.differences);
    ea_set_number(L, "expected", found.expected);
    return 1;
}

static ea_table *check_unused(lua_State *L)
{
    ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    if (table->references > 1)
        ea_raise(L, "a data set that is in use cannot be changed");
    return table;
}

static int end_change(lua_State *L, bool ok)
{
    if (ok)
        return 0;
    ea_close_handle(L, 1);
    ea_raise(L, "out of host memory for a table");
}

static int drop_attributes(lua_State *L)
{
    ea_table *table = check_unused(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    bool *dropped = ea_push_scratch(L, table->attributes, sizeof *dropped);
    for (size_t a = 0; a < table->attributes; a++) {
        lua_rawgeti(L, 2, (int)a + 1);
        dropped[a] = lua_toboolean(L, -1);
        lua_pop(L, 1);
    }
    return end_change(L, ea_table_drop_attributes(table, dropped));
}

static int rename_values(lua_State *L)
{
    ea_table *table = check_unused(L);
    const ea_column *column = check_column(L, table);
    luaL_checktype(L, 3, LUA_TTABLE);
    const char **names = ea_push_scratch(L, column->values.count, sizeof *names);
    for (size_t i = 0; i < column->values.count; i++) {
        lua_rawgeti(L, 3, (int)i + 1);
        names[i] = ea_check_text(L, -1, "value");
        lua_pop(L, 1);
    }
    if (!column->nominal)
        return 0;
    return end_change(L, ea_table_rename_values(table, (size_t)(column - table->columns), names));
}

const luaL_Reg ea_survey_functions[] = {{"survey", survey},
                                        {"first_line", first_line},
                                        {"first_lines", first_lines},
                                        {"all_different", all_different},
                                        {"column_repeats", column_repeats},
                                        {"drop_attributes", drop_attributes},
                                        {"column_values", column_values},
                                        {"rename_values", rename_values},
                                        {NULL, NULL}};
