/* The evaluation of Franco, Krasnogor and Bacardit (2010), as a yardstick: see ea_published_job.
 *
 * The first kernel has a thread for each rule and row, 512 rows a block, and reduces the three
 * counts in shared memory. The second sums one count of one rule over those blocks. */
#include "rule_match.h"

enum { MATCHED, CORRECT, POSITIVE, COUNTS };

template <int N> EA_INLINE void reduce(uint32_t (*sums)[EA_BLOCK_ROWS])
{
    for (uint32_t half = EA_BLOCK_ROWS / 2; half; half /= 2) {
        __syncthreads();
        for (int c = 0; c < N && threadIdx.x < half; c++)
            sums[c][threadIdx.x] += sums[c][threadIdx.x + half];
    }
}

extern "C" __global__ void match_rows(const __grid_constant__ ea_published_job job)
{
    __shared__ uint32_t sums[COUNTS][EA_BLOCK_ROWS];
    const ea_window *window = &job.count.window;
    uint32_t slot = job.first_rule + blockIdx.y, t = threadIdx.x;
    ea_rule rule = ea_rule_at(&job.count.rules, slot);
    if (!ea_needs_counting(rule.head, window))
        return;
    size_t p = ea_first_piece(window, slot / job.count.slots) + blockIdx.x;
    bool present = ea_bit(window->masks + p * EA_BLOCK_WORDS, t);
    bool positive = present && window->pieces[p].class_id == rule.head->class_id;
    bool matched = present && ea_row_matches(&job.count.index, rule,
                                             window->pieces[p].block * EA_BLOCK_ROWS + t);
    uint32_t weight = window->weights ? window->weights[p] : 1;
    sums[MATCHED][t] = matched ? weight : 0;
    sums[CORRECT][t] = matched && positive ? weight : 0;
    sums[POSITIVE][t] = positive ? weight : 0;
    reduce<COUNTS>(sums);
    for (size_t c = 0; c < COUNTS && t == 0; c++)
        job.partial[(c * job.rule_count + blockIdx.y) * gridDim.x + blockIdx.x] = sums[c][0];
}

/* Block x is the rule and y the count. Positives are known, but are summed as in the paper. */
extern "C" __global__ void sum_blocks(const __grid_constant__ ea_published_job job)
{
    __shared__ uint32_t sums[1][EA_BLOCK_ROWS];
    uint32_t slot = job.first_rule + blockIdx.x, blocks = job.count.window.piece_count, sum = 0;
    if (!ea_needs_counting(job.count.rules.first.head + slot, &job.count.window))
        return;
    const uint32_t *partial =
        job.partial + ((size_t)blockIdx.y * job.rule_count + blockIdx.x) * blocks;
    for (uint32_t block = threadIdx.x; block < blocks; block += EA_BLOCK_ROWS)
        sum += partial[block];
    sums[0][threadIdx.x] = sum;
    reduce<1>(sums);
    if (threadIdx.x == 0 && blockIdx.y != POSITIVE)
        atomicAdd(&job.count.sums[slot], (uint64_t)sums[0][0] << 32 * blockIdx.y);
}
