/* Gives the lists of an ea_rows a gradient and a curvature for each row. A rule population with
 * `gain` then looks for the rule that would most improve a sum of rules. A step of boosting is:
 *
 *     ea_rows_set_gradients(rows, slopes, seed)       for all lists at once
 *     ea_rule_population_start(population, goals)     from Lua, population:restart()
 *     ea_rule_population_evaluate and _breed, in turn
 *     ea_rule_population_fittest(population, ...)     in population.h
 *     ea_rows_match(rows, rules, matches)             in rows.h
 *
 * Several small runs do better than one large one. A good start is 4 runs of 64 rules for 20
 * generations, with expressed = 3, tournament = 6, generalize = 0.4 and specialize = 0.6. Beyond
 * 100,000 rows, use strata, and evaluate only the last few generations on all rows.
 *
 * All arrays go by position: ea_index_row(&rows->index, position) is the table's row, and there
 * are rows->index.host.position_count. Positions change only when rows are removed. Every rank
 * passes the numbers of all positions, and gets the same results. */
#ifndef EA_RULES_GRADIENTS_H
#define EA_RULES_GRADIENTS_H

#include "rules/rows.h"

/* These are the derivatives of the loss by each row's score, so a rule's weight is about
 * -gradient / curvature. They must include the rows' weights. Rows outside the list are ignored. */
typedef struct {
    const double *gradient;  /* [position], or NULL to leave the list idle */
    const double *curvature; /* [position], or NULL for 1. If all are equal, they cost nothing */
} ea_slopes;

/* Rounds each list's numbers at random, without bias, to as few bits as keep the added variance
 * near 2%. Give each step its own seed. The host's threads do the work, in a few ns a row. */
ea_status ea_rows_set_gradients(ea_rows *rows, const ea_slopes *slopes, uint64_t seed,
                                ea_error *err);

#endif
