/* The two passes over the rows. Each slice of the rows has totals of its own, which are then added
 * in order. A slice is taken a tile at a time, so that all terms find the tile in the cache. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "rules/sums.h"

enum { LEAST_SLICE = 4 * EA_SUM_TILE, MOST_SLICES = 128 };
enum { PRODUCT_ROWS = 100000, LEAST_PRODUCT_TILE = 128 };

typedef struct pass {
    const ea_sums *sums;
    const ea_sum *sum;
    void (*add_tile)(const struct pass *pass, ea_sum_tile tile, float *scratch, double *totals);
    size_t total_count, scratch_tiles;
    size_t k, first, end; /* for the products */

    size_t slice_rows, slice_doubles;
    double *slices; /* each has its totals, and then its scratch */
} pass;

static void run_slice(const void *context, size_t slice)
{
    const pass *p = context;
    double *totals = p->slices + slice * p->slice_doubles;
    float *scratch = (float *)(totals + ea_round_up(p->total_count, 8));
    size_t end = ea_min((slice + 1) * p->slice_rows, p->sums->stride);
    memset(totals, 0, p->total_count * sizeof *totals);
    for (size_t first = slice * p->slice_rows; first < end; first += EA_SUM_TILE)
        p->add_tile(p, (ea_sum_tile){first, ea_min(EA_SUM_TILE, end - first)}, scratch, totals);
}

/* Returns the totals, for free(), or NULL. */
static double *run_pass(pass *p, int threads)
{
    size_t rows = p->sums->stride;
    p->slice_rows = ea_max(LEAST_SLICE, ea_round_up(ea_ceil_div(rows, MOST_SLICES), EA_SUM_TILE));
    p->slice_doubles = ea_round_up(p->total_count, 8) + p->scratch_tiles * EA_SUM_TILE / 2;
    size_t slices = ea_ceil_div(rows, p->slice_rows);
    if (!(p->slices = ea_alloc(ea_times(slices, p->slice_doubles), sizeof(double))))
        return NULL;
    ea_parallel(threads, slices, run_slice, p);
    for (size_t slice = 1; slice < slices; slice++)
        for (size_t i = 0; i < p->total_count; i++)
            p->slices[i] += p->slices[slice * p->slice_doubles + i];
    return p->slices;
}

/* The totals are the two losses, and then the gradient of each term of each output. */
static void evaluate_tile(const pass *p, ea_sum_tile tile, float *scratch, double *totals)
{
    const ea_sums *sums = p->sums;
    const ea_sum *sum = p->sum;
    ea_loss_job job = {.loss = sums->loss,
                       .outputs = sums->outputs,
                       .stride = sums->stride,
                       .targets = sums->targets,
                       .weights = sums->weights,
                       .train = sum->train,
                       .losses = scratch,
                       .scores = scratch + EA_SUM_TILE,
                       .gradients = sum->gradients,
                       .curvatures = sum->curvatures};
    for (size_t k = 0; k < sums->outputs; k++) {
        const ea_output *output = &sum->outputs[k];
        float *scores = memset(job.scores + k * EA_SUM_TILE, 0, tile.rows * sizeof(float));
        for (const ea_term *term = output->terms; term < output->terms + output->count; term++)
            sums->loops->add(&term->feature, tile, (float)term->weight, scores);
    }
    sums->loops->loss(&job, tile);
    *totals++ += sums->loops->dot(&(ea_feature){.bits = sum->train}, tile, job.losses);
    *totals++ += sums->loops->dot(&(ea_feature){.bits = sum->test}, tile, job.losses);
    for (size_t k = 0; k < sums->outputs; k++)
        for (size_t t = 0; t < sum->outputs[k].count; t++)
            *totals++ += sums->loops->dot(&sum->outputs[k].terms[t].feature, tile,
                                          sum->gradients + k * sums->stride + tile.first);
}

bool ea_sum_evaluate(const ea_sums *sums, ea_sum *sum, int threads)
{
    pass p = {.sums = sums, .sum = sum, .add_tile = evaluate_tile};
    p.total_count = 2, p.scratch_tiles = 1 + sums->outputs;
    for (size_t k = 0; k < sums->outputs; k++)
        p.total_count += sum->outputs[k].count;
    double *totals = run_pass(&p, threads), *next = totals;
    if (!totals)
        return false;
    sum->evaluated = true;
    sum->train_loss = *next++;
    sum->test_loss = *next++;
    for (size_t k = 0; k < sums->outputs; k++)
        for (size_t t = 0; t < sum->outputs[k].count; t++)
            sum->outputs[k].terms[t].gradient = *next++;
    free(totals);
    return true;
}

/* The totals are the rows of products, and then the candidates' gradients. The products of a large
 * table come from the start of each tile, as in subsampled Newton methods (Byrd and others, 2011).
 * They only steer the search: gradients and losses are always of all rows. */
static void multiply_tile(const pass *p, ea_sum_tile tile, float *scratch, double *totals)
{
    const ea_sum_loops *loops = p->sums->loops;
    const ea_output *output = &p->sum->outputs[p->k];
    size_t at = p->k * p->sums->stride + tile.first, count = output->count;
    double *gradients = totals + (p->end - p->first) * (count + 1);
    size_t step =
        ea_min(ea_max(p->sums->stride / PRODUCT_ROWS, 1), EA_SUM_TILE / LEAST_PRODUCT_TILE);
    ea_sum_tile sample = {tile.first, ea_round_up(ea_ceil_div(tile.rows, step), EA_SUM_LANES)};
    double scale = (double)tile.rows / (double)sample.rows;
    for (size_t t = p->first; t < p->end; t++, totals += count + 1) {
        const ea_feature *feature = &output->terms[t].feature;
        loops->multiply(feature, sample, p->sum->curvatures + at, scratch);
        for (size_t other = 0; other < ea_min(t, count); other++)
            totals[other] += scale * loops->dot(&output->terms[other].feature, sample, scratch);
        totals[count] += scale * loops->dot(feature, sample, scratch);
        if (t >= count)
            gradients[t - p->first] += loops->dot(feature, tile, p->sum->gradients + at);
    }
}

bool ea_sum_products(const ea_sums *sums, const ea_sum *sum, size_t k, size_t first, size_t end,
                     double *products, int threads)
{
    size_t product_count = (end - first) * (sum->outputs[k].count + 1);
    pass p = {.sums = sums, .sum = sum, .add_tile = multiply_tile, .k = k};
    p.first = first, p.end = end, p.total_count = product_count + end - first, p.scratch_tiles = 1;
    double *totals = run_pass(&p, threads);
    if (!totals)
        return false;
    memcpy(products, totals, product_count * sizeof *totals);
    for (size_t t = ea_max(first, sum->outputs[k].count); t < end; t++)
        sum->outputs[k].terms[t].gradient = totals[product_count + t - first];
    free(totals);
    return true;
}
