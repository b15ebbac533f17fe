/* This header has the job of a sort, and the steps that both devices share. */
#ifndef EA_KERNELS_SORT_JOB_H
#define EA_KERNELS_SORT_JOB_H

#include "array_ops.h"

/* Sorts each of `segments` runs of `size` rows by its first column, then by its second, and so on.
 * The sort is stable, and NaN counts as infinity. */
typedef struct {
    ea_matrix keys;
    ea_ranked *order; /* of ea_sort_bytes; takes each segment's order if there is no `to` */
    ea_matrix to;     /* takes the result for a single segment, in the form that `summary` names */
    uint32_t summary;
    uint32_t segments, size;
    uint32_t keep; /* only this many of the first places are needed */
    float sign;    /* -1 puts the greatest first */
} ea_sort_job;

/* This is one launch of a sort on a card. */
typedef struct {
    ea_sort_job job;
    const ea_ranked *from; /* the order so far, or NULL at first */
    ea_ranked *to;         /* or NULL for the job's own `to` */
    uint32_t column;
    uint32_t run; /* the length of the runs that a merge finds sorted */
} ea_sort_pass;

enum { EA_MAX_SORT_TILE = 1024 };

EA_INLINE uint64_t ea_sort_key(const ea_sort_job *job, size_t row, uint32_t column)
{
    double cost = ea_item(&job->keys, row, column) * job->sign;
    return cost != cost ? EA_INFINITE_KEY : ea_key(cost);
}

EA_INLINE void ea_place_sorted(const ea_sort_job *job, uint32_t rank, uint32_t row)
{
    if (job->summary == EA_RANK)
        ea_set_item(&job->to, row, 0, rank + 1.0);
    else if (job->summary != EA_SORTED)
        ea_set_item(&job->to, rank, 0, row + 1.0);
    else
        for (uint32_t column = 0; column < job->keys.columns; column++)
            ea_set_item(&job->to, rank, column, ea_item(&job->keys, row, column));
}

#endif
