/* A native objective is one that the host program has compiled, as Python does with Numba. The CPU
 * calls it through a pointer, and a card gets it as source text.
 *
 * Its data begins with a double for each gene, where the first point at which it fails is kept. An
 * ea_native_head follows, and on a card, the arrays that the objective reads. */
#ifndef EA_KERNELS_NATIVE_H
#define EA_KERNELS_NATIVE_H

#include "inputs.h"
#include "ranking.h"

/* Returns 0 and sets a result for each objective, or else has failed. The last three arguments are
 * for a card's teams, and are 0, 0 and 1 here. */
typedef int ea_native_function(const void *genes, const void *arrays, double *results, int phase,
                               uint32_t lane, uint32_t team);

typedef struct {
    ea_native_function *function;
    const void *arrays; /* on the host */
} ea_native_head;

EA_INLINE const ea_native_head *ea_native_of(const ea_inputs *inputs, uint32_t gene_count)
{
    return (const ea_native_head *)((const double *)inputs->data + gene_count);
}

/* Returns where the point belongs, or NULL if another has failed first. */
EA_INLINE double *ea_report_point(const ea_inputs *inputs, uint32_t gene_count)
{
    ea_cost_bits count = {(double)gene_count};
    uint64_t none = 0, word = (uint64_t)(0xffff - EA_FAULT_AT_POINT) << 48 | count.bits >> 16;
#ifdef __CUDACC__
    bool first = atomicCAS(inputs->fault, none, word) == none;
#else
    bool first = __atomic_compare_exchange_n(inputs->fault, &none, word, false, __ATOMIC_RELAXED,
                                             __ATOMIC_RELAXED);
#endif
    return first ? (double *)inputs->data : (double *)0;
}

#ifdef EA_NATIVE_VALUES
#include "compiled.h"

/* With several objectives it is a kernel, whose arguments are a table for the values and one of the
 * points. A card's source defines ea_native_phase, as below, with one phase. */
EA_KERNEL(ea_kernel_body)
{
    if (EA_LANE != 0)
        return;
    const ea_argument *given = x->arguments;
    double *row = (double *)given[0].at + (size_t)x->individual * given[0].pitch;
    const double *genes = (const double *)given[1].at + (size_t)x->individual * given[1].pitch;
    const ea_native_head *head = ea_native_of(x->inputs, EA_NATIVE_GENES);
    double results[EA_NATIVE_VALUES] = {0};
#ifdef __CUDACC__
    int failed = ea_native_phase(genes, head + 1, results, 0, 0, 1);
#else
    int failed = head->function(genes, head->arrays, results, 0, 0, 1);
#endif
    for (int m = 0; m < EA_NATIVE_VALUES; m++)
        row[m] = failed ? EA_NAN : results[m];
    double *point = failed ? ea_report_point(x->inputs, EA_NATIVE_GENES) : (double *)0;
    for (int j = 0; point && j < EA_NATIVE_GENES; j++)
        point[j] = genes[j];
}
#elif defined __CUDACC__ && defined EA_PHASES
/* A team shares an objective's loops in phases. In phase p, each lane runs its iterations of loop p
 * and leaves its part of that loop's results. The last phase gives the value. The source defines:
 *   EA_PHASES, EA_RESULTS   how many there are of each, with the value as result 0
 *   ea_native_phase         which is like an ea_native_function
 *   ea_native_gather        which combines the lanes' results after a phase */
EA_OBJECTIVE(compiled)
{
#if EA_GROUPED
    real genes[EA_GENES];
    for (int j = 0; j < EA_GENES; j++)
        genes[j] = EA_GENE(j);
#else
    const real *genes = (const real *)x->genes;
#endif
    double results[EA_RESULTS] = {};
    int failed = 0;
    EA_UNROLL
    for (int phase = 0; phase < EA_PHASES; phase++) {
        failed |= ea_native_phase(genes, ea_native_of(x->inputs, EA_GENES) + 1, results, phase,
                                  EA_LANE, EA_TEAM);
        ea_native_gather(results, phase);
    }
    double *point = failed ? ea_report_point(x->inputs, EA_GENES) : (double *)0;
#pragma unroll 1
    for (int j = 0; point && j < EA_GENES; j++)
        point[j] = genes[j];
    return (real)results[0];
}

#define EA_CHOSEN compiled
#endif

#endif
