/* A host's references to Lua values, and how long they live. */
#include <stdatomic.h>
#include <stdlib.h>

#include "api/private.h"

struct gpuea_object {
    gpuea_context *context;
    int reference;      /* in Lua's registry */
    gpuea_object *next; /* among the released */
};

gpuea_context *ea_context_of(const gpuea_object *object)
{
    return object && object->context->engine.L ? object->context : NULL;
}

void ea_push_object(lua_State *L, const gpuea_object *object)
{
    if (object && &object->context->engine != ea_current)
        ea_raise(L, "the object belongs to another context");
    if (object)
        lua_rawgeti(L, LUA_REGISTRYINDEX, object->reference);
    else
        lua_pushnil(L);
}

gpuea_object *ea_pop_object(lua_State *L)
{
    int reference = luaL_ref(L, LUA_REGISTRYINDEX);
    if (reference == LUA_REFNIL)
        return NULL;
    gpuea_object *object = malloc(sizeof *object);
    if (!object) {
        luaL_unref(L, LUA_REGISTRYINDEX, reference);
        ea_raise(L, "out of host memory for an object");
    }
    *object = (gpuea_object){.context = (gpuea_context *)ea_current, .reference = reference};
    object->context->references++;
    return object;
}

void ea_lend(lua_State *L)
{
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, "gpuea.lent");
}

void ea_forget_released(gpuea_context *context)
{
    for (gpuea_object *object = atomic_exchange(&context->released, NULL), *next; object;
         object = next) {
        next = object->next;
        if (context->engine.L)
            luaL_unref(context->engine.L, LUA_REGISTRYINDEX, object->reference);
        free(object);
    }
}

void ea_drop_context(gpuea_context *context)
{
    if (--context->references)
        return;
    ea_forget_released(context);
    free(context->error);
    free(context);
}

void gpuea_release(gpuea_object *object)
{
    if (!object)
        return;
    gpuea_context *context = object->context;
    object->next = context->released;
    while (!atomic_compare_exchange_weak(&context->released, &object->next, object))
        ;
    ea_drop_context(context);
}
