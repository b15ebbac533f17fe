/* Counts rules against the bit-parallel index: see ea_count_job.
 *
 * A warp takes one rule and one group of eight pieces at a time, 128 rows a lane. Blocks that are
 * neighbours in x take different rules on the same rows, so that they share maps in the caches;
 * y cuts the window into spans. Either loop may go round once or many times. */
#include "rule_match.h"
#include "team.h"

enum { VEC4S_IN_BLOCK = EA_BLOCK_WORDS / 4 };

/* This reads a lane's 128 rows from any map. */
struct column {
    const char *first;
    uint32_t map_bytes;

    __device__ __forceinline__ uint4 operator[](uint32_t map) const
    {
        return __ldg((const uint4 *)(first + (uint64_t)map * map_bytes));
    }
};

EA_INLINE bool any_row(uint4 rows)
{
    return __any_sync(~0u, (rows.x | rows.y | rows.z | rows.w) != 0);
}

EA_INLINE void keep(uint4 &rows, uint4 map, uint32_t flip)
{
    rows.x &= map.x ^ flip;
    rows.y &= map.y ^ flip;
    rows.z &= map.z ^ flip;
    rows.w &= map.w ^ flip;
}

/* All loads start before the first is used. */
template <int FOURS>
EA_INLINE void keep_literals(uint4 &rows, column maps, const ea_literals *terms)
{
    ea_literals four[FOURS];
    uint4 loaded[4 * FOURS];
    EA_UNROLL
    for (int i = 0; i < FOURS; i++)
        four[i] = terms[i];
    EA_UNROLL
    for (int i = 0; i < 4 * FOURS; i++)
        loaded[i] = maps[four[i / 4].at[i % 4] / 2];
    EA_UNROLL
    for (int i = 0; i < 4 * FOURS; i++)
        keep(rows, loaded[i], -(four[i / 4].at[i % 4] & 1));
}

/* Takes one step of a comparison from the lowest bit up: `and` at a 1 of the bound, else `or`. */
EA_INLINE void compare_bit(uint4 &so_far, uint4 plane, uint32_t bound, int p)
{
    uint32_t one = (int32_t)(bound << (31 - p)) >> 31;
    so_far.x = (so_far.x & plane.x) | (~one & (so_far.x | plane.x));
    so_far.y = (so_far.y & plane.y) | (~one & (so_far.y | plane.y));
    so_far.z = (so_far.z & plane.z) | (~one & (so_far.z | plane.z));
    so_far.w = (so_far.w & plane.w) | (~one & (so_far.w | plane.w));
}

EA_INLINE void keep_range(uint4 &rows, column maps, ea_range range)
{
    uint4 at_least = {~0u, ~0u, ~0u, ~0u}, above = {0, 0, 0, 0};
    if (range.planes == 8) { /* as for every attribute with many values, by default */
        EA_UNROLL
        for (int p = 0; p < 8; p++) {
            uint4 plane = maps[range.first_map + p];
            compare_bit(at_least, plane, range.low, p);
            compare_bit(above, plane, range.high, p);
        }
    } else {
        for (int p = 0; p < (int)range.planes; p++) {
            uint4 plane = maps[range.first_map + p];
            compare_bit(at_least, plane, range.low, p);
            compare_bit(above, plane, range.high, p);
        }
    }
    keep(rows, at_least, 0);
    keep(rows, above, ~0u);
}

EA_INLINE void unite(uint4 &rows, uint4 map)
{
    rows.x |= map.x;
    rows.y |= map.y;
    rows.z |= map.z;
    rows.w |= map.w;
}

EA_INLINE void keep_set(uint4 &rows, column maps, ea_rule rule, ea_value_set set)
{
    uint4 named = {0, 0, 0, 0};
    for (uint32_t word = 0; word < ea_word_count(set.levels); word++) {
        uint32_t values = ea_named_values(rule, set, word);
        if (!values)
            continue;
        uint4 in_word = {0, 0, 0, 0};
        for (; values; values &= values - 1)
            unite(in_word, maps[set.first_map + ea_lowest_bit(values)]);
        keep(in_word, maps[set.first_map + 32 + word], 0);
        unite(named, in_word);
    }
    keep(rows, named, -set.negated);
}

EA_INLINE void keep_checked(uint4 &rows, const ea_index *index, ea_rule rule, uint32_t position)
{
    rows.x = ea_check_word(index, rule, position, rows.x);
    rows.y = ea_check_word(index, rule, position + 32, rows.y);
    rows.z = ea_check_word(index, rule, position + 64, rows.z);
    rows.w = ea_check_word(index, rule, position + 96, rows.w);
}

template <bool RANGES, bool CHECKS>
EA_INLINE uint4 match(const ea_index *index, ea_rule rule, const ea_rule_head &head, uint32_t vec4,
                      uint32_t origin, uint4 rows)
{
    column maps = {(const char *)((const uint4 *)index->maps + (vec4 - origin * VEC4S_IN_BLOCK)),
                   index->block_count * EA_BLOCK_WORDS * 4};
    uint32_t i = 0;
    for (; i + 2 <= head.literal_fours; i += 2) {
        keep_literals<2>(rows, maps, rule.terms + i);
        if (!any_row(rows))
            return rows;
    }
    if (i < head.literal_fours)
        keep_literals<1>(rows, maps, rule.terms + i);
    const ea_range *ranges = (const ea_range *)(rule.terms + head.literal_fours);
    for (i = 0; RANGES && i < head.ranges && any_row(rows); i++)
        keep_range(rows, maps, ranges[i]);
    for (i = 0; CHECKS && i < head.sets && any_row(rows); i++)
        keep_set(rows, maps, rule, ea_value_sets(rule, &head)[i]);
    if (CHECKS && head.checks)
        keep_checked(rows, index, rule, vec4 * 128);
    return rows;
}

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
        bool away = SUBSETS && job.tile.end_block &&
                    (piece.block < job.tile.first_block || piece.block >= job.tile.end_block);
        if (SUBSETS && __all_sync(~0u, away))
            continue;
        if (away)
            piece.block = job.tile.first_block, rows = {0, 0, 0, 0};
        rows = match<RANGES, CHECKS>(&job.index, rule, head, piece.block * VEC4S_IN_BLOCK + part,
                                     SUBSETS ? job.tile.origin : 0, rows);
        uint32_t count = __popc(rows.x) + __popc(rows.y) + __popc(rows.z) + __popc(rows.w);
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
    uint32_t from = job.tile.first_piece,
             to = job.tile.end_piece ? job.tile.end_piece : job.window.piece_count;
    uint32_t groups = (to - from) / EA_PIECE_GROUP, warps = blockDim.x / EA_LANES;
    uint32_t span = (groups + gridDim.y - 1) / gridDim.y * EA_PIECE_GROUP;
    uint32_t first = from + blockIdx.y * span, end = min(first + span, to);
    for (uint32_t slot = blockIdx.x * warps + threadIdx.x / EA_LANES; slot < job.runs * job.slots;
         slot += gridDim.x * warps)
        count_span<RANGES, CHECKS, SUBSETS>(job, slot, first, end);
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
