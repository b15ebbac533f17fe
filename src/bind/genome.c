#include "optim/genome.h"

#include "bind/bind.h"

static ea_array *optional_array(lua_State *L, int index)
{
    return lua_isuserdata(L, index) ? ea_check_handle(L, index, EA_ARRAY_HANDLE) : NULL;
}

static uint32_t check_word(lua_State *L, int index, const char *name, double most)
{
    return lua_isuserdata(L, index) ? 0 : (uint32_t)ea_check_integer(L, index, name, 0, most);
}

/* lua/meta/kernels.lua lists the arguments. */
static int genome_operator(lua_State *L)
{
    const char *caller = ea_check_text(L, 1, "the caller");
    ea_genome_job job = {.operation = check_word(L, 2, "the operation", EA_UNPACK),
                         .kind = check_word(L, 3, "the kind", EA_INTEGER_STRINGS),
                         .length = check_word(L, 4, "the length", INT32_MAX),
                         .seed = ea_check_integer(L, 7, "seed", 0, 0x1p53),
                         .stream = check_word(L, 8, "the stream", UINT32_MAX),
                         .round = (uint32_t)ea_check_integer(L, 9, "round", 0, 0x1p53),
                         .choice = (int32_t)check_word(L, 13, "the operator", INT32_MAX),
                         .most_choice = check_word(L, 14, "the last operator", INT32_MAX),
                         .count = (int32_t)check_word(L, 15, "count", INT32_MAX)};
    ea_genome_arrays arrays = {.ranges = optional_array(L, 5),
                               .neighbours = optional_array(L, 6),
                               .to = ea_check_handle(L, 10, EA_ARRAY_HANDLE),
                               .from = optional_array(L, 11),
                               .others = optional_array(L, 12),
                               .choices = optional_array(L, 13),
                               .counts = optional_array(L, 15)};
    EA_CALL(L, ea_name_failure(caller, ea_genome_operate(job, &arrays, err), err));
    return 0;
}

const luaL_Reg ea_genome_functions[] = {{"genome_operator", genome_operator}, {NULL, NULL}};
