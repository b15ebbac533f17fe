#include "rules/live.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void fill_first(ea_live *live, uint32_t count)
{
    live->block_count = (uint32_t)ea_ceil_div(count, EA_BLOCK_ROWS);
    for (uint32_t word = 0; word < live->block_count * EA_BLOCK_WORDS; word++)
        live->bits[word] = ea_word_mask(count, word);
    ea_live_recount(live);
}

ea_status ea_live_init(ea_live *live, const uint32_t *class_rows, uint32_t class_count,
                       ea_error *err)
{
    uint32_t count = 0;
    for (uint32_t c = 0; c < class_count; c++)
        count += class_rows[c];
    size_t blocks = ea_ceil_div(count, EA_BLOCK_ROWS);
    *live = (ea_live){.bits = ea_alloc(blocks * EA_BLOCK_WORDS, sizeof(uint32_t)),
                      .before = ea_alloc(blocks + 1, sizeof(uint32_t)),
                      .class_rows = ea_alloc(class_count, sizeof(uint32_t)),
                      .class_first = ea_alloc(class_count, sizeof(uint32_t)),
                      .class_count = class_count};
    if (!live->bits || !live->before || !live->class_rows || !live->class_first)
        return ea_no_memory(err, "the rows");
    memcpy(live->class_rows, class_rows, class_count * sizeof *class_rows);
    fill_first(live, count);
    return EA_OK;
}

void ea_live_clear(ea_live *live)
{
    free(live->bits);
    free(live->before);
    free(live->class_rows);
    free(live->class_first);
}

void ea_live_recount(ea_live *live)
{
    live->before[0] = 0;
    for (size_t b = 0; b < live->block_count; b++)
        live->before[b + 1] = live->before[b] + ea_block_rows(live->bits + b * EA_BLOCK_WORDS);
    live->count = 0;
    for (uint32_t c = 0; c < live->class_count; c++) {
        live->class_first[c] = live->count;
        live->count += live->class_rows[c];
    }
}

void ea_live_compact(ea_live *live)
{
    fill_first(live, live->count);
}

uint32_t ea_live_find(const ea_live *live, uint32_t class_id, uint32_t k)
{
    uint32_t b = 0;
    k += live->class_first[class_id];
    for (uint32_t left = live->block_count; left > 1; left -= left / 2)
        b += live->before[b + left / 2] <= k ? left / 2 : 0;
    k -= live->before[b];
    uint32_t word = b * EA_BLOCK_WORDS;
    for (uint32_t count; (count = (uint32_t)ea_popcount(live->bits[word])) <= k; word++)
        k -= count;
    uint32_t bits = live->bits[word];
    for (; k; k--)
        bits &= bits - 1;
    return 32 * word + (uint32_t)ea_lowest_bit(bits);
}
