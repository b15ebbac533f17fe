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

enum { EA_PARTS = EA_PERMUTATION ? 3 : 2 };

/* Every move of a permutation is up to three reversals, each of the positions `a` to `b`. In any
 * other genome, a part gives the gene at `a` the value `b`. Positions count from 0, and a part
 * that is not used has -1 in both. */
typedef struct {
    int a[EA_PARTS], b[EA_PARTS];
} ea_move;

typedef struct {
    const ea_inputs *inputs;
    const ea_gene *genes;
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

#endif
