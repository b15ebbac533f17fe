/* Runs the GA's steps on either kind of device. The CPU shares a step among its threads, in tasks
 * that are numbered run by run. */
#include "base/memory.h"
#include "device/cuda.h"
#include "rule_breed.h"
#include "rules/cpu.h"
#include "rules/population.h"

enum { WARP = 32, SLOTS_IN_BLOCK = 4, MAX_SURVIVAL_THREADS = 512 };

#define FILE_NAME "evolve_rules.cu"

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

static void score_run(const void *context, size_t run)
{
    const plan *p = context;
    p->loops->score_gains(p->job, (uint32_t)run);
}

static ea_status share_out(const ea_device *dev, const void *job, size_t runs, size_t items,
                           ea_task *task)
{
    plan p = {ea_rule_loops_of(dev), job, items, ea_ceil_div(items, EA_BREED_BATCH)};
    ea_parallel(dev->threads, runs * p.parts, task, &p);
    return EA_OK;
}

static ea_grid warp_per_slot(size_t slots)
{
    return (ea_grid){.blocks = ea_ceil_div(slots, SLOTS_IN_BLOCK),
                     .threads = SLOTS_IN_BLOCK * WARP};
}

static ea_grid block_per_run(const ea_runs *population)
{
    size_t threads = ea_min(ea_round_up(ea_slots(population), WARP), MAX_SURVIVAL_THREADS);
    return (ea_grid){.blocks = population->runs, .threads = (unsigned)threads};
}

ea_status ea_start_rules(const ea_device *dev, const ea_start_job *job, ea_error *err)
{
    size_t runs = job->population.runs, slots = ea_slots(&job->population);
    if (!dev->cuda)
        return share_out(dev, job, runs, slots, start_part);
    return ea_cuda_launch(dev->cuda, FILE_NAME, "start_rules", warp_per_slot(runs * slots), job,
                          err);
}

ea_status ea_breed_rules(const ea_device *dev, const ea_breed_job *job, ea_error *err)
{
    size_t runs = job->population.runs, slots = ea_slots(&job->population);
    if (!dev->cuda)
        return share_out(dev, job, runs, ea_pair_count(&job->population), breed_part);
    return ea_cuda_launch(dev->cuda, FILE_NAME, "breed_rules", warp_per_slot(runs * slots), job,
                          err);
}

ea_status ea_survive_rules(const ea_device *dev, const ea_survive_job *job, ea_error *err)
{
    if (!dev->cuda)
        return share_out(dev, job, job->population.runs, 1, survive_run);
    return ea_cuda_launch(dev->cuda, FILE_NAME, "survive_rules", block_per_run(&job->population),
                          job, err);
}

ea_status ea_score_gains(const ea_device *dev, const ea_gain_job *job, ea_error *err)
{
    if (!dev->cuda)
        return share_out(dev, job, job->population.runs, 1, score_run);
    return ea_cuda_launch(dev->cuda, "count_gains.cu", "score_gains",
                          block_per_run(&job->population), job, err);
}

ea_status ea_gather_rules_cuda(ea_cuda *cuda, const ea_breed_job *job, ea_error *err)
{
    return ea_cuda_launch(cuda, FILE_NAME, "gather_rules", warp_per_slot(job->population.runs), job,
                          err);
}
