/* These kernels rank points by peeling off one front in each round. EA_PARETO_OBJECTIVES is a
 * setting.
 *
 * Each objective is cut into levels at the quantiles of a sample, and each level has the set of
 * the points up to it. The AND of a point's sets holds all that dominate it and a few others, which
 * an exact comparison weeds out. The sets take 32 bytes for each point and objective.
 *
 * A point remembers one that dominates it, and searches again only once that one has a rank. The
 * search goes on from there, so all rounds together read a point's sets little more than once. */
#include "blocks.h"
#include "pareto_job.h"
#include "settings.h"

#define RANKED                                                                                     \
    0x80000000u /* marks a state that is a rank, which is 0 if the point is infeasible             \
                 */
#define NOBODY (~0u)
#define FOR_OBJECTIVES(m) _Pragma("unroll 8") for (uint32_t m = 0; m < EA_PARETO_OBJECTIVES; m++)

enum { LEVEL_BITS = 8, STEP_WORDS = 4 * 32 /* a warp reads this much of a set at once */ };

EA_INLINE uint64_t key_of(const ea_ranks_job &job, uint32_t row, uint32_t m)
{
    double value = ea_item(&job.values, row, m);
    return value != value ? EA_INFINITE_KEY : ea_key(value);
}

EA_INLINE void choose_bounds(const ea_ranks_job &job, uint32_t m)
{
    __shared__ uint64_t sample[EA_PARETO_LEVELS];
    uint32_t row = (uint64_t)threadIdx.x * job.values.rows / EA_PARETO_LEVELS, place = 0;
    uint64_t key = sample[threadIdx.x] = key_of(job, row, m);
    __syncthreads();
#pragma unroll 16
    for (uint32_t k = 0; k < EA_PARETO_LEVELS; k++)
        place += sample[k] < key + (k < threadIdx.x);
    job.bounds[m * EA_PARETO_LEVELS + place] = key;
}

/* The first blocks take an objective each, and the others have a thread for each point. */
EA_STOPPABLE_KERNEL(prepare, ea_ranks_job, EA_PARETO_LEVELS)
{
    ea_await_previous();
    if (blockIdx.x < EA_PARETO_OBJECTIVES)
        return choose_bounds(job, blockIdx.x);
    uint32_t row = (blockIdx.x - EA_PARETO_OBJECTIVES) * blockDim.x + threadIdx.x;
    if (row == 0)
        *job.counts = {};
    if (row < job.values.rows) {
        job.excess[row] = ea_excess(&job, row);
        job.states[row] = job.excess[row] > 0 ? RANKED : 0;
    }
}

EA_INLINE uint32_t own_lane()
{
    return threadIdx.x % 32;
}

/* Neighbouring warps are in different blocks, which spreads a short list over the card. */
EA_INLINE uint32_t own_warp()
{
    return threadIdx.x / 32 * gridDim.x + blockIdx.x;
}

EA_INLINE uint32_t all_warps()
{
    return gridDim.x * (EA_PEEL_THREADS / 32);
}

EA_INLINE uint32_t sum_over_lanes(uint32_t count)
{
    for (int step = 16; step; step /= 2)
        count += __shfl_xor_sync(~0u, count, step);
    return count;
}

/* Adds each warp's count to a total, waits for all blocks, and returns the total. */
EA_INLINE uint32_t add_over_grid(const ea_ranks_job &job, uint32_t *total, uint32_t count)
{
    __shared__ uint32_t of_warp[EA_PEEL_THREADS / 32];
    if (own_lane() == 0)
        of_warp[threadIdx.x / 32] = count;
    __syncthreads();
    if (threadIdx.x < 32) {
        count = sum_over_lanes(of_warp[threadIdx.x]);
        if (threadIdx.x == 0 && count)
            atomicAdd(total, count);
    }
    ea_grid_barrier(&job.counts->barrier);
    return *total;
}

EA_INLINE uint32_t *prefix_of(const ea_ranks_job &job, uint32_t m, uint32_t level)
{
    return job.prefixes + (size_t)(m * EA_PARETO_LEVELS + level) * job.words;
}

/* Writes one word of all an objective's sets, by comparing the 32 levels a bit at a time. */
EA_INLINE void write_prefixes(const ea_ranks_job &job, uint32_t m, uint32_t word)
{
    uint32_t row = word * 32 + own_lane(), level = 0, planes[LEVEL_BITS];
    if (row < job.values.rows) {
        uint64_t key = key_of(job, row, m);
        for (uint32_t step = EA_PARETO_LEVELS / 2; step; step /= 2)
            level += job.bounds[m * EA_PARETO_LEVELS + level + step - 1] < key ? step : 0;
        job.levels[(size_t)row * EA_PARETO_OBJECTIVES + m] = level;
    }
    EA_UNROLL
    for (int bit = 0; bit < LEVEL_BITS; bit++)
        planes[bit] = __ballot_sync(~0u, (level >> bit & 1) != 0);
    for (uint32_t top = own_lane(); top < EA_PARETO_LEVELS; top += 32) {
        uint32_t within = ~0u;
        EA_UNROLL
        for (int bit = 0; bit < LEVEL_BITS; bit++)
            within = top >> bit & 1 ? within | ~planes[bit] : within & ~planes[bit];
        prefix_of(job, m, top)[word] = within;
    }
}

/* Writes one word of the other sets, and returns how many of its points are feasible. */
EA_INLINE uint32_t write_feasible(const ea_ranks_job &job, uint32_t word)
{
    uint32_t at = word * 32 + own_lane();
    bool present = at < job.values.rows;
    bool rises =
        present && job.order && job.order[at].key > (at ? job.order[at - 1].key : ea_key(0));
    uint32_t feasible = __ballot_sync(~0u, present && job.states[at] != RANKED);
    uint32_t new_runs = __ballot_sync(~0u, rises);
    if (own_lane() == 0) {
        job.remaining[word] = job.remaining[job.words + word] = feasible;
        job.new_runs[word] = new_runs;
    }
    return ea_popcount(feasible);
}

/* Returns the number of feasible points. */
EA_INLINE uint32_t write_sets(const ea_ranks_job &job)
{
    uint32_t feasible = 0;
    for (size_t task = own_warp(); task < (size_t)job.words * (EA_PARETO_OBJECTIVES + 1);
         task += all_warps()) {
        uint32_t m = task % (EA_PARETO_OBJECTIVES + 1), word = task / (EA_PARETO_OBJECTIVES + 1);
        if (m < EA_PARETO_OBJECTIVES)
            write_prefixes(job, m, word);
        else
            feasible += write_feasible(job, word);
    }
    return add_over_grid(job, &job.counts->feasible, feasible);
}

EA_INLINE bool dominates(const ea_ranks_job &job, uint32_t other, uint32_t row)
{
    bool better = false, worse = false;
    FOR_OBJECTIVES(m)
    {
        double a = ea_item(&job.values, other, m), b = ea_item(&job.values, row, m);
        better |= a<b, worse |= a> b;
    }
    return better & !worse;
}

/* Returns a remaining point that dominates `row`, from the 128 that begin at `word`. */
EA_INLINE uint32_t dominator_at(const ea_ranks_job &job, const uint32_t *remaining, uint32_t row,
                                uint32_t word)
{
    ulonglong2 candidates = *(const ulonglong2 *)(remaining + word);
    FOR_OBJECTIVES(m)
    {
        const uint32_t *prefix =
            prefix_of(job, m, job.levels[(size_t)row * EA_PARETO_OBJECTIVES + m]);
        ulonglong2 within = *(const ulonglong2 *)(prefix + word);
        candidates.x &= within.x, candidates.y &= within.y;
    }
    for (uint64_t low = candidates.x, high = candidates.y; low | high;) {
        uint32_t other = word * 32 + (low ? __ffsll(low) - 1 : __ffsll(high) + 63);
        if (other != row && dominates(job, other, row))
            return other;
        high &= low ? high : high - 1;
        low &= low - 1;
    }
    return NOBODY;
}

/* Of the points that the lanes found, the one with the highest levels should last the longest. */
EA_INLINE uint32_t worst_of_warp(const ea_ranks_job &job, uint32_t found)
{
    uint32_t height = 0;
    if (found != NOBODY)
        FOR_OBJECTIVES(m) height += job.levels[(size_t)found * EA_PARETO_OBJECTIVES + m] + 1;
    uint32_t lane = ~ea_warp_least(~(height * 32 + own_lane())) % 32;
    return __shfl_sync(~0u, found, lane);
}

/* A whole warp searches for one point. No remaining point before `from` dominates it. */
EA_INLINE uint32_t find_dominator(const ea_ranks_job &job, const uint32_t *remaining, uint32_t row,
                                  uint32_t from)
{
    for (uint32_t start = from / 32 / STEP_WORDS * STEP_WORDS; start < job.words;
         start += STEP_WORDS) {
        uint32_t word = start + 4 * own_lane();
        uint32_t found = word < job.words ? dominator_at(job, remaining, row, word) : NOBODY;
        if (__any_sync(~0u, found != NOBODY))
            return worst_of_warp(job, found);
    }
    return NOBODY;
}

/* Takes a point in each lane through a round, and returns how many of them joined its front. A
 * round reads one set of remaining points and writes the other, so a point leaves them in turn. */
EA_INLINE uint32_t peel_points(const ea_ranks_job &job, uint32_t round, uint32_t row)
{
    const uint32_t *remaining = job.remaining + (round % 2 ? job.words : 0);
    uint32_t *next = job.remaining + (round % 2 ? 0 : job.words);
    uint32_t state = row < job.values.rows ? job.states[row] : NOBODY;
    bool searches = state < RANKED && (round == 1 || !(remaining[state / 32] >> state % 32 & 1));
    for (uint32_t lanes = __ballot_sync(~0u, searches); lanes; lanes &= lanes - 1) {
        uint32_t lane = ea_lowest_bit(lanes);
        uint32_t found = find_dominator(job, remaining, __shfl_sync(~0u, row, lane),
                                        __shfl_sync(~0u, state, lane));
        if (lane == own_lane())
            job.states[row] = state = found == NOBODY ? RANKED + round : found;
    }
    if (state == RANKED + round || state == RANKED + round - 1)
        atomicAnd(next + row / 32, ~(1u << row % 32));
    return ea_popcount(__ballot_sync(~0u, state == RANKED + round));
}

/* Each distinct excess is one more front, up to that of the last point that is needed. */
EA_INLINE void rank_by_excess(const ea_ranks_job &job, uint32_t fronts, uint32_t feasible)
{
    uint32_t rows = job.values.rows, counted = feasible / 32, earlier = 0;
    for (uint32_t word = counted + own_warp(); word * 32 < rows; word += all_warps()) {
        for (uint32_t k = counted + own_lane(); k < word; k += 32)
            earlier += ea_popcount(job.new_runs[k]);
        counted = word;
        uint32_t place = word * 32 + own_lane();
        uint32_t runs =
            sum_over_lanes(earlier) + ea_popcount(job.new_runs[word] << (31 - own_lane()));
        if (place >= feasible && place < rows) {
            bool needed = job.order[place].key <= job.order[job.enough - 1].key;
            ea_set_item(&job.ranks, job.order[place].index, 0, needed ? fronts + runs : rows + 1);
        }
    }
}

/* Without violations, the only infeasible points are those with NaN, which share a front. */
EA_INLINE void write_ranks(const ea_ranks_job &job, uint32_t fronts, uint32_t feasible)
{
    uint32_t rows = job.values.rows, of_failed = feasible < job.enough ? fronts + 1 : rows + 1;
    for (uint32_t row = own_warp() * 32 + own_lane(); row < rows; row += all_warps() * 32) {
        uint32_t state = job.states[row];
        if (state != RANKED)
            ea_set_item(&job.ranks, row, 0, state > RANKED ? state - RANKED : rows + 1);
        else if (!job.order)
            ea_set_item(&job.ranks, row, 0, of_failed);
    }
    if (job.order)
        rank_by_excess(job, fronts, feasible);
}

/* All blocks must be launched together. */
EA_STOPPABLE_KERNEL(peel, ea_ranks_job, EA_PEEL_THREADS)
{
    uint32_t feasible = write_sets(job), round = 0;
    for (uint32_t latest = 0, before = 0; latest + before < min(feasible, job.enough);) {
        uint32_t joined = 0;
        round++;
        for (uint32_t first = own_warp(); first < job.values.rows; first += all_warps() * 32)
            joined += peel_points(job, round, first + own_lane() * all_warps());
        before = latest;
        latest = add_over_grid(job, &job.counts->ranked[round % 2], joined);
    }
    write_ranks(job, round, feasible);
}
