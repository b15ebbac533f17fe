#include "compute/pareto.h"

#include "bind/bind.h"
#include "indicators_job.h"

enum { MAX_OBJECTIVES = 1000 };

/* The arguments are the values, the number of objectives, the second array or else any other
 * value, and the result. */
static ea_pareto_call check_call(lua_State *L, const char *name, int most_objectives)
{
    return (ea_pareto_call){
        .values = ea_check_handle(L, 1, EA_ARRAY_HANDLE),
        .objectives = (uint32_t)ea_check_integer(L, 2, name, 1, most_objectives),
        .second = lua_isuserdata(L, 3) ? ea_check_handle(L, 3, EA_ARRAY_HANDLE) : NULL,
        .result = ea_check_handle(L, 4, EA_ARRAY_HANDLE)};
}

static int pareto_ranks(lua_State *L)
{
    ea_pareto_call call = check_call(L, "pareto_ranks: objectives", MAX_OBJECTIVES);
    uint32_t enough = (uint32_t)ea_check_integer(L, 5, "pareto_ranks: enough", 1, INT32_MAX);
    EA_CALL(L, ea_name_failure("pareto_ranks", ea_pareto_ranks(&call, enough, err), err));
    return 0;
}

static int crowding_distances(lua_State *L)
{
    ea_pareto_call call = check_call(L, "crowding_distances: objectives", MAX_OBJECTIVES);
    EA_CALL(L, ea_name_failure("crowding_distances", ea_crowding_distances(&call, err), err));
    return 0;
}

static int hypervolume(lua_State *L)
{
    ea_pareto_call call = check_call(L, "hypervolume: objectives", EA_MAX_VOLUME_OBJECTIVES);
    double reference[EA_MAX_VOLUME_OBJECTIVES];
    bool exact = lua_toboolean(L, 5);
    if (!call.second)
        ea_check_numbers(L, 3, "hypervolume: reference", reference, call.objectives);
    EA_CALL(L, ea_name_failure("hypervolume", ea_hypervolume(&call, reference, exact, err), err));
    return 0;
}

static int igd(lua_State *L)
{
    ea_pareto_call call = check_call(L, "igd: objectives", MAX_OBJECTIVES);
    call.second = ea_check_handle(L, 3, EA_ARRAY_HANDLE);
    EA_CALL(L, ea_name_failure("igd", ea_igd(&call, err), err));
    return 0;
}

const luaL_Reg ea_pareto_functions[] = {{"pareto_ranks", pareto_ranks},
                                        {"crowding_distances", crowding_distances},
                                        {"hypervolume", hypervolume},
                                        {"igd", igd},
                                        {NULL, NULL}};
