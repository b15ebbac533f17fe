#include "rules/sums.h"

#include <float.h>

#include "bind/bind.h"

EA_DEFINE_RELEASE(release_sums, ea_sums_free)

static const ea_linear no_factor = {.attribute = EA_NO_ATTRIBUTE};

static const char *part_field(lua_State *L, int plan, const char *key, const ea_table *table)
{
    ea_push_field(L, plan, key);
    return ea_check_part(L, -1, table);
}

static int new_sums(lua_State *L)
{
    ea_rows *rows = ea_check_handle(L, 1, EA_ROWS_HANDLE);
    EA_CALL(L, ea_rows_check(rows, err));
    size_t count = ea_check_length(L, 2);
    if (!count)
        ea_raise(L, "expected at least one sum");
    ea_sum_plan *plans = ea_push_scratch(L, count, sizeof *plans);
    for (size_t s = 0; s < count; s++) {
        lua_rawgeti(L, 2, (int)s + 1);
        int plan = lua_gettop(L);
        plans[s].ridge = ea_number_field(L, plan, "ridge", DBL_MIN, DBL_MAX);
        plans[s].train = part_field(L, plan, "train", rows->table);
        plans[s].test = part_field(L, plan, "test", rows->table);
        lua_settop(L, plan - 1);
    }
    ea_sums_options options = {
        .max_terms = ea_integer_field(L, 3, "max_rules", 0, EA_MAX_TERMS),
        .linear = ea_flag_field(L, 3, "linear"),
        .positive = (uint32_t)ea_integer_field(L, 3, "positive", 1, rows->class_count) - 1,
        .trends = ea_numbers_field(L, 3, "trends", rows->table->attributes)};
    ea_sums **slot = ea_push_handle(L, EA_SUMS_HANDLE, release_sums);
    EA_CALL(L, ea_sums_new(rows, plans, count, &options, slot, err));
    ea_note_memory(L, count * (*slot)->outputs * (*slot)->stride * 3 * sizeof(double));
    return 1;
}

static ea_sums *check_sums(lua_State *L)
{
    ea_sums *sums = ea_check_handle(L, 1, EA_SUMS_HANDLE);
    if (sums->version != sums->rows->version)
        ea_raise(L, "the rows of these sums have been reset, or some have been removed");
    for (size_t s = 0; s < sums->count; s++)
        if (sums->each[s].failed)
            ea_raise(L, "the sums were lost in an earlier failure");
    EA_CALL(L, ea_sums_prepare(sums, err));
    return sums;
}

static ea_sum *check_sum(lua_State *L, const ea_sums *sums)
{
    return &sums->each[ea_check_integer(L, 2, "sum", 1, (double)sums->count) - 1];
}

/* Returns for each list the goal that scores a rule of about two tests as its sum would. */
static int set_gradients(lua_State *L)
{
    ea_sums *sums = check_sums(L);
    EA_CALL(L, ea_sums_set_gradients(sums, ea_check_integer(L, 2, "seed", 0, EA_MAX_EXACT), err));
    lua_newtable(L);
    for (size_t l = 0; l < sums->count * sums->outputs; l++) {
        const ea_sum *sum = &sums->each[l / sums->outputs];
        lua_newtable(L);
        ea_set_number(L, "ridge", sum->ridge * sum->dispersion * (1 + 2 * EA_TEST_RIDGE));
        ea_set_number(L, "penalty", EA_TEST_DISCOUNT);
        lua_rawseti(L, -2, (int)l + 1);
    }
    return 1;
}

static bool is_defined(const ea_sums *sums, size_t rule)
{
    return rule < sums->rule_count && sums->rules[rule].bits;
}

/* Takes rules and their numbers, of which no two are the same. Other rules are forgotten, unless
 * terms or candidates have them. */
static int define_rules(lua_State *L)
{
    ea_sums *sums = check_sums(L);
    size_t count = ea_check_length(L, 2), unknown = 0;
    uint32_t *numbers = ea_push_scratch(L, count, sizeof *numbers);
    luaL_checktype(L, 3, LUA_TTABLE);
    ea_sums_sweep(sums);
    lua_newtable(L);
    int wanted = lua_gettop(L);
    for (size_t r = 0; r < count; r++) {
        lua_rawgeti(L, 3, (int)r + 1);
        numbers[unknown] = (uint32_t)ea_check_integer(L, -1, "rule", 0, INT32_MAX);
        if (!is_defined(sums, numbers[unknown])) {
            lua_rawgeti(L, 2, (int)r + 1);
            lua_rawseti(L, wanted, (int)++unknown);
        }
        lua_pop(L, 1);
    }
    const ea_rule_list *rules = ea_check_conditions(L, wanted, sums->rows->table, true);
    EA_CALL(L, ea_sums_define(sums, rules, numbers, err));
    ea_close_handle(L, lua_gettop(L));
    return 0;
}

static uint32_t check_rule(lua_State *L, int index, const ea_sums *sums)
{
    size_t rule = ea_check_integer(L, index, "rule", 0, INT32_MAX);
    if (!is_defined(sums, rule))
        ea_raise(L, "rule %zu is not defined", rule);
    return (uint32_t)rule;
}

/* Takes the numbers of some rules for each list. */
static int propose_rules(lua_State *L)
{
    ea_sums *sums = check_sums(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    for (size_t l = 0; l < sums->count * sums->outputs; l++) {
        ea_output *output = &sums->each[l / sums->outputs].outputs[l % sums->outputs];
        lua_rawgeti(L, 2, (int)l + 1);
        for (size_t i = 0, count = ea_check_length(L, 3); i < count; i++) {
            lua_rawgeti(L, 3, (int)i + 1);
            ea_output_propose(sums, output, check_rule(L, -1, sums), no_factor);
            lua_pop(L, 1);
        }
        lua_pop(L, 1);
    }
    return 0;
}

static int step(lua_State *L)
{
    static const char *const names[] = {"refit", "propose_linear", "add_best", "prune", NULL};
    static ea_sum_step *const steps[] = {ea_sum_refit, ea_sum_propose_linear, ea_sum_add_best,
                                         ea_sum_prune};
    ea_sums *sums = check_sums(L);
    ea_sum_step *chosen = steps[luaL_checkoption(L, 2, NULL, names)];
    EA_CALL(L, ea_sums_each(sums, chosen, err));
    return 0;
}

static int pause_sum(lua_State *L)
{
    check_sum(L, check_sums(L))->paused = lua_toboolean(L, 3);
    return 0;
}

static ea_sum *check_fitted_sum(lua_State *L, const ea_sums *sums)
{
    ea_sum *sum = check_sum(L, sums);
    sum->failed = !ea_sum_refit(sums, sum, sums->rows->dev->threads);
    if (sum->failed)
        ea_raise(L, "out of host memory for rule sums");
    return sum;
}

static int measure_sum(lua_State *L)
{
    const ea_sums *sums = check_sums(L);
    const ea_sum *sum = check_fitted_sum(L, sums);
    double unit = sums->loss == EA_SQUARED_ERROR ? 2 * sums->scale * sums->scale : 1;
    lua_newtable(L);
    ea_set_number(L, "terms", (double)ea_sum_size(sums, sum));
    ea_set_number(L, "train_loss", unit * sum->train_loss);
    ea_set_number(L, "train_weight", sum->train_weight);
    ea_set_number(L, "test_loss", unit * sum->test_loss);
    ea_set_number(L, "test_weight", sum->test_weight);
    return 1;
}

static void push_term(lua_State *L, const ea_term *term, double weight)
{
    lua_newtable(L);
    ea_set_number(L, "rule", term->rule);
    ea_set_number(L, "weight", weight + 0.0);
    if (term->linear.attribute == EA_NO_ATTRIBUTE)
        return;
    ea_set_number(L, "attribute", term->linear.attribute + 1.0);
    ea_set_number(L, "min", term->linear.min);
    ea_set_number(L, "max", term->linear.max);
    ea_set_number(L, "centre", term->linear.centre);
}

/* Returns the terms of each output, the base first. Weights are rounded as by ea_sum_round. */
static int read_sum(lua_State *L)
{
    const ea_sums *sums = check_sums(L);
    ea_sum *sum = check_fitted_sum(L, sums);
    double unit = ea_check_number(L, 3, "unit", 0, DBL_MAX), weights[EA_MAX_TERMS + 2];
    if (!ea_sum_factor(sums, sum, sums->rows->dev->threads))
        ea_raise(L, "out of host memory for rule sums");
    lua_newtable(L);
    for (size_t k = 0; k < sums->outputs; k++) {
        ea_sum_round(sums, sum, k, unit, weights);
        lua_newtable(L);
        for (size_t t = 0; t < sum->outputs[k].count; t++) {
            push_term(L, &sum->outputs[k].terms[t], weights[t]);
            lua_rawseti(L, -2, (int)t + 1);
        }
        lua_rawseti(L, -2, (int)k + 1);
    }
    return 1;
}

static ea_linear check_factor(lua_State *L, int term, const ea_sums *sums)
{
    if (!ea_push_field(L, term, "attribute"))
        return no_factor;
    const ea_table *table = sums->rows->table;
    uint32_t a = (uint32_t)ea_check_integer(L, -1, "attribute", 1, (double)table->attributes) - 1;
    const ea_knots *knots = &sums->knots[a];
    if (!knots->count)
        ea_raise(L, "%s can have no linear term", table->columns[a].name);
    double first = knots->at[0], last = knots->at[knots->count - 1];
    ea_linear linear = {.attribute = a, .min = ea_number_field(L, term, "min", first, last)};
    linear.max = ea_number_field(L, term, "max", linear.min, last);
    linear.centre = ea_number_field(L, term, "centre", linear.min, linear.max);
    return linear;
}

/* Reads the term on top of the stack, and pops it. */
static ea_term check_term(lua_State *L, const ea_sums *sums)
{
    int at = lua_gettop(L);
    ea_term term;
    double weight = ea_number_field(L, at, "weight", -DBL_MAX, DBL_MAX);
    ea_push_field(L, at, "rule");
    uint32_t rule = check_rule(L, -1, sums);
    if (!ea_term_init(sums, rule, check_factor(L, at, sums), &term) || term.sign * weight < 0)
        ea_raise(L, "a term is not monotone");
    term.weight = weight / ea_term_unit(sums, &term);
    lua_settop(L, at - 1);
    return term;
}

/* The reverse of read_sum. */
static int write_sum(lua_State *L)
{
    const ea_sums *sums = check_sums(L);
    ea_sum *sum = check_sum(L, sums);
    luaL_checktype(L, 3, LUA_TTABLE);
    sum->fitted = sum->evaluated = false;
    for (size_t k = 0; k < sums->outputs; k++) {
        ea_output *output = &sum->outputs[k];
        lua_rawgeti(L, 3, (int)k + 1);
        size_t count = ea_check_length(L, 4);
        if (count < 1 || count > sums->max_terms + 1)
            ea_raise(L, "expected a base and at most %zu terms", sums->max_terms);
        *output = (ea_output){output->terms, 1, 0, output->gram, output->factor, .last_gain = 0};
        for (size_t t = 0; t < count; output->count = ++t) {
            lua_rawgeti(L, 4, (int)t + 1);
            ea_term *term = &output->terms[t];
            *term = check_term(L, sums);
            ea_term_weigh(sum, term, t ? term->weight : 0);
        }
        output->terms->weight -= sums->middle / sums->scale;
        lua_pop(L, 1);
    }
    return 0;
}

const luaL_Reg ea_sums_functions[] = {{"sums", new_sums},
                                      {"set_sum_gradients", set_gradients},
                                      {"define_sum_rules", define_rules},
                                      {"propose_rules", propose_rules},
                                      {"step_sums", step},
                                      {"pause_sum", pause_sum},
                                      {"measure_sum", measure_sum},
                                      {"read_sum", read_sum},
                                      {"write_sum", write_sum},
                                      {NULL, NULL}};
