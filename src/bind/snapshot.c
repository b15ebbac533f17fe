/* Saves and restores populations and arrays. Checkpoints hold the results, so their form is fixed.
 */
#include <string.h>

#include "bind/program.h"
#include "optim/population.h"

typedef struct {
    const char *name;
    void *d_at;
    size_t bytes;
} part;

enum { PARTS = 7 };

/* The second copy matters only to a swarm, which keeps its best positions there. */
static void list_parts(const ea_population *p, part parts[PARTS])
{
    const ea_pop *v = &p->pop;
    size_t real = ea_real_bytes(p->fp64), row = v->stride * real, total = ea_population_total(p);
    size_t particles = p->options.algorithm == EA_PSO ? total : 0;
    parts[0] = (part){"genes", v->genes, total * row};
    parts[1] = (part){"fitness", v->fitness, total * real};
    parts[2] = (part){"record_keys", v->record_keys, v->islands * sizeof *v->record_keys};
    parts[3] = (part){"record_genes", v->record_genes, v->islands * row};
    parts[4] = (part){"spare_genes", v->spare_genes, particles * row};
    parts[5] = (part){"velocity", p->velocity, particles * row};
    parts[6] = (part){
        "memory",
        ea_memory_in(&(ea_pso_job){.pop = *v, .memory = p->memory}, particles ? v->generation : 0),
        particles * sizeof *p->memory};
}

static ea_population *check_algorithm(lua_State *L)
{
    ea_population *p = ea_check_handle(L, 1, EA_POPULATION_HANDLE);
    if (p->options.algorithm == EA_NO_ALGORITHM)
        ea_raise(L, "only an algorithm has a state");
    return p;
}

static int save(lua_State *L)
{
    ea_population *p = check_algorithm(L);
    part parts[PARTS];
    EA_CALL(L, ea_population_run(p, 0, (ea_migration){0}, err)); /* evaluates, if need be */
    EA_CALL(L, ea_population_open(p, err));
    list_parts(p, parts);
    lua_newtable(L);
    for (size_t i = 0; i < PARTS; i++) {
        ea_push_device_bytes(L, p->dev, parts[i].d_at, parts[i].bytes);
        lua_setfield(L, -2, parts[i].name);
    }
    ea_set_number(L, "generation", p->pop.generation);
    ea_set_number(L, "round", p->pop.round);
    ea_set_number(L, "evaluations", p->evaluations);
    ea_set_number(L, "migrations", p->migrations);
    return 1;
}

static int restore(lua_State *L)
{
    ea_population *p = check_algorithm(L);
    part parts[PARTS];
    p->pop.generation = ea_integer_field(L, 2, "generation", 0, UINT32_MAX);
    p->pop.round = ea_integer_field(L, 2, "round", 0, UINT32_MAX);
    p->migrations = ea_integer_field(L, 2, "migrations", 0, UINT32_MAX);
    p->evaluations = ea_number_field(L, 2, "evaluations", 0, 1e30);
    p->evaluated = p->recorded = p->unpacked = true;
    list_parts(p, parts);
    for (size_t i = 0; i < PARTS; i++) {
        size_t size = 0;
        ea_push_field(L, 2, parts[i].name);
        const char *bytes = lua_tolstring(L, -1, &size);
        if (size != parts[i].bytes)
            ea_raise(L, "the saved state is of another population");
        if (size)
            EA_CALL(L, ea_device_write(p->dev, parts[i].d_at, bytes, size, err));
    }
    return 0;
}

static size_t item_count(const ea_array *array)
{
    return (size_t)array->matrix.rows * array->matrix.columns;
}

/* Gives the items row by row, as the bytes of doubles. */
static int save_array(lua_State *L)
{
    ea_array *array = ea_check_handle(L, 1, EA_ARRAY_HANDLE);
    double *items = ea_push_scratch(L, item_count(array), sizeof *items);
    EA_CALL(L, ea_array_read(array, items, err));
    lua_pushlstring(L, (const char *)items, item_count(array) * sizeof *items);
    return 1;
}

static int restore_array(lua_State *L)
{
    ea_array *array = ea_check_handle(L, 1, EA_ARRAY_HANDLE);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    double *items = ea_push_scratch(L, item_count(array), sizeof *items);
    if (size != item_count(array) * sizeof *items)
        ea_raise(L, "the saved items are of another array");
    memcpy(items, bytes, size);
    EA_CALL(L, ea_array_write(array, items, err));
    return 0;
}

const luaL_Reg ea_snapshot_functions[] = {{"save_population", save},
                                          {"restore_population", restore},
                                          {"save_array", save_array},
                                          {"restore_array", restore_array},
                                          {NULL, NULL}};
