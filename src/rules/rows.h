/* A table uploaded to a device for rule learning, from which covered rows are removed. */
#ifndef EA_RULES_ROWS_H
#define EA_RULES_ROWS_H

#include "rules/clause.h"
#include "rules/count.h"
#include "rules/index.h"
#include "rules/strata.h"

enum { EA_MAX_STRATA = 1000 };

#define EA_ALL_ROWS SIZE_MAX /* in place of a stratum's number */

typedef struct {
    ea_index_options index;
    uint32_t strata;
    ea_counting counting;
    uint64_t seed; /* for shuffling the rows */
} ea_rows_options;

/* Strata, and the version of the rows that they were dealt from. */
typedef struct {
    ea_strata strata;
    uint64_t version;
} ea_deal;

typedef struct {
    int references;
    ea_device *dev;
    ea_table *table;
    ea_rows_options options;
    uint32_t *order;        /* the table's row for each row number */
    uint32_t *class_totals; /* rows of each class before any was removed */
    ea_row_index index;
    ea_live live;
    uint64_t version; /* changes when rows are removed; never 0 */
    bool broken;      /* a compaction failed half way */
    uint32_t last_stamp;
    ea_deal all, strata;
    ea_buffer d_rules, d_results, d_scratch;
} ea_rows;

typedef struct {
    uint32_t matched, correct, positives;
} ea_counts;

ea_status ea_rows_new(ea_device *dev, ea_table *table, const ea_rows_options *options,
                      ea_rows **out, ea_error *err);
ea_rows *ea_rows_retain(ea_rows *rows);
void ea_rows_free(ea_rows *rows); /* drops one reference */

/* The strata keep about their first size, so they become fewer as rows are removed. */
uint32_t ea_rows_strata(const ea_rows *rows);

/* Finds a stratum in `deal`, which is dealt anew if rows have gone since, or EA_ALL_ROWS. */
ea_status ea_rows_window(ea_rows *rows, ea_deal *deal, uint32_t runs, uint64_t seed, size_t stratum,
                         ea_window *window, ea_error *err);

/* Queues a job, whose index it fills in. `checks` says whether any condition may be inexact. */
ea_status ea_rows_count(ea_rows *rows, ea_count_job *job, bool checks, ea_error *err);

/* Removes the rows set in `matches`, which is laid out like the masks of the window of all rows. */
ea_status ea_rows_remove(ea_rows *rows, const uint32_t *matches, ea_error *err);

/* The rest is in evaluate.c, and blocks. */

/* Counts each rule. The counting is done `repeats` times, so that benchmarks can time it alone. */
ea_status ea_rows_evaluate(ea_rows *rows, const ea_rule_list *list, size_t stratum, size_t repeats,
                           ea_counts *counts, ea_error *err);

/* Finds how many live rows of each class a list of one rule matches, and may remove them. */
ea_status ea_rows_cover(ea_rows *rows, const ea_rule_list *list, bool remove, uint32_t *by_class,
                        ea_error *err);

#endif
