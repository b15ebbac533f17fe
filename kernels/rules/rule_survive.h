/* This is BioHEL's fitness and elitism. A back end takes these steps for each run, in order: it
 * calls ea_adapt_weight (1) and ea_score_slot for every slot (2), finds the best child and archive
 * slot (3), calls ea_rank_archive for the whole archive (4) and ea_choose_survivor for every child
 * (5), and ends with ea_conclude (6). */
#ifndef EA_KERNELS_RULE_SURVIVE_H
#define EA_KERNELS_RULE_SURVIVE_H

#include "goal_conditions.h"
#include "rule_population.h"

enum { EA_STALL_LIMIT = 10 };

#define EA_FALLBACK_WEIGHT 0.1
#define EA_HOPELESS 1e30 /* worse than any rule that gets a row right, yet better than none */

/* Coverage is 0 below a third of the breakpoint, `ratio` at it, and flat beyond three times it. */
EA_INLINE double ea_coverage(double recall, double breakpoint, double ratio)
{
    if (recall < breakpoint / 3)
        return 0;
    if (breakpoint >= 1)
        return recall;
    if (recall < breakpoint)
        return ratio * recall / breakpoint;
    double counted = recall < 3 * breakpoint ? recall : 3 * breakpoint;
    return ratio + (1 - ratio) * (counted - breakpoint) / (1 - breakpoint);
}

/* Returns the MDL exception length, which runs from 0 for a perfect rule to 2. */
EA_INLINE double ea_rule_error(const ea_mdl *mdl, const ea_rule_head *head)
{
    if (!head->correct)
        return 2;
    double precision = (double)head->correct / head->matched;
    double recall = (double)head->correct / head->positives;
    return (1 - precision) +
           (1 - ea_coverage(recall, mdl->breakpoints[head->class_id], mdl->coverage_ratio));
}

/* Returns an m-estimate of the share of wrong rows or, for a rule that is being refined, its wrong
 * rows less its right ones. Either way, each test counts as some more wrong rows. */
EA_INLINE double ea_goal_error(const ea_goal *goal, ea_subset_size size, const ea_rule_head *head)
{
    if (!head->correct)
        return EA_HOPELESS;
    double right = head->correct * size.rows_a_unit;
    double wrong = (head->matched - head->correct) * size.rows_a_unit + goal->cost * head->length;
    if (goal->refines)
        return wrong - right;
    double others = (double)(size.units - head->positives) / size.units;
    return (wrong + goal->m * others) / (head->matched * size.rows_a_unit + goal->m);
}

EA_INLINE double ea_error_in_run(const ea_survive_job *job, uint32_t run, const ea_rule_head *head)
{
    if (!job->population.goals)
        return ea_rule_error(&job->mdl, head);
    return ea_goal_error(ea_goal_of(&job->population, run),
                         job->window.sizes[ea_subset_of(&job->window, run)], head);
}

/* The MDL theory length is the share of a range that a rule shuts out, averaged over attributes. */
EA_INLINE double ea_rule_length(const ea_rule_head *head, uint32_t attribute_count)
{
    return head->length / ((double)(EA_GENE_ONE >> EA_LENGTH_SHIFT) * attribute_count);
}

EA_INLINE void ea_adapt_weight(const ea_survive_job *job, ea_run *state)
{
    const ea_mdl *mdl = &job->mdl;
    if (job->occasion != EA_GENERATION || state->finished || job->generation < mdl->generation ||
        job->population.goals)
        return;
    bool starts = job->generation == mdl->generation;
    if (starts) {
        state->weight_fixed = mdl->fixed_weight >= 0 || state->best_error == 0;
        state->weight = mdl->fixed_weight >= 0 ? mdl->fixed_weight : EA_FALLBACK_WEIGHT;
        if (!state->weight_fixed && state->best_length > 0)
            state->weight = mdl->length_ratio / (1 - mdl->length_ratio) * state->best_error /
                            state->best_length;
    }
    bool relaxes = !state->weight_fixed && state->stall == EA_STALL_LIMIT && state->best_error > 0;
    if (relaxes)
        state->weight *= mdl->relax;
    if (starts || relaxes)
        state->stall = 0;
}

/* Takes up the slot's new counts, if it has any, and sets its fitness. */
EA_INLINE double ea_score_slot(const ea_survive_job *job, uint32_t run, uint32_t slot,
                               double weight)
{
    const ea_runs *population = &job->population;
    const ea_window *window = &job->window;
    size_t at = ea_first_slot(population, run) + slot;
    ea_rule_head head = population->rules.first.head[at];
    uint64_t sum = population->sums[at];
    if (ea_needs_counting(&head, window)) {
        head.stamp = window->stamp;
        head.matched = (uint32_t)sum;
        head.correct = (uint32_t)(sum >> 32);
        head.positives =
            window->positives[ea_subset_of(window, run) * window->class_count + head.class_id];
        population->rules.first.head[at] = head;
        population->sums[at] = 0;
    }
    if (head.class_id == EA_NO_CLASS)
        return population->fitness[at] = EA_INFINITY;
    if (job->fitness_given)
        return population->fitness[at];
    if (population->goals)
        return population->fitness[at] = ea_error_in_run(job, run, &head);
    return population->fitness[at] = weight * ea_rule_length(&head, job->attribute_count) +
                                     ea_rule_error(&job->mdl, &head);
}

/* Says whether steps 4 and 5 are taken. */
EA_INLINE bool ea_selects(const ea_survive_job *job, const ea_run *state)
{
    return job->occasion >= EA_EVALUATION && !state->finished;
}

EA_INLINE void ea_rank_archive(const ea_runs *population, uint32_t run, uint32_t i)
{
    const double *fitness = population->fitness + ea_first_slot(population, run) + population->size;
    uint32_t rank = 0;
    for (uint32_t j = 0; j < population->archive; j++)
        rank += fitness[j] < fitness[i] || (fitness[j] == fitness[i] && j < i);
    population->ranking[(size_t)run * population->archive + rank] = population->size + i;
}

/* Among equals, the later child is the worse. */
EA_INLINE bool ea_is_worse(double fitness, size_t child, double than, size_t other)
{
    return (fitness > than) | ((fitness == than) & (child > other));
}

/* Counts the rules of the archive that are better than child i. */
EA_INLINE uint32_t ea_archive_better(const ea_runs *population, uint32_t run, uint32_t i)
{
    const double *fitness = population->fitness + ea_first_slot(population, run);
    const uint32_t *ranking = population->ranking + (size_t)run * population->archive;
    uint32_t better = 0;
    for (uint32_t left = population->archive + 1; left > 1; left -= left / 2)
        better += fitness[ranking[better + left / 2 - 1]] < fitness[i] ? left / 2 : 0;
    return better;
}

/* Keeping the best `size` of children and archive is the same as this: the k-th worst child gives
 * way to the k-th best of the archive, if that is better. `worse` counts the children that are
 * worse than child i, and need not be exact once it has reached `better`. */
EA_INLINE void ea_choose_survivor(const ea_runs *population, uint32_t run, uint32_t i,
                                  uint32_t better, uint32_t worse)
{
    uint32_t slot =
        worse < better ? population->ranking[(size_t)run * population->archive + worse] : i;
    ea_scored_slot entry = {population->fitness[ea_first_slot(population, run) + slot], slot};
    population->survivors[(size_t)run * population->size + i] = entry;
}

/* A child improves if it beats the whole archive on the same rows, with the same weight. Bounds can
 * creep outwards for ever, so to keep a run going it must also err less or drop a condition. */
EA_INLINE void ea_note_progress(const ea_survive_job *job, ea_run *state, size_t first_slot,
                                ea_scored_slot child, ea_scored_slot archived)
{
    const ea_rule_head *heads = job->population.rules.first.head + first_slot;
    bool improved = child.fitness < archived.fitness;
    bool matters =
        improved && (job->fitness_given || job->population.goals ||
                     heads[child.slot].conditions < heads[archived.slot].conditions ||
                     state->best_error < ea_rule_error(&job->mdl, &heads[archived.slot]));
    state->stall = improved ? 1 : state->stall + 1;
    state->idle = matters || job->generation <= job->mdl.generation ? 0 : state->idle + 1;
    state->finished = job->mdl.patience && state->idle >= job->mdl.patience;
}

EA_INLINE void ea_conclude(const ea_survive_job *job, uint32_t run, ea_run state,
                           ea_scored_slot child, ea_scored_slot archived)
{
    const ea_runs *population = &job->population;
    size_t first = ea_first_slot(population, run);
    ea_scored_slot best = archived.fitness < child.fitness ? archived : child;
    const ea_rule_head *head = &population->rules.first.head[first + best.slot];
    state.best_slot = best.slot;
    state.best_error = job->fitness_given ? best.fitness : ea_error_in_run(job, run, head);
    state.best_length = ea_rule_length(head, job->attribute_count);
    if (ea_selects(job, &state)) {
        uint32_t stratum = ea_stratum_of(&job->window, run);
        if (best.fitness < population->fitness[first + population->size + stratum])
            population->kept[(size_t)run * population->archive + stratum] = best.slot;
        if (job->occasion == EA_GENERATION)
            ea_note_progress(job, &state, first, child, archived);
    }
    *(job->occasion >= EA_EVALUATION ? &population->run_states[run]
                                     : &population->best_states[run]) = state;
}

#endif
