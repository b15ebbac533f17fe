/* The inner loops that fit rule sums, built once for each instruction set. All sets do the same
 * operations on 32 lanes in the same order, so they give the same digits. */
#ifndef EA_RULES_SUM_LOOPS_H
#define EA_RULES_SUM_LOOPS_H

#include <stddef.h>
#include <stdint.h>

enum { EA_SUM_LANES = 32, EA_SUM_TILE = 1024 }; /* rows */

/* A term's value before its weight. It is 0 outside `bits`. Inside it is 1, or with `cells` it is
 * clamp(cell, min, max) - centre, which for NaN is 0. */
typedef struct {
    const uint32_t *bits;
    const float *cells;
    float min, max, centre;
} ea_feature;

/* Up to EA_SUM_TILE rows. Both numbers are multiples of EA_SUM_LANES. */
typedef struct {
    size_t first, rows;
} ea_sum_tile;

typedef enum { EA_SQUARED_ERROR, EA_LOGISTIC, EA_SOFTMAX } ea_loss;

/* The arrays of a tile begin at its first row, and the others at the table's. */
typedef struct {
    ea_loss loss;
    size_t outputs, stride;
    const float *targets, *weights; /* [row]: a number, or a class's */
    const uint32_t *train;
    float *scores;                 /* [output][EA_SUM_TILE], which are overwritten */
    float *losses;                 /* of the tile, weighted */
    float *gradients, *curvatures; /* [output][stride], weighted, and 0 outside `train` */
} ea_loss_job;

typedef struct {
    /* to += weight * feature */
    void (*add)(const ea_feature *feature, ea_sum_tile tile, float weight, float *to);
    /* to = feature * by */
    void (*multiply)(const ea_feature *feature, ea_sum_tile tile, const float *by, float *to);
    float (*dot)(const ea_feature *feature, ea_sum_tile tile, const float *by);
    /* A gradient points downhill: it is the target less the prediction. */
    void (*loss)(const ea_loss_job *job, ea_sum_tile tile);
} ea_sum_loops;

extern const ea_sum_loops ea_sum_loops_portable, ea_sum_loops_avx2, ea_sum_loops_avx512;

#endif
