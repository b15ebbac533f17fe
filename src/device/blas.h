/* The arguments that cuBLAS and OpenBLAS have in common. Their matrices are stored by columns. */
#ifndef EA_DEVICE_BLAS_H
#define EA_DEVICE_BLAS_H

#include <stdbool.h>

typedef struct {
    void *at;
    bool transposed;
    int leading;      /* the items from one column to the next */
    long long stride; /* and from one matrix of a batch to the next */
} ea_blas_matrix;

/* Sets c = alpha a b + beta c, where c is m x n and the sums have k terms. */
typedef struct {
    bool fp64;
    int m, n, k, batches;
    double alpha, beta;
    ea_blas_matrix a, b, c;
} ea_gemm;

#endif
