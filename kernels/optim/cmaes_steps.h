/* These are the steps of a generation of active CMA-ES (Hansen's tutorial, 2016). A Cholesky factor
 * replaces the eigendecomposition (Krause, Arbonès and Igel, 2016), and there is a diagonal form
 * (Ros and Hansen, 2008). On a card a block runs an instance, and each thread keeps an equal copy
 * of the head. On the CPU one thread runs it, and takes a vector of columns at a time. */
#ifndef EA_KERNELS_CMAES_STEPS_H
#define EA_KERNELS_CMAES_STEPS_H

#include "cmaes_job.h"
#include "real.h"

#ifdef __CUDACC__
#define EA_COLUMNS 1u
#define EA_ALL(i, count) for (uint32_t i = threadIdx.x; i < (count); i += blockDim.x)
#define EA_ALL_CELLS(i, rows, j, columns)                                                          \
    for (size_t cell = threadIdx.x, i, j;                                                          \
         i = cell / (columns), j = cell - i * (columns), i < (rows); cell += blockDim.x)
#define EA_ALL_COLUMNS(j, from, columns)                                                           \
    for (size_t j = (from) + threadIdx.x; j < (columns); j += blockDim.x)
#define ea_all_wait() __syncthreads()
typedef double ea_columns;

/* Sums over the block in a fixed order, so that every thread gets the same bits. */
EA_INLINE double ea_all_sum(double own)
{
    __shared__ double of_warp[32];
    for (int step = 16; step; step /= 2)
        own += __shfl_xor_sync(~0u, own, step);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    own = 0;
    for (uint32_t warp = 0; warp < blockDim.x / 32; warp++)
        own += of_warp[warp];
    return own;
}
#else
#define EA_COLUMNS (EA_VECTOR_BYTES / sizeof(double))
#define EA_ALL(i, count) for (uint32_t i = 0; i < (count); i++)
#define EA_ALL_COLUMNS(j, from, columns)                                                           \
    for (size_t j = (from) / EA_COLUMNS * EA_COLUMNS; j < (columns); j += EA_COLUMNS)
#define EA_ALL_CELLS(i, rows, j, columns)                                                          \
    for (size_t i = 0; i < (rows); i++)                                                            \
        EA_ALL_COLUMNS (j, 0, columns)
#define ea_all_wait() ((void)0)
#define ea_all_sum(own) (own)
typedef double ea_columns __attribute__((vector_size(EA_VECTOR_BYTES)));
#endif

#define EA_AT(numbers) (*(ea_columns *)(numbers))

/* Adds up some rows of a matrix, each times `weights[row * step]`. It keeps two sums, because each
 * addition to one sum has to wait for the last. */
EA_INLINE ea_columns ea_combination(const double *matrix, size_t stride, const double *weights,
                                    size_t step, size_t rows)
{
    ea_columns even = {0}, odd = {0};
    size_t row = 0;
    for (; row + 1 < rows; row += 2) {
        even += weights[row * step] * EA_AT(matrix + row * stride);
        odd += weights[(row + 1) * step] * EA_AT(matrix + (row + 1) * stride);
    }
    if (row < rows)
        even += weights[row * step] * EA_AT(matrix + row * stride);
    return even + odd;
}

/* This is the Box-Muller transform. Single precision is enough for a direction of search. */
EA_INLINE float ea_gaussian(uint32_t radius_word, uint32_t angle_word, float phase)
{
    float radius = sqrtf(fabsf(2 * logf((float)(int32_t)(radius_word >> 1 | 1) * 0x1p-31f)));
    return radius * cosf((float)(int32_t)angle_word * (3.14159265f * 0x1p-31f) + phase);
}

#define EA_QUARTER_TURN 1.57079633f

EA_INLINE ea_words ea_sample_counter(const ea_cma_head *head, uint32_t individual, uint32_t number)
{
    return ea_numbered(
        ea_counter((uint32_t)head->run, (uint32_t)head->generation, individual, EA_FOR_SAMPLE),
        number);
}

#ifdef __CUDACC__
EA_INLINE void ea_cma_draw(const ea_cma_job *job, const ea_cma_head *head, const ea_cma *c)
{
    EA_ALL_CELLS (i, (size_t)head->size, q, (job->gene_count + 3) / 4) {
        ea_words w = ea_keyed_philox(ea_sample_counter(head, i, q), &job->inputs.keys);
        double *to = c->draws + i * job->stride + 4 * q;
        to[0] = ea_gaussian(w.x, w.y, 0), to[1] = ea_gaussian(w.x, w.y, EA_QUARTER_TURN);
        to[2] = ea_gaussian(w.z, w.w, 0), to[3] = ea_gaussian(w.z, w.w, EA_QUARTER_TURN);
    }
    __syncthreads();
}
#endif

/* Maps any number into the box: by mirrors far outside, and by a parabola near each wall, so that
 * an optimum on the wall is a smooth one. */
EA_INLINE double ea_fold(double x, double low, double high)
{
    double margin = EA_FOLD_MARGIN * (high - low);
    if (x >= low + margin && x <= high - margin)
        return x;
    double span = high - low + 2 * margin, t = fabs(x - low + margin);
    t -= 2 * span * floor(t / (2 * span));
    t = t > span ? 2 * span - t : t;
    if (t < 2 * margin)
        return ea_clamp(low + t * (t / (4 * margin)), low, high);
    t = span - t;
    return ea_clamp(t < 2 * margin ? high - t * (t / (4 * margin)) : high + margin - t, low, high);
}

/* Turns the normal draws into steps, and the steps into points in the box. */
EA_INLINE void ea_cma_make_points(const ea_cma_job *job, const ea_cma_head *head, const ea_cma *c)
{
    size_t n = job->gene_count, stride = job->stride, size = (size_t)head->size;
    EA_ALL_CELLS (i, size, j, n) {
        const double *draw = c->draws + i * stride;
        size_t end = j + EA_COLUMNS < n ? j + EA_COLUMNS : n;
        ea_columns step = job->diagonal ? EA_AT(c->factor + j) * EA_AT(draw + j)
                                        : ea_combination(c->factor + j, stride, draw, 1, end);
        double *point = c->points + i * stride;
        EA_AT(c->steps + i * stride + j) = step;
        EA_AT(point + j) = EA_AT(c->mean + j) + head->sigma * EA_AT(c->scale + j) * step;
        for (size_t k = j; k < end; k++)
            point[k] = ea_fold(point[k], job->lower[k], job->upper[k]);
    }
    ea_all_wait();
}

/* Turns the fitness into costs, and gives each individual the weights of its rank. */
EA_INLINE void ea_cma_rank(const ea_cma_job *job, const ea_cma_head *head, const ea_cma *c)
{
    uint32_t size = (uint32_t)head->size;
    EA_ALL (i, size)
        c->fitness[i] = ea_cost(c->fitness[i], job->sign);
    ea_all_wait();
    EA_ALL (i, size) {
        double cost = c->fitness[i], length = 1e-30;
        size_t rank = 0;
        for (size_t k = 0; k < i; k++)
            rank += c->fitness[k] <= cost;
        for (size_t k = i + 1; k < size; k++)
            rank += c->fitness[k] < cost;
        double weight = c->weights[rank];
        const double *draw = c->draws + (size_t)i * job->stride;
        for (uint32_t j = 0; weight < 0 && j < job->gene_count; j++)
            length += draw[j] * draw[j];
        c->ranked[rank] = cost;
        c->mean_weights[i] = weight > 0 ? weight : 0;
        c->cov_weights[i] = weight > 0 ? weight : weight * job->gene_count / length;
        if (!rank)
            *c->winner = i;
    }
    ea_all_wait();
}

/* Updates the mean, the evolution paths and sigma. Returns whether sigma is growing so fast that
 * the covariance's path stalls, which is the tutorial's h_sigma = 0. */
EA_INLINE bool ea_cma_move(const ea_cma_job *job, ea_cma_head *head, const ea_cma *c)
{
    size_t n = job->gene_count, size = (size_t)head->size;
    double rate = head->sigma_rate, gain = sqrt(rate * (2 - rate) * head->mass), square = 0;
    EA_ALL_COLUMNS (j, 0, n) {
        ea_columns drift = ea_combination(c->steps + j, job->stride, c->mean_weights, 1, size);
        EA_AT(c->drift + j) = drift;
        EA_AT(c->mean + j) += head->sigma * EA_AT(c->scale + j) * drift;
        EA_AT(c->sigma_path + j) =
            (1 - rate) * EA_AT(c->sigma_path + j) +
            gain * ea_combination(c->draws + j, job->stride, c->mean_weights, 1, size);
        for (size_t k = j; k < j + EA_COLUMNS && k < n; k++)
            square += c->sigma_path[k] * c->sigma_path[k];
    }
    double dim = (double)n, expected = sqrt(dim) * (1 - 1 / (4 * dim) + 1 / (21 * dim * dim));
    double ratio = sqrt(ea_all_sum(square)) / expected;
    bool stalled =
        ratio >= (1.4 + 2 / (dim + 1)) * sqrt(1 - pow(1 - rate, 2 * (head->generation + 1)));
    head->sigma *= exp(ea_at_most(rate / head->sigma_damping * (ratio - 1), 1));
    rate = head->path_rate;
    gain = stalled ? 0 : sqrt(rate * (2 - rate) * head->mass);
    EA_ALL_COLUMNS (j, 0, n)
        EA_AT(c->path + j) = (1 - rate) * EA_AT(c->path + j) + gain * EA_AT(c->drift + j);
    ea_all_wait();
    return stalled;
}

EA_INLINE void ea_cma_learn(const ea_cma_job *job, const ea_cma_head *head, const ea_cma *c,
                            bool stalled)
{
    size_t n = job->gene_count, stride = job->stride, size = (size_t)head->size;
    double one = head->rank_one_rate, mu = head->rank_mu_rate;
    double kept =
        1 - mu * head->weight_sum - one * (1 - stalled * head->path_rate * (2 - head->path_rate));
    EA_ALL_CELLS (i, size, j, n) { /* the draws are no longer needed */
        ea_columns step = EA_AT(c->steps + i * stride + j);
        EA_AT(c->draws + i * stride + j) = job->diagonal ? step * step : c->cov_weights[i] * step;
    }
    ea_all_wait();
    EA_ALL_CELLS (row, job->diagonal ? 1 : n, j, n) {
        double *entry = c->covariance + row * stride + j;
        ea_columns path = EA_AT(c->path + j);
        if (job->diagonal)
            EA_AT(entry) = kept * EA_AT(entry) + one * path * path +
                           mu * ea_combination(c->draws + j, stride, c->cov_weights, 1, size);
        else if (j + EA_COLUMNS > row)
            EA_AT(entry) = kept * EA_AT(entry) + one * c->path[row] * path +
                           mu * ea_combination(c->steps + j, stride, c->draws + row, stride, size);
    }
    ea_all_wait();
}

/* Computes the Cholesky factor. Returns false if the covariance is singular within rounding. */
EA_INLINE bool ea_cma_factorise(const ea_cma_job *job, const ea_cma *c)
{
    size_t n = job->gene_count, stride = job->stride;
    for (size_t k = 0; k < n; k++) {
        double *row = c->factor + k * stride;
        EA_ALL_COLUMNS (j, k, n)
            EA_AT(row + j) = EA_AT(c->covariance + k * stride + j) -
                             ea_combination(c->factor + j, stride, c->factor + k, stride, k);
        ea_all_wait();
        double pivot = row[k];
        if (!(pivot > 1e-15 * c->covariance[k * stride + k]))
            return false;
        ea_all_wait();
        EA_ALL_COLUMNS (j, k, n)
            EA_AT(row + j) *= 1 / sqrt(pivot);
        for (size_t j = k / EA_COLUMNS * EA_COLUMNS; j < k; j++)
            row[j] = 0;
        ea_all_wait();
    }
    return true;
}

/* Keeps each standard deviation between its floor and its range. Says if any is not yet tiny. */
EA_INLINE bool ea_cma_bound_deviations(const ea_cma_job *job, const ea_cma_head *head,
                                       const ea_cma *c)
{
    double moving = 0;
    EA_ALL (j, job->gene_count) {
        double *variance = c->covariance + (job->diagonal ? j : (size_t)j * job->stride + j);
        if (job->diagonal) { /* the active update could take it below 0 */
            *variance = ea_at_least(*variance, c->factor[j] * c->factor[j] / 4);
            c->factor[j] = sqrt(*variance);
        }
        double unit = head->sigma * sqrt(*variance), range = job->upper[j] - job->lower[j];
        double deviation = unit * c->scale[j];
        if (deviation > range || deviation < job->floor[j])
            c->scale[j] = ea_clamp(deviation, job->floor[j], range) / unit;
        moving += deviation > 1e-14 * (fabs(c->mean[j]) + 1e-3 * range);
    }
    return ea_all_sum(moving) > 0;
}

EA_INLINE bool ea_cma_is_flat(const ea_cma_job *job, ea_cma_head *head, const ea_cma *c)
{
    uint32_t size = (uint32_t)head->size, window = 10 + 30 * job->gene_count / size;
    double low = head->recent_low = ea_at_most(c->ranked[0], head->recent_low);
    double high = head->recent_high = ea_at_least(c->ranked[0], head->recent_high);
    if ((uint32_t)head->generation % (window < 200 ? window : 200))
        return false;
    head->recent_low = EA_INFINITY, head->recent_high = -EA_INFINITY;
    high = ea_at_least(c->ranked[size * 3 / 4], high);
    return high == low || high - low <= ea_at_least(1e-5 * (low - head->bar), 1e-13 * fabs(low));
}

EA_INLINE bool ea_cma_stagnates(const ea_cma_job *job, ea_cma_head *head, const ea_cma *c)
{
    head->window_best = ea_at_most(c->ranked[0], head->window_best);
    head->window_median = ea_at_most(c->ranked[(uint32_t)head->size / 2], head->window_median);
    if (head->generation < head->window_end)
        return false;
    bool better =
        head->window_best < head->earlier_best || head->window_median < head->earlier_median;
    head->earlier_best = head->window_best, head->earlier_median = head->window_median;
    head->window_best = head->window_median = EA_INFINITY;
    head->window_end += ea_at_least(head->generation / 5, 60 + 15.0 * job->gene_count / head->size);
    return !better && head->generation > 1;
}

/* Updates the instance from the fitness of its points, and decides whether it stops. */
EA_INLINE void ea_cma_update(const ea_cma_job *job, ea_cma_head *head, const ea_cma *c,
                             double *best_genes)
{
    ea_cma_rank(job, head, c);
    if (c->ranked[0] < head->best) {
        head->best = c->ranked[0];
        EA_ALL (j, job->gene_count)
            best_genes[j] = c->points[(size_t)*c->winner * job->stride + j];
    }
    ea_cma_learn(job, head, c, ea_cma_move(job, head, c));
    head->generation++;
    /* A factor costs as much as sampling a third as many points as there are variables. */
    uint32_t every = 1 + job->gene_count / (3 * (uint32_t)head->size);
    bool sound = job->diagonal || (uint32_t)head->generation % every || ea_cma_factorise(job, c);
    bool moving = ea_cma_bound_deviations(job, head, c);
    bool flat = ea_cma_is_flat(job, head, c), stagnant = ea_cma_stagnates(job, head, c);
    head->stop = head->best <= head->target                                 ? EA_AT_TARGET
                 : !sound || !(head->sigma > 1e-100 && head->sigma < 1e100) ? EA_DEGENERATE
                 : flat                                                     ? EA_FLAT
                 : !moving                                                  ? EA_CONVERGED
                 : stagnant                                                 ? EA_STAGNANT
                 : (head->generation + 1) * head->size > head->budget       ? EA_SPENT
                                                                            : EA_RUNNING;
    ea_all_wait();
}

#endif
