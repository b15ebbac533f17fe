/* What a move would cost. It follows the user's compiled functions, of which EA_HAS_REVERSE and
 * its like say which there are. EA_SIGN turns the objective into a cost. */
#ifndef EA_KERNELS_WALK_COSTS_H
#define EA_KERNELS_WALK_COSTS_H

#include "walk_moves.h"

#define EA_HAS_MOVES                                                                               \
    (EA_HAS_REVERSE || EA_HAS_SWAP || EA_HAS_INSERT || EA_HAS_FLIP || EA_HAS_CHANGE)

typedef struct {
    double cost, violation; /* neither is NaN, and the violation is not negative */
} ea_score;

EA_INLINE bool ea_is_better(ea_score a, ea_score b)
{
    return a.violation < b.violation || (a.violation == b.violation && a.cost < b.cost);
}

EA_INLINE double ea_or_worst(double cost)
{
    return cost == cost ? cost : EA_INFINITY;
}

EA_INLINE double ea_measure_of(const ea_point *x, bool violation)
{
#if EA_HAS_VIOLATION
    if (violation)
        return ea_exact_max(ea_or_worst(violation_of(x)), 0);
#endif
    return violation ? 0 : ea_or_worst(EA_SIGN * objective_of(x));
}

#ifdef __CUDACC__

/* The cost or the violation after a move from `at`. Each thread has a view of its own. */
EA_INLINE double ea_measure(const ea_point *at, const ea_move *move, bool is_swap, bool violation)
{
    ea_point x = *at;
    x.move = *move, x.parts = EA_PARTS;
    return (void)is_swap, ea_measure_of(&x, violation);
}

#else

/* The CPU makes the move and takes it back, as plain genes are quicker to read than a view. */
EA_NOINLINE double ea_measure(const ea_point *at, const ea_move *move, bool is_swap, bool violation)
{
    ea_point x = *at;
    x.parts = 0;
    for (int k = 0; k < EA_PARTS; k++) {
        int part = EA_PERMUTATION && !is_swap ? EA_PARTS - 1 - k : k, a = move->a[part];
        x.move.a[k] = a, x.move.b[k] = EA_PERMUTATION || a < 0 ? move->b[part] : x.genes[a];
    }
    ea_make_move(x.genes, 0, move, is_swap);
    double measure = ea_measure_of(&x, violation);
    ea_make_move(x.genes, 0, &x.move, is_swap);
    return measure;
}

#endif

/* For what is seldom done, so that the user's code is not built again for each use. */
EA_NOINLINE double ea_measure_apart(ea_point at, ea_move move, int kind, bool violation)
{
    return ea_measure(&at, &move, ea_is_swap(kind), violation);
}

EA_INLINE ea_score ea_score_of(const ea_inputs *inputs, ea_gene *genes, ea_move move, int kind)
{
    ea_point at = {inputs, genes};
    ea_score score = {ea_measure_apart(at, move, kind, false), 0};
    if (EA_HAS_VIOLATION)
        score.violation = ea_measure_apart(at, move, kind, true);
    return score;
}

/* Brings the sums of separable loops up to date with a move that is about to be made. */
EA_INLINE void ea_update_sums(ea_point *at, const ea_move *move, int kind)
{
    ea_point keeping = *at;
    keeping.keeps_sums = true;
    if (EA_OBJECTIVE_SUMS && EA_LANE == 0)
        ea_measure_apart(keeping, *move, kind, false);
    if (EA_VIOLATION_SUMS && EA_LANE == 0)
        ea_measure_apart(keeping, *move, kind, true);
    at->moment++;
}

/* The change in the objective, from the user's move functions. A move of several parts is the sum
 * of their changes, each on a view of the parts before it. */
EA_INLINE double ea_change_of(const ea_point *at, const ea_move *move, int kind)
{
    ea_point x = {at->inputs, at->genes, 0, 0, false, *move, 0, {move->a[0] + 1, move->b[0] + 1}};
    double change = 0;
#if EA_HAS_SWAP
    if (ea_is_swap(kind))
        return swap_of(&x);
#endif
#if EA_HAS_INSERT
    if (EA_IS(kind, EA_INSERT) || EA_IS(kind, EA_NEAR_INSERT)) {
        if (move->a[1] > move->a[0]) /* the item goes left */
            x.operands[0] = move->b[0] + 1, x.operands[1] = move->a[0] + 1;
        return insert_of(&x);
    }
#endif
    EA_UNROLL
    for (int k = 0; k < EA_PARTS; k++) {
        x.parts = k, x.operands[0] = move->a[k] + 1, x.operands[1] = move->b[k] + EA_PERMUTATION;
#if EA_HAS_REVERSE
        change += move->a[k] < 0 ? 0 : reverse_of(&x);
#elif EA_HAS_FLIP
        change += move->a[k] < 0 ? 0 : flip_of(&x);
#elif EA_HAS_CHANGE
        change += move->a[k] < 0 ? 0 : change_of(&x);
#endif
    }
    return (void)kind, (void)x, change;
}

EA_INLINE double ea_cost_after(const ea_point *at, const ea_move *move, int kind, double cost)
{
    if (EA_HAS_MOVES)
        return ea_or_worst(cost + EA_SIGN * ea_change_of(at, move, kind));
    return ea_measure(at, move, ea_is_swap(kind), false);
}

#endif
