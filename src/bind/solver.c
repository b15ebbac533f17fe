/* NLopt's local solvers. lua/meta/solver.lua describes these functions. */
#include "optim/solver.h"

#include <math.h>

#include "bind/bind.h"
#include "device/nlopt_library.h"

enum { MOST_SIZE = 4096 }; /* NLopt counts the items of its square matrices in ints */

EA_DEFINE_RELEASE(release_solver, ea_solver_free)

static int has_solvers(lua_State *L)
{
    lua_pushboolean(L, ea_nlopt_load() != NULL);
    return 1;
}

static double optional_field(lua_State *L, const char *key, double max)
{
    return ea_push_field(L, 1, key) ? ea_check_number(L, -1, key, 0, max) : 0;
}

static int new_solver(lua_State *L)
{
    static const char *const names[] = {"slsqp", "bobyqa", NULL};
    static const char *const algorithms[] = {"LD_SLSQP", "LN_BOBYQA"};
    luaL_checktype(L, 1, LUA_TTABLE);
    ea_solver_options o = {.algorithm = algorithms[ea_choice_field(L, 1, "algorithm", names)]};
    o.dim = ea_integer_field(L, 1, "dim", 1, MOST_SIZE);
    o.inequalities = (size_t)optional_field(L, "inequalities", MOST_SIZE);
    o.equalities = (size_t)optional_field(L, "equalities", (double)o.dim);
    o.x_tolerance = optional_field(L, "x_tolerance", HUGE_VAL);
    o.f_tolerance = optional_field(L, "f_tolerance", HUGE_VAL);
    o.constraint_tolerance = optional_field(L, "constraint_tolerance", HUGE_VAL);
    o.start = ea_numbers_field(L, 1, "start", o.dim);
    o.lower = ea_numbers_field(L, 1, "lower", o.dim);
    o.upper = ea_numbers_field(L, 1, "upper", o.dim);
    o.steps = ea_push_field(L, 1, "steps") ? ea_numbers_field(L, 1, "steps", o.dim) : NULL;
    ea_solver **slot = ea_push_handle(L, EA_SOLVER_HANDLE, release_solver);
    EA_CALL(L, ea_solver_new(&o, slot, err));
    return 1;
}

static int ask_solver(lua_State *L)
{
    const ea_exchange *e = ea_solver_exchange(ea_check_handle(L, 1, EA_SOLVER_HANDLE));
    if (e->ended) {
        lua_pushnil(L);
        lua_pushstring(L, e->ended);
    } else {
        ea_push_numbers(L, e->x, e->dim);
        lua_pushboolean(L, e->wants_slopes);
    }
    return 2;
}

static int tell_solver(lua_State *L)
{
    ea_solver *solver = ea_check_handle(L, 1, EA_SOLVER_HANDLE);
    const ea_exchange *e = ea_solver_exchange(solver);
    if (e->ended)
        ea_raise(L, "this solver has ended");
    ea_check_numbers(L, 2, "values", e->values, e->columns);
    if (!lua_isnoneornil(L, 3))
        ea_check_numbers(L, 3, "slopes", e->slopes, e->columns * e->dim);
    ea_solver_resume(solver);
    return 0;
}

const luaL_Reg ea_solver_functions[] = {{"has_solvers", has_solvers},
                                        {"new_solver", new_solver},
                                        {"ask_solver", ask_solver},
                                        {"tell_solver", tell_solver},
                                        {NULL, NULL}};
