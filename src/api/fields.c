/* Setting options and reading fields by name. lua/gpuea/api/fields.lua is the other half. */
#include "api/private.h"

typedef enum { NUMBER, NUMBERS, TEXT, OBJECT, JSON } field_type;

static const char *const type_names[] = {"number", "numbers", "text", "object", "json"};

typedef struct {
    const gpuea_object *owner;
    const char *name;
    field_type type;
    double number;
    const double *numbers;
    size_t count;
    const char *text;
    const gpuea_object *given;
    gpuea_object *made;
} field;

/* Unlike ea_enter, it may be used in a callback. A cancellation is then for the call around it. */
static gpuea_status visit(gpuea_context *context, lua_CFunction work, field *f)
{
    if (!context)
        return GPUEA_FAILED;
    ea_forget_released(context);
    bool done = ea_call_protected(context, work, f);
    if (done) {
        context->error_kind = GPUEA_NO_ERROR;
        return GPUEA_OK;
    }
    gpuea_release(f->made);
    *f = (field){0};
    if (!context->engine.interrupted)
        return GPUEA_FAILED;
    ea_interrupt(&context->engine);
    return GPUEA_CANCELLED;
}

static int make_options(lua_State *L)
{
    field *f = lua_touserdata(L, 1);
    lua_newtable(L);
    f->made = ea_pop_object(L);
    return 0;
}

gpuea_object *gpuea_options(gpuea_context *context)
{
    field f = {0};
    visit(context, make_options, &f);
    return f.made;
}

static void begin_call(lua_State *L, const char *function, const field *f)
{
    ea_push_function(L, "gpuea.api.fields", function);
    ea_push_object(L, f->owner);
    lua_pushstring(L, f->name);
    lua_pushstring(L, type_names[f->type]);
}

static int write_field(lua_State *L)
{
    const field *f = lua_touserdata(L, 1);
    if (f->count > INT32_MAX || (f->count && !f->numbers))
        ea_raise(L, "%s: cannot take %zu numbers from there", f->name, f->count);
    begin_call(L, "set", f);
    if (f->type == NUMBER)
        lua_pushnumber(L, f->number);
    else if (f->type == NUMBERS)
        ea_push_numbers(L, f->numbers, f->count);
    else if (f->type == OBJECT)
        ea_push_object(L, f->given);
    else
        lua_pushstring(L, f->text);
    lua_call(L, 4, 0);
    return 0;
}

static gpuea_status set(field f)
{
    return visit(ea_context_of(f.owner), write_field, &f);
}

gpuea_status gpuea_set_number(gpuea_object *options, const char *name, double value)
{
    return set((field){options, name, NUMBER, .number = value});
}

gpuea_status gpuea_set_numbers(gpuea_object *options, const char *name, const double *values,
                               size_t count)
{
    return set((field){options, name, NUMBERS, .numbers = values, .count = count});
}

gpuea_status gpuea_set_text(gpuea_object *options, const char *name, const char *text)
{
    return set((field){options, name, TEXT, .text = text});
}

gpuea_status gpuea_set_object(gpuea_object *options, const char *name, const gpuea_object *value)
{
    return set((field){options, name, OBJECT, .given = value});
}

gpuea_status gpuea_set_json(gpuea_object *options, const char *name, const char *json)
{
    return set((field){options, name, JSON, .text = json});
}

static void read_numbers(lua_State *L, field *f)
{
    int list = lua_gettop(L);
    f->count = lua_objlen(L, list);
    double *numbers = ea_push_scratch(L, f->count, sizeof *numbers);
    ea_lend(L);
    ea_check_numbers(L, list, f->name ? f->name : "the object", numbers, f->count);
    f->numbers = numbers;
}

static int read_field(lua_State *L)
{
    field *f = lua_touserdata(L, 1);
    begin_call(L, "get", f);
    lua_call(L, 3, 1);
    if (f->type == NUMBER) {
        f->number = lua_tonumber(L, -1);
    } else if (f->type == NUMBERS) {
        read_numbers(L, f);
    } else if (f->type == OBJECT) {
        f->made = ea_pop_object(L);
    } else {
        ea_lend(L);
        f->text = lua_tostring(L, -1);
    }
    return 0;
}

static gpuea_status get(const gpuea_object *object, const char *name, field_type type, field *f)
{
    *f = (field){.owner = object, .name = name, .type = type};
    return visit(ea_context_of(object), read_field, f);
}

gpuea_status gpuea_get_number(const gpuea_object *object, const char *name, double *value)
{
    field f;
    gpuea_status status = get(object, name, NUMBER, &f);
    *value = f.number;
    return status;
}

gpuea_status gpuea_get_numbers(const gpuea_object *object, const char *name, const double **values,
                               size_t *count)
{
    field f;
    gpuea_status status = get(object, name, NUMBERS, &f);
    *values = f.numbers, *count = f.count;
    return status;
}

gpuea_status gpuea_get_text(const gpuea_object *object, const char *name, const char **text)
{
    field f;
    gpuea_status status = get(object, name, TEXT, &f);
    *text = f.text;
    return status;
}

gpuea_status gpuea_get_object(const gpuea_object *object, const char *name, gpuea_object **value)
{
    field f;
    gpuea_status status = get(object, name, OBJECT, &f);
    *value = f.made;
    return status;
}

gpuea_status gpuea_get_json(const gpuea_object *object, const char *name, const char **json)
{
    field f;
    gpuea_status status = get(object, name, JSON, &f);
    *json = f.text;
    return status;
}
