#include "compute/user_kernel.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"

enum { CHUNKS_A_THREAD = 8 };

static ea_status build_for_card(ea_user_kernel *k, const ea_user_kernel_options *o, ea_error *err)
{
    const ea_program *program = &o->program;
    const ea_card *card;
    char settings[128];
    EA_TRY(ea_cuda_card(k->dev->cuda, &card, err));
    ea_shape shape = {o->count, o->columns, program->fp64 ? 8 : 4, program->work};
    ea_layout layout = ea_layout_for_evaluating(card, shape, &o->layout);
    snprintf(settings, sizeof settings,
             "#define EA_FP64 %d\n#define EA_TEAM %u\n#define EA_MAX_BLOCK %u\n", program->fp64,
             layout.team, layout.threads);
    k->grid = (ea_grid){.threads = layout.threads, .early = true};
    k->team = layout.team;
    ea_source source = {"user_kernel.cu", settings, program->source, program->rounding};
    return ea_cuda_kernel(k->dev->cuda, &source, "run_kernel", &k->on_card, err);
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
        EA_TRY(build_for_card(k, o, err));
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
    free(k);
}

typedef struct {
    const ea_user_kernel *k;
    size_t chunks;
} work;

static void run_chunk(const void *context, size_t number)
{
    const work *w = context;
    size_t count = w->k->job.count;
    w->k->on_cpu(&w->k->job, (uint32_t)(count * number / w->chunks),
                 (uint32_t)(count * (number + 1) / w->chunks));
}

static void run_on_cpu(const ea_user_kernel *k)
{
    int most = (int)ea_min((size_t)k->threads, k->job.count);
    int threads = ea_threads_for(most, k->cost * k->job.count);
    work w = {k, threads > 1 ? (size_t)threads * CHUNKS_A_THREAD : 1};
    ea_parallel(threads, w.chunks, run_chunk, &w);
}

static ea_status take_argument(ea_user_kernel *k, int position, ea_given given, ea_error *err)
{
    ea_array *array = given.array;
    k->job.arguments[position] = (ea_argument){.number = given.number};
    if (!array)
        return EA_OK;
    if (array->dev != k->dev)
        return ea_fail(err, EA_INVALID, "a kernel's arrays must all be on one device");
    EA_TRY(ea_array_open(array, k->reads >> position & 1, err));
    const ea_matrix *m = &array->matrix;
    k->job.arguments[position] =
        (ea_argument){m->at, array->lower, array->upper, m->rows, m->columns, m->pitch};
    return EA_OK;
}

ea_status ea_user_kernel_run(ea_user_kernel *k, uint32_t round, uint32_t rounds_a_replay,
                             const ea_given *given, int count, ea_error *err)
{
    EA_TRY(ea_poll_interrupt(err));
    for (int i = 0; i < count; i++)
        EA_TRY(take_argument(k, i, given[i], err));
    k->job.round = round;
    k->job.replays = k->dev->replays.at;
    k->job.rounds_a_replay = k->job.replays ? rounds_a_replay : 0;
    if (k->on_card) {
        k->grid.blocks = ea_ceil_div(k->job.count, k->grid.threads / k->team);
        EA_TRY(ea_cuda_run(k->dev->cuda, k->on_card, k->grid, &k->job, err));
    } else {
        run_on_cpu(k);
    }
    /* Genes are marked first, as that voids their fitness, which may have been written too. */
    for (int genes = 1; genes >= 0; genes--)
        for (int i = 0; i < count; i++)
            if (given[i].array && k->writes >> i & 1 && (given[i].array->lower != NULL) == genes)
                ea_array_wrote(given[i].array);
    return EA_OK;
}
