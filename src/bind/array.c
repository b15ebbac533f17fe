#include "compute/array.h"

#include <math.h>

#include "bind/bind.h"
#include "compute/primitives.h"
#include "optim/problem.h"

enum { FEW_ITEMS = 128 };

static const char *const elements[] = {"fp32", "fp64", "integer", NULL};
static const char *const summaries[] = {"sum",  "mean",  "min",  "argmin", "max",      "argmax",
                                        "sort", "order", "rank", "top_k",  "bottom_k", NULL};

EA_DEFINE_RELEASE(release_array, ea_array_free)

void *ea_push_array_handle(lua_State *L)
{
    return ea_push_handle(L, EA_ARRAY_HANDLE, release_array);
}

static ea_array *check_array(lua_State *L, int index)
{
    return ea_check_handle(L, index, EA_ARRAY_HANDLE);
}

static int new_array(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_matrix shape = {.rows = ea_integer_field(L, 2, "rows", 1, EA_MAX_INDIVIDUALS),
                       .columns = 1,
                       .element = ea_choice_field(L, 2, "type", elements)};
    if (ea_flag_field(L, 2, "columns"))
        shape.columns = ea_integer_field(L, 2, "columns", 1, EA_MAX_GENES);
    ea_array **slot = ea_push_array_handle(L);
    EA_CALL(L, ea_array_new(dev, shape, slot, err));
    ea_note_memory(L, (*slot)->memory.bytes);
    return 1;
}

static int copy_array(lua_State *L)
{
    ea_array *array = check_array(L, 1);
    ea_device *dev = ea_check_handle(L, 2, EA_DEVICE_HANDLE);
    ea_array **slot = ea_push_array_handle(L);
    EA_CALL(L, ea_array_copy(array, dev, slot, err));
    return 1;
}

static int slice_array(lua_State *L)
{
    ea_array *array = check_array(L, 1);
    uint32_t first = (uint32_t)ea_check_integer(L, 2, "slice: first", 1, array->matrix.rows);
    uint32_t last = (uint32_t)ea_check_integer(L, 3, "slice: last", first, array->matrix.rows);
    ea_array **slot = ea_push_array_handle(L);
    EA_CALL(L, ea_array_slice(array, first - 1, last - first + 1, slot, err));
    return 1;
}

static int array_layout(lua_State *L)
{
    const ea_array *array = check_array(L, 1);
    lua_pushnumber(L, array->matrix.pitch);
    lua_pushnumber(L, array->matrix.group);
    return 2;
}

static size_t item_count(const ea_array *array)
{
    return (size_t)array->matrix.rows * array->matrix.columns;
}

static int read_array(lua_State *L)
{
    ea_array *array = check_array(L, 1);
    bool as_rows = lua_toboolean(L, 2);
    size_t count = item_count(array), columns = array->matrix.columns;
    double few[FEW_ITEMS],
        *items = count > FEW_ITEMS ? ea_push_scratch(L, count, sizeof *few) : few;
    EA_CALL(L, ea_array_read(array, items, err));
    if (!as_rows) {
        ea_push_numbers(L, items, count);
        return 1;
    }
    lua_createtable(L, (int)array->matrix.rows, 0);
    for (uint32_t row = 0; row < array->matrix.rows; row++) {
        ea_push_numbers(L, items + row * columns, columns);
        lua_rawseti(L, -2, (int)row + 1);
    }
    return 1;
}

static int write_array(lua_State *L)
{
    ea_array *array = check_array(L, 1);
    lua_settop(L, 2);
    double *items = ea_push_scratch(L, item_count(array), sizeof *items);
    ea_check_numbers(L, 2, "set", items, item_count(array));
    for (size_t i = 0; i < item_count(array) && array->matrix.element == EA_OF_INTEGERS; i++)
        if (!(items[i] >= INT32_MIN && items[i] <= INT32_MAX && items[i] == floor(items[i])))
            ea_raise(L, "the array holds 32-bit integers, but was given %.14g", items[i]);
    EA_CALL(L, ea_array_write(array, items, err));
    return 0;
}

static int summarise(lua_State *L)
{
    ea_array *from = check_array(L, 1), *to = check_array(L, 3);
    ea_summary summary = (ea_summary)luaL_checkoption(L, 2, NULL, summaries);
    EA_CALL(L,
            ea_name_failure(summaries[summary], ea_array_summarise(from, summary, to, err), err));
    return 0;
}

static int scan(lua_State *L)
{
    ea_array *from = check_array(L, 1), *to = check_array(L, 2);
    EA_CALL(L, ea_name_failure("scan", ea_array_scan(from, to, err), err));
    return 0;
}

static int nonzero(lua_State *L)
{
    ea_array *flags = check_array(L, 1), *to = check_array(L, 2), *count = check_array(L, 3);
    EA_CALL(L, ea_name_failure("nonzero", ea_array_compact(NULL, flags, to, count, err), err));
    return 0;
}

static int compact(lua_State *L)
{
    ea_array *from = check_array(L, 1), *flags = check_array(L, 2);
    ea_array *to = check_array(L, 3), *count = check_array(L, 4);
    EA_CALL(L, ea_name_failure("compact", ea_array_compact(from, flags, to, count, err), err));
    return 0;
}

static int gather(lua_State *L)
{
    ea_array *from = check_array(L, 1), *indices = check_array(L, 2), *to = check_array(L, 3);
    EA_CALL(L, ea_name_failure("gather", ea_array_gather(from, indices, to, err), err));
    return 0;
}

static int scatter_add(lua_State *L)
{
    ea_array *to = check_array(L, 1), *indices = check_array(L, 2);
    ea_array *from = lua_type(L, 3) == LUA_TNUMBER ? NULL : check_array(L, 3);
    double constant = lua_tonumber(L, 3);
    EA_CALL(L, ea_name_failure("scatter_add",
                               ea_array_scatter_add(to, indices, from, constant, err), err));
    return 0;
}

static int scatter_min(lua_State *L)
{
    ea_array *to = check_array(L, 1), *indices = check_array(L, 2), *from = check_array(L, 3);
    ea_array *winners = lua_isnoneornil(L, 4) ? NULL : check_array(L, 4);
    EA_CALL(L, ea_name_failure("scatter_min", ea_array_scatter_min(to, indices, from, winners, err),
                               err));
    return 0;
}

static int take_fault(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    EA_CALL(L, ea_take_fault(dev, err));
    return 0;
}

const luaL_Reg ea_array_functions[] = {{"array", new_array},
                                       {"copy_array", copy_array},
                                       {"slice_array", slice_array},
                                       {"array_layout", array_layout},
                                       {"read_array", read_array},
                                       {"write_array", write_array},
                                       {"summarise", summarise},
                                       {"scan", scan},
                                       {"nonzero", nonzero},
                                       {"compact", compact},
                                       {"gather_array", gather},
                                       {"scatter_add", scatter_add},
                                       {"scatter_min", scatter_min},
                                       {"take_fault", take_fault},
                                       {NULL, NULL}};
