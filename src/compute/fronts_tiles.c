/* Ranks points a tile at a time. For each objective, a tile has the sets of its best 0, 1, 2, ...
 * points, so those of its points that dominate any other are an AND of one set for each objective.
 * The time does not depend on the number of fronts. */
#include "base/context.h"
#include "base/memory.h"
#include "compute/fronts.h"
#include "compute/sort.h"

enum { TILE = 512, TILE_WORDS = TILE / 64, POINTS_A_TASK = 1 << 12 };

typedef uint64_t tile_set __attribute__((vector_size(TILE / 8), aligned(16)));

/* An axis is an objective after the first. */
typedef struct {
    uint32_t *order;            /* the points from this tile on, from the best up */
    uint16_t *levels;           /* for each of them, how many of the tile's points come before it */
    uint32_t members[TILE + 1]; /* the tile's points, in that order */
    tile_set prefixes[TILE + 1];
} axis;

/* Until its tile's turn, a point's rank is a lower bound. */
typedef struct {
    ea_fronts_job job;
    uint32_t axis_count;
    axis *axes;
    ea_ranked *list, *spare;
    uint32_t *sizes;  /* of the fronts so far */
    tile_set *fronts; /* the tile's points that have each rank; empty between tiles */
    uint32_t start, end, last_needed;
    uint32_t bits[TILE], rank_of_bit[TILE];
} tiling;

static size_t lay_out(tiling *t, void *base, size_t count)
{
    size_t total = 0;
    t->list = ea_place_in(base, &total, count, sizeof *t->list);
    t->spare = ea_place_in(base, &total, count, sizeof *t->spare);
    t->sizes = ea_place_in(base, &total, count + 1, sizeof *t->sizes);
    t->fronts = ea_place_in(base, &total, count + 1, sizeof *t->fronts);
    t->axes = ea_place_in(base, &total, t->axis_count, sizeof *t->axes);
    for (uint32_t a = 0; a < t->axis_count; a++) {
        uint32_t *order = ea_place_in(base, &total, count, sizeof *order);
        uint16_t *levels = ea_place_in(base, &total, count, sizeof *levels);
        if (base)
            t->axes[a].order = order, t->axes[a].levels = levels;
    }
    return total;
}

size_t ea_tiles_scratch_bytes(size_t count, uint32_t objectives)
{
    return objectives < 3 ? 0 : lay_out(&(tiling){.axis_count = objectives - 1}, NULL, count);
}

/* The sort is stable, so an earlier point with an equal value counts as better. */
static void sort_axis(tiling *t, uint32_t a)
{
    for (uint32_t point = 0; point < t->job.count; point++)
        t->list[point] = ea_ranked_of(ea_point_key(&t->job, point, a + 1), point);
    ea_sort_entries(t->list, t->spare, t->job.count, t->job.threads);
    for (uint32_t place = 0; place < t->job.count; place++)
        t->axes[a].order[place] = t->list[place].index;
}

/* It also takes the tile's points out of the order. */
static void find_levels(const void *context, size_t number)
{
    const tiling *t = context;
    axis *a = t->axes + number;
    uint32_t *order = a->order, end = t->end, count = t->job.count - t->start;
    uint16_t *levels = a->levels;
    for (uint32_t place = 0, level = 0; place < count; place++) {
        uint32_t point = order[place];
        levels[point] = (uint16_t)level;
        a->members[level] = order[place - level] = point;
        level += point < end;
    }
}

static void write_prefixes(tiling *t)
{
    for (axis *a = t->axes; a < t->axes + t->axis_count; a++) {
        a->prefixes[0] = (tile_set){0};
        for (uint32_t level = 0; level < t->end - t->start; level++) {
            uint32_t bit = t->bits[a->members[level] - t->start];
            a->prefixes[level + 1] = (tile_set){0};
            a->prefixes[level + 1][bit / 64] = 1ull << bit % 64;
        }
        for (uint32_t level = 0; level < t->end - t->start; level++)
            a->prefixes[level + 1] |= a->prefixes[level];
    }
}

EA_INLINE void find_no_worse(const tiling *t, uint32_t point, tile_set *set)
{
    *set = t->axes->prefixes[t->axes->levels[point]];
    for (const axis *a = t->axes + 1; a < t->axes + t->axis_count; a++)
        *set &= a->prefixes[a->levels[point]];
}

EA_INLINE bool sets_meet(const tile_set *a, const tile_set *b)
{
    uint64_t common = 0;
    for (int word = 0; word < TILE_WORDS; word++)
        common |= (*a)[word] & (*b)[word];
    return common;
}

/* Whatever dominates a point has dominators of every lower rank, so the search has no gaps. */
static void rank_within_tile(tiling *t)
{
    for (uint32_t bit = 0; bit < t->end - t->start; bit++)
        t->bits[bit] = bit;
    write_prefixes(t);
    for (uint32_t point = t->start, bit = 0; point < t->end; point++, bit++) {
        tile_set no_worse;
        uint32_t rank = t->job.ranks[point];
        find_no_worse(t, point, &no_worse);
        while (sets_meet(&no_worse, t->fronts + rank))
            rank++;
        t->fronts[rank][bit / 64] |= 1ull << bit % 64;
        t->job.ranks[point] = rank;
        t->sizes[rank]++;
    }
    for (uint32_t point = t->start; point < t->end; point++)
        t->fronts[t->job.ranks[point]] = (tile_set){0};
}

/* Gives the highest ranks the lowest bits, so that the first bit of a set is the one that counts.
 */
static void order_bits_by_rank(tiling *t)
{
    for (uint32_t k = 0; k < TILE; k++)
        t->list[k] = ea_ranked_of(~t->job.ranks[t->start + k], k);
    ea_sort_entries(t->list, t->spare, TILE, 1);
    for (uint32_t bit = 0; bit < TILE; bit++) {
        t->bits[t->list[bit].index] = bit;
        t->rank_of_bit[bit] = t->job.ranks[t->start + t->list[bit].index];
    }
    write_prefixes(t);
}

static void raise_later_ranks(const void *context, size_t number)
{
    const tiling *t = context;
    uint32_t first = t->end + (uint32_t)number * POINTS_A_TASK;
    uint32_t end = (uint32_t)ea_min(first + POINTS_A_TASK, t->job.count);
    uint32_t highest = (uint32_t)ea_min(t->rank_of_bit[0], t->last_needed);
    for (uint32_t point = first; point < end; point++) {
        tile_set dominators;
        if (t->job.ranks[point] > highest)
            continue;
        find_no_worse(t, point, &dominators);
        for (int word = 0; word < TILE_WORDS; word++) {
            if (!dominators[word])
                continue;
            uint32_t rank = t->rank_of_bit[word * 64 + __builtin_ctzll(dominators[word])] + 1;
            t->job.ranks[point] = rank > t->job.ranks[point] ? rank : t->job.ranks[point];
            break;
        }
    }
}

static ea_status rank_tiles(tiling *t, ea_error *err)
{
    uint32_t count = t->job.count, enough = t->job.enough;
    for (uint32_t cleared = 0, highest = 0; t->end < count; t->start = t->end) {
        EA_TRY(ea_poll_interrupt(err));
        t->end = (uint32_t)ea_min(t->start + TILE, count);
        size_t tasks = ea_ceil_div(count - t->end, POINTS_A_TASK);
        int threads = (int)ea_max(ea_min(tasks / 2, (size_t)t->job.threads), 1);
        for (; cleared <= highest + t->end - t->start; cleared++)
            t->fronts[cleared] = (tile_set){0}, t->sizes[cleared] = 0;
        ea_parallel(threads, t->axis_count, find_levels, t);
        rank_within_tile(t);
        if (!tasks)
            break;
        order_bits_by_rank(t);
        highest = (uint32_t)ea_max(highest, t->rank_of_bit[0]);
        t->last_needed = t->end < enough ? highest : ea_front_that_completes(t->sizes, enough);
        ea_parallel(threads, tasks, raise_later_ranks, t);
    }
    return EA_OK;
}

ea_status ea_rank_by_tiles(const ea_fronts_job *job, ea_error *err)
{
    tiling t = {.job = *job, .axis_count = job->values.columns - 1};
    lay_out(&t, job->scratch, job->count);
    for (uint32_t a = 0; a < t.axis_count; a++)
        sort_axis(&t, a);
    for (uint32_t point = 0; point < job->count; point++)
        job->ranks[point] = 1;
    return rank_tiles(&t, err);
}
