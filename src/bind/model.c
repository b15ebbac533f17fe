/* Applies a model for Lua: it tallies the rows that each rule decides, and predicts. */
#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "bind/bind.h"
#include "model/model.h"

EA_DEFINE_RELEASE(release_matcher, ea_matcher_free)

static ea_matcher *push_matcher(lua_State *L, const ea_table *table, ea_rule_lists lists,
                                int threads)
{
    ea_matcher **slot = ea_push_handle(L, EA_MATCHER_HANDLE, release_matcher);
    EA_CALL(L, ea_matcher_new(table, lists, threads, slot, err));
    return *slot;
}

/* A tally goes a class at a time, so that the work and the result grow with the rows, and not with
 * rules times classes. Weights are summed in the order of the rows, whatever the threads. */

typedef struct {
    const ea_table *table;
    uint32_t *order, *class_ends; /* the rows by class, and where each class ends among them */
    uint32_t *rows;               /* by rule, for the class at hand */
    double *weights;              /* likewise */
    uint32_t *touched;            /* the rules that have any */
} tallier;

static tallier push_tallier(lua_State *L, const ea_table *table, const char *part, size_t rules)
{
    const ea_column *target = ea_table_target(table);
    ea_cell_scan classes = {.cells = &target->cells};
    tallier t = {.table = table};
    t.order = ea_push_scratch(L, table->rows, sizeof *t.order);
    t.class_ends = ea_push_scratch(L, target->values.count + 1, sizeof *t.class_ends);
    t.rows = ea_push_scratch(L, rules, sizeof *t.rows);
    t.weights = ea_push_scratch(L, rules, sizeof *t.weights);
    t.touched = ea_push_scratch(L, rules, sizeof *t.touched);
    for (size_t row = 0; row < table->rows; row++)
        t.class_ends[(size_t)ea_scan_cell(&classes, row) + 1] += ea_has_row(part, row);
    for (size_t c = 1; c < target->values.count; c++)
        t.class_ends[c] += t.class_ends[c - 1];
    for (size_t row = 0; row < table->rows; row++)
        if (ea_has_row(part, row))
            t.order[t.class_ends[(size_t)ea_scan_cell(&classes, row)]++] = (uint32_t)row;
    return t;
}

static void set_amount(lua_State *L, int by_rule, uint32_t rule, const char *class, double amount)
{
    lua_rawgeti(L, by_rule, (int)rule + 1);
    ea_set_number(L, class, amount);
    lua_pop(L, 1);
}

/* The two results are on top: rows by rule, and weights by rule. */
static void tally_class(lua_State *L, const tallier *t, size_t c, const uint32_t *decided)
{
    const char *class = ea_table_target(t->table)->values.words[c].text;
    size_t count = 0;
    for (size_t i = c ? t->class_ends[c - 1] : 0; i < t->class_ends[c]; i++) {
        uint32_t row = t->order[i], rule = decided[row];
        if (!t->rows[rule]++)
            t->touched[count++] = rule;
        t->weights[rule] += t->table->weights ? t->table->weights[row] : 1;
    }
    for (const uint32_t *rule = t->touched; rule < t->touched + count; rule++) {
        set_amount(L, -2, *rule, class, t->rows[*rule]);
        set_amount(L, -1, *rule, class, t->weights[*rule]);
        t->weights[*rule] = t->rows[*rule] = 0;
    }
}

static void push_tables(lua_State *L, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_newtable(L);
        lua_rawseti(L, -2, (int)i + 1);
    }
}

static void tally_by_class(lua_State *L, const ea_table *table, const char *part,
                           ea_rule_lists lists, ea_matcher *matcher)
{
    size_t rules = lists.starts[lists.count], classes = ea_table_target(table)->values.count;
    size_t step = ea_min(lists.count, EA_DECISIONS_AT_ONCE / (table->rows + 1) + 1);
    uint32_t *decided = ea_push_scratch(L, step * table->rows, sizeof *decided);
    tallier t = push_tallier(L, table, part, rules);
    push_tables(L, rules);
    push_tables(L, rules);
    for (size_t first = 0; first < lists.count; first += step) {
        ea_slice some = {first, ea_min(step, lists.count - first)};
        ea_matcher_decide(matcher, some, (ea_slice){0, table->rows}, decided);
        for (size_t l = 0; l < some.count; l++)
            for (size_t c = 0; c < classes; c++)
                tally_class(L, &t, c, decided + l * table->rows);
    }
}

/* With no weights, the order does not matter, so the threads count as they go. `counts` has zeros.
 */
static void tally_at_once(lua_State *L, const ea_dictionary *classes, size_t rules,
                          ea_matcher *matcher, const char *part, uint32_t *counts)
{
    ea_matcher_count(matcher, part, counts);
    push_tables(L, rules);
    push_tables(L, rules);
    for (uint32_t rule = 0; rule < rules; rule++)
        for (size_t c = 0; c < classes->count; c++, counts++)
            for (int result = -2; *counts && result < 0; result++)
                set_amount(L, result, rule, classes->words[c].text, *counts);
}

static int tally(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    int threads = (int)ea_check_integer(L, 3, "threads", 1, EA_MAX_THREADS);
    const char *part = ea_check_part(L, 4, table);
    ea_rule_lists lists = ea_check_rule_lists(L, 2, table);
    ea_matcher *matcher = push_matcher(L, table, lists, threads);
    int matcher_index = lua_gettop(L);
    const ea_dictionary *classes = &ea_table_target(table)->values;
    size_t rules = lists.starts[lists.count];
    size_t counts = ea_times(ea_times(rules, classes->count), (size_t)threads);
    if (table->weights || counts > 2 * table->rows) /* whichever takes less memory */
        tally_by_class(L, table, part, lists, matcher);
    else
        tally_at_once(L, classes, rules, matcher, part,
                      ea_push_scratch(L, counts, sizeof(uint32_t)));
    ea_close_handle(L, matcher_index);
    return 2;
}

/* The next part predicts by a plan, as lua/gpuea/model/outputs.lua makes it. */

static uint32_t integer_item(lua_State *L, int list, size_t i, double min, double max)
{
    lua_rawgeti(L, list, (int)i + 1);
    uint32_t item = (uint32_t)ea_check_integer(L, -1, "ballot", min, max);
    lua_pop(L, 1);
    return item;
}

/* Pushes a ballot's `classes` and `extras`, and returns the rest of it. */
static ea_ballot push_ballot(lua_State *L, int ballots, size_t rule)
{
    lua_rawgeti(L, ballots, (int)rule + 1);
    uint32_t base = (uint32_t)ea_integer_field(L, -1, "base", 0, UINT32_MAX);
    ea_push_field(L, -1, "classes");
    ea_push_field(L, -2, "extras");
    lua_remove(L, -3);
    if (!lua_istable(L, -2) || !lua_istable(L, -1))
        ea_raise(L, "ballot: expected lists of classes and extras");
    return (ea_ballot){.base = base, .count = (uint32_t)lua_objlen(L, -2)};
}

static const ea_ballot *check_ballots(lua_State *L, int index, size_t rules, size_t classes)
{
    luaL_checktype(L, index, LUA_TTABLE);
    ea_ballot *ballots = ea_push_scratch(L, rules, sizeof *ballots);
    size_t total = 0;
    for (size_t r = 0; r < rules; r++, lua_pop(L, 2)) {
        ballots[r] = push_ballot(L, index, r);
        total += ballots[r].count;
    }
    ea_vote *vote = ea_push_scratch(L, total, sizeof *vote);
    for (size_t r = 0; r < rules; r++, lua_pop(L, 2)) {
        push_ballot(L, index, r);
        ballots[r].votes = vote;
        for (size_t i = 0; i < ballots[r].count; i++)
            *vote++ = (ea_vote){integer_item(L, -2, i, 1, (double)classes) - 1,
                                integer_item(L, -1, i, 0, UINT32_MAX)};
    }
    return ballots;
}

typedef struct {
    const ea_table *table;
    ea_rule_lists lists;
    int plan; /* its index on the stack */
    size_t classes;
    int threads;
} request;

/* A row gets the answers of the rule that decides it. */
static void apply_list(lua_State *L, const request *r, const ea_results *results)
{
    size_t rules = r->lists.starts[1], rows = r->table->rows, width = r->classes;
    const double *winners = ea_numbers_field(L, r->plan, "winners", rules);
    const double *confidences = ea_numbers_field(L, r->plan, "confidences", rules);
    const double *scores =
        results->scores ? ea_numbers_field(L, r->plan, "probabilities", rules * width) : NULL;
    uint32_t *decided = results->backers ? results->backers : results->winners;
    ea_matcher *matcher = push_matcher(L, r->table, r->lists, r->threads);
    ea_matcher_decide(matcher, (ea_slice){0, 1}, (ea_slice){0, rows}, decided);
    ea_close_handle(L, -1);
    for (size_t row = 0; row < rows; row++) {
        uint32_t rule = decided[row];
        results->winners[row] = (uint32_t)winners[rule];
        results->confidences[row] = confidences[rule];
        for (size_t c = 0; scores && c < width; c++)
            results->scores[row * width + c] = scores[rule * width + c];
    }
}

static void apply_ensemble(lua_State *L, const request *r, const ea_results *results)
{
    ea_election e = {.lists = r->lists.count,
                     .classes = r->classes,
                     .rows = r->table->rows,
                     .threads = r->threads};
    ea_push_field(L, r->plan, "ballots");
    e.ballots = check_ballots(L, lua_gettop(L), r->lists.starts[e.lists], e.classes);
    if (ea_push_field(L, r->plan, "unweighted"))
        e.unweighted = check_ballots(L, lua_gettop(L), r->lists.starts[e.lists], e.classes);
    e.power = ea_number_field(L, r->plan, "power", 0.1, 10);
    if (e.classes == 2 && ea_push_field(L, r->plan, "favoured")) {
        e.favoured = (uint32_t)ea_check_integer(L, -1, "favoured", 1, 2) - 1;
        e.ratio = fmax(ea_number_field(L, r->plan, "ratio", 0, INFINITY), DBL_MIN);
    }
    ea_matcher *matcher = push_matcher(L, r->table, r->lists, r->threads);
    EA_CALL(L, ea_hold_election(&e, matcher, results, err));
    ea_close_handle(L, -1);
}

static const ea_applied_linear *check_linears(lua_State *L, const request *r, size_t terms)
{
    ea_applied_linear *linears = ea_push_scratch(L, terms, sizeof *linears);
    ea_push_field(L, r->plan, "linears");
    luaL_checktype(L, -1, LUA_TTABLE);
    for (size_t t = 0; t < terms; t++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (int)t + 1);
        if (!lua_istable(L, -1))
            continue;
        size_t a = ea_integer_field(L, -1, "attribute", 1, (double)r->table->attributes) - 1;
        linears[t] = (ea_applied_linear){&r->table->columns[a].cells,
                                         ea_number_field(L, -1, "centre", -INFINITY, INFINITY),
                                         ea_number_field(L, -1, "min", -INFINITY, INFINITY),
                                         ea_number_field(L, -1, "max", -INFINITY, INFINITY)};
    }
    return linears;
}

static void apply_sum(lua_State *L, const request *r, const ea_results *results)
{
    ea_rule_sum sum = {.rows = r->table->rows,
                       .terms = r->lists.starts[1] - 1,
                       .classes = r->classes,
                       .width = r->classes > 2 ? r->classes : 1};
    sum.base = ea_numbers_field(L, r->plan, "base", sum.width);
    sum.offsets = ea_numbers_field(L, r->plan, "offsets", sum.width);
    sum.weights = ea_numbers_field(L, r->plan, "weights", sum.terms * sum.width);
    sum.linears = check_linears(L, r, sum.terms);
    sum.unit = ea_number_field(L, r->plan, "unit", 0, INFINITY);
    sum.positive = (uint32_t)ea_integer_field(L, r->plan, "positive", 0, 1);
    ea_matcher *matcher = push_matcher(L, r->table, r->lists, r->threads);
    EA_CALL(L, ea_add_up(&sum, matcher, results, err));
    ea_close_handle(L, -1);
}

#define STEP_NAME(name, value) #name,

/* Reads the step on top of the stack. Its marks are kept alive by the table at `anchors`. */
static ea_formula_step check_step(lua_State *L, const ea_table *table, int anchors)
{
    static const char *const names[] = {"number", "name", "is", "missing",
                                        EA_FORMULA_BINARY(STEP_NAME) EA_FORMULA_UNARY(STEP_NAME)
                                            NULL};
    int at = lua_gettop(L);
    luaL_checktype(L, at, LUA_TTABLE);
    ea_formula_step step = {.code = (ea_step_code)ea_choice_field(L, at, "op", names)};
    if (step.code <= EA_STEP_CELL)
        step.value = ea_number_field(L, at, "value", -DBL_MAX, DBL_MAX);
    if (step.code == EA_STEP_NUMBER || ea_step_operands(step.code))
        return step;
    size_t a = ea_integer_field(L, at, "attribute", 1, (double)table->attributes) - 1;
    const ea_column *column = &table->columns[a];
    step.cells = &column->cells;
    if (step.code == EA_STEP_IS) {
        if (!column->nominal)
            ea_raise(L, "an indicator needs a nominal attribute");
        step.marks = ea_numbers_field(L, at, "marks", column->values.count);
        lua_pop(L, 1);
        lua_rawseti(L, anchors, (int)lua_objlen(L, anchors) + 1);
    }
    return step;
}

static void apply_formula(lua_State *L, const request *r, const ea_results *results)
{
    ea_applied_formula f = {.rows = r->table->rows, .threads = r->threads};
    f.otherwise = ea_number_field(L, r->plan, "otherwise", -DBL_MAX, DBL_MAX);
    ea_push_field(L, r->plan, "steps");
    int list = lua_gettop(L);
    f.count = ea_check_length(L, list);
    ea_formula_step *steps = ea_push_scratch(L, f.count, sizeof *steps);
    lua_newtable(L);
    int anchors = lua_gettop(L);
    size_t waiting = 0;
    for (size_t s = 0; s < f.count; s++, lua_settop(L, anchors)) {
        lua_rawgeti(L, list, (int)s + 1);
        steps[s] = check_step(L, r->table, anchors);
        if (waiting < ea_step_operands(steps[s].code))
            ea_raise(L, "a step of the formula lacks an operand");
        waiting = waiting + 1 - ea_step_operands(steps[s].code);
        f.depth = ea_max(f.depth, waiting);
    }
    if (waiting != 1 || f.depth > EA_MAX_FORMULA_DEPTH)
        ea_raise(L, "the steps are not one formula");
    f.steps = steps;
    EA_CALL(L, ea_apply_formula(&f, results, err));
}

typedef void applier(lua_State *L, const request *r, const ea_results *results);

/* The table, the lists and the plan are on the stack from `first` on. */
static applier *check_request(lua_State *L, int first, request *r)
{
    static const char *const kinds[] = {"list", "ensemble", "sum", "formula", NULL};
    static applier *const appliers[] = {apply_list, apply_ensemble, apply_sum, apply_formula};
    luaL_checkstack(L, 2 * LUA_MINSTACK, "predict");
    r->table = ea_check_handle(L, first, EA_TABLE_HANDLE);
    r->plan = first + 2;
    applier *apply = appliers[ea_choice_field(L, r->plan, "kind", kinds)];
    r->threads = (int)ea_integer_field(L, r->plan, "threads", 1, EA_MAX_THREADS);
    r->classes = 0;
    if (apply == apply_formula)
        return apply;
    r->classes = ea_integer_field(L, r->plan, "classes", apply != apply_sum, EA_MAX_ROWS);
    if (apply == apply_sum && r->classes == 1)
        ea_raise(L, "a rule sum has no class, or at least two");
    r->lists = ea_check_rule_lists(L, first + 1, r->table);
    return apply;
}

/* Adds a block of memory to the table on top. */
static void *add_block(lua_State *L, const char *key, size_t count, size_t size)
{
    void *block = ea_push_scratch(L, count, size);
    lua_setfield(L, -2, key);
    return block;
}

static ea_results push_results(lua_State *L, size_t rows, bool rules)
{
    lua_newtable(L);
    ea_results results = {.winners = add_block(L, "decisions", rows, sizeof(uint32_t)),
                          .confidences = add_block(L, "confidences", rows, sizeof(double))};
    if (rules)
        results.backers = add_block(L, "rules", rows, sizeof(uint32_t));
    return results;
}

static int apply_model(lua_State *L)
{
    request r;
    applier *apply = check_request(L, 1, &r);
    size_t rows = r.table->rows;
    ea_results results = push_results(L, rows, ea_flag_field(L, r.plan, "rules"));
    int blocks = lua_gettop(L);
    if (ea_flag_field(L, r.plan, "values"))
        results.scores = add_block(L, "values", rows * ea_max(r.classes, 1), sizeof(double));
    apply(L, &r, &results);
    lua_pushvalue(L, blocks);
    lua_pushnumber(L, (double)rows);
    return 2;
}

/* The last part writes predictions straight into a host's memory. */

typedef enum { PREDICTION, CONFIDENCE, RULE, SCORES } output_kind;

void ea_predict_into(lua_State *L, int first, double *values, size_t count)
{
    static const char *const outputs[] = {"prediction", "confidence", "rule", "scores", NULL};
    size_t rows = ((const ea_table *)ea_check_handle(L, first, EA_TABLE_HANDLE))->rows;
    size_t classes = ea_integer_field(L, first + 2, "classes", 0, EA_MAX_ROWS);
    output_kind output = (output_kind)ea_choice_field(L, first + 2, "output", outputs);
    bool direct = output == SCORES || (output == PREDICTION && !classes);
    size_t width = direct ? ea_max(classes, 1) : 1;
    if (count != rows * width)
        ea_raise(L, "predict: expected room for %zu values, got %zu", rows * width, count);
    if (!count)
        return;
    request r;
    applier *apply = check_request(L, first, &r);
    ea_results results = push_results(L, rows, output == RULE);
    results.scores = direct ? values : NULL;
    apply(L, &r, &results);
    const uint32_t *indices = output == RULE ? results.backers : results.winners;
    for (size_t row = 0; !direct && row < rows; row++)
        values[row] = output == CONFIDENCE ? results.confidences[row] : indices[row];
}

const luaL_Reg ea_model_functions[] = {
    {"tally", tally}, {"apply_model", apply_model}, {NULL, NULL}};
