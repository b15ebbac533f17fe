/* This header has an array's layout, and the steps with which both devices reduce it. */
#ifndef EA_KERNELS_ARRAY_OPS_H
#define EA_KERNELS_ARRAY_OPS_H

#include "ranking.h"

typedef enum { EA_OF_FP32, EA_OF_FP64, EA_OF_INTEGERS } ea_element;

/* A list is a matrix with one column. */
typedef struct {
    void *at;
    uint32_t rows, columns, pitch;
    uint32_t group; /* as in ea_pop */
    uint32_t element;
} ea_matrix;

EA_INLINE size_t ea_item_offset(const ea_matrix *matrix, size_t row, uint32_t column)
{
    size_t group = matrix->group;
    if (!group)
        return row * matrix->pitch + column;
    return (column / group * matrix->rows + row) * group + column % group;
}

EA_INLINE double ea_item(const ea_matrix *matrix, size_t row, uint32_t column)
{
    size_t at = ea_item_offset(matrix, row, column);
    if (matrix->element == EA_OF_FP32)
        return ((const float *)matrix->at)[at];
    return matrix->element == EA_OF_FP64 ? ((const double *)matrix->at)[at]
                                         : ((const int32_t *)matrix->at)[at];
}

/* If the matrix holds integers, the value must be an integer. */
EA_INLINE void ea_set_item(const ea_matrix *matrix, size_t row, uint32_t column, double value)
{
    size_t at = ea_item_offset(matrix, row, column);
    if (matrix->element == EA_OF_FP32)
        ((float *)matrix->at)[at] = (float)value;
    else if (matrix->element == EA_OF_FP64)
        ((double *)matrix->at)[at] = value;
    else
        ((int32_t *)matrix->at)[at] = (int32_t)value;
}

typedef enum {
    EA_SUM,
    EA_MEAN,
    EA_MIN,
    EA_ARGMIN,
    EA_MAX,
    EA_ARGMAX, /* down each column */
    EA_SORTED,
    EA_ORDER,
    EA_RANK,
    EA_TOP_K,
    EA_BOTTOM_K /* of whole rows */
} ea_summary;

/* This is a sum so far, or an extreme and its row. A maximum is negated, and NaN is infinite. */
typedef struct {
    double value;
    uint32_t row;
} EA_ALIGNED ea_partial;

typedef struct {
    ea_matrix from, to;
    void *scratch; /* [part][column] of ea_partial */
    uint32_t summary;
    uint32_t parts, width; /* of the rows, and the columns of a block or a task */
} ea_summary_job;

enum { EA_SUMMARY_THREADS = 1024, EA_SUMMARY_BATCH = 16 /* rows that a thread loads at once */ };

EA_INLINE ea_partial ea_no_rows(uint32_t summary)
{
    ea_partial none = {summary <= EA_MEAN ? 0 : EA_INFINITY, ~0u};
    return none;
}

EA_INLINE ea_partial ea_combine(uint32_t summary, ea_partial a, ea_partial b)
{
    ea_partial sum = {a.value + b.value, 0};
    bool before = (b.value < a.value) | ((b.value == a.value) & (b.row < a.row));
    return summary <= EA_MEAN ? sum : before ? b : a;
}

EA_INLINE void ea_conclude_column(const ea_summary_job *job, uint32_t column, ea_partial all)
{
    double result = all.row + 1.0;
    if (job->summary <= EA_MEAN)
        result = job->summary == EA_SUM ? all.value : all.value / job->from.rows;
    else if (job->summary == EA_MIN || job->summary == EA_MAX)
        result = ea_item(&job->from, all.row, column);
    ea_set_item(&job->to, column, 0, result);
}

#endif
