/* Counts rules on panels in shared memory: see panel.h and ea_count_job.
 *
 * translate_rules rewrites each rule's terms as places in a panel. A block of count_panels then
 * fills one panel after another and takes a batch of rules through each. Eight lanes, a crew, take
 * one rule, 128 rows a lane, so that each of their reads is one pass over the memory's banks. */
#include "match_lanes.h"
#include "panel.h"

/* NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets in shared memory and
 * numbers of slots fit 32 bits. */

enum {
    CREW_LANES = EA_PANEL_PIECES * VEC4S_IN_BLOCK,
    CREWS = EA_PANEL_THREADS / CREW_LANES,
    LEAST_COMMON_USES = 3, /* working a bound out costs four passes, and each use saves two */
    MOST_COMMON_USES = 16 * LEAST_COMMON_USES
};

/* A term holds the byte offset of a map, and for a bound that of its low digit's map too. Its top
 * bit negates it. Its lowest bit is set, as 0 pads a four. */
enum : uint32_t {
    OFFSET_BITS = (EA_MAX_PLACES - 1) * EA_PLACE_BYTES,
    LOW_DIGIT_SHIFT = 11,
    NEGATED = 1u << 31,
    PLACED = 1u << 31 /* in place of a bound's uses: this plus its spare place */
};

/* A rule's first four in ea_panel_job.terms. Its maps follow, and after term_room fours its bounds.
 */
struct EA_ALIGNED term_counts {
    uint32_t class_id, map_fours, bound_fours;
};

struct slot_span {
    uint32_t first, count;
};

EA_INLINE slot_span slots_of(const ea_panel_job &job, uint32_t batch)
{
    uint32_t before = batch % job.batches_a_subset * job.batch_slots;
    uint32_t first = batch / job.batches_a_subset * job.subset_slots + before;
    return {first, min(job.batch_slots, job.subset_slots - before)};
}

EA_INLINE uint4 *four_at(const ea_panel_job &job, uint32_t four, uint32_t slot)
{
    return (uint4 *)job.terms + (size_t)four * (job.count.runs * job.count.slots) + slot;
}

EA_INLINE uint32_t map_term(uint32_t place)
{
    return place * EA_PLACE_BYTES | 1;
}

EA_INLINE uint32_t high_place(uint32_t key)
{
    return key / EA_SPLIT_LEVELS * EA_SPLIT_PLACES + key % EA_SPLIT_LEVELS / EA_DIGIT_VALUES;
}

EA_INLINE uint32_t bound_term(uint32_t key)
{
    uint32_t low =
        key / EA_SPLIT_LEVELS * EA_SPLIT_PLACES + EA_DIGIT_VALUES + key % EA_DIGIT_VALUES;
    return map_term(high_place(key)) | low * EA_PLACE_BYTES << LOW_DIGIT_SHIFT;
}

EA_INLINE bool takes_three_maps(uint32_t key)
{
    return key < EA_WHOLE_MAP && key % EA_DIGIT_VALUES;
}

/* Calls visit(key, NEGATED or 0) for each test that a row must pass. */
template <class F>
EA_INLINE void each_key(ea_rule rule, const ea_rule_head &head, const uint16_t *keys, F visit)
{
    for (uint32_t i = 0; i < head.literal_fours; i++) {
        ea_literals four = rule.terms[i];
        EA_UNROLL
        for (int j = 0; j < 4; j++)
            if (four.at[j] != 1) /* which every row passes */
                visit(keys[four.at[j] / 2], four.at[j] << 31);
    }
    for (uint32_t i = 0; i < head.ranges; i++) {
        ea_range range = ((const ea_range *)(rule.terms + head.literal_fours))[i];
        if (range.low > range.high) /* a literal shuts every row out */
            continue;
        if (range.low > 0)
            visit(keys[range.first_map] + range.low, 0);
        if (range.high + 1 < 1u << range.planes)
            visit(keys[range.first_map] + range.high + 1, NEGATED);
    }
}

/* Gives the spare places to the bounds that have most uses, roughly. */
EA_INLINE void place_common_bounds(const ea_panel_job &job, uint32_t *uses, uint32_t *placed)
{
    for (uint32_t least = MOST_COMMON_USES; least >= LEAST_COMMON_USES; least /= 4) {
        for (uint32_t key = threadIdx.x; key < job.split_count * EA_SPLIT_LEVELS;
             key += blockDim.x) {
            if (uses[key] < least || uses[key] >= PLACED)
                continue;
            uint32_t spare = atomicAdd(placed, 1);
            if (spare >= job.spare_places)
                break;
            uses[key] = PLACED + job.places + spare;
            job.common_bounds[blockIdx.x * job.spare_places + spare] = bound_term(key);
        }
        __syncthreads();
    }
}

/* Collects a rule's terms of one kind, and stores them four at a time. */
struct term_writer {
    uint4 *next, four;
    uint32_t step, count;

    __device__ __forceinline__ void add(uint32_t term)
    {
        four = {term, four.x, four.y, four.z};
        if (++count % 4)
            return;
        *next = four;
        next += step;
        four = {};
    }

    /* Returns how many fours there are. */
    __device__ __forceinline__ uint32_t finish()
    {
        *next = four;
        return (count + 3) / 4;
    }
};

EA_INLINE void write_terms(const ea_panel_job &job, uint32_t slot, const ea_rule_head &head,
                           const uint16_t *keys, const uint32_t *uses)
{
    uint32_t step = job.count.runs * job.count.slots;
    term_writer maps = {four_at(job, 1, slot), {}, step, 0};
    term_writer bounds = {four_at(job, 1 + job.count.rules.term_room, slot), {}, step, 0};
    each_key(ea_rule_at(&job.count.rules, slot), head, keys, [&](uint32_t key, uint32_t sign) {
        uint32_t common = takes_three_maps(key) ? uses[key] : 0;
        if (takes_three_maps(key) && common < PLACED)
            bounds.add(bound_term(key) | sign);
        else
            maps.add(sign | map_term(common               ? common - PLACED
                                     : key < EA_WHOLE_MAP ? high_place(key)
                                                          : key - EA_WHOLE_MAP));
    });
    *(term_counts *)four_at(job, 0, slot) = {head.class_id, maps.finish(), bounds.finish()};
}

/* A block takes a batch, and a thread one rule. */
extern "C" __global__ void __launch_bounds__(EA_PANEL_THREADS)
    translate_rules(const __grid_constant__ ea_panel_job job)
{
    extern __shared__ uint4 room[];
    uint32_t *uses = (uint32_t *)room, use_fours = job.split_count * EA_SPLIT_LEVELS / 4 + 1;
    uint32_t *placed = uses + 4 * (use_fours - 1);
    const uint16_t *keys = (const uint16_t *)(room + use_fours);
    slot_span slots = slots_of(job, blockIdx.x);
    uint32_t slot = slots.first + min(threadIdx.x, slots.count - 1);
    ea_rule rule = ea_rule_at(&job.count.rules, slot);
    ea_rule_head head = *rule.head;
    for (uint32_t i = threadIdx.x; i < use_fours; i += blockDim.x)
        room[i] = {0, 0, 0, 0};
    for (uint32_t i = threadIdx.x; 8 * i < job.map_count; i += blockDim.x)
        room[use_fours + i] = __ldg((const uint4 *)job.keys + i);
    if (threadIdx.x >= slots.count || !ea_needs_counting(&head, &job.count.window))
        head = {EA_NO_CLASS};
    uint32_t busy = __syncthreads_or(head.class_id != EA_NO_CLASS);
    each_key(rule, head, keys, [&](uint32_t key, uint32_t) {
        if (takes_three_maps(key))
            atomicAdd(&uses[key], 1);
    });
    __syncthreads();
    place_common_bounds(job, uses, placed);
    if (threadIdx.x < slots.count)
        write_terms(job, slot, head, keys, uses);
    if (threadIdx.x == 0)
        job.batches[blockIdx.x] = {busy, min(*placed, job.spare_places)};
}

/* This reads and writes a lane's 128 rows in any place of the panel. */
struct panel {
    char *first;
    uint32_t lane_bytes;

    __device__ __forceinline__ uint4 &operator[](uint32_t place) const
    {
        return *(uint4 *)(first + place * EA_PLACE_BYTES + lane_bytes);
    }

    __device__ __forceinline__ const uint4 *named_by(uint32_t term) const
    {
        return (const uint4 *)(first + ((term & OFFSET_BITS) | lane_bytes));
    }

    __device__ __forceinline__ uint4 bound(uint32_t term) const
    {
        uint4 rows = *named_by(term);
        keep(rows, *named_by(term >> LOW_DIGIT_SHIFT), 0);
        unite(rows, named_by(term)[CREW_LANES]);
        return rows;
    }
};

struct four_maps {
    uint4 at[EA_DIGIT_BITS];
};

EA_INLINE four_maps read_part(const ea_count_job &job, ea_panel_part part, uint32_t block)
{
    column maps = column_at(&job.index, block * VEC4S_IN_BLOCK + threadIdx.x % VEC4S_IN_BLOCK,
                            job.tile.origin);
    four_maps four = {};
    EA_UNROLL
    for (int i = 0; i < EA_DIGIT_BITS; i++)
        if (i < part.maps)
            four.at[i] = maps[part.first_map + i];
    return four;
}

/* No bound reads the low digit's map for 0. It is left empty, to be the high digit's for 16. */
EA_INLINE void write_part(panel maps, ea_panel_part part, const four_maps &four)
{
    if (part.filling == EA_COPY_MAPS) {
        EA_UNROLL
        for (int i = 0; i < EA_DIGIT_BITS; i++)
            if (i < part.maps)
                maps[part.first_place + i] = four.at[i];
        return;
    }
    EA_UNROLL
    for (uint32_t value = 0; value < EA_DIGIT_VALUES; value++) {
        uint32_t start = value || part.filling == EA_HIGH_DIGIT ? ~0u : 0;
        uint4 at_least = {start, start, start, start};
        EA_UNROLL
        for (int p = 0; value && p < EA_DIGIT_BITS; p++)
            compare_bit(at_least, four.at[p], value, p);
        maps[part.first_place + value] = at_least;
    }
}

/* Each four is loaded while the one before it is used. A lane stops when it has no rows left. */
template <bool BOUNDS>
EA_INLINE void keep_terms(uint4 &rows, panel maps, uint4 four, const uint4 *from, uint32_t step,
                          uint32_t count)
{
    while (four.x && (rows.x | rows.y | rows.z | rows.w)) {
        uint32_t terms[] = {four.x, four.y, four.z, four.w};
        from += step;
        four.x = 0;
        if (--count)
            four = __ldg(from);
        EA_UNROLL
        for (int i = 0; i < 4; i++)
            if (terms[i])
                keep(rows, BOUNDS ? maps.bound(terms[i]) : *maps.named_by(terms[i]),
                     (int32_t)terms[i] >> 31);
    }
}

/* This is a lane's share of a panel's rows. */
struct lane_rows {
    uint4 mask;
    uint32_t class_id, weight;
};

/* `sums` has each slot's wrong units and then its correct ones. */
EA_INLINE void count_batch(const ea_panel_job &job, slot_span slots, panel maps, lane_rows own,
                           uint32_t *sums)
{
    uint32_t step = job.count.runs * job.count.slots;
    for (uint32_t i = threadIdx.x / CREW_LANES; i - EA_LANE / CREW_LANES < slots.count;
         i += CREWS) {
        uint32_t slot = slots.first + min(i, slots.count - 1);
        const uint4 *map_terms = four_at(job, 1, slot);
        const uint4 *bound_terms = four_at(job, 1 + job.count.rules.term_room, slot);
        term_counts counts = *(const term_counts *)four_at(job, 0, slot);
        uint4 first_maps = __ldg(map_terms), first_bounds = __ldg(bound_terms), rows = own.mask;
        keep_terms<false>(rows, maps, first_maps, map_terms, step, counts.map_fours);
        __syncwarp();
        keep_terms<true>(rows, maps, first_bounds, bound_terms, step, counts.bound_fours);
        uint32_t count = i < slots.count && counts.class_id != EA_NO_CLASS ? row_count(rows) : 0;
        count += __shfl_xor_sync(~0u, count, 1);
        count += __shfl_xor_sync(~0u, count, 2);
        if (count && threadIdx.x % VEC4S_IN_BLOCK == 0)
            atomicAdd(&sums[2 * i + (own.class_id == counts.class_id)], count * own.weight);
    }
}

/* Returns a piece of the window, or padding in a block that can be read if it is not at hand. */
EA_INLINE ea_piece piece_at(const ea_count_job &job, size_t first, uint32_t p, uint32_t end)
{
    ea_piece padding = {job.tile.first_block, EA_NO_CLASS};
    ea_piece piece = p < end ? job.window.pieces[first + p] : padding;
    return is_away(job.tile, piece) ? padding : piece;
}

EA_INLINE lane_rows rows_of(const ea_window &window, size_t p, uint32_t class_id)
{
    if (class_id == EA_NO_CLASS)
        return {{0, 0, 0, 0}, EA_NO_CLASS, 0};
    return {__ldg((const uint4 *)window.masks + p * VEC4S_IN_BLOCK + threadIdx.x % VEC4S_IN_BLOCK),
            class_id, window.weights ? window.weights[p] : 1};
}

EA_INLINE ea_panel_part first_part(const ea_panel_job &job)
{
    uint32_t crew = threadIdx.x / CREW_LANES;
    return crew < job.part_count ? job.parts[crew] : ea_panel_part{};
}

/* Asks for a part to be in the L2 cache by the time that it is read. */
EA_INLINE void prefetch_part(const ea_count_job &job, ea_panel_part part, uint32_t block)
{
#ifndef CUDA_ON_CPU
    column maps = column_at(&job.index, block * VEC4S_IN_BLOCK, job.tile.origin);
    uint32_t i = threadIdx.x % VEC4S_IN_BLOCK;
    if (i < part.maps) {
        const char *at = maps.first + (uint64_t)(part.first_map + i) * maps.map_bytes;
        asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
        asm volatile("prefetch.global.L2 [%0];" ::"l"(at + 32));
    }
#endif
}

/* The blocks along y share out a batch's panels. A crew reads its first part of a panel before it
 * waits for the others to finish the last. */
EA_INLINE void count_own_panels(const ea_panel_job &job, slot_span slots, panel maps,
                                const uint32_t *common, uint32_t common_count, uint32_t *sums)
{
    size_t first =
        ea_first_piece(&job.count.window, slots.first / job.count.slots) + job.first_piece;
    uint32_t crew = threadIdx.x / CREW_LANES, half = threadIdx.x % CREW_LANES / VEC4S_IN_BLOCK;
    uint32_t end = job.panel_count * EA_PANEL_PIECES, step = gridDim.y * EA_PANEL_PIECES;
    ea_panel_part part = first_part(job);
    ea_piece piece = piece_at(job.count, first, blockIdx.y * EA_PANEL_PIECES + half, end);
    for (uint32_t p = blockIdx.y * EA_PANEL_PIECES; p < end; p += step) {
        ea_piece next = piece_at(job.count, first, p + step + half, end);
        four_maps ahead = read_part(job.count, part, piece.block);
        lane_rows own = rows_of(job.count.window, first + p + half, piece.class_id);
        bool any = __syncthreads_or(piece.class_id != EA_NO_CLASS);
        if (any)
            write_part(maps, part, ahead);
        for (uint32_t i = crew + CREWS; any && i < job.part_count; i += CREWS)
            write_part(maps, job.parts[i], read_part(job.count, job.parts[i], piece.block));
        piece = next;
        prefetch_part(job.count, part, piece.block);
        if (!any)
            continue;
        __syncthreads();
        for (uint32_t i = crew; i < common_count; i += CREWS)
            maps[job.places + i] = maps.bound(common[i]);
        __syncthreads();
        count_batch(job, slots, maps, own, sums);
    }
}

extern "C" __global__ void __launch_bounds__(EA_PANEL_THREADS)
    count_panels(const __grid_constant__ ea_panel_job job)
{
    extern __shared__ uint4 room[];
    ea_batch batch = job.batches[blockIdx.x];
    if (!batch.busy)
        return;
    slot_span slots = slots_of(job, blockIdx.x);
    uint32_t *common = (uint32_t *)(room + (job.places + job.spare_places) * CREW_LANES);
    uint32_t *sums = common + job.spare_places, *own = sums + 2 * threadIdx.x;
    for (uint32_t i = threadIdx.x; i < batch.common_count; i += blockDim.x)
        common[i] = job.common_bounds[blockIdx.x * job.spare_places + i];
    if (threadIdx.x < slots.count)
        own[0] = own[1] = 0;
    panel maps = {(char *)room, threadIdx.x % CREW_LANES * (uint32_t)sizeof(uint4)};
    count_own_panels(job, slots, maps, common, batch.common_count, sums);
    __syncthreads();
    if (threadIdx.x < slots.count && own[0] + own[1])
        atomicAdd(&job.count.sums[slots.first + threadIdx.x],
                  (own[0] + own[1]) | (uint64_t)own[1] << 32);
}
/* NOLINTEND(bugprone-implicit-widening-of-multiplication-result) */
