/* This header has the job of a scan or a compaction, and the steps that both devices share.
 *
 * Both devices add in one order: a prefix sum is tiles + (groups + (runs + items)), where each term
 * adds up from the left what comes before within the next larger unit. Unlike in a tree of sums,
 * rounding then cannot make the sums of weights fall, or let a weight of 0 raise them. */
#ifndef EA_KERNELS_SCAN_JOB_H
#define EA_KERNELS_SCAN_JOB_H

#include "array_ops.h"
#include "faults.h"

enum {
    EA_SCAN_RUN = 4, /* these count items */
    EA_SCAN_GROUP = 32 * EA_SCAN_RUN,
    EA_SCAN_TILE = 32 * EA_SCAN_GROUP
};

/* With a `count`, this is a compaction: `to` takes the numbers of the rows that are not 0. */
typedef struct {
    ea_matrix from, to, count;
    uint64_t *faults;
    double *totals;       /* on a card, one for each tile */
    uint32_t accumulated; /* if not 0, each total includes those before it */
} ea_scan_job;

EA_INLINE double ea_scan_term(const ea_scan_job *job, uint32_t row)
{
    double item = ea_item(&job->from, row, 0);
    return job->count.at ? item != 0 : item;
}

/* The sum includes the row's own term. */
EA_INLINE void ea_scan_store(const ea_scan_job *job, uint32_t row, double term, double sum)
{
    if (job->count.at) {
        if (term != 0)
            ea_set_item(&job->to, (uint32_t)sum - 1, 0, row + 1.0);
        if (row + 1 == job->from.rows)
            ea_set_item(&job->count, 0, 0, sum);
    } else if (job->to.element != EA_OF_INTEGERS || ea_fits_integer(sum)) {
        ea_set_item(&job->to, row, 0, sum);
    } else {
        ea_note_fault(job->faults, EA_SCAN_OVERFLOW, job->from.rows, 0);
    }
}

#endif
