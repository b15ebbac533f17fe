/* These kernels find crowding distances. For each objective, the points are put in order of their
 * fronts, values and rows. A short list takes one launch for that, and a long one is sorted. */
#include "blocks.h"
#include "pareto_job.h"

EA_INLINE void store_place(const ea_crowding_job &job, uint32_t m, uint32_t row, uint32_t place)
{
    size_t start = (size_t)m * job.values.rows;
    job.places[start + row] = place;
    job.sorted[start + place] = ea_item(&job.values, row, m);
}

/* Its index is the point's front. A row past the end comes after all others. */
EA_INLINE ea_ranked entry_of(const ea_crowding_job &job, uint32_t m, uint32_t row)
{
    if (row >= job.values.rows)
        return EA_NOBODY;
    double value = ea_item(&job.values, row, m);
    return ea_ranked_of(value != value ? EA_INFINITE_KEY : ea_key(value), ea_front_of(&job, row));
}

/* How many points are in lower fronts than a point, in its front, and before it there. */
typedef struct {
    uint32_t lower, same, before;
} tally;

/* The first `earlier` entries are of lower rows than the point's own, so they win a tie. */
EA_INLINE void count_entries(const ea_ranked *entries, ea_ranked own, uint32_t earlier, tally *t)
{
    uint64_t bound = own.key + (earlier >= 32);
    EA_UNROLL
    for (uint32_t k = 0; k < 32; k++) {
        ea_ranked other = entries[k];
        t->lower += other.index < own.index;
        t->same += other.index == own.index;
        t->before += (other.index == own.index) & (other.key < bound);
    }
    for (uint32_t k = 0; earlier < 32 && k < earlier; k++)
        t->before += (entries[k].index == own.index) & (entries[k].key == own.key);
}

/* A block takes one objective of 32 points, one in each lane. Each warp counts in another part of
 * the list. */
EA_STOPPABLE_KERNEL(count_places, ea_crowding_job, EA_COUNTING_THREADS)
{
    __shared__ ea_ranked entries[EA_COUNTING_THREADS];
    __shared__ tally of_lane[32];
    uint32_t lane = threadIdx.x % 32, row = blockIdx.x * 32 + lane, m = blockIdx.y;
    tally t = {};
    if (threadIdx.x < 32)
        of_lane[lane] = t;
    ea_await_previous();
    ea_ranked own = entry_of(job, m, row);
    for (uint32_t first = threadIdx.x - lane; first < job.values.rows; first += blockDim.x) {
        entries[threadIdx.x] = entry_of(job, m, first + lane);
        __syncwarp();
        count_entries(entries + threadIdx.x - lane, own, row > first ? row - first : 0, &t);
        __syncwarp();
    }
    __syncthreads();
    atomicAdd(&of_lane[lane].lower, t.lower);
    atomicAdd(&of_lane[lane].same, t.same);
    atomicAdd(&of_lane[lane].before, t.before);
    __syncthreads();
    if (threadIdx.x >= 32 || row >= job.values.rows)
        return;
    t = of_lane[lane];
    store_place(job, m, row, t.lower + t.before);
    if (m == 0 && t.before == 0)
        job.spans[own.index] = {t.lower, t.lower + t.same - 1};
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
    for (uint32_t m = 0; m < job.values.columns; m++)
        store_place(job, m, job.order[(size_t)m * rows + place].index, place);
    uint64_t key = job.order[place].key;
    ea_front_span *span = job.spans + (uint32_t)ea_key_cost(key);
    if (place == 0 || job.order[place - 1].key != key)
        span->first = place;
    if (place + 1 == rows || job.order[place + 1].key != key)
        span->last = place;
}

EA_STOPPABLE_KERNEL(add_shares, ea_crowding_job, EA_CROWDING_THREADS)
{
    uint32_t rows = job.values.rows, row = blockIdx.x * blockDim.x + threadIdx.x;
    ea_await_previous();
    if (row >= rows)
        return;
    uint32_t front = ea_front_of(&job, row);
    ea_front_span span = job.spans[front];
    double distance = 0;
    for (uint32_t m = 0; front && m < job.values.columns; m++) {
        uint32_t place = job.places[(size_t)m * rows + row];
        const double *sorted = job.sorted + (size_t)m * rows;
        double before = place > span.first ? sorted[place - 1] : -EA_INFINITY;
        double after = place < span.last ? sorted[place + 1] : EA_INFINITY;
        distance += ea_crowding_share(before, after, sorted[span.first], sorted[span.last],
                                      span.first == span.last);
    }
    ea_set_item(&job.distances, row, 0, distance);
}
