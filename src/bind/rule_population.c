#include <float.h>
#include <math.h>

#include "bind/bind.h"
#include "compute/array.h"
#include "rule_survive.h"
#include "rules/population.h"

static const char *const seeding_names[] = {"class", "frequency", "none", NULL};
static const char *const occasion_names[] = {"collect", "find_best", "evaluation", NULL};

EA_DEFINE_RELEASE(release_population, ea_rule_population_free)

static ea_rule_population *check_population(lua_State *L)
{
    ea_rule_population *p = ea_check_handle(L, 1, EA_RULE_POPULATION_HANDLE);
    if (!p->started)
        ea_raise(L, "the population has no rules: its last restart failed");
    return p;
}

static ea_mdl check_mdl(lua_State *L, int table)
{
    ea_mdl mdl = {.coverage_ratio = ea_number_field(L, table, "coverage_ratio", 0, 1),
                  .length_ratio = ea_number_field(L, table, "length_ratio", 0, 0.99),
                  .relax = ea_number_field(L, table, "weight_relax", 0, 1),
                  .fixed_weight = -1,
                  .generation = (uint32_t)ea_integer_field(L, table, "weight_from", 1, 1e9),
                  .patience = (uint32_t)ea_integer_field(L, table, "patience", 0, 1e9)};
    if (ea_push_field(L, table, "fixed_weight"))
        mdl.fixed_weight = ea_check_number(L, -1, "fixed_weight", 0, 1e9);
    return mdl;
}

/* The field is a class's number, or 0 for none. */
static uint32_t default_class_field(lua_State *L, int table, const ea_rows *rows)
{
    uint64_t number = ea_integer_field(L, table, "default_class", 0, rows->class_count);
    return number ? (uint32_t)number - 1 : EA_NO_CLASS;
}

static const int32_t *push_trends(lua_State *L, int table, size_t count)
{
    const double *given = ea_numbers_field(L, table, "trends", count);
    int32_t *trends = ea_push_scratch(L, count, sizeof *trends);
    for (size_t a = 0; a < count; a++)
        trends[a] = (given[a] > 0) - (given[a] < 0);
    return trends;
}

static int create(lua_State *L)
{
    ea_rows *rows = ea_check_handle(L, 1, EA_ROWS_HANDLE);
    ea_rule_population_options options = {
        .size = (uint32_t)ea_integer_field(L, 2, "size", 1, EA_MAX_POPULATION),
        .runs = (uint32_t)ea_integer_field(L, 2, "runs", 1, EA_MAX_RUNS),
        .first_list = (uint32_t)ea_integer_field(L, 2, "first_list", 1, 1e9) - 1,
        .max_conditions = (uint32_t)ea_integer_field(L, 2, "max_conditions", 1, EA_MAX_CONDITIONS),
        .expressed = (uint32_t)ea_integer_field(L, 2, "expressed", 1, EA_MAX_EXPRESSED),
        .default_class = default_class_field(L, 2, rows),
        .value_probability = ea_number_field(L, 2, "value_probability", 0, 1),
        .coverage_breakpoint = ea_number_field(L, 2, "coverage_breakpoint", 1e-12, 1),
        .seeding = (ea_seeding)ea_choice_field(L, 2, "seeding", seeding_names),
        .mdl = check_mdl(L, 2),
        .seed = ea_integer_field(L, 2, "seed", 0, EA_MAX_EXACT),
        .missing_tests = ea_flag_field(L, 2, "missing_tests"),
        .gain = ea_flag_field(L, 2, "gain")};
    if (ea_push_field(L, 2, "trends"))
        options.trends = push_trends(L, 2, rows->table->attributes);
    ea_rule_population **slot = ea_push_handle(L, EA_RULE_POPULATION_HANDLE, release_population);
    EA_CALL(L, ea_rule_population_new(rows, &options, slot, err));
    ea_note_memory(L, 2 * (*slot)->d_rules[0].bytes);
    return 1;
}

static const ea_goal *push_goals(lua_State *L, int list, const ea_rows *rows, size_t rules)
{
    size_t count = rows->list_count, mending = 0;
    luaL_checktype(L, list, LUA_TTABLE);
    ea_goal *goals = ea_push_scratch(L, count, sizeof *goals);
    for (size_t l = 0; l < count; l++) {
        int top = lua_gettop(L);
        lua_rawgeti(L, list, (int)l + 1);
        if (!lua_istable(L, -1))
            ea_raise(L, "goals: expected one for each of the %zu lists", count);
        goals[l].m = ea_number_field(L, top + 1, "m", 0, 1e15);
        goals[l].cost = ea_number_field(L, top + 1, "cost", 0, DBL_MAX);
        goals[l].ridge = ea_number_field(L, top + 1, "ridge", 0, DBL_MAX);
        goals[l].penalty = ea_number_field(L, top + 1, "penalty", 0, 1e15);
        goals[l].least_rows = ea_number_field(L, top + 1, "least_rows", 0, 1e15);
        goals[l].default_class = default_class_field(L, top + 1, rows);
        goals[l].refines = ea_push_field(L, top + 1, "rule");
        mending += goals[l].refines;
        lua_settop(L, top);
    }
    if (mending != rules)
        ea_raise(L, "goals: expected a rule for each that mends one");
    return goals;
}

static int start(lua_State *L)
{
    ea_rule_population *p = ea_check_handle(L, 1, EA_RULE_POPULATION_HANDLE);
    const ea_rule_list *given = NULL;
    const ea_goal *goals = NULL;
    if (lua_toboolean(L, 2)) {
        given =
            (p->options.gain ? ea_check_conditions : ea_check_rules)(L, 3, p->rows->table, true);
        goals = push_goals(L, 2, p->rows, given->count);
    }
    EA_CALL(L, ea_rule_population_start(p, goals, given, err));
    return 0;
}

static int breed(lua_State *L)
{
    ea_rule_population *p = check_population(L);
    ea_breed_options options = {
        .tournament = (uint32_t)ea_integer_field(L, 2, "tournament", 1, EA_MAX_TOURNAMENT),
        .crossover = ea_number_field(L, 2, "crossover", 0, 1),
        .mutation = ea_number_field(L, 2, "mutation", 0, 1),
        .generalize = ea_number_field(L, 2, "generalize", 0, 1),
        .specialize = ea_number_field(L, 2, "specialize", 0, 1)};
    EA_CALL(L, ea_rule_population_breed(p, &options, err));
    return 0;
}

static size_t all_slots(const ea_rule_population *p)
{
    return ea_first_slot(&p->device, p->device.runs);
}

static const double *push_fitness(lua_State *L, int list, size_t count)
{
    luaL_checktype(L, list, LUA_TTABLE);
    double *fitness = ea_push_scratch(L, count, sizeof *fitness);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, list, (int)i + 1);
        fitness[i] = ea_check_number(L, -1, "fitness", -INFINITY, INFINITY);
        lua_pop(L, 1);
    }
    return fitness;
}

static int evaluate(lua_State *L)
{
    ea_rule_population *p = check_population(L);
    size_t stratum = ea_check_stratum(L, 2);
    ea_occasion occasion = (ea_occasion)luaL_checkoption(L, 3, NULL, occasion_names);
    bool given = lua_toboolean(L, 4);
    if (given && !lua_isboolean(L, 4)) {
        const double *fitness = push_fitness(L, 4, all_slots(p));
        EA_CALL(L, ea_device_write(p->rows->dev, p->device.fitness, fitness,
                                   all_slots(p) * sizeof *fitness, err));
    }
    EA_CALL(L, ea_rule_population_evaluate(p, stratum, occasion, given, err));
    return 0;
}

/* Some structs need a stricter alignment than Lua gives. */
static void *push_aligned(lua_State *L, size_t count, size_t size)
{
    char *memory = ea_push_scratch(L, count, size + 16);
    return memory + (-(uintptr_t)memory & 15);
}

static void *push_download(lua_State *L, const ea_rule_population *p, const void *d_from,
                           size_t count, size_t size)
{
    void *copy = push_aligned(L, count, size);
    EA_CALL(L, ea_device_read(p->rows->dev, copy, d_from, count * size, err));
    return copy;
}

static void push_score(lua_State *L, const ea_rule_population *p, const ea_rule_head *head)
{
    const ea_table *table = p->rows->table;
    double unit = p->rows->weights.rows_a_unit;
    lua_createtable(L, 0, 8);
    ea_set_text(L, "class", ea_table_target(table)->values.words[head->class_id].text);
    ea_set_number(L, "matched", unit * head->matched);
    ea_set_number(L, "correct", unit * head->correct);
    ea_set_number(L, "positives", unit * head->positives);
    ea_set_number(L, "conditions", head->conditions);
    ea_set_number(L, "length",
                  p->device.goals ? head->length
                                  : ea_rule_length(head, (uint32_t)table->attributes));
}

static int scores(lua_State *L)
{
    const ea_rule_population *p = check_population(L);
    const ea_rule_head *heads =
        push_download(L, p, p->device.rules.first.head, all_slots(p), sizeof *heads);
    lua_createtable(L, (int)all_slots(p), 0);
    for (size_t i = 0; i < all_slots(p); i++) {
        if (heads[i].class_id == EA_NO_CLASS)
            lua_pushboolean(L, false);
        else
            push_score(L, p, &heads[i]);
        lua_rawseti(L, -2, (int)i + 1);
    }
    return 1;
}

static int finished(lua_State *L)
{
    const ea_rule_population *p = check_population(L);
    const ea_run *states =
        push_download(L, p, p->device.run_states, p->device.runs, sizeof *states);
    bool all = true;
    for (uint32_t run = 0; run < p->device.runs; run++)
        all &= states[run].finished;
    lua_pushboolean(L, all);
    return 1;
}

static void set_fitness(lua_State *L, const ea_run *best_state)
{
    ea_set_number(L, "error", best_state->best_error);
    ea_set_number(L, "weight", best_state->weight);
}

static int best_of_run(lua_State *L)
{
    const ea_rule_population *p = check_population(L);
    uint32_t run = (uint32_t)ea_check_integer(L, 2, "run", 1, p->device.runs) - 1;
    const ea_run *state = push_download(L, p, p->device.best_states + run, 1, sizeof *state);
    lua_newtable(L);
    ea_set_number(L, "slot", (double)(ea_first_slot(&p->device, run) + state->best_slot + 1));
    set_fitness(L, state);
    return 1;
}

static int survivors(lua_State *L)
{
    const ea_rule_population *p = check_population(L);
    uint32_t run = (uint32_t)ea_check_integer(L, 2, "run", 1, p->device.runs) - 1;
    if (!p->evaluated)
        ea_raise(L, "evaluate the last children first");
    const ea_scored_slot *list = push_download(
        L, p, p->device.survivors + (size_t)run * p->device.size, p->device.size, sizeof *list);
    lua_createtable(L, (int)p->device.size, 0);
    for (uint32_t i = 0; i < p->device.size; i++) {
        lua_createtable(L, 0, 2);
        ea_set_number(L, "slot", (double)(ea_first_slot(&p->device, run) + list[i].slot + 1));
        ea_set_number(L, "fitness", list[i].fitness);
        lua_rawseti(L, -2, (int)i + 1);
    }
    return 1;
}

static int read_rule(lua_State *L)
{
    ea_rule_population *p = check_population(L);
    size_t slot = ea_check_integer(L, 2, "slot", 1, (double)all_slots(p)) - 1;
    ea_rule_list *list = ea_push_rule_list(L, 1);
    ea_rule_head head;
    ea_error err;
    ea_raise_if_failed(L, ea_rule_population_read(p, slot, list->rules, &head, &err), &err);
    if (head.class_id == EA_NO_CLASS)
        return 0;
    ea_push_rule(L, list->rules, p->rows->table);
    push_score(L, p, &head);
    return 2;
}

static int best_rules(lua_State *L)
{
    ea_rule_population *p = check_population(L);
    uint32_t lists = p->device.runs / p->device.runs_a_list;
    ea_rule_head *heads = push_aligned(L, lists, sizeof *heads);
    ea_run *best_states = push_aligned(L, lists, sizeof *best_states);
    ea_rule_list *list = ea_push_rule_list(L, lists);
    ea_error err;
    ea_raise_if_failed(L, ea_rule_population_best(p, list->rules, heads, best_states, &err), &err);
    lua_newtable(L);
    lua_newtable(L);
    for (uint32_t l = 0; l < lists; l++) {
        if (heads[l].class_id == EA_NO_CLASS)
            continue;
        ea_push_rule(L, &list->rules[l], p->rows->table);
        lua_rawseti(L, -3, (int)l + 1);
        push_score(L, p, &heads[l]);
        set_fitness(L, &best_states[l]);
        lua_rawseti(L, -2, (int)l + 1);
    }
    return 2;
}

static void push_gain(lua_State *L, const ea_gain *gain)
{
    lua_createtable(L, 0, 6);
    ea_set_number(L, "gain", gain->gain);
    ea_set_number(L, "matched", gain->rows);
    ea_set_number(L, "gradient", gain->gradient);
    ea_set_number(L, "curvature", gain->curvature);
    ea_set_number(L, "length", gain->tests);
    ea_set_number(L, "sign", gain->sign);
}

static int fittest_rules(lua_State *L)
{
    ea_rule_population *p = check_population(L);
    size_t lists = p->rows->list_count, count = ea_check_integer(L, 2, "count", 1, 1000);
    ea_gain *gains = ea_push_scratch(L, lists * count, sizeof *gains);
    ea_rule_list *list = ea_push_rule_list(L, lists * count);
    ea_error err;
    ea_raise_if_failed(L, ea_rule_population_fittest(p, count, list->rules, gains, &err), &err);
    lua_createtable(L, (int)lists, 0);
    for (size_t l = 0; l < lists; l++) {
        lua_newtable(L);
        for (size_t i = 0; i < count && gains[l * count + i].gain > 0; i++) {
            push_gain(L, &gains[l * count + i]);
            ea_push_conditions(L, &list->rules[l * count + i], p->rows->table);
            lua_setfield(L, -2, "rule");
            lua_rawseti(L, -2, (int)i + 1);
        }
        lua_rawseti(L, -2, (int)l + 1);
    }
    return 1;
}

/* The rest of this file offers the scores and fitness as arrays, to a fitness compiled from Lua. */

static ea_status open_view(ea_array *array, bool reads, ea_error *err)
{
    const ea_runs *runs = &((ea_rule_population *)array->owner)->device;
    (void)reads, (void)err;
    array->matrix.at = array->matrix.columns > 1 ? (void *)runs->rules.first.head : runs->fitness;
    return EA_OK;
}

static void push_view(lua_State *L, ea_rule_population *p, uint32_t columns, ea_element element)
{
    static const ea_array_owner kind = {open_view, NULL, release_population};
    uint32_t slots = (uint32_t)all_slots(p);
    ea_array view = {
        .dev = p->rows->dev,
        .matrix = {.rows = slots, .columns = columns, .pitch = columns, .element = element},
        .kind = &kind,
        .owner = p};
    ea_array **slot = ea_push_array_handle(L);
    EA_CALL(L, ea_array_view(&view, slot, err));
    p->references++;
}

#define SET_COLUMN(field) ea_set_number(L, #field, (double)offsetof(ea_rule_head, field) / 4 + 1)

/* Gives each slot's head as a row of integers, its fitness, and the columns of a head. */
static int rule_arrays(lua_State *L)
{
    ea_rule_population *p = ea_check_handle(L, 1, EA_RULE_POPULATION_HANDLE);
    push_view(L, p, sizeof(ea_rule_head) / 4, EA_OF_INTEGERS);
    push_view(L, p, 1, EA_OF_FP64);
    lua_newtable(L);
    ea_set_number(L, "rows", (double)all_slots(p));
    ea_set_number(L, "columns", (double)sizeof(ea_rule_head) / 4);
    ea_set_number(L, "rows_a_unit", p->rows->weights.rows_a_unit);
    ea_set_number(L, "whole_length",
                  p->device.goals ? 1
                                  : (double)(EA_GENE_ONE >> EA_LENGTH_SHIFT) *
                                        (double)p->rows->table->attributes);
    SET_COLUMN(class_id);
    SET_COLUMN(conditions);
    SET_COLUMN(length);
    SET_COLUMN(matched);
    SET_COLUMN(correct);
    SET_COLUMN(positives);
    return 3;
}

const luaL_Reg ea_rule_population_functions[] = {{"rule_population", create},
                                                 {"start_rules", start},
                                                 {"breed_rules", breed},
                                                 {"evaluate_population", evaluate},
                                                 {"slot_scores", scores},
                                                 {"best_of_run", best_of_run},
                                                 {"runs_finished", finished},
                                                 {"best_rules", best_rules},
                                                 {"survivors", survivors},
                                                 {"read_rule", read_rule},
                                                 {"rule_arrays", rule_arrays},
                                                 {"fittest_rules", fittest_rules},
                                                 {NULL, NULL}};
