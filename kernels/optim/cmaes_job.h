/* This header lays out the state of CMA-ES for its kernels, all in fp64. An instance has a head of
 * scalars and a state of vectors and matrices. Checkpoints store both exactly as they lie here. */
#ifndef EA_KERNELS_CMAES_JOB_H
#define EA_KERNELS_CMAES_JOB_H

#include "population.h"

typedef enum {
    EA_RUNNING,
    EA_AT_TARGET,
    EA_SPENT,     /* its budget has no room for another generation */
    EA_FLAT,      /* the values no longer differ */
    EA_CONVERGED, /* nor do the points */
    EA_STAGNANT,  /* neither the best nor the median improves */
    EA_DEGENERATE /* the covariance is too near to singular */
} ea_cma_stop;

/* The values in a head are costs, as ea_cost gives them. */
typedef struct {
    /* The fields of this first group never change. */
    double run;     /* keys its random numbers */
    double problem; /* which set of data it is for */
    double size, budget, target;
    double bar;  /* what earlier runs reached: one that settles far above it ends sooner */
    double mass; /* the effective number of parents */
    double sigma_rate, sigma_damping, path_rate, rank_one_rate, rank_mu_rate, weight_sum;

    double sigma, generation, stop, best;
    double recent_low, recent_high; /* of each generation's best, over a short window */
    double window_end, window_best, window_median, earlier_best, earlier_median; /* a long one */
} ea_cma_head;

typedef struct {
    ea_inputs inputs;
    ea_cma_head *heads;
    double *best_genes; /* a row for each instance */
    double *states, *scratch;
    const double *lower, *upper;
    const double *floor;  /* the least standard deviation of each variable */
    uint32_t count, room; /* instances, and the greatest size of one */
    uint32_t gene_count, stride;
    uint32_t diagonal, generations;
    float sign;
} ea_cma_job;

/* In ask and tell, the individuals of the running instances lie one after another. */
typedef struct {
    ea_cma_job job;
    double *rows; /* the points for ask, or the costs for tell */
    size_t pitch;
    const uint32_t *first_rows; /* of each instance */
    uint32_t *any_stopped;      /* is set by tell if those are out of date */
} ea_cma_exchange;

enum {
    EA_CMA_MAX_BLOCK = 512,
    EA_CMA_PADDING = 8, /* rows are padded to a multiple of this */
    EA_CMA_SPARE = 64   /* after the draws, which the CPU writes in whole blocks */
};

/* These point into one instance's memory. A matrix holds its upper triangle, or its diagonal. */
typedef struct {
    double *mean, *scale; /* a point is mean + sigma * scale * step, folded into the box */
    double *sigma_path, *path;
    double *weights;             /* by rank */
    double *covariance, *factor; /* the second is the transpose of the first's Cholesky factor */

    double *draws, *steps, *points; /* a row for each individual */
    double *fitness, *ranked;       /* the second are costs, from the least up */
    double *mean_weights,
        *cov_weights; /* each individual's weight for the mean, and the covariance */
    double *drift;    /* the weighted mean step */
    double *winner;   /* the number of the best individual */
} ea_cma;

EA_INLINE size_t ea_cma_list_room(const ea_cma_job *job)
{
    return ((size_t)job->room + EA_CMA_PADDING - 1) / EA_CMA_PADDING * EA_CMA_PADDING;
}

EA_INLINE size_t ea_cma_matrix_room(const ea_cma_job *job)
{
    return (size_t)(job->diagonal ? 1 : job->gene_count) * job->stride;
}

EA_INLINE size_t ea_cma_state_room(const ea_cma_job *job)
{
    return 4 * (size_t)job->stride + ea_cma_list_room(job) + 2 * ea_cma_matrix_room(job);
}

EA_INLINE size_t ea_cma_scratch_room(const ea_cma_job *job)
{
    return (3 * (size_t)job->room + 1) * job->stride + 4 * ea_cma_list_room(job) + EA_CMA_SPARE +
           EA_CMA_PADDING;
}

EA_INLINE void ea_cma_place_state(const ea_cma_job *job, double *state, ea_cma *c)
{
    c->mean = state;
    c->scale = c->mean + job->stride;
    c->sigma_path = c->scale + job->stride;
    c->path = c->sigma_path + job->stride;
    c->weights = c->path + job->stride;
    c->covariance = c->weights + ea_cma_list_room(job);
    c->factor = c->covariance + ea_cma_matrix_room(job);
}

EA_INLINE ea_cma ea_cma_of(const ea_cma_job *job, size_t instance)
{
    ea_cma c;
    size_t rows = (size_t)job->room * job->stride, list = ea_cma_list_room(job);
    ea_cma_place_state(job, job->states + instance * ea_cma_state_room(job), &c);
    c.draws = job->scratch + instance * ea_cma_scratch_room(job);
    c.steps = c.draws + rows + EA_CMA_SPARE;
    c.points = c.steps + rows;
    c.fitness = c.points + rows;
    c.ranked = c.fitness + list;
    c.mean_weights = c.ranked + list;
    c.cov_weights = c.mean_weights + list;
    c.drift = c.cov_weights + list;
    c.winner = c.drift + job->stride;
    return c;
}

/* ea_fold changes a gene only within this share of its range from either wall. */
#define EA_FOLD_MARGIN 0.05

/* Returns the number that keys the random draws of a noisy objective. */
EA_INLINE uint32_t ea_cma_round(const ea_cma_head *head)
{
    return (uint32_t)head->run * 0x9e3779b9u + (uint32_t)head->generation;
}

#endif
