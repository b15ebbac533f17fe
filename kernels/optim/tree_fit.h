/* This header fits a tree's constants by Levenberg-Marquardt. The offset and the scale are
 * projected out of each step and solved for after it (variable projection; Kaufman, 1975).
 * Derivatives come from one sweep back over the tape, which leaves each constant's column of the
 * Jacobian in the slot of its step. */
#ifndef EA_KERNELS_TREE_FIT_H
#define EA_KERNELS_TREE_FIT_H

#include "tree_interpreter.h"

/* The columns are the roots of the weights, the values, the constants' and last the residuals.
 * Their products are summed in patches of four by four. */
enum { EA_MAX_COLUMNS = 28, EA_MAX_PATCHES = 28, EA_FIRST_FITTED = 2, EA_TRIES_A_STEP = 5 };

/* A block shares this. */
typedef struct {
    /* The products lie on and above the diagonal, and their Cholesky factor below it. */
    float matrix[EA_MAX_COLUMNS][EA_MAX_COLUMNS + 1];
    float inverses[EA_MAX_COLUMNS]; /* of the factor's diagonal */
    float best[EA_MAX_COLUMNS];     /* the constants, by their columns */
    uint16_t slots[EA_MAX_COLUMNS];
    int columns;
} ea_normal_equations;

/* Takes the derivative of the tree by a step's result to that by the value which the step found.
 * The step's slot gets the derivative by its factor, or by the kept value that it took. */
EA_INLINE void ea_apply_back(int code, bool swapped, bool binary, ea_step step, const float *source,
                             float *slot, float *top, float *adjoint)
{
    EA_FETCH(x, source);
    EA_FETCH(found, slot);
    EA_ROW_VALUES(by_given);
    bool kept = ea_takes_kept(step);
    EA_EACH_ROW (r) {
        float given = step.factor * x[r], a = swapped ? given : found[r];
        float b = swapped ? found[r] : given;
        by_given[r] = binary ? adjoint[r] * ea_slope(code, a, b, top[r], !swapped) : 0;
        adjoint[r] *= ea_slope(code, a, b, top[r], swapped);
        top[r] = found[r];
    }
    if (binary && kept)
        EA_PUT(slot, r, by_given[r]);
    else if (binary && step.node)
        EA_PUT(slot, r, by_given[r] * x[r]);
}

EA_INLINE void ea_load_back(const ea_machine *m, ea_step step, const float *source, float *slot,
                            float *top, float *adjoint)
{
    if (step.keep) {
        EA_FETCH(found, slot);
        EA_EACH_ROW (r)
            top[r] = found[r];
    }
    if (step.node) {
        EA_FETCH(x, source);
        EA_PUT(slot, r, adjoint[r] * x[r]);
    }
    if (step.keep) {
        EA_FETCH(waiting, ea_slot_at(m, EA_TAPE_SLOT + step.link));
        EA_EACH_ROW (r)
            adjoint[r] = waiting[r];
    }
}

#define EA_CASE(code, swapped, binary)                                                             \
    case 2 * (code) + (swapped):                                                                   \
        ea_apply_back(code, swapped, binary, step, source, slot, top, adjoint);                    \
        break;
#define EA_UNARY_BACK(code) EA_CASE(code, 0, false)
#define EA_COMMUTATIVE_BACK(code) EA_CASE(code, 0, true)
#define EA_BINARY_BACK(code) EA_CASE(code, 0, true) EA_CASE(code, 1, true)

/* Leaves all columns of a tile in their slots. Steps before `earliest` have no constant. */
EA_INLINE void ea_find_columns(const ea_machine *m, uint32_t first, ea_line line, int earliest)
{
    EA_ROW_VALUES(top);
    EA_ROW_VALUES(adjoint);
    ea_run_tile(m, first, true, top);
    EA_FETCH(roots, ea_column_at(m, m->job->grammar.variables, first));
    EA_FETCH(targets, ea_column_at(m, m->job->grammar.variables + 1, first));
    /* With the scale in them, all columns are in the targets' units and far from overflow. */
    EA_PUT(ea_slot_at(m, EA_ROOTS_SLOT), r, roots[r]);
    EA_EACH_ROW (r)
        adjoint[r] = roots[r] * line.scale;
    EA_PUT(ea_slot_at(m, EA_VALUES_SLOT), r, adjoint[r] * (top[r] - line.shift));
    EA_PUT(ea_slot_at(m, EA_RESIDUALS_SLOT), r,
           targets[r] - line.offset * roots[r] - adjoint[r] * (top[r] - line.shift));
    for (int i = m->count - 1; i >= earliest; i--) {
        ea_step step = m->steps[i];
        const float *source = ea_source_at(m, step, first);
        float *slot = ea_slot_at(m, EA_TAPE_SLOT + i);
        switch (step.action) {
            EA_EACH_OPERATOR(EA_UNARY_BACK, EA_COMMUTATIVE_BACK, EA_BINARY_BACK)
        default:
            ea_load_back(m, step, source, slot, top, adjoint);
        }
    }
}

#undef EA_CASE

/* Patches are numbered down each column of the upper triangle in turn. */
typedef struct {
    int row, column;
} ea_patch;

EA_INLINE ea_patch ea_patch_at(int number)
{
    ea_patch patch = {4 * number, 0};
    while (patch.row > patch.column)
        patch.column += 4, patch.row -= patch.column;
    return patch;
}

/* Adds the products of a patch's columns at the offset `at` of their slots. */
EA_INLINE void ea_add_products(const float *const *rows, const float *const *columns, uint32_t at,
                               ea_wide *sums)
{
    EA_UNROLL
    for (int i = 0; i < 16; i++) {
#ifdef __CUDACC__
        float4 a = *(const float4 *)(rows[i / 4] + at), b = *(const float4 *)(columns[i % 4] + at);
        sums[i] = sums[i] + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
#else
        sums[i] += EA_WIDE(rows[i / 4] + at, 0) * EA_WIDE(columns[i % 4] + at, 0);
#endif
    }
}

/* Adds `count` pieces of a tile, from the offset `at` and `stride` apart, to a patch's totals. */
EA_INLINE void ea_add_patch(const ea_machine *m, const ea_normal_equations *e, ea_patch patch,
                            uint32_t at, uint32_t stride, ea_wide *totals)
{
    const float *rows[4], *columns[4];
    const ea_wide zero = {0};
    ea_wide sums[16] = {zero};
    EA_UNROLL
    for (int k = 0; k < 4; k++) {
        rows[k] = ea_slot_at(m, e->slots[patch.row + k]);
        columns[k] = ea_slot_at(m, e->slots[patch.column + k]);
    }
    EA_ROLLED
    for (uint32_t done = 0; done < EA_TILE; done += stride)
        ea_add_products(rows, columns, (at + done) % EA_TILE, sums);
    EA_UNROLL
    for (int i = 0; i < 16; i++)
        totals[i] += sums[i];
}

#ifdef __CUDACC__

/* A few lanes share each patch, and each starts at its own rows of the tile. */
EA_INLINE void ea_sum_products(const ea_machine *m, ea_normal_equations *e, ea_line line,
                               int patches)
{
    uint32_t sharing = EA_LANES;
    while (sharing * patches > EA_LANES)
        sharing /= 2;
    bool busy = EA_LANE / sharing < (uint32_t)patches;
    ea_patch patch = ea_patch_at(busy ? (int)(EA_LANE / sharing) : 0);
    float totals[16] = {0};
    EA_EACH_TILE (m, first) {
        ea_find_columns(m, first, line, e->slots[EA_FIRST_FITTED] - EA_TAPE_SLOT);
        ea_team_sync();
        if (busy)
            ea_add_patch(m, e, patch, 4 * EA_LANE, 4 * sharing, totals);
        ea_team_sync();
    }
    for (uint32_t step = 1; step < sharing; step *= 2) {
        EA_UNROLL
        for (int i = 0; i < 16; i++)
            totals[i] += __shfl_xor_sync(~0u, totals[i], step);
    }
    for (uint32_t warp = 0; warp < EA_WARPS; warp++) {
        EA_UNROLL
        for (int i = 0; i < 16; i++) {
            float *sum = &e->matrix[patch.row + i / 4][patch.column + i % 4];
            if (warp == EA_WARP && busy && EA_LANE % sharing == 0)
                *sum = (warp ? *sum : 0) + totals[i];
        }
        ea_block_sync();
    }
}

#else

EA_INLINE void ea_sum_products(const ea_machine *m, ea_normal_equations *e, ea_line line,
                               int patches)
{
    ea_wide totals[EA_MAX_PATCHES][16];
    __builtin_memset(totals, 0, (size_t)patches * sizeof *totals);
    EA_EACH_TILE (m, first) {
        ea_find_columns(m, first, line, e->slots[EA_FIRST_FITTED] - EA_TAPE_SLOT);
        for (int p = 0; p < patches; p++)
            ea_add_patch(m, e, ea_patch_at(p), 0, EA_WIDTH, totals[p]);
    }
    for (int p = 0; p < patches; p++) {
        ea_patch patch = ea_patch_at(p);
        for (int i = 0; i < 16; i++)
            e->matrix[patch.row + i / 4][patch.column + i % 4] = ea_narrow(totals[p][i]);
    }
}

#endif

/* Factors the damped equations. The last row then holds the right side, solved forwards. */
EA_INLINE void ea_factor_equations(ea_normal_equations *e, float damping)
{
    for (int j = 0; j < e->columns - 1; j++) {
        const float *own = e->matrix[j];
        float pivot = own[j], projected = 0;
        for (int k = 0; k < j; k++) {
            pivot -= own[k] * own[k];
            projected = k == EA_FIRST_FITTED - 1 ? ea_at_least(pivot, 0) : projected;
        }
        /* Constants are often redundant, and what is left of their pivots is rounding noise. */
        pivot = ea_at_least(pivot, 0) + damping * projected +
                (j < EA_FIRST_FITTED ? 0 : 1e-6f) * own[j];
        float inverse = pivot > 1e-30f ? 1 / sqrtf(pivot) : 0;
        for (int i = j + 1 + (int)EA_LANE; i < e->columns; i += EA_LANES) {
            float sum = own[i];
            for (int k = 0; k < j; k++)
                sum -= e->matrix[i][k] * own[k];
            e->matrix[i][j] = sum * inverse;
        }
        if (EA_LEADER)
            e->inverses[j] = inverse;
        ea_team_sync();
    }
}

/* One warp gives the steps their trial constants. Returns the gain that the linear model expects,
 * as a part of the error, or -1 if the trial may have a pole. */
EA_INLINE float ea_propose_constants(const ea_machine *m, ea_normal_equations *e, float damping)
{
    int last = e->columns - 1;
    float *side = e->matrix[last], gain = 0;
    ea_factor_equations(e, damping);
    for (int j = last - 1; j >= EA_FIRST_FITTED; j--) {
        float change = side[j] * e->inverses[j];
        for (int k = EA_FIRST_FITTED + (int)EA_LANE; k < j; k += EA_LANES)
            side[k] -= e->matrix[j][k] * change;
        if (EA_LEADER)
            m->steps[e->slots[j] - EA_TAPE_SLOT].factor = e->best[j] + change;
        gain += change * e->matrix[j][last];
        ea_team_sync();
    }
    if (!(gain < EA_FLOAT_INFINITY && gain > 0))
        return 0;
    if (EA_LEADER && m->job->check && !ea_is_bounded(ea_bound_program(m->job, m->steps, m->count)))
        return -1;
    return gain / side[last];
}

EA_INLINE void ea_list_columns(const ea_machine *m, ea_normal_equations *e)
{
    int count = EA_FIRST_FITTED;
    e->slots[0] = EA_ROOTS_SLOT, e->slots[1] = EA_VALUES_SLOT;
    for (int i = 0; i < m->count && count < EA_FIRST_FITTED + EA_MAX_FITTED; i++)
        if (m->steps[i].node)
            e->best[count] = m->steps[i].factor, e->slots[count++] = (uint16_t)(EA_TAPE_SLOT + i);
    e->columns = count + 1;
    while (count < EA_MAX_COLUMNS)
        e->slots[count++] = EA_RESIDUALS_SLOT;
}

EA_INLINE void ea_keep_constants(const ea_machine *m, ea_normal_equations *e, ea_tree *tree)
{
    for (int j = EA_FIRST_FITTED + (int)EA_LANE; !EA_WARP && j < e->columns - 1; j += EA_LANES) {
        const ea_step *step = m->steps + e->slots[j] - EA_TAPE_SLOT;
        ea_nodes_of(tree)[step->node - 1].value = e->best[j] = step->factor;
    }
}

/* A trial costs one evaluation, and only an accepted one is differentiated. The first trial is the
 * tree as it is, which lets a card's kernel hold a single copy of the evaluation. */
EA_INLINE void ea_fit_tree(const ea_machine *m, uint32_t row, ea_normal_equations *e)
{
    const float least_gain = 1e-4f, least_error = 1e-14f;
    ea_tree *tree = ea_tree_at(&m->job->trees, row);
    ea_line line = {0, 0, 0, EA_FLOAT_INFINITY};
    float damping = 1e-2f, expected = 1;
    if (EA_BLOCK_LEADER)
        ea_list_columns(m, e);
    ea_block_sync();
    int across = (e->columns + 3) / 4;
    bool has_constants = e->columns > EA_FIRST_FITTED + 1;
    for (uint32_t steps = 0, tries = 0; expected < 0 || expected > least_gain / 10;) {
        ea_line trial = expected > 0 ? ea_find_line(m, line, !steps) : line;
        if (trial.error < line.error) {
            float gain = steps ? 1 - trial.error / line.error : 1;
            bool slow = gain < least_gain && expected < 10 * least_gain && !tries;
            line = trial, damping *= gain > 0.25f * expected ? 0.1f : 2, tries = 0;
            ea_keep_constants(m, e, tree);
            if (steps++ == m->job->fit_steps || slow || !has_constants || line.scale == 0 ||
                line.error < least_error)
                break;
            ea_sum_products(m, e, line, across * (across + 1) / 2);
        } else if (!steps || ++tries == EA_TRIES_A_STEP) {
            break;
        } else {
            damping = ea_at_least(10 * damping, 1e-4f);
        }
        expected = ea_block_share(EA_WARP ? 0 : ea_propose_constants(m, e, damping));
    }
    if (EA_BLOCK_LEADER)
        ea_store_line(m->job, tree, line);
}

#endif
