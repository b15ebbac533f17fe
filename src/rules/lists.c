/* Keeps track of the rows that remain for each list. */
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "rules/rows.h"

enum {
    COMPACT_SHARE = 8,          /* compact when one in this many stored rows has been removed */
    MIN_CARD_COMPACTION = 65536 /* a card counts fewer rows than this no sooner */
};

static void recount(const ea_rows *rows, ea_row_set *set)
{
    ea_row_set_recount(set, rows->class_starts, ea_rows_word_threads(rows));
}

void ea_rows_clear_lists(ea_rows *rows)
{
    for (uint32_t l = 0; l < rows->list_count; l++) {
        ea_row_set_clear(&rows->lists[l].remaining);
        ea_row_set_clear(&rows->lists[l].focus);
        ea_tails_clear(&rows->lists[l].tails);
    }
    free(rows->lists);
    free(rows->splits);
    rows->lists = NULL;
    rows->splits = NULL;
    rows->list_count = 0;
}

/* Fills the words of a set from `first` up to `end`. */
static void take_part(const ea_rows *rows, const char *part, size_t first, size_t end,
                      uint32_t *bits)
{
    const ea_weights *weights = &rows->weights;
    uint32_t copies = rows->options.index.copies;
    for (uint32_t c = 0; c < rows->class_count; c++) {
        uint32_t from = (uint32_t)ea_max(rows->class_starts[c], 32 * first);
        uint32_t to = (uint32_t)ea_min(rows->class_starts[c + 1], 32 * end);
        if (!weights->class_units[c] || from >= to)
            continue;
        if (!part && !weights->row_units) {
            for (uint32_t word = from / 32; word < ea_word_count(to); word++)
                bits[word] |= ea_range_mask(from, to, word);
            continue;
        }
        for (uint32_t position = from; position < to; position++) {
            uint32_t row = rows->order[copies > 1 ? position / copies : position];
            uint32_t taken =
                ea_has_row(part, row) && (!weights->row_units || weights->row_units[row]);
            bits[position / 32] |= taken << position % 32;
        }
    }
}

static void take_parts(ea_rows *rows, const char *const *parts)
{
    size_t tasks = ea_ceil_div(ea_word_count(rows->index.host.row_count), EA_TASK_WORDS);
    size_t count = rows->list_count * tasks;
#pragma omp parallel for copyin(ea_current) num_threads(rows->dev->threads) if (count > 1)
    for (size_t i = 0; i < count; i++)
        take_part(rows, parts[i / tasks], i % tasks * EA_TASK_WORDS,
                  (i % tasks + 1) * EA_TASK_WORDS, rows->lists[i / tasks].remaining.bits);
    for (uint32_t l = 0; l < rows->list_count; l++)
        recount(rows, &rows->lists[l].remaining);
}

static ea_status restore_index(ea_rows *rows, ea_error *err)
{
    if (rows->broken || rows->index.host.position_count != rows->index.host.row_count) {
        rows->broken = true;
        EA_TRY(ea_index_restore(&rows->index, err));
        ea_weights_place(&rows->weights, &rows->index);
        rows->whole.pieces = NULL;
    }
    rows->class_starts[0] = 0;
    for (uint32_t c = 0; c < rows->class_count; c++)
        rows->class_starts[c + 1] =
            rows->class_starts[c] + rows->class_totals[c] * rows->options.index.copies;
    return EA_OK;
}

ea_status ea_rows_reset(ea_rows *rows, const char *const *parts, uint32_t count, ea_error *err)
{
    EA_TRY(restore_index(rows, err));
    ea_rows_clear_lists(rows);
    rows->broken = true;
    rows->version++;
    rows->lists = calloc(count, sizeof *rows->lists);
    rows->splits = calloc(count, sizeof *rows->splits);
    if (!rows->lists || !rows->splits)
        return ea_no_memory(err, "the rows");
    rows->list_count = count;
    for (ea_list *list = rows->lists; list < rows->lists + count; list++) {
        list->focus_class = EA_NO_CLASS;
        EA_TRY(
            ea_row_set_init(&list->remaining, rows->index.host.row_count, rows->class_count, err));
    }
    take_parts(rows, parts);
    rows->broken = false;
    return EA_OK;
}

static uint32_t weigh_class(const ea_rows *rows, const uint32_t *bits, uint32_t c)
{
    const size_t step = 32 * (size_t)EA_TASK_WORDS;
    size_t first = rows->class_starts[c], end = rows->class_starts[c + 1];
    uint32_t units = 0;
    if (end - first <= step)
        return ea_weigh(&rows->weights, c, bits, (uint32_t)first, (uint32_t)end);
#pragma omp parallel for copyin(ea_current) num_threads(rows->dev->threads) reduction(+ : units)
    for (size_t from = first; from < end; from += step)
        units +=
            ea_weigh(&rows->weights, c, bits, (uint32_t)from, (uint32_t)ea_min(from + step, end));
    return units;
}

void ea_rows_weigh(const ea_rows *rows, const uint32_t *bits, double *by_class)
{
    for (uint32_t c = 0; c < rows->class_count; c++)
        by_class[c] = rows->weights.rows_a_unit * weigh_class(rows, bits, c);
}

void ea_rows_remove(ea_rows *rows, ea_list *list, const uint32_t *matches)
{
    size_t words = ea_word_count(rows->index.host.position_count);
    int threads = ea_rows_word_threads(rows);
#pragma omp parallel for copyin(ea_current) num_threads(threads) if (threads > 1)
    for (size_t word = 0; word < words; word++)
        list->remaining.bits[word] &= ~matches[word];
    recount(rows, &list->remaining);
    list->focus_class = EA_NO_CLASS;
    rows->version++;
}

/* Several lists seldom have the same rows to spare. */
static bool worth_compacting(const ea_rows *rows)
{
    uint32_t stored = rows->index.host.position_count, gone = stored - rows->lists->remaining.count;
    return rows->list_count == 1 && !rows->table->share && gone >= stored / COMPACT_SHARE &&
           gone >= EA_BLOCK_ROWS / 2 && (!rows->dev->cuda || stored >= MIN_CARD_COMPACTION);
}

ea_status ea_rows_compact(ea_rows *rows, ea_error *err)
{
    ea_row_set *remaining = &rows->lists->remaining;
    if (!worth_compacting(rows))
        return EA_OK;
    rows->broken = ea_index_compact(&rows->index, remaining, err) != EA_OK;
    for (uint32_t word = 0; word < remaining->block_count * EA_BLOCK_WORDS; word++)
        remaining->bits[word] = ea_word_mask(remaining->count, word);
    memcpy(rows->class_starts, remaining->class_first,
           rows->class_count * sizeof *rows->class_starts);
    rows->class_starts[rows->class_count] = remaining->count;
    recount(rows, remaining);
    ea_weights_place(&rows->weights, &rows->index);
    rows->whole.pieces = NULL;
    return rows->broken ? EA_DEVICE : EA_OK;
}

static uint32_t class_mask(const ea_rows *rows, uint32_t class_id, size_t word)
{
    return ea_range_mask(rows->class_starts[class_id], rows->class_starts[class_id + 1],
                         (uint32_t)word);
}

ea_status ea_rows_add_tail(ea_rows *rows, ea_list *list, uint32_t class_id, const uint32_t *matches,
                           ea_error *err)
{
    size_t words = ea_word_count(rows->index.host.row_count);
    if (rows->index.host.position_count != rows->index.host.row_count)
        return ea_fail(err, EA_INVALID, "rows have been removed since the reset");
    return ea_tails_push(&list->tails, words, matches, rows->class_starts[class_id],
                         rows->class_starts[class_id + 1], err);
}

/* Gathers a word of positions from bits that go by row number. */
static uint32_t by_position(const ea_index *index, const uint32_t *by_number, size_t word)
{
    uint32_t bits = 0;
    if (index->position_count == index->row_count)
        return by_number[word];
    for (size_t i = 0; i < 32 && 32 * word + i < index->position_count; i++)
        bits |= (uint32_t)ea_bit(by_number, index->numbers[32 * word + i]) << i;
    return bits;
}

/* The focus is the rows that the rule could change. It corrects those of its class that the tail
 * gets wrong, and spoils the others that the tail gets right. */
ea_status ea_rows_focus(ea_rows *rows, ea_list *list, uint32_t class_id, ea_error *err)
{
    const ea_index *index = &rows->index.host;
    if (list->tails.count < 2)
        return ea_fail(err, EA_INVALID, "focus: the list has no rule left to revisit");
    if (!list->focus.bits) {
        ea_row_set focus;
        EA_TRY_OR(ea_row_set_init(&focus, index->row_count, rows->class_count, err),
                  ea_row_set_clear(&focus));
        list->focus = focus;
    }
    ea_tails_pop(&list->tails, ea_word_count(index->row_count));
    const uint32_t *right = list->tails.right;
    size_t words = (size_t)list->remaining.block_count * EA_BLOCK_WORDS;
    int threads = ea_rows_word_threads(rows);
#pragma omp parallel for copyin(ea_current) num_threads(threads) if (threads > 1)
    for (size_t word = 0; word < words; word++) {
        uint32_t remaining = list->remaining.bits[word];
        list->focus.bits[word] =
            remaining
                ? remaining & (class_mask(rows, class_id, word) ^ by_position(index, right, word))
                : 0;
    }
    recount(rows, &list->focus);
    list->focus_class = class_id;
    rows->version++;
    return EA_OK;
}
