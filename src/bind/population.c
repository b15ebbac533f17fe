#include "optim/population.h"

#include <math.h>

#include "bind/program.h"
#include "compute/reals.h"

static const char *const algorithms[] = {"none", "ga", "pso", "de", NULL};
static const char *const caches[] = {"auto", "shared", "l1", "off", NULL};
static const char *const topologies[] = {"ring", "two-way-ring", "torus", "random", "full", NULL};

EA_DEFINE_RELEASE(release_population, ea_population_free)

/* An objective that LuaJIT runs is in its handle's environment, with the error that it raised. */
enum { HOST_FUNCTION = 1, HOST_ERROR };

/* The core calls this from within a binding, on the same thread. Its `data` is the Lua state. */
static void call_host(const ea_batch *batch)
{
    const ea_inputs *inputs = &batch->pop->inputs;
    lua_State *L = (lua_State *)inputs->data;
    bool fp64 = ((const ea_population *)ea_check_handle(L, 1, EA_POPULATION_HANDLE))->fp64;
    for (uint32_t i = 0; i < batch->count; i++)
        ea_set_real(batch->fitness, i, NAN, fp64);
    if (*inputs->fault)
        return;
    lua_getfenv(L, 1);
    lua_rawgeti(L, -1, HOST_FUNCTION);
    lua_pushlightuserdata(L, (void *)batch->rows);
    lua_pushlightuserdata(L, batch->fitness);
    lua_pushnumber(L, batch->count);
    ea_set_busy(L, 1, true);
    if (lua_pcall(L, 3, 0, 0)) {
        lua_rawseti(L, -2, HOST_ERROR);
        *inputs->fault = ~0ull;
    }
    ea_set_busy(L, 1, false);
    lua_pop(L, 1);
}

static ea_population *check_population(lua_State *L)
{
    ea_population *p = ea_check_handle(L, 1, EA_POPULATION_HANDLE);
    if (p->objective == call_host)
        p->pop.inputs.data = L;
    return p;
}

static ea_population_options check_options(lua_State *L, int table)
{
    ea_population_options o = {.algorithm =
                                   (ea_algorithm)ea_choice_field(L, table, "algorithm", algorithms),
                               .islands = 1,
                               .rowless = ea_flag_field(L, table, "rowless"),
                               .told = ea_flag_field(L, table, "told"),
                               .size = ea_integer_field(L, table, "size", 1, EA_MAX_INDIVIDUALS),
                               .seed = ea_integer_field(L, table, "seed", 0, EA_MAX_EXACT),
                               .layout = ea_check_overrides(L, table)};
    if (o.algorithm == EA_NO_ALGORITHM) {
        o.layout.name = ea_choice_field(L, table, "layout", ea_layout_names);
        o.layout.cache = (ea_cache_setting)ea_choice_field(L, table, "cache", caches);
    } else if (o.algorithm == EA_GA) {
        o.islands = ea_integer_field(L, table, "count", 1, EA_MAX_INDIVIDUALS);
        o.spread = ea_flag_field(L, table, "spread");
        o.tournament = ea_integer_field(L, table, "tournament", 2, 1000);
        o.elitism = ea_flag_field(L, table, "elitism");
        o.crossover = ea_number_field(L, table, "crossover", 0, 1);
        o.mutation = ea_number_field(L, table, "mutation", 0, 1);
        o.sigma = ea_number_field(L, table, "sigma", 1e-30, 10);
        o.finest_sigma = ea_number_field(L, table, "finest_sigma", 1e-30, 10);
    } else if (o.algorithm == EA_DE) {
        o.size = ea_integer_field(L, table, "size", 4, EA_MAX_INDIVIDUALS);
        o.crossover = ea_number_field(L, table, "crossover", 0, 1);
        o.least_weight = ea_number_field(L, table, "least_weight", 0, 2);
        o.greatest_weight = ea_number_field(L, table, "greatest_weight", 0, 2);
    } else {
        o.inertia = ea_number_field(L, table, "inertia", -10, 10);
        o.cognitive = ea_number_field(L, table, "cognitive", 0, 100);
        o.social = ea_number_field(L, table, "social", 0, 100);
        o.ring = ea_flag_field(L, table, "ring");
    }
    return o;
}

static int new_population(lua_State *L)
{
    lua_settop(L, 4);
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_problem problem = ea_check_problem(L, 2);
    ea_population_options options = check_options(L, 3);
    ea_population **slot = ea_push_handle(L, EA_POPULATION_HANDLE, release_population);
    if (lua_isfunction(L, 4)) {
        problem.host = call_host;
        problem.program.checks = true;
        lua_createtable(L, HOST_ERROR, 0);
        lua_pushvalue(L, 4);
        lua_rawseti(L, -2, HOST_FUNCTION);
        lua_setfenv(L, -2);
    }
    EA_CALL(L, ea_population_new(dev, &problem, &options, slot, err));
    ea_note_memory(L, (*slot)->arrays.bytes);
    return 1;
}

static int evaluate(lua_State *L)
{
    ea_population *p = check_population(L);
    p->pop.rounds_a_replay =
        lua_isnoneornil(L, 2) ? 0 : (uint32_t)ea_check_integer(L, 2, "rounds", 0, UINT32_MAX);
    EA_CALL(L, ea_population_evaluate(p, err));
    return 0;
}

static int count_rounds(lua_State *L)
{
    ea_population *p = check_population(L);
    ea_population_count_rounds(
        p, (int64_t)ea_check_number(L, 2, "rounds", -EA_MAX_EXACT, EA_MAX_EXACT));
    return 0;
}

static ea_migration check_migration(lua_State *L, int table)
{
    if (lua_isnoneornil(L, table))
        return (ea_migration){0};
    return (ea_migration){
        .topology = ea_choice_field(L, table, "topology", topologies),
        .count = ea_integer_field(L, table, "count", 0, EA_MAX_INDIVIDUALS),
        .every = ea_flag_field(L, table, "every") ? ea_integer_field(L, table, "every", 1, 1e9) : 0,
        .asynchronous = ea_flag_field(L, table, "asynchronous")};
}

static int run(lua_State *L)
{
    ea_population *p = check_population(L);
    uint64_t generations = ea_check_integer(L, 2, "generations", 0, EA_MAX_EXACT);
    ea_migration migration = check_migration(L, 3);
    EA_CALL(L, ea_population_run(p, generations, migration, err));
    return 0;
}

static int migrate(lua_State *L)
{
    ea_population *p = check_population(L);
    ea_migration migration = check_migration(L, 2);
    EA_CALL(L, ea_population_migrate(p, migration, err));
    return 0;
}

static int fault(lua_State *L)
{
    ea_population *p = check_population(L);
    int count = ea_push_fault(L, p->dev, &p->pop.inputs);
    if (!count || p->objective != call_host)
        return count;
    lua_getfenv(L, 1);
    lua_rawgeti(L, -1, HOST_ERROR);
    return lua_error(L);
}

static int arrays(lua_State *L)
{
    ea_population *p = check_population(L);
    for (int of_genes = 1; of_genes >= 0; of_genes--) {
        ea_array **slot = ea_push_array_handle(L);
        EA_CALL(L, ea_population_array(p, of_genes, slot, err));
    }
    return 2;
}

static int progress(lua_State *L)
{
    const ea_population *p = check_population(L);
    lua_pushnumber(L, p->pop.generation);
    lua_pushnumber(L, p->evaluations);
    return 2;
}

static int best(lua_State *L)
{
    ea_population *p = check_population(L);
    double fitness, *genes = ea_push_scratch(L, p->pop.gene_count, sizeof *genes);
    bool found;
    EA_CALL(L, ea_population_best(p, &fitness, genes, &found, err));
    if (!found)
        return 0;
    lua_pushnumber(L, fitness);
    ea_push_numbers(L, genes, p->pop.gene_count);
    return 2;
}

/* Argument 2 is the first individual of `count`. Returns its number from 0. */
static size_t check_range(lua_State *L, const ea_population *p, size_t count)
{
    size_t total = ea_population_total(p),
           first = ea_check_integer(L, 2, "first", 1, (double)total) - 1;
    if (count > total - first)
        ea_raise(L, "individuals %zu to %zu are more than the %zu that there are", first + 1,
                 first + count, total);
    return first;
}

static int read_genes(lua_State *L)
{
    ea_population *p = check_population(L);
    size_t count = ea_check_integer(L, 3, "count", 0, EA_MAX_EXACT),
           first = check_range(L, p, count), n = p->pop.gene_count;
    double *genes = ea_push_scratch(L, count, n * sizeof *genes);
    EA_CALL(L, ea_population_read_genes(p, first, count, genes, err));
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        ea_push_numbers(L, genes + i * n, n);
        lua_rawseti(L, -2, (int)i + 1);
    }
    return 1;
}

static int write_genes(lua_State *L)
{
    ea_population *p = check_population(L);
    size_t count;
    const double *genes = ea_check_rows(L, 3, p->pop.gene_count, &count);
    size_t first = check_range(L, p, count);
    EA_CALL(L, ea_population_write_genes(p, first, count, genes, err));
    return 0;
}

static int evaluate_rows(lua_State *L)
{
    ea_population *p = check_population(L);
    ea_array *points = ea_check_handle(L, 2, EA_ARRAY_HANDLE);
    ea_array *values = ea_check_handle(L, 3, EA_ARRAY_HANDLE);
    uint32_t round = (uint32_t)ea_check_integer(L, 4, "round", 0, EA_MAX_EXACT);
    EA_CALL(L, ea_population_evaluate_rows(p, points, values, round, err));
    return 0;
}

static int read_fitness(lua_State *L)
{
    ea_population *p = check_population(L);
    size_t count = ea_check_integer(L, 3, "count", 0, EA_MAX_EXACT),
           first = check_range(L, p, count);
    double *fitness = ea_push_scratch(L, count, sizeof *fitness);
    EA_CALL(L, ea_population_read_fitness(p, first, count, fitness, err));
    ea_push_numbers(L, fitness, count);
    return 1;
}

static int write_fitness(lua_State *L)
{
    ea_population *p = check_population(L);
    size_t count = ea_check_length(L, 3), first = check_range(L, p, count);
    double *fitness = ea_push_scratch(L, count, sizeof *fitness);
    ea_check_numbers(L, 3, "set_fitness", fitness, count);
    EA_CALL(L, ea_population_write_fitness(p, first, count, fitness, err));
    return 0;
}

const luaL_Reg ea_population_functions[] = {{"population", new_population},
                                            {"evaluate", evaluate},
                                            {"count_rounds", count_rounds},
                                            {"run", run},
                                            {"migrate", migrate},
                                            {"population_fault", fault},
                                            {"population_arrays", arrays},
                                            {"progress", progress},
                                            {"best", best},
                                            {"read_genes", read_genes},
                                            {"write_genes", write_genes},
                                            {"evaluate_rows", evaluate_rows},
                                            {"read_fitness", read_fitness},
                                            {"write_fitness", write_fitness},
                                            {NULL, NULL}};
