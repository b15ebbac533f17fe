/* Prepares the numeric attributes for linear terms, from a sample of the rows. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/threshold.h"
#include "rules/sums.h"

enum { SAMPLE_WORDS = 1024, SORTED_CELLS = 4096, TASK_ROWS = 16384 };
enum { TAIL = 50 };  /* the second knot from each end has one in so many cells beyond it */
#define FARTHEST 1e3 /* that a knot may be from the middle, in scales */
#define WIDEST 1e100 /* a scale, or its inverse, so that weights stay finite */

typedef struct {
    ea_sums *sums;
    size_t rows;    /* in the sample */
    double *sample; /* [linear attribute][row], for `count` attributes from `first` on */
    size_t first, count;
} sample_job;

static void add_knot(ea_knots *knots, double x)
{
    if (!knots->count || x > knots->at[knots->count - 1])
        knots->at[knots->count++] = x;
}

/* A round number among the cells within `slack` places of the one at `place`. */
static double round_near(const double *sorted, size_t place, size_t slack, bool date)
{
    double low = sorted[place - slack], high = sorted[place + slack];
    return low == sorted[place] || high == sorted[place] ? sorted[place]
                                                         : ea_threshold(low, high, date);
}

/* A round number at the last cell or a little beyond it. */
static double round_end(const ea_knots *knots, double end, double side, bool date)
{
    double limit = knots->middle + side * FARTHEST * knots->scale;
    end = side * end > side * limit ? limit : end;
    double beyond = end + side * knots->scale / 20;
    if (beyond == end || (!date && end == round(end) && fabs(end) < 100))
        return end;
    return ea_threshold(beyond, end, date);
}

/* The inner knots divide the cells evenly, but a value that many cells have takes only one. */
static void place_knots(ea_knots *knots, const double *sorted, size_t count, bool date)
{
    size_t tail = count / TAIL, last = count - 1 - tail, place = tail;
    knots->middle = sorted[count / 2];
    knots->scale =
        sorted[last] > sorted[tail] ? sorted[last] - sorted[tail] : sorted[count - 1] - sorted[0];
    if (!(knots->scale > 1 / WIDEST && knots->scale < WIDEST))
        return;
    double top = round_end(knots, sorted[count - 1], 1, date);
    add_knot(knots, round_end(knots, sorted[0], -1, date));
    add_knot(knots, round_near(sorted, tail, tail / 2, date));
    for (size_t left = EA_MAX_KNOTS - 3; left > 1; left--) {
        while (place < last && sorted[place] <= knots->at[knots->count - 1])
            place++;
        size_t step = (last - place) / left;
        place += step;
        add_knot(knots, round_near(sorted, place, step / 3, date));
    }
    add_knot(knots, round_near(sorted, last, tail / 2, date));
    add_knot(knots, top);
}

static void fill_bins(ea_knots *knots, const double *cells, size_t rows, uint8_t *bins, size_t step)
{
    double known = 0;
    for (size_t row = 0; row < rows; row++) {
        size_t bin = 0;
        for (size_t k = 0; k < knots->count; k++)
            bin += knots->at[k] < cells[row];
        bins[row * step] = isnan(cells[row]) ? EA_MISSING_BIN : (uint8_t)bin;
        if (!isnan(cells[row]))
            knots->means[bin] += ea_scaled(knots, cells[row]), knots->shares[bin]++, known++;
    }
    for (size_t bin = 0; bin <= knots->count; bin++) {
        knots->means[bin] /= fmax(knots->shares[bin], 1);
        knots->shares[bin] /= known;
    }
}

static void study_attribute(const void *context, size_t number)
{
    const sample_job *job = context;
    const ea_sums *sums = job->sums;
    size_t i = job->first + number, known = 0, count = 0, distinct = 1;
    const ea_column *column = &sums->rows->table->columns[sums->linear_attributes[i]];
    ea_knots *knots = &sums->knots[sums->linear_attributes[i]];
    double *cells = job->sample + number * job->rows, sorted[SORTED_CELLS];
    for (size_t row = 0; row < job->rows; row++) {
        cells[row] = sums->weights[ea_sampled_position(sums, row)] > 0 ? cells[row] : NAN;
        known += !isnan(cells[row]);
    }
    for (size_t row = 0, seen = 0; row < job->rows; row++)
        if (!isnan(cells[row]) && seen++ * SORTED_CELLS >= count * known && count < SORTED_CELLS)
            sorted[count++] = cells[row] + 0.0; /* -0 would sort anywhere among the zeros */
    qsort(sorted, count, sizeof *sorted, ea_compare_doubles);
    for (size_t place = 1; place < count; place++)
        distinct += sorted[place] > sorted[place - 1];
    if (distinct > 2) /* a rule does as well for two values */
        place_knots(knots, sorted, count, column->date);
    if (knots->count > 1)
        fill_bins(knots, cells, job->rows, sums->bins + i, sums->linear_count);
    else
        knots->count = 0;
}

static void copy_sample(const void *context, size_t number)
{
    const sample_job *job = context;
    const ea_sums *sums = job->sums;
    uint32_t attribute = sums->linear_attributes[job->first + number];
    for (size_t i = 0; i < job->rows; i++) {
        double *cell = &job->sample[number * job->rows + i];
        if (!ea_sums_cell(sums, attribute, ea_sampled_position(sums, i), cell))
            *cell = 0;
    }
}

ea_status ea_sums_find_knots(ea_sums *sums, ea_error *err)
{
    enum { AT_ONCE = 64 }; /* attributes */
    const ea_table *table = sums->rows->table;
    if (!(sums->linear_attributes = ea_alloc(table->attributes, sizeof(uint32_t))))
        return ea_no_memory_for_sums(err);
    for (uint32_t a = 0; a < table->attributes; a++)
        if (!table->columns[a].nominal)
            sums->linear_attributes[sums->linear_count++] = a;
    sums->sample_step = ea_ceil_div(sums->stride / 32, SAMPLE_WORDS);
    sums->sample_words = ea_ceil_div(sums->stride / 32, sums->sample_step);
    sample_job job = {.sums = sums, .rows = sums->sample_words * 32};
    sums->bins = ea_alloc_zeroed(job.rows, sums->linear_count);
    job.sample = ea_alloc(job.rows * AT_ONCE, sizeof(double));
    ea_status status = sums->bins && job.sample ? EA_OK : ea_no_memory_for_sums(err);
    for (; status == EA_OK && job.first < sums->linear_count; job.first += AT_ONCE) {
        job.count = ea_min(AT_ONCE, sums->linear_count - job.first);
        ea_parallel(sums->rows->dev->threads, job.count, copy_sample, &job);
        status = ea_sums_unite(sums, job.sample, job.count * job.rows * sizeof(double), err);
        if (status == EA_OK)
            ea_parallel(sums->rows->dev->threads, job.count, study_attribute, &job);
    }
    free(job.sample);
    return status;
}

typedef struct {
    const ea_sums *sums;
    uint32_t attribute;
} scaling_job;

static void scale_cells(const void *context, size_t task)
{
    const scaling_job *job = context;
    const ea_knots *knots = &job->sums->knots[job->attribute];
    for (size_t i = task * TASK_ROWS; i < ea_min((task + 1) * TASK_ROWS, job->sums->positions);
         i++) {
        double cell;
        double x = ea_sums_cell(job->sums, job->attribute, i, &cell) ? ea_scaled(knots, cell) : 0;
        knots->cells[i] = (float)(x > 1e30 ? 1e30 : x < -1e30 ? -1e30 : x);
    }
}

ea_status ea_sums_need_cells(ea_sums *sums, uint32_t attribute, ea_error *err)
{
    ea_knots *knots = &sums->knots[attribute];
    if (knots->cells)
        return EA_OK;
    if (!(knots->cells = calloc(sums->stride, sizeof(float))))
        return ea_no_memory_for_sums(err);
    ea_parallel(sums->rows->dev->threads, ea_ceil_div(sums->positions, TASK_ROWS), scale_cells,
                &(scaling_job){sums, attribute});
    return ea_sums_unite(sums, knots->cells, sums->stride * sizeof(float), err);
}
