/* Runs generations of CMA-ES, on either kind of device. */
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "optim/cmaes.h"
#include "optim/loops.h"

enum {
    CARD_THREADS = 128,
    WIDE_GENES = 64, /* with this many variables, a smaller block would leave work waiting */
    CARD_TEAM = 16,
    LANES = 8 /* the most individuals in a vector */
};

static const ea_optim_loops *loops_of(const ea_cmaes *c)
{
    return EA_FOR_SIMD(c->dev->simd, &ea_fp64_loops);
}

/* The shape depends on neither the number of runs nor their sizes, so no result does. */
ea_grid ea_cmaes_grid(const ea_cmaes *c)
{
    return (ea_grid){.blocks = c->job.count,
                     .threads = c->job.gene_count >= WIDE_GENES ? EA_CMA_MAX_BLOCK : CARD_THREADS};
}

static ea_status prepare_card(ea_cmaes *c, const ea_problem *problem, bool uniform, ea_error *err)
{
    char settings[256];
    c->launch.grid = ea_cmaes_grid(c);
    bool shared = uniform || c->work.parallelism >= CARD_TEAM;
    if (problem->program.serial)
        return ea_fail(err, EA_INVALID, "this objective runs only on the CPU");
    snprintf(settings, sizeof settings,
             "#define EA_FP64 1\n#define EA_GENES %u\n#define EA_TEAM %d\n#define EA_STAGE 0\n"
             "#define EA_MAX_BLOCK %u\n",
             problem->gene_count, shared ? CARD_TEAM : 1, c->launch.grid.threads);
    ea_source source = {"cmaes.cu", settings, problem->program.source, problem->program.rounding};
    return ea_cuda_kernel(c->dev->cuda, &source, "evolve", &c->launch.kernel, err);
}

ea_status ea_cmaes_prepare(ea_cmaes *c, const ea_problem *problem, bool uniform, ea_error *err)
{
    if (c->dev->cuda)
        return prepare_card(c, problem, uniform, err);
    ea_shape shape = {1, problem->gene_count, sizeof(double), uniform ? (ea_work){0} : c->work};
    c->threads = problem->program.serial ? 1 : c->dev->threads;
    c->across = !problem->program.branches && ea_runs_across(shape, &(ea_layout_options){0});
    return ea_cpu_objective_of(c->dev, problem, &c->objective, err);
}

typedef struct {
    const ea_cmaes *c;
    size_t instance;
    uint32_t chunk;
} batch;

static void evaluate_chunk(const void *context, size_t number)
{
    const batch *b = context;
    const ea_cma_job *job = &b->c->job;
    const ea_cma_head *head = &job->heads[b->instance];
    ea_cma cma = ea_cma_of(job, b->instance);
    ea_pop pop = {
        .inputs = job->inputs, .gene_count = job->gene_count, .round = ea_cma_round(head)};
    pop.inputs.problem = (uint32_t)head->problem;
    uint32_t first = (uint32_t)number * b->chunk,
             count = (uint32_t)ea_min(b->chunk, (size_t)head->size - first);
    const void *rows[EA_MAX_CHUNK];
    for (size_t i = 0; i < count; i++)
        rows[i] = cma.points + (first + i) * job->stride;
    b->c->objective(&(ea_batch){rows, cma.fitness + first, count, first, b->c->across, &pop});
}

/* A lone run shares its evaluations among the threads. */
static void run_instance(const void *context, size_t instance)
{
    const ea_cmaes *c = context;
    const ea_cma_head *head = &c->job.heads[instance];
    size_t size = (size_t)head->size;
    int threads =
        c->job.count > 1
            ? 1
            : ea_threads_for(c->threads, head->size * c->work.cost / (c->across ? LANES : 1));
    size_t chunk = ea_round_up(ea_ceil_div(size, (size_t)threads), c->across ? LANES : 1);
    batch b = {c, instance, (uint32_t)ea_min(chunk, EA_MAX_CHUNK)};
    for (uint32_t g = 0; g < c->job.generations && head->stop == EA_RUNNING; g++) {
        loops_of(c)->sample(&c->job, instance);
        ea_parallel(threads, ea_ceil_div(size, b.chunk), evaluate_chunk, &b);
        loops_of(c)->update(&c->job, instance);
    }
}

static ea_status run_on_card(ea_cmaes *c, uint32_t generations, ea_error *err)
{
    const ea_card *card;
    EA_TRY(ea_cuda_card(c->dev->cuda, &card, err));
    uint32_t most = (uint32_t)ceil(generations / ea_card_slowness(card, true));
    for (uint32_t left = generations; left; left -= c->job.generations) {
        c->job.generations = (uint32_t)ea_min(left, most);
        EA_TRY(ea_cuda_run(c->dev->cuda, c->launch.kernel, c->launch.grid, &c->job, err));
    }
    return EA_OK;
}

ea_status ea_cmaes_run(ea_cmaes *c, uint32_t generations, ea_error *err)
{
    c->packed = false;
    if (c->launch.kernel)
        return run_on_card(c, generations, err);
    c->job.generations = generations;
    if (!c->objective)
        return ea_fail(err, EA_INVALID, "these runs have no objective");
    double work =
        (double)c->job.count * c->job.room * generations * (c->work.cost + 100.0 * c->job.stride);
    ea_parallel(ea_threads_for(c->threads, work), c->job.count, run_instance, c);
    return EA_OK;
}
