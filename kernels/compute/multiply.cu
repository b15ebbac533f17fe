/* These kernels multiply matrices. blockIdx.y is a part of the depth, and if there are several,
 * add_parts sums their results. Only the sizes of one product decide the order of its additions. */
#include "settings.h"

#include "blocks.h"
#include "matrix_jobs.h"
#include "real.h"

/* The fewer blocks a multiprocessor must hold, the more registers go to loads in flight. */
#define KERNEL(name, blocks) EA_STOPPABLE_KERNEL(name, ea_product_job, EA_MATRIX_THREADS, blocks)

EA_INLINE uint32_t part_start(const ea_product_job *job)
{
    return blockIdx.y * job->part_depth;
}

EA_INLINE uint32_t part_end(const ea_product_job *job)
{
    return min(part_start(job) + job->part_depth, job->depth);
}

EA_INLINE void conclude(const ea_product_job *job, size_t batch, uint32_t row, uint32_t column,
                        real sum)
{
    real *to = &EA_ITEM(job->into, batch, row, column);
    *to = (real)job->scale * sum + (job->keep != 0 ? (real)job->keep * *to : 0);
}

EA_INLINE void store(const ea_product_job *job, size_t batch, uint32_t row, uint32_t column,
                     real sum)
{
    size_t matrix = (size_t)blockIdx.y * job->batches + batch;
    if (row >= job->rows || column >= job->columns)
        return;
    if (job->parts == 1)
        conclude(job, batch, row, column, sum);
    else
        ((real *)job->partials)[(matrix * job->rows + row) * job->columns + column] = sum;
}

KERNEL(add_parts, 3)
{
    size_t item = (size_t)blockIdx.x * blockDim.x + threadIdx.x, row = item / job.columns;
    size_t items = (size_t)job.batches * job.rows * job.columns;
    real sum = 0;
    ea_await_previous();
    if (item >= items)
        return;
#pragma unroll 8
    for (uint32_t part = 0; part < job.parts; part++)
        sum += ((const real *)job.partials)[part * items + item];
    conclude(&job, row / job.rows, row % job.rows, item % job.columns, sum);
}

/* Brings one side of a tile to shared memory, STEP of the depth at a time. It goes by way of
 * registers, so that the next loads overlap the arithmetic. A line is a row of `a` or a column of
 * `b`, and neighbouring threads take whichever items are neighbours in memory. */
template <int TILE, int STEP> struct tile_loader {
    enum { EACH = TILE * STEP / EA_MATRIX_THREADS };
    const real *first;
    long long depth_step, jump;
    uint32_t line, k, line_jump, k_jump, lines;
    real held[EACH];

    __device__ tile_loader(const real *corner, long long line_step, long long k_step,
                           uint32_t lines_left)
    {
        bool along_depth = k_step == 1;
        line = along_depth ? threadIdx.x / STEP : threadIdx.x % TILE;
        k = along_depth ? threadIdx.x % STEP : threadIdx.x / TILE;
        line_jump = along_depth ? EA_MATRIX_THREADS / STEP : 0;
        k_jump = along_depth ? 0 : EA_MATRIX_THREADS / TILE;
        first = corner + line * line_step + k * k_step;
        jump = line_jump * line_step + k_jump * k_step;
        depth_step = k_step, lines = lines_left;
    }

    __device__ void fetch(uint32_t start, uint32_t end)
    {
        const real *from = first + start * depth_step;
        EA_UNROLL
        for (uint32_t n = 0; n < EACH; n++)
            held[n] =
                line + n * line_jump < lines && start + k + n * k_jump < end ? from[n * jump] : 0;
    }

    __device__ void put(real (*tile)[TILE + 1]) const
    {
        EA_UNROLL
        for (uint32_t n = 0; n < EACH; n++)
            tile[k + n * k_jump][line + n * line_jump] = held[n];
    }
};

/* A block computes a square tile, and each of its threads SIDE x SIDE items. A warp's threads lie
 * 4 down and 8 across, and the warps 4 down and 2 across. */
template <int SIDE> EA_INLINE void multiply_tile(const ea_product_job *job)
{
    enum { TILE = 16 * SIDE, STEP = 64 / SIDE };
    __shared__ real of_a[STEP][TILE + 1], of_b[STEP][TILE + 1];
    uint32_t across = (job->columns + TILE - 1) / TILE, down = (job->rows + TILE - 1) / TILE;
    uint32_t left = blockIdx.x % across * TILE, top = blockIdx.x / across % down * TILE;
    uint32_t batch = blockIdx.x / across / down, end = part_end(job);
    uint32_t row = threadIdx.x / 64 * 4 * SIDE + threadIdx.x / 8 % 4;
    uint32_t column = threadIdx.x / 32 % 2 * 8 * SIDE + threadIdx.x % 8;
    bool inside = top + row < job->rows && left + column < job->columns;
    tile_loader<TILE, STEP> a(&EA_ITEM(job->a, batch, top, 0), job->a.row_step, job->a.column_step,
                              job->rows - top);
    tile_loader<TILE, STEP> b(&EA_ITEM(job->b, batch, 0, left), job->b.column_step, job->b.row_step,
                              job->columns - left);
    real sums[SIDE][SIDE] = {};
    ea_await_previous();
    a.fetch(part_start(job), end), b.fetch(part_start(job), end);
    for (uint32_t start = part_start(job); start < end; start += STEP) {
        a.put(of_a), b.put(of_b);
        __syncthreads();
        a.fetch(start + STEP, end), b.fetch(start + STEP, end);
        if (inside) {
            EA_UNROLL
            for (int k = 0; k < STEP; k++) {
                EA_UNROLL
                for (int n = 0; n < SIDE * SIDE; n++)
                    sums[n / SIDE][n % SIDE] +=
                        of_a[k][row + n / SIDE * 4] * of_b[k][column + n % SIDE * 8];
            }
        }
        __syncthreads();
    }
    EA_UNROLL
    for (int n = 0; n < SIDE * SIDE; n++)
        store(job, batch, top + row + n / SIDE * 4, left + column + n % SIDE * 8,
              sums[n / SIDE][n % SIDE]);
}

KERNEL(tiles_of_32, 3)
{
    multiply_tile<2>(&job);
}

KERNEL(tiles_of_64, 2)
{
    multiply_tile<4>(&job);
}

enum { PIECE = 16 / sizeof(real), STRIP = EA_STRIP_BYTES / sizeof(real) };

EA_INLINE void load_piece(real (&to)[1], const real *from)
{
    to[0] = *from;
}

EA_INLINE void load_piece(real (&to)[PIECE], const real *from)
{
    uint4 bits = *(const uint4 *)from;
    memcpy(to, &bits, sizeof bits);
}

/* Adds the terms k = first, first + step, ... of a thin product, for WIDTH columns from `column`.
 * Rows of `a` past its last repeat that one, which saves a branch for each. */
template <int ROWS, int WIDTH>
EA_INLINE void add_terms(const ea_product_job *job, uint32_t batch, uint32_t column, uint32_t first,
                         uint32_t step, real (&sums)[ROWS][WIDTH])
{
    enum { IN_FLIGHT = ROWS == 1 ? 8 : 4 }; /* terms that are loaded before the first is used */
    const real *a = &EA_ITEM(job->a, batch, 0, first), *b = &EA_ITEM(job->b, batch, first, column);
    long long a_jump = step * job->a.column_step, b_jump = step * job->b.row_step;
    uint32_t end = part_end(job);
#pragma unroll 1
    for (uint32_t k = first; k < end; k += IN_FLIGHT * step) {
        real items[IN_FLIGHT][WIDTH] = {}, weights[IN_FLIGHT][ROWS] = {};
        EA_UNROLL
        for (uint32_t n = 0; n < IN_FLIGHT; n++, b += b_jump)
            if (k + n * step < end)
                load_piece(items[n], b);
        EA_UNROLL
        for (uint32_t n = 0; n < IN_FLIGHT; n++, a += a_jump) {
            EA_UNROLL
            for (uint32_t row = 0; row < ROWS; row++)
                weights[n][row] =
                    k + n * step < end ? a[min(row, job->rows - 1) * job->a.row_step] : 0;
        }
        EA_UNROLL
        for (uint32_t n = 0; n < IN_FLIGHT; n++) {
            EA_UNROLL
            for (int m = 0; m < ROWS * WIDTH; m++)
                sums[m / WIDTH][m % WIDTH] += weights[n][m / WIDTH] * items[n][m % WIDTH];
        }
    }
}

/* Adds up the weighted rows of `b`, which must start on 16 bytes. A block takes a strip of the
 * columns, and its threads take the rows in turn. */
template <int ROWS> EA_INLINE void add_weighted_rows(const ea_product_job *job)
{
    enum { ACROSS = STRIP / PIECE, DOWN = EA_MATRIX_THREADS / ACROSS };
    __shared__ real of_thread[DOWN][ROWS][STRIP];
    uint32_t strips = (job->columns + STRIP - 1) / STRIP, batch = blockIdx.x / strips;
    uint32_t left = blockIdx.x % strips * STRIP, own = threadIdx.x % ACROSS * PIECE;
    uint32_t turn = threadIdx.x / ACROSS;
    real sums[ROWS][PIECE] = {};
    ea_await_previous();
    if (left + own < job->columns)
        add_terms(job, batch, left + own, part_start(job) + turn, DOWN, sums);
    EA_UNROLL
    for (int m = 0; m < ROWS * PIECE; m++)
        of_thread[turn][m / PIECE][own + m % PIECE] = sums[m / PIECE][m % PIECE];
    __syncthreads();
    if (threadIdx.x >= ROWS * STRIP)
        return;
    real sum = 0;
    for (int n = 0; n < DOWN; n++)
        sum += of_thread[n][threadIdx.x / STRIP][threadIdx.x % STRIP];
    store(job, batch, threadIdx.x / STRIP, left + threadIdx.x % STRIP, sum);
}

KERNEL(add_rows_once, 3)
{
    add_weighted_rows<1>(&job);
}

KERNEL(add_rows, 3)
{
    add_weighted_rows<EA_THIN>(&job);
}

/* A team takes the dot products of one column of `b` with the rows of `a`. */
template <int ROWS> EA_INLINE void dot_with_column(const ea_product_job *job)
{
    size_t number = (size_t)blockIdx.x * (EA_MATRIX_THREADS / job->team) + threadIdx.x / job->team;
    size_t batch = number / job->columns;
    uint32_t column = number % job->columns, lane = threadIdx.x % job->team;
    real sums[ROWS][1] = {};
    ea_await_previous();
    if (batch < job->batches)
        add_terms(job, batch, column, part_start(job) + lane, job->team, sums);
    EA_UNROLL
    for (int row = 0; row < ROWS; row++) {
        for (uint32_t step = job->team / 2; step; step /= 2)
            sums[row][0] += __shfl_xor_sync(~0u, sums[row][0], step);
        if (batch < job->batches && !lane)
            store(job, batch, row, column, sums[row][0]);
    }
}

KERNEL(dot_columns_once, 3)
{
    dot_with_column<1>(&job);
}

KERNEL(dot_columns, 3)
{
    dot_with_column<EA_THIN>(&job);
}

extern "C" __global__ void copy_into_rows(const __grid_constant__ ea_rows_job job)
{
    size_t item = (size_t)blockIdx.x * blockDim.x + threadIdx.x, row = item / job.from.pitch;
    uint32_t column = item % job.from.pitch;
    ea_await_previous();
    if (row < job.from.rows && column < job.from.columns)
        ((real *)job.to)[item] = (real)ea_item(&job.from, row, column);
}
