#include "optim/cmaes.h"

#include <math.h>

#include "bind/program.h"

static const char *const stops[] = {"running",   "target",   "spent",     "flat",
                                    "converged", "stagnant", "degenerate"};

EA_DEFINE_RELEASE(release_cmaes, ea_cmaes_free)

/* Reads a run from the table on top of the stack. */
static ea_cma_run check_run(lua_State *L, double *mean, size_t gene_count, double problems)
{
    ea_cma_run run = {.number = ea_integer_field(L, -1, "number", 0, UINT32_MAX),
                      .problem = ea_integer_field(L, -1, "problem", 1, problems) - 1,
                      .size = ea_integer_field(L, -1, "size", 2, EA_MAX_CMA_SIZE),
                      .sigma = ea_number_field(L, -1, "sigma", 1e-90, 10),
                      .budget = ea_number_field(L, -1, "budget", 0, INFINITY),
                      .target = ea_number_field(L, -1, "target", -INFINITY, INFINITY),
                      .bar = ea_number_field(L, -1, "bar", -INFINITY, INFINITY),
                      .mean = mean};
    ea_push_field(L, -1, "mean");
    ea_check_numbers(L, lua_gettop(L), "mean", mean, gene_count);
    lua_pop(L, 1);
    return run;
}

static int new_cmaes(lua_State *L)
{
    lua_settop(L, 3);
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_problem problem = ea_check_problem(L, 2);
    bool many = ea_flag_field(L, 2, "problems");
    double problems = many ? ea_number_field(L, 2, "problems", 1, EA_MAX_INDIVIDUALS) : 1;
    ea_cmaes_options options = {.seed = ea_integer_field(L, 3, "seed", 0, EA_MAX_EXACT),
                                .diagonal = ea_flag_field(L, 3, "diagonal"),
                                .external = ea_flag_field(L, 3, "external"),
                                .uniform = many,
                                .count = (uint32_t)lua_objlen(L, 3),
                                .floor = ea_numbers_field(L, 3, "floor", problem.gene_count)};
    if (!options.count)
        ea_raise(L, "CMA-ES needs at least one run");
    ea_cma_run *runs = ea_push_scratch(L, options.count, sizeof *runs);
    double *means = ea_push_scratch(L, options.count, problem.gene_count * sizeof *means);
    for (size_t k = 0; k < options.count; k++) {
        lua_rawgeti(L, 3, (int)k + 1);
        runs[k] = check_run(L, means + k * problem.gene_count, problem.gene_count, problems);
        lua_pop(L, 1);
    }
    options.runs = runs;
    ea_cmaes **slot = ea_push_handle(L, EA_CMAES_HANDLE, release_cmaes);
    EA_CALL(L, ea_cmaes_new(dev, &problem, &options, slot, err));
    ea_note_memory(L, (*slot)->arrays.bytes);
    return 1;
}

static int run(lua_State *L)
{
    ea_cmaes *c = ea_check_handle(L, 1, EA_CMAES_HANDLE);
    uint32_t generations = (uint32_t)ea_check_integer(L, 2, "generations", 1, 1e6);
    EA_CALL(L, ea_cmaes_run(c, generations, err));
    return ea_push_fault(L, c->dev, &c->job.inputs);
}

static int rows(lua_State *L)
{
    size_t count;
    ea_cmaes *c = ea_check_handle(L, 1, EA_CMAES_HANDLE);
    EA_CALL(L, ea_cmaes_rows(c, &count, err));
    lua_pushnumber(L, (double)count);
    return 1;
}

static int exchange(lua_State *L, ea_status (*half)(ea_cmaes *, ea_array *, size_t, ea_error *))
{
    ea_cmaes *c = ea_check_handle(L, 1, EA_CMAES_HANDLE);
    ea_array *array = ea_check_handle(L, 2, EA_ARRAY_HANDLE);
    size_t first = (size_t)ea_check_integer(L, 3, "first", 1, EA_MAX_INDIVIDUALS) - 1;
    EA_CALL(L, half(c, array, first, err));
    return 0;
}

static int ask(lua_State *L)
{
    return exchange(L, ea_cmaes_ask);
}

static int tell(lua_State *L)
{
    return exchange(L, ea_cmaes_tell);
}

/* Updates each run's table. Its `x` is replaced only if its `cost` is. */
static int status(lua_State *L)
{
    ea_cmaes *c = ea_check_handle(L, 1, EA_CMAES_HANDLE);
    const ea_cma_job *job = &c->job;
    size_t bytes = (size_t)((char *)job->states - (char *)job->heads);
    const char *copy = (const char *)job->heads;
    luaL_checktype(L, 2, LUA_TTABLE);
    if (c->dev->cuda) {
        copy = ea_push_scratch(L, bytes, 1);
        EA_CALL(L, ea_device_read(c->dev, (void *)copy, job->heads, bytes, err));
    }
    const double *genes = (const double *)(copy + ((char *)job->best_genes - (char *)job->heads));
    for (size_t k = 0; k < job->count; k++) {
        const ea_cma_head *head = (const ea_cma_head *)copy + k;
        lua_rawgeti(L, 2, (int)k + 1);
        if (head->best < ea_number_field(L, -1, "cost", -INFINITY, INFINITY)) {
            ea_set_number(L, "cost", head->best);
            ea_push_numbers(L, genes + k * job->stride, job->gene_count);
            lua_setfield(L, -2, "x");
        }
        ea_set_number(L, "generations", head->generation);
        ea_set_text(L, "stop", stops[(int)fmin(fmax(head->stop, 0), EA_DEGENERATE)]);
        lua_pop(L, 1);
    }
    return 0;
}

static int save(lua_State *L)
{
    ea_cmaes *c = ea_check_handle(L, 1, EA_CMAES_HANDLE);
    ea_push_device_bytes(L, c->dev, c->arrays.at, c->kept_bytes);
    return 1;
}

static int restore(lua_State *L)
{
    ea_cmaes *c = ea_check_handle(L, 1, EA_CMAES_HANDLE);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    EA_CALL(L, ea_cmaes_restore(c, bytes, size, err));
    return 0;
}

const luaL_Reg ea_cmaes_functions[] = {
    {"cmaes", new_cmaes}, {"cmaes_run", run},         {"cmaes_rows", rows},
    {"cmaes_ask", ask},   {"cmaes_tell", tell},       {"cmaes_status", status},
    {"cmaes_save", save}, {"cmaes_restore", restore}, {NULL, NULL}};
