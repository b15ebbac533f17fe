/* Sums the gradients of the rows that rules match, and scores the rules: see ea_count_job.
 *
 * As in count_index.cu, a warp takes one rule and one group of eight pieces at a time. It matches
 * the rule once, and then counts its rows in each plane. The warps of a block have neighbouring
 * slots and the same pieces, so they share the planes in the L1 cache. */
#include "match_lanes.h"
#include "rule_gain.h"

EA_INLINE uint32_t count_rows(uint4 rows)
{
    return __popc(rows.x) + __popc(rows.y) + __popc(rows.z) + __popc(rows.w);
}

EA_INLINE uint32_t count_plane(uint4 rows, const uint4 *planes, uint32_t plane)
{
    uint32_t offset = plane * VEC4S_IN_BLOCK;
    keep(rows, __ldg(planes + offset), 0);
    return count_rows(rows);
}

/* Goes on from `sum` by Horner's rule, through the planes from `first` up to `end`. */
EA_INLINE uint32_t sum_planes(uint4 rows, const uint4 *planes, uint32_t first, uint32_t end,
                              uint32_t sum)
{
#pragma unroll 4
    for (uint32_t plane = first; plane < end; plane++)
        sum = 2 * sum + count_plane(rows, planes, plane);
    return sum;
}

template <bool RANGES, bool CHECKS>
EA_INLINE void sum_span(const ea_count_job &job, uint32_t run, uint32_t slot, uint32_t first,
                        uint32_t end)
{
    ea_gradients list = job.gradients[run / job.runs_a_list];
    ea_rule rule = ea_rule_at(&job.rules, (size_t)run * job.slots + min(slot, job.slots - 1));
    ea_rule_head head = {};
    if (slot < job.slots)
        head = *rule.head;
    if (!list.gradient_planes || !ea_needs_counting(&head, &job.window))
        return;
    size_t own = ea_first_piece(&job.window, run);
    uint32_t matched = 0, gradient = 0, curvature = 0, part = EA_LANE % VEC4S_IN_BLOCK;
    for (uint32_t p = first + EA_LANE / VEC4S_IN_BLOCK; p < end; p += EA_PIECE_GROUP) {
        ea_piece piece = job.window.pieces[own + p];
        uint4 rows = __ldg((const uint4 *)job.window.masks + (own + p) * VEC4S_IN_BLOCK + part);
        if (__all_sync(~0u, piece.class_id == EA_NO_CLASS))
            break;
        if (job.tile.end_block &&
            (piece.block < job.tile.first_block || piece.block >= job.tile.end_block))
            piece.block = job.tile.first_block, rows = {0, 0, 0, 0};
        if (!any_row(rows))
            continue;
        rows = match<RANGES, CHECKS>(&job.index, rule, head, piece.block * VEC4S_IN_BLOCK + part,
                                     job.tile.origin, rows);
        const uint4 *planes =
            (const uint4 *)ea_block_planes(job.gradients, &list, piece.block) + part;
        matched += count_rows(rows);
        gradient +=
            sum_planes(rows, planes, 1, list.gradient_planes, -count_plane(rows, planes, 0));
        curvature += sum_planes(rows, planes, list.gradient_planes, ea_plane_count(&list), 0);
    }
    uint64_t sum = ea_team_sum(matched) | (uint64_t)ea_team_sum(gradient) << 32;
    uint64_t *to = job.sums + ea_gain_sums_at(job.slots, run, slot);
    curvature = ea_team_sum(curvature);
    if (EA_LEADER && sum)
        atomicAdd(to, sum);
    if (EA_LEADER && curvature)
        atomicAdd(to + 1, (uint64_t)curvature);
}

template <bool RANGES, bool CHECKS> EA_INLINE void sum_gradients(const ea_count_job &job)
{
    piece_span span = own_pieces(job);
    uint32_t warp = blockIdx.x * (blockDim.x / EA_LANES) + threadIdx.x / EA_LANES;
    if (warp / (job.slots + 1) < job.runs)
        sum_span<RANGES, CHECKS>(job, warp / (job.slots + 1), warp % (job.slots + 1), span.first,
                                 span.end);
}

extern "C" __global__ void sum_literals(const __grid_constant__ ea_count_job job)
{
    sum_gradients<false, false>(job);
}

extern "C" __global__ void sum_ranges(const __grid_constant__ ea_count_job job)
{
    sum_gradients<true, false>(job);
}

extern "C" __global__ void sum_checked(const __grid_constant__ ea_count_job job)
{
    sum_gradients<true, true>(job);
}

/* A block scores one run. */
extern "C" __global__ void __launch_bounds__(512, 1)
    score_gains(const __grid_constant__ ea_gain_job job)
{
    uint32_t run = blockIdx.x, slots = ea_slots(&job.population);
    ea_gain_sums all = ea_read_sums(&job, run, slots);
    for (uint32_t slot = threadIdx.x; slot < slots; slot += blockDim.x)
        ea_score_gain(&job, run, slot, all);
    __syncthreads();
    if (threadIdx.x == 0)
        ea_clear_sums(&job, run, slots);
}
