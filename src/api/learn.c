/* Tables, learning, models and predicting. lua/gpuea/api/learn.lua and model.lua do the work. */
#include "api/private.h"
#include "data/frame.h"

_Static_assert(GPUEA_UTF8_VIEW + 1 == (int)EA_CELL_TYPES && GPUEA_BOOL == (int)EA_CELL_BOOL,
               "the two lists of types are the same");

static ea_frame_piece piece_of(const gpuea_column *column)
{
    return (ea_frame_piece){.name = column->name,
                            .type = (ea_cell_type)column->type,
                            .nominal = column->nominal,
                            .rows = column->rows,
                            .offset = column->offset,
                            .cells = column->cells,
                            .stride = column->stride,
                            .valid = column->valid,
                            .buffers = column->buffers,
                            .ticks_per_day = column->ticks_per_day};
}

typedef struct {
    const gpuea_column *columns;
    size_t count, rows;
} table_request;

static int make_table(lua_State *L)
{
    const table_request *given = lua_touserdata(L, 1);
    if (given->count && !given->columns)
        ea_raise(L, "table: the columns are NULL");
    ea_frame_piece *pieces = ea_push_scratch(L, given->count, 2 * sizeof *pieces);
    for (size_t c = 0; c < given->count; c++) {
        const gpuea_column *categories = given->columns[c].categories;
        const uint64_t *reserved = given->columns[c].reserved;
        if (reserved[0] | reserved[1] | reserved[2] | reserved[3])
            ea_raise(L, "table: column %zu: the field `reserved` must be zero", c);
        pieces[c] = piece_of(&given->columns[c]);
        if (!categories)
            continue;
        if (categories->categories)
            ea_raise(L, "table: categories cannot have categories of their own");
        pieces[given->count + c] = piece_of(categories);
        pieces[c].categories = &pieces[given->count + c];
    }
    ea_push_function(L, "gpuea.api.learn", "table");
    ea_file **slot = ea_push_file_handle(L);
    EA_CALL(L, ea_frame_open(pieces, given->count, given->rows, slot, err));
    lua_call(L, 1, 1);
    return 1;
}

gpuea_status gpuea_table(gpuea_context *context, const gpuea_column *columns, size_t count,
                         size_t rows, gpuea_object **table)
{
    return ea_enter(context, make_table, &(table_request){columns, count, rows}, table);
}

/* A call of a Lua function with some objects, and then a text. */
typedef struct {
    const char *module, *function;
    int count;
    const gpuea_object *objects[3];
    const char *text;
    const char **lent; /* gets the text that it returns */
    double *values;
    size_t value_count;
} request;

static void call(lua_State *L, const request *r, int results)
{
    ea_push_function(L, r->module, r->function);
    for (int i = 0; i < r->count; i++)
        ea_push_object(L, r->objects[i]);
    lua_pushstring(L, r->text);
    lua_call(L, r->count + 1, results);
}

static int forward(lua_State *L)
{
    const request *r = lua_touserdata(L, 1);
    call(L, r, 1);
    if (r->lent) {
        ea_lend(L);
        *r->lent = lua_tostring(L, -1);
    }
    return 1;
}

gpuea_status gpuea_learn(const gpuea_object *table, const gpuea_object *options,
                         gpuea_object **result)
{
    request r = {"gpuea.api.learn", "learn", 2, .objects = {table, options}};
    return ea_enter(ea_context_of(table), forward, &r, result);
}

gpuea_status gpuea_load_model(gpuea_context *context, const char *path, gpuea_object **model)
{
    return ea_enter(context, forward, &(request){"gpuea.api.model", "load", .text = path}, model);
}

gpuea_status gpuea_parse_model(gpuea_context *context, const char *text, gpuea_object **model)
{
    return ea_enter(context, forward, &(request){"gpuea.api.model", "parse", .text = text}, model);
}

gpuea_status gpuea_save_model(const gpuea_object *model, const char *path)
{
    request r = {"gpuea.api.model", "save", 1, {model}, .text = path};
    return ea_enter(ea_context_of(model), forward, &r, NULL);
}

gpuea_status gpuea_export_model(const gpuea_object *model, const gpuea_object *options,
                                const char *format, const char **text)
{
    request r = {"gpuea.api.model", "export", 2, {model, options}, format, .lent = text};
    *text = NULL;
    return ea_enter(ea_context_of(model), forward, &r, NULL);
}

static int predict(lua_State *L)
{
    const request *r = lua_touserdata(L, 1);
    int first = lua_gettop(L) + 1;
    call(L, r, 3);
    ea_predict_into(L, first, r->values, r->values ? r->value_count : 0);
    ea_close_handle(L, first);
    return 0;
}

gpuea_status gpuea_predict(const gpuea_object *model, const gpuea_object *table,
                           const gpuea_object *options, const char *output, double *values,
                           size_t count)
{
    request r = {
        "gpuea.api.model", "prepare", 3, {model, table, options}, output, NULL, values, count};
    return ea_enter(ea_context_of(model), predict, &r, NULL);
}
