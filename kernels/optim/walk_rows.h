/* The memory of one walk, and the copying of genomes between that and the rows of an array. */
#ifndef EA_KERNELS_WALK_ROWS_H
#define EA_KERNELS_WALK_ROWS_H

#include "kernel_job.h"
#include "walk_moves.h"

/* These are in the order in which optim/walk.lua passes them. An array that is left out is NULL. */
enum {
    EA_ARG_GENOMES,
    EA_ARG_COSTS,
    EA_ARG_VIOLATIONS,
    EA_ARG_WALKERS,
    EA_ARG_SETTINGS,
    EA_ARG_STATISTICS,
    EA_ARG_TABLE,
    EA_ARG_MEMORY,
    EA_ARG_TRIALS,
    EA_ARG_SLICE, /* from 0: a long walk takes several launches */
    EA_ARG_SLICES,
    EA_ARG_RESUMES /* whether the walks start in the walkers, or only end there */
};

/* optim/walk/source.lua knows its size. */
typedef struct {
    double trials[EA_MOVE_KINDS], gains[EA_MOVE_KINDS];
    ea_sum sums[EA_OBJECTIVE_SUMS + EA_VIOLATION_SUMS + 1];
    ea_gene genes[EA_GENES], best[EA_GENES];
    uint16_t places[EA_PERMUTATION ? EA_GENES : 1];
    uint16_t tabu[EA_TABU_SLOTS]; /* the step until which a gene may not have a value, hashed */
} ea_walk_memory;

/* A table with fewer rows than there are walks is used over again. */
#define EA_ROW(type, x, argument)                                                                  \
    ((type *)(x)->arguments[argument].at +                                                         \
     (size_t)((x)->individual % (uint32_t)(x)->arguments[argument].number) *                       \
         (x)->arguments[argument].pitch)

#ifdef __CUDACC__
#define ea_team_any(holds) __syncthreads_or(holds)
#else
#define ea_team_any(holds) (holds)
#endif

EA_INLINE ea_walk_memory *ea_memory_of(const ea_call *x)
{
#if defined __CUDACC__ && EA_STAGED_WORDS
    EA_TEAM_FOR(k, 0, EA_STAGED_WORDS)
    {
        ea_staged[k] = ((const uint64_t *)x->inputs->data)[k];
    }
#endif
#if defined __CUDACC__ && EA_IN_SHARED
    __shared__ ea_walk_memory memory;
    return (void)x, &memory;
#else
    return (ea_walk_memory *)EA_ROW(double, x, EA_ARG_MEMORY);
#endif
}

/* Compiled code does not check what it knows to be in range, so a row that is no genome must not
 * reach it. Such a row is reported, and the result is false. */
EA_NOINLINE bool ea_read_genome(const ea_call *x, ea_genome g, const int *row)
{
    bool bad = false;
    ea_team_wait();
    EA_TEAM_FOR(k, 0, EA_GENES)
    {
        int gene = EA_BITS ? row[k / 32] >> k % 32 & 1 : row[k];
        g.genes[k] = (ea_gene)gene;
#if EA_PERMUTATION
        bad |= gene < 1 || gene > EA_GENES;
        g.places[bad ? 0 : gene - 1] = (uint16_t)k;
#else
        bad |= gene < ea_lower(&g, k) || gene > ea_upper(&g, k);
#endif
    }
    bad = ea_team_any(bad);
    EA_TEAM_FOR(k, 0, EA_PERMUTATION && !bad ? EA_GENES : 0)
    {
        bad |= g.places[g.genes[k] - 1] != k;
    }
    int failed = 0;
    if (bad)
        ea_report(x->inputs, &failed, EA_FAULT_OF_ROW, x->individual + 1);
    return !ea_team_any(bad);
}

EA_NOINLINE void ea_write_genome(int *row, const ea_gene *genes)
{
    EA_TEAM_FOR(k, 0, EA_BITS ? (EA_GENES + 31) / 32 : EA_GENES)
    {
        uint32_t word = EA_BITS ? 0 : (uint32_t)genes[k];
        for (int bit = 0; EA_BITS && bit < 32 && 32 * k + bit < EA_GENES; bit++)
            word |= (uint32_t)genes[32 * k + bit] << bit;
        row[k] = (int)word;
    }
}

EA_INLINE void ea_copy_genes(ea_gene *to, const ea_gene *from)
{
    EA_TEAM_FOR(k, 0, EA_GENES)
    {
        to[k] = from[k];
    }
    ea_team_wait();
}

#endif
