/* Shares the GA's work among threads, in tasks that are numbered run by run. */
#include "base/memory.h"
#include "rule_breed.h"
#include "rules/cpu.h"
#include "rules/population.h"

typedef struct {
    const ea_rule_loops *loops;
    const void *job;
    size_t items, parts; /* of a run */
} plan;

static uint32_t part_start(const plan *p, size_t part)
{
    return (uint32_t)(p->items * part / p->parts);
}

static void start_part(const void *context, size_t number)
{
    const plan *p = context;
    size_t part = number % p->parts;
    p->loops->start(p->job, (uint32_t)(number / p->parts), part_start(p, part),
                    part_start(p, part + 1));
}

static void breed_part(const void *context, size_t number)
{
    const plan *p = context;
    size_t part = number % p->parts;
    p->loops->breed(p->job, (uint32_t)(number / p->parts), part_start(p, part),
                    part_start(p, part + 1));
}

static void survive_run(const void *context, size_t run)
{
    const plan *p = context;
    p->loops->survive(p->job, (uint32_t)run);
}

static void share_out(const ea_device *dev, const void *job, size_t runs, size_t items,
                      ea_task *task)
{
    plan p = {ea_rule_loops_of(dev), job, items, ea_ceil_div(items, EA_BREED_BATCH)};
    ea_parallel(dev->threads, runs * p.parts, task, &p);
}

void ea_start_rules_cpu(const ea_device *dev, const ea_start_job *job)
{
    share_out(dev, job, job->population.runs, ea_slots(&job->population), start_part);
}

void ea_breed_rules_cpu(const ea_device *dev, const ea_breed_job *job)
{
    share_out(dev, job, job->population.runs, ea_pair_count(&job->population), breed_part);
}

void ea_survive_rules_cpu(const ea_device *dev, const ea_survive_job *job)
{
    share_out(dev, job, job->population.runs, 1, survive_run);
}
