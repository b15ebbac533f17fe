/* Runs generations in bounded launches, and migrations between or within them. */
#include <math.h>
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "compute/sort.h"
#include "optim/backend.h"

enum { MAX_LAUNCH_GENERATIONS = 1 << 14 };

#define MAX_GENERATION 4e9 /* random draws count generations in 32 bits */

/* Finds how many generations take about a twentieth of a second, after which we look for Ctrl-C. */
static ea_status launch_generations(const ea_population *p, uint32_t *most, ea_error *err)
{
    double each = p->work.cost + 30.0 * p->pop.gene_count + 100,
           total = (double)ea_population_total(p), generations = 3e8 / (each * total);
    if (p->dev->cuda) {
        const ea_card *card;
        EA_TRY(ea_cuda_card(p->dev->cuda, &card, err));
        generations = 5e11 / (each * fmax(total, 4096)) / ea_card_slowness(card, p->fp64);
    }
    *most = (uint32_t)fmin(fmax(generations, 1), MAX_LAUNCH_GENERATIONS);
    return EA_OK;
}

static ea_status need_fitness(ea_population *p, ea_error *err)
{
    if (!p->evaluated)
        EA_TRY(ea_population_evaluate(p, err));
    return ea_population_update_records(p, err);
}

/* The torus is as near to square as the number of islands allows. */
static uint32_t torus_columns(uint32_t islands)
{
    uint32_t rows = (uint32_t)sqrt(islands);
    while (islands % rows)
        rows--;
    return islands / rows;
}

static ea_status prepare_mail(ea_population *p, ea_migration *m, ea_error *err)
{
    const ea_pop *v = &p->pop;
    if (m->count > v->size)
        return ea_fail(err, EA_INVALID, "%u migrants are more than the %u individuals of an island",
                       m->count, v->size);
    if (v->all_islands == 1)
        m->count = 0;
    size_t places = 2 * (size_t)v->all_islands * m->count, real = ea_real_bytes(p->fp64), bytes = 0;
    ea_place(&bytes, places, v->stride * real);
    size_t fitness_at = ea_place(&bytes, places, real);
    EA_TRY(ea_buffer_reserve(p->dev, &p->mail, bytes, "migrants", err));
    EA_TRY(ea_buffer_reserve(p->dev, &p->order, m->count ? ea_sort_bytes(v->islands, v->size) : 0,
                             "sorting islands", err));
    m->mail_genes = p->mail.at;
    m->mail_fitness = ea_buffer_at(p->mail, fitness_at);
    m->order = p->order.at;
    m->columns = torus_columns(v->all_islands);
    m->asynchronous &= !p->options.spread;
    m->every = m->count ? m->every : 0;
    return EA_OK;
}

static ea_ga_job job_of(const ea_population *p, ea_migration m, uint32_t generations)
{
    m.number = p->migrations;
    return (ea_ga_job){p->pop, p->breeding, m, generations, p->evolving.parts};
}

static ea_status post(ea_population *p, const ea_ga_job *job, ea_error *err)
{
    const ea_pop *v = &p->pop;
    ea_matrix fitness = {
        .at = v->fitness, .columns = 1, .pitch = 1, .element = p->fp64 ? EA_OF_FP64 : EA_OF_FP32};
    ea_sort_job sorting = {.keys = fitness,
                           .order = p->order.at,
                           .segments = v->islands,
                           .size = v->size,
                           .keep = v->size,
                           .sign = v->sign};
    EA_TRY(ea_sort(p->dev, &sorting, err));
    return p->backend->run_op(p, EA_SEND, job, v->islands, err);
}

/* Completes the migrants' genes or fitness with the mailboxes of the other ranks. */
static ea_status deliver(ea_population *p, const ea_migration *m, void *d_mail, size_t place_bytes,
                         ea_error *err)
{
    const ea_pop *v = &p->pop;
    size_t box_bytes = m->count * place_bytes, own = v->first_island * box_bytes,
           all = v->all_islands * box_bytes;
    char *d_boxes = (char *)d_mail + m->number % 2 * all, *boxes = ea_alloc(all, 1);
    if (!boxes)
        return ea_no_memory_final(err, "migrants");
    ea_status status =
        ea_device_read(p->dev, boxes + own, d_boxes + own, v->islands * box_bytes, err);
    if (status == EA_OK)
        status = ea_cluster_complete(boxes, v->islands * box_bytes, err);
    if (status == EA_OK)
        status = ea_device_write(p->dev, d_boxes, boxes, all, err);
    free(boxes);
    return status;
}

static ea_status exchange(ea_population *p, ea_migration m, ea_error *err)
{
    ea_ga_job job = job_of(p, m, 0);
    EA_TRY(post(p, &job, err));
    if (p->options.spread) {
        size_t real = ea_real_bytes(p->fp64);
        EA_TRY(deliver(p, &job.migration, m.mail_genes, p->pop.stride * real, err));
        EA_TRY(deliver(p, &job.migration, m.mail_fitness, real, err));
    }
    EA_TRY(p->backend->run_op(p, EA_RECEIVE, &job, p->pop.islands, err));
    p->migrations++;
    return EA_OK;
}

ea_status ea_population_migrate(ea_population *p, ea_migration migration, ea_error *err)
{
    if (p->options.algorithm != EA_GA)
        return ea_fail(err, EA_INVALID, "only islands migrate");
    EA_TRY(prepare_mail(p, &migration, err));
    EA_TRY(need_fitness(p, err));
    return migration.count ? exchange(p, migration, err) : EA_OK;
}

static void count_generations(ea_population *p, uint32_t generations)
{
    p->pop.generation += generations;
    ea_population_count_rounds(p, generations);
}

static ea_status run_pso(ea_population *p, uint32_t generations, ea_error *err)
{
    ea_pso_job job = ea_pso_job_of(p, generations);
    EA_TRY(p->backend->run_pso(p, &job, err));
    p->unpacked = false;
    count_generations(p, generations);
    return EA_OK;
}

/* No individual gets worse, so the record can wait until it is asked for. Ties replace it, or which
 * of them it holds would depend on when that was. */
static ea_status run_de(ea_population *p, uint32_t generations, ea_error *err)
{
    const ea_population_options *o = &p->options;
    ea_de_job job = {p->pop, (float)o->least_weight, (float)(o->greatest_weight - o->least_weight),
                     ea_odds_of(o->crossover), generations};
    EA_TRY(p->backend->run_de(p, &job, err));
    if (generations % 2)
        ea_swap_copies(&p->pop);
    p->recorded = false;
    count_generations(p, generations);
    return EA_OK;
}

static ea_status run_ga(ea_population *p, uint32_t generations, ea_migration m, ea_error *err)
{
    ea_pop *v = &p->pop;
    ea_ga_job job = job_of(p, m, generations);
    if (m.every && m.asynchronous) /* so that no island finds an empty box */
        EA_TRY(post(p, &job, err));
    EA_TRY(p->backend->run_ga(p, &job, err));
    if (generations % 2 && !p->resident)
        ea_swap_copies(v);
    if (m.every)
        p->migrations += (v->generation + generations) / m.every - v->generation / m.every;
    count_generations(p, generations);
    return EA_OK;
}

/* Runs up to `generations`: a kernel that cannot migrate by itself stops at the next migration. */
static ea_status launch(ea_population *p, uint32_t generations, ea_migration m, ea_error *err)
{
    if (p->options.algorithm == EA_PSO)
        return run_pso(p, generations, err);
    if (p->options.algorithm == EA_DE)
        return run_de(p, generations, err);
    if (!m.every ||
        (p->resident && !p->options.spread && (m.asynchronous || p->pop.islands <= p->capacity)))
        return run_ga(p, generations, m, err);
    uint32_t until = m.every - p->pop.generation % m.every;
    EA_TRY(run_ga(p, (uint32_t)ea_min(generations, until), (ea_migration){0}, err));
    return generations >= until ? exchange(p, m, err) : EA_OK;
}

ea_status ea_population_run(ea_population *p, uint64_t generations, ea_migration migration,
                            ea_error *err)
{
    if (p->options.algorithm == EA_NO_ALGORITHM)
        return ea_fail(err, EA_INVALID, "a plain population has no algorithm to run");
    if ((double)generations + p->pop.generation > MAX_GENERATION)
        return ea_fail(err, EA_INVALID, "a population can run at most %.0f generations",
                       MAX_GENERATION);
    if (migration.every)
        EA_TRY(prepare_mail(p, &migration, err));
    EA_TRY(need_fitness(p, err));
    uint32_t end = p->pop.generation + (uint32_t)generations, most;
    EA_TRY(launch_generations(p, &most, err));
    for (uint32_t waited_at = p->pop.generation; p->pop.generation < end;) {
        if (p->pop.generation - waited_at >= most) {
            ea_fault fault = {0};
            EA_TRY(p->checks ? ea_read_fault(p->dev, &p->pop.inputs, false, &fault, err)
                             : ea_device_wait(p->dev, err));
            if (fault.happened)
                break;
            waited_at = p->pop.generation;
        }
        EA_TRY(ea_poll_interrupt(err));
        EA_TRY(launch(p, (uint32_t)ea_min(end - p->pop.generation, most), migration, err));
    }
    return EA_OK;
}
