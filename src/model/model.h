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

/* Adds to counts[r * classes + c] the part's rows of class c that the rule r decides for its list.
 * There must be room for that once for each of the matcher's threads. */
void ea_matcher_count(ea_matcher *matcher, const char *part, uint32_t *counts);

enum { EA_BATCH_WORDS = 8, EA_BATCH_ROWS = 64 * EA_BATCH_WORDS };

/* A bit for each row of a batch. */
typedef struct {
    uint64_t words[EA_BATCH_WORDS];
} ea_batch_set;

typedef struct {
    const ea_matcher *matcher;
    ea_slice rows;
    const ea_batch_set *sets;
    size_t worker;
} ea_match_batch;

/* Calls `visit` for each batch of these rows, on the matcher's threads. */
void ea_matcher_visit(ea_matcher *matcher, ea_slice rows,
                      void (*visit)(const ea_match_batch *batch, const void *state),
                      const void *state);

/* The rows of the batch that a rule matches, whatever its place in its list. */
ea_batch_set ea_batch_matches(const ea_match_batch *batch, size_t rule);

/* What a model says of each row. A numeric target has only `backers` and `scores`. */
typedef struct {
    uint32_t *winners;   /* the predicted class */
    uint32_t *backers;   /* the rule that does most for it, the first in a tie; may be NULL */
    double *confidences; /* its probability */
    double *scores;      /* the probability of every class, or the number; NULL if not wanted */
} ea_results;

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
    const ea_ballot *ballots;    /* by rule */
    const ea_ballot *unweighted; /* those that give the probabilities; NULL if they are the same */
    double power; /* a class's probability is in proportion to its votes to this power */
    /* The class with the most votes wins, the first in a tie. But if `ratio` is not 0, there are
     * two classes, and `favoured` wins if it has at least `ratio` times the other's votes. */
    double ratio;
    uint32_t favoured;
    size_t lists, classes, rows;
    int threads;
} ea_election;

ea_status ea_hold_election(const ea_election *election, ea_matcher *matcher,
                           const ea_results *results, ea_error *err);

/* A rule sum has a term for each rule of the matcher's one list, but for its `else`. */

/* A linear term's weights are multiplied by clamp(x, min, max) - centre, or by 0 if x is missing.
 */
typedef struct {
    const ea_cells *cells; /* NULL if the term is not linear */
    double centre, min, max;
} ea_applied_linear;

typedef struct {
    size_t rows, terms;
    size_t classes;        /* 0 for a numeric target */
    size_t width;          /* scores of a row: 1, or with more than two classes, one for each */
    const double *base;    /* by score */
    const double *weights; /* by term and score */
    const ea_applied_linear *linears;
    double unit;
    uint32_t positive; /* of two classes: the one whose log odds the score is */
    /* Of two classes, `positive` wins if score + offsets[0] >= 0. Of more, the greatest
     * score + offset wins. */
    const double *offsets;
} ea_rule_sum;

/* A backer is `sum->terms` if no term adds anything for the prediction. */
ea_status ea_add_up(const ea_rule_sum *sum, ea_matcher *matcher, const ea_results *results,
                    ea_error *err);

/* A formula is a list of steps in postfix order. */

// clang-format off
#define EA_FORMULA_BINARY(X) \
    X(add, a + b) X(sub, a - b) X(mul, (a * b)) X(div, a / b) X(pow, b == 2 ? a * a : pow(a, b)) \
    X(min, fmin(a, b)) X(max, fmax(a, b)) X(atan2, atan2(a, b))
#define EA_FORMULA_UNARY(X) \
    X(neg, -a) X(abs, fabs(a)) X(sqrt, sqrt(a)) X(exp, exp(a)) X(log, log(a)) X(log10, log10(a)) \
    X(sin, sin(a)) X(cos, cos(a)) X(tan, tan(a)) X(asin, asin(a)) X(acos, acos(a)) \
    X(atan, atan(a)) X(sinh, sinh(a)) X(cosh, cosh(a)) X(tanh, tanh(a))
// clang-format on

#define EA_FORMULA_CODE(name, value) EA_STEP_##name,
typedef enum {
    EA_STEP_NUMBER,  /* gives `value` */
    EA_STEP_CELL,    /* gives the cell, or `value` if that is missing */
    EA_STEP_IS,      /* gives 1 if `marks` has the cell's value, and else 0 */
    EA_STEP_MISSING, /* gives 1 if the cell is missing, and else 0 */
    EA_FORMULA_BINARY(EA_FORMULA_CODE) EA_FORMULA_UNARY(EA_FORMULA_CODE)
} ea_step_code;

typedef struct {
    ea_step_code code;
    double value;
    const ea_cells *cells;
    const double *marks; /* 1 or 0 for each value of a nominal column */
} ea_formula_step;

enum { EA_MAX_FORMULA_DEPTH = 1024 };

typedef struct {
    const ea_formula_step *steps;
    size_t count, rows;
    size_t depth;     /* the most values that wait for a later step */
    double otherwise; /* the answer for a row in which any step is NaN or infinite */
    int threads;
} ea_applied_formula;

static inline size_t ea_step_operands(ea_step_code code)
{
    return code < EA_STEP_add ? 0 : code < EA_STEP_neg ? 2 : 1;
}

/* A backer is 1 where the answer is `otherwise`, and else 0. */
ea_status ea_apply_formula(const ea_applied_formula *formula, const ea_results *results,
                           ea_error *err);

#endif
