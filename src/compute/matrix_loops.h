/* The CPU's inner loops are built from matrix_vector.h for each precision and instruction set. */
#ifndef EA_COMPUTE_MATRIX_LOOPS_H
#define EA_COMPUTE_MATRIX_LOOPS_H

#include "matrix_jobs.h"

enum {
    EA_TILE_ROWS = 96,
    EA_THIN_COLUMNS = 1024,
    EA_MATRIX_GROUP = 16 /* rows or matrices, enough to fill the widest vector */
};

/* Each takes a small job, of one matrix unless it says otherwise. No result depends on how a larger
 * job was cut into these. */
typedef struct {
    void (*multiply_tile)(const ea_product_job *job); /* up to EA_TILE_ROWS rows */
    void (*multiply_thin)(const ea_product_job *job); /* up to EA_THIN x EA_THIN_COLUMNS */
    /* Factors up to EA_MATRIX_GROUP matrices, and returns a bit for each that failed. */
    uint32_t (*factor_blocks)(const ea_factor_job *job);
    void (*solve_block)(const ea_solve_job *job);
} ea_matrix_loops;

extern const ea_matrix_loops ea_fp32_matrix_portable, ea_fp32_matrix_avx2, ea_fp32_matrix_avx512,
    ea_fp64_matrix_portable, ea_fp64_matrix_avx2, ea_fp64_matrix_avx512;

#endif
