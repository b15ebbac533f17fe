/* This part of loops_vector.h draws random words for a block of individuals or of genes. */
#include "base/draws.h"

_Static_assert((int)BLOCK == EA_DRAWS, "a block takes one draw each");

EA_INLINE void draw(ea_draws *d, const ea_keys *keys)
{
    ea_draw_all(d, keys->of_round, EA_KEYED_ROUNDS);
}

enum { SPAN = 4 * BLOCK, MAX_WORDS = 16 * SPAN }; /* a block of draws serves SPAN genes */

/* This stream has a word for each gene of the next generation, from one row into the next. */
typedef struct {
    uint32_t words[MAX_WORDS];
    const ea_pop *pop;
    ea_purpose purpose;
    uint32_t first;               /* individual */
    uint32_t next_vec4, end_vec4; /* counted from its first */
    uint32_t used;
} __attribute__((aligned(64))) gene_words;

EA_INLINE void open_words(gene_words *g, const ea_pop *pop, ea_purpose purpose, uint32_t first,
                          uint32_t count)
{
    g->pop = pop, g->purpose = purpose, g->first = first, g->used = MAX_WORDS;
    g->next_vec4 = 0, g->end_vec4 = count * (pop->stride / 4);
}

static void draw_words(gene_words *g)
{
    uint32_t vec4s = g->pop->stride / 4, generation = g->pop->generation + 1, first = g->first;
    ea_purpose purpose = g->purpose;
    for (uint32_t *to = g->words; to < g->words + MAX_WORDS && g->next_vec4 < g->end_vec4;
         to += SPAN) {
        int32_t start = (int32_t)g->next_vec4;
        ea_draws d;
        EA_VECTORISE
        for (int i = 0; i < BLOCK; i++) {
            uint32_t row = quotient(start + i, vec4s);
            ea_set_counter(&d, i,
                           ea_numbered(ea_counter(0, generation, first + row, purpose),
                                       start + i - row * vec4s));
        }
        draw(&d, &g->pop->inputs.keys);
        EA_VECTORISE
        for (size_t i = 0; i < BLOCK; i++)
            to[4 * i] = d.x[i], to[4 * i + 1] = d.y[i], to[4 * i + 2] = d.z[i],
                   to[4 * i + 3] = d.w[i];
        g->next_vec4 += BLOCK;
    }
    g->used = 0;
}

/* Returns the words of the present row from gene `from` up to *end, which it sets. */
EA_INLINE const uint32_t *take_words(gene_words *g, size_t from, size_t *end)
{
    if (g->used == MAX_WORDS)
        draw_words(g);
    const uint32_t *words = g->words + g->used;
    size_t most = from + MAX_WORDS - g->used;
    *end = most < g->pop->stride ? most : g->pop->stride;
    g->used += *end - from;
    return words;
}
