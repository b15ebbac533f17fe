/* cuBLAS and cuSOLVER, found by dlopen when a card first needs them. Their work is queued on the
 * card's stream. It must not be recorded in a graph, as they may allocate memory of their own. */
#ifndef EA_DEVICE_CUDA_ALGEBRA_H
#define EA_DEVICE_CUDA_ALGEBRA_H

#include <stdint.h>

#include "device/blas.h"
#include "device/device.h"

typedef enum {
    EA_NO_LIBRARY,
    EA_CUBLAS,
    EA_CUSOLVER
} ea_cuda_library; /* each needs those before */

/* A square matrix that is stored by columns, of which only one triangle counts. */
typedef struct {
    void *at;
    bool fp64;
    int size, leading;
} ea_triangle;

/* Loads a library without starting CUDA, or fails with advice on what to install. */
ea_status ea_cuda_library_check(ea_cuda_library library, ea_error *err);
void ea_cuda_algebra_free(ea_device *dev);

ea_status ea_cublas_gemm(ea_device *dev, const ea_gemm *gemm, ea_error *err);
/* Replaces each column of `b` with the x for which u x, or else u' x, is that column. */
ea_status ea_cublas_solve_upper(ea_device *dev, ea_triangle u, bool transposed, ea_blas_matrix b,
                                int columns, ea_error *err);

/* Call this before each factorisation. It does all that can fail for want of a library or of
 * memory, and gives the place on the card where the factorisation leaves 0 if it succeeds. */
ea_status ea_cusolver_prepare(ea_device *dev, ea_triangle a, const int32_t **d_status,
                              ea_error *err);
ea_status ea_cusolver_factor_lower(ea_device *dev, ea_triangle a, ea_error *err);

#endif
