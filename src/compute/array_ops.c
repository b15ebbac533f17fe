/* Reduces and sorts arrays, on either kind of device. */
#include "base/memory.h"
#include "compute/array.h"
#include "compute/sort.h"
#include "device/cuda.h"

enum { CPU_COLUMNS = 64, CPU_ITEMS_A_THREAD = 1 << 16, ROWS_A_THREAD = 16, MAX_BLOCKS = 512 };

static ea_partial one_row(const ea_summary_job *job, uint32_t row, uint32_t column)
{
    double item = ea_item(&job->from, row, column);
    if (job->summary > EA_MEAN && item != item)
        return (ea_partial){EA_INFINITY, row};
    return (ea_partial){job->summary >= EA_MAX ? -item : item, row};
}

static void reduce_columns(const void *context, size_t number)
{
    const ea_summary_job job = *(const ea_summary_job *)context;
    uint32_t first = (uint32_t)number * CPU_COLUMNS;
    uint32_t count = (uint32_t)ea_min(job.from.columns - first, CPU_COLUMNS);
    ea_partial all[CPU_COLUMNS];
    for (uint32_t k = 0; k < count; k++)
        all[k] = ea_no_rows(job.summary);
    for (uint32_t row = 0; row < job.from.rows; row++)
        for (uint32_t k = 0; k < count; k++)
            all[k] = ea_combine(job.summary, all[k], one_row(&job, row, first + k));
    for (uint32_t k = 0; k < count; k++)
        ea_conclude_column(&job, first + k, all[k]);
}

static ea_status launch(ea_device *dev, const char *kernel, ea_grid grid, const ea_summary_job *job,
                        ea_error *err)
{
    grid.early = true;
    return ea_cuda_launch(dev->cuda, "array_ops.cu", kernel, grid, job, err);
}

static ea_status reduce_on_card(ea_array *from, ea_summary_job job, ea_error *err)
{
    job.width = ea_sort_room((uint32_t)ea_min(job.from.columns, 32));
    size_t lanes = ea_min(ea_sort_room(job.from.rows), EA_SUMMARY_THREADS / job.width);
    ea_grid grid = {.blocks = ea_ceil_div(job.from.columns, job.width),
                    .threads = (unsigned)ea_max(lanes * job.width, 32)};
    job.parts = (uint32_t)ea_min(ea_ceil_div(job.from.rows, lanes * ROWS_A_THREAD),
                                 ea_ceil_div(MAX_BLOCKS, grid.blocks));
    size_t partials = job.parts > 1 ? (size_t)job.parts * job.from.columns : 0;
    ea_buffer *scratch = &from->root->scratch;
    size_t most = ea_ceil_div(MAX_BLOCKS, grid.blocks) * job.from.columns; /* for any slice */
    if (partials)
        EA_TRY(
            ea_buffer_reserve(from->dev, scratch, most * sizeof(ea_partial), "a reduction", err));
    job.scratch = scratch->at;
    grid.block_rows = job.parts;
    EA_TRY(launch(from->dev, "reduce_rows", grid, &job, err));
    grid.block_rows = 1;
    return partials ? launch(from->dev, "reduce_parts", grid, &job, err) : EA_OK;
}

static ea_status reduce(ea_array *from, ea_summary_job job, ea_error *err)
{
    if (from->dev->cuda)
        return reduce_on_card(from, job, err);
    size_t threads = (size_t)job.from.rows * job.from.columns / CPU_ITEMS_A_THREAD + 1;
    ea_parallel((int)ea_min(threads, (size_t)from->dev->threads),
                ea_ceil_div(job.from.columns, CPU_COLUMNS), reduce_columns, &job);
    return EA_OK;
}

static ea_status sort(ea_array *from, ea_summary_job job, ea_error *err)
{
    uint32_t rows = job.from.rows;
    ea_array *root = from->root;
    size_t bytes = ea_sort_bytes(1, root->matrix.rows);
    EA_TRY(ea_buffer_reserve(from->dev, &root->scratch, bytes, "sorting", err));
    job.scratch = root->scratch.at;
    ea_sort_job sorting = {
        .values = job.from.at, .order = job.scratch, .segments = 1, .size = rows, .sign = 1};
    EA_TRY(ea_sort(from->dev, sorting, job.from.element == EA_OF_FP64, err));
    if (from->dev->cuda)
        return launch(from->dev, "place_sorted",
                      (ea_grid){.blocks = ea_ceil_div(rows, 256), .threads = 256}, &job, err);
    for (uint32_t rank = 0; rank < rows; rank++)
        ea_place_sorted(&job, rank);
    return EA_OK;
}

static const char *complaint(const ea_array *from, ea_summary summary, const ea_array *to)
{
    const ea_matrix *a = &from->matrix, *b = &to->matrix;
    bool sorts = summary >= EA_SORTED, integers = a->element == EA_OF_INTEGERS;
    bool whole = summary == EA_ARGMIN || summary == EA_ARGMAX || summary > EA_SORTED ||
                 (integers && summary > EA_MEAN);
    if (from->dev != to->dev)
        return "the arrays are on different devices";
    if (ea_arrays_overlap(from, to))
        return "the result needs an array of its own";
    if (sorts && (a->columns > 1 || a->pitch > 1 || integers))
        return "only a list of fp32 or fp64 numbers can be sorted";
    if (b->columns > 1 || to->lower || b->rows != (sorts ? a->rows : a->columns))
        return sorts ? "the result needs a list of the same length"
                     : "the result needs a list with an item for each column, or one for a list";
    return b->element == EA_OF_INTEGERS && !whole ? "the result does not fit a list of integers"
                                                  : NULL;
}

ea_status ea_array_summarise(ea_array *from, ea_summary summary, ea_array *to, ea_error *err)
{
    EA_TRY(ea_array_open(from, true, err));
    EA_TRY(ea_array_open(to, false, err));
    if (complaint(from, summary, to))
        return ea_fail(err, EA_INVALID, "%s", complaint(from, summary, to));
    ea_summary_job job = {.from = from->matrix, .to = to->matrix, .summary = summary};
    EA_TRY(summary >= EA_SORTED ? sort(from, job, err) : reduce(from, job, err));
    ea_array_wrote(to);
    return EA_OK;
}
