/* Chooses the terms of a sum, forwards and backwards (Zhang, 2011). A term's gain is twice what it
 * takes off the objective, to second order, when the output's other weights move to suit. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rules/sums.h"

#define LEAST_NOVELTY 2e-5 /* the share of a candidate that the terms must leave unexplained */
#define LEAST_GAIN 1       /* in units of the dispersion */
#define NEAR_COPY 0.7      /* the least squared correlation of a near copy */
#define LAGGING 0.25       /* an output waits while its gain is under this share of another's */
#define SUPERSEDED 0.5     /* a term goes when it is worth under this share of the newest */

enum { RELIEF_STEPS = 4 };

static bool has_term(const ea_output *output, const ea_term *term)
{
    for (size_t t = 1; t < output->count; t++)
        if (ea_same_term(&output->terms[t], term))
            return true;
    return false;
}

/* Returns the first output that has the term, or the number of outputs. */
static size_t first_with(const ea_sums *sums, const ea_sum *sum, const ea_term *term)
{
    size_t k = 0;
    while (k < sums->outputs && !has_term(&sum->outputs[k], term))
        k++;
    return k;
}

/* A ridge leaves each term some gradient, which a near copy of it shares. That is no reason to add
 * the copy, so this returns the part of a candidate's gradient that it has from such a term. */
static double copied_gradient(const ea_output *output, const double *products)
{
    double all = output->gram[0], most = NEAR_COPY, copied = 0;
    double variance = products[output->count] - products[0] * products[0] / all;
    for (size_t t = 1; t < output->count; t++) {
        const double *row = output->gram + ea_triangle(t);
        double own = row[t] - row[0] * row[0] / all,
               shared = products[t] - products[0] * row[0] / all;
        if (own > 0 && variance > 0 && shared * shared > most * own * variance)
            most = shared * shared / (own * variance),
            copied = shared / own * output->terms[t].gradient;
    }
    return copied;
}

/* `products` and `downhill` are solved by the factor. The term gets the relief that it earns. */
static double gain_of(const ea_sum *sum, ea_term *term, const double *products,
                      const double *downhill, size_t count, double copied)
{
    double gradient = term->gradient, left = products[count];
    for (size_t t = 0; t < count; t++)
        gradient -= products[t] * downhill[t], left -= products[t] * products[t];
    if (left <= LEAST_NOVELTY * products[count] || term->sign * gradient < 0)
        return 0;
    if (copied * gradient > 0)
        gradient = fabs(copied) < fabs(gradient) ? gradient - copied : 0;
    double weight = 0, prior = 0;
    for (int step = 0; step < RELIEF_STEPS; step++) {
        weight = gradient / (left + ea_term_ridge(sum, term));
        prior = ea_term_weigh(sum, term, weight);
    }
    double gain = weight * (2 * gradient - left * weight) - 2 * prior;
    return gain < LEAST_GAIN * sum->dispersion ? 0 : gain / term->complexity;
}

/* Moves the best candidate to the front and its products to the Gram matrix, and notes its gain. */
static void rank_candidates(const ea_sum *sum, ea_output *output, double *products)
{
    size_t count = output->count, width = count + 1, best = 0;
    ea_term *candidates = output->terms + count;
    double *downhill = products + output->candidates * width, *solved = downhill + width;
    for (size_t t = 0; t < count; t++)
        downhill[t] = output->terms[t].gradient -
                      ea_term_ridge(sum, &output->terms[t]) * output->terms[t].weight;
    ea_solve_lower(output->factor, count, downhill);
    for (size_t c = 0; c < output->candidates; c++) {
        ea_solve_lower(output->factor, count,
                       memcpy(solved, products + c * width, width * sizeof *solved));
        double gain = gain_of(sum, &candidates[c], solved, downhill, count,
                              copied_gradient(output, products + c * width));
        if (gain > output->last_gain)
            output->last_gain = gain, best = c;
    }
    candidates[0] = candidates[best];
    memcpy(output->gram + ea_triangle(count), products + best * width, width * sizeof *products);
}

static bool choose(const ea_sums *sums, const ea_sum *sum, size_t k, int threads)
{
    ea_output *output = &sum->outputs[k];
    size_t count = output->count, end = count + output->candidates;
    output->last_gain = 0;
    if (!output->candidates || count > sums->max_terms + 1)
        return true;
    double *products = ea_alloc((output->candidates + 2) * (count + 1), sizeof *products);
    bool done = products && ea_sum_products(sums, sum, k, count, end, products, threads);
    if (done)
        rank_candidates(sum, output, products);
    free(products);
    return done;
}

bool ea_sum_add_best(const ea_sums *sums, ea_sum *sum, int threads)
{
    if (!ea_sum_refit(sums, sum, threads) || !ea_sum_factor(sums, sum, threads))
        return false;
    double most = 0;
    for (size_t k = 0; k < sums->outputs; k++) {
        if (!choose(sums, sum, k, threads))
            return false;
        most = fmax(most, sum->outputs[k].last_gain);
    }
    for (ea_output *output = sum->outputs; output < sum->outputs + sums->outputs; output++) {
        output->candidates = 0;
        if (output->last_gain <= LAGGING * most)
            continue;
        for (ea_term *term = output->terms; term < output->terms + output->count; term++)
            ea_term_weigh(sum, term, term->weight);
        output->count++, output->has_factor = sum->fitted = false;
    }
    return true;
}

/* The curvature all but vanishes on rows that a term makes certain, so its gain to second order is
 * far too low (Hauck and Donner, 1977). This is the series of what an exponential loss adds. */
static double certainty_factor(const ea_sums *sums, const ea_term *term)
{
    double range = term->feature.cells ? term->feature.max - term->feature.min : 1;
    double x = sums->loss == EA_SQUARED_ERROR ? 0 : fabs(term->weight) * range;
    return 1 + x / 3 * (1 + x / 4 * (1 + x / 5 * (1 + x / 6)));
}

/* Gives each term of each output the gain that it would have as a candidate. */
static bool appraise(const ea_sums *sums, ea_sum *sum, int threads)
{
    double column[EA_MAX_TERMS + 2];
    if (!ea_sum_refit(sums, sum, threads) || !ea_sum_factor(sums, sum, threads))
        return false;
    for (ea_output *output = sum->outputs; output < sum->outputs + sums->outputs; output++)
        for (size_t t = 1; t < output->count; t++) {
            ea_term *term = &output->terms[t];
            double variance = 0; /* from a column of the factor's inverse */
            for (size_t i = t; i < output->count; i++) {
                const double *row = output->factor + ea_triangle(i);
                double x = i == t;
                for (size_t j = t; j < i; j++)
                    x -= row[j] * column[j];
                column[i] = x / row[i];
                variance += column[i] * column[i];
            }
            term->worth = term->weight * term->weight / variance / term->complexity;
            term->worth *= certainty_factor(sums, term);
        }
    return true;
}

/* The newest term stays. */
static void drop_superseded(ea_sum *sum, ea_output *output)
{
    size_t least = 0;
    double worth = fmax(SUPERSEDED * output->last_gain, SUPERSEDED * LEAST_GAIN * sum->dispersion);
    for (size_t t = 1; t + 1 < output->count; t++)
        if (output->terms[t].worth < worth)
            worth = output->terms[t].worth, least = t;
    if (least)
        ea_output_remove(output, least), sum->fitted = sum->evaluated = false;
}

static double worth_to_all(const ea_sums *sums, const ea_sum *sum, const ea_term *term)
{
    double total = 0;
    for (const ea_output *output = sum->outputs; output < sum->outputs + sums->outputs; output++)
        for (size_t t = 1; t < output->count; t++)
            total += ea_same_term(&output->terms[t], term) ? output->terms[t].worth : 0;
    return total;
}

size_t ea_sum_size(const ea_sums *sums, const ea_sum *sum)
{
    size_t count = 0;
    for (size_t k = 0; k < sums->outputs; k++)
        for (size_t t = 1; t < sum->outputs[k].count; t++)
            count += first_with(sums, sum, &sum->outputs[k].terms[t]) == k;
    return count;
}

static void drop_weakest(const ea_sums *sums, ea_sum *sum)
{
    ea_output *end = sum->outputs + sums->outputs;
    ea_term weakest = {.worth = INFINITY};
    for (const ea_output *output = sum->outputs; output < end; output++)
        for (size_t t = 1; t < output->count; t++) {
            double worth = worth_to_all(sums, sum, &output->terms[t]);
            if (!(worth > weakest.worth))
                weakest = output->terms[t], weakest.worth = worth;
        }
    for (ea_output *output = sum->outputs; output < end; output++)
        for (size_t t = output->count; t-- > 1;)
            if (ea_same_term(&output->terms[t], &weakest))
                ea_output_remove(output, t);
    sum->fitted = sum->evaluated = false;
}

bool ea_sum_prune(const ea_sums *sums, ea_sum *sum, int threads)
{
    if (!appraise(sums, sum, threads))
        return false;
    for (size_t k = 0; k < sums->outputs; k++)
        drop_superseded(sum, &sum->outputs[k]);
    while (ea_sum_size(sums, sum) > sums->max_terms) {
        if (!sum->fitted && !appraise(sums, sum, threads))
            return false;
        if (ea_sum_size(sums, sum) > sums->max_terms)
            drop_weakest(sums, sum);
    }
    return ea_sum_refit(sums, sum, threads);
}
