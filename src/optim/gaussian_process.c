/* The formulas are those of Rasmussen and Williams (2006): algorithm 2.1, and equation 5.12. */
#include "optim/gaussian_process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LISTS = 5, LANES = 8 };

#define NUGGET 1e-13 /* keeps the factor sound when points coincide */

static size_t start_of(size_t row)
{
    return row * (row + 1) / 2;
}

ea_status ea_gp_new(size_t dim, size_t capacity, ea_gp **out, ea_error *err)
{
    ea_gp *gp = malloc(sizeof *gp);
    double *items = calloc((dim + LISTS) * capacity + start_of(capacity), sizeof *items);
    if (!gp || !items) {
        free(gp);
        free(items);
        return ea_no_memory(err, "a surrogate");
    }
    *gp = (ea_gp){.dim = dim, .capacity = capacity, .genes = items};
    gp->squares = items + dim * capacity;
    gp->values = gp->squares + capacity;
    gp->weights = gp->values + capacity;
    gp->row = gp->weights + capacity;
    gp->along = gp->row + capacity;
    gp->factor = gp->along + capacity;
    *out = gp;
    return EA_OK;
}

void ea_gp_free(ea_gp *gp)
{
    if (gp)
        free(gp->genes);
    free(gp);
}

void ea_gp_clear(ea_gp *gp, ea_gp_kernel kernel)
{
    gp->count = 0, gp->kernel = kernel;
}

/* Separate sums let the compiler use vectors without changing the order of any additions. */
static inline double dot(const double *a, const double *b, size_t count)
{
    double sums[LANES] = {0}, rest = 0;
    size_t k = 0;
    for (; k + LANES <= count; k += LANES)
#pragma omp simd
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[k + lane] * b[k + lane];
    for (; k < count; k++)
        rest += a[k] * b[k];
    return rest + (((sums[0] + sums[2]) + (sums[4] + sums[6])) +
                   ((sums[1] + sums[3]) + (sums[5] + sums[7])));
}

static inline void add_scaled(double *restrict to, double factor, const double *restrict from,
                              size_t count)
{
    for (size_t k = 0; k < count; k++)
        to[k] += factor * from[k];
}

/* Fills `row` with the kernel between a point and each of the model's. Their weighted sum has a
 * gradient with `along` of each of the model's points, and the returned amount of this point. */
static double compare(ea_gp *gp, const double *point)
{
    double square = dot(point, point, gp->dim), quadratic = gp->kernel.quadratic, away = 0;
    double steepness = 5 / (gp->kernel.length * gp->kernel.length);
    memset(gp->row, 0, gp->count * sizeof *gp->row);
    for (size_t j = 0; j < gp->dim; j++)
        add_scaled(gp->row, point[j], gp->genes + j * gp->capacity, gp->count);
    for (size_t i = 0; i < gp->count; i++) {
        double product = gp->row[i];
        double r = sqrt(steepness * fabs(square + gp->squares[i] - 2 * product));
        double decay = exp(-r), slope = steepness / 3 * (1 + r) * decay;
        gp->row[i] = quadratic * (1 + product) * (1 + product) + (1 + r + r * r * (1. / 3)) * decay;
        gp->along[i] = gp->weights[i] * (2 * quadratic * (1 + product) + slope);
        away -= gp->weights[i] * slope;
    }
    return away;
}

/* Solves L x = b for the rows from `first` on. The earlier items of both are taken as 0. */
static void substitute(const ea_gp *gp, size_t first, const double *b, double *x)
{
    for (size_t i = first; i < gp->count; i++) {
        const double *row = gp->factor + start_of(i);
        x[i] = (b[i] - dot(row + first, x + first, i - first)) * (1 / row[i]);
    }
}

void ea_gp_add(ea_gp *gp, const double *point, double noise)
{
    size_t count = gp->count;
    double *own = gp->factor + start_of(count), square = dot(point, point, gp->dim);
    compare(gp, point);
    substitute(gp, 0, gp->row, own);
    double variance = gp->kernel.quadratic * (1 + square) * (1 + square) + 1;
    own[count] = sqrt(fabs(variance - dot(own, own, count)) + NUGGET * variance + noise);
    for (size_t j = 0; j < gp->dim; j++)
        gp->genes[j * gp->capacity + count] = point[j];
    gp->squares[count] = square, gp->weights[count] = 0;
    gp->count++;
}

double ea_gp_fit(ea_gp *gp)
{
    substitute(gp, 0, gp->values, gp->weights);
    double likelihood = -0.5 * (double)gp->count * log(dot(gp->weights, gp->weights, gp->count));
    for (size_t i = gp->count; i-- > 0;) {
        const double *row = gp->factor + start_of(i);
        gp->weights[i] /= row[i];
        add_scaled(gp->weights, -gp->weights[i], row, i);
        likelihood -= log(row[i]);
    }
    return likelihood;
}

double ea_gp_predict(ea_gp *gp, const double *point, double *gradient)
{
    double away = compare(gp, point);
    for (size_t j = 0; gradient && j < gp->dim; j++)
        gradient[j] = away * point[j] + dot(gp->along, gp->genes + j * gp->capacity, gp->count);
    return dot(gp->row, gp->weights, gp->count);
}

double ea_gp_left_out(ea_gp *gp, size_t index)
{
    double *column = gp->row + index; /* of the factor's inverse */
    size_t length = gp->count - index;
    memset(column, 0, length * sizeof *column);
    column[0] = 1;
    substitute(gp, index, gp->row, gp->row);
    return gp->values[index] - gp->weights[index] / dot(column, column, length);
}
