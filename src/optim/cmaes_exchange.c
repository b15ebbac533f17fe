/* Asks a batch of CMA-ES for its points and tells it their costs, on either kind of device. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "optim/cmaes.h"
#include "optim/loops.h"

static uint32_t *flag_of(const ea_cmaes *c)
{
    return (uint32_t *)c->first_rows.at + c->job.count;
}

/* Gives each running instance its rows, and clears the flag. */
static ea_status pack_with(ea_cmaes *c, ea_cma_head *heads, uint32_t *first_rows, ea_error *err)
{
    size_t count = c->job.count;
    EA_TRY(ea_device_read(c->dev, heads, c->job.heads, count * sizeof *heads, err));
    c->rows = 0;
    for (size_t k = 0; k < count; k++) {
        first_rows[k] = (uint32_t)c->rows;
        c->rows += heads[k].stop == EA_RUNNING ? (size_t)heads[k].size : 0;
    }
    first_rows[count] = 0;
    return ea_buffer_upload(c->dev, &c->first_rows, first_rows, (count + 1) * sizeof *first_rows,
                            "CMA-ES", err);
}

static ea_status pack(ea_cmaes *c, ea_error *err)
{
    ea_cma_head *heads = ea_alloc(c->job.count, sizeof *heads);
    uint32_t *first_rows = ea_alloc(c->job.count + 1, sizeof *first_rows);
    ea_status status =
        heads && first_rows ? pack_with(c, heads, first_rows, err) : ea_no_memory(err, "CMA-ES");
    free(heads);
    free(first_rows);
    c->packed = status == EA_OK;
    return status;
}

ea_status ea_cmaes_rows(ea_cmaes *c, size_t *rows, ea_error *err)
{
    uint32_t any_stopped = 0;
    if (c->packed && c->told)
        EA_TRY(ea_device_read(c->dev, &any_stopped, flag_of(c), sizeof any_stopped, err));
    if (!c->packed || any_stopped)
        EA_TRY(pack(c, err));
    c->told = false;
    *rows = c->rows;
    return EA_OK;
}

typedef struct {
    ea_cma_exchange exchange;
    const ea_optim_loops *loops;
} cpu_work;

static void ask_instance(const void *context, size_t instance)
{
    const cpu_work *w = context;
    const ea_cma_job *job = &w->exchange.job;
    if (job->heads[instance].stop != EA_RUNNING)
        return;
    w->loops->sample(job, instance);
    const double *points = ea_cma_of(job, instance).points;
    double *rows = w->exchange.rows + w->exchange.first_rows[instance] * w->exchange.pitch;
    for (size_t i = 0; i < (size_t)job->heads[instance].size; i++)
        memcpy(rows + i * w->exchange.pitch, points + i * job->stride,
               job->gene_count * sizeof *rows);
}

static void tell_instance(const void *context, size_t instance)
{
    const cpu_work *w = context;
    const ea_cma_job *job = &w->exchange.job;
    const ea_cma_head *head = &job->heads[instance];
    if (head->stop != EA_RUNNING)
        return;
    memcpy(ea_cma_of(job, instance).fitness, w->exchange.rows + w->exchange.first_rows[instance],
           (size_t)head->size * sizeof(double));
    w->loops->update(job, instance);
    if (head->stop != EA_RUNNING)
        __atomic_store_n(w->exchange.any_stopped, 1, __ATOMIC_RELAXED);
}

static ea_status run_half(ea_cmaes *c, ea_array *array, size_t first, bool asks, ea_error *err)
{
    size_t rows;
    const ea_matrix *matrix = &array->matrix;
    EA_TRY(ea_cmaes_rows(c, &rows, err));
    EA_TRY(ea_array_open(array, true, err));
    if (array->dev != c->dev || matrix->element != EA_OF_FP64 || matrix->group ||
        matrix->rows < first + rows ||
        (asks ? matrix->columns != c->job.gene_count : matrix->pitch != 1))
        return ea_fail(err, EA_INVALID, "CMA-ES needs an fp64 array of %zu %s on its device",
                       first + rows, asks ? "points" : "costs");
    ea_cma_exchange exchange = {c->job, (double *)matrix->at + first * matrix->pitch, matrix->pitch,
                                c->first_rows.at, flag_of(c)};
    if (c->dev->cuda)
        return ea_cuda_launch(c->dev->cuda, "cmaes_exchange.cu", asks ? "ask" : "tell",
                              ea_cmaes_grid(c), &exchange, err);
    ea_parallel(ea_threads_for(c->dev->threads, 50.0 * (double)rows * c->job.stride), c->job.count,
                asks ? ask_instance : tell_instance,
                &(cpu_work){exchange, EA_FOR_SIMD(c->dev->simd, &ea_fp64_loops)});
    return EA_OK;
}

ea_status ea_cmaes_ask(ea_cmaes *c, ea_array *points, size_t first, ea_error *err)
{
    EA_TRY(run_half(c, points, first, true, err));
    ea_array_wrote(points);
    return EA_OK;
}

ea_status ea_cmaes_tell(ea_cmaes *c, ea_array *costs, size_t first, ea_error *err)
{
    EA_TRY(run_half(c, costs, first, false, err));
    c->told = true;
    return EA_OK;
}
