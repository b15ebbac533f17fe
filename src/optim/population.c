#include "optim/population.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cluster/cluster.h"
#include "optim/backend.h"

static ea_breeding breeding_of(const ea_population_options *o, uint32_t gene_count)
{
    /* With two mutations in a segment on average, the segment's own draw is little of the work. */
    double segment = o->mutation > 0 ? fmin(fmax(ceil(2 / o->mutation), 4), gene_count) : 0;
    return (ea_breeding){
        .tournament = o->tournament,
        .elitism = o->elitism,
        .crossover = (uint32_t)lround(o->crossover * 65536),
        .segment = (uint32_t)segment,
        .segments = o->mutation > 0 ? (uint32_t)ceil(gene_count / segment) : 0,
        .gap_scale = (float)(1 / log1p(-fmax(o->mutation, 1e-30))),
        .sigma = (float)o->sigma,
        .sigma_decay = o->finest_sigma < o->sigma ? (float)log(o->finest_sigma / o->sigma) : 0};
}

/* Points the population into `base`, and returns how many bytes that must have. What starts as
 * zero comes first, up to *cleared. */
static size_t lay_out(ea_population *p, void *base, size_t *cleared)
{
    ea_pop *v = &p->pop;
    bool evolves = p->options.algorithm != EA_NO_ALGORITHM, pso = p->options.algorithm == EA_PSO;
    size_t real = ea_real_bytes(p->fp64), row = v->stride * real, total = ea_population_total(p),
           bytes = 0;
    size_t slots = 2 * (size_t)v->islands * ea_max(p->evolving.parts, 1);
    v->barrier = ea_place_in(base, &bytes, 1, sizeof *v->barrier);
    v->record_keys = ea_place_in(base, &bytes, v->islands, sizeof *v->record_keys);
    v->record_genes = ea_place_in(base, &bytes, v->islands, row);
    v->fitness = ea_place_in(base, &bytes, total, real);
    p->memory = ea_place_in(base, &bytes, pso ? 2 * total : 0, sizeof *p->memory);
    p->velocity = ea_place_in(base, &bytes, pso ? total : 0, row);
    v->spare_genes = ea_place_in(base, &bytes, evolves ? total : 0, row);
    *cleared = bytes;
    v->spare_fitness = ea_place_in(base, &bytes, evolves && !pso ? total : 0, real);
    v->genes = ea_place_in(base, &bytes, total, row);
    v->lower = ea_place_in(base, &bytes, 1, row);
    v->upper = ea_place_in(base, &bytes, 1, row);
    v->slots = ea_place_in(base, &bytes, slots, sizeof *v->slots);
    return bytes;
}

static ea_status allocate(ea_population *p, const ea_problem *problem, ea_error *err)
{
    size_t cleared;
    ea_pop *v = &p->pop;
    EA_TRY(ea_buffer_reserve(p->dev, &p->arrays, lay_out(p, NULL, &cleared), "a population", err));
    lay_out(p, p->arrays.at, &cleared);
    EA_TRY(ea_device_clear(p->dev, p->arrays.at, cleared, err));
    EA_TRY(ea_write_reals(p->dev, (void *)v->lower, problem->lower, v->gene_count, v->stride,
                          p->fp64, err));
    return ea_write_reals(p->dev, (void *)v->upper, problem->upper, v->gene_count, v->stride,
                          p->fp64, err);
}

static bool has_same_bounds(const ea_problem *problem)
{
    for (uint32_t j = 1; j < problem->gene_count; j++)
        if (problem->lower[j] != problem->lower[0] || problem->upper[j] != problem->upper[0])
            return false;
    return true;
}

static ea_status start(ea_population *p, const ea_problem *problem, ea_error *err)
{
    EA_TRY(p->backend->prepare(p, problem, err));
    EA_TRY(ea_program_upload(p->dev, &problem->program, &p->captured, &p->pop.inputs, err));
    if (p->options.rowless)
        return EA_OK;
    EA_TRY(allocate(p, problem, err));
    return p->backend->run_op(p, EA_INITIALISE, &p->pop, ea_population_total(p), err);
}

ea_status ea_population_new(ea_device *dev, const ea_problem *problem,
                            const ea_population_options *options, ea_population **out,
                            ea_error *err)
{
    if ((uint64_t)options->islands * options->size > EA_MAX_INDIVIDUALS)
        return ea_fail(err, EA_INVALID,
                       "%u islands of %u are more than the limit of %d individuals",
                       options->islands, options->size, EA_MAX_INDIVIDUALS);
    size_t first = options->spread ? ea_share_start(options->islands, ea_cluster.rank) : 0;
    size_t end =
        options->spread ? ea_share_start(options->islands, ea_cluster.rank + 1) : options->islands;
    if (first == end)
        return ea_fail(err, EA_INVALID, "there are fewer islands than ranks");
    ea_population *p = malloc(sizeof *p);
    if (!p)
        return ea_no_memory(err, "a population");
    *p = (ea_population){.references = 1,
                         .dev = ea_device_retain(dev),
                         .backend = dev->cuda ? &ea_optim_cuda : &ea_optim_cpu,
                         .options = *options,
                         .work = problem->program.work,
                         .fp64 = problem->program.fp64,
                         .checks = problem->program.checks,
                         .same_bounds = has_same_bounds(problem),
                         .pop = {.inputs = {.keys = ea_keys_of(options->seed)},
                                 .islands = (uint32_t)(end - first),
                                 .first_island = (uint32_t)first,
                                 .all_islands = options->islands,
                                 .size = options->size,
                                 .gene_count = problem->gene_count,
                                 .stride = (uint32_t)ea_round_up(problem->gene_count, 4),
                                 .ties = options->algorithm == EA_DE,
                                 .sign = problem->maximize ? -1.0f : 1.0f},
                         .breeding = breeding_of(options, problem->gene_count),
                         .recorded = true,
                         .unpacked = true};
    EA_TRY_OR(start(p, problem, err), ea_population_free(p));
    *out = p;
    return EA_OK;
}

void ea_population_free(ea_population *p)
{
    if (!p || --p->references)
        return;
    ea_buffer_free(p->dev, &p->arrays);
    ea_buffer_free(p->dev, &p->captured);
    ea_buffer_free(p->dev, &p->mail);
    ea_buffer_free(p->dev, &p->order);
    ea_device_free(p->dev);
    free(p);
}

ea_pso_job ea_pso_job_of(const ea_population *p, uint32_t generations)
{
    const ea_population_options *o = &p->options;
    return (ea_pso_job){.pop = p->pop,
                        .velocity = p->velocity,
                        .memory = p->memory,
                        .factors = {o->inertia, o->cognitive, o->social},
                        .fp32_factors = {(float)o->inertia, (float)o->cognitive, (float)o->social},
                        .ring = o->ring,
                        .generations = generations};
}

static ea_status unpack(ea_population *p, ea_pop_op op, ea_error *err)
{
    ea_pso_job job = ea_pso_job_of(p, 0);
    EA_TRY(p->backend->run_op(p, op, &job, p->pop.size, err));
    p->unpacked = true;
    return EA_OK;
}

ea_status ea_population_update_records(ea_population *p, ea_error *err)
{
    if (p->recorded || (p->options.told && p->options.algorithm == EA_DE))
        return EA_OK;
    if (p->options.algorithm == EA_PSO)
        EA_TRY(unpack(p, EA_UPDATE_MEMORY, err));
    EA_TRY(p->backend->run_op(p, EA_UPDATE_RECORD, &p->pop, p->pop.islands, err));
    p->recorded = true;
    return EA_OK;
}

ea_status ea_population_open(ea_population *p, ea_error *err)
{
    EA_TRY(ea_population_update_records(p, err));
    return p->unpacked ? EA_OK : unpack(p, EA_UNPACK, err);
}

void ea_population_count_rounds(ea_population *p, int64_t rounds)
{
    p->pop.round += (uint32_t)rounds;
    p->evaluations += (double)rounds * p->pop.all_islands * p->pop.size;
}

ea_status ea_population_evaluate(ea_population *p, ea_error *err)
{
    if (!p->unpacked)
        EA_TRY(unpack(p, EA_UNPACK, err));
    EA_TRY(p->backend->evaluate(p, err));
    ea_population_count_rounds(p, 1);
    p->evaluated = true;
    p->recorded = false;
    return EA_OK;
}
