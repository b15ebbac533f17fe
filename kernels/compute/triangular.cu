/* These kernels factor and solve with blocks of up to EA_PANEL columns, which a team of threads
 * holds in its registers, and move the triangles of larger matrices. */
#include "settings.h"

#include "blocks.h"
#include "matrix_jobs.h"
#include "real.h"

#define KERNEL(name, type) EA_STOPPABLE_KERNEL(name, type, EA_MATRIX_THREADS)

/* Registers are indexed only by unrolled loops, which skip what a block lacks this many at once. */
enum { GROUP = 8 };

EA_INLINE bool is_good_pivot(real pivot)
{
    return pivot > 0 && pivot < (real)EA_INFINITY;
}

EA_INLINE void report_failure(const ea_factor_job *job, uint32_t batch)
{
    if (job->failed)
        job->failed[batch] = 1;
    else
        atomicMax(job->fault, ~batch);
}

/* Takes the outer product of column k from the columns after it. column[n] is a thread's item in
 * row k + n, and moves up by one place, so that every step can run the same code. */
EA_INLINE void eliminate(real *column, uint32_t k, real inverse_pivot, uint32_t size)
{
    uint32_t team = ea_panel_team(size), own = threadIdx.x & (team - 1);
    real in_own_row = 0; /* the rows above a thread's own are no part of the triangle */
    EA_UNROLL
    for (uint32_t first = 1; first < EA_PANEL; first += GROUP) {
        if (k + first >= size)
            break;
        EA_UNROLL
        for (uint32_t n = first; n < first + GROUP && n < EA_PANEL; n++) {
            real item = __shfl_sync(~0u, column[n], k, (int)team);
            in_own_row = k + n == own ? item * inverse_pivot : in_own_row;
            column[n - 1] = column[n] - item * in_own_row;
        }
    }
}

/* A thread holds a column, so a team reads and writes whole rows. */
KERNEL(factor_blocks, ea_factor_job)
{
    uint32_t team = ea_panel_team(job.size), own = threadIdx.x & (team - 1);
    uint32_t batch = blockIdx.x * (blockDim.x / team) + threadIdx.x / team;
    bool inside = batch < job.batches && own < job.size, good = true;
    real column[EA_PANEL], own_scale = 0;
    ea_await_previous();
    EA_UNROLL
    for (uint32_t row = 0; row < EA_PANEL; row++)
        column[row] =
            inside && own <= row && row < job.size ? EA_ITEM(job.from, batch, row, own) : 0;
#pragma unroll 1
    for (uint32_t k = 0; k < job.size; k++) {
        real pivot = __shfl_sync(~0u, column[0], k, (int)team), scale = EA_MATH(rsqrt)(pivot);
        good &= is_good_pivot(pivot);
        own_scale = k == own ? scale : own_scale;
        if (inside)
            EA_ITEM(job.into, batch, k, own) = own <= k ? column[0] * own_scale : 0;
        eliminate(column, k, scale * scale, job.size);
    }
    if (!inside || own)
        return;
    if (!good)
        report_failure(&job, batch);
    else if (job.failed && !job.continues)
        job.failed[batch] = 0;
}

/* Given a thread's row of a system with ones on its diagonal, returns the thread's unknown. */
EA_INLINE real substitute(const real *coefficients, real x, uint32_t size)
{
    uint32_t team = ea_panel_team(size), own = threadIdx.x & (team - 1);
    EA_UNROLL
    for (uint32_t first = 0; first < EA_PANEL; first += GROUP) {
        if (first + 1 >= size)
            break;
        EA_UNROLL
        for (uint32_t k = first; k < first + GROUP; k++) {
            real known = __shfl_sync(~0u, x, k, (int)team);
            x = k < own ? x - coefficients[k] * known : x;
        }
    }
    return x;
}

/* A thread holds a row of the factor, divided by its diagonal item. All teams go round the loop
 * equally often, as those in a warp must shuffle together. */
KERNEL(solve_blocks, ea_solve_job)
{
    uint32_t team = ea_panel_team(job.size), own = threadIdx.x & (team - 1);
    uint32_t number = blockIdx.x * (blockDim.x / team) + threadIdx.x / team;
    uint32_t batch = number / job.teams, turn = number % job.teams;
    bool inside = batch < job.batches && own < job.size;
    real coefficients[EA_PANEL];
    ea_await_previous();
    EA_UNROLL
    for (uint32_t k = 0; k < EA_PANEL; k++)
        coefficients[k] = inside && k < own ? EA_ITEM(job.factor, batch, own, k) : 0;
    real inverse = inside ? 1 / EA_ITEM(job.factor, batch, own, own) : 0;
    EA_UNROLL
    for (uint32_t k = 0; k < EA_PANEL; k++)
        coefficients[k] *= inverse;
#pragma unroll 1
    for (uint32_t first = 0; first < job.rows; first += job.teams) {
        bool counts = inside && first + turn < job.rows;
        real *item = &EA_ITEM(job.b, batch, first + turn, own);
        real x = substitute(coefficients, counts ? *item * inverse : 0, job.size);
        if (counts)
            *item = x;
    }
}

/* A warp copies a row up to the diagonal, and clears the rest. */
KERNEL(copy_lower, ea_factor_job)
{
    size_t number = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / 32, batch = number / job.size;
    uint32_t row = number % job.size;
    ea_await_previous();
    for (uint32_t column = threadIdx.x % 32; column < job.size && batch < job.batches; column += 32)
        EA_ITEM(job.into, batch, row, column) =
            column <= row ? EA_ITEM(job.from, batch, row, column) : 0;
}

/* cuSOLVER stores by columns, so its lower triangle is our upper one. In the two kernels that move
 * a triangle there and back, a block owns a tile below the diagonal and its mirror image. */

enum { TILE = EA_PANEL, TILE_ROWS_AT_ONCE = EA_MATRIX_THREADS / TILE };

template <bool BACK> EA_INLINE void mirror_tile(const ea_factor_job *job)
{
    __shared__ real tile[TILE][TILE + 1];
    uint32_t top = (BACK ? blockIdx.x : blockIdx.y) * TILE, x = threadIdx.x % TILE;
    uint32_t left = (BACK ? blockIdx.y : blockIdx.x) * TILE;
    for (uint32_t y = threadIdx.x / TILE; y < TILE; y += TILE_ROWS_AT_ONCE)
        if (top + y < job->size && left + x < job->size)
            tile[y][x] = EA_ITEM(BACK ? job->into : job->from, 0, top + y, left + x);
    __syncthreads();
    for (uint32_t y = threadIdx.x / TILE; y < TILE; y += TILE_ROWS_AT_ONCE) {
        if (BACK && top + y < left + x && left + x < job->size)
            EA_ITEM(job->into, 0, top + y, left + x) = 0;
        if (left + y < job->size && top + x < job->size && (!BACK || top + x <= left + y))
            EA_ITEM(job->into, 0, left + y, top + x) = tile[x][y];
        if (BACK && top + x == left + y && top + x < job->size &&
            (*job->library_status || !is_good_pivot(tile[x][y])))
            report_failure(job, 0);
    }
}

KERNEL(lower_to_upper, ea_factor_job)
{
    if (job.failed && blockIdx.x + blockIdx.y + threadIdx.x == 0)
        job.failed[0] = 0;
    if (blockIdx.x <= blockIdx.y)
        mirror_tile<false>(&job);
}

/* It looks at the diagonal too, so as not to count on cuSOLVER to notice a NaN. */
KERNEL(upper_to_lower, ea_factor_job)
{
    if (blockIdx.x <= blockIdx.y)
        mirror_tile<true>(&job);
}
