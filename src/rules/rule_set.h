/* These lay out rule sets in memory, and convert between their rules and plain ones. */
#ifndef EA_RULES_RULE_SET_H
#define EA_RULES_RULE_SET_H

#include "rules/clause.h"
#include "rules/index.h"

/* Returns the shape of a set whose rules have up to so many conditions. It points nowhere yet. */
ea_rule_set ea_rule_set_shape(const ea_row_index *index, uint32_t max_conditions);

/* Lays `slots` rules out from `memory`, which may be on either side, or NULL. Returns the size. */
size_t ea_rule_set_place(ea_rule_set *set, size_t slots, void *memory);

/* Fills in and compiles a rule in host memory. Says whether counting it needs the values. */
bool ea_rule_encode(const ea_row_index *index, const ea_plain_rule *plain, ea_rule rule);

/* Fills in an uncompiled rule for the GA to start from, with its bounds moved to levels. */
void ea_rule_encode_tests(const ea_row_index *index, const ea_plain_rule *plain, ea_rule rule);

/* Turns a rule that the GA made into a plain one. Conditions that shut out no row are dropped, and
 * bounds at the edge of the data become open. */
ea_status ea_rule_decode(const ea_row_index *index, ea_rule rule, ea_plain_rule *plain,
                         ea_error *err);

#endif
