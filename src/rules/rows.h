/* An ea_rows is a table that was uploaded to a device, for learning one or more rule lists. Each
 * list has its own remaining rows, from which its rules remove those that they cover. */
#ifndef EA_RULES_ROWS_H
#define EA_RULES_ROWS_H

#include "base/memory.h"
#include "rules/clause.h"
#include "rules/count.h"
#include "rules/index.h"
#include "rules/strata.h"
#include "rules/tails.h"

enum { EA_MAX_STRATA = 1000, EA_MAX_LISTS = 100000, EA_MAX_COPIES = 64 };

enum { EA_GRADIENT_SEEDS = 64 };

enum { EA_TASK_WORDS = 1 << 15 }; /* of a bit for each position: enough to wake a thread for */

#define EA_ALL_ROWS SIZE_MAX /* in place of a stratum's number */

typedef struct {
    ea_index_options index;
    uint32_t strata;
    ea_counting counting;
    const double *class_weights; /* [class], or NULL; read only by ea_rows_new */
} ea_rows_options;

/* This keeps strata together with the version of the rows that they were dealt from. */
typedef struct {
    ea_strata strata;
    uint64_t version;
} ea_strata_cache;

typedef struct {
    ea_row_set remaining;
    ea_row_set focus;     /* the rows whose fate a rule of `focus_class` would change */
    uint32_t focus_class; /* or EA_NO_CLASS. Runs see the focus, if there is one */
    ea_tails tails;       /* of an older list */
    ea_gradients gradients;
    uint32_t seed_rows[EA_GRADIENT_SEEDS]; /* positions, drawn by the size of their gradients */
} ea_list;

typedef struct {
    int references;
    ea_device *dev;
    ea_table *table;
    ea_rows_options options;
    uint32_t class_count;
    uint32_t *order, *class_totals; /* for the index */
    uint32_t *class_starts;         /* [class], and one more: its first position */
    ea_row_index index;
    ea_weights weights;
    ea_list *lists;
    ea_split *splits; /* [list]: scratch */
    uint32_t list_count;
    uint64_t version; /* changes with the rows that runs see; never 0 */
    bool broken;      /* the index or the lists failed half way through a change */
    uint32_t last_stamp;
    uint64_t gradient_version; /* of the rows that were last given gradients (gradients.h), or 0 */
    uint64_t gradient_count;   /* how often that has been tried */
    ea_strata_cache all, strata;
    ea_strata_cache all_unweighted;
    ea_window whole; /* every position, block by block; it has no pieces until it is needed */
    ea_buffer d_whole, d_rules, d_results, d_scratch, d_gradients;
    ea_staging matches;
} ea_rows;

typedef struct {
    double matched, correct, positives; /* in rows */
} ea_counts;

/* It starts with one list, of all rows. */
ea_status ea_rows_new(ea_device *dev, ea_table *table, const ea_rows_options *options,
                      ea_rows **out, ea_error *err);
void ea_rows_free(ea_rows *rows); /* drops one reference */

static inline ea_status ea_rows_check(const ea_rows *rows, ea_error *err)
{
    return rows->broken ? ea_fail(err, EA_DEVICE, "the rows were lost in an earlier failure")
                        : EA_OK;
}

/* Returns how many threads a pass over a bit for each position is worth. */
static inline int ea_rows_word_threads(const ea_rows *rows)
{
    return ea_word_count(rows->index.host.position_count) > 2 * EA_TASK_WORDS ? rows->dev->threads
                                                                              : 1;
}

static inline const ea_row_set *ea_list_rows(const ea_list *list)
{
    return list->focus_class == EA_NO_CLASS ? &list->remaining : &list->focus;
}

/* Returns the most strata of any list. They keep about their size, so they get fewer as rows go. */
uint32_t ea_rows_strata(const ea_rows *rows);

/* Finds a stratum, or EA_ALL_ROWS, in `cache`, which is dealt anew if the rows have changed. The
 * caller sets four fields of `runs`: subsets_a_split (a list's runs), first_run, seed and
 * unweighted. */
ea_status ea_rows_window(ea_rows *rows, ea_strata_cache *cache, ea_strata_plan runs, size_t stratum,
                         ea_window *window, ea_error *err);

/* Queues a job, whose index it fills in. `checks` says whether any condition may be inexact. */
ea_status ea_rows_count(ea_rows *rows, ea_count_job *job, bool checks, ea_error *err);

/* In lists.c. `matches` has a bit for each position. */

/* Begins new lists. A part has a byte for each row of the table, not 0 if the list has that row;
 * NULL is all of them. Rows that weigh nothing are in no list. */
ea_status ea_rows_reset(ea_rows *rows, const char *const *parts, uint32_t count, ea_error *err);
void ea_rows_clear_lists(ea_rows *rows);

/* Adds up, for each class, the weights of the rows that are set in `bits`. */
void ea_rows_weigh(const ea_rows *rows, const uint32_t *bits, double *by_class);

/* Takes rows from a list, and ends its focus. Call ea_rows_compact after a round of these. */
void ea_rows_remove(ea_rows *rows, ea_list *list, const uint32_t *matches);
ea_status ea_rows_compact(ea_rows *rows, ea_error *err);

/* Puts a rule before a list's longest tail. No row may be gone since the reset. */
ea_status ea_rows_add_tail(ea_rows *rows, ea_list *list, uint32_t class_id, const uint32_t *matches,
                           ea_error *err);

/* Drops the longest tail, and focuses on what a rule of this class does in front of the next. */
ea_status ea_rows_focus(ea_rows *rows, ea_list *list, uint32_t class_id, ea_error *err);

/* The rest is in evaluate.c, and waits for the device. */

/* Counts each rule, where there is one list. The counting is done `repeats` times, so that
 * benchmarks can time it alone. */
ea_status ea_rows_evaluate(ea_rows *rows, const ea_rule_list *list, size_t stratum, size_t repeats,
                           ea_counts *counts, ea_error *err);

/* Returns how many words ea_rows_match writes for each rule. */
static inline size_t ea_rows_match_words(const ea_rows *rows)
{
    return ea_round_up(rows->index.host.block_count, EA_PIECE_GROUP) * EA_BLOCK_WORDS;
}

/* Sets a bit for each position that a rule matches, whichever lists have it, and clears the others.
 * Every rank gets all of them. `matches` is aligned to 8 bytes, and no rule has EA_NO_CLASS. */
ea_status ea_rows_match(ea_rows *rows, const ea_rule_list *rules, uint32_t *matches, ea_error *err);

typedef enum { EA_ONLY_COUNT, EA_REMOVE, EA_ADD_TAIL } ea_covering;

/* Matches each rule against the remaining rows of the list that owns it, in order. `by_class` gets
 * a count for each rule and class, unless it is NULL. */
ea_status ea_rows_cover(ea_rows *rows, const ea_rule_list *rules, const uint32_t *owners,
                        ea_covering covering, double *by_class, ea_error *err);

#endif
