/* This header holds the state of BioHEL's GA for several independent runs, and the jobs that
 * advance it. Each rule list that is being learned has equally many runs, side by side.
 *
 * A run has `size` slots for children, and then an archive slot for each stratum's elite. Survival
 * moves no rule: it records which slots enter selection, and which the archive is to keep. */
#ifndef EA_KERNELS_RULE_POPULATION_H
#define EA_KERNELS_RULE_POPULATION_H

#include "random.h"
#include "rule.h"

enum { EA_MAX_CONDITIONS = 1000, EA_MAX_EXPRESSED = 128 };

typedef struct EA_ALIGNED {
    double fitness;
    uint32_t slot;
} ea_scored_slot;

typedef struct {
    double weight;                  /* of a rule's length in its fitness */
    double best_error, best_length; /* of the best rule at the last evaluation */
    uint32_t best_slot;
    uint32_t stall; /* towards relaxing the weight */
    uint32_t idle;  /* generations with a weight and without a better rule */
    bool weight_fixed;
    bool finished; /* it stays as it is while the other runs go on */
} ea_run;

/* A goal replaces BioHEL's fitness for the runs of one list. Its numbers are in rows. Where the
 * fitness is the gain (rule_gain.h), `cost` is a gain, and `m` and the class play no part. */
typedef struct {
    double m;               /* of the m-estimate of a rule's precision */
    double cost;            /* of a test */
    double ridge;           /* for the gain: is added to a rule's curvature */
    double penalty;         /* the gain is divided by 1, plus this for each test but the first */
    double least_rows;      /* that a rule must match, and as many that it must not */
    uint32_t default_class; /* in place of the population's; may be EA_NO_CLASS */
    bool refines; /* the runs start from a given rule, and go by right rows less wrong ones */
} ea_goal;

typedef struct {
    ea_rule_set rules;         /* [run][slot] */
    ea_run *run_states;        /* [run] */
    ea_run *best_states;       /* [run]: the same, as it would be after the last EA_FIND_BEST */
    uint64_t *sums;            /* [run][slot]: for ea_count_job; zero between evaluations */
    double *fitness;           /* [run][slot]; lower is better */
    ea_scored_slot *survivors; /* [run][size] */
    uint32_t *kept;            /* [run][archive]: the slot to copy there at the next breeding */
    uint32_t *ranking;         /* [run][archive]: archive slots, best first; scratch */
    const ea_goal *goals; /* [list], or NULL. With goals, genes are levels: goal_conditions.h */
    uint32_t runs, size, archive;
    uint32_t runs_a_list, first_run; /* runs draw by a number that goes on from batch to batch */
    uint32_t class_count, default_class; /* which no rule predicts; may be EA_NO_CLASS */
    bool missing_tests; /* with goals: `is missing` and `is not missing` are drawn too */
    uint64_t seed;
} ea_runs;

typedef struct {
    uint32_t position; /* EA_NO_ROW for a rule with no seed row */
    uint32_t class_id; /* EA_NO_CLASS in a run that has no rows to cover, and so stays empty */
} ea_seed_row;

typedef struct {
    ea_index index;
    ea_runs population;
    const ea_seed_row *seed_rows; /* [run][size] */
    ea_rule_set given;            /* [list]: the rules that goals refine */
    uint32_t expressed;           /* conditions in a rule: on average, or with goals at most */
    ea_odds value_odds;
} ea_start_job;

typedef struct {
    ea_index index;
    ea_runs population;
    ea_rule_set children;
    uint32_t generation, tournament;
    ea_odds crossover, mutation, class_change, generalize, specialize, value_odds;
} ea_breed_job;

/* These are the settings of the minimum description length (MDL) fitness. */
typedef struct {
    double coverage_ratio, length_ratio, relax;
    double fixed_weight;       /* negative if the weight adapts */
    uint32_t generation;       /* the first that has a weight, counted from 1 */
    uint32_t patience;         /* idle generations that finish a run; 0 for never */
    const double *breakpoints; /* [class]: the recall that a rule aims at */
} ea_mdl;

typedef enum {
    EA_COLLECT,    /* only move the counts into the rules */
    EA_FIND_BEST,  /* also find the best, and leave the search as it was */
    EA_EVALUATION, /* also decide who survives */
    EA_GENERATION  /* the first evaluation after a breeding: also adapt the weight */
} ea_occasion;

typedef struct {
    ea_runs population;
    ea_window window;
    ea_mdl mdl;
    uint32_t attribute_count, generation;
    ea_occasion occasion;
    bool fitness_given; /* the population's fitness is filled in already */
} ea_survive_job;

/* Ties go to the lower slot. */
EA_INLINE bool ea_slot_before(ea_scored_slot a, ea_scored_slot b)
{
    return a.fitness < b.fitness || (a.fitness == b.fitness && a.slot < b.slot);
}

EA_INLINE ea_rng ea_run_rng(const ea_runs *population, uint32_t run, uint32_t generation,
                            uint32_t individual, ea_purpose purpose)
{
    return ea_rng_open(population->seed, population->first_run + run, generation, individual,
                       purpose);
}

EA_INLINE const ea_goal *ea_goal_of(const ea_runs *population, uint32_t run)
{
    return &population->goals[run / population->runs_a_list];
}

EA_INLINE uint32_t ea_slots(const ea_runs *population)
{
    return population->size + population->archive;
}

EA_INLINE size_t ea_first_slot(const ea_runs *population, uint32_t run)
{
    return (size_t)run * ea_slots(population);
}

#endif
