/* Fits many rule sums to one table at once, on the host. A sum has one output, or one for each of
 * more than two classes. Each output is a base and weighted terms, and is one list of the rows.
 * Arrays by row follow the positions of the index, so no row may be removed meanwhile.
 *
 * Every total is taken in an order that depends only on the number of rows, and nothing calls the C
 * library's exp or log, so the digits are the same on any processor and any number of threads.
 * Ranks that share a table's rows each fit the same sums, and exchange only the rules' bitmaps and
 * the columns of linear terms. They must all make each call. */
#ifndef EA_RULES_SUMS_H
#define EA_RULES_SUMS_H

#include "rules/rows.h"
#include "rules/sum_loops.h"

enum { EA_MAX_TERMS = 1000, EA_MAX_CANDIDATES = 128, EA_MAX_KNOTS = 14 };

/* The more tests a term has, the more it can gain by chance. Each one therefore adds the first of
 * these to what its gain is divided by, and the second to what its ridge is multiplied by. */
#define EA_TEST_DISCOUNT 0.1
#define EA_TEST_RIDGE 0.5

#define EA_NO_ATTRIBUTE UINT32_MAX

/* A linear factor, in the attribute's own units. */
typedef struct {
    uint32_t attribute; /* or EA_NO_ATTRIBUTE, and then the rest is 0 */
    double min, max, centre;
} ea_linear;

/* The caller numbers the rules, and gives equal rules the same number. Rule 0 holds everywhere. */
typedef struct {
    uint32_t *bits; /* [row], or NULL while no term needs them */
    uint32_t tests; /* its bounds and nominal conditions */
    uint32_t only;  /* the attribute that it tests, if just one, or EA_NO_ATTRIBUTE */
    int sign;       /* that a weight must have for the rule to be monotone, or 0 */
    bool conflicts; /* no weight would make it monotone */
    bool used;
} ea_sum_rule;

typedef struct {
    uint32_t rule;
    ea_linear linear;
    int sign;          /* that its weight must have, or 0 */
    double complexity; /* its gain is divided by this */
    double penalty;    /* times the sum's ridge */
    double relief;     /* what the prior's long tails multiply the penalty by */
    double weight;     /* on scaled cells, for a scaled target */
    double gradient;   /* the total of the rows' gradients times its feature */
    double worth;      /* its gain, when last appraised */
    ea_feature feature;
} ea_term;

typedef struct {
    ea_term *terms; /* the base, the other terms, and then the candidates */
    size_t count, candidates;
    double *gram, *factor; /* packed lower triangles; only the second includes the penalties */
    bool has_gram, has_factor;
    double last_gain; /* of the newest term, for its complexity */
} ea_output;

typedef struct {
    ea_output *outputs;
    uint32_t *train, *test;        /* [row] */
    float *gradients, *curvatures; /* [output][row], at the present weights */
    double ridge, train_weight, test_weight, train_loss, test_loss;
    double dispersion; /* the variance of a scaled target's errors, or 1 for classes */
    size_t rounds;     /* of proposing linear terms */
    bool evaluated;    /* its losses and gradients are those of its present weights */
    bool paused, fitted, failed;
} ea_sum;

/* A numeric attribute's candidates for the ends and centres of linear terms. */
typedef struct {
    uint32_t count;                 /* 0 if it can have no linear term */
    double at[EA_MAX_KNOTS];        /* round numbers, ascending */
    double middle, scale;           /* a scaled cell is (cell - middle) / scale */
    double means[EA_MAX_KNOTS + 1]; /* of the scaled cells that are up to each knot, or past all */
    double shares[EA_MAX_KNOTS + 1];
    int trend;    /* 1 or -1 if the sums must rise or fall with it */
    float *cells; /* [row], scaled; NULL until a term needs them */
} ea_knots;

typedef struct {
    const char *train, *test; /* parts; NULL is all rows for the first, and none for the second */
    double ridge;
} ea_sum_plan;

typedef struct {
    size_t max_terms;     /* a term that serves several classes counts once */
    bool linear;          /* whether there may be linear terms */
    uint32_t positive;    /* of two classes, the one whose log odds are summed */
    const double *trends; /* [attribute], as in ea_knots */
} ea_sums_options;

typedef struct {
    ea_rows *rows;
    const ea_sum_loops *loops;
    ea_loss loss;
    size_t count, outputs, max_terms;
    uint64_t version;         /* of the rows */
    size_t positions, stride; /* the second includes padding, which weighs nothing */
    ea_sum *each;
    float *targets, *weights; /* [row]; the weights average 1 */
    double middle, scale;     /* of a numeric target, as in ea_knots */
    ea_sum_rule *rules;
    size_t rule_count;
    ea_knots *knots; /* [attribute] */
    double *slopes;  /* room for handing over the gradients and curvatures */

    /* Linear terms are proposed from a sample, which is every `sample_step`th word of rows. */
    uint32_t *linear_attributes;
    size_t linear_count, sample_step, sample_words;
    uint8_t *bins; /* [sampled row][linear attribute]: how many knots are below its cell */
} ea_sums;

enum { EA_MISSING_BIN = EA_MAX_KNOTS + 1, EA_BINS };

#define ea_no_memory_for_sums(err) ea_no_memory_final(err, "rule sums")

/* Resets the rows' lists. Each sum starts as its best base. */
ea_status ea_sums_new(ea_rows *rows, const ea_sum_plan *plans, size_t count,
                      const ea_sums_options *options, ea_sums **out, ea_error *err);
void ea_sums_free(ea_sums *sums);

/* Hands the gradients to the lists. Those of a paused sum become idle. */
ea_status ea_sums_set_gradients(ea_sums *sums, uint64_t seed, ea_error *err);

/* Runs a step on each sum that is not paused. The step may use so many threads, and returns false
 * when out of memory. */
typedef bool ea_sum_step(const ea_sums *sums, ea_sum *sum, int threads);
ea_status ea_sums_each(ea_sums *sums, ea_sum_step *step, ea_error *err);

/* If the ranks share the rows, combines arrays in which each has left the others' rows 0. */
ea_status ea_sums_unite(const ea_sums *sums, void *array, size_t bytes, ea_error *err);

/* Reads the cell at a position, unless that is padding or another rank has it, and says which. */
static inline bool ea_sums_cell(const ea_sums *sums, uint32_t attribute, size_t position,
                                double *cell)
{
    const ea_table *own = sums->rows->table->share ? sums->rows->table->share : sums->rows->table;
    if (position >= sums->positions)
        return false;
    size_t row = ea_index_row(&sums->rows->index, position) - own->first_row;
    if (row < own->rows)
        *cell = ea_cells_at(&own->columns[attribute].cells, row);
    return row < own->rows;
}

static inline size_t ea_triangle(size_t rows)
{
    return rows * (rows + 1) / 2;
}

/* In sum_terms.c. */

/* Matches rules that have no bitmap. */
ea_status ea_sums_define(ea_sums *sums, const ea_rule_list *rules, const uint32_t *numbers,
                         ea_error *err);
/* Frees the bitmaps that no term or candidate needs. */
void ea_sums_sweep(ea_sums *sums);
/* Returns false if such a term cannot be monotone. It has no feature until ea_sums_prepare. */
bool ea_term_init(const ea_sums *sums, uint32_t rule, ea_linear linear, ea_term *term);
bool ea_same_term(const ea_term *a, const ea_term *b);
/* Adds a candidate, unless the output has that term already, or has no room. */
void ea_output_propose(const ea_sums *sums, ea_output *output, uint32_t rule, ea_linear linear);
void ea_output_remove(ea_output *output, size_t term);
/* Gives all terms and candidates their features. */
ea_status ea_sums_prepare(ea_sums *sums, ea_error *err);
/* Returns what the prior charges for a weight, and sets the term's relief to suit that weight. */
double ea_term_weigh(const ea_sum *sum, ea_term *term, double weight);
/* What a weight of 1 is in the units of the table. */
double ea_term_unit(const ea_sums *sums, const ea_term *term);

/* In sum_passes.c. Like all that follow, they return false when out of memory. */

/* Finds the losses, and the gradients of rows and terms, at the present weights. */
bool ea_sum_evaluate(const ea_sums *sums, ea_sum *sum, int threads);
/* Fills in a row of `products` for each term of an output from `first` to `end`. A row has its
 * products under the curvature with the terms before it that are not candidates, and at [count] the
 * one with itself. Candidates also get their gradients. */
bool ea_sum_products(const ea_sums *sums, const ea_sum *sum, size_t k, size_t first, size_t end,
                     double *products, int threads);

/* In sum_fit.c. */

bool ea_sum_factor(const ea_sums *sums, ea_sum *sum, int threads);
/* Solves factor * x = b in place, for the first `count` rows. */
void ea_solve_lower(const double *factor, size_t count, double *x);
/* Fits all weights. A term is dropped if its weight would take a sign that it must not have. */
ea_sum_step ea_sum_refit;
/* Writes an output's weights in the table's units, rounded to multiples of `unit`, or if that is 0
 * to the digits that matter. The output needs its factor. */
void ea_sum_round(const ea_sums *sums, const ea_sum *sum, size_t k, double unit, double *weights);

static inline double ea_term_ridge(const ea_sum *sum, const ea_term *term)
{
    return term->penalty * term->relief * sum->ridge * sum->dispersion;
}

/* In sum_select.c. */

/* The number of terms, of which one that serves several classes counts once. */
size_t ea_sum_size(const ea_sums *sums, const ea_sum *sum);
/* Gives each output its best candidate, with a weight of 0. */
ea_sum_step ea_sum_add_best;
/* Drops the terms that are worth much less than the newest, or are over the limit, and refits. */
ea_sum_step ea_sum_prune;

/* In sum_knots.c. */

ea_status ea_sums_find_knots(ea_sums *sums, ea_error *err);
ea_status ea_sums_need_cells(ea_sums *sums, uint32_t attribute, ea_error *err);

static inline size_t ea_sampled_position(const ea_sums *sums, size_t i)
{
    return i / 32 * 32 * sums->sample_step + i % 32;
}

static inline double ea_scaled(const ea_knots *knots, double cell)
{
    return (cell - knots->middle) / knots->scale;
}

/* In sum_linear.c: proposes linear terms overall, and within candidates' and terms' rules. */
ea_sum_step ea_sum_propose_linear;

#endif
