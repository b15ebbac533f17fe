/* This is the fitness of the rules of a sum: the second-order gain of gradient boosting (Chen and
 * Guestrin, 2016). Gradients and curvatures are whole numbers of units, stored as bit planes, so
 * their sums are the same in any order. A rule's head keeps its rows in `matched`, its gradient in
 * `correct`, in two's complement, and its curvature in `positives`. */
#ifndef EA_KERNELS_RULE_GAIN_H
#define EA_KERNELS_RULE_GAIN_H

#include "goal_conditions.h"
#include "rule_survive.h"

typedef struct {
    uint32_t rows;
    int32_t gradient;
    uint32_t curvature;
} ea_gain_sums;

/* Scores each slot from the sums that a count of gradients has just left, and clears them. */
typedef struct {
    ea_index index;
    ea_runs population;
    ea_window window;
    const ea_gradients *gradients; /* [list] */
    const int32_t *trends;         /* [attribute]: 1 if the sum must rise with it, -1, or 0 */
    uint64_t *sums;
} ea_gain_job;

/* A flat curvature has no planes, and is one unit a row. */
EA_INLINE ea_gain_sums ea_read_sums(const ea_gain_job *job, uint32_t run, uint32_t slot)
{
    const uint64_t *at = job->sums + ea_gain_sums_at(ea_slots(&job->population), run, slot);
    bool flat = !job->gradients[run / job->population.runs_a_list].curvature_planes;
    ea_gain_sums sums = {(uint32_t)at[0], (int32_t)(at[0] >> 32), (uint32_t)at[!flat]};
    return sums;
}

EA_INLINE void ea_clear_sums(const ea_gain_job *job, uint32_t run, uint32_t slot)
{
    uint64_t *at = job->sums + ea_gain_sums_at(ea_slots(&job->population), run, slot);
    at[0] = at[1] = 0;
}

enum { EA_MUST_RAISE = 1, EA_MUST_LOWER = 2 };

/* Says what the trends ask of a rule's weight. Missing cells have no order, so they ask nothing. */
EA_INLINE uint32_t ea_rule_demands(const ea_index *index, const int32_t *trends, ea_rule rule)
{
    uint32_t demands = 0;
    for (uint32_t i = 0; i < rule.head->conditions; i++) {
        const ea_condition *condition = &rule.conditions[i];
        int32_t trend = trends[condition->attribute];
        if (!trend || condition->only)
            continue;
        if (condition->low > 0)
            demands |= trend > 0 ? EA_MUST_RAISE : EA_MUST_LOWER;
        if (condition->high + 1u < index->attributes[condition->attribute].levels)
            demands |= trend > 0 ? EA_MUST_LOWER : EA_MUST_RAISE;
    }
    return demands;
}

/* Returns the gain, less the penalties, negated. The sum's base is free to move too, so a rule is
 * judged by how its rows differ from the others. */
EA_INLINE double ea_gain_fitness(const ea_gain_job *job, uint32_t run, ea_rule rule,
                                 ea_gain_sums all)
{
    const double tie_break = 1e-9; /* of equal rules, the shorter wins even with no penalty */
    const ea_rule_head *head = rule.head;
    const ea_goal *goal = ea_goal_of(&job->population, run);
    const ea_gradients *units = &job->gradients[run / job->population.runs_a_list];
    double scale = job->window.sizes[ea_subset_of(&job->window, run)].rows_a_unit;
    uint32_t outside = all.rows - head->matched;
    uint32_t fewer = head->matched < outside ? head->matched : outside;
    if (!head->positives || head->positives == all.curvature || fewer * scale < goal->least_rows)
        return EA_HOPELESS;
    long long excess = (long long)(int32_t)head->correct * all.curvature -
                       (long long)all.gradient * head->positives;
    double shrink = scale / all.curvature;
    double gradient = (double)excess * shrink * units->gradient_unit;
    double curvature = (double)head->positives * (all.curvature - head->positives) * shrink *
                       units->curvature_unit;
    if (job->trends && ea_rule_demands(&job->index, job->trends, rule) &
                           (gradient < 0 ? EA_MUST_LOWER : EA_MUST_RAISE))
        return EA_HOPELESS;
    double tests = head->length;
    return goal->cost * tests -
           gradient * gradient /
               ((curvature + goal->ridge) * (1 + (goal->penalty + tie_break) * (tests - 1)));
}

/* `all` has the sums of the window's rows. Clear those once every slot of the run is scored. */
EA_INLINE void ea_score_gain(const ea_gain_job *job, uint32_t run, uint32_t slot, ea_gain_sums all)
{
    size_t at = ea_first_slot(&job->population, run) + slot;
    ea_rule rule = ea_rule_at(&job->population.rules, at);
    if (rule.head->class_id == EA_NO_CLASS)
        return;
    if (rule.head->stamp != job->window.stamp) {
        ea_gain_sums sums = ea_read_sums(job, run, slot);
        ea_clear_sums(job, run, slot);
        rule.head->stamp = job->window.stamp;
        rule.head->matched = sums.rows;
        rule.head->correct = (uint32_t)sums.gradient;
        rule.head->positives = sums.curvature;
    }
    job->population.fitness[at] = ea_gain_fitness(job, run, rule, all);
}

#endif
