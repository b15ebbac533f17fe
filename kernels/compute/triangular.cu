/* These kernels factor and solve with blocks of up to EA_PANEL columns, which a team of threads
 * holds in its registers, and move the triangles of larger matrices. */
#include "settings.h"

#include "blocks.h"
#include "matrix_jobs.h"
#include "real.h"

#define KERNEL(name, type)                                                                         \
    extern "C" __global__ void __launch_bounds__(EA_MATRIX_THREADS)                                \
        name(const __grid_constant__ type job)

#define FOR_TEAM(function, job)                                                                    \
    (ea_panel_team((job).size) == 4    ? function<4>(&(job))                                       \
     : ea_panel_team((job).size) == 8  ? function<8>(&(job))                                       \
     : ea_panel_team((job).size) == 16 ? function<16>(&(job))                                      \
                                       : function<32>(&(job)))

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

/* A thread holds a column, so a team reads and writes whole rows. The identity pads the block. It
 * is factored as L D L', which leaves all the square roots to be taken together at the end. */
template <int TEAM> EA_INLINE void factor_block(const ea_factor_job *job)
{
    size_t batch = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / TEAM;
    uint32_t own = threadIdx.x % TEAM, size = batch < job->batches ? job->size : 0;
    real column[TEAM], own_pivot = 1;
    bool good = true;
    EA_UNROLL
    for (uint32_t row = 0; row < TEAM; row++)
        column[row] = own <= row && row < size ? EA_ITEM(job->from, batch, row, own) : row == own;
    EA_UNROLL
    for (uint32_t k = 0; k < TEAM; k++) {
        real pivot = __shfl_sync(~0u, column[k], k, TEAM), inverse = 1 / pivot, in_own_row = 0;
        good &= is_good_pivot(pivot);
        own_pivot = k == own ? pivot : own_pivot;
        EA_UNROLL
        for (uint32_t row = k + 1; row < TEAM; row++) {
            real item = __shfl_sync(~0u, column[row], k, TEAM);
            in_own_row = row == own ? item * inverse : in_own_row;
            column[row] -= item * in_own_row;
        }
    }
    real root = EA_MATH(sqrt)(own_pivot), inverse = 1 / root;
    EA_UNROLL
    for (uint32_t row = 0; row < TEAM; row++)
        if (row < size && own < size)
            EA_ITEM(job->into, batch, row, own) = row > own    ? column[row] * inverse
                                                  : row == own ? root
                                                               : 0;
    if (own || !size)
        return;
    if (!good)
        report_failure(job, batch);
    else if (job->failed && !job->continues)
        job->failed[batch] = 0;
}

KERNEL(factor_blocks, ea_factor_job)
{
    ea_await_previous();
    FOR_TEAM(factor_block, job);
}

/* A thread holds a row of the factor, divided by its diagonal item, and one unknown at a time. All
 * teams go round the loop equally often, as those in a warp must shuffle together. */
template <int TEAM> EA_INLINE void solve_block(const ea_solve_job *job)
{
    size_t team = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / TEAM, batch = team / job->teams;
    uint32_t own = threadIdx.x % TEAM, turn = team % job->teams;
    bool inside = batch < job->batches && own < job->size;
    real inverse = inside ? 1 / EA_ITEM(job->factor, batch, own, own) : 0, scaled[TEAM];
    EA_UNROLL
    for (uint32_t k = 0; k < TEAM; k++)
        scaled[k] = inside && k < own ? EA_ITEM(job->factor, batch, own, k) : 0;
    EA_UNROLL
    for (uint32_t k = 0; k < TEAM; k++)
        scaled[k] *= inverse;
    for (uint32_t row = turn; row - turn < job->rows; row += job->teams) {
        bool counts = inside && row < job->rows;
        real x = counts ? EA_ITEM(job->b, batch, row, own) * inverse : 0;
        EA_UNROLL
        for (uint32_t k = 0; k < TEAM - 1; k++) {
            real known = __shfl_sync(~0u, x, k, TEAM);
            x = k < own ? x - scaled[k] * known : x;
        }
        if (counts)
            EA_ITEM(job->b, batch, row, own) = x;
    }
}

KERNEL(solve_blocks, ea_solve_job)
{
    ea_await_previous();
    FOR_TEAM(solve_block, job);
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
