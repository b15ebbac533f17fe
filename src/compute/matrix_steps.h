/* What matrix.c builds its operations from. All sizes have been checked. */
#ifndef EA_COMPUTE_MATRIX_STEPS_H
#define EA_COMPUTE_MATRIX_STEPS_H

#include "compute/array.h"
#include "compute/reals.h"
#include "device/blas.h"
#include "matrix_jobs.h"

/* Where and how the steps of one call run. */
typedef struct {
    ea_device *dev;
    bool fp64;
    bool large; /* see EA_LARGEST_OWN_MATRIX */
} ea_algebra;

/* Each kind of device has these. A block has at most EA_PANEL columns. */
typedef struct {
    ea_status (*multiply)(ea_algebra on, ea_product_job job, ea_error *err);
    ea_status (*copy_lower)(ea_algebra on, ea_factor_job job, ea_error *err);
    ea_status (*factor_blocks)(ea_algebra on, ea_factor_job job, ea_error *err);
    ea_status (*solve_blocks)(ea_algebra on, ea_solve_job job, ea_error *err);
} ea_matrix_steps;

extern const ea_matrix_steps ea_matrix_steps_cpu, ea_matrix_steps_cuda;

/* In matrix_blocked.c. These take any size, on either kind of device. */
ea_status ea_multiply(ea_algebra on, ea_product_job job, ea_error *err);
ea_status ea_factor_by_panels(ea_algebra on, ea_factor_job job, ea_error *err);
ea_status ea_solve_by_panels(ea_algebra on, ea_solve_job job, bool transpose, ea_error *err);

/* In matrix_cuda.c. These call NVIDIA's libraries. Only the product takes a batch. */
ea_status ea_multiply_by_cublas(ea_algebra on, ea_product_job job, ea_error *err);
ea_status ea_factor_by_cusolver(ea_algebra on, ea_factor_job job, ea_error *err);
ea_status ea_solve_by_cublas(ea_algebra on, ea_solve_job job, bool transpose, ea_error *err);

/* A card may store a population's genes in groups of columns. This copies them to the array's
 * scratch, row by row with its pitch. */
ea_status ea_copy_into_rows(ea_array *genes, ea_error *err);

static inline ea_operand ea_transposed(ea_operand of)
{
    return (ea_operand){of.at, of.column_step, of.row_step, of.batch_step};
}

/* The part of the matrices that starts at this item. */
static inline ea_operand ea_corner(ea_algebra on, ea_operand of, long long row, long long column)
{
    long long items = row * of.row_step + column * of.column_step;
    of.at = (char *)of.at + items * (long long)ea_real_bytes(on.fp64);
    return of;
}

/* BLAS stores by columns, so it sees the transpose of each of our tables. */
static inline ea_blas_matrix ea_for_blas(ea_operand of)
{
    bool transposed = of.column_step != 1;
    return (ea_blas_matrix){of.at, transposed, (int)(transposed ? of.column_step : of.row_step),
                            of.batch_step};
}

/* BLAS is therefore asked for the transposed product, b' a'. No operand may be a list. */
static inline ea_gemm ea_gemm_of(ea_algebra on, const ea_product_job *job)
{
    return (ea_gemm){.fp64 = on.fp64,
                     .m = (int)job->columns,
                     .n = (int)job->rows,
                     .k = (int)job->depth,
                     .batches = (int)job->batches,
                     .alpha = job->scale,
                     .beta = job->keep,
                     .a = ea_for_blas(job->b),
                     .b = ea_for_blas(job->a),
                     .c = ea_for_blas(job->into)};
}

#endif
