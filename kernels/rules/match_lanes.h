/* These functions match a rule against the index on a card, 128 rows a lane. */
#ifndef EA_KERNELS_MATCH_LANES_H
#define EA_KERNELS_MATCH_LANES_H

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

/* `vec4` numbers the lane's rows in the index, whose maps begin with the block `origin`. */
EA_INLINE column column_at(const ea_index *index, uint32_t vec4, uint32_t origin)
{
    return {(const char *)((const uint4 *)index->maps + (vec4 - origin * VEC4S_IN_BLOCK)),
            index->block_count * EA_BLOCK_WORDS * 4};
}

EA_INLINE bool is_away(const ea_tile &tile, ea_piece piece)
{
    return tile.end_block && (piece.block < tile.first_block || piece.block >= tile.end_block);
}

EA_INLINE uint32_t row_count(uint4 rows)
{
    return __popc(rows.x) + __popc(rows.y) + __popc(rows.z) + __popc(rows.w);
}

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
    column maps = column_at(index, vec4, origin);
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

struct piece_span {
    uint32_t first, end;
};

/* The grid's y cuts the window, or its part in the tile, into spans of whole groups. */
EA_INLINE piece_span own_pieces(const ea_count_job &job)
{
    uint32_t from = job.tile.first_piece,
             to = job.tile.end_piece ? job.tile.end_piece : job.window.piece_count;
    uint32_t groups = (to - from) / EA_PIECE_GROUP;
    uint32_t span = (groups + gridDim.y - 1) / gridDim.y * EA_PIECE_GROUP;
    uint32_t first = from + blockIdx.y * span;
    return {first, min(first + span, to)};
}

#endif
