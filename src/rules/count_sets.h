/* This part of count_vector.h matches sets of many values on the CPU. The rules of a run soon have
 * much the same sets. So a task keeps the rows that passed the last set, and flips the rows of the
 * few values in which the next one differs. */

enum { KEPT_SETS = 4 };

typedef struct {
    vector rows[EA_TILE_PIECES * PARTS]; /* of the task's pieces: those whose value passes */
    const uint32_t *bits;                /* of that set, or NULL */
    uint32_t first_map;
} kept_set;

typedef struct {
    vector masks[EA_TILE_PIECES * PARTS]; /* the window's, less the rows that a rule's sets stop */
    kept_set kept[KEPT_SETS];             /* for a rule's first set, its second, and so on */
    size_t first_piece, pieces;
} set_matcher;

/* Flips the rows that have one of these values, which are all in one word of a set. */
EA_INLINE void flip_values(const ea_count_job *job, const set_matcher *m, kept_set *kept,
                           uint32_t word, uint32_t values)
{
    size_t map_vectors = (size_t)job->index.block_count * PARTS;
    const vector *maps = (const vector *)job->index.maps + kept->first_map * map_vectors;
    const ea_piece *pieces = job->window.pieces + m->first_piece;
    for (size_t p = 0, count = m->pieces; p < count; p += GROUP) {
        const vector *at[VECTORS];
        vector rows[VECTORS];
        EA_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            at[v] = maps + (size_t)pieces[p + v / PARTS].block * PARTS + v % PARTS;
            rows[v] = (vector){0};
        }
        for (uint32_t left = values; left; left &= left - 1) {
            EA_UNROLL
            for (size_t v = 0; v < VECTORS; v++)
                rows[v] |= at[v][(size_t)ea_lowest_bit(left) * map_vectors];
        }
        EA_UNROLL
        for (size_t v = 0; v < VECTORS; v++)
            kept->rows[p * PARTS + v] ^= rows[v] & at[v][(32 + word) * map_vectors];
    }
}

/* Says whether the set differs from the kept one in fewer values than it names. */
EA_INLINE bool is_near(const kept_set *kept, ea_value_set set, const uint32_t *bits)
{
    if (!kept->bits || kept->first_map != set.first_map)
        return false;
    uint32_t inside = 0, differing = 0;
    for (uint32_t word = 0; word < ea_word_count(set.levels); word++) {
        inside += (uint32_t)ea_popcount(bits[word]);
        differing += (uint32_t)ea_popcount(bits[word] ^ kept->bits[word]);
    }
    return differing <= (set.negated ? set.levels - inside : inside);
}

EA_INLINE void match_set(const ea_count_job *job, const set_matcher *m, kept_set *kept,
                         ea_rule rule, ea_value_set set)
{
    const uint32_t *bits = rule.wide_bits + set.first_word;
    bool near = is_near(kept, set, bits);
    if (!near)
        memset(kept->rows, set.negated ? 0xff : 0, m->pieces * BLOCK_BYTES);
    kept->first_map = set.first_map;
    for (uint32_t word = 0; word < ea_word_count(set.levels); word++) {
        uint32_t values = near ? bits[word] ^ kept->bits[word] : ea_named_values(rule, set, word);
        if (values)
            flip_values(job, m, kept, word, values);
    }
    kept->bits = bits;
}

/* Returns the rows of the task's pieces that pass the rule's sets. The next call reuses them. */
static __attribute__((noinline)) const vector *match_sets(const ea_count_job *job, set_matcher *m,
                                                          ea_rule rule)
{
    const vector *masks = (const vector *)job->window.masks + m->first_piece * PARTS;
    for (uint32_t i = 0; i < rule.head->sets; i++) {
        kept_set *kept = &m->kept[i % KEPT_SETS];
        match_set(job, m, kept, rule, ea_value_sets(rule, rule.head)[i]);
        for (size_t v = 0; v < m->pieces * PARTS; v++)
            m->masks[v] = masks[v] & kept->rows[v];
        masks = m->masks;
    }
    return masks;
}

static void start_matcher(set_matcher *m, size_t first_piece, size_t end_piece)
{
    m->first_piece = first_piece;
    m->pieces = ea_round_up(end_piece - first_piece, GROUP); /* into the window's padding */
    for (size_t i = 0; i < KEPT_SETS; i++)
        m->kept[i].bits = NULL;
}
