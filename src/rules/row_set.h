/* A row set holds positions of the index on the host, and quickly finds a class's k-th row. */
#ifndef EA_RULES_ROW_SET_H
#define EA_RULES_ROW_SET_H

#include "base/error.h"
#include "rule.h"

typedef struct {
    uint32_t *bits;        /* [position], in whole blocks */
    uint32_t *before;      /* [block], and one more: its rows in the blocks before it */
    uint32_t *class_rows;  /* [class]: its rows */
    uint32_t *class_first; /* [class]: its rows of the classes before it */
    uint32_t block_count, class_count, count;
} ea_row_set;

static inline uint32_t ea_block_rows(const uint32_t *words)
{
    uint32_t count = 0;
    for (int i = 0; i < EA_BLOCK_WORDS; i++)
        count += (uint32_t)ea_popcount(words[i]);
    return count;
}

/* Makes an empty set. Clear it on failure too. */
ea_status ea_row_set_init(ea_row_set *set, uint32_t positions, uint32_t class_count, ea_error *err);
void ea_row_set_clear(ea_row_set *set);

/* Call after changing `bits`. `class_starts` has each class's first position, and then the end. */
void ea_row_set_recount(ea_row_set *set, const uint32_t *class_starts, int threads);

/* Returns the position of a class's k-th row in the set. Compaction never changes which that is. */
uint32_t ea_row_set_find(const ea_row_set *set, uint32_t class_id, uint32_t k);

#endif
