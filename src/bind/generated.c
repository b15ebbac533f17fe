/* Fills a table from a kernel's array, a piece at a time, for the generators of data. */
#include <string.h>

#include "base/parallel.h"
#include "bind/bind.h"
#include "compute/array.h"

/* The column's table is on top. Its values are in byte order. */
static void add_column(lua_State *L, ea_table *table, size_t c)
{
    ea_push_field(L, -1, "name");
    const char *name = ea_check_text(L, -1, "name");
    bool nominal = ea_push_field(L, -2, "values");
    size_t count = lua_istable(L, -1) ? lua_objlen(L, -1) : 0;
    if (nominal && !count)
        ea_raise(L, "%s: expected a list of values", name);
    EA_CALL(L, ea_table_add_column(table, name, nominal, err));
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (int)i + 1);
        const char *value = ea_check_text(L, -1, name);
        if (ea_dictionary_add(&table->columns[c].values, value, strlen(value)) != i)
            ea_raise(L, "%s: cannot add the value %s", name, value);
        lua_pop(L, 1);
    }
    lua_pop(L, 2);
}

typedef struct {
    const ea_matrix *items;
    ea_table *table;
    size_t from, to, count;
} filling;

enum { ROWS_A_TASK = 512 }; /* which stay in the cache while they are turned into columns */

/* A nominal cell is its value's number from 1. */
static void fill_some(const void *context, size_t number)
{
    const filling *f = context;
    size_t first = number * ROWS_A_TASK,
           end = first + ROWS_A_TASK < f->count ? first + ROWS_A_TASK : f->count;
    for (uint32_t c = 0; c <= f->table->attributes; c++) {
        const ea_column *column = &f->table->columns[c];
        for (size_t i = first; i < end; i++) {
            double cell = ea_item(f->items, f->from + i, c) + 0.0;
            bool listed = cell >= 1 && cell <= (double)column->values.count;
            column->cells[f->to + i] = !column->nominal ? cell : listed ? (uint32_t)cell - 1 : 0;
        }
    }
}

/* Calls argument 3 until the table is full. It gives an array and the first row to take from it. */
static void fill(lua_State *L, ea_table *table, int threads)
{
    for (size_t filled = 0; filled < table->rows;) {
        lua_pushvalue(L, 3);
        lua_call(L, 0, 2);
        ea_array *array = ea_check_handle(L, -2, EA_ARRAY_HANDLE);
        EA_CALL(L, ea_array_open(array, true, err));
        size_t from = ea_check_integer(L, -1, "first", 1, array->matrix.rows) - 1;
        size_t left = table->rows - filled, offered = array->matrix.rows - from;
        if (array->dev->cuda || array->matrix.columns != table->attributes + 1)
            ea_raise(L, "expected an array on the CPU, with an item for each column");
        filling f = {&array->matrix, table, from, filled, offered < left ? offered : left};
        ea_parallel(threads, (f.count + ROWS_A_TASK - 1) / ROWS_A_TASK, fill_some, &f);
        filled += f.count;
        lua_pop(L, 2);
    }
}

static int generate_table(lua_State *L)
{
    size_t count = ea_check_length(L, 1);
    luaL_checktype(L, 3, LUA_TFUNCTION);
    size_t rows = ea_check_integer(L, 2, "rows", 0, EA_MAX_ROWS);
    int threads = (int)ea_check_integer(L, 4, "threads", 1, EA_MAX_THREADS);
    if (count < 2)
        ea_raise(L, "a table needs an attribute and a class");
    ea_table **slot = ea_push_table_handle(L);
    EA_CALL(L, ea_table_new(rows, count - 1, slot, err));
    for (size_t c = 0; c < count; c++) {
        lua_rawgeti(L, 1, (int)c + 1);
        add_column(L, *slot, c);
        lua_pop(L, 1);
    }
    fill(L, *slot, threads);
    if (!ea_table_target(*slot)->nominal)
        EA_CALL(L, ea_table_take_response(*slot, err));
    ea_note_table(L, *slot);
    return 1;
}

const luaL_Reg ea_generated_functions[] = {{"generate_table", generate_table}, {NULL, NULL}};
