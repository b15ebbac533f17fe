#include "optim/trees.h"

#include <float.h>

#include "bind/bind.h"

/* The call's table is the first argument. It keeps the handle alive. */
static ea_array *array_field(lua_State *L, const char *key, bool required)
{
    ea_push_field(L, 1, key);
    ea_array *array =
        required || lua_isuserdata(L, -1) ? ea_check_handle(L, -1, EA_ARRAY_HANDLE) : NULL;
    lua_pop(L, 1);
    return array;
}

static uint32_t word_field(lua_State *L, int table, const char *key, double least, double most)
{
    return (uint32_t)ea_integer_field(L, table, key, least, most);
}

static ea_per_tree number_unless(lua_State *L, const ea_array *list, const char *key)
{
    return (ea_per_tree){NULL, list ? 0 : (int32_t)word_field(L, 1, key, 0, INT32_MAX)};
}

/* The kind of trees is the second argument. */
static ea_grammar check_grammar(lua_State *L)
{
    const double all = (1u << EA_CODES) - 1;
    return (ea_grammar){.variables = word_field(L, 2, "variables", 1, 1e6),
                        .max_size = word_field(L, 2, "max_size", 1, EA_MAX_NODES),
                        .known = word_field(L, 2, "known", 0, all),
                        .binary = word_field(L, 2, "binary", 0, all)};
}

/* lua/meta/kernels.lua lists the fields of both calls. */
static int run_trees(lua_State *L)
{
    const char *caller = ea_check_text(L, 3, "the caller");
    ea_tree_job job = {.grammar = check_grammar(L),
                       .task = word_field(L, 1, "task", 0, EA_BOUND_TREES),
                       .where.number = 1,
                       .rows = word_field(L, 1, "rows", 1, 1 << 30),
                       .mean = ea_number_field(L, 1, "mean", -DBL_MAX, DBL_MAX),
                       .spread = ea_number_field(L, 1, "spread", 0, DBL_MAX),
                       .check = ea_flag_field(L, 1, "check"),
                       .fit_steps = word_field(L, 1, "steps", 0, 1e6)};
    ea_tree_arrays arrays = {.trees = array_field(L, "trees", true),
                             .data = array_field(L, "data", true),
                             .ranges = array_field(L, "ranges", true),
                             .where = array_field(L, "where", false),
                             .into = array_field(L, "into", false)};
    if (ea_push_field(L, 2, "own"))
        arrays.own = ea_check_text(L, -1, "the operators' source");
    EA_CALL(L, ea_name_failure(caller, ea_trees_run(job, &arrays, err), err));
    return 0;
}

static int vary_trees(lua_State *L)
{
    const char *caller = ea_check_text(L, 3, "the caller");
    ea_variation_job job = {.grammar = check_grammar(L),
                            .chosen = word_field(L, 2, "chosen", 2, (1u << EA_CODES) - 1),
                            .max_depth = word_field(L, 2, "max_depth", 1, EA_MAX_NODES),
                            .max_nesting = word_field(L, 2, "max_nesting", 0, EA_MAX_NODES),
                            .constants = (float)ea_number_field(L, 2, "constants", 0, 1),
                            .factors = (float)ea_number_field(L, 2, "factors", 0, 1),
                            .seed = ea_integer_field(L, 2, "seed", 0, EA_MAX_EXACT),
                            .stream = word_field(L, 2, "stream", 0, UINT32_MAX),
                            .round = word_field(L, 2, "round", 0, EA_MAX_EXACT)};
    ea_variation_arrays arrays = {.children = array_field(L, "children", true),
                                  .parents = array_field(L, "parents", false),
                                  .mates = array_field(L, "mates", false),
                                  .how = array_field(L, "how", false),
                                  .limits = array_field(L, "limits", false)};
    job.how = number_unless(L, arrays.how, "how");
    job.limit = number_unless(L, arrays.limits, "limits");
    EA_CALL(L, ea_name_failure(caller, ea_trees_vary(job, &arrays, err), err));
    return 0;
}

const luaL_Reg ea_tree_functions[] = {
    {"run_trees", run_trees}, {"vary_trees", vary_trees}, {NULL, NULL}};
