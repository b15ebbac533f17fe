/* These kernels find crowding distances. A short list takes one launch, which compares all pairs.
 * A long one is sorted by front and value, once for each objective. */
#include "blocks.h"
#include "pareto_job.h"

/* What a point sees of its front in one objective. */
typedef struct {
    double before, after, least, most;
} view;

EA_INLINE double lesser(double a, double b)
{
    return a < b ? a : b;
}

EA_INLINE double greater(double a, double b)
{
    return a > b ? a : b;
}

EA_INLINE double warp_least(double value)
{
    return ea_key_cost(ea_warp_first(ea_ranked_of(ea_key(value), 0)).key);
}

/* Of two equal values, that of the earlier row comes first. */
EA_INLINE double share_among(const uint32_t *fronts, const double *values, uint32_t rows,
                             uint32_t row)
{
    double own = values[row];
    uint32_t front = fronts[row];
    view seen = {-EA_INFINITY, EA_INFINITY, own, own};
#pragma unroll 4
    for (uint32_t other = threadIdx.x % 32; other < rows; other += 32) {
        double value = values[other];
        if ((fronts[other] != front) | (other == row))
            continue;
        if (other < row ? value <= own : value < own)
            seen.before = greater(seen.before, value), seen.least = lesser(seen.least, value);
        else
            seen.after = lesser(seen.after, value), seen.most = greater(seen.most, value);
    }
    seen = {-warp_least(-seen.before), warp_least(seen.after), warp_least(seen.least),
            -warp_least(-seen.most)};
    bool alone = seen.before == -EA_INFINITY && seen.after == EA_INFINITY;
    return ea_crowding_share(seen.before, seen.after, seen.least, seen.most, alone);
}

/* A warp takes a point. */
EA_STOPPABLE_KERNEL(compare_pairs, ea_crowding_job, EA_PAIRS_THREADS)
{
    __shared__ double values[EA_MAX_PAIRED];
    __shared__ uint32_t fronts[EA_MAX_PAIRED];
    uint32_t rows = job.values.rows, row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    double distance = 0;
    ea_await_previous();
    for (uint32_t other = threadIdx.x; other < rows; other += blockDim.x)
        fronts[other] = ea_front_of(&job, other);
    for (uint32_t m = 0; m < job.values.columns; m++) {
        for (uint32_t other = threadIdx.x; other < rows; other += blockDim.x)
            values[other] = ea_item(&job.values, other, m);
        __syncthreads();
        if (row < rows && fronts[row])
            distance += share_among(fronts, values, rows, row);
        __syncthreads();
    }
    if (row < rows && threadIdx.x % 32 == 0)
        ea_set_item(&job.distances, row, 0, distance);
}

/* The other kernels have a thread for each point. */
EA_STOPPABLE_KERNEL(write_keys, ea_crowding_job, EA_CROWDING_THREADS)
{
    uint32_t rows = job.values.rows, row = blockIdx.x * blockDim.x + threadIdx.x;
    ea_await_previous();
    if (row >= rows)
        return;
    double front = ea_front_of(&job, row);
    for (uint32_t m = 0; m < job.values.columns; m++) {
        double *pair = job.keys + 2 * ((size_t)m * rows + row);
        pair[0] = front, pair[1] = ea_item(&job.values, row, m);
    }
}

/* A front has the same span in every objective's order. */
EA_STOPPABLE_KERNEL(note_places, ea_crowding_job, EA_CROWDING_THREADS)
{
    uint32_t rows = job.values.rows, place = blockIdx.x * blockDim.x + threadIdx.x;
    ea_await_previous();
    if (place >= rows)
        return;
    for (size_t start = 0; start < (size_t)job.values.columns * rows; start += rows)
        job.places[start + job.order[start + place].index] = place;
    uint64_t key = job.order[place].key;
    ea_front_span *span = job.spans + (uint32_t)ea_key_cost(key);
    if (place == 0 || job.order[place - 1].key != key)
        span->first = place;
    if (place + 1 == rows || job.order[place + 1].key != key)
        span->last = place;
}

EA_INLINE double value_at(const ea_crowding_job &job, uint32_t m, uint32_t place)
{
    size_t start = (size_t)m * job.values.rows;
    return job.keys[2 * (start + job.order[start + place].index) + 1];
}

EA_STOPPABLE_KERNEL(add_shares, ea_crowding_job, EA_CROWDING_THREADS)
{
    uint32_t rows = job.values.rows, row = blockIdx.x * blockDim.x + threadIdx.x;
    ea_await_previous();
    if (row >= rows)
        return;
    uint32_t front = (uint32_t)job.keys[2 * (size_t)row];
    ea_front_span span = job.spans[front];
    double distance = 0;
    for (uint32_t m = 0; front && m < job.values.columns; m++) {
        uint32_t place = job.places[(size_t)m * rows + row];
        double before = place > span.first ? value_at(job, m, place - 1) : -EA_INFINITY;
        double after = place < span.last ? value_at(job, m, place + 1) : EA_INFINITY;
        distance += ea_crowding_share(before, after, value_at(job, m, span.first),
                                      value_at(job, m, span.last), span.first == span.last);
    }
    ea_set_item(&job.distances, row, 0, distance);
}
