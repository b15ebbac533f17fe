/* Finds the hypervolume and the IGD of a set of points, on either kind of device. */
#include <math.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "compute/pareto.h"
#include "compute/sort.h"
#include "compute/volume.h"
#include "device/cuda.h"
#include "indicators_job.h"

enum { TERMS_A_TASK = 64, ITEMS_A_THREAD = 1 << 18 };

static ea_status open_job(const ea_pareto_call *call, ea_indicator_job *job, ea_error *err)
{
    EA_TRY(ea_pareto_open(call, false, &job->values, err));
    job->result = call->result->matrix;
    if (call->second)
        job->second = call->second->matrix;
    return ea_expect_shape(&job->result, 1, 1, "the result", err);
}

static ea_status launch(ea_device *dev, const char *kernel, size_t threads, unsigned block,
                        const ea_indicator_job *job, ea_error *err)
{
    ea_grid grid = {.blocks = ea_ceil_div(threads, block), .threads = block, .early = true};
    return ea_cuda_launch(dev->cuda, "indicators.cu", kernel, grid, job, err);
}

static ea_status add_terms_on_card(ea_device *dev, const ea_indicator_job *job, ea_error *err)
{
    return launch(dev, "add_terms", 1, EA_TOTAL_THREADS, job, err);
}

typedef struct {
    const ea_indicator_job *job;
    double (*term)(const ea_indicator_job *job, uint32_t number);
} summing;

static void find_terms(const void *context, size_t task)
{
    const summing *s = context;
    size_t end = ea_min((task + 1) * TERMS_A_TASK, s->job->term_count);
    for (size_t k = task * TERMS_A_TASK; k < end && !ea_current->interrupted; k++)
        s->job->terms[k] = s->term(s->job, (uint32_t)k);
}

static ea_status add_terms_on_cpu(ea_device *dev, summing s, ea_error *err)
{
    const ea_indicator_job *job = s.job;
    size_t items = ea_times((size_t)job->term_count * job->values.columns, job->values.rows);
    ea_parallel((int)ea_min(items / ITEMS_A_THREAD + 1, (size_t)dev->threads),
                ea_ceil_div(job->term_count, TERMS_A_TASK), find_terms, &s);
    EA_TRY(ea_poll_interrupt(err));
    double sum = 0;
    for (uint32_t k = 0; k < job->term_count; k++)
        sum += job->terms[k];
    ea_set_item(&job->result, 0, 0, ea_indicator_of(job, sum));
    return EA_OK;
}

static double distance_term(const ea_indicator_job *job, uint32_t target)
{
    return sqrt(ea_least_square(job, target, 0, 1));
}

ea_status ea_igd(const ea_pareto_call *call, ea_error *err)
{
    ea_indicator_job job = {.averages = true};
    ea_device *dev = call->values->dev;
    EA_TRY(open_job(call, &job, err));
    if (job.second.columns < call->objectives)
        return ea_fail(err, EA_INVALID, "front: expected points of %u objectives, got %u",
                       call->objectives, job.second.columns);
    void *scratch;
    EA_TRY(ea_array_scratch(call->second, call->second->root->matrix.rows * sizeof *job.terms,
                            "the IGD", &scratch, err));
    job.terms = scratch, job.term_count = job.second.rows;
    if (dev->cuda) {
        EA_TRY(launch(dev, "find_nearest", (size_t)job.term_count * 32, EA_INDICATOR_THREADS, &job,
                      err));
        EA_TRY(add_terms_on_card(dev, &job, err));
    } else {
        EA_TRY(add_terms_on_cpu(dev, (summing){&job, distance_term}, err));
    }
    ea_array_wrote(call->result);
    return EA_OK;
}

/* The last part, `order`, has `more_bytes`. */
static size_t lay_out(ea_indicator_job *job, void *base, size_t rows, size_t more_bytes)
{
    size_t total = 0, terms = job->averages ? EA_RAYS : ea_max(rows, EA_TOTAL_THREADS);
    job->sides = ea_place_in(base, &total, rows * job->values.columns, sizeof *job->sides);
    job->sums = ea_place_in(base, &total, rows, sizeof *job->sums);
    job->terms = ea_place_in(base, &total, terms, sizeof *job->terms);
    job->order = ea_place_in(base, &total, 1, more_bytes);
    return total;
}

static ea_status reserve(ea_array *values, ea_indicator_job *job, size_t more_bytes, ea_error *err)
{
    size_t rows = values->root->matrix.rows;
    void *scratch;
    EA_TRY(ea_array_scratch(values, lay_out(job, NULL, rows, more_bytes), "the hypervolume",
                            &scratch, err));
    lay_out(job, scratch, rows, more_bytes);
    return EA_OK;
}

static ea_status sweep_on_card(ea_device *dev, ea_indicator_job *job, ea_error *err)
{
    uint32_t rows = job->values.rows, objectives = job->values.columns;
    ea_sort_job sorting = {.keys = {job->sides, rows, 1, objectives, 0, EA_OF_FP64},
                           .order = job->order,
                           .segments = 1,
                           .size = rows,
                           .keep = rows,
                           .sign = -1};
    EA_TRY(ea_sort(dev, &sorting, err));
    job->term_count = objectives < 3 ? EA_TOTAL_THREADS : rows;
    return objectives < 3 ? launch(dev, "add_strips", 1, EA_TOTAL_THREADS, job, err)
                          : launch(dev, "add_slabs", rows, EA_INDICATOR_THREADS, job, err);
}

static ea_status measure_on_card(ea_array *values, ea_indicator_job *job, ea_error *err)
{
    ea_device *dev = values->dev;
    EA_TRY(reserve(values, job, ea_sort_bytes(1, values->root->matrix.rows), err));
    EA_TRY(launch(dev, "find_boxes", job->values.rows, EA_INDICATOR_THREADS, job, err));
    if (job->averages) {
        EA_TRY(launch(dev, "sum_volumes", 1, EA_TOTAL_THREADS, job, err));
        EA_TRY(launch(dev, "cast_rays", EA_RAYS, EA_INDICATOR_THREADS, job, err));
    } else {
        EA_TRY(sweep_on_card(dev, job, err));
    }
    return add_terms_on_card(dev, job, err);
}

/* Keeps only the boxes that have a volume, which then count as the job's rows. Returns whether all
 * their sides are finite. */
static bool find_boxes_on_cpu(ea_indicator_job *job)
{
    uint32_t count = 0, objectives = job->values.columns;
    double sum = 0;
    bool finite = true;
    for (uint32_t row = 0; row < job->values.rows; row++) {
        double *sides = job->sides + (size_t)count * objectives;
        if (!ea_find_box(job, row, sides))
            continue;
        job->sums[count++] = sum += ea_box_volume(sides, objectives);
        for (uint32_t m = 0; m < objectives; m++)
            finite &= sides[m] < INFINITY;
    }
    job->values.rows = count;
    return finite;
}

static double ray_term(const ea_indicator_job *job, uint32_t ray)
{
    return ea_ray_term(job, ray);
}

static ea_status measure_on_cpu(ea_array *values, ea_indicator_job *job, ea_error *err)
{
    uint32_t objectives = job->values.columns;
    size_t bytes =
        job->averages ? 0 : ea_volume_scratch_bytes(values->root->matrix.rows, objectives);
    EA_TRY(reserve(values, job, bytes, err));
    bool finite = find_boxes_on_cpu(job);
    if (job->averages)
        return add_terms_on_cpu(values->dev, (summing){job, ray_term}, err);
    double volume = INFINITY;
    if (finite)
        EA_TRY(
            ea_volume_of_boxes(job->sides, job->values.rows, objectives, job->order, &volume, err));
    ea_set_item(&job->result, 0, 0, ea_indicator_of(job, volume));
    return EA_OK;
}

ea_status ea_hypervolume(const ea_pareto_call *call, const double *reference, bool exact,
                         ea_error *err)
{
    ea_indicator_job job = {.averages = !exact, .term_count = EA_RAYS};
    bool on_card = call->values->dev->cuda;
    EA_TRY(open_job(call, &job, err));
    if (call->second)
        EA_TRY(ea_expect_shape(&job.second, call->objectives, 1, "reference", err));
    else
        memcpy(job.reference, reference, call->objectives * sizeof *reference);
    if (on_card && exact && call->objectives > 3)
        return ea_fail(err, EA_INVALID, "a card is exact only for up to three objectives");
    EA_TRY(on_card ? measure_on_card(call->values, &job, err)
                   : measure_on_cpu(call->values, &job, err));
    ea_array_wrote(call->result);
    return EA_OK;
}
