/* Counts rules against the index with vector instructions. A file for each instruction set includes
 * this, having defined `vector` (of uint64_t), GROUP (how many pieces to hold in registers),
 * any_bit and count_bits (which counts within each lane). */
#include <string.h>

#include "base/memory.h"
#include "rule_terms.h"
#include "rules/cpu.h"

enum {
    BLOCK_BYTES = EA_BLOCK_ROWS / 8,
    PARTS = BLOCK_BYTES / sizeof(vector),
    LANES = sizeof(vector) / sizeof(uint64_t),
    VECTORS = GROUP * PARTS,
    MAX_SORTED = 64,
    MIN_SORTED_PIECES = 32 /* on fewer, sorting a rule's literals costs more than it saves */
};

#ifndef HAS_TERNARY_LOGIC /* which does each of these in one instruction */
static inline vector keep(vector rows, vector map, vector flip)
{
    return rows & (map ^ flip);
}

static inline vector majority(vector a, vector b, vector c)
{
    return (a & b) | (c & (a | b));
}
#endif

#include "rules/count_sets.h"

/* A group of pieces has the rows that still match, and where its blocks lie in the first map. */
typedef struct {
    vector rows[VECTORS];
    const char *blocks[GROUP];
    size_t map_bytes;
    size_t vectors; /* how many are in use: a constant, once everything is inlined */
} group;

#define EACH_VECTOR(v, g)                                                                          \
    EA_UNROLL                                                                                      \
    for (size_t v = 0; v < (g)->vectors; v++)

EA_INLINE vector load(const group *g, size_t v, uint32_t map)
{
    return ((const vector *)(g->blocks[v / PARTS] + map * g->map_bytes))[v % PARTS];
}

EA_INLINE vector broadcast(uint32_t bit)
{
    return (vector){0} - bit;
}

EA_INLINE bool any_row(const group *g)
{
    vector all = {0};
    EACH_VECTOR (v, g)
        all |= g->rows[v];
    return any_bit(all);
}

EA_INLINE void keep_literal(group *g, uint32_t literal)
{
    vector flip = broadcast(literal & 1);
    EACH_VECTOR (v, g)
        g->rows[v] = keep(g->rows[v], load(g, v, literal / 2), flip);
}

/* Compares from the lowest bit up: `and` where the bound has a 1, else `or`. */
EA_INLINE void keep_range(group *g, const ea_range *range)
{
    vector at_least[VECTORS], above[VECTORS];
    EACH_VECTOR (v, g) {
        at_least[v] = broadcast(1);
        above[v] = broadcast(0);
    }
    for (uint32_t p = 0; p < range->planes; p++) {
        vector low_zero = broadcast(~range->low >> p & 1),
               high_zero = broadcast(~range->high >> p & 1);
        EACH_VECTOR (v, g) {
            vector plane = load(g, v, range->first_map + p);
            at_least[v] = majority(at_least[v], plane, low_zero);
            above[v] = majority(above[v], plane, high_zero);
        }
    }
    EACH_VECTOR (v, g)
        g->rows[v] &= at_least[v] & ~above[v];
}

/* A tally is the state of one rule while it is counted on a window. */
typedef struct {
    vector sums;
    ea_rule rule;
    const vector *masks;      /* the rows to start from, in the next group */
    const uint32_t *literals; /* the rule's, in any order */
    uint32_t *matches;        /* its part of the job's, or NULL */
    bool selective;           /* the first literal may well empty a group alone */
} tally;

/* Orders the literals by how few rows of one block they let through. The rows near it are mostly
 * of the same class, so their groups empty after the first few literals. Says whether the best let
 * none through. */
EA_INLINE bool sort_literals(const ea_index *index, uint32_t block, const uint32_t *literals,
                             uint32_t count, uint32_t *restrict sorted)
{
    int16_t keys[MAX_SORTED];
    for (uint32_t i = 0; i < MAX_SORTED; i++)
        keys[i] = INT16_MAX;
    for (uint32_t i = 0; i < count; i++) {
        size_t at = (size_t)(literals[i] / 2) * index->block_count + block;
        vector passing = count_bits(*(const vector *)(index->maps + at * EA_BLOCK_WORDS) ^
                                    broadcast(literals[i] & 1));
        keys[i] = (int16_t)((passing[0] + passing[1]) * MAX_SORTED + i);
    }
    bool selective = false;
    for (uint32_t i = 0; i < count; i++) {
        int16_t rank = 0;
        EA_VECTORISE
        for (uint32_t j = 0; j < MAX_SORTED; j++)
            rank = (int16_t)(rank + (keys[j] < keys[i]));
        sorted[rank] = literals[i];
        selective |= keys[i] < MAX_SORTED;
    }
    return selective;
}

/* Says whether any row is left. */
EA_INLINE bool keep_terms(group *g, const tally *t)
{
    uint32_t fours = t->rule.head->literal_fours;
    for (size_t i = 0; t->selective && i < 4; i++) {
        keep_literal(g, t->literals[i]);
        if (!any_row(g))
            return false;
    }
    for (size_t first = t->selective ? 4 : 0; first < 4 * (size_t)fours; first += 4) {
        EA_UNROLL
        for (size_t i = 0; i < 4; i++)
            keep_literal(g, t->literals[first + i]);
        if (!any_row(g))
            return false;
    }
    for (uint32_t i = 0; i < t->rule.head->ranges; i++) {
        keep_range(g, (const ea_range *)&t->rule.terms[fours + i]);
        if (!any_row(g))
            return false;
    }
    return true;
}

/* Takes the rare steps, which need the rows as words in memory. */
static __attribute__((noinline)) void finish_words(const ea_count_job *job, ea_rule rule,
                                                   uint32_t *matches, size_t p, uint32_t *words,
                                                   size_t count)
{
    for (uint32_t w = 0; w < count && rule.head->checks; w++) {
        uint32_t first = job->window.pieces[p + w / EA_BLOCK_WORDS].block * EA_BLOCK_ROWS;
        if (words[w])
            words[w] = ea_check_word(&job->index, rule, first + w % EA_BLOCK_WORDS * 32, words[w]);
    }
    if (matches)
        memcpy(matches + p * EA_BLOCK_WORDS, words, count * sizeof *words);
}

/* Fills a group with the rows that match, from piece `p` on. If it says no, there are none. */
EA_INLINE bool match_group(const ea_count_job *job, tally *t, size_t p, group *g)
{
    const ea_piece *pieces = job->window.pieces + p;
    g->map_bytes = (size_t)job->index.block_count * BLOCK_BYTES;
    EACH_VECTOR (v, g)
        g->blocks[v / PARTS] =
            (const char *)job->index.maps + (size_t)pieces[v / PARTS].block * BLOCK_BYTES;
    EACH_VECTOR (v, g)
        g->rows[v] = t->masks[v];
    t->masks += g->vectors;
    if (!keep_terms(g, t))
        return false;
    if (t->rule.head->checks || t->matches) {
        _Alignas(vector) uint32_t words[GROUP * EA_BLOCK_WORDS];
        EACH_VECTOR (v, g)
            ((vector *)words)[v] = g->rows[v];
        finish_words(job, t->rule, t->matches, p, words, g->vectors / PARTS * EA_BLOCK_WORDS);
        EACH_VECTOR (v, g)
            g->rows[v] = ((vector *)words)[v];
    }
    return true;
}

EA_INLINE void count_group(const ea_count_job *job, tally *t, size_t p, size_t size)
{
    const ea_piece *pieces = job->window.pieces + p;
    group g = {.vectors = size * PARTS};
    if (!match_group(job, t, p, &g))
        return;
    const uint32_t *weights = job->window.weights;
    EACH_VECTOR (v, &g) {
        vector count = count_bits(g.rows[v]);
        if (__builtin_expect(weights != NULL, 0))
            count *= weights[p + v / PARTS];
        bool own_class = pieces[v / PARTS].class_id == t->rule.head->class_id;
        t->sums += count + ((count << 32) & broadcast(own_class));
    }
}

EA_INLINE uint64_t count_rule(const ea_count_job *job, set_matcher *sets, size_t slot, size_t p,
                              size_t end)
{
    ea_rule rule = ea_rule_at(&job->rules, slot);
    tally t = {.rule = rule, .literals = (const uint32_t *)rule.terms};
    t.masks = rule.head->sets ? match_sets(job, sets, rule)
                              : (const vector *)job->window.masks + p * PARTS;
    if (job->matches)
        t.matches = job->matches + slot * job->window.piece_count * EA_BLOCK_WORDS;
    uint32_t sorted[MAX_SORTED], count = 4 * rule.head->literal_fours;
    if (end - p >= MIN_SORTED_PIECES && count && count <= MAX_SORTED) {
        t.selective = sort_literals(&job->index, job->window.pieces[(p + end) / 2].block,
                                    t.literals, count, sorted);
        t.literals = sorted;
    }
    for (; p + GROUP / 2 < end; p += GROUP)
        count_group(job, &t, p, GROUP);
    if (p < end)
        count_group(job, &t, p, GROUP / 2);
    uint64_t sum = 0;
    EA_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sum += t.sums[lane];
    return sum;
}

static void count_task(const ea_count_job *job, ea_count_task task)
{
    size_t own = ea_first_piece(&job->window, task.run), slots = (size_t)task.run * job->slots;
    size_t first = own + task.first_piece, end = own + task.end_piece;
    bool alone = end - first == job->window.piece_count;
    while (end > first && job->window.pieces[end - 1].class_id == EA_NO_CLASS)
        end--;
    set_matcher sets;
    start_matcher(&sets, first, end);
    for (size_t slot = slots + task.first_slot; slot < slots + task.end_slot; slot++) {
        if (!ea_needs_counting(job->rules.first.head + slot, &job->window))
            continue;
        if (slot + 2 < slots + task.end_slot) { /* slots are too far apart to be foreseen */
            const ea_literals *soon = ea_rule_at(&job->rules, slot + 2).terms;
            __builtin_prefetch(soon);
            __builtin_prefetch(soon + 4);
        }
        uint64_t sum = count_rule(job, &sets, slot, first, end);
        if (alone)
            job->sums[slot] += sum;
        else if (sum)
            __atomic_fetch_add(&job->sums[slot], sum, __ATOMIC_RELAXED);
    }
}
