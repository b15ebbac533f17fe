#include "rules/sums.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "cluster/cluster.h"
#include "rules/gradients.h"

enum { ROWS_A_THREAD = 16384 }; /* with fewer, threads do better to take whole sums */

typedef struct {
    ea_sums *sums;
    ea_sum_step *step;
    int threads;
} step_job;

static void run_step(const void *context, size_t s)
{
    const step_job *job = context;
    ea_sum *sum = &job->sums->each[s];
    if (!sum->paused && !sum->failed)
        sum->failed = !job->step(job->sums, sum, job->threads);
}

ea_status ea_sums_each(ea_sums *sums, ea_sum_step *step, ea_error *err)
{
    size_t threads = (size_t)sums->rows->dev->threads, active = 0;
    for (size_t s = 0; s < sums->count; s++)
        active += !sums->each[s].paused;
    bool by_rows = ea_min(sums->stride / ROWS_A_THREAD, threads) > active;
    step_job job = {sums, step, by_rows ? (int)threads : 1};
    ea_parallel(by_rows ? 1 : (int)threads, sums->count, run_step, &job);
    for (size_t s = 0; s < sums->count; s++)
        if (sums->each[s].failed)
            return ea_no_memory_for_sums(err);
    return EA_OK;
}

ea_status ea_sums_unite(const ea_sums *sums, void *array, size_t bytes, ea_error *err)
{
    return sums->rows->table->share ? ea_cluster_sum(array, bytes / sizeof(uint64_t), err) : EA_OK;
}

static void widen_slopes(const void *context, size_t task)
{
    const ea_sums *sums = context;
    size_t tasks = ea_ceil_div(sums->stride, ROWS_A_THREAD), list = task / tasks;
    size_t first = task % tasks * ROWS_A_THREAD, end = ea_min(first + ROWS_A_THREAD, sums->stride);
    const ea_sum *sum = &sums->each[list / sums->outputs];
    size_t from = list % sums->outputs * sums->stride;
    double *to = sums->slopes + 2 * list * sums->stride;
    for (size_t i = first; !sum->paused && i < end; i++)
        to[i] = -sum->gradients[from + i], to[sums->stride + i] = sum->curvatures[from + i];
}

ea_status ea_sums_set_gradients(ea_sums *sums, uint64_t seed, ea_error *err)
{
    size_t lists = sums->count * sums->outputs;
    EA_TRY(ea_sums_each(sums, ea_sum_refit, err));
    ea_parallel(sums->rows->dev->threads, lists * ea_ceil_div(sums->stride, ROWS_A_THREAD),
                widen_slopes, sums);
    ea_slopes *slopes = calloc(lists, sizeof *slopes);
    if (!slopes)
        return ea_no_memory_for_sums(err);
    for (size_t l = 0; l < lists; l++) {
        const double *own = sums->slopes + 2 * l * sums->stride;
        if (!sums->each[l / sums->outputs].paused)
            slopes[l] = (ea_slopes){own, own + sums->stride};
    }
    ea_status status = ea_rows_set_gradients(sums->rows, slopes, seed, err);
    free(slopes);
    return status;
}

static size_t row_at(const ea_sums *sums, size_t position)
{
    return ea_index_row(&sums->rows->index, position);
}

/* The copies of a row together weigh what it does. */
static void set_weights(ea_sums *sums)
{
    const ea_table *table = sums->rows->table;
    double most = 0, total = 0, rows = 0, share = 1.0 / sums->rows->options.index.copies;
    for (size_t row = 0; table->weights && row < table->rows; row++)
        most = fmax(most, table->weights[row]);
    for (size_t row = 0; table->weights && row < table->rows; row++)
        total += table->weights[row] / most, rows += table->weights[row] > 0;
    for (size_t i = 0; i < sums->positions; i++) {
        double weight = table->weights ? table->weights[row_at(sums, i)] / most * rows / total : 1;
        sums->weights[i] = (float)(weight * share);
    }
}

/* Gives a numeric target a mean of 0 and a variance of 1, so that one ridge suits any. */
static ea_status scale_target(ea_sums *sums, ea_error *err)
{
    double weight = 0, total = 0, squares = 0, *y = sums->slopes;
    for (size_t i = 0; i < sums->positions; i++)
        y[i] = sums->rows->table->response[row_at(sums, i)];
    for (size_t i = 0; i < sums->positions; i++)
        weight += sums->weights[i], total += sums->weights[i] * y[i];
    sums->middle = total / weight;
    for (size_t i = 0; i < sums->positions; i++)
        squares += sums->weights[i] * (y[i] - sums->middle) * (y[i] - sums->middle);
    if (!isfinite(squares))
        return ea_fail(err, EA_INVALID, "the numbers in %s are too large to square: rescale them",
                       ea_table_target(sums->rows->table)->name);
    sums->scale = squares > 0 ? sqrt(squares / weight) : 1;
    for (size_t i = 0; i < sums->positions; i++)
        sums->targets[i] = sums->weights[i] > 0 ? (float)((y[i] - sums->middle) / sums->scale) : 0;
    return EA_OK;
}

static ea_status read_targets(ea_sums *sums, uint32_t positive, ea_error *err)
{
    const ea_rows *rows = sums->rows;
    sums->targets = ea_alloc_zeroed(sums->stride, sizeof(float));
    sums->weights = ea_alloc_zeroed(sums->stride, sizeof(float));
    sums->slopes =
        ea_alloc(ea_times(sums->count * sums->outputs, sums->stride), 2 * sizeof(double));
    if (!sums->targets || !sums->weights || !sums->slopes)
        return ea_no_memory_for_sums(err);
    set_weights(sums);
    if (sums->loss == EA_SQUARED_ERROR)
        return scale_target(sums, err);
    for (uint32_t c = 0; c < rows->class_count; c++)
        for (size_t i = rows->class_starts[c]; i < rows->class_starts[c + 1]; i++)
            sums->targets[i] = (float)(sums->loss == EA_LOGISTIC ? c == positive : c);
    return EA_OK;
}

/* Sets the bits of a part's rows, and returns their weight. */
static double mark_part(const ea_sums *sums, const char *part, uint32_t *bits)
{
    double total = 0;
    for (size_t i = 0; i < sums->positions; i++) {
        uint32_t marked = ea_has_row(part, row_at(sums, i));
        bits[i / 32] |= marked << i % 32;
        total += (float)marked * sums->weights[i];
    }
    return total;
}

static bool init_output(const ea_sums *sums, ea_output *output)
{
    size_t most = sums->max_terms + 2; /* the base, and one that is about to replace another */
    output->terms = ea_alloc(most + EA_MAX_CANDIDATES, sizeof(ea_term));
    output->gram = ea_alloc(ea_triangle(most), sizeof(double));
    output->factor = ea_alloc(ea_triangle(most), sizeof(double));
    if (!output->terms || !output->gram || !output->factor)
        return false;
    output->count = 1;
    return ea_term_init(sums, 0, (ea_linear){.attribute = EA_NO_ATTRIBUTE}, output->terms);
}

static bool init_sum(const ea_sums *sums, const ea_sum_plan *plan, ea_sum *sum)
{
    size_t cells = ea_times(sums->outputs, sums->stride);
    *sum = (ea_sum){.outputs = calloc(sums->outputs, sizeof(ea_output)),
                    .train = ea_alloc_zeroed(sums->stride / 32, sizeof(uint32_t)),
                    .test = ea_alloc_zeroed(sums->stride / 32, sizeof(uint32_t)),
                    .gradients = ea_alloc(cells, sizeof(float)),
                    .curvatures = ea_alloc(cells, sizeof(float)),
                    .ridge = plan->ridge,
                    .dispersion = 1};
    if (!sum->outputs || !sum->train || !sum->test || !sum->gradients || !sum->curvatures)
        return false;
    sum->train_weight = mark_part(sums, plan->train, sum->train);
    sum->test_weight = plan->test ? mark_part(sums, plan->test, sum->test) : 0;
    for (size_t k = 0; k < sums->outputs; k++)
        if (!init_output(sums, &sum->outputs[k]))
            return false;
    return true;
}

static ea_status reset_lists(ea_sums *sums, const ea_sum_plan *plans, size_t count, ea_error *err)
{
    size_t lists = count * sums->outputs;
    if (lists > EA_MAX_LISTS)
        return ea_fail(err, EA_INVALID, "%zu classes are too many for %zu sums at once",
                       sums->outputs, count);
    const char **parts = ea_alloc(lists, sizeof *parts);
    if (!parts)
        return ea_no_memory_for_sums(err);
    for (size_t l = 0; l < lists; l++)
        parts[l] = plans[l / sums->outputs].train;
    ea_status status = ea_rows_reset(sums->rows, parts, (uint32_t)lists, err);
    free((void *)parts);
    return status;
}

static ea_status init(ea_sums *sums, const ea_sum_plan *plans, size_t count,
                      const ea_sums_options *options, ea_error *err)
{
    size_t attributes = sums->rows->table->attributes;
    EA_TRY(reset_lists(sums, plans, count, err));
    sums->version = sums->rows->version;
    sums->positions = sums->rows->index.host.position_count;
    sums->stride = ea_round_up(sums->positions, 64); /* ranks add up words of eight bytes */
    sums->each = calloc(count, sizeof *sums->each);
    sums->knots = calloc(attributes + 1, sizeof *sums->knots);
    sums->rules = calloc(1, sizeof *sums->rules);
    if (!sums->each || !sums->knots || !sums->rules)
        return ea_no_memory_for_sums(err);
    sums->count = count, sums->rule_count = 1, sums->rules->only = EA_NO_ATTRIBUTE;
    if (!(sums->rules->bits = ea_alloc(sums->stride / 32, sizeof(uint32_t))))
        return ea_no_memory_for_sums(err);
    for (size_t word = 0; word < sums->stride / 32; word++)
        sums->rules->bits[word] = UINT32_MAX;
    for (size_t a = 0; a < attributes; a++)
        sums->knots[a].trend = (int)options->trends[a];
    EA_TRY(read_targets(sums, options->positive, err));
    if (options->linear)
        EA_TRY(ea_sums_find_knots(sums, err));
    for (size_t s = 0; s < count; s++)
        if (!init_sum(sums, &plans[s], &sums->each[s]))
            return ea_no_memory_for_sums(err);
    EA_TRY(ea_sums_prepare(sums, err));
    return ea_sums_each(sums, ea_sum_refit, err);
}

ea_status ea_sums_new(ea_rows *rows, const ea_sum_plan *plans, size_t count,
                      const ea_sums_options *options, ea_sums **out, ea_error *err)
{
    ea_sums *sums = malloc(sizeof *sums);
    if (!sums)
        return ea_no_memory_for_sums(err);
    size_t classes = rows->class_count;
    *sums = (ea_sums){.rows = rows,
                      .loops = EA_FOR_SIMD(rows->dev->simd, &ea_sum_loops),
                      .loss = rows->table->response ? EA_SQUARED_ERROR
                              : classes == 2        ? EA_LOGISTIC
                                                    : EA_SOFTMAX,
                      .outputs = classes == 2 ? 1 : classes,
                      .max_terms = options->max_terms,
                      .scale = 1};
    rows->references++;
    EA_TRY_OR(init(sums, plans, count, options, err), ea_sums_free(sums));
    *out = sums;
    return EA_OK;
}

static void clear_sum(const ea_sums *sums, ea_sum *sum)
{
    for (size_t k = 0; sum->outputs && k < sums->outputs; k++) {
        free(sum->outputs[k].terms);
        free(sum->outputs[k].gram);
        free(sum->outputs[k].factor);
    }
    free(sum->outputs);
    free(sum->train);
    free(sum->test);
    free(sum->gradients);
    free(sum->curvatures);
}

void ea_sums_free(ea_sums *sums)
{
    if (!sums)
        return;
    for (size_t s = 0; s < sums->count; s++)
        clear_sum(sums, &sums->each[s]);
    for (size_t r = 0; r < sums->rule_count; r++)
        free(sums->rules[r].bits);
    for (size_t i = 0; i < sums->linear_count; i++)
        free(sums->knots[sums->linear_attributes[i]].cells);
    free(sums->each);
    free(sums->rules);
    free(sums->knots);
    free(sums->targets);
    free(sums->weights);
    free(sums->linear_attributes);
    free(sums->bins);
    free(sums->slopes);
    ea_rows_free(sums->rows);
    free(sums);
}
