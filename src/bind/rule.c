/* Converts rules to and from Lua tables, such as { age = { min = 40 }, class = "high" }. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bind/bind.h"

typedef struct {
    lua_State *L;
    const ea_table *table;
    bool strict;
    bool classless;  /* its rules belong to a sum, and get the class 0 */
    char list[32];   /* for messages: "list 2: ", or empty */
    char rule[64];   /* "list 2: rule 3" */
    char place[200]; /* "list 2: rule 3: age" */
} reader;

static bool is_key(lua_State *L, int index, const char *key)
{
    return lua_type(L, index) == LUA_TSTRING && !strcmp(lua_tostring(L, index), key);
}

/* Pops the value on top of the stack, and returns its number or EA_ABSENT. */
static size_t pop_value(reader *r, const ea_column *column)
{
    const char *text = ea_check_text(r->L, -1, r->place);
    size_t value = ea_dictionary_find(&column->values, text, strlen(text));
    if (value == EA_ABSENT && r->strict)
        ea_raise(r->L, "%s: no row has the value \"%s\"", r->place, text);
    lua_pop(r->L, 1);
    return value;
}

static void set_values(reader *r, const ea_column *column, uint32_t *bits, bool passes)
{
    for (int i = 1; i <= (int)lua_objlen(r->L, -1); i++) {
        lua_rawgeti(r->L, -1, i);
        size_t value = pop_value(r, column);
        if (value != EA_ABSENT && ea_bit(bits, (uint32_t)value) != passes)
            bits[value / 32] ^= 1u << value % 32;
    }
}

static void read_exceptions(reader *r, const ea_column *column, ea_clause *clause)
{
    if (!lua_istable(r->L, -1) || lua_objlen(r->L, -3))
        ea_raise(r->L, "%s: expected either a list of values or except = { values }", r->place);
    for (uint32_t word = 0; word < ea_word_count((uint32_t)column->values.count); word++)
        clause->bits[word] = ea_word_mask((uint32_t)column->values.count, word);
    set_values(r, column, clause->bits, false);
}

static void read_only_missing(reader *r, const ea_column *column, ea_clause *clause)
{
    lua_State *L = r->L;
    for (lua_pushnil(L); lua_next(L, -4); lua_pop(L, 1))
        if (!is_key(L, -2, "missing"))
            ea_raise(L, "%s: missing = \"only\" takes no bounds or values", r->place);
    clause->missing = true;
    if (!column->nominal)
        clause->bounds = (ea_span){INFINITY, -INFINITY};
}

/* Reads the key and value on top, from a condition's table. */
static void read_part(reader *r, const ea_column *column, ea_clause *clause)
{
    lua_State *L = r->L;
    bool lower = is_key(L, -2, "min"), listed = lua_type(L, -2) == LUA_TNUMBER &&
                                                lua_tonumber(L, -2) >= 1 &&
                                                lua_tonumber(L, -2) <= (double)lua_objlen(L, -3);
    if (is_key(L, -2, "missing") && lua_isboolean(L, -1))
        clause->missing = lua_toboolean(L, -1);
    else if (is_key(L, -2, "missing") && is_key(L, -1, "only"))
        read_only_missing(r, column, clause);
    else if (!column->nominal && (lower || is_key(L, -2, "max")))
        *(lower ? &clause->bounds.low : &clause->bounds.high) =
            ea_check_number(L, -1, r->place, -INFINITY, INFINITY);
    else if (column->nominal && is_key(L, -2, "except"))
        read_exceptions(r, column, clause);
    else if (!column->nominal || !listed)
        ea_raise(
            L, "%s: a condition on a %s attribute takes %s, and missing = true, false or \"only\"",
            r->place, column->nominal ? "nominal" : "numeric",
            column->nominal ? "a list of values or except = { values }" : "min and max");
}

static uint32_t find_attribute(reader *r, int key)
{
    lua_State *L = r->L;
    if (lua_type(L, key) == LUA_TNUMBER)
        return (uint32_t)ea_check_integer(L, key, r->rule, 1, (double)r->table->attributes) - 1;
    const char *name = ea_check_text(L, key, r->rule);
    size_t a = ea_dictionary_find(&r->table->names, name, strlen(name));
    if (a >= r->table->attributes)
        ea_raise(L, "%s: there is no attribute \"%s\"", r->rule, name);
    return (uint32_t)a;
}

/* Reads the key and value on top, from a rule's table. */
static void read_clause(reader *r, ea_plain_rule *rule)
{
    lua_State *L = r->L;
    uint32_t a = find_attribute(r, -2);
    const ea_column *column = &r->table->columns[a];
    snprintf(r->place, sizeof r->place, "%s: %s", r->rule, column->name);
    if (!lua_istable(L, -1))
        ea_raise(L, "%s: expected a condition such as { min = 1 } or { \"red\" }, got a %s",
                 r->place, luaL_typename(L, -1));
    ea_clause *clause;
    EA_CALL(L, ea_plain_rule_add(rule, r->table, a, &clause, err));
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        read_part(r, column, clause);
    if (column->nominal)
        set_values(r, column, clause->bits, true);
}

static int by_attribute(const void *left, const void *right)
{
    const ea_clause *a = left, *b = right;
    return (a->attribute > b->attribute) - (a->attribute < b->attribute);
}

static void read_rule(reader *r, ea_plain_rule *rule, size_t number)
{
    lua_State *L = r->L;
    snprintf(r->rule, sizeof r->rule, "%srule %zu", r->list, number);
    if (!lua_istable(L, -1))
        ea_raise(L, "%s: expected a table, got %s", r->rule, luaL_typename(L, -1));
    snprintf(r->place, sizeof r->place, "%s: class", r->rule);
    if (!r->classless) {
        ea_push_field(L, -1, "class");
        rule->class_id = (uint32_t)pop_value(r, ea_table_target(r->table));
    }
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        if (!is_key(L, -2, "class") || lua_type(L, -1) != LUA_TSTRING)
            read_clause(r, rule);
    if (rule->clause_count)
        qsort(rule->clauses, rule->clause_count, sizeof *rule->clauses, by_attribute);
    for (size_t i = 1; i < rule->clause_count; i++)
        if (!by_attribute(&rule->clauses[i - 1], &rule->clauses[i]))
            ea_raise(L, "%s: %s has two conditions, by name and by number", r->rule,
                     r->table->columns[rule->clauses[i].attribute].name);
}

EA_DEFINE_RELEASE(release_rules, ea_rule_list_free)

ea_rule_list *ea_push_rule_list(lua_State *L, size_t count)
{
    ea_rule_list **slot = ea_push_handle(L, EA_RULES_HANDLE, release_rules);
    EA_CALL(L, ea_rule_list_new(count, slot, err));
    return *slot;
}

static size_t count_rules(const reader *r, int index)
{
    lua_State *L = r->L;
    if (!lua_istable(L, index))
        ea_raise(L, "%sexpected a list of rules, got %s", r->list, luaL_typename(L, index));
    if (ea_push_field(L, index, "class"))
        ea_raise(L, "%sexpected a list of rules, got one rule: put it in braces", r->list);
    lua_pop(L, 1);
    return lua_objlen(L, index);
}

static void read_rules(reader *r, int index, ea_plain_rule *rules, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(r->L, index, (int)i + 1);
        read_rule(r, &rules[i], i + 1);
        lua_pop(r->L, 1);
    }
}

static ea_rule_list *read_list(reader r, int index)
{
    ea_rule_list *list = ea_push_rule_list(r.L, count_rules(&r, index));
    read_rules(&r, index, list->rules, list->count);
    return list;
}

ea_rule_list *ea_check_rules(lua_State *L, int index, const ea_table *table, bool strict)
{
    return read_list((reader){.L = L, .table = table, .strict = strict}, index);
}

ea_rule_list *ea_check_conditions(lua_State *L, int index, const ea_table *table, bool strict)
{
    return read_list((reader){.L = L, .table = table, .strict = strict, .classless = true}, index);
}

static void push_list(reader *r, int lists, size_t l)
{
    if (lua_objlen(r->L, lists) > 1)
        snprintf(r->list, sizeof r->list, "list %zu: ", l + 1);
    lua_rawgeti(r->L, lists, (int)l + 1);
}

ea_rule_lists ea_check_rule_lists(lua_State *L, int index, const ea_table *table)
{
    reader r = {.L = L, .table = table};
    size_t count = ea_check_length(L, index);
    if (!count)
        ea_raise(L, "expected at least one rule list");
    size_t *starts = ea_push_scratch(L, count + 1, sizeof *starts);
    for (size_t l = 0; l < count; l++) {
        push_list(&r, index, l);
        starts[l + 1] = starts[l] + count_rules(&r, -1) + 1;
        lua_pop(L, 1);
    }
    if (starts[count] > INT32_MAX)
        ea_raise(L, "there are more than %d rules", INT32_MAX);
    ea_rule_list *all = ea_push_rule_list(L, starts[count]);
    for (size_t l = 0; l < count; l++) {
        push_list(&r, index, l);
        read_rules(&r, -1, all->rules + starts[l], starts[l + 1] - starts[l] - 1);
        lua_pop(L, 1);
    }
    return (ea_rule_lists){all->rules, starts, count};
}

/* Lists the values that pass or, if they are most, those that do not. */
static void push_values(lua_State *L, const ea_dictionary *values, const uint32_t *bits)
{
    size_t passing = 0;
    int listed = 0;
    for (uint32_t value = 0; value < values->count; value++)
        passing += ea_bit(bits, value);
    bool except = 2 * passing > values->count && values->count > 1;
    if (except)
        lua_newtable(L);
    for (uint32_t value = 0; value < values->count; value++)
        if (ea_bit(bits, value) != except) {
            lua_pushstring(L, values->words[value].text);
            lua_rawseti(L, -2, ++listed);
        }
    if (except)
        lua_setfield(L, -2, "except");
}

static void push_clause(lua_State *L, const ea_clause *clause, const ea_column *column)
{
    lua_newtable(L);
    if (ea_clause_only_missing(clause, column)) {
        ea_set_text(L, "missing", "only");
        return;
    }
    if (clause->bits)
        push_values(L, &column->values, clause->bits);
    if (isfinite(clause->bounds.low))
        ea_set_number(L, "min", clause->bounds.low);
    if (isfinite(clause->bounds.high))
        ea_set_number(L, "max", clause->bounds.high);
    if (clause->missing)
        ea_set_flag(L, "missing", true);
}

void ea_push_conditions(lua_State *L, const ea_plain_rule *rule, const ea_table *table)
{
    lua_newtable(L);
    for (size_t i = 0; i < rule->clause_count; i++) {
        const ea_clause *clause = &rule->clauses[i];
        const ea_column *column = &table->columns[clause->attribute];
        if (strcmp(column->name, "class") != 0)
            lua_pushstring(L, column->name);
        else
            lua_pushnumber(L, clause->attribute + 1);
        push_clause(L, clause, column);
        lua_rawset(L, -3);
    }
}

void ea_push_rule(lua_State *L, const ea_plain_rule *rule, const ea_table *table)
{
    ea_push_conditions(L, rule, table);
    ea_set_text(L, "class", ea_table_target(table)->values.words[rule->class_id].text);
}
