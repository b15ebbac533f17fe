/* Counting against the index with vector instructions. A file for each instruction set includes
 * this, having defined `vector` (of uint64_t), GROUP (how many pieces to hold in registers),
 * any_bit, majority and count_bits (which counts within each lane). */
#include <string.h>

#include "rule_match.h"
#include "rules/count.h"

enum {
    BLOCK_BYTES = EA_BLOCK_ROWS / 8,
    PARTS = BLOCK_BYTES / sizeof(vector),
    LANES = sizeof(vector) / sizeof(uint64_t),
    VECTORS = GROUP * PARTS
};

/* A group of pieces: the rows still in play, and where their blocks lie in the first map. */
typedef struct {
    vector rows[VECTORS];
    const char *blocks[GROUP];
    size_t map_bytes;
} group;

#define EACH_VECTOR(v)                                                                             \
    EA_UNROLL                                                                                      \
    for (size_t v = 0; (v) < VECTORS; (v)++) /* NOLINT */

EA_INLINE vector load(const group *g, size_t v, uint32_t map)
{
    return ((const vector *)(g->blocks[v / PARTS] + map * g->map_bytes))[v % PARTS];
}

EA_INLINE vector spread(uint32_t bit)
{
    return (vector){0} - bit;
}

EA_INLINE bool any_row(const group *g)
{
    vector all = {0};
    EACH_VECTOR (v)
        all |= g->rows[v];
    return any_bit(all);
}

EA_INLINE void keep_literals(group *g, const ea_literals *four)
{
    EA_UNROLL
    for (int i = 0; i < 4; i++) {
        vector flip = spread(four->at[i] & 1);
        EACH_VECTOR (v)
            g->rows[v] &= load(g, v, four->at[i] / 2) ^ flip;
    }
}

/* Compares from the lowest bit up: `and` where the bound has a 1, else `or`. */
EA_INLINE void keep_range(group *g, const ea_range *range)
{
    vector at_least[VECTORS], above[VECTORS];
    EACH_VECTOR (v) {
        at_least[v] = spread(1);
        above[v] = spread(0);
    }
    for (uint32_t p = 0; p < range->planes; p++) {
        vector low_zero = spread(~range->low >> p & 1), high_zero = spread(~range->high >> p & 1);
        EACH_VECTOR (v) {
            vector plane = load(g, v, range->first_map + p);
            at_least[v] = majority(at_least[v], plane, low_zero);
            above[v] = majority(above[v], plane, high_zero);
        }
    }
    EACH_VECTOR (v)
        g->rows[v] &= at_least[v] & ~above[v];
}

/* Says whether any row is left. Neighbouring rows tend to fail for the same reason, so the
 * literals start from the four that emptied the last group. */
EA_INLINE bool keep_terms(group *g, ea_rule rule, uint32_t *first_four)
{
    uint32_t fours = rule.head->literal_fours, at = *first_four;
    for (uint32_t done = 0; done < fours; done++) {
        keep_literals(g, &rule.terms[at]);
        if (!any_row(g)) {
            *first_four = at;
            return false;
        }
        at = at + 1 < fours ? at + 1 : 0;
    }
    for (uint32_t i = 0; i < rule.head->ranges; i++) {
        keep_range(g, (const ea_range *)&rule.terms[fours + i]);
        if (!any_row(g))
            return false;
    }
    return true;
}

static __attribute__((noinline)) void keep_checked(const ea_index *index, ea_rule rule,
                                                   const ea_piece *pieces, uint32_t *words)
{
    for (uint32_t w = 0; w < GROUP * EA_BLOCK_WORDS; w++) {
        uint32_t first = pieces[w / EA_BLOCK_WORDS].block * EA_BLOCK_ROWS + w % EA_BLOCK_WORDS * 32;
        if (words[w])
            words[w] = ea_check_word(index, rule, first, words[w]);
    }
}

/* The rare steps, which need the rows as words in memory. */
EA_INLINE void finish_in_memory(const ea_count_job *job, ea_rule rule, size_t p, group *g)
{
    _Alignas(vector) uint32_t words[GROUP * EA_BLOCK_WORDS];
    EACH_VECTOR (v)
        ((vector *)words)[v] = g->rows[v];
    if (rule.head->checks)
        keep_checked(&job->index, rule, job->window.pieces + p, words);
    if (job->matches)
        memcpy(job->matches + p * EA_BLOCK_WORDS, words, sizeof words);
    EACH_VECTOR (v)
        g->rows[v] = ((vector *)words)[v];
}

EA_INLINE uint64_t count_rule(const ea_count_job *job, ea_rule rule, size_t first, size_t end)
{
    vector sums = {0};
    uint32_t first_four = 0;
    group g = {.map_bytes = (size_t)job->index.block_count * BLOCK_BYTES};
    for (size_t p = first; p < end; p += GROUP) {
        const ea_piece *pieces = job->window.pieces + p;
        EACH_VECTOR (v) {
            g.rows[v] = ((const vector *)job->window.masks)[p * PARTS + v];
            g.blocks[v / PARTS] =
                (const char *)job->index.maps + (size_t)pieces[v / PARTS].block * BLOCK_BYTES;
        }
        if (!keep_terms(&g, rule, &first_four))
            continue;
        if (rule.head->checks || job->matches)
            finish_in_memory(job, rule, p, &g);
        EACH_VECTOR (v) {
            vector count = count_bits(g.rows[v]);
            sums +=
                count + ((count << 32) & spread(pieces[v / PARTS].class_id == rule.head->class_id));
        }
    }
    uint64_t sum = 0;
    EA_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

EA_INLINE void count_task(const ea_count_job *job, ea_count_task task)
{
    size_t first = ea_first_piece(&job->window, task.run), slots = (size_t)task.run * job->slots;
    bool alone = task.end_piece - task.first_piece == job->window.piece_count;
    for (size_t slot = slots + task.first_slot; slot < slots + task.end_slot; slot++) {
        ea_rule rule = ea_rule_at(&job->rules, slot);
        if (!ea_needs_counting(rule.head, &job->window))
            continue;
        uint64_t sum = count_rule(job, rule, first + task.first_piece, first + task.end_piece);
        if (alone)
            job->sums[slot] += sum;
        else if (sum)
            __atomic_fetch_add(&job->sums[slot], sum, __ATOMIC_RELAXED);
    }
}
