/* This header runs a tree's steps on the rows, and finds the line through its values that fits the
 * targets best (linear scaling; Keijzer, 2003), with the error that is then left. */
#ifndef EA_KERNELS_TREE_INTERPRETER_H
#define EA_KERNELS_TREE_INTERPRETER_H

#include "tree_program.h"
#include "tree_tiles.h"

typedef struct {
    const ea_tree_job *job;
    ea_step *steps;
    int count;
    float *work; /* this warp's slots, of a tile each */
} ea_machine;

/* The standardised targets are near offset + scale * (value - shift). */
typedef struct {
    float shift, offset, scale, error;
} ea_line;

#define EA_EACH_TILE(m, first)                                                                     \
    for (uint32_t first = EA_WARP * EA_TILE; first < (m)->job->rows; first += EA_WARPS * EA_TILE)

EA_INLINE float *ea_slot_at(const ea_machine *m, int slot)
{
    return m->work + (size_t)((uint32_t)slot * EA_TILE);
}

EA_INLINE const float *ea_column_at(const ea_machine *m, uint32_t column, uint32_t first)
{
    return (const float *)m->job->data.at + first + (size_t)column * m->job->data.pitch;
}

EA_INLINE const float *ea_source_at(const ea_machine *m, ea_step step, uint32_t first)
{
    return step.source < 0 ? ea_slot_at(m, ~step.source)
                           : ea_column_at(m, (uint32_t)step.source, first);
}

/* A constant is a factor of these ones, so all operands take one form and need no branch. */
EA_INLINE void ea_start_machine(const ea_machine *m)
{
    EA_PUT(ea_slot_at(m, EA_ONES_SLOT), r, 1);
}

EA_INLINE void ea_apply(int code, bool swapped, float *top, float factor, const float *source)
{
    EA_FETCH(x, source);
    EA_EACH_ROW (r) {
        float given = factor * x[r];
        top[r] =
            !code ? given : ea_operate(code, swapped ? given : top[r], swapped ? top[r] : given);
    }
}

#define EA_CASE(code, swapped)                                                                     \
    case 2 * (code) + (swapped):                                                                   \
        ea_apply(code, swapped, top, step.factor, source);                                         \
        break;
#define EA_ONE_WAY(code) EA_CASE(code, 0)
#define EA_BOTH_WAYS(code) EA_CASE(code, 0) EA_CASE(code, 1)

/* Leaves the values of the tile from the row `first` in `top`. With `taped`, each step's slot gets
 * the value that the step found. */
EA_ON_TILE void ea_run_tile(const ea_machine *m, uint32_t first, bool taped, float *top)
{
    ea_apply(0, false, top, m->steps[0].factor, ea_source_at(m, m->steps[0], first));
    for (int i = 1; i < m->count; i++) {
        ea_step step = m->steps[i];
        const float *source = ea_source_at(m, step, first);
        if (taped)
            EA_PUT(ea_slot_at(m, EA_TAPE_SLOT + i), r, top[r]);
        switch (step.action) {
            EA_EACH_OPERATOR(EA_ONE_WAY, EA_ONE_WAY, EA_BOTH_WAYS)
        default:
            if (!taped)
                EA_PUT(ea_slot_at(m, step.keep), r, top[r]);
            ea_apply(0, false, top, step.factor, source);
        }
    }
}

#undef EA_CASE

/* Weighted means of the shifted value d, of the residual r under a line, and of their products. */
enum { EA_D, EA_R, EA_DD, EA_DR, EA_RR, EA_MOMENTS };
enum { EA_TILES_A_SUM = 16 }; /* that are added in fp32 */

EA_INLINE void ea_add_moments(const ea_machine *m, uint32_t first, const float *top, ea_line line,
                              ea_wide *sums)
{
    EA_FETCH(roots, ea_column_at(m, m->job->grammar.variables, first));
    EA_FETCH(targets, ea_column_at(m, m->job->grammar.variables + 1, first));
    EA_UNROLL
    for (int k = 0; k < EA_WIDES; k++) {
        ea_wide root = EA_WIDE(roots, k), d = root * (EA_WIDE(top, k) - line.shift);
        ea_wide r = EA_WIDE(targets, k) - line.offset * root - line.scale * d;
        sums[EA_D] += root * d, sums[EA_R] += root * r;
        sums[EA_DD] += d * d, sums[EA_DR] += d * r, sums[EA_RR] += r * r;
    }
}

/* If the line is `fresh`, its shift becomes the first row's value. */
EA_INLINE void ea_find_moments(const ea_machine *m, ea_line *line, bool fresh, double *means)
{
    const ea_wide zero = {0};
    ea_wide sums[EA_MOMENTS] = {zero};
    uint32_t tiles = 0;
    EA_EACH_TILE (m, first) {
        EA_ROW_VALUES(top);
        ea_run_tile(m, first, false, top);
        if (fresh && !tiles) /* every warp has a tile */
            line->shift = ea_block_share(top[0]);
        ea_add_moments(m, first, top, *line, sums);
        if (++tiles % EA_TILES_A_SUM && first + EA_WARPS * EA_TILE < m->job->rows)
            continue;
        EA_UNROLL
        for (int k = 0; k < EA_MOMENTS; k++)
            means[k] += ea_narrow(sums[k]), sums[k] = zero;
    }
    ea_block_add(means, EA_MOMENTS);
    double each = 1.0 / m->job->rows;
    EA_UNROLL
    for (int k = 0; k < EA_MOMENTS; k++)
        means[k] *= each;
}

/* Moves the line to the least squares. Returns false if cancellation has left too few digits of the
 * error, which another pass with the new line will mend. */
EA_INLINE bool ea_correct_line(ea_line *line, const double *means, bool targets_vary)
{
    double d = means[EA_D], r = means[EA_R], centre = line->shift + d;
    double variance = means[EA_DD] - d * d, covariance = means[EA_DR] - d * r;
    ea_line none = {0, 0, 0, EA_FLOAT_INFINITY};
    bool finite = means[EA_DD] + means[EA_RR] < EA_INFINITY;
    bool off_centre = variance < 1e-4 * means[EA_DD];
    /* Values that differ only in their last digits are rounding noise around a constant. */
    bool flat = (off_centre ? means[EA_DD] : variance) <= 1e-10 * centre * centre + 1e-30;
    if (!finite || flat || off_centre) {
        *line = none;
        line->shift = finite ? (float)centre : 0;
        line->error = finite && flat ? (float)targets_vary : none.error;
        return !finite || flat;
    }
    double change = covariance / variance, scale = line->scale + change;
    double error = means[EA_RR] - r * r - covariance * change;
    line->shift = (float)centre;
    line->offset = (float)(line->offset + line->scale * d + r + scale * (line->shift - centre));
    line->scale = (float)scale, line->error = error > 0 ? (float)error : 0;
    return error * variance >= 1e-3 * means[EA_RR] * means[EA_DD];
}

/* Starts from a line that was good for nearly the same values, unless it is `fresh`. Most trees
 * take one pass, and those that fit the targets closely take two. */
EA_ON_TILE ea_line ea_find_line(const ea_machine *m, ea_line line, bool fresh)
{
    EA_ROLLED
    for (int pass = 0; pass < 4; pass++) {
        double means[EA_MOMENTS] = {0};
        ea_find_moments(m, &line, fresh && !pass, means);
        if (ea_correct_line(&line, means, m->job->spread > 0))
            break;
    }
    return line;
}

EA_INLINE void ea_store_line(const ea_tree_job *job, ea_tree *tree, ea_line line)
{
    double scale = job->spread * line.scale;
    double offset = job->mean + job->spread * line.offset - (float)scale * (double)line.shift;
    bool usable = line.error < EA_FLOAT_INFINITY && fabs(scale) + fabs(offset) < 1e38;
    tree->error = usable ? line.error : EA_FLOAT_INFINITY;
    tree->offset = usable ? (float)offset : 0, tree->scale = usable ? (float)scale : 1;
}

EA_INLINE void ea_evaluate_tree(const ea_machine *m, uint32_t row)
{
    ea_line line = {0, 0, 0, 0};
    line = ea_find_line(m, line, true);
    if (EA_BLOCK_LEADER)
        ea_store_line(m->job, ea_tree_at(&m->job->trees, row), line);
}

EA_INLINE void ea_predict_tree(const ea_machine *m, uint32_t row)
{
    ea_tree tree = *ea_tree_at(&m->job->trees, row);
    EA_EACH_TILE (m, first) {
        EA_ROW_VALUES(top);
        ea_run_tile(m, first, false, top);
        EA_UNROLL
        for (uint32_t r = 0; r < EA_ROWS; r++)
            if (first + EA_ROW_IN_TILE(r) < m->job->rows)
                ea_set_item(&m->job->into, row, first + EA_ROW_IN_TILE(r),
                            tree.offset + (double)tree.scale * top[r]);
    }
}

#endif
