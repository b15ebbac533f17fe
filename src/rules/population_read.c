/* Reads a population's rules back to the host. */
#include <stdlib.h>

#include "base/memory.h"
#include "rules/population.h"
#include "rules/rule_set.h"

ea_status ea_download_rules(ea_device *dev, const ea_rule_set *from, size_t first, size_t count,
                            ea_rule_set *host, void **memory, ea_error *err)
{
    ea_rule source = ea_rule_at(from, first);
    *host = *from;
    *memory = ea_alloc(ea_rule_set_place(host, count, NULL), 1);
    if (!*memory)
        return ea_no_memory(err, "rules");
    ea_rule_set_place(host, count, *memory);
    EA_TRY(ea_device_read(dev, host->first.head, source.head, count * sizeof *source.head, err));
    EA_TRY(ea_device_read(dev, host->first.conditions, source.conditions,
                          count * host->condition_room * sizeof *source.conditions, err));
    return ea_device_read(dev, host->first.wide_bits, source.wide_bits,
                          count * host->wide_words * sizeof *source.wide_bits, err);
}

ea_status ea_rule_population_read(ea_rule_population *p, size_t slot, ea_plain_rule *rule,
                                  ea_rule_head *head, ea_error *err)
{
    ea_rule_set host;
    void *memory;
    ea_status status =
        ea_download_rules(p->rows->dev, &p->device.rules, slot, 1, &host, &memory, err);
    if (status == EA_OK) {
        *head = *host.first.head;
        status = ea_rule_decode(&p->rows->index, host.first, rule, err);
    }
    free(memory);
    return status;
}

/* A card first puts each run's best rule side by side, in slots that are idle until breeding. */
static ea_status gather(ea_rule_population *p, ea_rule_set *host, void **memory, ea_error *err)
{
    ea_breed_job job = {
        .index = p->rows->index.device, .population = p->device, .children = p->spare};
    EA_TRY(ea_gather_rules_cuda(p->rows->dev->cuda, &job, err));
    return ea_download_rules(p->rows->dev, &p->spare, 0, p->device.runs, host, memory, err);
}

static uint32_t winning_run(const ea_runs *runs, const ea_run *all, uint32_t list)
{
    uint32_t first = list * runs->runs_a_list, winner = first;
    for (uint32_t run = first; run < first + runs->runs_a_list; run++)
        winner = all[run].best_error < all[winner].best_error ? run : winner;
    return winner;
}

ea_status ea_rule_population_best(ea_rule_population *p, ea_plain_rule *rules, ea_rule_head *heads,
                                  ea_run *best_states, ea_error *err)
{
    ea_device *dev = p->rows->dev;
    ea_rule_set host = p->device.rules;
    void *memory = NULL;
    ea_run *all = ea_alloc(p->device.runs, sizeof *all);
    ea_status status = !all        ? ea_no_memory(err, "rules")
                       : dev->cuda ? gather(p, &host, &memory, err)
                                   : EA_OK;
    if (status == EA_OK)
        status = ea_device_read(dev, all, p->device.best_states, p->device.runs * sizeof *all, err);
    for (uint32_t l = 0; status == EA_OK && l < p->device.runs / p->device.runs_a_list; l++) {
        uint32_t run = winning_run(&p->device, all, l);
        ea_rule rule = ea_rule_at(
            &host, dev->cuda ? run : ea_first_slot(&p->device, run) + all[run].best_slot);
        heads[l] = *rule.head;
        best_states[l] = all[run];
        status = ea_rule_decode(&p->rows->index, rule, &rules[l], err);
    }
    free(all);
    free(memory);
    return status;
}
