#include "compute/matrix.h"

#include <float.h>

#include "bind/bind.h"

static const char *const operations[] = {"multiply", "cholesky", "solve", NULL};
static const char *const libraries[] = {"none", "cuBLAS", "cuSOLVER", NULL};

/* The arguments are the operation, its settings, and its arrays. */
static ea_matrix_call check_call(lua_State *L)
{
    ea_matrix_call call = {
        .operation = (ea_matrix_operation)luaL_checkoption(L, 1, NULL, operations),
        .arrays = {ea_check_handle(L, 3, EA_ARRAY_HANDLE), ea_check_handle(L, 4, EA_ARRAY_HANDLE)},
        .batches = ea_integer_field(L, 2, "batches", 1, INT32_MAX)};
    if (call.operation == EA_MULTIPLY) {
        call.transpose_a = ea_flag_field(L, 2, "transpose_a");
        call.transpose_b = ea_flag_field(L, 2, "transpose_b");
        call.scale = ea_number_field(L, 2, "scale", -DBL_MAX, DBL_MAX);
        call.keep = ea_number_field(L, 2, "keep", -DBL_MAX, DBL_MAX);
    }
    if (call.operation == EA_SOLVE)
        call.transpose_a = ea_flag_field(L, 2, "transpose");
    else if (call.operation == EA_MULTIPLY || !lua_isnoneornil(L, 5))
        call.arrays[2] = ea_check_handle(L, 5, EA_ARRAY_HANDLE);
    return call;
}

static int plan_matrix(lua_State *L)
{
    ea_matrix_call call = check_call(L);
    ea_matrix_needs needs;
    EA_CALL(L,
            ea_name_failure(operations[call.operation], ea_matrix_plan(&call, &needs, err), err));
    lua_pushnumber(L, needs.multiplications);
    lua_pushstring(L, needs.library ? libraries[needs.library] : NULL);
    return 2;
}

static int run_matrix(lua_State *L)
{
    ea_matrix_call call = check_call(L);
    EA_CALL(L, ea_name_failure(operations[call.operation], ea_matrix_run(&call, err), err));
    return 0;
}

static int matrix_fault(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    uint32_t number;
    EA_CALL(L, ea_matrix_take_fault(dev, &number, err));
    lua_pushnumber(L, number);
    return number ? 1 : 0;
}

static int largest_own_matrix(lua_State *L)
{
    lua_pushnumber(L, EA_LARGEST_OWN_MATRIX);
    return 1;
}

static int missing_library(lua_State *L)
{
    ea_error err;
    if (ea_cuda_library_check((ea_cuda_library)luaL_checkoption(L, 1, NULL, libraries), &err) ==
        EA_OK)
        return 0;
    lua_pushstring(L, err.message);
    return 1;
}

const luaL_Reg ea_matrix_functions[] = {
    {"plan_matrix", plan_matrix},         {"run_matrix", run_matrix},
    {"matrix_fault", matrix_fault},       {"largest_own_matrix", largest_own_matrix},
    {"missing_library", missing_library}, {NULL, NULL}};
