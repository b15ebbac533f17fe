/* In the vote of an ensemble, each list casts the ballot of the rule that decides the row. */
#ifndef EA_MODEL_VOTE_H
#define EA_MODEL_VOTE_H

#include "model/matcher.h"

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
