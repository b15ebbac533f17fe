/* These kernels find the terms of a hypervolume or of an IGD, and `add_terms` adds them up. */
#include "blocks.h"
#include "indicators_job.h"

EA_INLINE size_t own_thread()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

typedef struct {
    uint32_t first, end;
} run;

/* Shares all boxes among the threads of one block. */
EA_INLINE run own_run(const ea_indicator_job &job)
{
    uint32_t length = (job.values.rows + blockDim.x - 1) / blockDim.x;
    return {threadIdx.x * length, min((threadIdx.x + 1) * length, job.values.rows)};
}

EA_STOPPABLE_KERNEL(find_boxes, ea_indicator_job, EA_INDICATOR_THREADS)
{
    size_t row = own_thread();
    ea_await_previous();
    if (row < job.values.rows)
        ea_find_box(&job, row, job.sides + row * job.values.columns);
}

EA_INLINE const double *box_at(const ea_indicator_job &job, uint32_t place)
{
    return job.sides + (size_t)job.order[place].index * job.values.columns;
}

/* With one objective, a box is a line, which counts as a rectangle of height 1. */
EA_INLINE double height_at(const ea_indicator_job &job, uint32_t place)
{
    return job.values.columns > 1 ? box_at(job, place)[1] : 1;
}

/* For up to two objectives, in one block. From the widest down, each rectangle adds the strip by
 * which it is higher than all before it. Each thread takes a run of them, and writes one term. */
EA_STOPPABLE_KERNEL(add_strips, ea_indicator_job, EA_TOTAL_THREADS)
{
    __shared__ double highest[EA_TOTAL_THREADS];
    run own = own_run(job);
    double height = 0, area = 0;
    ea_await_previous();
    for (uint32_t place = own.first; place < own.end; place++)
        height = fmax(height, height_at(job, place));
    highest[threadIdx.x] = height;
    __syncthreads();
    height = 0;
    for (uint32_t k = 0; own.first < own.end && k < threadIdx.x; k++)
        height = fmax(height, highest[k]);
    for (uint32_t place = own.first; place < own.end; place++) {
        double next = fmax(height, height_at(job, place));
        area += box_at(job, place)[0] * (next - height);
        height = next;
    }
    job.terms[threadIdx.x] = area;
}

/* For three objectives. A thread takes the slab from the end of its box to that of the next less
 * deep one, and adds up the strips of the boxes that go through it. */
EA_STOPPABLE_KERNEL(add_slabs, ea_indicator_job, EA_INDICATOR_THREADS)
{
    __shared__ double tile[EA_INDICATOR_THREADS][3];
    uint32_t rows = job.values.rows, own = own_thread();
    ea_await_previous();
    double depth = own < rows ? box_at(job, own)[2] : 0, next_depth = 0, height = 0, area = 0;
    for (uint32_t start = 0; start < rows; start += EA_INDICATOR_THREADS) {
        for (uint32_t m = 0; m < 3; m++)
            tile[threadIdx.x][m] =
                start + threadIdx.x < rows ? box_at(job, start + threadIdx.x)[m] : 0;
        __syncthreads();
#pragma unroll 8
        for (uint32_t k = 0; k < EA_INDICATOR_THREADS; k++) {
            double width = tile[k][0], top = tile[k][1], end = tile[k][2];
            bool through = (end > depth) | ((end == depth) & (start + k <= own));
            double next = through && top > height ? top : height;
            area += width * (next - height);
            height = next;
            next_depth = !through && end > next_depth ? end : next_depth;
        }
        __syncthreads();
    }
    if (own < rows)
        job.terms[own] = area * (depth - next_depth);
}

/* It has one block, in which each thread takes a run of boxes. */
EA_STOPPABLE_KERNEL(sum_volumes, ea_indicator_job, EA_TOTAL_THREADS)
{
    __shared__ double of_run[EA_TOTAL_THREADS];
    run own = own_run(job);
    double sum = 0, earlier = 0;
    ea_await_previous();
    for (size_t row = own.first; row < own.end; row++) {
        sum += ea_box_volume(job.sides + row * job.values.columns, job.values.columns);
        job.sums[row] = sum;
    }
    of_run[threadIdx.x] = sum;
    __syncthreads();
    for (uint32_t k = 0; own.first < own.end && k < threadIdx.x; k++)
        earlier += of_run[k];
    for (uint32_t row = own.first; row < own.end; row++)
        job.sums[row] += earlier;
}

EA_STOPPABLE_KERNEL(cast_rays, ea_indicator_job, EA_INDICATOR_THREADS)
{
    ea_await_previous();
    if (own_thread() < EA_RAYS)
        job.terms[own_thread()] = ea_ray_term(&job, own_thread());
}

/* A warp takes a point of the reference front. */
EA_STOPPABLE_KERNEL(find_nearest, ea_indicator_job, EA_INDICATOR_THREADS)
{
    size_t target = own_thread() / 32;
    ea_await_previous();
    if (target >= job.term_count)
        return;
    double least = ea_least_square(&job, target, threadIdx.x % 32, 32);
    least = ea_key_cost(ea_warp_first(ea_ranked_of(ea_key(least), 0)).key);
    if (threadIdx.x % 32 == 0)
        job.terms[target] = sqrt(least);
}

/* It has one block. */
EA_STOPPABLE_KERNEL(add_terms, ea_indicator_job, EA_TOTAL_THREADS)
{
    __shared__ double sums[EA_TOTAL_THREADS];
    double sum = 0;
    ea_await_previous();
    for (uint32_t k = threadIdx.x; k < job.term_count; k += blockDim.x)
        sum += job.terms[k];
    for (uint32_t half = EA_TOTAL_THREADS / 2; half; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half)
            sums[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x < half)
            sum += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        ea_set_item(&job.result, 0, 0, ea_indicator_of(&job, sum));
}
