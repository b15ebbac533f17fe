/* This is the CPU's back end. It cuts the work into chunks, and shares those among threads. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "compute/reals.h"
#include "native.h"
#include "optim/loops.h"

enum { CHUNK_BYTES = 32768, MIN_CHUNK = 16, OP_CHUNK = 16 };

static const ea_optim_loops *loops_for(const ea_device *dev, bool fp64)
{
    return fp64 ? EA_FOR_SIMD(dev->simd, &ea_fp64_loops) : EA_FOR_SIMD(dev->simd, &ea_fp32_loops);
}

static const ea_optim_loops *loops_of(const ea_population *p)
{
    return loops_for(p->dev, p->fp64);
}

/* Once a point has failed, the rest are skipped, as the search is about to end with its error. */
static void call_native(const ea_batch *batch, bool fp64)
{
    const ea_inputs *inputs = &batch->pop->inputs;
    uint32_t genes = batch->pop->gene_count;
    const ea_native_head *native = ea_native_of(inputs, genes);
    for (uint32_t i = 0; i < batch->count; i++) {
        double value = NAN;
        bool failed = !__atomic_load_n(inputs->fault, __ATOMIC_RELAXED) &&
                      native->function(batch->rows[i], native->arrays, &value, 0, 0, 1);
        double *point = failed ? ea_report_point(inputs, genes) : NULL;
        for (uint32_t j = 0; point && j < genes; j++)
            point[j] = ea_get_real(batch->rows[i], j, fp64);
        ea_set_real(batch->fitness, i, value, fp64);
    }
}

static void call_native_fp32(const ea_batch *batch)
{
    call_native(batch, false);
}

static void call_native_fp64(const ea_batch *batch)
{
    call_native(batch, true);
}

ea_status ea_cpu_objective_of(ea_device *dev, const ea_problem *problem, ea_batch_function **out,
                              ea_error *err)
{
    if (problem->native) {
        *out = problem->program.fp64 ? call_native_fp64 : call_native_fp32;
        return EA_OK;
    }
    if (!problem->host && problem->built_in == EA_COMPILED)
        return ea_program_build(dev, &problem->program, "objective.c", (void (**)(void))out, err);
    *out = problem->host ? problem->host
                         : loops_for(dev, problem->program.fp64)->built_in[problem->built_in];
    return EA_OK;
}

bool ea_runs_across(ea_shape shape, const ea_layout_options *options)
{
    if (shape.gene_count > EA_MAX_GENES_ACROSS)
        return false;
    if (options->name)
        return ea_layouts[options->name].gene_major;
    return shape.work.parallelism < 128 || shape.work.cost > 100.0 * (double)shape.gene_count;
}

static ea_cpu_objective objective_of(const ea_population *p)
{
    return (ea_cpu_objective){p->objective, p->across};
}

static double generation_work(const ea_population *p)
{
    return (double)ea_population_total(p) * (p->work.cost + 10.0 * p->pop.gene_count + 100);
}

/* A chunk is small enough to stay cached and to give each thread some. It changes no result. */
static uint32_t chunk_of(const ea_population *p, int threads)
{
    size_t fits = CHUNK_BYTES / (p->pop.stride * ea_real_bytes(p->fp64));
    size_t share = ea_ceil_div(ea_population_total(p), threads > 1 ? 2 * (size_t)threads : 1);
    return (uint32_t)ea_round_up(ea_min(ea_max(ea_min(fits, share), 1), EA_MAX_CHUNK),
                                 p->across || fits > 2 ? MIN_CHUNK : 2);
}

static ea_status prepare(ea_population *p, const ea_problem *problem, ea_error *err)
{
    ea_shape shape = {ea_population_total(p), p->pop.gene_count, ea_real_bytes(p->fp64), p->work};
    EA_TRY(ea_cpu_objective_of(p->dev, problem, &p->objective, err));
    p->threads = problem->host || problem->program.serial ? 1 : p->dev->threads;
    p->across = !problem->program.branches && ea_runs_across(shape, &p->options.layout);
    p->evolving.parts =
        p->options.algorithm == EA_PSO ? (p->pop.size + 1) / 2 : 1; /* a slot a chunk */
    return EA_OK;
}

typedef struct {
    const ea_population *p;
    const void *job;
    size_t items;
    uint32_t chunk;
    ea_pop_op op;
    ea_ranked leader;
} work;

static uint32_t chunk_size(const work *w, size_t number)
{
    return (uint32_t)ea_min(w->chunk, w->items - number * w->chunk);
}

static void share(const work *w, int threads, ea_task *task)
{
    ea_parallel(threads, ea_ceil_div(w->items, w->chunk), task, w);
}

static void op_chunk(const void *context, size_t number)
{
    const work *w = context;
    for (uint32_t i = 0; i < chunk_size(w, number); i++)
        loops_of(w->p)->run_op(w->op, w->job, (uint32_t)(number * w->chunk + i));
}

static ea_status run_op(ea_population *p, ea_pop_op op, const void *job, size_t items,
                        ea_error *err)
{
    (void)err;
    work w = {.p = p, .job = job, .items = items, .chunk = OP_CHUNK, .op = op};
    share(&w, ea_threads_for(p->threads, (double)items * (10.0 * p->pop.stride + 100)), op_chunk);
    return EA_OK;
}

static void evaluate_chunk(const void *context, size_t number)
{
    const work *w = context;
    const ea_pop *v = &w->p->pop;
    size_t first = number * w->chunk, real = ea_real_bytes(w->p->fp64);
    const void *rows[EA_MAX_CHUNK];
    for (uint32_t i = 0; i < chunk_size(w, number); i++)
        rows[i] = (char *)v->genes + (first + i) * v->stride * real;
    w->p->objective(&(ea_batch){rows, (char *)v->fitness + first * real, chunk_size(w, number),
                                ea_everywhere(v, (uint32_t)first), w->p->across, v});
}

static ea_status evaluate(ea_population *p, ea_error *err)
{
    (void)err;
    int threads = ea_threads_for(p->threads, (double)ea_population_total(p) * p->work.cost);
    share(&(work){.p = p, .items = ea_population_total(p), .chunk = chunk_of(p, threads)}, threads,
          evaluate_chunk);
    return EA_OK;
}

static void advance(ea_pop *v)
{
    v->generation++;
    v->round++;
}

typedef struct {
    work pairs;
    size_t first_pair;
} pair_work;

static void breed_chunk(const void *context, size_t number)
{
    const pair_work *b = context;
    const work *w = &b->pairs;
    loops_of(w->p)->breed(w->job, objective_of(w->p), (uint32_t)(b->first_pair + number * w->chunk),
                          chunk_size(w, number));
}

/* Runs all the job's generations for some islands. */
static void breed_islands(const ea_population *p, ea_ga_job job, uint32_t first, uint32_t count,
                          int threads)
{
    const ea_optim_loops *loops = loops_of(p);
    size_t pairs = (p->pop.size + 1) / 2;
    pair_work b = {{.p = p, .job = &job, .items = count * pairs, .chunk = chunk_of(p, threads) / 2},
                   first * pairs};
    for (uint32_t g = 0; g < job.generations; g++) {
        for (uint32_t island = first; island < first + count && job.breeding.elitism; island++)
            loops->find_elite(&job.pop, island);
        share(&b.pairs, threads, breed_chunk);
        ea_swap_copies(&job.pop);
        advance(&job.pop);
        for (uint32_t island = first; island < first + count; island++)
            loops->run_op(EA_UPDATE_RECORD, &job.pop, island);
    }
}

static void breed_group(const void *context, size_t number)
{
    const work *w = context;
    breed_islands(w->p, *(const ea_ga_job *)w->job, (uint32_t)(number * w->chunk),
                  chunk_size(w, number), 1);
}

/* With enough islands, a thread keeps a few in its cache for all generations. Otherwise the threads
 * share each generation. */
static ea_status run_ga(ea_population *p, const ea_ga_job *job, ea_error *err)
{
    (void)err;
    int threads = ea_threads_for(p->threads, generation_work(p) * job->generations);
    uint32_t group = (uint32_t)ea_max(chunk_of(p, threads) / p->pop.size, 1);
    if (p->pop.islands >= group * threads)
        share(&(work){.p = p, .job = job, .items = p->pop.islands, .chunk = group}, threads,
              breed_group);
    else
        breed_islands(p, *job, 0, p->pop.islands, ea_threads_for(p->threads, generation_work(p)));
    return EA_OK;
}

static void pso_chunk(const void *context, size_t number)
{
    const work *w = context;
    w->p->pop.slots[number] =
        loops_of(w->p)->move_particles(w->job, objective_of(w->p), w->leader,
                                       (uint32_t)(number * w->chunk), chunk_size(w, number));
}

static ea_status run_pso(ea_population *p, const void *given, ea_error *err)
{
    (void)err;
    ea_pso_job job = *(const ea_pso_job *)given;
    const ea_pop *v = &job.pop;
    int threads = ea_threads_for(p->threads, generation_work(p));
    work w = {
        .p = p, .job = &job, .items = v->size, .chunk = chunk_of(p, threads), .leader = EA_NOBODY};
    for (uint32_t i = 0; i < v->size; i++)
        w.leader = ea_first(w.leader, ea_best_of(ea_memory_in(&job, v->generation)[i], i));
    for (uint32_t g = 0; g < job.generations; g++, advance(&job.pop)) {
        share(&w, threads, pso_chunk);
        w.leader = EA_NOBODY;
        for (size_t chunk = 0; chunk < ea_ceil_div(w.items, w.chunk); chunk++)
            w.leader = ea_first(w.leader, v->slots[chunk]);
    }
    size_t row_bytes = v->stride * ea_real_bytes(p->fp64);
    memcpy(v->record_genes,
           (char *)(w.leader.index % 2 ? v->spare_genes : v->genes) +
               w.leader.index / 2 * row_bytes,
           row_bytes);
    *v->record_keys = w.leader.key;
    return EA_OK;
}

static void de_chunk(const void *context, size_t number)
{
    const work *w = context;
    loops_of(w->p)->run_trials(w->job, objective_of(w->p), (uint32_t)(number * w->chunk),
                               chunk_size(w, number));
}

static ea_status run_de(ea_population *p, const void *given, ea_error *err)
{
    (void)err;
    ea_de_job job = *(const ea_de_job *)given;
    int threads = ea_threads_for(p->threads, generation_work(p));
    work w = {.p = p, .job = &job, .items = job.pop.size, .chunk = chunk_of(p, threads)};
    for (uint32_t g = 0; g < job.generations; g++, advance(&job.pop)) {
        share(&w, threads, de_chunk);
        ea_swap_copies(&job.pop);
    }
    return EA_OK;
}

const ea_optim_backend ea_optim_cpu = {prepare, run_op, evaluate, run_ga, run_pso, run_de};
