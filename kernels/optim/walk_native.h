/* Lets a local search call a native objective and its move functions: see native.h. They are one
 * ea_native_function, whose phase is 0 for the objective and else the number of a move function.
 *
 * It gets the genes as they were before the move that `x` shows. That move's parts follow the
 * result, as pairs of ints, and the two operands take the places of `lane` and `team`. The point
 * at which it failed is kept with its phase and operands after it. */
#ifndef EA_KERNELS_WALK_NATIVE_H
#define EA_KERNELS_WALK_NATIVE_H

#include "native.h"
#include "walk_view.h"

enum { EA_NATIVE_PARTS = 3, EA_FAILED_WORDS = EA_GENES + 3 };

typedef union {
    double results[1 + EA_NATIVE_PARTS];
    int pairs[1 + EA_NATIVE_PARTS][2];
} ea_native_passed;

/* A card has a function for each phase. */
#ifdef __CUDACC__
#define EA_NATIVE_CALL(phase) ea_native_##phase(x->genes, head + 1, passed.results, i, j)
#else
#define EA_NATIVE_CALL(phase) head->function(x->genes, head->arrays, passed.results, phase, i, j)
#endif

EA_INLINE ea_native_passed ea_pass_parts(const ea_point *x)
{
    ea_native_passed passed = {{0}};
    EA_UNROLL
    for (int k = 0; k < EA_NATIVE_PARTS; k++) {
        bool shown = k < EA_PARTS && k < x->parts;
        passed.pairs[k + 1][0] = shown ? x->move.a[k] : -1;
        passed.pairs[k + 1][1] = shown ? x->move.b[k] : -1;
    }
    return passed;
}

EA_NOINLINE double ea_native_failure(ea_point x, int phase, int i, int j)
{
    double *point = ea_report_point(x.inputs, EA_FAILED_WORDS);
    if (!point)
        return EA_NAN;
    for (int k = 0; k < EA_GENES; k++)
        point[k] = ea_gene_after(x.genes, &x.move, x.parts, k);
    point[EA_GENES] = phase, point[EA_GENES + 1] = i, point[EA_GENES + 2] = j;
    return EA_NAN;
}

/* The host's positions count from 0. A second operand is a position only in a permutation. */
#define EA_NATIVE_FUNCTION(name, phase)                                                            \
    EA_INLINE double name##_of(const ea_point *x)                                                  \
    {                                                                                              \
        const ea_native_head *head = ea_native_of(x->inputs, EA_FAILED_WORDS);                     \
        ea_native_passed passed = ea_pass_parts(x);                                                \
        int i = x->operands[0] - 1, j = x->operands[1] - EA_PERMUTATION;                           \
        return EA_NATIVE_CALL(phase) ? ea_native_failure(*x, phase, i, j) : passed.results[0];     \
    }

#endif
