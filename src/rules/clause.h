/* A plain rule is one as users write and read it. It refers to a table, and needs no index. */
#ifndef EA_RULES_CLAUSE_H
#define EA_RULES_CLAUSE_H

#include "data/table.h"
#include "rule.h"

typedef struct {
    uint32_t attribute;
    bool missing;   /* a missing value passes */
    ea_span bounds; /* if numeric: both included, infinite where open */
    uint32_t *bits; /* if nominal: set for the values that pass */
} ea_clause;

typedef struct {
    uint32_t class_id; /* EA_NO_CLASS if the table has no such class */
    size_t clause_count;
    ea_clause *clauses; /* one at most on each attribute */
} ea_plain_rule;

typedef struct {
    size_t count;
    ea_plain_rule rules[];
} ea_rule_list;

/* This borrows several lists that lie end to end. Each ends with an `else` that has no clauses. */
typedef struct {
    const ea_plain_rule *rules;
    const size_t *starts; /* of each list among the rules, and then their end */
    size_t count;
} ea_rule_lists;

/* Says whether the clause is `is missing`: a missing value passes, and no other does. Its bounds
 * are then infinite and the wrong way round, or none of its bits is set. */
bool ea_clause_only_missing(const ea_clause *clause, const ea_column *column);

/* Makes a list of rules that have no clauses yet. */
ea_status ea_rule_list_new(size_t count, ea_rule_list **out, ea_error *err);
void ea_rule_list_free(ea_rule_list *list);

/* Adds a clause that lets every number through, or no nominal value. */
ea_status ea_plain_rule_add(ea_plain_rule *rule, const ea_table *table, uint32_t attribute,
                            ea_clause **out, ea_error *err);

/* In predict.c: sets decided[row] to the first rule that matches, or list->count if none does. */
void ea_predict(const ea_table *table, const ea_rule_list *list, int threads, uint32_t *decided);

#endif
