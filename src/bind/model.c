/* Applies a model's rule lists for Lua: it tallies the rows that each rule decides, and votes. */
#include "model/model.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "bind/bind.h"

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

static tallier push_tallier(lua_State *L, const ea_table *table, size_t rules)
{
    const ea_column *target = ea_table_target(table);
    tallier t = {.table = table};
    t.order = ea_push_scratch(L, table->rows, sizeof *t.order);
    t.class_ends = ea_push_scratch(L, target->values.count + 1, sizeof *t.class_ends);
    t.rows = ea_push_scratch(L, rules, sizeof *t.rows);
    t.weights = ea_push_scratch(L, rules, sizeof *t.weights);
    t.touched = ea_push_scratch(L, rules, sizeof *t.touched);
    for (size_t row = 0; row < table->rows; row++)
        t.class_ends[(size_t)target->cells[row] + 1]++;
    for (size_t c = 1; c < target->values.count; c++)
        t.class_ends[c] += t.class_ends[c - 1];
    for (size_t row = 0; row < table->rows; row++)
        t.order[t.class_ends[(size_t)target->cells[row]]++] = (uint32_t)row;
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

static int tally(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    int threads = (int)ea_check_integer(L, 3, "threads", 1, EA_MAX_THREADS);
    ea_rule_lists lists = ea_check_rule_lists(L, 2, table);
    ea_matcher *matcher = push_matcher(L, table, lists, threads);
    int matcher_index = lua_gettop(L);
    size_t rules = lists.starts[lists.count], classes = ea_table_target(table)->values.count;
    size_t step = ea_min(lists.count, EA_DECISIONS_AT_ONCE / (table->rows + 1) + 1);
    uint32_t *decided = ea_push_scratch(L, step * table->rows, sizeof *decided);
    tallier t = push_tallier(L, table, rules);
    push_tables(L, rules);
    push_tables(L, rules);
    for (size_t first = 0; first < lists.count; first += step) {
        ea_slice some = {first, ea_min(step, lists.count - first)};
        ea_matcher_decide(matcher, some, (ea_slice){0, table->rows}, decided);
        for (size_t l = 0; l < some.count; l++)
            for (size_t c = 0; c < classes; c++)
                tally_class(L, &t, c, decided + l * table->rows);
    }
    ea_close_handle(L, matcher_index);
    return 2;
}

/* The next part binds the vote. */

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

static void set_positions(lua_State *L, const char *key, uint32_t *from_zero, size_t count)
{
    for (size_t i = 0; i < count; i++)
        from_zero[i]++;
    ea_push_counts(L, from_zero, count);
    lua_setfield(L, -2, key);
}

static void push_results(lua_State *L, const ea_election *e, const ea_results *results)
{
    lua_newtable(L);
    set_positions(L, "winners", results->winners, e->rows);
    set_positions(L, "backers", results->backers, e->rows);
    ea_push_numbers(L, results->confidences, e->rows);
    lua_setfield(L, -2, "confidences");
    lua_newtable(L);
    for (size_t row = 0; results->scores && row < e->rows; row++) {
        ea_push_numbers(L, results->scores + row * e->classes, e->classes);
        lua_rawseti(L, -2, (int)row + 1);
    }
    lua_setfield(L, -2, "scores");
}

static ea_election check_election(lua_State *L, int settings, const ea_table *table)
{
    return (ea_election){.classes = ea_integer_field(L, settings, "classes", 1, EA_MAX_ROWS),
                         .threads =
                             (int)ea_integer_field(L, settings, "threads", 1, EA_MAX_THREADS),
                         .rows = table->rows};
}

/* The lists and the ballots are at these indices. `scores` may be NULL. */
static ea_results hold_election(lua_State *L, const ea_table *table, ea_election e, int rule_lists,
                                int ballots, double *scores)
{
    ea_rule_lists lists = ea_check_rule_lists(L, rule_lists, table);
    e.lists = lists.count;
    e.ballots = check_ballots(L, ballots, lists.starts[lists.count], e.classes);
    ea_results results = {.scores = scores};
    results.winners = ea_push_scratch(L, e.rows, sizeof *results.winners);
    results.backers = ea_push_scratch(L, e.rows, sizeof *results.backers);
    results.confidences = ea_push_scratch(L, e.rows, sizeof *results.confidences);
    ea_matcher *matcher = push_matcher(L, table, lists, e.threads);
    EA_CALL(L, ea_hold_election(&e, matcher, &results, err));
    ea_close_handle(L, -1);
    return results;
}

static int vote(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    ea_election e = check_election(L, 4, table);
    double *scores = ea_flag_field(L, 4, "scores")
                         ? ea_push_scratch(L, e.rows * e.classes, sizeof *scores)
                         : NULL;
    ea_results results = hold_election(L, table, e, 2, 3, scores);
    push_results(L, &e, &results);
    return 1;
}

/* The last part writes predictions straight into a host's memory. */

typedef enum { PREDICTION, CONFIDENCE, RULE, SCORES } output_kind;

/* A single list has `width` answers for each rule, and a row gets those of the rule that decides
 * it. */
static void copy_answers(lua_State *L, int first, const ea_election *e, size_t width,
                         double *values)
{
    const ea_table *table = ea_check_handle(L, first, EA_TABLE_HANDLE);
    lua_rawgeti(L, first + 1, 1);
    const ea_rule_list *list = ea_check_rules(L, lua_gettop(L), table, false);
    const double *answers = ea_numbers_field(L, first + 2, "answers", (list->count + 1) * width);
    uint32_t *decided = ea_push_scratch(L, e->rows, sizeof *decided);
    ea_predict(table, list, e->threads, decided);
    for (size_t row = 0; row < e->rows; row++)
        for (size_t i = 0; i < width; i++)
            values[row * width + i] = answers[decided[row] * width + i];
}

void ea_predict_into(lua_State *L, int first, double *values, size_t count)
{
    static const char *const outputs[] = {"prediction", "confidence", "rule", "scores", NULL};
    const ea_table *table = ea_check_handle(L, first, EA_TABLE_HANDLE);
    ea_election e = check_election(L, first + 2, table);
    output_kind output = (output_kind)ea_choice_field(L, first + 2, "output", outputs);
    size_t width = output == SCORES ? e.classes : 1;
    if (count != e.rows * width)
        ea_raise(L, "predict: expected room for %zu values, got %zu", e.rows * width, count);
    if (!count)
        return;
    if (!ea_push_field(L, first + 2, "ballots")) {
        copy_answers(L, first, &e, width, values);
        return;
    }
    ea_results results =
        hold_election(L, table, e, first + 1, lua_gettop(L), output == SCORES ? values : NULL);
    const uint32_t *indices = output == RULE ? results.backers : results.winners;
    for (size_t row = 0; output != SCORES && row < e.rows; row++)
        values[row] = output == CONFIDENCE ? results.confidences[row] : indices[row];
}

const luaL_Reg ea_model_functions[] = {{"tally", tally}, {"vote", vote}, {NULL, NULL}};
