/* Minimising. The options are those of ea.minimize, in the manual's minimizing.md. */
#ifndef GPUEA_DRAFT_MINIMIZE_H
#define GPUEA_DRAFT_MINIMIZE_H

#include "gpuea.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How a function wants its batches. With no flag, they are doubles in host memory. */
enum {
    GPUEA_ON_DEVICE = 1, /* in the memory of the search's device, which is a card if there is one */
    GPUEA_FP32 = 2,      /* points and values are floats */
    GPUEA_DENSE = 4      /* `stride` equals `columns`, and `points` is aligned to 64 bytes */
};

/* Variable j of point i is points[i * stride + j], and must not be changed. Its k-th value goes in
 * values[i * width + k]. NaN counts as the worst value. Later releases may add fields at the end.
 */
typedef struct {
    const void *points;
    void *values;
    size_t rows, columns, stride, width;
    void *stream; /* on a card: the CUstream that makes the points and will read the values */
    int card;     /* its CUDA device number, or -1 for host memory */
    unsigned flags;
} gpuea_batch;

/* Evaluates a batch, on the thread that is using the context. On a card it need not wait: it queues
 * its work on `stream`, or else orders its own stream after and before that one with events. A
 * result other than 0 makes the search fail. */
typedef int gpuea_function(const gpuea_batch *batch, void *data);

/* Makes a function the objective. `data` must stay valid while the options are in use. If there are
 * constraints from gpuea_add_constraint, it gets only feasible points, unless it is
 * GPUEA_ON_DEVICE. */
gpuea_status gpuea_set_objective(gpuea_object *options, gpuea_function *function, void *data,
                                 unsigned flags);

/* Requires lower[k] <= value k <= upper[k], for a function with `width` values. Bounds are copied
 * and may be infinite. Equal ones make an equality, onto which points are moved: that takes further
 * calls, and doubles. It goes with any objective, but not with constraints in Lua. */
gpuea_status gpuea_add_constraint(gpuea_object *options, gpuea_function *function, void *data,
                                  unsigned flags, const double *lower, const double *upper,
                                  size_t width);

/* In a gpuea_function: makes an object that keeps the memory of the batch allocated, until it is
 * released or its context is freed. The search still writes later batches there. */
gpuea_status gpuea_keep_batch(const gpuea_batch *batch, gpuea_object **kept);

/* Is called after each generation. It may read the result so far, which has the fields best, x,
 * feasible, violation, evaluations, generations and seconds; the first two only once there is a
 * finite value. It must not release it. Anything but 0 ends the search, which still succeeds. */
typedef int gpuea_monitor(const gpuea_object *so_far, void *data);

gpuea_status gpuea_set_monitor(gpuea_object *options, gpuea_monitor *monitor, void *data);

/* Runs a search. The result has the fields of ea.minimize's. */
gpuea_status gpuea_minimize(const gpuea_object *options, gpuea_object **result);

/* Starts a search whose points the caller evaluates. The options have no objective. */
gpuea_status gpuea_optimizer(const gpuea_object *options, gpuea_object **optimizer);

/* Gives the next points, one after another, and the same ones until they have been told. They are
 * valid until the context's next call. `count` is 0 once the search has stopped. */
gpuea_status gpuea_ask(gpuea_object *optimizer, const double **points, size_t *count);
gpuea_status gpuea_tell(gpuea_object *optimizer, const double *values, size_t count);

/* The optimizer's result so far. */
gpuea_status gpuea_result(const gpuea_object *optimizer, gpuea_object **result);

#ifdef __cplusplus
}
#endif

#endif
