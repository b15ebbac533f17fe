/* Cuts the steps of matrix_steps.h into tasks for the CPU's threads. */
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "compute/matrix_loops.h"
#include "compute/matrix_steps.h"
#include "compute/program.h"
#include "device/openblas.h"

/* OpenBLAS's digits depend on the shape of a tile, so that must not depend on the threads. */
enum { TILE_COLUMNS = 128, OPENBLAS_ROWS = 128, OPENBLAS_COLUMNS = 256, SOLVED_ROWS = 64 };

static ea_matrix_loops loops_of(ea_algebra on)
{
    return on.fp64 ? EA_FOR_SIMD(on.dev->simd, ea_fp64_matrix)
                   : EA_FOR_SIMD(on.dev->simd, ea_fp32_matrix);
}

/* A vector instruction does several multiplications at once. */
static int threads_for(ea_algebra on, double multiplications)
{
    return ea_threads_for(on.dev->threads, multiplications / 4);
}

static ea_operand in_batch(ea_algebra on, ea_operand of, size_t batch)
{
    of.at = (char *)of.at + batch * (size_t)of.batch_step * ea_real_bytes(on.fp64);
    return of;
}

typedef struct {
    ea_algebra on;
    ea_product_job job;
    size_t rows, columns; /* of a tile */
    const ea_openblas *library;
} tiling;

static void multiply_tile(const void *context, size_t number)
{
    const tiling *t = context;
    ea_product_job job = t->job;
    size_t across = ea_ceil_div(job.columns, t->columns), down = ea_ceil_div(job.rows, t->rows);
    size_t batch = number / (across * down);
    uint32_t left = number % across * t->columns, top = number / across % down * t->rows;
    if (ea_current->interrupted)
        return;
    job.into = ea_corner(t->on, in_batch(t->on, job.into, batch), top, left);
    job.a = ea_corner(t->on, in_batch(t->on, job.a, batch), top, 0);
    job.b = ea_corner(t->on, in_batch(t->on, job.b, batch), 0, left);
    job.rows = (uint32_t)ea_min(job.rows - top, t->rows);
    job.columns = (uint32_t)ea_min(job.columns - left, t->columns);
    job.batches = 1;
    if (t->library)
        ea_openblas_gemm(t->library, ea_gemm_of(t->on, &job));
    else if (t->job.rows <= EA_THIN)
        loops_of(t->on).multiply_thin(&job);
    else
        loops_of(t->on).multiply_tile(&job);
}

/* Long stretches of a row are read fastest, so a thin product gets as few tasks as will do. */
static size_t thin_columns(const ea_product_job *job, int threads)
{
    size_t shares = ea_ceil_div((size_t)threads, job->batches);
    size_t tasks = ea_round_up(ea_ceil_div(job->columns, EA_THIN_COLUMNS), shares);
    return ea_round_up(ea_ceil_div(job->columns, tasks), EA_MATRIX_GROUP);
}

static ea_status multiply(ea_algebra on, ea_product_job job, ea_error *err)
{
    int threads = threads_for(on, (double)job.rows * job.columns * job.depth * job.batches);
    tiling t = {on, job, EA_TILE_ROWS, TILE_COLUMNS, NULL};
    if (job.rows <= EA_THIN)
        t.columns = thin_columns(&job, threads);
    else if (on.large)
        t.library = ea_openblas_borrow();
    if (t.library) {
        t.rows = OPENBLAS_ROWS, t.columns = OPENBLAS_COLUMNS;
        threads = (int)ea_min((size_t)threads, EA_OPENBLAS_CALLERS);
    }
    size_t tiles = ea_ceil_div(job.rows, t.rows) * ea_ceil_div(job.columns, t.columns);
    ea_parallel(threads, tiles * job.batches, multiply_tile, &t);
    ea_openblas_return(t.library);
    return ea_poll_interrupt(err);
}

typedef struct {
    ea_algebra on;
    ea_factor_job job;
} factoring;

static void copy_row(const void *context, size_t row)
{
    const factoring *f = context;
    size_t item = ea_real_bytes(f->on.fp64), kept = row % f->job.size + 1;
    char *to = ea_corner(f->on, f->job.into, (long long)row, 0).at;
    memmove(to, ea_corner(f->on, f->job.from, (long long)row, 0).at, kept * item);
    memset(to + kept * item, 0, (f->job.size - kept) * item);
}

static ea_status copy_lower(ea_algebra on, ea_factor_job job, ea_error *err)
{
    size_t rows = (size_t)job.batches * job.size;
    ea_parallel(threads_for(on, (double)rows * job.size), rows, copy_row, &(factoring){on, job});
    return ea_poll_interrupt(err);
}

static void report(const ea_factor_job *job, uint32_t batch, bool failed)
{
    if (job->failed && (failed || !job->continues))
        job->failed[batch] = failed;
    if (!job->failed && failed) {
#pragma omp critical(ea_matrix_fault)
        *job->fault = (uint32_t)ea_max(*job->fault, ~batch);
    }
}

static void factor_group(const void *context, size_t number)
{
    const factoring *f = context;
    ea_factor_job group = f->job;
    uint32_t first = (uint32_t)number * EA_MATRIX_GROUP;
    group.into = in_batch(f->on, group.into, first);
    group.from = in_batch(f->on, group.from, first);
    group.batches = (uint32_t)ea_min(group.batches - first, EA_MATRIX_GROUP);
    uint32_t failures = loops_of(f->on).factor_blocks(&group);
    for (uint32_t n = 0; n < group.batches; n++)
        report(&f->job, first + n, failures >> n & 1);
}

static ea_status factor_blocks(ea_algebra on, ea_factor_job job, ea_error *err)
{
    ea_parallel(threads_for(on, 16.0 * job.size * job.size * job.batches),
                ea_ceil_div(job.batches, EA_MATRIX_GROUP), factor_group, &(factoring){on, job});
    return ea_poll_interrupt(err);
}

typedef struct {
    ea_algebra on;
    ea_solve_job job;
} solving;

static void solve_rows(const void *context, size_t number)
{
    const solving *s = context;
    ea_solve_job job = s->job;
    size_t shares = ea_ceil_div(job.rows, SOLVED_ROWS);
    uint32_t first = number % shares * SOLVED_ROWS;
    job.factor = in_batch(s->on, job.factor, number / shares);
    job.b = ea_corner(s->on, in_batch(s->on, job.b, number / shares), first, 0);
    job.rows = (uint32_t)ea_min(job.rows - first, SOLVED_ROWS);
    loops_of(s->on).solve_block(&job);
}

static ea_status solve_blocks(ea_algebra on, ea_solve_job job, ea_error *err)
{
    ea_parallel(threads_for(on, (job.rows + 4.0) * job.size * job.size * job.batches),
                ea_ceil_div(job.rows, SOLVED_ROWS) * job.batches, solve_rows, &(solving){on, job});
    return ea_poll_interrupt(err);
}

const ea_matrix_steps ea_matrix_steps_cpu = {multiply, copy_lower, factor_blocks, solve_blocks};
