#include "rules/row_set.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { TASK_BLOCKS = 1024 };

ea_status ea_row_set_init(ea_row_set *set, uint32_t positions, uint32_t class_count, ea_error *err)
{
    size_t blocks = ea_ceil_div(positions, EA_BLOCK_ROWS);
    *set = (ea_row_set){.bits = ea_alloc_zeroed(blocks * EA_BLOCK_WORDS, sizeof(uint32_t)),
                        .before = ea_alloc(blocks + 1, sizeof(uint32_t)),
                        .class_rows = ea_alloc(class_count, sizeof(uint32_t)),
                        .class_first = ea_alloc(class_count, sizeof(uint32_t)),
                        .class_count = class_count};
    if (!set->bits || !set->before || !set->class_rows || !set->class_first)
        return ea_no_memory(err, "the rows");
    return EA_OK;
}

void ea_row_set_clear(ea_row_set *set)
{
    free(set->bits);
    free(set->before);
    free(set->class_rows);
    free(set->class_first);
}

static uint32_t rows_before(const ea_row_set *set, uint32_t position)
{
    uint32_t block = position / EA_BLOCK_ROWS, rows = set->before[block];
    for (uint32_t word = block * EA_BLOCK_WORDS; word < ea_word_count(position); word++)
        rows += (uint32_t)ea_popcount(set->bits[word] & ea_word_mask(position, word));
    return rows;
}

static void count_blocks(const void *context, size_t task)
{
    const ea_row_set *set = context;
    size_t end = ea_min((task + 1) * TASK_BLOCKS, set->block_count);
    for (size_t b = task * TASK_BLOCKS; b < end; b++)
        set->before[b + 1] = ea_block_rows(set->bits + b * EA_BLOCK_WORDS);
}

void ea_row_set_recount(ea_row_set *set, const uint32_t *class_starts, int threads)
{
    set->block_count = (uint32_t)ea_ceil_div(class_starts[set->class_count], EA_BLOCK_ROWS);
    ea_parallel(threads, ea_ceil_div(set->block_count, TASK_BLOCKS), count_blocks, set);
    set->before[0] = 0;
    for (size_t b = 0; b < set->block_count; b++)
        set->before[b + 1] += set->before[b];
    set->count = 0;
    for (uint32_t c = 0; c < set->class_count; c++) {
        set->class_first[c] = set->count;
        set->count = rows_before(set, class_starts[c + 1]);
        set->class_rows[c] = set->count - set->class_first[c];
    }
}

uint32_t ea_row_set_find(const ea_row_set *set, uint32_t class_id, uint32_t k)
{
    uint32_t b = 0;
    k += set->class_first[class_id];
    for (uint32_t left = set->block_count; left > 1; left -= left / 2)
        b += set->before[b + left / 2] <= k ? left / 2 : 0;
    k -= set->before[b];
    uint32_t word = b * EA_BLOCK_WORDS;
    for (uint32_t count; (count = (uint32_t)ea_popcount(set->bits[word])) <= k; word++)
        k -= count;
    uint32_t bits = set->bits[word];
    for (; k; k--)
        bits &= bits - 1;
    return 32 * word + (uint32_t)ea_lowest_bit(bits);
}
