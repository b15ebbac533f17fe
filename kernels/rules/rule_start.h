/* BioHEL's smart initialisation builds each rule around a seed row. A team fills one slot. */
#ifndef EA_KERNELS_RULE_START_H
#define EA_KERNELS_RULE_START_H

#include "goal_conditions.h"
#include "rule_population.h"

/* Draws how many attributes a rule lists, up to a cap, when each has the probability `expressed /
 * attributes`. One binomial draw replaces a draw for each attribute. */
EA_INLINE uint32_t ea_draw_length(uint32_t word, uint32_t attributes, uint32_t expressed,
                                  uint32_t cap)
{
    if (expressed >= attributes)
        return attributes < cap ? attributes : cap;
    double odds = (double)expressed / (attributes - expressed), chance = 1;
    double base = (double)(attributes - expressed) / attributes;
    for (uint32_t power = attributes; power; power /= 2) {
        chance *= power & 1 ? base : 1;
        base *= base;
    }
    uint32_t length = 0;
    double left = word * (1 / 4294967296.0) - chance;
    for (; left >= 0 && length < cap && length < attributes; length++) {
        chance *= odds * (attributes - length) / (length + 1);
        left -= chance;
    }
    return length;
}

/* Lists `count` different attributes, in order. Each is the k-th of those not yet listed. */
EA_INLINE void ea_draw_attributes(ea_rule rule, uint32_t count, uint32_t attributes, ea_rng *rng)
{
    for (uint32_t listed = 0; listed < count; listed++) {
        uint32_t k = ea_below(ea_rng_word(rng), attributes - listed), at = listed;
        for (; at && rule.conditions[at - 1].genes[0] - (at - 1) > k; at--)
            rule.conditions[at].genes[0] = rule.conditions[at - 1].genes[0];
        rule.conditions[at].genes[0] = k + at;
    }
}

EA_INLINE void ea_start_from_row(const ea_start_job *job, uint32_t run, uint32_t slot, ea_rule rule,
                                 ea_rule_head *head)
{
    const ea_runs *population = &job->population;
    ea_seed_row seed_row = job->seed_rows[(size_t)run * population->size + slot];
    ea_rng rng = ea_run_rng(population, run, 0, slot, EA_FOR_START);
    uint32_t word = ea_rng_word(&rng), cap = population->rules.max_conditions;
    head->class_id = seed_row.class_id;
    head->conditions = population->goals
                           ? 1 + ea_below(word, job->expressed < cap ? job->expressed : cap)
                           : ea_draw_length(word, job->index.attribute_count, job->expressed, cap);
    if (EA_LEADER)
        ea_draw_attributes(rule, head->conditions, job->index.attribute_count, &rng);
    ea_team_sync();
    EA_LANE_FOR (i, head->conditions) {
        uint32_t a = rule.conditions[i].genes[0];
        rng = ea_run_rng(population, run, i, slot, EA_FOR_CONDITION);
        if (population->goals)
            ea_draw_test(&job->index, rule, i, a, seed_row.position, population->missing_tests,
                         rng);
        else
            ea_draw_condition(&job->index, rule, i, a, seed_row.position, job->value_odds, rng);
    }
}

/* Starts from the goal's rule. The first slot gets it as it is, and the others get a mutant. */
EA_INLINE void ea_start_from_given(const ea_start_job *job, uint32_t run, uint32_t slot,
                                   ea_rule rule, ea_rule_head *head)
{
    ea_rule given = ea_rule_at(&job->given, run / job->population.runs_a_list);
    head->class_id = given.head->class_id;
    head->conditions = given.head->conditions;
    EA_LANE_FOR (i, head->conditions)
        rule.conditions[i] = given.conditions[i];
    EA_LANE_FOR (word, job->given.wide_words)
        rule.wide_bits[word] = given.wide_bits[word];
    ea_team_sync();
    if (!slot || !head->conditions || !EA_LEADER)
        return;
    ea_rng rng = ea_run_rng(&job->population, run, 0, slot, EA_FOR_START);
    ea_words words = ea_philox(rng.counter, rng.seed);
    ea_mutate_test(&job->index, rule, &rule.conditions[ea_below(words.y, head->conditions)],
                   job->population.missing_tests, words.z, words.w);
}

EA_INLINE void ea_start_slot(const ea_start_job *job, uint32_t run, uint32_t slot)
{
    const ea_runs *population = &job->population;
    size_t at = ea_first_slot(population, run) + slot;
    ea_rule rule = ea_rule_at(&population->rules, at);
    ea_rule_head head = {EA_NO_CLASS, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    bool idle = job->seed_rows[(size_t)run * population->size].class_id == EA_NO_CLASS;
    ea_run state = {0, 0, 0, 0, 0, 0, false, idle};
    if (slot < population->size && !idle) {
        if (population->goals && ea_goal_of(population, run)->refines && slot % 2 == 0)
            ea_start_from_given(job, run, slot, rule, &head);
        else
            ea_start_from_row(job, run, slot, rule, &head);
        ea_team_sync();
        ea_compile_rule(&job->index, rule, &head);
    }
    if (!EA_LEADER)
        return;
    *rule.head = head;
    population->sums[at] = 0;
    ea_scored_slot nobody = {EA_INFINITY, slot}; /* an idle run keeps these */
    if (slot < population->size)
        population->survivors[(size_t)run * population->size + slot] = nobody;
    else
        population->kept[(size_t)run * population->archive + slot - population->size] = slot;
    if (slot == 0)
        population->run_states[run] = population->best_states[run] = state;
}

#endif
