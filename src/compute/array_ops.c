/* Reduces and sorts arrays, on either kind of device. */
#include "base/memory.h"
#include "compute/array.h"
#include "compute/sort.h"
#include "device/cuda.h"

/* A task on the CPU reduces some columns over one part of the rows. The parts depend only on the
 * shape, so a sum is the same on any number of threads. */
enum { CPU_COLUMNS = 256, CPU_ITEMS_A_PART = 1 << 16, CPU_MAX_TASKS = 256, CPU_SUMS = 8 };
enum { MAX_BLOCKS = 512 };

typedef struct {
    uint32_t first_row, end_row, first_column, columns;
} rectangle;

/* The functions that take an `element` are inlined with a constant, so that their loops vectorise.
 */
EA_INLINE double item_at(const ea_matrix *matrix, size_t offset, ea_element element)
{
    return ea_item(&(ea_matrix){.at = matrix->at, .pitch = 1, .element = element}, offset, 0);
}

/* Several running sums keep each addition from waiting for the one before it. */
EA_INLINE double sum_list(const ea_matrix *from, rectangle r, ea_element element)
{
    double sums[CPU_SUMS] = {0}, sum = 0;
    size_t row = r.first_row;
    for (; row + CPU_SUMS <= r.end_row; row += CPU_SUMS)
        for (size_t k = 0; k < CPU_SUMS; k++)
            sums[k] += item_at(from, row + k, element);
    for (size_t k = 0; k < CPU_SUMS; k++)
        sum += sums[k];
    for (; row < r.end_row; row++)
        sum += item_at(from, row, element);
    return sum;
}

EA_INLINE ea_partial reduce_list(const ea_summary_job *job, rectangle r, ea_element element)
{
    if (job->summary <= EA_MEAN)
        return (ea_partial){sum_list(&job->from, r, element), 0};
    double sign = job->summary >= EA_MAX ? -1 : 1;
    ea_partial least = {EA_INFINITY, r.first_row};
    for (uint32_t row = r.first_row; row < r.end_row; row++) {
        double value = sign * item_at(&job->from, row, element);
        if (__builtin_expect_with_probability(value < least.value, true, 0.001))
            least = (ea_partial){value, row};
    }
    return least;
}

EA_INLINE void reduce_table(const ea_summary_job *job, rectangle r, ea_element element,
                            ea_partial *results)
{
    const ea_matrix *from = &job->from;
    double values[CPU_COLUMNS], sign = job->summary >= EA_MAX ? -1 : 1;
    uint32_t rows[CPU_COLUMNS];
    for (uint32_t k = 0; k < r.columns; k++)
        values[k] = ea_no_rows(job->summary).value, rows[k] = r.first_row;
    for (uint32_t row = r.first_row; row < r.end_row; row++) {
        size_t at = (size_t)row * from->pitch + r.first_column; /* only a card groups genes */
        if (job->summary <= EA_MEAN)
            for (uint32_t k = 0; k < r.columns; k++)
                values[k] += item_at(from, at + k, element);
        else
            for (uint32_t k = 0; k < r.columns; k++)
                if (sign * item_at(from, at + k, element) < values[k])
                    values[k] = sign * item_at(from, at + k, element), rows[k] = row;
    }
    for (uint32_t k = 0; k < r.columns; k++)
        results[k] = (ea_partial){values[k], rows[k]};
}

EA_INLINE void reduce_rectangle(const ea_summary_job *job, rectangle r, ea_element element,
                                ea_partial *results)
{
    if (r.columns == 1 && job->from.pitch == 1)
        *results = reduce_list(job, r, element);
    else
        reduce_table(job, r, element, results);
}

static void reduce_task(const void *context, size_t number)
{
    const ea_summary_job *job = context;
    size_t part = number % job->parts, column = number / job->parts * job->width;
    rectangle r = {(uint32_t)(job->from.rows * part / job->parts),
                   (uint32_t)(job->from.rows * (part + 1) / job->parts), (uint32_t)column,
                   (uint32_t)ea_min(job->from.columns - column, job->width)};
    ea_partial own[CPU_COLUMNS], *results = own;
    if (job->parts > 1)
        results = (ea_partial *)job->scratch + part * job->from.columns + column;
    if (job->from.element == EA_OF_FP32)
        reduce_rectangle(job, r, EA_OF_FP32, results);
    else if (job->from.element == EA_OF_FP64)
        reduce_rectangle(job, r, EA_OF_FP64, results);
    else
        reduce_rectangle(job, r, EA_OF_INTEGERS, results);
    for (uint32_t k = 0; job->parts == 1 && k < r.columns; k++)
        ea_conclude_column(job, r.first_column + k, own[k]);
}

/* Splits the rows into at most `most` parts. The scratch has room for those of any slice. */
static ea_status split_rows(ea_array *from, size_t rows_a_part, size_t most, ea_summary_job *job,
                            ea_error *err)
{
    job->parts = (uint32_t)ea_min(ea_ceil_div(job->from.rows, rows_a_part), most);
    if (job->parts == 1)
        return EA_OK;
    return ea_array_scratch(from, most * job->from.columns * sizeof(ea_partial), "a reduction",
                            &job->scratch, err);
}

static ea_status reduce_on_cpu(ea_array *from, ea_summary_job job, ea_error *err)
{
    job.width = (uint32_t)ea_min(job.from.columns, CPU_COLUMNS);
    size_t strips = ea_ceil_div(job.from.columns, job.width);
    EA_TRY(split_rows(from, CPU_ITEMS_A_PART / job.width, ea_ceil_div(CPU_MAX_TASKS, strips), &job,
                      err));
    size_t threads = (size_t)job.from.rows * job.from.columns / CPU_ITEMS_A_PART + 1;
    ea_parallel((int)ea_min(threads, (size_t)from->dev->threads), strips * job.parts, reduce_task,
                &job);
    const ea_partial *partials = job.scratch;
    for (uint32_t column = 0; job.parts > 1 && column < job.from.columns; column++) {
        ea_partial all = partials[column];
        for (size_t part = 1; part < job.parts; part++)
            all = ea_combine(job.summary, all, partials[part * job.from.columns + column]);
        ea_conclude_column(&job, column, all);
    }
    return EA_OK;
}

static ea_status reduce_on_card(ea_array *from, ea_summary_job job, ea_error *err)
{
    ea_cuda *cuda = from->dev->cuda;
    job.width = (uint32_t)ea_power_of_two_from(ea_min(job.from.columns, 32));
    size_t lanes = ea_min(ea_power_of_two_from(job.from.rows), EA_SUMMARY_THREADS / job.width);
    ea_grid grid = {.blocks = ea_ceil_div(job.from.columns, job.width),
                    .threads = (unsigned)ea_max(lanes * job.width, 32),
                    .early = true};
    EA_TRY(split_rows(from, lanes * EA_SUMMARY_BATCH, ea_ceil_div(MAX_BLOCKS, grid.blocks), &job,
                      err));
    grid.block_rows = job.parts;
    EA_TRY(ea_cuda_launch(cuda, "array_ops.cu", "reduce_rows", grid, &job, err));
    grid.block_rows = 1;
    return job.parts > 1 ? ea_cuda_launch(cuda, "array_ops.cu", "reduce_parts", grid, &job, err)
                         : EA_OK;
}

static ea_status sort(ea_array *from, ea_summary_job job, ea_error *err)
{
    size_t bytes = ea_sort_bytes(1, from->root->matrix.rows);
    EA_TRY(ea_array_scratch(from, bytes, "sorting", &job.scratch, err));
    ea_sort_job sorting = {.keys = job.from,
                           .order = job.scratch,
                           .to = job.to,
                           .summary = job.summary,
                           .segments = 1,
                           .size = job.from.rows,
                           .keep = job.to.rows,
                           .sign = job.summary == EA_TOP_K ? -1 : 1};
    return ea_sort(from->dev, &sorting, err);
}

static const char *wrong_shape(const ea_matrix *from, ea_summary summary, const ea_matrix *to)
{
    if (summary < EA_SORTED)
        return to->columns == 1 && to->rows == from->columns
                   ? NULL
                   : "the result needs a list with an item for each column, or one for a list";
    if (summary >= EA_TOP_K)
        return to->columns == 1 && to->rows <= from->rows ? NULL
                                                          : "the result needs a list of k items";
    if (summary == EA_SORTED && from->columns > 1)
        return to->columns == from->columns && to->rows == from->rows
                   ? NULL
                   : "the result needs a table of the same shape";
    return to->columns == 1 && to->rows == from->rows
               ? NULL
               : "the result needs a list of the same length";
}

ea_status ea_array_summarise(ea_array *from, ea_summary summary, ea_array *to, ea_error *err)
{
    bool of_rows = summary == EA_ARGMIN || summary == EA_ARGMAX || summary > EA_SORTED;
    bool whole = of_rows || (from->matrix.element == EA_OF_INTEGERS && summary > EA_MEAN);
    EA_TRY(ea_array_open(from, true, err));
    EA_TRY(ea_array_open_result(to, (ea_array *[]){from, NULL}, whole, err));
    const char *complaint = wrong_shape(&from->matrix, summary, &to->matrix);
    if (complaint)
        return ea_fail(err, EA_INVALID, "%s", complaint);
    ea_summary_job job = {.from = from->matrix, .to = to->matrix, .summary = summary};
    EA_TRY(summary >= EA_SORTED ? sort(from, job, err)
           : from->dev->cuda    ? reduce_on_card(from, job, err)
                                : reduce_on_cpu(from, job, err));
    ea_array_wrote(to);
    return EA_OK;
}
