/* This header defines rules, the bit-parallel index that they are matched against, and windows,
 * which select the rows to count. Rows are shuffled once, grouped by class and then numbered. The
 * index stores, in order, those that remained at its last compaction, and a row's place there is
 * its position. A map is a bitmap with a bit for each position, cut into blocks of 512. */
#ifndef EA_KERNELS_RULE_H
#define EA_KERNELS_RULE_H

#include "common.h"

enum {
    EA_BLOCK_ROWS = 512,
    EA_BLOCK_WORDS = EA_BLOCK_ROWS / 32,
    EA_PIECE_GROUP = 8,       /* a window has a multiple of this many pieces */
    EA_MISSING_CODE = 0xffff, /* codes stand for levels only in attributes with no more than this */
    EA_NARROW_VALUES = 128,   /* a condition holds the bits of this many values itself */
    EA_UNION_VALUES = 4,
    EA_UNION_MAPS = (1 << EA_UNION_VALUES) - 1,
    EA_GENE_ONE = 1 << 30, /* a bound's gene runs from 0, the attribute's least value, to this */
    EA_LENGTH_SHIFT = 8    /* a rule's length counts in units of EA_GENE_ONE >> this */
};

#define EA_NO_CLASS 0xffffffffu

typedef enum {
    EA_CUMULATIVE, /* numeric: for each level but the first, a map of the rows at or above it */
    EA_PLANES,     /* numeric: a map for each bit of the level */
    EA_UNIONS,     /* nominal: for each group of four values, a map for each union of them */
    EA_DIGITS,     /* nominal and wide: 32 maps by value % 32, then a map for each value / 32 */
    EA_LOOKUP      /* nominal: no maps; rows that pass the other conditions are looked up */
} ea_encoding;

typedef struct {
    double low, high;
} ea_span;

typedef struct EA_ALIGNED {
    uint16_t encoding, has_missing;
    uint32_t levels;
    uint32_t first_map, map_count;
    uint32_t missing_map; /* 0 if it has none */
    uint32_t fill;        /* the level at which the other maps have the missing cells */
    uint32_t first_level; /* if numeric: in level_genes and level_spans */
    uint32_t first_word;  /* if not narrow: in a rule's wide_bits */
} ea_attribute;

typedef struct {
    const ea_attribute *attributes;
    const uint32_t *level_genes; /* rising, from 0 to EA_GENE_ONE in each attribute */
    const ea_span *level_spans;
    const uint16_t *codes;   /* [attribute][row number] */
    const uint32_t *numbers; /* [position] */
    const double *values;    /* [position][attribute]; NULL until something needs them */
    uint32_t *maps;          /* [map][block][word]; map 0 is empty */
    uint32_t attribute_count, row_count, position_count, block_count;
    uint32_t plane_attributes, digit_attributes;
} ea_index;

typedef struct EA_ALIGNED {
    uint32_t attribute : 27;
    uint32_t only : 1;    /* a missing value passes, and no other does */
    uint32_t strict : 1;  /* a gene: a missing value fails, even where the fill level passes */
    uint32_t missing : 1; /* a missing value passes */
    uint32_t inexact : 1; /* the levels let too many rows through, so values must be compared */
    uint32_t ready : 1;   /* it carries its literals, in place of its bounds */
    uint16_t low, high;   /* levels, both included */
    uint32_t genes[2];    /* of two real bounds; else 0, and EA_GENE_ONE less its length */
    union {
        ea_span bounds;                       /* both included */
        uint32_t bits[EA_NARROW_VALUES / 32]; /* set for the values that pass */
        struct {
            uint32_t bits, count;
            uint64_t both;
        } literals;
    };
} ea_condition;

/* A rule is compiled to terms that take four words each: first literals, then ranges, then sets. A
 * row must be in the map literal / 2, or outside that map if the literal is odd. */
typedef struct EA_ALIGNED {
    uint32_t at[4];
} ea_literals;

typedef struct EA_ALIGNED {
    uint32_t first_map, planes, low, high;
} ea_range;

/* This is the term for a condition on EA_DIGITS. It names the values that pass or those that fail,
 * whichever are fewer, and counting reads the maps of the named values only. */
typedef struct EA_ALIGNED {
    uint32_t first_map, first_word, levels;
    uint32_t negated; /* 1 if the named values fail, else 0 */
} ea_value_set;

typedef struct EA_ALIGNED {
    uint32_t class_id;      /* EA_NO_CLASS in an empty slot */
    uint32_t conditions;    /* sorted by attribute, one at most on each */
    uint32_t literal_fours; /* the terms */
    uint32_t ranges, sets;
    uint32_t checks; /* conditions that the terms leave to be checked row by row */
    uint32_t length; /* summed over the conditions: what they shut out, or else their tests */
    uint32_t digest; /* rules whose digests differ have different terms */
    uint32_t stamp;  /* of the window on which the counts were taken, or 0 */
    uint32_t matched, correct, positives; /* in the window's units */
} ea_rule_head;

typedef struct {
    ea_rule_head *head;
    ea_condition *conditions;
    ea_literals *terms;
    uint32_t *wide_bits;
} ea_rule;

/* A rule set stores its rules in slots of equal size. */
typedef struct {
    ea_rule first;
    uint32_t max_conditions;
    uint32_t condition_room, term_room, wide_words; /* in a slot */
} ea_rule_set;

/* A piece is some rows of one class in one block. Padding pieces are empty, with EA_NO_CLASS. */
typedef struct {
    uint32_t block, class_id;
} ea_piece;

/* Counts are in whole units. A row is one unit, unless the rows have weights. */
typedef struct {
    double rows_a_unit; /* of its list: on a stratum, a row stands for several */
    uint32_t units;
} ea_subset_size;

/* A window holds the rows that rules are counted on. Each run has a subset: its list's rows, or a
 * stratum of them. Padding follows a subset's pieces. A weighted row may be in several pieces. */
typedef struct {
    const ea_piece *pieces;      /* [subset][piece] */
    const uint32_t *masks;       /* [subset][piece][word] */
    const uint32_t *weights;     /* [subset][piece]: each row's units; NULL if all are 1 */
    const uint32_t *positives;   /* [subset][class]: its units */
    const ea_subset_size *sizes; /* [subset] */
    const uint32_t *strata; /* [run]: how many it has, or NULL if the runs have equally many. With
                             * it, the arrays above go on through the subsets of every stratum */
    const ea_piece *host_pieces; /* for the host alone: a copy, if the maps are streamed; or NULL */
    uint32_t piece_count, class_count, subsets, runs_a_subset;
    uint32_t stratum;
    uint32_t stamp; /* names the set of rows */
} ea_window;

/* A tile is the blocks that are on a card that cannot hold them all. All zero means every block. */
typedef struct {
    uint32_t origin; /* the block with which each of the job's maps begins */
    uint32_t first_block, end_block;
    uint32_t first_piece, end_piece; /* whole groups, outside which no piece is in those blocks */
} ea_tile;

/* These are one list's gradients and curvatures, in whole units. Each block has the planes of the
 * gradient, in two's complement, and then those of the curvature, both from the highest bit down.
 * The planes of all lists follow the array of these. */
typedef struct EA_ALIGNED {
    double gradient_unit, curvature_unit;
    uint64_t offset_bytes;     /* of its planes, from the start of the array */
    uint32_t gradient_planes;  /* 0 if the list is idle */
    uint32_t curvature_planes; /* 0 if every row has one unit */
} ea_gradients;

/* Adds to `sums` the counts of the rules whose stamp is not the window's. With gradients, a slot
 * has two words at ea_gain_sums_at: its rows plus its gradient times 2^32, and its curvature. Each
 * run then has one more slot, which gets the sums of all its rows. */
typedef struct {
    ea_index index;
    ea_rule_set rules;
    ea_window window;
    uint32_t runs, slots; /* slots in each run */
    uint64_t *sums;       /* [run][slot]: matched units, plus correct ones times 2^32 */
    uint32_t *matches;    /* [run][piece][word], or NULL. For a rule a run; cleared beforehand */
    ea_tile tile;
    const ea_gradients *gradients; /* [list], or NULL */
    uint32_t runs_a_list;
} ea_count_job;

/* This is the same job in the paper's form, for some of the rules. */
typedef struct {
    ea_count_job count;
    uint32_t *partial; /* [count of the three][rule][piece] */
    uint32_t first_rule, rule_count;
} ea_published_job;

EA_INLINE ea_rule ea_rule_at(const ea_rule_set *set, size_t slot)
{
    ea_rule rule = {set->first.head + slot, set->first.conditions + slot * set->condition_room,
                    set->first.terms + slot * set->term_room,
                    set->first.wide_bits + slot * set->wide_words};
    return rule;
}

EA_INLINE uint32_t ea_term_fours(const ea_rule_head *head)
{
    return head->literal_fours + head->ranges + head->sets;
}

EA_INLINE ea_value_set *ea_value_sets(ea_rule rule, const ea_rule_head *head)
{
    return (ea_value_set *)(rule.terms + head->literal_fours + head->ranges);
}

EA_INLINE bool ea_needs_counting(const ea_rule_head *head, const ea_window *window)
{
    return head->class_id != EA_NO_CLASS && head->stamp != window->stamp;
}

EA_INLINE uint32_t ea_stratum_of(const ea_window *window, uint32_t run)
{
    return window->strata ? window->stratum % window->strata[run] : window->stratum;
}

EA_INLINE size_t ea_subset_of(const ea_window *window, uint32_t run)
{
    if (window->strata)
        return (size_t)ea_stratum_of(window, run) * window->subsets + run;
    return window->subsets > 1 ? run / window->runs_a_subset : 0;
}

EA_INLINE size_t ea_first_piece(const ea_window *window, uint32_t run)
{
    return ea_subset_of(window, run) * window->piece_count;
}

EA_INLINE size_t ea_gain_sums_at(uint32_t slots, uint32_t run, uint32_t slot)
{
    return 2 * ((size_t)run * (slots + 1) + slot);
}

EA_INLINE uint32_t ea_plane_count(const ea_gradients *list)
{
    return list->gradient_planes + list->curvature_planes;
}

EA_INLINE const uint32_t *ea_block_planes(const ea_gradients *all, const ea_gradients *list,
                                          uint32_t block)
{
    return (const uint32_t *)((const char *)all + list->offset_bytes) +
           (size_t)block * ea_plane_count(list) * EA_BLOCK_WORDS;
}

EA_INLINE bool ea_is_nominal(const ea_attribute *attribute)
{
    return attribute->encoding >= EA_UNIONS;
}

/* Returns how many of a number's maps are cumulative. Any others are its planes, which a card
 * may keep for its panels. */
EA_INLINE uint32_t ea_bound_maps(const ea_attribute *attribute)
{
    return attribute->encoding == EA_CUMULATIVE ? attribute->levels - 1 : 0;
}

EA_INLINE bool ea_is_wide(const ea_attribute *attribute)
{
    return ea_is_nominal(attribute) && attribute->levels > EA_NARROW_VALUES;
}

EA_INLINE uint32_t ea_word_count(uint32_t bits)
{
    return (bits + 31) / 32;
}

/* Returns the mask of one word of an array that covers the array's first `bits` bits. */
EA_INLINE uint32_t ea_word_mask(uint32_t bits, uint32_t word)
{
    return bits >= 32 * word + 32 ? ~0u : bits > 32 * word ? (1u << bits % 32) - 1 : 0;
}

/* Does the same for the bits from `first` up to `end`. */
EA_INLINE uint32_t ea_range_mask(uint32_t first, uint32_t end, uint32_t word)
{
    return ea_word_mask(end, word) & ~ea_word_mask(first, word);
}

EA_INLINE bool ea_bit(const uint32_t *words, uint32_t i)
{
    return words[i / 32] >> i % 32 & 1;
}

/* Returns the bits that say which values pass a nominal condition. */
EA_INLINE uint32_t *ea_value_bits(const ea_attribute *attribute, ea_rule rule,
                                  ea_condition *condition)
{
    return ea_is_wide(attribute) ? rule.wide_bits + attribute->first_word : condition->bits;
}

/* Returns which of the 32 values in one word the set names. */
EA_INLINE uint32_t ea_named_values(ea_rule rule, ea_value_set set, uint32_t word)
{
    return (rule.wide_bits[set.first_word + word] ^ -set.negated) & ea_word_mask(set.levels, word);
}

#endif
