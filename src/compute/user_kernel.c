#include "compute/user_kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"

enum { CHUNKS_A_THREAD = 8 };
enum { CACHED_BYTES = 16 << 10 }; /* of rows, which stay in a CPU's first-level cache */
enum { MAX_TEAM = 1024, ITERATIONS_A_THREAD = 8 };

/* A few individuals with very long loops get whole blocks of the largest size. */
static ea_layout layout_of(const ea_card *card, const ea_user_kernel_options *o)
{
    ea_shape shape = {o->count, o->columns, o->program.fp64 ? 8 : 4, o->program.work};
    ea_layout layout = ea_layout_for_evaluating(card, shape, &o->layout);
    bool few = !o->layout.team && o->count <= (uint32_t)card->multiprocessors;
    while (few && layout.team > 32 && layout.team < MAX_TEAM &&
           shape.work.parallelism >= 2.0 * layout.team * ITERATIONS_A_THREAD)
        layout.threads = layout.team *= 2;
    return layout;
}

/* Teams that fill the card in fp32 get the 64 registers of the built-in algorithms. Left to itself,
 * the compiler saves a few by waiting for one row before it asks for the next. 0 sets no aim. */
static uint32_t least_blocks(const ea_card *card, const ea_user_kernel_options *o, ea_layout layout)
{
    bool fills =
        (size_t)o->count * layout.team >= (size_t)card->multiprocessors * EA_BUSY_THREADS / 2;
    return fills && layout.team > 1 && !o->program.fp64
               ? 1024 / (uint32_t)ea_max(layout.threads, 64)
               : 0;
}

static ea_status plan_for_card(ea_user_kernel *k, const ea_user_kernel_options *o, ea_error *err)
{
    const ea_card *card;
    EA_TRY(ea_cuda_card(k->dev->cuda, &card, err));
    ea_layout layout = layout_of(card, o);
    snprintf(k->settings, sizeof k->settings,
             "#define EA_FP64 %d\n#define EA_TEAM %u\n#define EA_MAX_BLOCK %u\n"
             "#define EA_MIN_BLOCKS %u\n",
             o->program.fp64, layout.team, layout.threads, least_blocks(card, o, layout));
    k->grid = (ea_grid){.threads = layout.threads, .early = true};
    k->team = layout.team;
    k->source = (ea_source){o->fused ? "fused_kernels.cu" : "user_kernel.cu", k->settings,
                            strdup(o->program.source), o->program.rounding};
    return k->source.generated ? EA_OK : ea_no_memory(err, "a kernel");
}

void ea_user_kernel_seed(ea_user_kernel *k, uint64_t seed, uint32_t stream)
{
    ea_rng rng = ea_rng_open(seed, stream, 0, 0, EA_FOR_SCRIPT);
    k->job.inputs.keys = ea_keys_of(ea_rng_seed(&rng));
}

static ea_status start(ea_user_kernel *k, const ea_user_kernel_options *o, ea_error *err)
{
    ea_user_kernel_seed(k, o->seed, o->stream);
    if (k->dev->cuda)
        EA_TRY(plan_for_card(k, o, err));
    else if (!k->on_cpu)
        EA_TRY(ea_program_build(k->dev, &o->program, "user_kernel.c", (void (**)(void)) & k->on_cpu,
                                err));
    return ea_program_upload(k->dev, &o->program, &k->captured, &k->job.inputs, err);
}

ea_status ea_user_kernel_new(ea_device *dev, const ea_user_kernel_options *options,
                             ea_user_kernel **out, ea_error *err)
{
    ea_user_kernel *k = malloc(sizeof *k);
    if (!k)
        return ea_no_memory(err, "a kernel");
    *k = (ea_user_kernel){.dev = ea_device_retain(dev),
                          .job = {.count = options->count},
                          .reads = options->reads,
                          .writes = options->writes,
                          .cost = options->program.work.cost,
                          .threads = options->program.serial ? 1 : dev->threads,
                          .on_cpu = options->built};
    EA_TRY_OR(start(k, options, err), ea_user_kernel_free(k));
    *out = k;
    return EA_OK;
}

void ea_user_kernel_free(ea_user_kernel *k)
{
    if (!k)
        return;
    ea_buffer_free(k->dev, &k->captured);
    ea_device_free(k->dev);
    free((void *)k->source.generated);
    free(k);
}

typedef struct {
    const ea_kernel_call *calls;
    const ea_kernel_job *jobs;
    int count;
    size_t chunks;
    uint32_t block; /* individuals that go through one kernel before the next kernel starts */
} work;

static bool has_failed(const ea_kernel_job *job)
{
    return job->inputs.fault && __atomic_load_n(job->inputs.fault, __ATOMIC_RELAXED);
}

/* What follows a failed check is not given its meaningless results. */
static void run_block(const work *w, uint32_t first, uint32_t end)
{
    for (int c = 0; c < w->count && !(c && has_failed(w->jobs + c - 1)); c++)
        w->calls[c].kernel->on_cpu(w->jobs + c, first, end);
}

static void run_chunk(const void *context, size_t number)
{
    const work *w = context;
    size_t count = w->jobs->count, end = count * (number + 1) / w->chunks;
    for (size_t first = count * number / w->chunks; first < end; first += w->block)
        run_block(w, (uint32_t)first, (uint32_t)ea_min(first + w->block, end));
}

static uint32_t cached_rows(const ea_kernel_call *call)
{
    size_t bytes = 1;
    for (int i = 0; i < call->argument_count; i++) {
        const ea_array *array = call->given[i].array;
        if (array)
            bytes += array->matrix.pitch * ea_item_bytes(&array->matrix);
    }
    return (uint32_t)ea_ceil_div(CACHED_BYTES, bytes);
}

static void run_on_cpu(const ea_kernel_call *calls, const ea_kernel_job *jobs, int count)
{
    work w = {calls, jobs, count, 1, jobs->count};
    size_t most = jobs->count;
    double cost = 0;
    for (int c = 0; c < count; c++) {
        most = ea_min(most, (size_t)calls[c].kernel->threads);
        cost += calls[c].kernel->cost;
        if (count > 1)
            w.block = (uint32_t)ea_min(w.block, cached_rows(calls + c));
    }
    int threads = ea_threads_for((int)most, cost * jobs->count);
    if (threads > 1)
        w.chunks = (size_t)threads * CHUNKS_A_THREAD;
    ea_parallel(threads, w.chunks, run_chunk, &w);
}

static ea_status launch(ea_user_kernel *k, uint32_t count, const void *job, ea_error *err)
{
    if (!k->on_card)
        EA_TRY(ea_cuda_kernel(k->dev->cuda, &k->source, "run_kernel", &k->on_card, err));
    k->grid.blocks = ea_ceil_div(count, k->grid.threads / k->team);
    return ea_cuda_run(k->dev->cuda, k->on_card, k->grid, job, err);
}

static ea_status launch_fused(ea_user_kernel *fused, const ea_kernel_call *calls,
                              const ea_kernel_job *jobs, int count, ea_error *err)
{
    ea_fused_job job = {.count = jobs->count};
    for (int c = 0, used = 0; c < count; used += calls[c++].argument_count) {
        if (!fused || used + calls[c].argument_count > EA_MAX_FUSED_ARGUMENTS)
            return ea_fail(err, EA_INVALID, "these kernels have not been fused");
        job.members[c] = (ea_member){jobs[c].inputs, jobs[c].round, jobs[c].rounds_a_replay};
        memcpy(job.arguments + used, jobs[c].arguments,
               (size_t)calls[c].argument_count * sizeof *job.arguments);
    }
    return launch(fused, job.count, &job, err);
}

static ea_status take_argument(const ea_kernel_call *call, int position, ea_argument *argument,
                               ea_error *err)
{
    ea_array *array = call->given[position].array;
    *argument = (ea_argument){.number = call->given[position].number};
    if (!array)
        return EA_OK;
    if (array->dev != call->kernel->dev)
        return ea_fail(err, EA_INVALID, "a kernel's arrays must all be on one device");
    EA_TRY(ea_array_open(array, call->kernel->reads >> position & 1, err));
    const ea_matrix *m = &array->matrix;
    *argument = (ea_argument){m->at, array->lower, array->upper, m->rows, m->columns, m->pitch};
    return EA_OK;
}

static ea_status make_job(const ea_kernel_call *call, ea_kernel_job *job, ea_error *err)
{
    *job = call->kernel->job;
    job->round = call->round;
    job->rounds_a_replay = call->rounds_a_replay;
    for (int i = 0; i < call->argument_count; i++)
        EA_TRY(take_argument(call, i, job->arguments + i, err));
    return EA_OK;
}

/* Genes are marked first, as that voids their fitness, which may have been written too. */
static void mark_written(const ea_kernel_call *call)
{
    for (int genes = 1; genes >= 0; genes--)
        for (int i = 0; i < call->argument_count; i++) {
            ea_array *array = call->given[i].array;
            if (array && call->kernel->writes >> i & 1 && (array->lower != NULL) == genes)
                ea_array_wrote(array);
        }
}

ea_status ea_user_kernels_run(const ea_kernel_call *calls, int count, ea_user_kernel *fused,
                              ea_error *err)
{
    ea_kernel_job jobs[EA_MAX_FUSED];
    ea_user_kernel *first = calls->kernel;
    EA_TRY(ea_poll_interrupt(err));
    EA_TRY(make_job(calls, jobs, err));
    for (int c = 1; c < count; c++)
        EA_TRY(make_job(calls + c, jobs + c, err));
    if (!first->dev->cuda)
        run_on_cpu(calls, jobs, count);
    else if (count == 1)
        EA_TRY(launch(first, jobs->count, jobs, err));
    else
        EA_TRY(launch_fused(fused, calls, jobs, count, err));
    for (int c = 0; c < count; c++)
        mark_written(calls + c);
    return EA_OK;
}
