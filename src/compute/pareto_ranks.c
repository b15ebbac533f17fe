/* Checks a job of non-dominated ranking, and launches it on a card. */
#include <stdio.h>

#include "base/memory.h"
#include "compute/pareto.h"
#include "compute/sort.h"
#include "device/cuda.h"

enum { LINE_WORDS = 32, MAX_FP32_RANK = 1 << 24 };

static uint32_t words_for(size_t rows)
{
    return (uint32_t)ea_round_up(ea_ceil_div(rows, 32), LINE_WORDS);
}

static size_t lay_out(ea_ranks_job *job, void *base, size_t rows)
{
    size_t total = 0, objectives = job->values.columns, set = words_for(rows) * sizeof(uint32_t);
    job->prefixes = ea_place_in(base, &total, objectives * EA_PARETO_LEVELS, set);
    job->remaining = ea_place_in(base, &total, 2, set);
    job->new_runs = ea_place_in(base, &total, 1, set);
    job->counts = ea_place_in(base, &total, 1, sizeof *job->counts);
    job->bounds = ea_place_in(base, &total, objectives * EA_PARETO_LEVELS, sizeof *job->bounds);
    job->levels = ea_place_in(base, &total, rows, objectives);
    job->states = ea_place_in(base, &total, rows, sizeof *job->states);
    job->excess = ea_place_in(base, &total, rows, sizeof *job->excess);
    if (job->violations.at)
        job->order = ea_place_in(base, &total, 1, ea_sort_bytes(1, (uint32_t)rows));
    return total;
}

static ea_status sort_excess(ea_device *dev, const ea_ranks_job *job, ea_error *err)
{
    uint32_t rows = job->values.rows;
    ea_sort_job sorting = {.keys = {job->excess, rows, 1, 1, 0, EA_OF_FP64},
                           .order = job->order,
                           .segments = 1,
                           .size = rows,
                           .keep = rows,
                           .sign = 1};
    return ea_sort(dev, &sorting, err);
}

/* There is a warp for each point, or else a block on each multiprocessor. */
static ea_status peel(ea_cuda *cuda, const ea_source *source, const ea_ranks_job *job,
                      ea_error *err)
{
    const ea_card *card;
    ea_kernel *kernel;
    EA_TRY(ea_cuda_card(cuda, &card, err));
    EA_TRY(ea_cuda_kernel(cuda, source, "peel", &kernel, err));
    size_t wanted = ea_ceil_div(job->values.rows, EA_PEEL_THREADS / 32);
    ea_grid grid = {.blocks = ea_min(wanted, (size_t)card->multiprocessors),
                    .threads = EA_PEEL_THREADS,
                    .together = true};
    return ea_cuda_run(cuda, kernel, grid, job, err);
}

static ea_status rank_on_card(ea_array *values, ea_ranks_job job, ea_error *err)
{
    ea_device *dev = values->dev;
    void *scratch;
    EA_TRY(ea_array_scratch(values, lay_out(&job, NULL, values->root->matrix.rows), "ranking",
                            &scratch, err));
    lay_out(&job, scratch, job.values.rows);
    job.words = words_for(job.values.rows);

    char settings[48];
    snprintf(settings, sizeof settings, "#define EA_PARETO_OBJECTIVES %u\n", job.values.columns);
    ea_source source = {.file = "pareto_ranks.cu", .settings = settings};
    ea_kernel *prepare;
    EA_TRY(ea_cuda_kernel(dev->cuda, &source, "prepare", &prepare, err));
    ea_grid grid = {.blocks = job.values.columns + ea_ceil_div(job.values.rows, EA_PARETO_LEVELS),
                    .threads = EA_PARETO_LEVELS,
                    .early = true};
    EA_TRY(ea_cuda_run(dev->cuda, prepare, grid, &job, err));
    if (job.order)
        EA_TRY(sort_excess(dev, &job, err));
    return peel(dev->cuda, &source, &job, err);
}

ea_status ea_pareto_ranks(const ea_pareto_call *call, uint32_t enough, ea_error *err)
{
    ea_ranks_job job = {0};
    EA_TRY(ea_pareto_open(call, true, &job.values, err));
    uint32_t rows = job.values.rows;
    job.ranks = call->result->matrix;
    job.enough = enough < rows ? enough : rows;
    EA_TRY(ea_expect_shape(&job.ranks, rows, 1, "the result", err));
    if (job.ranks.element == EA_OF_FP32 && rows >= MAX_FP32_RANK)
        return ea_fail(err, EA_INVALID, "the result: fp32 cannot hold the ranks of %u points",
                       rows);
    if (call->second) {
        job.violations = call->second->matrix;
        EA_TRY(ea_expect_shape(&job.violations, rows, 1, "violations", err));
    }
    EA_TRY(call->values->dev->cuda ? rank_on_card(call->values, job, err)
                                   : ea_pareto_ranks_on_cpu(call->values, &job, err));
    ea_array_wrote(call->result);
    return EA_OK;
}
