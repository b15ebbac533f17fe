/* These are the steps that both devices build matrix products, factors and solves from. */
#ifndef EA_KERNELS_MATRIX_JOBS_H
#define EA_KERNELS_MATRIX_JOBS_H

#include "array_ops.h"

enum {
    EA_THIN = 4,   /* a product with at most this many rows costs only the reading of its table */
    EA_PANEL = 32, /* factors and solves advance by this many columns */
    EA_MATRIX_THREADS = 256,
    EA_STRIP_BYTES = 128 /* how much of each row a block of add_rows takes */
};

/* A batch of matrices. The steps count items, so a transpose only swaps two of them. */
typedef struct {
    void *at;
    long long row_step, column_step, batch_step;
} ea_operand;

#define EA_ITEM(operand, batch, row, column)                                                       \
    (((real *)(operand)                                                                            \
          .at)[(long long)(batch) * (operand).batch_step + (long long)(row) * (operand).row_step + \
               (long long)(column) * (operand).column_step])

/* Sets into = scale * a b + keep * into, where `a` is rows x depth and `b` is depth x columns.
 * If `keep` is 0, `into` is not read. */
typedef struct {
    ea_operand into, a, b;
    uint32_t rows, columns, depth, batches;
    double scale, keep;
    /* A card may cut the depth into parts, whose sums go in `partials`. */
    uint32_t parts, part_depth, team;
    void *partials;
} ea_product_job;

typedef struct {
    ea_matrix from;
    void *to;
} ea_rows_job;

/* Factors the lower triangles of `from`, which may be `into` itself. */
typedef struct {
    ea_operand into, from;
    uint32_t size, batches;
    int32_t *failed; /* a flag for each matrix, or NULL */
    uint32_t *fault; /* without `failed`, it gets the complement of the first failure's number */
    bool continues;  /* an earlier step has set the flags */
    const int32_t *library_status; /* cuSOLVER's, which is 0 after a success */
} ea_factor_job;

/* Replaces each row of `b` with the x for which factor x = row, by forward substitution. */
typedef struct {
    ea_operand factor, b;
    uint32_t size, rows, batches;
    uint32_t teams; /* on a card, this many share the rows of each matrix */
} ea_solve_job;

/* On a card, a thread takes each column of a block of this size. */
EA_INLINE uint32_t ea_panel_team(uint32_t size)
{
    return size <= 4 ? 4 : size <= 8 ? 8 : size <= 16 ? 16 : 32;
}

#endif
