/* This header has the jobs of non-dominated ranking and of crowding distances, and the steps that
 * both devices share. The columns of `values` are the objectives, which are all minimised. */
#ifndef EA_KERNELS_PARETO_JOB_H
#define EA_KERNELS_PARETO_JOB_H

#include "array_ops.h"

enum {
    EA_PARETO_LEVELS = 256, /* into which a card cuts each objective */
    EA_PEEL_THREADS = 1024,
    EA_CROWDING_THREADS = 256,
    EA_COUNTING_THREADS = 512
};

/* Odd and even rounds count apart, so that a quick block cannot change what a slow one reads. */
typedef struct {
    uint32_t barrier, feasible, ranked[2];
} ea_peel_counts;

typedef struct {
    ea_matrix values, violations, ranks; /* there may be no violations */
    uint32_t enough;                     /* from 1 to the number of points */
    /* The rest is for a card. A set has `words` words, with a bit for each point. */
    uint32_t words;
    double *excess;      /* ea_excess of each point */
    ea_ranked *order;    /* of the excesses, if there are violations */
    uint32_t *new_runs;  /* the set of the places in that order where the excess rises */
    uint64_t *bounds;    /* [objective][level]: the greatest key of the level */
    uint8_t *levels;     /* [point][objective] */
    uint32_t *prefixes;  /* [objective][level]: the set of the points up to that level */
    uint32_t *remaining; /* two sets of the points without a rank, for even and for odd rounds */
    uint32_t *states;    /* for each point, its rank or else a point that dominates it */
    ea_peel_counts *counts;
} ea_ranks_job;

/* Returns how far a point is from feasible. Any NaN puts it infinitely far. */
EA_INLINE double ea_excess(const ea_ranks_job *job, uint32_t row)
{
    double violation = job->violations.at ? ea_item(&job->violations, row, 0) : 0;
    bool failed = violation != violation;
    for (uint32_t m = 0; m < job->values.columns; m++) {
        double value = ea_item(&job->values, row, m);
        failed |= value != value;
    }
    return failed ? EA_INFINITY : violation > 0 ? violation : 0;
}

/* The places at which a front begins and ends, when the points are in order of their ranks. */
typedef struct {
    uint32_t first, last;
} ea_front_span;

typedef struct {
    ea_matrix values, ranks, distances; /* there may be no ranks */
    /* The rest is for a card. */
    double *keys;     /* [objective][point]: its front and its value, for a sort */
    ea_ranked *order; /* [objective][place], from that sort */
    double *sorted;   /* [objective][place] */
    uint32_t *places; /* [objective][point] */
    ea_front_span *spans;
} ea_crowding_job;

/* Returns the front in which a point is measured, or 0 if there is none. */
EA_INLINE uint32_t ea_front_of(const ea_crowding_job *job, uint32_t row)
{
    double rank = job->ranks.at ? ea_item(&job->ranks, row, 0) : 1;
    bool counts = (rank >= 1) & (rank <= job->values.rows);
    for (uint32_t m = 0; m < job->values.columns; m++) {
        double value = ea_item(&job->values, row, m);
        counts &= value > -EA_INFINITY && value < EA_INFINITY;
    }
    return counts ? (uint32_t)rank : 0;
}

/* Returns what one objective adds to a point's distance (Deb et al., 2002). A neighbour that it
 * lacks is at infinity. Halving keeps the differences of huge values finite. */
EA_INLINE double ea_crowding_share(double before, double after, double least, double most,
                                   bool alone)
{
    double range = most / 2 - least / 2;
    return range > 0 ? (after / 2 - before / 2) / range : alone ? EA_INFINITY : 0;
}

#endif
