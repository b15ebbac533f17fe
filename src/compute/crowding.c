/* Finds crowding distances, on either kind of device. */
#include <math.h>

#include "base/memory.h"
#include "compute/pareto.h"
#include "compute/sort.h"
#include "device/cuda.h"

/* On a card, counting is quicker than sorting for up to this many comparisons. */
enum { MAX_COMPARISONS = 25000000 };

/* While one objective is walked in order, this is what is known of a front. */
typedef struct {
    double least, most;
    double latest; /* the value of the point that the walk passed last */
    uint32_t size;
} front;

typedef struct {
    ea_crowding_job job;
    uint32_t count, highest; /* of the points that are in a front, and of their fronts */
    uint32_t *front_of;
    double *before, *sums; /* by place, and by row */
    ea_ranked *list, *spare;
    front *fronts;
} crowding;

static size_t lay_out_for_cpu(crowding *c, void *base, size_t rows)
{
    size_t total = 0;
    c->front_of = ea_place_in(base, &total, rows, sizeof *c->front_of);
    c->before = ea_place_in(base, &total, rows, sizeof *c->before);
    c->sums = ea_place_in(base, &total, rows, sizeof *c->sums);
    c->list = ea_place_in(base, &total, rows, sizeof *c->list);
    c->spare = ea_place_in(base, &total, rows, sizeof *c->spare);
    c->fronts = ea_place_in(base, &total, rows + 1, sizeof *c->fronts);
    return total;
}

static void sort_objective(crowding *c, uint32_t m, int threads)
{
    const ea_matrix values = c->job.values;
    uint32_t count = 0;
    for (uint32_t row = 0; row < values.rows; row++) {
        c->list[count] = ea_ranked_of(ea_key(ea_item(&values, row, m)), row);
        count += c->front_of[row] > 0;
    }
    c->count = count;
    ea_sort_entries(c->list, c->spare, count, threads);
}

/* All fronts are walked at once: up for each point's lower neighbour, and down for its upper. */
static void add_shares(const crowding *c)
{
    for (uint32_t k = 1; k <= c->highest; k++)
        c->fronts[k] = (front){.least = INFINITY, .most = -INFINITY, .latest = INFINITY};
    for (uint32_t place = 0; place < c->count; place++) {
        front *f = c->fronts + c->front_of[c->list[place].index];
        double value = ea_key_cost(c->list[place].key);
        c->before[place] = f->most;
        f->least = value < f->least ? value : f->least;
        f->most = value;
        f->size++;
    }
    for (uint32_t place = c->count; place--;) {
        uint32_t row = c->list[place].index;
        front *f = c->fronts + c->front_of[row];
        c->sums[row] +=
            ea_crowding_share(c->before[place], f->latest, f->least, f->most, f->size == 1);
        f->latest = ea_key_cost(c->list[place].key);
    }
}

static ea_status crowd_on_cpu(ea_array *values, const ea_crowding_job job, ea_error *err)
{
    crowding c = {.job = job};
    void *scratch;
    EA_TRY(ea_array_scratch(values, lay_out_for_cpu(&c, NULL, values->root->matrix.rows),
                            "crowding distances", &scratch, err));
    lay_out_for_cpu(&c, scratch, job.values.rows);
    for (uint32_t row = 0; row < job.values.rows; row++) {
        c.front_of[row] = ea_front_of(&job, row);
        c.highest = (uint32_t)ea_max(c.highest, c.front_of[row]);
        c.sums[row] = 0;
    }
    for (uint32_t m = 0; m < job.values.columns; m++) {
        sort_objective(&c, m, values->dev->threads);
        add_shares(&c);
    }
    for (uint32_t row = 0; row < job.values.rows; row++)
        ea_set_item(&job.distances, row, 0, c.sums[row]);
    return EA_OK;
}

static size_t lay_out_for_card(ea_crowding_job *job, void *base, uint32_t rows)
{
    size_t total = 0, items = (size_t)rows * job->values.columns;
    job->keys = ea_place_in(base, &total, items, 2 * sizeof *job->keys);
    job->order = ea_place_in(base, &total, 1, ea_sort_bytes(job->values.columns, rows));
    job->sorted = ea_place_in(base, &total, items, sizeof *job->sorted);
    job->places = ea_place_in(base, &total, items, sizeof *job->places);
    job->spans = ea_place_in(base, &total, rows + 1, sizeof *job->spans);
    return total;
}

/* Launches a thread for each point. */
static ea_status launch(ea_device *dev, const char *kernel, const ea_crowding_job *job,
                        ea_error *err)
{
    ea_grid grid = {.blocks = ea_ceil_div(job->values.rows, EA_CROWDING_THREADS),
                    .threads = EA_CROWDING_THREADS,
                    .early = true};
    return ea_cuda_launch(dev->cuda, "crowding.cu", kernel, grid, job, err);
}

static ea_status count_places(ea_device *dev, const ea_crowding_job *job, ea_error *err)
{
    ea_grid grid = {.blocks = ea_ceil_div(job->values.rows, 32),
                    .block_rows = job->values.columns,
                    .threads = EA_COUNTING_THREADS,
                    .early = true};
    return ea_cuda_launch(dev->cuda, "crowding.cu", "count_places", grid, job, err);
}

static ea_status sort_places(ea_device *dev, const ea_crowding_job *job, ea_error *err)
{
    ea_sort_job sorting = {
        .keys = {.at = job->keys, .columns = 2, .pitch = 2, .element = EA_OF_FP64},
        .order = job->order,
        .segments = job->values.columns,
        .size = job->values.rows,
        .keep = job->values.rows,
        .sign = 1};
    EA_TRY(launch(dev, "write_keys", job, err));
    EA_TRY(ea_sort(dev, &sorting, err));
    return launch(dev, "note_places", job, err);
}

static ea_status crowd_on_card(ea_array *values, ea_crowding_job job, ea_error *err)
{
    ea_device *dev = values->dev;
    size_t rows = job.values.rows;
    void *scratch;
    EA_TRY(ea_array_scratch(values, lay_out_for_card(&job, NULL, values->root->matrix.rows),
                            "crowding distances", &scratch, err));
    lay_out_for_card(&job, scratch, job.values.rows);
    bool few = ea_times(rows * rows, job.values.columns) <= MAX_COMPARISONS;
    EA_TRY(few ? count_places(dev, &job, err) : sort_places(dev, &job, err));
    return launch(dev, "add_shares", &job, err);
}

ea_status ea_crowding_distances(const ea_pareto_call *call, ea_error *err)
{
    ea_crowding_job job = {0};
    EA_TRY(ea_pareto_open(call, false, &job.values, err));
    job.distances = call->result->matrix;
    EA_TRY(ea_expect_shape(&job.distances, job.values.rows, 1, "the result", err));
    if (call->second) {
        job.ranks = call->second->matrix;
        EA_TRY(ea_expect_shape(&job.ranks, job.values.rows, 1, "ranks", err));
    }
    EA_TRY(call->values->dev->cuda ? crowd_on_card(call->values, job, err)
                                   : crowd_on_cpu(call->values, job, err));
    ea_array_wrote(call->result);
    return EA_OK;
}
