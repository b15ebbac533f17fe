/* A Gaussian process, which is the surrogate of a costly objective. Its kernel is a quadratic plus
 * Matérn's 5/2, so it is exact on a quadratic function and interpolates what is left of any other.
 * Each point adds one row to a Cholesky factor, for the cost of one triangular solve. */
#ifndef EA_OPTIM_GAUSSIAN_PROCESS_H
#define EA_OPTIM_GAUSSIAN_PROCESS_H

#include <stddef.h>

#include "base/error.h"

/* The kernel of u and v is quadratic (1 + u.v)^2 + Matérn(|u - v| / length). */
typedef struct {
    double quadratic, length;
} ea_gp_kernel;

typedef struct {
    size_t dim, capacity, count;
    ea_gp_kernel kernel;
    double *genes;                                    /* a row of `capacity` for each variable */
    double *factor;                                   /* the lower triangle, row after row */
    double *squares, *values, *weights, *row, *along; /* an item for each point */
} ea_gp;

ea_status ea_gp_new(size_t dim, size_t capacity, ea_gp **out, ea_error *err);
void ea_gp_free(ea_gp *gp);

/* Forgets all points. */
void ea_gp_clear(ea_gp *gp, ea_gp_kernel kernel);
/* There must be room for the point. `noise` is the variance of its value's error. */
void ea_gp_add(ea_gp *gp, const double *point, double noise);
/* Fits the weights to `gp->values`, which must come between adding points and predicting. Returns
 * the log-likelihood of those values at the best scale of the kernel, but for a constant. */
double ea_gp_fit(ea_gp *gp);

/* `gradient` may be NULL. */
double ea_gp_predict(ea_gp *gp, const double *point, double *gradient);
/* What the other points predict for one of the model's own. It is quick for the latest ones. */
double ea_gp_left_out(ea_gp *gp, size_t index);

#endif
