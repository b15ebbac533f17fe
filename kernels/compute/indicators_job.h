/* This header has the job of a hypervolume or an IGD, and the steps that both devices share. Either
 * is a sum of terms that are independent of each other. */
#ifndef EA_KERNELS_INDICATORS_JOB_H
#define EA_KERNELS_INDICATORS_JOB_H

#include "array_ops.h"

enum {
    EA_MAX_VOLUME_OBJECTIVES = 64,
    EA_INDICATOR_THREADS = 128,
    EA_TOTAL_THREADS = 1024,
    EA_RAYS = 65521, /* a prime, which with this factor gives an even Korobov lattice */
    EA_RAY_FACTOR = 17364
};

/* A point dominates a box, whose sides are its distances from the reference point. */
typedef struct {
    ea_matrix values, result;
    ea_matrix second; /* the reference front, or the reference point if that is an array */
    double reference[EA_MAX_VOLUME_OBJECTIVES];
    double *sides;  /* [point][objective] */
    double *extent; /* for an estimate, the longest side in each objective */
    double *terms;
    uint32_t term_count;
    bool averages;    /* the terms are to be averaged and not added */
    ea_ranked *order; /* on a card, of the boxes from the longest first side down */
} ea_indicator_job;

/* Finds a point's box, and returns whether it has a volume. If not, all its sides are 0. */
EA_INLINE bool ea_find_box(const ea_indicator_job *job, uint32_t row, double *sides)
{
    bool inside = true;
    for (uint32_t m = 0; m < job->values.columns; m++) {
        double reference = job->second.at ? ea_item(&job->second, m, 0) : job->reference[m];
        sides[m] = reference - ea_item(&job->values, row, m);
        inside &= sides[m] > 0;
    }
    for (uint32_t m = 0; !inside && m < job->values.columns; m++)
        sides[m] = 0;
    return inside;
}

/* A ray goes from the reference point through a point of the box that holds all the others. If the
 * boxes cover the share r of its length, they cover r^objectives of a thin cone about it. This
 * returns that share of the whole volume, so the mean over all rays is the hypervolume. */
EA_INLINE double ea_ray_term(const ea_indicator_job *job, uint32_t boxes, uint32_t ray)
{
    uint32_t objectives = job->values.columns;
    double inverse[EA_MAX_VOLUME_OBJECTIVES], longest = 0, reach = 0, volume = 1;
    for (uint32_t m = 0; m < objectives; m++, ray = ray * EA_RAY_FACTOR % EA_RAYS) {
        if (job->extent[m] == 0 || job->extent[m] == EA_INFINITY)
            return job->extent[m];
        inverse[m] = 1 / (ray + 0.5) / job->extent[m];
        longest = ray + 0.5 > longest ? ray + 0.5 : longest;
    }
    for (const double *sides = job->sides; boxes--; sides += objectives) {
        double within = EA_INFINITY;
        for (uint32_t m = 0; m < objectives; m++)
            within = sides[m] * inverse[m] < within ? sides[m] * inverse[m] : within;
        reach = within > reach ? within : reach;
    }
    for (uint32_t m = 0; m < objectives; m++)
        volume *= reach * longest * job->extent[m];
    return volume;
}

/* Returns the least square of a distance from a target to every `step`th point. NaN is never least.
 */
EA_INLINE double ea_least_square(const ea_indicator_job *job, uint32_t target, uint32_t first,
                                 uint32_t step)
{
    double least = EA_INFINITY;
    for (uint32_t row = first; row < job->values.rows; row += step) {
        double square = 0;
        for (uint32_t m = 0; m < job->values.columns; m++) {
            double gap = ea_item(&job->values, row, m) - ea_item(&job->second, target, m);
            square += gap * gap;
        }
        least = square < least ? square : least;
    }
    return least;
}

/* Only an infinite side can make a sum NaN. */
EA_INLINE double ea_indicator_of(const ea_indicator_job *job, double sum)
{
    return sum != sum ? EA_INFINITY : job->averages ? sum / job->term_count : sum;
}

#endif
