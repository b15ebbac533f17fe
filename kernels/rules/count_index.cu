/* Counts rules against the bit-parallel index: see ea_count_job.
 *
 * A warp takes one rule and one group of eight pieces at a time, 128 rows a lane. Blocks that are
 * neighbours in x take different rules on the same rows, so that they share maps in the caches;
 * y cuts the window into spans. Either loop may go round once or many times. */
#include "match_lanes.h"

/* Without SUBSETS, all runs see the same rows, the rows have no weights and only sums are wanted.
 * Value sets come with CHECKS, so that the kernels for other tables spend no registers on them. */
template <bool RANGES, bool CHECKS, bool SUBSETS>
EA_INLINE void count_span(const ea_count_job &job, uint32_t slot, uint32_t first, uint32_t end)
{
    ea_rule rule = ea_rule_at(&job.rules, slot);
    ea_rule_head head = *rule.head;
    if (!ea_needs_counting(&head, &job.window))
        return;
    size_t own = SUBSETS ? ea_first_piece(&job.window, slot / job.slots) : 0;
    uint32_t matched = 0, correct = 0, part = EA_LANE % VEC4S_IN_BLOCK;
    for (uint32_t p = first + EA_LANE / VEC4S_IN_BLOCK; p < end; p += EA_PIECE_GROUP) {
        ea_piece piece = job.window.pieces[own + p];
        uint4 rows = __ldg((const uint4 *)job.window.masks + (own + p) * VEC4S_IN_BLOCK + part);
        if (SUBSETS && __all_sync(~0u, piece.class_id == EA_NO_CLASS))
            break;
        bool away = SUBSETS && is_away(job.tile, piece);
        if (SUBSETS && __all_sync(~0u, away))
            continue;
        if (away)
            piece.block = job.tile.first_block, rows = {0, 0, 0, 0};
        rows = match<RANGES, CHECKS>(&job.index, rule, head, piece.block * VEC4S_IN_BLOCK + part,
                                     SUBSETS ? job.tile.origin : 0, rows);
        uint32_t count = row_count(rows);
        if (SUBSETS && job.window.weights)
            count *= job.window.weights[own + p];
        matched += count;
        correct += piece.class_id == head.class_id ? count : 0;
        if (SUBSETS && job.matches && !away)
            ((uint4 *)
                 job.matches)[((size_t)slot * job.window.piece_count + p) * VEC4S_IN_BLOCK + part] =
                rows;
    }
    uint64_t sum = ea_team_sum(matched) | (uint64_t)ea_team_sum(correct) << 32;
    if (EA_LEADER && sum)
        atomicAdd(&job.sums[slot], sum);
}

template <bool RANGES, bool CHECKS, bool SUBSETS> EA_INLINE void count(const ea_count_job &job)
{
    piece_span span = own_pieces(job);
    uint32_t warps = blockDim.x / EA_LANES;
    for (uint32_t slot = blockIdx.x * warps + threadIdx.x / EA_LANES; slot < job.runs * job.slots;
         slot += gridDim.x * warps)
        count_span<RANGES, CHECKS, SUBSETS>(job, slot, span.first, span.end);
}

extern "C" __global__ void __launch_bounds__(128, 8)
    count_literals(const __grid_constant__ ea_count_job job)
{
    count<false, false, false>(job);
}

extern "C" __global__ void __launch_bounds__(128, 8)
    count_subsets(const __grid_constant__ ea_count_job job)
{
    count<false, false, true>(job);
}

extern "C" __global__ void __launch_bounds__(1024)
    count_ranges(const __grid_constant__ ea_count_job job)
{
    count<true, false, true>(job);
}

extern "C" __global__ void count_checked(const __grid_constant__ ea_count_job job)
{
    count<true, true, true>(job);
}
