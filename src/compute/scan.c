/* Scans and compacts arrays, on either kind of device. */
#include "base/memory.h"
#include "compute/primitives.h"
#include "device/cuda.h"
#include "scan_job.h"

/* Up to here, it is quicker for each block to add up the totals before it than to launch again. */
enum { FEW_TILES = 128 };

static void scan_on_cpu(const ea_scan_job job)
{
    double items = 0, runs = 0, groups = 0, tiles = 0;
    for (uint32_t row = 0; row < job.from.rows; row++) {
        double term = ea_scan_term(&job, row);
        items += term;
        ea_scan_store(&job, row, term, tiles + (groups + (runs + items)));
        if ((row + 1) % EA_SCAN_RUN)
            continue;
        runs += items, items = 0;
        if ((row + 1) % EA_SCAN_GROUP)
            continue;
        groups += runs, runs = 0;
        if ((row + 1) % EA_SCAN_TILE == 0)
            tiles += groups, groups = 0;
    }
}

static ea_status launch(ea_device *dev, const char *kernel, size_t blocks, unsigned threads,
                        const ea_scan_job *job, ea_error *err)
{
    ea_grid grid = {.blocks = blocks, .threads = threads, .early = true};
    return ea_cuda_launch(dev->cuda, "scan.cu", kernel, grid, job, err);
}

static ea_status scan(ea_device *dev, ea_scan_job job, ea_error *err)
{
    if (!dev->cuda) {
        scan_on_cpu(job);
        return EA_OK;
    }
    size_t tiles = ea_ceil_div(job.from.rows, EA_SCAN_TILE);
    unsigned threads = EA_SCAN_TILE / EA_SCAN_RUN;
    job.accumulated = tiles > FEW_TILES;
    EA_TRY(launch(dev, "total_tiles", tiles - 1, threads, &job, err));
    if (job.accumulated)
        EA_TRY(launch(dev, "accumulate_totals", 1, 32, &job, err));
    return launch(dev, "scan_tiles", tiles, threads, &job, err);
}

/* The scratch has room for the totals of any slice, and then for `more_bytes`. */
static ea_status reserve_totals(ea_array *list, size_t more_bytes, ea_scan_job *job, void **more,
                                ea_error *err)
{
    size_t tiles = ea_ceil_div(list->root->matrix.rows, EA_SCAN_TILE);
    void *scratch;
    EA_TRY(ea_array_scratch(list, tiles * sizeof(double) + more_bytes, "a scan", &scratch, err));
    job->totals = scratch;
    if (more)
        *more = job->totals + tiles;
    return EA_OK;
}

ea_status ea_array_scan(ea_array *from, ea_array *to, ea_error *err)
{
    EA_TRY(ea_array_open(from, true, err));
    EA_TRY(ea_array_open_result(to, (ea_array *[]){from, NULL},
                                from->matrix.element == EA_OF_INTEGERS, err));
    ea_scan_job job = {.from = from->matrix, .to = to->matrix};
    if (job.from.columns > 1)
        return ea_fail(err, EA_INVALID, "only a list can be scanned");
    EA_TRY(ea_expect_shape(&job.to, job.from.rows, 1, "the result", err));
    EA_TRY(ea_fault_words(from->dev, &job.faults, err));
    EA_TRY(reserve_totals(from, 0, &job, NULL, err));
    EA_TRY(scan(from->dev, job, err));
    ea_array_wrote(to);
    return EA_OK;
}

static ea_status open_compaction(ea_array *from, ea_array *flags, ea_array *to, ea_array *count,
                                 ea_error *err)
{
    bool whole = !from || from->matrix.element == EA_OF_INTEGERS;
    uint32_t rows = (from ? from : flags)->matrix.rows;
    EA_TRY(ea_array_open(flags, true, err));
    if (from)
        EA_TRY(ea_array_open(from, true, err));
    EA_TRY(ea_array_open_result(to, (ea_array *[]){flags, from, NULL}, whole, err));
    EA_TRY(ea_array_open_result(count, (ea_array *[]){to, flags, from, NULL}, true, err));
    EA_TRY(ea_expect_shape(&flags->matrix, rows, 1, "the flags", err));
    EA_TRY(ea_expect_shape(&to->matrix, rows, from ? from->matrix.columns : 1, "the result", err));
    if (count->matrix.element != EA_OF_INTEGERS)
        return ea_fail(err, EA_INVALID, "the count: expected the type integer");
    return ea_expect_shape(&count->matrix, 1, 1, "the count", err);
}

/* Rows are packed by gathering them with their numbers, which lie in the scratch meanwhile. */
ea_status ea_array_compact(ea_array *from, ea_array *flags, ea_array *to, ea_array *count,
                           ea_error *err)
{
    EA_TRY(open_compaction(from, flags, to, count, err));
    ea_scan_job job = {.from = flags->matrix, .to = to->matrix, .count = count->matrix};
    ea_matrix numbers = {
        .rows = job.from.rows, .columns = 1, .pitch = 1, .element = EA_OF_INTEGERS};
    size_t number_bytes = from ? flags->root->matrix.rows * sizeof(int32_t) : 0;
    EA_TRY(reserve_totals(flags, number_bytes, &job, &numbers.at, err));
    if (from)
        job.to = numbers;
    EA_TRY(scan(to->dev, job, err));
    if (from) {
        ea_indexing_job packing = {
            .from = from->matrix, .to = to->matrix, .indices = numbers, .count = job.count};
        EA_TRY(ea_gather(to->dev, packing, err));
    }
    ea_array_wrote(to);
    return EA_OK;
}
