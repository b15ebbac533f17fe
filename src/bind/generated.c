/* Fills a table from a kernel's array, a piece at a time, for the generators of data. */
#include <string.h>

#include "base/memory.h"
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
    size_t from, count;
    size_t segments; /* that the rows make in each column, where they are the last */
    bool *failed;
} filling;

enum {
    GROUP_COLUMNS = 8, /* a task takes those that share a cache line */
    TASK_ROWS = 2048   /* which stay in the cache while they are turned into columns */
};

/* A nominal cell is its value's number from 1. */
static void fill_segment(const filling *f, uint32_t c, size_t number)
{
    ea_column *column = &f->table->columns[c];
    size_t first = number * TASK_ROWS, rows = ea_min(TASK_ROWS, f->count - first);
    double cells[TASK_ROWS], values = (double)column->values.count;
    size_t pitch = f->items->pitch;
    const double *items = (const double *)f->items->at + (f->from + first) * pitch + c;
    for (size_t i = 0; i < rows; i++)
        cells[i] = items[i * pitch] + 0.0;
    for (size_t i = 0; column->nominal && i < rows; i++)
        cells[i] = cells[i] >= 1 && cells[i] <= values ? (uint32_t)cells[i] - 1 : 0;
    ea_segment *segment = column->cells.segments + column->cells.count - f->segments + number;
    if (!ea_segment_pack(cells, rows, &column->cells.pool, segment))
        __atomic_store_n(f->failed, true, __ATOMIC_RELAXED);
}

static void fill_some(const void *context, size_t task)
{
    const filling *f = context;
    size_t columns = f->table->attributes + 1, groups = ea_ceil_div(columns, GROUP_COLUMNS);
    size_t first = task % groups * GROUP_COLUMNS;
    for (size_t c = first; c < ea_min(first + GROUP_COLUMNS, columns); c++)
        fill_segment(f, (uint32_t)c, task / groups);
}

static bool add_rows(filling f, int threads)
{
    size_t columns = f.table->attributes + 1;
    bool failed = false;
    f.failed = &failed;
    f.segments = ea_ceil_div(f.count, TASK_ROWS);
    for (size_t c = 0; c < columns; c++)
        if (!ea_cells_extend(&f.table->columns[c].cells, f.segments))
            return false;
    ea_parallel(threads, f.segments * ea_ceil_div(columns, GROUP_COLUMNS), fill_some, &f);
    for (size_t c = 0; c < columns; c++)
        ea_cells_number(&f.table->columns[c].cells, f.segments);
    return !failed;
}

/* The first rows tell what the table will take. */
static ea_status check_room(const ea_table *table, size_t filled, ea_error *err)
{
    double bytes = (double)ea_table_bytes(table) / (double)filled * (double)table->rows;
    return ea_check_room("a table", table->rows, (size_t)bytes, err);
}

/* Calls argument 3 until the table is full. It gives an array and the first row to take from it. */
static void fill(lua_State *L, ea_table *table, int threads)
{
    bool checked = false;
    for (size_t filled = 0; filled < table->rows;) {
        lua_pushvalue(L, 3);
        lua_call(L, 0, 2);
        ea_array *array = ea_check_handle(L, -2, EA_ARRAY_HANDLE);
        EA_CALL(L, ea_array_open(array, true, err));
        size_t from = ea_check_integer(L, -1, "first", 1, array->matrix.rows) - 1;
        size_t count = ea_min(table->rows - filled, array->matrix.rows - from);
        if (array->dev->cuda || array->matrix.element != EA_OF_FP64 || array->matrix.group ||
            array->matrix.columns != table->attributes + 1)
            ea_raise(L, "expected an fp64 array on the CPU, with an item for each column");
        if (!add_rows(
                (filling){.items = &array->matrix, .table = table, .from = from, .count = count},
                threads))
            ea_raise(L, "out of host memory for a table");
        filled += count;
        if (!checked && (checked = filled >= array->matrix.rows))
            EA_CALL(L, check_room(table, filled, err));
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
