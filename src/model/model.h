/* A matcher applies many rule lists to a table at once. Their clauses have few distinct tests, so
 * each test becomes a bitmap over a batch of rows, and a clause costs a few word operations. */
#ifndef EA_MODEL_MODEL_H
#define EA_MODEL_MODEL_H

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

/* In the vote of an ensemble, each list casts the ballot of the rule that decides the row. */

typedef struct {
    uint32_t class_id, extra;
} ea_vote;

/* Every class gets `base` votes, and a few get more. */
typedef struct {
    uint32_t base, count;
    const ea_vote *votes;
} ea_ballot;

typedef struct {
    const ea_ballot *ballots; /* by rule */
    size_t lists, classes, rows;
    int threads;
} ea_election;

/* Each of these arrays has an entry for each row. */
typedef struct {
    uint32_t *winners;   /* the class with the most votes, the first in a tie */
    uint32_t *backers;   /* the rule that gave it the most, the first in a tie */
    double *confidences; /* its share of the votes */
    double *scores;      /* the share of every class; NULL if they are not wanted */
} ea_results;

ea_status ea_hold_election(const ea_election *election, ea_matcher *matcher,
                           const ea_results *results, ea_error *err);

#endif
