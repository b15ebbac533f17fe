/* These kernels gather and scatter rows. `width` neighbouring threads share a row, and the grid's
 * second dimension covers the rest of a row that is longer. */
#include "blocks.h"
#include "indexing_job.h"
#include "replay.h"

enum { BATCH = 8 };

EA_INLINE uint32_t own_row(const ea_indexing_job *job)
{
    return blockIdx.x * (blockDim.x / job->width) + threadIdx.x / job->width;
}

EA_INLINE uint32_t own_column(const ea_indexing_job *job)
{
    return blockIdx.y * job->width + threadIdx.x % job->width;
}

EA_INLINE uint4 *row_of_vectors(const ea_matrix *matrix, size_t row)
{
    return (uint4 *)matrix->at + row * matrix->pitch / (matrix->element == EA_OF_FP64 ? 2 : 4);
}

extern "C" __global__ void gather_rows(const __grid_constant__ ea_indexing_job job,
                                       ea_replay replay)
{
    uint32_t row = own_row(&job), column = own_column(&job), source;
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    if (row >= ea_gathered_rows(&job) || column >= (job.vectors ? job.vectors : job.to.columns) ||
        !ea_indexed_row(&job, row, &job.from, EA_GATHER_INDEX, &source))
        return;
    if (job.vectors)
        row_of_vectors(&job.to, row)[column] = row_of_vectors(&job.from, source)[column];
    else
        ea_set_item(&job.to, row, column, ea_item(&job.from, source, column));
}

extern "C" __global__ void add_integers(const __grid_constant__ ea_indexing_job job,
                                        ea_replay replay)
{
    uint32_t row = own_row(&job), column = own_column(&job), cell;
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    if (row < job.indices.rows && column < job.to.columns &&
        ea_indexed_row(&job, row, &job.to, EA_ADD_INDEX, &cell))
        ea_add_integer(&job, cell, column, ea_addend(&job, row, column));
}

/* Adds the rows whose sorted entries share the key at `first`, rounding as a plain loop would.
 * A batch's loads are unconditional, so they overlap. */
template <class T>
EA_INLINE double add_rows(const ea_indexing_job *job, uint32_t first, uint32_t column, double sum)
{
    const T *items = (const T *)job->from.at;
    size_t offset = ea_item_offset(&job->from, 0, column);
    size_t pitch = job->from.group ? job->from.group : job->from.pitch;
    uint64_t key = job->entries[first].key;
    for (uint32_t start = first, rows = job->indices.rows;; start += BATCH) {
        ea_ranked entries[BATCH];
        T batch[BATCH];
        EA_UNROLL
        for (uint32_t k = 0; k < BATCH; k++)
            entries[k] = job->entries[min(start + k, rows - 1)];
        EA_UNROLL
        for (uint32_t k = 0; k < BATCH; k++)
            batch[k] = items ? items[offset + entries[k].index * pitch] : 0;
        EA_UNROLL
        for (uint32_t k = 0; k < BATCH; k++) {
            if (start + k >= rows || entries[k].key != key)
                return sum;
            sum += items ? batch[k] : job->constant;
            sum = job->to.element == EA_OF_FP32 ? (float)sum : sum;
        }
    }
}

/* The indices have been sorted, and the thread at the first of each cell's rows adds them all. */
extern "C" __global__ void add_in_order(const __grid_constant__ ea_indexing_job job,
                                        ea_replay replay)
{
    uint32_t place = own_row(&job), column = own_column(&job), cell;
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    if (place >= job.indices.rows || column >= job.to.columns ||
        (place && job.entries[place - 1].key == job.entries[place].key) ||
        !ea_indexed_row(&job, job.entries[place].index, &job.to, EA_ADD_INDEX, &cell))
        return;
    double sum = ea_item(&job.to, cell, column);
    sum = job.from.element == EA_OF_FP32   ? add_rows<float>(&job, place, column, sum)
          : job.from.element == EA_OF_FP64 ? add_rows<double>(&job, place, column, sum)
                                           : add_rows<int>(&job, place, column, sum);
    ea_set_item(&job.to, cell, column, sum);
}

/* A key and a row do not fit one atomic operation, so scatter_min settles first each cell's least
 * key, and then the first row that has it. A claim holds their complements, so that 0 is no claim.
 */
EA_INLINE ea_ranked *own_claim(const ea_indexing_job *job, uint64_t *key)
{
    uint32_t row = own_row(job), cell;
    if (row >= job->indices.rows || !ea_indexed_row(job, row, &job->to, EA_MIN_INDEX, &cell))
        return nullptr;
    double value = ea_item(&job->from, row, 0);
    *key = ~ea_key(value);
    return ea_improves(job, value, cell) ? job->entries + cell : nullptr;
}

extern "C" __global__ void claim_keys(const __grid_constant__ ea_indexing_job job, ea_replay replay)
{
    uint64_t key;
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    if (ea_ranked *claim = own_claim(&job, &key))
        atomicMax(&claim->key, key);
}

extern "C" __global__ void claim_rows(const __grid_constant__ ea_indexing_job job, ea_replay replay)
{
    uint64_t key;
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    ea_ranked *claim = own_claim(&job, &key);
    if (claim && claim->key == key)
        atomicMax(&claim->index, ~own_row(&job));
}

/* This has a thread for each cell, and leaves the claims cleared for the next call. */
extern "C" __global__ void grant_claims(const __grid_constant__ ea_indexing_job job,
                                        ea_replay replay)
{
    uint32_t cell = own_row(&job);
    ea_await_previous();
    if (ea_has_stopped(replay))
        return;
    if (cell >= job.to.rows)
        return;
    ea_ranked claim = job.entries[cell];
    if (job.winners.at)
        ea_set_item(&job.winners, cell, 0, claim.key ? ~claim.index + 1 : 0);
    if (!claim.key)
        return;
    ea_set_item(&job.to, cell, 0, ea_item(&job.from, ~claim.index, 0));
    job.entries[cell] = ea_ranked_of(0, 0);
}
