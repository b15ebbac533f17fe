/* What the user's functions see of a local search: a genome, as it would be after a move.
 * optim/walk/source.lua defines these first:
 *
 *   EA_GENES, ea_gene       the length of a genome, and a type that holds any gene
 *   EA_PERMUTATION, EA_BITS the kind of genome; with neither, it has small integers
 *   EA_STAGED_WORDS         how much captured data a card's team copies to shared memory, or 0 */
#ifndef EA_KERNELS_WALK_VIEW_H
#define EA_KERNELS_WALK_VIEW_H

#include "inputs.h"

#if defined __CUDACC__ && EA_STAGED_WORDS
static __shared__ uint64_t ea_staged[EA_STAGED_WORDS];
#define EA_DATA ea_staged
#endif

#include "compiled.h"

/* The CPU's build is a large part of a short search, so it spends little on what is seldom run. A
 * card must inline all that touches a walk, to keep that in registers. */
#ifdef __CUDACC__
#define EA_SELDOM EA_INLINE
#define EA_OFTEN EA_INLINE
#else
#define EA_SELDOM static __attribute__((noinline, cold))
#define EA_OFTEN static __attribute__((noinline, hot))
#endif

enum { EA_PARTS = EA_PERMUTATION ? 3 : 2 };

/* Every move of a permutation is up to three reversals, each of the positions `a` to `b`. In any
 * other genome, a part gives the gene at `a` the value `b`. Positions count from 0, and a part
 * that is not used has -1 in both. */
typedef struct {
    int a[EA_PARTS], b[EA_PARTS];
} ea_move;

/* What a separable loop adds up for the genome that a walk had at some `moment`. */
typedef struct {
    long long value;
    uint32_t moment;
} ea_sum;

typedef struct {
    const ea_inputs *inputs;
    ea_gene *genes;
    ea_sum *sums;    /* or NULL, for an evaluation in full */
    uint32_t moment; /* of the genome before the move */
    bool keeps_sums; /* for the next moment, as the move is being made */
    ea_move move;
    int parts;       /* of the move that it shows; a constant, so the others cost nothing */
    int operands[2]; /* of a move function */
} ea_point;

EA_INLINE int ea_mirrored(int at, int first, int last)
{
    return (uint32_t)(at - first) <= (uint32_t)(last - first) ? first + last - at : at;
}

EA_INLINE int ea_gene_after(const ea_gene *genes, const ea_move *move, int parts, int at)
{
    EA_UNROLL
    for (int k = EA_PARTS - 1; EA_PERMUTATION && k >= 0; k--)
        at = k < parts ? ea_mirrored(at, move->a[k], move->b[k]) : at;
    int gene = genes[at];
    EA_UNROLL
    for (int k = 0; !EA_PERMUTATION && k < EA_PARTS; k++)
        gene = k < parts && at == move->a[k] ? move->b[k] : gene;
    return gene;
}

#define EA_GENE(j) ea_gene_after(x->genes, &x->move, x->parts, j)

/* A loop may not have run for the last genome, so each sum says when it was kept. */
EA_INLINE bool ea_has_sum(const ea_point *x, int number)
{
    return x->sums && x->sums[number].moment == x->moment;
}

EA_INLINE void ea_keep_sum(const ea_point *x, int number, long long value)
{
    if (x->keeps_sums)
        x->sums[number].value = value, x->sums[number].moment = x->moment + 1;
}

/* With a known sum, the terms are the old one and the new one of each part of the move. */
EA_INLINE int ea_count_terms(const ea_point *x, bool known)
{
    return known ? (x->move.a[1] < 0 ? 2 : 4) : EA_GENES;
}

EA_INLINE int ea_place_of_term(const ea_point *x, bool known, int term)
{
    return !known ? term : term < 2 ? x->move.a[0] : x->move.a[1];
}

/* A view that shows no part has genes in which the move is made, and a `move` that undoes it. */
EA_INLINE int ea_gene_of_term(const ea_point *x, bool known, int term)
{
    if (!known)
        return EA_GENE(term);
    bool is_in_move = term % 2 == (x->parts > 0);
    return is_in_move ? (term < 2 ? x->move.b[0] : x->move.b[1])
                      : x->genes[ea_place_of_term(x, true, term)];
}

#endif
