/* The moves of a local search: how they are drawn, listed and made. */
#ifndef EA_KERNELS_WALK_MOVES_H
#define EA_KERNELS_WALK_MOVES_H

#include "walk_view.h"

/* These are in the order of MOVES in optim/walk/moves.lua. A near move puts an item beside one of
 * its neighbours. A chain goes on from the ends that a near reversal has joined by chance. */
typedef enum {
    EA_REVERSE,
    EA_SWAP,
    EA_INSERT,
    EA_SHIFT,
    EA_NEAR_REVERSE,
    EA_NEAR_SWAP,
    EA_NEAR_INSERT,
    EA_NEAR_SHIFT,
    EA_CHAIN_OF_2,
    EA_CHAIN_OF_3,
    EA_FLIP,
    EA_CHANGE,
    EA_MOVE_KINDS
} ea_move_kind;

/* Constant for a kind that this search cannot make, so that its code is left out. */
#define EA_IS(kind, which) (EA_KINDS >> (which)&1 && (kind) == (which))

typedef struct {
    ea_gene *genes;
    uint16_t *places; /* of a permutation: where each item is, by item - 1 */
    const int *table; /* a row for each item's neighbours, or for each gene's two bounds */
    uint32_t columns, pitch;
} ea_genome;

/* A multiply-with-carry generator, as a trial can cost less than a draw from Philox, which seeds
 * it (Thomas's MWC64X). */
typedef uint64_t ea_quick_rng;

EA_INLINE uint32_t ea_next(ea_quick_rng *rng)
{
    uint32_t low = (uint32_t)*rng, high = (uint32_t)(*rng >> 32);
    *rng = low * 4294883355ull + high;
    return low ^ high;
}

EA_INLINE int ea_pick(ea_quick_rng *rng, int count)
{
    return (int)ea_below(ea_next(rng), (uint32_t)count);
}

EA_INLINE ea_move ea_no_move(void)
{
    ea_move move;
    EA_UNROLL
    for (int k = 0; k < EA_PARTS; k++)
        move.a[k] = move.b[k] = -1;
    return move;
}

EA_INLINE bool ea_is_move(const ea_move *move)
{
    return move->a[0] >= 0;
}

EA_INLINE void ea_set_part(ea_move *move, int k, int a, int b)
{
    bool used = !EA_PERMUTATION || a < b;
    move->a[k] = used ? a : -1, move->b[k] = used ? b : -1;
}

#if EA_PERMUTATION

EA_INLINE ea_move ea_reversal(int i, int j)
{
    ea_move move = ea_no_move();
    ea_set_part(&move, 0, ea_int_min(i, j), ea_int_max(i, j));
    return move;
}

EA_INLINE ea_move ea_swap(const ea_genome *g, int i, int j)
{
    ea_move move = ea_reversal(i, j);
    ea_set_part(&move, 1, move.a[0] + 1, move.b[0] - 1);
    return (void)g, move;
}

/* Moves the items from `first` to `last` into the gap before the position `gap`. */
EA_INLINE ea_move ea_shift(int first, int last, int gap, bool turned)
{
    if (first < 0 || last >= EA_GENES || (gap >= first && gap <= last + 1))
        return ea_no_move();
    int length = last - first + 1;
    bool left = gap < first;
    ea_move move = ea_reversal(left ? gap : first, left ? last : gap - 1);
    int start = left ? gap : gap - length;
    ea_set_part(&move, 1, left ? gap + length : first, left ? last : start - 1);
    ea_set_part(&move, 2, start, turned ? start : start + length - 1);
    return move;
}

EA_INLINE ea_move ea_insertion(int from, int to)
{
    return ea_shift(from, from, to + (to > from), true);
}

/* Short segments are the likeliest, but any length can come. */
EA_INLINE int ea_draw_length(ea_quick_rng *rng)
{
    return 2 + ea_pick(rng, ea_int_max(EA_GENES / 2 >> ea_pick(rng, EA_GENES_LOG2), 1));
}

/* The position of one of an item's neighbours, of which the first are the likeliest. */
EA_INLINE int ea_draw_near(const ea_genome *g, ea_quick_rng *rng, int item)
{
    uint32_t word = ea_next(rng), half = word < word << 16 ? word : word << 16;
    uint32_t near =
        (uint32_t)g->table[(uint32_t)(item - 1) * g->pitch + ea_below(half, g->columns)];
    return g->places[near - 1 < EA_GENES ? (int)near - 1 : item - 1];
}

EA_INLINE int ea_around(int at)
{
    return at < 0 ? EA_GENES - 1 : at == EA_GENES ? 0 : at;
}

/* Each reversal joins an item to a neighbour, and with that the two items on one `side` of them.
 * The next one parts those again, as in Lin and Kernighan's search. */
EA_INLINE ea_move ea_draw_chain(const ea_genome *g, ea_quick_rng *rng, int at, int side, int depth)
{
    ea_move move = ea_no_move();
    int parted = -1;
    EA_UNROLL
    for (int k = 0; k < EA_PARTS && k < depth; k++) {
        int near = ea_draw_near(g, rng, ea_gene_after(g->genes, &move, k, at));
        EA_UNROLL
        for (int before = 0; before < k; before++)
            near = ea_mirrored(near, move.a[before], move.b[before]);
        int first = ea_int_min(at, near) + (side > 0), last = ea_int_max(at, near) - (side < 0);
        if (first >= last || near == parted || last - first == EA_GENES - 2)
            return ea_no_move();
        ea_set_part(&move, k, first, last);
        int fixed = ea_mirrored(ea_around(at + side), first, last);
        at = ea_mirrored(ea_around(near + side), first, last);
        parted = ea_mirrored(near, first, last);
        side = fixed == ea_around(at + 1) ? 1 : -1;
    }
    return move;
}

/* It may give no move. */
EA_INLINE ea_move ea_draw_move(const ea_genome *g, ea_quick_rng *rng, int kind)
{
    uint32_t word = ea_next(rng);
    int at = (int)ea_below(word, EA_GENES), side = word & 1 ? 1 : -1, way = word & 2 ? 1 : -1;
    if (EA_IS(kind, EA_NEAR_REVERSE) || EA_IS(kind, EA_CHAIN_OF_2) || EA_IS(kind, EA_CHAIN_OF_3))
        return ea_draw_chain(g, rng, at, side,
                             kind == EA_NEAR_REVERSE ? 1 : kind - EA_CHAIN_OF_2 + 2);
    bool near = kind >= EA_NEAR_REVERSE;
    int other = near ? ea_draw_near(g, rng, g->genes[at]) : ea_pick(rng, EA_GENES);
    if (EA_IS(kind, EA_REVERSE))
        return ea_reversal(at, other);
    if (EA_IS(kind, EA_SWAP) || EA_IS(kind, EA_NEAR_SWAP))
        return ea_swap(g, at, near ? ea_around(other + side) : other);
    bool one = !(EA_IS(kind, EA_SHIFT) || EA_IS(kind, EA_NEAR_SHIFT));
    int end = one ? at : at + way * (ea_draw_length(rng) - 1);
    return ea_shift(ea_int_min(at, end), ea_int_max(at, end), other + (side > 0), way != side);
}

/* How many moves of a kind there are, or 0 if they can only be drawn. */
EA_INLINE uint32_t ea_count_moves(int kind)
{
    const uint32_t pairs = (uint32_t)EA_GENES * (EA_GENES - 1) / 2;
    return kind == EA_INSERT ? 2 * pairs : kind < EA_INSERT ? pairs : 0;
}

/* Consecutive numbers share a position, so a team's threads mostly read the same rows of data. */
EA_INLINE ea_move ea_listed_move(const ea_genome *g, int kind, uint32_t number)
{
    int row = (int)(number / EA_GENES), column = (int)(number % EA_GENES);
    if (EA_IS(kind, EA_INSERT))
        return ea_insertion(column == row ? EA_GENES - 1 : row, column);
    int i = column > row ? row : EA_GENES - 2 - row;
    int j = column > row ? column : EA_GENES - 1 - column;
    return EA_IS(kind, EA_SWAP) ? ea_swap(g, i, j) : ea_reversal(i, j);
}

#else

EA_INLINE int ea_lower(const ea_genome *g, int at)
{
    return EA_BITS ? 0 : g->table[(uint32_t)at * g->pitch];
}

EA_INLINE int ea_upper(const ea_genome *g, int at)
{
    return EA_BITS ? 1 : g->table[(uint32_t)at * g->pitch + 1];
}

/* Gives a gene the value that is `rank` in the list of its other values, if it has so many. */
EA_INLINE ea_move ea_change(const ea_genome *g, int at, int rank)
{
    ea_move move = ea_no_move();
    int value = ea_lower(g, at) + rank;
    value += value >= g->genes[at];
    if (value <= ea_upper(g, at))
        ea_set_part(&move, 0, at, value);
    return move;
}

EA_INLINE ea_move ea_swap(const ea_genome *g, int i, int j)
{
    ea_move move = ea_no_move();
    int first = g->genes[i], second = g->genes[j];
    if (first != second && second >= ea_lower(g, i) && second <= ea_upper(g, i) &&
        first >= ea_lower(g, j) && first <= ea_upper(g, j))
        ea_set_part(&move, 0, i, second), ea_set_part(&move, 1, j, first);
    return move;
}

/* Half of the changes of an integer are to the next value, in case the values have an order. */
EA_INLINE ea_move ea_draw_move(const ea_genome *g, ea_quick_rng *rng, int kind)
{
    uint32_t word = ea_next(rng);
    int at = (int)ea_below(word, EA_GENES), lower = ea_lower(g, at);
    if (EA_IS(kind, EA_SWAP))
        return ea_swap(g, at, ea_pick(rng, EA_GENES));
    if (EA_BITS)
        return ea_change(g, at, 0);
    int next = ea_int_max(g->genes[at] - lower - (int)(word & 1), 0);
    return ea_change(g, at, word & 2 ? next : ea_pick(rng, ea_upper(g, at) - lower));
}

EA_INLINE uint32_t ea_count_moves(int kind)
{
    return kind == EA_SWAP ? 0 : (uint32_t)EA_GENES * (EA_VALUES - 1);
}

EA_INLINE ea_move ea_listed_move(const ea_genome *g, int kind, uint32_t number)
{
    return (void)kind, ea_change(g, (int)(number % EA_GENES), (int)(number / EA_GENES));
}

#endif

EA_INLINE bool ea_is_swap(int kind)
{
    return EA_PERMUTATION && (EA_IS(kind, EA_SWAP) || EA_IS(kind, EA_NEAR_SWAP));
}

/* A team reverses some genes, or only swaps the two at the ends. It keeps the `places`, if given.
 */
EA_NOINLINE void ea_reverse(ea_gene *genes, uint16_t *places, int first, int last, bool ends_only)
{
    int pairs = ends_only ? 1 : (last - first + 1) / 2;
    EA_TEAM_FOR(k, 0, pairs)
    {
        ea_gene left = genes[first + k], right = genes[last - k];
        genes[first + k] = right, genes[last - k] = left;
        if (places)
            places[right - 1] = (uint16_t)(first + k), places[left - 1] = (uint16_t)(last - k);
    }
    ea_team_wait();
}

/* The whole team makes the move. None of it may be reading the genes. */
EA_INLINE void ea_make_move(ea_gene *genes, uint16_t *places, const ea_move *move, bool is_swap)
{
    EA_UNROLL
    for (int k = 0; k < EA_PARTS; k++) {
        if (move->a[k] < 0 || (k && is_swap))
            continue;
        if (EA_PERMUTATION)
            ea_reverse(genes, places, move->a[k], move->b[k], is_swap);
        else if (EA_LANE == 0)
            genes[move->a[k]] = (ea_gene)move->b[k];
    }
    if (!EA_PERMUTATION)
        ea_team_wait();
}

#endif
