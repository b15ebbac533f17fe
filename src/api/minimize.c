/* Searches with a host's callbacks, and ask and tell. lua/gpuea/api/minimize.lua is the other half.
 */
#include "api/private.h"
#include "compute/array.h"
#include "device/cuda.h"

#define MODULE "gpuea.api.minimize"

enum {
    ALL_FLAGS = GPUEA_BATCH_ON_DEVICE | GPUEA_BATCH_FP32 | GPUEA_BATCH_DENSE,
    MOST_VALUES = 1000000
};

typedef struct {
    gpuea_function *function;
    gpuea_monitor *monitor;
    void *data;
    unsigned flags;
    size_t width;                /* of a constraint, and only while it is being added */
    const double *lower, *upper; /* the same */
    const gpuea_object *options; /* the same */
} callback;

typedef struct {
    gpuea_batch batch; /* first, so that gpuea_keep_batch finds the rest */
    gpuea_context *context;
    ea_array *arrays[2];
    gpuea_object *kept;
} open_batch;

static void describe_card(lua_State *L, ea_cuda *cuda, gpuea_batch *batch)
{
    const ea_card *card;
    EA_CALL(L, ea_cuda_card(cuda, &card, err));
    EA_CALL(L, ea_cuda_stream(cuda, &batch->stream, err));
    batch->card = card->handle;
}

/* The `call` of an ea.Foreign. Its points are a table, or else a list of their items. */
static int call_function(lua_State *L)
{
    const callback *c = lua_touserdata(L, lua_upvalueindex(1));
    ea_array *points = ea_check_handle(L, 1, EA_ARRAY_HANDLE);
    ea_array *values = ea_check_handle(L, 2, EA_ARRAY_HANDLE);
    size_t rows = (size_t)lua_tointeger(L, 3), columns = (size_t)lua_tointeger(L, 4);
    EA_CALL(L, ea_array_open(points, true, err));
    open_batch open = {{.points = points->matrix.at,
                        .values = values->matrix.at,
                        .rows = rows,
                        .columns = columns,
                        .stride = points->matrix.rows == rows ? points->matrix.pitch : columns,
                        .width = (size_t)lua_tointeger(L, 5),
                        .card = -1,
                        .flags = c->flags},
                       .context = (gpuea_context *)ea_current,
                       .arrays = {points, values}};
    if (points->dev->cuda)
        describe_card(L, points->dev->cuda, &open.batch);
    lua_pushinteger(L, c->function(&open.batch, c->data));
    return 1;
}

static int keep_arrays(lua_State *L)
{
    open_batch *open = lua_touserdata(L, 1);
    lua_createtable(L, 2, 0);
    for (int k = 0; k < 2; k++) {
        ea_array **slot = ea_push_array_handle(L);
        *slot = open->arrays[k];
        (*slot)->references++;
        lua_rawseti(L, -2, k + 1);
    }
    open->kept = ea_pop_object(L);
    return 0;
}

gpuea_status gpuea_keep_batch(const gpuea_batch *batch, gpuea_object **kept)
{
    open_batch open = *(const open_batch *)batch;
    ea_forget_released(open.context);
    bool done = ea_call_protected(open.context, keep_arrays, &open);
    *kept = open.kept;
    if (done || !open.context->engine.interrupted)
        return done ? GPUEA_OK : GPUEA_FAILED;
    ea_interrupt(&open.context->engine); /* the cancellation is for the search around this call */
    return GPUEA_CANCELLED;
}

static int call_monitor(lua_State *L)
{
    const callback *c = lua_touserdata(L, lua_upvalueindex(1));
    lua_settop(L, 1);
    gpuea_object *so_far = ea_pop_object(L);
    bool stops = c->monitor(so_far, c->data) != 0;
    gpuea_release(so_far);
    ea_forget_released((gpuea_context *)ea_current);
    lua_pushboolean(L, stops);
    return 1;
}

/* Pushes a function of MODULE, the options, and a closure over a copy of the callback. */
static const callback *begin_setting(lua_State *L, const char *name, lua_CFunction call)
{
    const callback *c = lua_touserdata(L, 1);
    if (!c->function && !c->monitor)
        ea_raise(L, "%s: the function is NULL", name);
    if (c->flags & ~(unsigned)ALL_FLAGS)
        ea_raise(L, "%s: unknown flags: %#x", name, c->flags);
    ea_push_function(L, MODULE, name);
    ea_push_object(L, c->options);
    *(callback *)lua_newuserdata(L, sizeof *c) = *c;
    lua_pushcclosure(L, call, 1);
    return c;
}

static void push_form(lua_State *L, const callback *c)
{
    lua_newtable(L);
    ea_set_number(L, "width", (double)c->width);
    ea_set_text(L, "type", c->flags & GPUEA_BATCH_FP32 ? "fp32" : "fp64");
    ea_set_flag(L, "on_device", c->flags & GPUEA_BATCH_ON_DEVICE);
    ea_set_flag(L, "dense", c->flags & GPUEA_BATCH_DENSE);
}

static int set_objective(lua_State *L)
{
    push_form(L, begin_setting(L, "set_objective", call_function));
    lua_call(L, 3, 0);
    return 0;
}

static int add_constraint(lua_State *L)
{
    const callback *c = begin_setting(L, "add_constraint", call_function);
    if (!c->lower || !c->upper || c->width < 1 || c->width > MOST_VALUES)
        ea_raise(L, "a constraint needs bounds for 1 to %d values", MOST_VALUES);
    push_form(L, c);
    ea_push_numbers(L, c->lower, c->width);
    ea_push_numbers(L, c->upper, c->width);
    lua_call(L, 5, 0);
    return 0;
}

static int set_monitor(lua_State *L)
{
    begin_setting(L, "set_monitor", call_monitor);
    lua_call(L, 2, 0);
    return 0;
}

gpuea_status gpuea_set_objective(gpuea_object *options, gpuea_function *function, void *data,
                                 unsigned flags)
{
    callback c = {function, .data = data, .flags = flags, .width = 1, .options = options};
    return ea_enter(ea_context_of(options), set_objective, &c, NULL);
}

gpuea_status gpuea_add_constraint(gpuea_object *options, gpuea_function *function, void *data,
                                  unsigned flags, const double *lower, const double *upper,
                                  size_t width)
{
    callback c = {function, NULL, data, flags, width, lower, upper, options};
    return ea_enter(ea_context_of(options), add_constraint, &c, NULL);
}

gpuea_status gpuea_set_monitor(gpuea_object *options, gpuea_monitor *monitor, void *data)
{
    callback c = {.monitor = monitor, .data = data, .options = options};
    return ea_enter(ea_context_of(options), set_monitor, &c, NULL);
}

typedef struct {
    const char *name; /* of a function of MODULE */
    const gpuea_object *object;
    const double *numbers;
    size_t count;
} request;

static request *begin_request(lua_State *L)
{
    request *r = lua_touserdata(L, 1);
    ea_push_function(L, MODULE, r->name);
    ea_push_object(L, r->object);
    return r;
}

static int make_object(lua_State *L)
{
    begin_request(L);
    lua_call(L, 1, 1);
    return 1;
}

static gpuea_status make(const char *name, const gpuea_object *from, gpuea_object **made)
{
    return ea_enter(ea_context_of(from), make_object, &(request){name, .object = from}, made);
}

gpuea_status gpuea_minimize(const gpuea_object *options, gpuea_object **result)
{
    return make("minimize", options, result);
}

gpuea_status gpuea_unfinished_result(gpuea_context *context, gpuea_object **result)
{
    return ea_enter(context, make_object, &(request){.name = "unfinished_result"}, result);
}

gpuea_status gpuea_optimizer(const gpuea_object *options, gpuea_object **optimizer)
{
    return make("optimizer", options, optimizer);
}

gpuea_status gpuea_optimizer_result(const gpuea_object *optimizer, gpuea_object **result)
{
    return make("result", optimizer, result);
}

static int ask(lua_State *L)
{
    request *r = begin_request(L);
    lua_call(L, 1, 1);
    if (lua_isnil(L, -1))
        return 0;
    ea_array *points = ea_check_handle(L, -1, EA_ARRAY_HANDLE);
    double *items = ea_push_scratch(L, points->matrix.rows, points->matrix.columns * sizeof *items);
    ea_lend(L);
    EA_CALL(L, ea_array_read(points, items, err));
    r->numbers = items, r->count = points->matrix.rows;
    return 0;
}

gpuea_status gpuea_ask(gpuea_object *optimizer, const double **points, size_t *rows)
{
    request r = {"ask", .object = optimizer};
    gpuea_status status = ea_enter(ea_context_of(optimizer), ask, &r, NULL);
    *points = r.numbers, *rows = status == GPUEA_OK ? r.count : 0;
    return status;
}

static int tell(lua_State *L)
{
    const request *r = begin_request(L);
    if (r->count > INT32_MAX / sizeof *r->numbers || (r->count && !r->numbers))
        ea_raise(L, "tell: cannot take %zu values from there", r->count);
    lua_pushlightuserdata(L, (void *)r->numbers); /* only the search knows how long a row is */
    lua_pushnumber(L, (double)r->count);
    lua_call(L, 3, 0);
    return 0;
}

gpuea_status gpuea_tell(gpuea_object *optimizer, const double *values, size_t rows)
{
    request r = {"tell", optimizer, values, rows};
    return ea_enter(ea_context_of(optimizer), tell, &r, NULL);
}
