#include "rules/clause.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

bool ea_clause_only_missing(const ea_clause *clause, const ea_column *column)
{
    if (!column->nominal)
        return clause->missing && clause->bounds.low == INFINITY &&
               clause->bounds.high == -INFINITY;
    uint32_t passing = 0;
    for (uint32_t word = 0; word < ea_word_count((uint32_t)column->values.count); word++)
        passing |= clause->bits[word];
    return clause->missing && !passing;
}

ea_status ea_rule_list_new(size_t count, ea_rule_list **out, ea_error *err)
{
    ea_rule_list *list = calloc(1, ea_plus(sizeof *list, ea_times(count, sizeof *list->rules)));
    if (!list)
        return ea_no_memory(err, "rules");
    list->count = count;
    *out = list;
    return EA_OK;
}

void ea_rule_list_free(ea_rule_list *list)
{
    if (!list)
        return;
    for (ea_plain_rule *rule = list->rules; rule < list->rules + list->count; rule++) {
        for (size_t i = 0; i < rule->clause_count; i++)
            free(rule->clauses[i].bits);
        free(rule->clauses);
    }
    free(list);
}

ea_status ea_plain_rule_add(ea_plain_rule *rule, const ea_table *table, uint32_t attribute,
                            ea_clause **out, ea_error *err)
{
    const ea_column *column = &table->columns[attribute];
    ea_clause *clauses = realloc(rule->clauses, (rule->clause_count + 1) * sizeof *clauses);
    if (!clauses)
        return ea_no_memory(err, "rules");
    rule->clauses = clauses;
    ea_clause clause = {.attribute = attribute, .bounds = {-INFINITY, INFINITY}};
    if (column->nominal)
        clause.bits = calloc(column->values.count / 32 + 1, sizeof *clause.bits);
    if (column->nominal && !clause.bits)
        return ea_no_memory(err, "rules");
    *out = &clauses[rule->clause_count++];
    **out = clause;
    return EA_OK;
}
