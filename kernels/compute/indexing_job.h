/* This header has the job of a gather or a scatter, and the steps that both devices share. */
#ifndef EA_KERNELS_INDEXING_JOB_H
#define EA_KERNELS_INDEXING_JOB_H

#include "array_ops.h"
#include "faults.h"

/* The indices count from 1. They name rows of `from` in a gather, and rows of `to` in a scatter. */
typedef struct {
    ea_matrix from, to, indices;
    ea_matrix count;   /* if there is one, a gather uses only this many indices */
    ea_matrix winners; /* of scatter_min, if they are wanted */
    double constant;   /* what scatter_add adds if there is no `from` */
    uint64_t *faults;
    /* The rest is for a card. */
    ea_ranked *entries; /* the sorted indices of scatter_add, or the claims of scatter_min */
    uint32_t width;     /* how many threads share a row in a block */
    uint32_t vectors;   /* if not 0, a gather copies a row as this many pieces of 16 bytes */
} ea_indexing_job;

/* Finds the row, from 0, that an index names. It is a fault if `matrix` has no such row. */
EA_INLINE bool ea_indexed_row(const ea_indexing_job *job, uint32_t number, const ea_matrix *matrix,
                              ea_fault_kind fault, uint32_t *row)
{
    int32_t index = ((const int32_t *)job->indices.at)[number];
    *row = (uint32_t)index - 1;
    if (*row >= matrix->rows)
        ea_note_fault(job->faults, fault, matrix->rows, index);
    return *row < matrix->rows;
}

EA_INLINE uint32_t ea_gathered_rows(const ea_indexing_job *job)
{
    return job->count.at ? (uint32_t)ea_item(&job->count, 0, 0) : job->indices.rows;
}

EA_INLINE double ea_addend(const ea_indexing_job *job, uint32_t row, uint32_t column)
{
    return job->from.at ? ea_item(&job->from, row, column) : job->constant;
}

/* Integers can be added in any order, so a card's threads do so all at once. */
EA_INLINE void ea_add_integer(const ea_indexing_job *job, uint32_t cell, uint32_t column,
                              double addend)
{
    uint32_t *sum = (uint32_t *)job->to.at + ea_item_offset(&job->to, cell, column);
#ifdef __CUDACC__
    uint32_t before = atomicAdd(sum, (uint32_t)(int32_t)addend);
#else
    uint32_t before = *sum;
    *sum += (uint32_t)(int32_t)addend;
#endif
    if (!ea_fits_integer((int32_t)before + addend))
        ea_note_fault(job->faults, EA_ADD_OVERFLOW, job->to.rows, 0);
}

/* A value of NaN never takes a cell, and any other takes a cell that holds NaN. */
EA_INLINE bool ea_improves(const ea_indexing_job *job, double value, uint32_t cell)
{
    return value == value && !(ea_item(&job->to, cell, 0) <= value);
}

#endif
