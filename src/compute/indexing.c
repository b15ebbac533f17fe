/* Gathers and scatters the rows of arrays, on either kind of device. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "compute/primitives.h"
#include "compute/sort.h"
#include "device/cuda.h"

enum { THREADS = 256, VECTOR_BYTES = 16, CPU_ITEMS_A_TASK = 1 << 15 };

/* Launches a thread for each of `rows` times `columns`. */
static ea_status launch(ea_device *dev, const char *kernel, size_t rows, size_t columns,
                        ea_indexing_job job, ea_error *err)
{
    job.width = (uint32_t)ea_power_of_two_from(ea_min(columns, THREADS));
    ea_grid grid = {.blocks = ea_ceil_div(rows, THREADS / job.width),
                    .block_rows = ea_ceil_div(columns, job.width),
                    .threads = THREADS,
                    .early = true};
    return ea_cuda_launch(dev->cuda, "indexing.cu", kernel, grid, &job, err);
}

/* Opens the arrays that every job has, though `from` may be NULL. */
static ea_status open_job(ea_array *from, ea_array *indices, ea_array *to, bool whole,
                          ea_indexing_job *job, ea_error *err)
{
    EA_TRY(ea_array_open(indices, true, err));
    if (from)
        EA_TRY(ea_array_open(from, true, err));
    EA_TRY(ea_array_open_result(to, (ea_array *[]){indices, from, NULL}, whole, err));
    *job = (ea_indexing_job){.to = to->matrix, .indices = indices->matrix};
    if (from)
        job->from = from->matrix;
    if (job->indices.element != EA_OF_INTEGERS || job->indices.pitch > 1)
        return ea_fail(err, EA_INVALID, "the indices: expected a list of the type integer");
    return ea_fault_words(to->dev, &job->faults, err);
}

static size_t rows_a_task(const ea_indexing_job *job)
{
    return ea_ceil_div(CPU_ITEMS_A_TASK, job->to.columns);
}

static void gather_task(const void *context, size_t number)
{
    const ea_indexing_job job = *(const ea_indexing_job *)context;
    size_t first = number * rows_a_task(&job), size = ea_item_bytes(&job.to);
    size_t end = ea_min(first + rows_a_task(&job), ea_gathered_rows(&job));
    bool copies = job.from.element == job.to.element && job.to.columns > 1;
    for (uint32_t row = (uint32_t)first, source; row < end; row++) {
        if (!ea_indexed_row(&job, row, &job.from, EA_GATHER_INDEX, &source))
            continue;
        if (copies)
            memcpy((char *)job.to.at + size * row * job.to.pitch,
                   (char *)job.from.at + size * source * job.from.pitch, size * job.to.columns);
        else
            for (uint32_t column = 0; column < job.to.columns; column++)
                ea_set_item(&job.to, row, column, ea_item(&job.from, source, column));
    }
}

static bool has_vector_rows(const ea_matrix *matrix)
{
    return !matrix->group && (uintptr_t)matrix->at % VECTOR_BYTES == 0 &&
           matrix->pitch * ea_item_bytes(matrix) % VECTOR_BYTES == 0;
}

ea_status ea_gather(ea_device *dev, ea_indexing_job job, ea_error *err)
{
    if (!dev->cuda) {
        size_t tasks = ea_ceil_div(ea_gathered_rows(&job), rows_a_task(&job));
        ea_parallel(tasks > 1 ? (int)ea_min(tasks, (size_t)dev->threads) : 1, tasks, gather_task,
                    &job);
        return EA_OK;
    }
    if (job.from.element == job.to.element && has_vector_rows(&job.from) &&
        has_vector_rows(&job.to))
        job.vectors = (uint32_t)ea_ceil_div(job.to.columns * ea_item_bytes(&job.to), VECTOR_BYTES);
    return launch(dev, "gather_rows", job.indices.rows, job.vectors ? job.vectors : job.to.columns,
                  job, err);
}

ea_status ea_array_gather(ea_array *from, ea_array *indices, ea_array *to, ea_error *err)
{
    ea_indexing_job job;
    EA_TRY(open_job(from, indices, to, from->matrix.element == EA_OF_INTEGERS, &job, err));
    EA_TRY(ea_expect_shape(&job.to, job.indices.rows, job.from.columns, "the result", err));
    EA_TRY(ea_gather(to->dev, job, err));
    ea_array_wrote(to);
    return EA_OK;
}

static void add_on_cpu(const ea_indexing_job job)
{
    for (uint32_t row = 0, cell; row < job.indices.rows; row++) {
        if (!ea_indexed_row(&job, row, &job.to, EA_ADD_INDEX, &cell))
            continue;
        for (uint32_t column = 0; column < job.to.columns; column++) {
            double addend = ea_addend(&job, row, column);
            if (job.to.element == EA_OF_INTEGERS)
                ea_add_integer(&job, cell, column, addend);
            else
                ea_set_item(&job.to, cell, column, ea_item(&job.to, cell, column) + addend);
        }
    }
}

/* A stable sort brings each cell's rows together, in the order in which a plain loop adds them. */
static ea_status add_on_card(ea_array *indices, ea_indexing_job job, ea_error *err)
{
    ea_device *dev = indices->dev;
    uint32_t rows = job.indices.rows;
    if (job.to.element == EA_OF_INTEGERS)
        return launch(dev, "add_integers", rows, job.to.columns, job, err);
    void *scratch;
    EA_TRY(ea_array_scratch(indices, ea_sort_bytes(1, indices->root->matrix.rows), "sorting",
                            &scratch, err));
    job.entries = scratch;
    ea_sort_job sorting = {.keys = job.indices,
                           .order = scratch,
                           .segments = 1,
                           .size = rows,
                           .keep = rows,
                           .sign = 1};
    EA_TRY(ea_sort(dev, &sorting, err));
    return launch(dev, "add_in_order", rows, job.to.columns, job, err);
}

ea_status ea_array_scatter_add(ea_array *to, ea_array *indices, ea_array *from, double constant,
                               ea_error *err)
{
    ea_indexing_job job;
    bool whole = from ? from->matrix.element == EA_OF_INTEGERS
                      : ea_fits_integer(constant) && constant == floor(constant);
    EA_TRY(ea_array_open(to, true, err));
    EA_TRY(open_job(from, indices, to, whole, &job, err));
    if (from)
        EA_TRY(ea_expect_shape(&job.from, job.indices.rows, job.to.columns, "the values", err));
    job.constant = constant;
    if (to->dev->cuda)
        EA_TRY(add_on_card(indices, job, err));
    else
        add_on_cpu(job);
    ea_array_wrote(to);
    return EA_OK;
}

static void keep_least_on_cpu(const ea_indexing_job job)
{
    for (uint32_t cell = 0; cell < job.winners.rows; cell++)
        ea_set_item(&job.winners, cell, 0, 0);
    for (uint32_t row = 0, cell; row < job.indices.rows; row++) {
        double value = ea_item(&job.from, row, 0);
        if (!ea_indexed_row(&job, row, &job.to, EA_MIN_INDEX, &cell) ||
            !ea_improves(&job, value, cell))
            continue;
        ea_set_item(&job.to, cell, 0, value);
        if (job.winners.at)
            ea_set_item(&job.winners, cell, 0, row + 1.0);
    }
}

static ea_status keep_least_on_card(ea_array *to, ea_indexing_job job, ea_error *err)
{
    ea_buffer *claims = &to->root->claims;
    if (!claims->at) {
        size_t bytes = to->root->matrix.rows * sizeof(ea_ranked);
        EA_TRY(ea_buffer_reserve(to->dev, claims, bytes, "a scatter", err));
        EA_TRY(ea_device_clear(to->dev, claims->at, bytes, err));
    }
    job.entries = claims->at;
    EA_TRY(launch(to->dev, "claim_keys", job.indices.rows, 1, job, err));
    EA_TRY(launch(to->dev, "claim_rows", job.indices.rows, 1, job, err));
    return launch(to->dev, "grant_claims", job.to.rows, 1, job, err);
}

ea_status ea_array_scatter_min(ea_array *to, ea_array *indices, ea_array *from, ea_array *winners,
                               ea_error *err)
{
    ea_indexing_job job;
    EA_TRY(ea_array_open(to, true, err));
    EA_TRY(open_job(from, indices, to, true, &job, err));
    if (job.to.columns > 1)
        return ea_fail(err, EA_INVALID, "only a list can keep its least values");
    if (job.from.element != job.to.element)
        return ea_fail(err, EA_INVALID, "the values: expected the same type as the list has");
    EA_TRY(ea_expect_shape(&job.from, job.indices.rows, 1, "the values", err));
    if (winners) {
        EA_TRY(ea_array_open_result(winners, (ea_array *[]){to, indices, from, NULL}, true, err));
        job.winners = winners->matrix;
        EA_TRY(ea_expect_shape(&job.winners, job.to.rows, 1, "the winners", err));
    }
    if (to->dev->cuda)
        EA_TRY(keep_least_on_card(to, job, err));
    else
        keep_least_on_cpu(job);
    ea_array_wrote(to);
    if (winners)
        ea_array_wrote(winners);
    return EA_OK;
}
