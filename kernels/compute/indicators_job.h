/* This header has the job of a hypervolume or an IGD, and the steps that both devices share. Either
 * is a sum of terms that are independent of each other. */
#ifndef EA_KERNELS_INDICATORS_JOB_H
#define EA_KERNELS_INDICATORS_JOB_H

#include "array_ops.h"

enum {
    EA_MAX_VOLUME_OBJECTIVES = 64,
    EA_INDICATOR_THREADS = 128,
    EA_TOTAL_THREADS = 1024,
    EA_RAYS = 16381, /* a prime, which with this factor gives an even Korobov lattice */
    EA_RAY_FACTOR = 665
};

/* A point dominates a box, whose sides are its distances from the reference point. */
typedef struct {
    ea_matrix values, result;
    ea_matrix second; /* the reference front, or the reference point if that is an array */
    double reference[EA_MAX_VOLUME_OBJECTIVES];
    double *sides; /* [point][objective] */
    double *sums;  /* for an estimate, of the boxes' volumes up to each one */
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

EA_INLINE double ea_box_volume(const double *sides, uint32_t objectives)
{
    double volume = 1;
    for (uint32_t m = 0; m < objectives; m++)
        volume *= sides[m];
    return volume;
}

/* Returns the first box whose sum is above `share`. */
EA_INLINE const double *ea_box_by_volume(const ea_indicator_job *job, double share)
{
    uint32_t low = 0;
    for (uint32_t length = job->values.rows; length > 1; length -= length / 2)
        low += job->sums[low + length / 2 - 1] <= share ? length / 2 : 0;
    return job->sides + (size_t)low * job->values.columns;
}

/* A ray goes from the reference point through a point of a box, which is chosen by its volume. A
 * box that reaches r along the ray holds r^objectives of a thin cone about it. The union holds the
 * greatest of those, and their sum is how likely the ray was. So the mean of this term over all
 * rays is the hypervolume, and it varies less than the term of Karp and Luby's single point. */
EA_INLINE double ea_ray_term(const ea_indicator_job *job, uint32_t ray)
{
    uint32_t objectives = job->values.columns, boxes = job->values.rows;
    double total = boxes ? job->sums[boxes - 1] : 0, longest = 0, most = 0, sum = 0;
    double inverse[EA_MAX_VOLUME_OBJECTIVES];
    if (!(total > 0 && total < EA_INFINITY))
        return total;
    const double *chosen = ea_box_by_volume(job, (ray + 0.5) / EA_RAYS * total);
    for (uint32_t m = 0; m < objectives; m++) {
        ray = ray * EA_RAY_FACTOR % EA_RAYS;
        inverse[m] = 1 / (ray + 0.5) / chosen[m];
        longest = ray + 0.5 > longest ? ray + 0.5 : longest;
    }
    for (const double *sides = job->sides; boxes--; sides += objectives) {
        double reach = EA_INFINITY, held = 1;
        for (uint32_t m = 0; m < objectives; m++)
            reach = sides[m] * inverse[m] < reach ? sides[m] * inverse[m] : reach;
        reach *= longest; /* it is 1 for the chosen box, which keeps its powers in range */
        for (uint32_t power = objectives; power; power /= 2) {
            held *= power % 2 ? reach : 1;
            reach *= reach;
        }
        most = held > most ? held : most;
        sum += held;
    }
    return most / sum * total;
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
