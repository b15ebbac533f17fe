/* Sets up the runs of CMA-ES, which cmaes_run.c then advances. */
#include "optim/cmaes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static double raw_weight(const ea_cma_head *head, uint32_t rank)
{
    return log((head->size + 1) / 2) - log(rank + 1.0);
}

/* These are the defaults of Hansen's tutorial. The diagonal form learns less, and so faster. */
static void set_rates(const ea_cma_job *job, ea_cma_head *head, double *weights)
{
    double n = job->gene_count, sums[2] = {0}, squares[2] = {0};
    for (uint32_t rank = 0; rank < head->size; rank++) {
        double weight = raw_weight(head, rank);
        sums[weight < 0] += fabs(weight);
        squares[weight < 0] += weight * weight;
    }
    double mass = head->mass = sums[0] * sums[0] / squares[0],
           boost = job->diagonal ? (n + 2) / 3 : 1;
    double one = head->rank_one_rate = fmin(boost * 2 / ((n + 1.3) * (n + 1.3) + mass), 0.5);
    double mu = head->rank_mu_rate =
        fmin(1 - one - 1e-3, boost * 2 * (mass - 1.75 + 1 / mass) / ((n + 2) * (n + 2) + mass));
    head->sigma_rate = (mass + 2) / (n + mass + 5);
    head->sigma_damping = 1 + 2 * fmax(0, sqrt((mass - 1) / (n + 1)) - 1) + head->sigma_rate;
    head->path_rate = job->diagonal ? (1 + 1 / n + mass / n) / (sqrt(n) + 1 / n + 2 * mass / n)
                                    : (4 + mass / n) / (n + 4 + 2 * mass / n);
    double negative = fmin(1 + one / mu, 1 + 2 * sums[1] * sums[1] / squares[1] / (mass + 2));
    if (!job->diagonal) /* which keeps the covariance positive definite */
        negative = fmin(negative, (1 - one - mu) / (n * mu));
    for (uint32_t rank = 0; rank < head->size; rank++) {
        double weight = raw_weight(head, rank);
        weights[rank] = weight < 0 ? weight * negative / sums[1] : weight / sums[0];
    }
    head->weight_sum = 1 - negative;
}

/* This is the inverse of ea_fold. */
static double unfold(double x, double low, double high)
{
    double margin = EA_FOLD_MARGIN * (high - low);
    if (x < low + margin)
        return low - margin + 2 * sqrt(margin) * sqrt(fmax(x - low, 0));
    return x > high - margin ? high + margin - 2 * sqrt(margin) * sqrt(fmax(high - x, 0)) : x;
}

static void start_run(const ea_cma_job *job, const ea_cma_run *run, size_t instance)
{
    ea_cma c;
    ea_cma_head *head = &job->heads[instance];
    ea_cma_place_state(job, job->states + instance * ea_cma_state_room(job), &c);
    *head = (ea_cma_head){.run = run->number,
                          .problem = run->problem,
                          .size = run->size,
                          .budget = run->budget,
                          .target = run->target,
                          .bar = run->bar,
                          .sigma = run->sigma,
                          .stop = run->size > run->budget ? EA_SPENT : EA_RUNNING,
                          .best = INFINITY,
                          .recent_low = INFINITY,
                          .recent_high = -INFINITY,
                          .window_best = INFINITY,
                          .window_median = INFINITY,
                          .earlier_best = INFINITY,
                          .earlier_median = INFINITY};
    set_rates(job, head, c.weights);
    for (size_t j = 0; j < job->gene_count; j++) {
        size_t diagonal = job->diagonal ? j : j * job->stride + j;
        c.mean[j] = unfold(run->mean[j], job->lower[j], job->upper[j]);
        c.scale[j] = job->upper[j] - job->lower[j];
        c.covariance[diagonal] = c.factor[diagonal] = 1;
    }
}

/* Points the job into `base`. Returns the bytes before the scratch, and *all with it. */
static size_t lay_out(ea_cma_job *job, void *base, size_t *kept, size_t *all)
{
    size_t bytes = 0, row = job->stride * sizeof(double);
    job->heads = ea_place_in(base, &bytes, job->count, sizeof *job->heads);
    job->best_genes = ea_place_in(base, &bytes, job->count, row);
    job->states = ea_place_in(base, &bytes, job->count, ea_cma_state_room(job) * sizeof(double));
    *kept = bytes;
    job->lower = ea_place_in(base, &bytes, 1, row);
    job->upper = ea_place_in(base, &bytes, 1, row);
    job->floor = ea_place_in(base, &bytes, 1, row);
    size_t filled = bytes;
    job->scratch = ea_place_in(base, &bytes, job->count, ea_cma_scratch_room(job) * sizeof(double));
    *all = bytes;
    return filled;
}

static ea_status fill(ea_cmaes *c, const ea_problem *problem, const ea_cmaes_options *options,
                      ea_error *err)
{
    ea_cma_job host = c->job;
    size_t all, filled = lay_out(&host, NULL, &c->kept_bytes, &all);
    size_t row = host.gene_count * sizeof(double);
    EA_TRY(ea_buffer_reserve(c->dev, &c->arrays, all, "CMA-ES", err));
    EA_TRY(ea_device_clear(c->dev, ea_buffer_at(c->arrays, filled), all - filled, err));
    lay_out(&c->job, c->arrays.at, &c->kept_bytes, &all);
    void *draft = ea_alloc_zeroed(filled, 1);
    if (!draft)
        return ea_no_memory(err, "CMA-ES");
    lay_out(&host, draft, &c->kept_bytes, &all);
    memcpy((void *)host.lower, problem->lower, row);
    memcpy((void *)host.upper, problem->upper, row);
    memcpy((void *)host.floor, options->floor, row);
    for (size_t k = 0; k < host.count; k++)
        start_run(&host, &options->runs[k], k);
    ea_status status = ea_device_write(c->dev, c->arrays.at, draft, filled, err);
    free(draft);
    return status;
}

static ea_status start(ea_cmaes *c, const ea_problem *problem, const ea_cmaes_options *options,
                       ea_error *err)
{
    if (!options->diagonal && problem->gene_count > EA_MAX_FULL_GENES)
        return ea_fail(err, EA_INVALID, "CMA-ES on over %d variables needs its diagonal form",
                       EA_MAX_FULL_GENES);
    if (!options->external && !problem->program.fp64)
        return ea_fail(err, EA_INVALID, "a batch of CMA-ES works in fp64");
    if (!options->external) {
        EA_TRY(ea_cmaes_prepare(c, problem, options->uniform, err));
        EA_TRY(ea_program_upload(c->dev, &problem->program, &c->captured, &c->job.inputs, err));
    }
    return fill(c, problem, options, err);
}

ea_status ea_cmaes_new(ea_device *dev, const ea_problem *problem, const ea_cmaes_options *options,
                       ea_cmaes **out, ea_error *err)
{
    ea_cmaes *c = malloc(sizeof *c);
    if (!c)
        return ea_no_memory(err, "CMA-ES");
    *c = (ea_cmaes){.dev = ea_device_retain(dev),
                    .work = problem->program.work,
                    .job = {.inputs = {.keys = ea_keys_of(options->seed)},
                            .count = options->count,
                            .gene_count = problem->gene_count,
                            .stride = (uint32_t)ea_round_up(problem->gene_count, EA_CMA_PADDING),
                            .diagonal = options->diagonal,
                            .sign = problem->maximize ? -1.0f : 1.0f}};
    for (size_t k = 0; k < options->count; k++)
        c->job.room = (uint32_t)ea_max(c->job.room, options->runs[k].size);
    EA_TRY_OR(start(c, problem, options, err), ea_cmaes_free(c));
    *out = c;
    return EA_OK;
}

void ea_cmaes_free(ea_cmaes *c)
{
    if (!c)
        return;
    ea_buffer_free(c->dev, &c->arrays);
    ea_buffer_free(c->dev, &c->captured);
    ea_buffer_free(c->dev, &c->first_rows);
    ea_device_free(c->dev);
    free(c);
}

ea_status ea_cmaes_restore(ea_cmaes *c, const void *bytes, size_t size, ea_error *err)
{
    bool fits = size == c->kept_bytes;
    for (size_t k = 0; fits && k < c->job.count; k++) {
        ea_cma_head now, saved;
        EA_TRY(ea_device_read(c->dev, &now, c->job.heads + k, sizeof now, err));
        memcpy(&saved, (const ea_cma_head *)bytes + k, sizeof saved);
        fits = saved.run == now.run && saved.problem == now.problem && saved.size == now.size &&
               saved.generation >= 0 && saved.generation <= UINT32_MAX;
    }
    if (!fits)
        return ea_fail(err, EA_INVALID, "the saved state is of other runs of CMA-ES");
    c->packed = false;
    return ea_device_write(c->dev, c->arrays.at, bytes, size, err);
}
