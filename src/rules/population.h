/* A rule population runs BioHEL's GA on a device, for several independent runs at once. Calls queue
 * their work and return, except those that give values back. */
#ifndef EA_RULES_POPULATION_H
#define EA_RULES_POPULATION_H

#include "rule_gain.h"
#include "rules/rows.h"

enum { EA_MAX_POPULATION = 1000000, EA_MAX_RUNS = 100000, EA_MAX_TOURNAMENT = 1000 };

typedef enum {
    EA_SEED_BY_CLASS,     /* every class that has rows left is as likely to give the seed row */
    EA_SEED_BY_FREQUENCY, /* every row is */
    EA_SEED_NONE
} ea_seeding;

typedef struct {
    uint32_t size, runs, max_conditions, expressed, default_class; /* `runs` for each list */
    uint32_t first_list; /* how many lists earlier batches had */
    double value_probability, coverage_breakpoint;
    ea_seeding seeding;
    ea_mdl mdl; /* without its breakpoints */
    uint64_t seed;
    bool missing_tests;    /* as in ea_runs */
    bool gain;             /* the fitness is the gain: see gradients.h. It always needs goals */
    const int32_t *trends; /* for the gain, as in ea_gain_job, or NULL; read only by _new */
} ea_rule_population_options;

typedef struct {
    uint32_t tournament;
    double crossover, mutation, generalize, specialize;
} ea_breed_options;

typedef struct {
    int references;
    ea_rows *rows;
    ea_rule_population_options options;
    ea_runs device;
    ea_rule_set spare; /* where the next children go */
    ea_seed_row *seed_rows;
    ea_strata_cache strata;
    uint32_t starts, generation;
    ea_occasion next_evaluation;
    bool started, evaluated;
    int32_t *trends;
    uint64_t gradient_count; /* the rows', at the last start */
    ea_buffer d_rules[2], d_state, d_seed_rows, d_breakpoints, d_goals, d_trends, d_gain_sums;
} ea_rule_population;

ea_status ea_rule_population_new(ea_rows *rows, const ea_rule_population_options *options,
                                 ea_rule_population **out, ea_error *err);
void ea_rule_population_free(ea_rule_population *population); /* drops one reference */

/* Begins new, unrelated runs on the rows that remain. The calls below need `started`. `goals` has
 * one for each list, or is NULL, and `given` has a rule for each goal that refines one. */
ea_status ea_rule_population_start(ea_rule_population *population, const ea_goal *goals,
                                   const ea_rule_list *given, ea_error *err);
ea_status ea_rule_population_breed(ea_rule_population *population, const ea_breed_options *options,
                                   ea_error *err);

/* Brings the counts up to date for a stratum or EA_ALL_ROWS, and goes as far as `occasion` says.
 * With `fitness_given`, the population's fitness has been filled in for each slot of each run. */
ea_status ea_rule_population_evaluate(ea_rule_population *population, size_t stratum,
                                      ea_occasion occasion, bool fitness_given, ea_error *err);

/* The next three are in population_read.c. */

/* Copies consecutive slots, without their terms. `*memory` is for free(), on failure too. */
ea_status ea_download_rules(ea_device *dev, const ea_rule_set *from, size_t first, size_t count,
                            ea_rule_set *host, void **memory, ea_error *err);

/* Reads a slot, counted from the first run's first, into a rule that has no clauses yet. */
ea_status ea_rule_population_read(ea_rule_population *population, size_t slot, ea_plain_rule *rule,
                                  ea_rule_head *head, ea_error *err);

/* Reads, for each list, the best rule of its run with the least error, as EA_FIND_BEST last found
 * them. A list that had no rows to cover gets a head with EA_NO_CLASS. */
ea_status ea_rule_population_best(ea_rule_population *population, ea_plain_rule *rules,
                                  ea_rule_head *heads, ea_run *best_states, ea_error *err);

/* The next three are in population_gain.c. */

/* The sums are over the list's rows that the rule matches, and of their rounded numbers. */
typedef struct {
    double gain; /* less the penalties; 0 where there is no rule */
    double rows, gradient, curvature;
    uint32_t tests;
    int sign; /* that the trends demand of its weight, or 0 if they demand none */
} ea_gain;

/* Judges the rules on all rows, and reads each list's `count` fittest, in order, no two of which
 * test the same attributes. Both arrays are [list][count], and the rules have no clauses yet. They
 * get the class 0. A list may have fewer that gain anything, or none. */
ea_status ea_rule_population_fittest(ea_rule_population *population, size_t count,
                                     ea_plain_rule *rules, ea_gain *gains, ea_error *err);

/* These are the gain's parts of a start, which picks the seed rows, and of an evaluation. */
ea_status ea_gain_start(ea_rule_population *population, ea_error *err);
ea_status ea_gain_score(ea_rule_population *population, ea_window window, ea_error *err);

/* In seed_rows.c: picks the row that each rule of each run starts from. `goals` are on the host. */
ea_status ea_pick_seed_rows(const ea_rows *rows, const ea_runs *population, const ea_goal *goals,
                            ea_seeding seeding, ea_seed_row *seed_rows, ea_error *err);

/* These are in population_steps.c. */
ea_status ea_start_rules(const ea_device *dev, const ea_start_job *job, ea_error *err);
ea_status ea_breed_rules(const ea_device *dev, const ea_breed_job *job, ea_error *err);
ea_status ea_survive_rules(const ea_device *dev, const ea_survive_job *job, ea_error *err);
ea_status ea_score_gains(const ea_device *dev, const ea_gain_job *job, ea_error *err);
ea_status ea_gather_rules_cuda(ea_cuda *cuda, const ea_breed_job *job, ea_error *err);

#endif
