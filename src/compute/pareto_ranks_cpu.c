/* Non-dominated ranking on the CPU.
 *
 * The feasible points are put in lexicographic order, without duplicates. Only an earlier point can
 * then dominate a later one, and it does so if it is no worse in any objective after the first.
 * A point's rank is one more than the greatest among those that dominate it.
 *
 * Two objectives need only a binary search among the fronts. With more, the points are taken in
 * tiles. For each objective, a tile has the sets of its best 0, 1, 2, ... points, so those of its
 * points that dominate any other are an AND of one set for each objective. */
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "compute/pareto.h"
#include "compute/sort.h"

enum { TILE = 512, TILE_WORDS = TILE / 64, POINTS_A_TASK = 1 << 12 };

typedef uint64_t tile_set __attribute__((vector_size(TILE / 8), aligned(16)));

/* An axis is an objective after the first. A point is known by its place among the distinct ones.
 */
typedef struct {
    uint32_t *order;            /* the points from this tile on, from the best up */
    uint16_t *levels;           /* for each of them, how many of the tile's points come before it */
    uint32_t members[TILE + 1]; /* the tile's points, in that order */
    tile_set prefixes[TILE + 1];
} axis;

typedef struct {
    ea_ranks_job job;
    int threads;
    uint32_t feasible, distinct, axis_count;
    ea_ranked *list; /* the feasible points, and then the others; each index is a row */
    ea_ranked *other, *spare;
    uint32_t *rows;  /* of the distinct points */
    uint32_t *ranks; /* of the distinct points; until their tile's turn, a lower bound */
    uint32_t *sizes; /* of the fronts, from 1 */
    uint64_t *ends;  /* with two objectives, the least second key in each front */
    axis *axes;
    tile_set *fronts; /* the tile's points that have each rank; empty between tiles */
    uint32_t start, end, last_needed;
    uint32_t bits[TILE], rank_of_bit[TILE];
} ranking;

static size_t lay_out(ranking *r, void *base, size_t rows)
{
    size_t total = 0;
    r->list = ea_place_in(base, &total, rows, sizeof *r->list);
    r->spare = ea_place_in(base, &total, rows, sizeof *r->spare);
    r->rows = ea_place_in(base, &total, rows, sizeof *r->rows);
    r->ranks = ea_place_in(base, &total, rows, sizeof *r->ranks);
    r->sizes = ea_place_in(base, &total, rows + 1, sizeof *r->sizes);
    if (r->axis_count < 2) {
        r->ends = ea_place_in(base, &total, rows, sizeof *r->ends);
        return total;
    }
    r->other = ea_place_in(base, &total, ea_max(rows, TILE), sizeof *r->other);
    r->fronts = ea_place_in(base, &total, rows + 2, sizeof *r->fronts);
    r->axes = ea_place_in(base, &total, r->axis_count, sizeof *r->axes);
    for (uint32_t a = 0; a < r->axis_count; a++) {
        uint32_t *order = ea_place_in(base, &total, rows, sizeof *order);
        uint16_t *levels = ea_place_in(base, &total, rows, sizeof *levels);
        if (base)
            r->axes[a].order = order, r->axes[a].levels = levels;
    }
    return total;
}

static inline uint64_t key_of(const ranking *r, uint32_t row, uint32_t m)
{
    return ea_key(ea_item(&r->job.values, row, m));
}

static void split_feasible(ranking *r)
{
    const ea_ranks_job job = r->job;
    uint32_t feasible = 0;
    for (uint32_t row = 0, back = job.values.rows; row < job.values.rows; row++) {
        double excess = ea_excess(&job, row);
        if (excess > 0)
            r->list[--back] = ea_ranked_of(ea_key(excess), row);
        else
            r->list[feasible++] = ea_ranked_of(ea_key(ea_item(&job.values, row, 0)), row);
    }
    r->feasible = feasible;
}

/* Sorts entries whose keys are of objective `m`, breaking ties by the later objectives. Each key is
 * then replaced with the place of its point among the distinct ones. */
static void sort_distinct(ranking *r, ea_ranked *list, uint32_t count, uint32_t m)
{
    ea_sort_entries(list, r->spare, count, r->threads);
    for (uint32_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && list[end].key == list[first].key;)
            end++;
        if (end - first > 1 && m < r->axis_count) {
            for (uint32_t i = first; i < end; i++)
                list[i].key = key_of(r, list[i].index, m + 1);
            sort_distinct(r, list + first, end - first, m + 1);
            continue;
        }
        for (uint32_t i = first; i < end; i++)
            list[i].key = r->distinct;
        r->rows[r->distinct++] = list[first].index;
    }
}

/* The fronts' ends rise with their ranks, and a point joins the first whose end it beats. */
static void rank_by_sweep(ranking *r)
{
    uint64_t *ends = r->ends;
    for (uint32_t point = 0, fronts = 0; point < r->distinct; point++) {
        uint64_t key = r->axis_count ? key_of(r, r->rows[point], 1) : 0;
        uint32_t low = 0;
        ends[fronts] = EA_LAST_KEY;
        for (uint32_t length = fronts + 1; length > 1; length -= length / 2)
            low += ends[low + length / 2 - 1] <= key ? length / 2 : 0;
        ends[low] = key;
        fronts += low == fronts;
        r->ranks[point] = low + 1;
    }
}

/* The sort is stable, so an earlier point with an equal value counts as better. */
static void sort_axis(ranking *r, uint32_t a)
{
    for (uint32_t point = 0; point < r->distinct; point++)
        r->other[point] = ea_ranked_of(key_of(r, r->rows[point], a + 1), point);
    ea_sort_entries(r->other, r->spare, r->distinct, r->threads);
    for (uint32_t place = 0; place < r->distinct; place++)
        r->axes[a].order[place] = r->other[place].index;
}

/* It also takes the tile's points out of the order. */
static void find_levels(const void *context, size_t number)
{
    const ranking *r = context;
    axis *a = r->axes + number;
    uint32_t *order = a->order, end = r->end, count = r->distinct - r->start;
    for (uint32_t place = 0, level = 0; place < count; place++) {
        uint32_t point = order[place];
        a->levels[point] = (uint16_t)level;
        a->members[level] = order[place - level] = point;
        level += point < end;
    }
}

static void write_prefixes(ranking *r)
{
    for (axis *a = r->axes; a < r->axes + r->axis_count; a++) {
        a->prefixes[0] = (tile_set){0};
        for (uint32_t level = 0; level < r->end - r->start; level++) {
            uint32_t bit = r->bits[a->members[level] - r->start];
            a->prefixes[level + 1] = (tile_set){0};
            a->prefixes[level + 1][bit / 64] = 1ull << bit % 64;
        }
        for (uint32_t level = 0; level < r->end - r->start; level++)
            a->prefixes[level + 1] |= a->prefixes[level];
    }
}

EA_INLINE void find_no_worse(const ranking *r, uint32_t point, tile_set *set)
{
    *set = r->axes->prefixes[r->axes->levels[point]];
    for (const axis *a = r->axes + 1; a < r->axes + r->axis_count; a++)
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
static void rank_within_tile(ranking *r)
{
    for (uint32_t bit = 0; bit < r->end - r->start; bit++)
        r->bits[bit] = bit;
    write_prefixes(r);
    for (uint32_t point = r->start, bit = 0; point < r->end; point++, bit++) {
        tile_set no_worse;
        uint32_t rank = r->ranks[point];
        find_no_worse(r, point, &no_worse);
        while (sets_meet(&no_worse, r->fronts + rank))
            rank++;
        r->fronts[rank][bit / 64] |= 1ull << bit % 64;
        r->ranks[point] = rank;
        r->sizes[rank]++;
    }
    for (uint32_t point = r->start; point < r->end; point++)
        r->fronts[r->ranks[point]] = (tile_set){0};
}

/* Gives the highest ranks the lowest bits, so that the first bit of a set is the one that counts.
 */
static void order_bits_by_rank(ranking *r)
{
    for (uint32_t k = 0; k < TILE; k++)
        r->other[k] = ea_ranked_of(~r->ranks[r->start + k], k);
    ea_sort_entries(r->other, r->spare, TILE, 1);
    for (uint32_t bit = 0; bit < TILE; bit++) {
        r->bits[r->other[bit].index] = bit;
        r->rank_of_bit[bit] = r->ranks[r->start + r->other[bit].index];
    }
    write_prefixes(r);
}

static void raise_later_ranks(const void *context, size_t number)
{
    const ranking *r = context;
    uint32_t first = r->end + (uint32_t)number * POINTS_A_TASK;
    uint32_t end = (uint32_t)ea_min(first + POINTS_A_TASK, r->distinct);
    uint32_t highest = (uint32_t)ea_min(r->rank_of_bit[0], r->last_needed);
    for (uint32_t point = first; point < end; point++) {
        tile_set dominators;
        if (r->ranks[point] > highest)
            continue;
        find_no_worse(r, point, &dominators);
        for (int word = 0; word < TILE_WORDS; word++) {
            if (!dominators[word])
                continue;
            uint32_t rank = r->rank_of_bit[word * 64 + __builtin_ctzll(dominators[word])] + 1;
            r->ranks[point] = rank > r->ranks[point] ? rank : r->ranks[point];
            break;
        }
    }
}

/* Returns the first front that brings the count to enough, or else the last front. */
static uint32_t last_front_needed(const ranking *r, uint32_t points)
{
    uint32_t front = 0;
    for (uint32_t count = 0; count < points && count < r->job.enough;)
        count += r->sizes[++front];
    return front;
}

/* A point that is past the fronts that are needed is left with a lower bound of its rank. */
static ea_status rank_by_tiles(ranking *r, ea_error *err)
{
    for (uint32_t a = 0; a < r->axis_count; a++)
        sort_axis(r, a);
    for (uint32_t point = 0; point < r->distinct; point++)
        r->ranks[point] = 1;
    for (uint32_t cleared = 0, highest = 0; r->end < r->distinct; r->start = r->end) {
        EA_TRY(ea_poll_interrupt(err));
        r->end = (uint32_t)ea_min(r->start + TILE, r->distinct);
        size_t tasks = ea_ceil_div(r->distinct - r->end, POINTS_A_TASK);
        int threads = (int)ea_max(ea_min(tasks / 2, (size_t)r->threads), 1);
        for (; cleared <= highest + r->end - r->start; cleared++)
            r->fronts[cleared] = (tile_set){0};
        ea_parallel(threads, r->axis_count, find_levels, r);
        rank_within_tile(r);
        if (!tasks)
            break;
        order_bits_by_rank(r);
        highest = (uint32_t)ea_max(highest, r->rank_of_bit[0]);
        r->last_needed = r->end < r->job.enough ? highest : last_front_needed(r, r->end);
        ea_parallel(threads, tasks, raise_later_ranks, r);
    }
    return EA_OK;
}

/* Returns the number of the last front that it wrote. */
static uint32_t write_feasible(ranking *r)
{
    const ea_matrix ranks = r->job.ranks;
    memset(r->sizes, 0, (r->distinct + 1) * sizeof *r->sizes);
    for (uint32_t place = 0; place < r->feasible; place++)
        r->sizes[r->ranks[r->list[place].key]]++;
    uint32_t last = last_front_needed(r, r->feasible);
    for (uint32_t place = 0; place < r->feasible; place++) {
        uint32_t rank = r->ranks[r->list[place].key];
        ea_set_item(&ranks, r->list[place].index, 0, rank <= last ? rank : ranks.rows + 1);
    }
    return last;
}

static void write_infeasible(ranking *r, uint32_t rank)
{
    uint32_t rows = r->job.ranks.rows;
    if (r->feasible < r->job.enough)
        ea_sort_entries(r->list + r->feasible, r->spare, rows - r->feasible, r->threads);
    for (uint32_t place = r->feasible; place < rows; place++) {
        if (place == r->feasible || r->list[place].key != r->list[place - 1].key)
            rank = place < r->job.enough ? rank + 1 : rows + 1;
        ea_set_item(&r->job.ranks, r->list[place].index, 0, rank);
    }
}

ea_status ea_pareto_ranks_on_cpu(ea_array *values, const ea_ranks_job *job, ea_error *err)
{
    ranking r = {
        .job = *job, .threads = values->dev->threads, .axis_count = job->values.columns - 1};
    void *scratch;
    EA_TRY(ea_array_scratch(values, lay_out(&r, NULL, values->root->matrix.rows), "ranking",
                            &scratch, err));
    lay_out(&r, scratch, job->values.rows);
    split_feasible(&r);
    sort_distinct(&r, r.list, r.feasible, 0);
    if (r.axis_count < 2) {
        rank_by_sweep(&r);
    } else {
        memset(r.sizes, 0, (r.distinct + 1) * sizeof *r.sizes);
        EA_TRY(rank_by_tiles(&r, err));
    }
    write_infeasible(&r, write_feasible(&r));
    return EA_OK;
}
