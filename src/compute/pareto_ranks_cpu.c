/* Non-dominated ranking on the CPU. This file puts the distinct feasible points in the order that
 * fronts.h needs, and then gives ranks to their duplicates and to the infeasible points. */
#include <string.h>

#include "base/memory.h"
#include "compute/fronts.h"
#include "compute/pareto.h"
#include "compute/sort.h"

typedef struct {
    ea_ranks_job job;
    int threads;
    uint32_t feasible, distinct;
    ea_ranked *list, *spare; /* the feasible points, and then the others; each index is a row */
    uint32_t *rows, *ranks;  /* of the distinct points */
    uint32_t *sizes;         /* of the fronts, from 1 */
    void *scratch;
} ranking;

static size_t lay_out(ranking *r, void *base, size_t rows)
{
    size_t total = 0, sweep = ea_sweep_scratch_bytes(rows, r->job.values.columns);
    size_t tiles = ea_tiles_scratch_bytes(rows, r->job.values.columns);
    r->list = ea_place_in(base, &total, rows, sizeof *r->list);
    r->spare = ea_place_in(base, &total, rows, sizeof *r->spare);
    r->rows = ea_place_in(base, &total, rows, sizeof *r->rows);
    r->ranks = ea_place_in(base, &total, rows, sizeof *r->ranks);
    r->sizes = ea_place_in(base, &total, rows + 1, sizeof *r->sizes);
    r->scratch = ea_place_in(base, &total, 1, ea_max(sweep, tiles));
    return total;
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
        if (end - first > 1 && m + 1 < r->job.values.columns) {
            for (uint32_t i = first; i < end; i++)
                list[i].key = ea_key(ea_item(&r->job.values, list[i].index, m + 1));
            sort_distinct(r, list + first, end - first, m + 1);
            continue;
        }
        for (uint32_t i = first; i < end; i++)
            list[i].key = r->distinct;
        r->rows[r->distinct++] = list[first].index;
    }
}

/* Returns the number of the last front that it wrote. */
static uint32_t write_feasible(ranking *r)
{
    const ea_matrix ranks = r->job.ranks;
    memset(r->sizes, 0, (r->distinct + 1) * sizeof *r->sizes);
    for (uint32_t place = 0; place < r->feasible; place++)
        r->sizes[r->ranks[r->list[place].key]]++;
    uint32_t last = ea_front_that_completes(r->sizes, ea_min(r->feasible, r->job.enough));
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
    ranking r = {.job = *job, .threads = values->dev->threads};
    void *scratch;
    EA_TRY(ea_array_scratch(values, lay_out(&r, NULL, values->root->matrix.rows), "ranking",
                            &scratch, err));
    lay_out(&r, scratch, job->values.rows);
    split_feasible(&r);
    sort_distinct(&r, r.list, r.feasible, 0);
    ea_fronts_job fronts = {.values = job->values,
                            .rows = r.rows,
                            .count = r.distinct,
                            .enough = job->enough,
                            .ranks = r.ranks,
                            .scratch = r.scratch,
                            .threads = r.threads};
    if (!ea_rank_by_sweep(&fronts))
        EA_TRY(ea_rank_by_tiles(&fronts, err));
    write_infeasible(&r, write_feasible(&r));
    return EA_OK;
}
