/* BioHEL's smart initialisation. A team fills one slot. */
#ifndef EA_KERNELS_RULE_START_H
#define EA_KERNELS_RULE_START_H

#include "rule_genes.h"
#include "rule_population.h"

/* How many attributes are listed when each is with probability `expressed / attributes`, up to a
 * cap. One draw from the binomial distribution stands for one draw an attribute. */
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

EA_INLINE void ea_start_rule(const ea_start_job *job, uint32_t run, uint32_t slot, ea_rule rule,
                             ea_rule_head *head)
{
    const ea_runs *population = &job->population;
    ea_seed_row seed_row = job->seed_rows[(size_t)run * population->size + slot];
    ea_rng rng = ea_rng_open(population->seed, run, 0, slot, EA_FOR_START);
    head->class_id = seed_row.class_id;
    head->conditions = ea_draw_length(ea_rng_word(&rng), job->index.attribute_count, job->expressed,
                                      population->rules.max_conditions);
    if (EA_LEADER)
        ea_draw_attributes(rule, head->conditions, job->index.attribute_count, &rng);
    ea_team_sync();
    EA_EACH (i, head->conditions)
        ea_draw_condition(&job->index, rule, i, rule.conditions[i].genes[0], seed_row.position,
                          job->value_odds,
                          ea_rng_open(population->seed, run, i, slot, EA_FOR_CONDITION));
    ea_team_sync();
    ea_compile_rule(&job->index, rule, head);
}

EA_INLINE void ea_start_slot(const ea_start_job *job, uint32_t run, uint32_t slot)
{
    const ea_runs *population = &job->population;
    size_t at = ea_first_slot(population, run) + slot;
    ea_rule rule = ea_rule_at(&population->rules, at);
    ea_rule_head head = {EA_NO_CLASS, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    ea_run state = {0, 0, 0, 0, 0, 0, false, false};
    if (slot < population->size)
        ea_start_rule(job, run, slot, rule, &head);
    if (!EA_LEADER)
        return;
    *rule.head = head;
    population->sums[at] = 0;
    if (slot >= population->size)
        population->kept[(size_t)run * population->archive + slot - population->size] = slot;
    if (slot == 0)
        population->run_states[run] = population->verdicts[run] = state;
}

#endif
