/* A matcher applies many rule lists to a table at once. Their clauses have few distinct tests, so
 * each test becomes a bitmap over a batch of rows, and a clause costs a few word operations. */
#ifndef EA_MODEL_MATCHER_H
#define EA_MODEL_MATCHER_H

#include "rules/clause.h"

/* Callers take their work in pieces of about this many decisions, to bound their memory. */
enum { EA_DECISIONS_AT_ONCE = 1 << 23 };

typedef struct {
    size_t first, count;
} ea_slice;

typedef struct ea_matcher ea_matcher;

/* It borrows the table and the lists for as long as it lives. */
ea_status ea_matcher_new(const ea_table *table, ea_rule_lists lists, int threads, ea_matcher **out,
                         ea_error *err);
void ea_matcher_free(ea_matcher *matcher);

/* Sets decided[l * rows.count + i] to the first rule of the l-th of these lists that matches the
 * i-th of these rows. Rules are numbered through all the lists. */
void ea_matcher_decide(ea_matcher *matcher, ea_slice lists, ea_slice rows, uint32_t *decided);

#endif
