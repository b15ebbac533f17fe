/* Scores a population's rules by their gain, and reads the fittest back. */
#include <stdlib.h>

#include "base/memory.h"
#include "rules/population.h"
#include "rules/rule_set.h"

static size_t sum_bytes(const ea_runs *runs)
{
    return ea_gain_sums_at(ea_slots(runs), runs->runs, 0) * sizeof(uint64_t);
}

static ea_status check_gradients(const ea_rows *rows, ea_error *err)
{
    if (rows->gradient_version != rows->version)
        return ea_fail(err, EA_INVALID,
                       "gain: the rows need gradients, after every change to them");
    return EA_OK;
}

ea_status ea_gain_start(ea_rule_population *p, ea_error *err)
{
    ea_device *dev = p->rows->dev;
    const ea_runs *runs = &p->device;
    EA_TRY(check_gradients(p->rows, err));
    EA_TRY(ea_buffer_reserve(dev, &p->d_gain_sums, sum_bytes(runs), "a population", err));
    p->gradient_count = p->rows->gradient_count;
    for (uint32_t run = 0; run < runs->runs; run++) {
        const ea_list *list = &p->rows->lists[run / runs->runs_a_list];
        ea_rng rng = ea_run_rng(runs, run, 0, 0, EA_FOR_SEED_ROW);
        ea_shuffle order = ea_shuffle_of(EA_GRADIENT_SEEDS, ea_rng_seed(&rng));
        for (uint32_t i = 0; i < runs->size; i++)
            p->seed_rows[(size_t)run * runs->size + i] =
                list->gradients.gradient_planes
                    ? (ea_seed_row){list->seed_rows[ea_shuffled(order, i % EA_GRADIENT_SEEDS)], 0}
                    : (ea_seed_row){EA_NO_ROW, EA_NO_CLASS};
    }
    return ea_device_clear(dev, p->d_gain_sums.at, sum_bytes(runs), err);
}

ea_status ea_gain_score(ea_rule_population *p, ea_window window, ea_error *err)
{
    ea_rows *rows = p->rows;
    EA_TRY(check_gradients(rows, err));
    if (p->gradient_count != rows->gradient_count)
        return ea_fail(err, EA_INVALID, "the gradients have changed: restart the population");
    ea_count_job count = {.rules = p->device.rules,
                          .window = window,
                          .runs = p->device.runs,
                          .slots = ea_slots(&p->device),
                          .sums = p->d_gain_sums.at,
                          .gradients = rows->d_gradients.at,
                          .runs_a_list = p->device.runs_a_list};
    ea_error ignored;
    EA_TRY_OR(ea_rows_count(rows, &count, false, err), /* half-done sums would spoil the next */
              ea_device_clear(rows->dev, count.sums, sum_bytes(&p->device), &ignored));
    ea_gain_job job = {rows->index.device, p->device,      window,
                       count.gradients,    p->d_trends.at, count.sums};
    return ea_score_gains(rows->dev, &job, err);
}

/* This is a copy of all slots on the host. */
typedef struct {
    const ea_rule_population *p;
    ea_rule_set rules;
    double *fitness;
} reading;

/* Rules are alike if they test the same attributes, or if their sums show that they split the rows
 * in the same way. */
static bool are_alike(ea_rule a, ea_rule b)
{
    if (a.head->matched == b.head->matched && a.head->correct == b.head->correct)
        return true;
    bool same = a.head->conditions == b.head->conditions;
    for (uint32_t i = 0; same && i < a.head->conditions; i++)
        same = a.conditions[i].attribute == b.conditions[i].attribute;
    return same;
}

static ea_gain describe(const reading *r, uint32_t list, ea_rule rule, double fitness)
{
    const ea_rows *rows = r->p->rows;
    const ea_gradients *units = &rows->lists[list].gradients;
    double copies = rows->options.index.copies;
    uint32_t demands = r->p->trends ? ea_rule_demands(&rows->index.host, r->p->trends, rule) : 0;
    return (ea_gain){.gain = -fitness,
                     .rows = rule.head->matched / copies,
                     .gradient = (int32_t)rule.head->correct * units->gradient_unit / copies,
                     .curvature = rule.head->positives * units->curvature_unit / copies,
                     .tests = rule.head->length,
                     .sign = (demands == EA_MUST_RAISE) - (demands == EA_MUST_LOWER)};
}

/* Takes the list's fittest rule, if one gains anything, and strikes out all that are like it. */
static ea_status take_fittest(const reading *r, uint32_t list, ea_plain_rule *rule, ea_gain *gain,
                              ea_error *err)
{
    const ea_runs *runs = &r->p->device;
    size_t first = ea_first_slot(runs, list * runs->runs_a_list), best = first;
    size_t end = ea_first_slot(runs, (list + 1) * runs->runs_a_list);
    for (size_t slot = first; slot < end; slot++)
        best = r->fitness[slot] < r->fitness[best] ? slot : best;
    *gain = (ea_gain){0};
    if (!(r->fitness[best] < 0))
        return EA_OK;
    ea_rule taken = ea_rule_at(&r->rules, best);
    *gain = describe(r, list, taken, r->fitness[best]);
    for (size_t slot = first; slot < end; slot++)
        if (r->fitness[slot] < 0 && are_alike(ea_rule_at(&r->rules, slot), taken))
            r->fitness[slot] = 0;
    return ea_rule_decode(&r->p->rows->index, taken, rule, err);
}

ea_status ea_rule_population_fittest(ea_rule_population *p, size_t count, ea_plain_rule *rules,
                                     ea_gain *gains, ea_error *err)
{
    if (!p->options.gain)
        return ea_fail(err, EA_INVALID, "this needs a population with the option gain");
    EA_TRY(ea_rule_population_evaluate(p, EA_ALL_ROWS, EA_FIND_BEST, false, err));
    ea_device *dev = p->rows->dev;
    size_t slots = ea_first_slot(&p->device, p->device.runs);
    reading r = {p, p->device.rules, ea_alloc(slots, sizeof *r.fitness)};
    void *memory = NULL;
    ea_status status = r.fitness ? ea_device_read(dev, r.fitness, p->device.fitness,
                                                  slots * sizeof *r.fitness, err)
                                 : ea_no_memory(err, "rules");
    if (status == EA_OK && dev->cuda)
        status = ea_download_rules(dev, &p->device.rules, 0, slots, &r.rules, &memory, err);
    for (size_t i = 0; status == EA_OK && i < count * p->rows->list_count; i++)
        status = take_fittest(&r, (uint32_t)(i / count), &rules[i], &gains[i], err);
    free(memory);
    free(r.fitness);
    return status;
}
