/* The surrogate of a costly objective. */
#include "optim/gaussian_process.h"
#include "bind/bind.h"

enum { MOST_VARIABLES = 256, MOST_POINTS = 1 << 13 };

EA_DEFINE_RELEASE(release, ea_gp_free)

static int new_gp(lua_State *L)
{
    size_t dim = ea_check_integer(L, 1, "dim", 1, MOST_VARIABLES);
    size_t capacity = ea_check_integer(L, 2, "capacity", 1, MOST_POINTS);
    ea_gp **slot = ea_push_handle(L, EA_GP_HANDLE, release);
    EA_CALL(L, ea_gp_new(dim, capacity, slot, err));
    ea_note_memory(L, (dim + capacity / 2) * capacity * sizeof(double));
    return 1;
}

static int clear(lua_State *L)
{
    ea_gp *gp = ea_check_handle(L, 1, EA_GP_HANDLE);
    ea_gp_clear(gp, (ea_gp_kernel){.quadratic = ea_check_number(L, 2, "quadratic", 0, 1e9),
                                   .length = ea_check_number(L, 3, "length", 1e-9, 1e9)});
    return 0;
}

static int add(lua_State *L)
{
    ea_gp *gp = ea_check_handle(L, 1, EA_GP_HANDLE);
    double point[MOST_VARIABLES];
    ea_check_numbers(L, 2, "point", point, gp->dim);
    if (gp->count == gp->capacity)
        ea_raise(L, "the surrogate is full");
    ea_gp_add(gp, point, ea_check_number(L, 3, "noise", 0, 1e300));
    return 0;
}

static int fit(lua_State *L)
{
    ea_gp *gp = ea_check_handle(L, 1, EA_GP_HANDLE);
    ea_check_numbers(L, 2, "values", gp->values, gp->count);
    lua_pushnumber(L, ea_gp_fit(gp));
    return 1;
}

static int predict(lua_State *L)
{
    ea_gp *gp = ea_check_handle(L, 1, EA_GP_HANDLE);
    double point[MOST_VARIABLES], gradient[MOST_VARIABLES];
    bool sloped = lua_toboolean(L, 3);
    ea_check_numbers(L, 2, "point", point, gp->dim);
    lua_pushnumber(L, ea_gp_predict(gp, point, sloped ? gradient : NULL));
    if (sloped)
        ea_push_numbers(L, gradient, gp->dim);
    return sloped ? 2 : 1;
}

static int left_out(lua_State *L)
{
    ea_gp *gp = ea_check_handle(L, 1, EA_GP_HANDLE);
    size_t number = ea_check_integer(L, 2, "point", 1, (double)gp->count);
    lua_pushnumber(L, ea_gp_left_out(gp, number - 1));
    return 1;
}

const luaL_Reg ea_gp_functions[] = {
    {"gp", new_gp},          {"gp_clear", clear},       {"gp_add", add}, {"gp_fit", fit},
    {"gp_predict", predict}, {"gp_left_out", left_out}, {NULL, NULL}};
