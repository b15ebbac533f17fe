#include "rules/population.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "rules/rule_set.h"

/* This share of the mutations changes the class, where there is a choice. */
#define CLASS_CHANGE 0.1

/* Points the runs into `base`, and returns how many bytes that must have. */
static size_t place_state(ea_runs *d, size_t slots, void *base)
{
    size_t bytes = 0, archived = (size_t)d->runs * d->archive;
    d->run_states = ea_place_in(base, &bytes, d->runs, sizeof *d->run_states);
    d->best_states = ea_place_in(base, &bytes, d->runs, sizeof *d->best_states);
    d->sums = ea_place_in(base, &bytes, slots, sizeof *d->sums);
    d->fitness = ea_place_in(base, &bytes, slots, sizeof *d->fitness);
    d->survivors = ea_place_in(base, &bytes, slots, sizeof *d->survivors);
    d->kept = ea_place_in(base, &bytes, archived, sizeof *d->kept);
    d->ranking = ea_place_in(base, &bytes, archived, sizeof *d->ranking);
    return bytes;
}

static ea_status place_rules(ea_rule_population *p, size_t slots, ea_error *err)
{
    const ea_row_index *index = &p->rows->index;
    ea_rule_set *sets[] = {&p->device.rules, &p->spare};
    for (int i = 0; i < 2; i++) {
        *sets[i] = ea_rule_set_shape(
            index, (uint32_t)ea_min(p->options.max_conditions, index->host.attribute_count));
        size_t bytes = ea_rule_set_place(sets[i], slots, NULL);
        EA_TRY(ea_buffer_reserve(p->rows->dev, &p->d_rules[i], bytes, "a population", err));
        ea_rule_set_place(sets[i], slots, p->d_rules[i].at);
    }
    return EA_OK;
}

/* A rule aims at a fixed share of all the rows, which is a larger share of a rarer class. */
static ea_status upload_breakpoints(ea_rule_population *p, ea_error *err)
{
    size_t classes = p->device.class_count;
    double *breakpoints = ea_alloc(classes, sizeof *breakpoints);
    if (!breakpoints)
        return ea_no_memory(err, "a population");
    for (size_t c = 0; c < classes; c++)
        breakpoints[c] = fmin(1, p->options.coverage_breakpoint * (double)p->rows->table->rows /
                                     p->rows->weights.class_totals[c]);
    EA_TRY(ea_buffer_adopt(p->rows->dev, &p->d_breakpoints, breakpoints,
                           classes * sizeof *breakpoints, "a population", err));
    p->options.mdl.breakpoints = p->d_breakpoints.at;
    return EA_OK;
}

static ea_status keep_trends(ea_rule_population *p, ea_error *err)
{
    size_t bytes = p->rows->index.host.attribute_count * sizeof *p->trends;
    if (!p->options.trends)
        return EA_OK;
    p->trends = ea_alloc(bytes, 1);
    if (!p->trends)
        return ea_no_memory(err, "a population");
    memcpy(p->trends, p->options.trends, bytes);
    return ea_buffer_upload(p->rows->dev, &p->d_trends, p->trends, bytes, "a population", err);
}

static ea_status set_up(ea_rule_population *p, ea_error *err)
{
    size_t lists = p->rows->list_count;
    if (lists * p->options.runs > EA_MAX_RUNS)
        return ea_fail(err, EA_INVALID, "a population can have %d runs over all lists",
                       EA_MAX_RUNS);
    p->device = (ea_runs){
        .runs = (uint32_t)lists * p->options.runs,
        .runs_a_list = p->options.runs,
        .first_run = p->options.first_list * p->options.runs,
        .size = p->options.size,
        .archive = (uint32_t)ea_min(p->rows->options.strata, p->rows->index.host.row_count),
        .class_count = p->rows->class_count,
        .default_class = p->options.default_class,
        .missing_tests = p->options.missing_tests};
    size_t slots = ea_first_slot(&p->device, p->device.runs);
    if (slots > INT32_MAX / 2)
        return ea_fail(err, EA_INVALID, "a population can hold about 10^9 rules over all its runs");
    EA_TRY(place_rules(p, slots, err));
    EA_TRY(keep_trends(p, err));
    size_t state_bytes = place_state(&p->device, slots, NULL);
    EA_TRY(ea_buffer_reserve(p->rows->dev, &p->d_state, state_bytes, "a population", err));
    place_state(&p->device, slots, p->d_state.at);
    p->seed_rows = ea_alloc_zeroed(slots, sizeof *p->seed_rows);
    return p->seed_rows ? upload_breakpoints(p, err) : ea_no_memory(err, "a population");
}

ea_status ea_rule_population_new(ea_rows *rows, const ea_rule_population_options *options,
                                 ea_rule_population **out, ea_error *err)
{
    ea_rule_population *p = calloc(1, sizeof *p);
    if (!p)
        return ea_no_memory(err, "a population");
    *p = (ea_rule_population){.references = 1, .rows = rows, .options = *options};
    rows->references++;
    EA_TRY_OR(set_up(p, err), ea_rule_population_free(p));
    *out = p;
    return EA_OK;
}

void ea_rule_population_free(ea_rule_population *p)
{
    if (!p || --p->references)
        return;
    ea_device *dev = p->rows->dev;
    ea_strata_clear(&p->strata.strata, dev);
    ea_buffer_free(dev, &p->d_goals);
    ea_buffer_free(dev, &p->d_rules[0]);
    ea_buffer_free(dev, &p->d_rules[1]);
    ea_buffer_free(dev, &p->d_state);
    ea_buffer_free(dev, &p->d_seed_rows);
    ea_buffer_free(dev, &p->d_breakpoints);
    ea_buffer_free(dev, &p->d_trends);
    ea_buffer_free(dev, &p->d_gain_sums);
    free(p->trends);
    free(p->seed_rows);
    ea_rows_free(p->rows);
    free(p);
}

static ea_status check_lists(const ea_rule_population *p, ea_error *err)
{
    EA_TRY(ea_rows_check(p->rows, err));
    if (p->rows->list_count * p->device.runs_a_list != p->device.runs)
        return ea_fail(err, EA_INVALID, "the rows have been reset for another number of lists");
    return EA_OK;
}

static ea_status encode_given(const ea_rule_population *p, const ea_goal *goals,
                              const ea_rule_list *given, const ea_rule_set *set, ea_error *err)
{
    const ea_plain_rule *rule = given->rules;
    for (uint32_t l = 0; l < p->rows->list_count; l++) {
        if (!goals[l].refines)
            continue;
        if (rule->clause_count > set->max_conditions)
            return ea_fail(err, EA_INVALID, "goal %u: its rule has more than max_conditions",
                           l + 1);
        ea_rule_encode_tests(&p->rows->index, rule++, ea_rule_at(set, l));
    }
    return EA_OK;
}

/* Uploads the goals, and after them the rules that they refine. */
static ea_status upload_goals(ea_rule_population *p, const ea_goal *goals,
                              const ea_rule_list *given, ea_rule_set *set, ea_error *err)
{
    size_t lists = p->rows->list_count, bytes = 0, slots = given->count ? lists : 0;
    ea_place(&bytes, lists, sizeof *goals);
    size_t rules_at = ea_place(&bytes, ea_rule_set_place(set, slots, NULL), 1);
    char *memory = ea_alloc_zeroed(bytes, 1);
    if (!memory)
        return ea_no_memory(err, "a population");
    memcpy(memory, goals, lists * sizeof *goals);
    ea_rule_set_place(set, slots, memory + rules_at);
    ea_status status = encode_given(p, goals, given, set, err);
    if (status == EA_OK)
        status = ea_buffer_upload(p->rows->dev, &p->d_goals, memory, bytes, "a population", err);
    free(memory);
    EA_TRY(status);
    ea_rule_set_place(set, slots, ea_buffer_at(p->d_goals, rules_at));
    p->device.goals = p->d_goals.at;
    return EA_OK;
}

ea_status ea_rule_population_start(ea_rule_population *p, const ea_goal *goals,
                                   const ea_rule_list *given, ea_error *err)
{
    ea_device *dev = p->rows->dev;
    ea_rule_set given_set = p->spare;
    ea_rng rng = ea_rng_open(p->options.seed, 0, p->starts, 0, EA_FOR_SEED);
    EA_TRY(check_lists(p, err));
    if (p->options.gain && !goals)
        return ea_fail(err, EA_INVALID, "gain: expected a goal for each list");
    p->started = p->evaluated = false;
    p->device.goals = NULL;
    if (goals)
        EA_TRY(upload_goals(p, goals, given, &given_set, err));
    p->device.seed = ea_rng_seed(&rng);
    p->device.archive = ea_rows_strata(p->rows);
    EA_TRY(p->options.gain ? ea_gain_start(p, err)
                           : ea_pick_seed_rows(p->rows, &p->device, goals, p->options.seeding,
                                               p->seed_rows, err));
    ea_index index = p->rows->index.device;
    size_t seeds = (size_t)p->device.runs * p->device.size;
    if (p->rows->table->share || p->rows->index.lean)
        EA_TRY(ea_index_fetch_seeds(&p->rows->index, p->seed_rows, seeds, &index, err));
    EA_TRY(ea_buffer_upload(dev, &p->d_seed_rows, p->seed_rows, seeds * sizeof *p->seed_rows,
                            "a population", err));
    ea_start_job job = {index,
                        p->device,
                        p->d_seed_rows.at,
                        given_set,
                        (uint32_t)ea_min(p->options.expressed, p->options.max_conditions),
                        ea_odds_of(p->options.value_probability)};
    EA_TRY(ea_start_rules(dev, &job, err));
    p->starts++;
    p->generation = 0;
    p->strata.version = 0;
    p->next_evaluation = EA_EVALUATION;
    p->started = true;
    return EA_OK;
}

ea_status ea_rule_population_breed(ea_rule_population *p, const ea_breed_options *options,
                                   ea_error *err)
{
    EA_TRY(ea_poll_interrupt(err));
    if (!p->evaluated)
        return ea_fail(err, EA_INVALID, "breed: evaluate the last children first");
    uint32_t learnable = p->device.class_count - (p->device.default_class != EA_NO_CLASS);
    ea_breed_job job = {.index = p->rows->index.device,
                        .population = p->device,
                        .children = p->spare,
                        .generation = p->generation + 1,
                        .tournament = options->tournament,
                        .crossover = ea_odds_of(options->crossover),
                        .mutation = ea_odds_of(options->mutation),
                        .class_change =
                            ea_odds_of(learnable > 1 && !p->device.goals ? CLASS_CHANGE : 0),
                        .generalize = ea_odds_of(options->generalize),
                        .specialize = ea_odds_of(options->specialize),
                        .value_odds = ea_odds_of(p->options.value_probability)};
    EA_TRY(ea_breed_rules(p->rows->dev, &job, err));
    p->spare = p->device.rules;
    p->device.rules = job.children;
    p->generation++;
    p->next_evaluation = EA_GENERATION;
    p->evaluated = false;
    return EA_OK;
}

static ea_status count(ea_rule_population *p, ea_window window, ea_error *err)
{
    ea_count_job job = {.rules = p->device.rules,
                        .window = window,
                        .runs = p->device.runs,
                        .slots = ea_slots(&p->device),
                        .sums = p->device.sums};
    ea_status status = ea_rows_count(p->rows, &job, false, err);
    ea_error ignored;
    if (status != EA_OK) /* half-done sums would spoil the next count */
        ea_device_clear(p->rows->dev, job.sums, (size_t)job.runs * job.slots * sizeof *job.sums,
                        &ignored);
    return status;
}

ea_status ea_rule_population_evaluate(ea_rule_population *p, size_t stratum, ea_occasion occasion,
                                      bool fitness_given, ea_error *err)
{
    bool selects = occasion >= EA_EVALUATION;
    ea_survive_job job = {.population = p->device,
                          .mdl = p->options.mdl,
                          .attribute_count = p->rows->index.host.attribute_count,
                          .generation = p->generation,
                          .occasion = selects ? p->next_evaluation : occasion,
                          .fitness_given = fitness_given || p->options.gain};
    ea_strata_plan runs = {.subsets_a_split = p->device.runs_a_list,
                           .first_run = p->device.first_run,
                           .seed = p->device.seed,
                           .unweighted = p->options.gain};
    EA_TRY(check_lists(p, err));
    if (ea_rows_strata(p->rows) > p->device.archive)
        return ea_fail(err, EA_INVALID, "the lists have gained rows: restart the population");
    EA_TRY(ea_rows_window(p->rows, &p->strata, runs, stratum, &job.window, err));
    EA_TRY((p->options.gain ? ea_gain_score : count)(p, job.window, err));
    EA_TRY(ea_survive_rules(p->rows->dev, &job, err));
    if (selects) {
        p->next_evaluation = EA_EVALUATION;
        p->evaluated = true;
    }
    return EA_OK;
}
