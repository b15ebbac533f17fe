/* Matrix products, Cholesky factors and triangular solves on arrays. docs/matrices.md has the
 * shapes that each takes. */
#ifndef EA_COMPUTE_MATRIX_H
#define EA_COMPUTE_MATRIX_H

#include "compute/array.h"
#include "device/cuda_algebra.h"

/* The comments give the order of each one's arrays. */
typedef enum {
    EA_MULTIPLY, /* into, a, b */
    EA_CHOLESKY, /* into, from, and the list of failures or NULL */
    EA_SOLVE     /* b, factor, NULL */
} ea_matrix_operation;

typedef struct {
    ea_matrix_operation operation;
    ea_array *arrays[3];
    uint32_t batches;
    bool transpose_a, transpose_b; /* a solve's factor counts as `a` */
    double scale, keep;
} ea_matrix_call;

typedef struct {
    double multiplications;
    ea_cuda_library library; /* that a card would call */
} ea_matrix_needs;

/* A card leaves matrices that are larger than this both ways to NVIDIA's libraries, and the CPU
 * leaves their products to OpenBLAS, if it is there. Smaller ones would not repay the loading. */
enum { EA_LARGEST_OWN_MATRIX = 256 };

/* Checks the shapes and types. The arrays may still be on different devices. */
ea_status ea_matrix_plan(const ea_matrix_call *call, ea_matrix_needs *needs, ea_error *err);
/* Queues the call. Only the first of its size allocates memory. */
ea_status ea_matrix_run(const ea_matrix_call *call, ea_error *err);

/* Waits for the device. Gives the number, from 1, of the first matrix in its batch that a
 * factorisation without a list of failures has failed on since the last call, or 0. */
ea_status ea_matrix_take_fault(ea_device *dev, uint32_t *number, ea_error *err);

#endif
