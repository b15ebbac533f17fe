/* Counts and covers with rules that come from the host, rather than from a population. */
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"
#include "rules/rows.h"
#include "rules/rule_set.h"

enum { MATCH_WORDS = 1 << 18 }; /* covering matches about as many rules at once as fill these */

typedef struct {
    ea_count_job job;
    bool checks;
} upload;

static ea_status upload_rules(ea_rows *rows, const ea_plain_rule *rules, size_t count, upload *up,
                              ea_error *err)
{
    size_t longest = 0;
    for (size_t r = 0; r < count; r++)
        longest = ea_max(longest, rules[r].clause_count);
    ea_rule_set *set = &up->job.rules;
    *set = ea_rule_set_shape(&rows->index, (uint32_t)longest);
    size_t bytes = ea_rule_set_place(set, count, NULL);
    void *memory = ea_alloc_zeroed(bytes, 1);
    if (!memory)
        return ea_no_memory(err, "rules");
    ea_rule_set_place(set, count, memory);
    bool needs_values = false;
    for (size_t r = 0; r < count; r++) {
        needs_values |= ea_rule_encode(&rows->index, &rules[r], ea_rule_at(set, r));
        up->checks |= set->first.head[r].checks > 0;
    }
    ea_status status = ea_buffer_upload(rows->dev, &rows->d_rules, memory, bytes, "rules", err);
    free(memory);
    EA_TRY(status);
    ea_rule_set_place(set, count, rows->d_rules.at);
    up->job.runs = 1;
    up->job.slots = (uint32_t)count;
    return needs_values ? ea_index_need_values(&rows->index, err) : EA_OK;
}

static ea_status count(ea_rows *rows, upload *up, size_t result_bytes, ea_error *err)
{
    EA_TRY(ea_device_clear(rows->dev, rows->d_results.at, result_bytes, err));
    up->job.sums = rows->d_results.at;
    return ea_rows_count(rows, &up->job, up->checks, err);
}

static ea_status read_counts(ea_rows *rows, const ea_rule_list *list, const ea_window *window,
                             ea_counts *counts, ea_error *err)
{
    double unit = rows->weights.rows_a_unit;
    size_t sum_bytes = list->count * sizeof(uint64_t);
    size_t class_bytes = window->class_count * sizeof(uint32_t);
    uint64_t *sums = ea_alloc(sum_bytes + class_bytes, 1);
    if (!sums)
        return ea_no_memory(err, "counts");
    uint32_t *positives = (uint32_t *)(sums + list->count);
    ea_status status = ea_device_read(rows->dev, sums, rows->d_results.at, sum_bytes, err);
    if (status == EA_OK)
        status = ea_device_read(rows->dev, positives, window->positives, class_bytes, err);
    for (size_t r = 0; status == EA_OK && r < list->count; r++)
        counts[r] = (ea_counts){unit * (uint32_t)sums[r], unit * (uint32_t)(sums[r] >> 32),
                                unit * positives[list->rules[r].class_id]};
    free(sums);
    return status;
}

ea_status ea_rows_evaluate(ea_rows *rows, const ea_rule_list *list, size_t stratum, size_t repeats,
                           ea_counts *counts, ea_error *err)
{
    upload up = {0};
    size_t bytes = list->count * sizeof(uint64_t);
    if (!list->count)
        return EA_OK;
    if (rows->list_count > 1)
        return ea_fail(err, EA_INVALID, "evaluate: the rows are set for several lists");
    ea_strata_plan one_run = {.subsets_a_split = 1, .seed = rows->options.index.seed};
    EA_TRY(ea_rows_window(rows, &rows->strata, one_run, stratum, &up.job.window, err));
    EA_TRY(upload_rules(rows, list->rules, list->count, &up, err));
    EA_TRY(ea_buffer_reserve(rows->dev, &rows->d_results, bytes, "counts", err));
    for (size_t i = 0; i < repeats; i++)
        EA_TRY(count(rows, &up, bytes, err));
    return read_counts(rows, list, &up.job.window, counts, err);
}

/* Makes a window with a piece for each block, so that matches come out by position. */
static ea_status find_whole(ea_rows *rows, ea_error *err)
{
    if (rows->whole.pieces)
        return EA_OK;
    size_t blocks = rows->index.device.block_count, count = ea_round_up(blocks, EA_PIECE_GROUP);
    size_t bytes = 0, masks_at = ea_place(&bytes, count, EA_BLOCK_ROWS / 8);
    size_t pieces_at = ea_place(&bytes, count, sizeof(ea_piece));
    char *memory = ea_alloc(bytes, 1);
    if (!memory)
        return ea_no_memory(err, "matches");
    for (uint32_t word = 0; word < count * EA_BLOCK_WORDS; word++)
        ((uint32_t *)(memory + masks_at))[word] =
            ea_word_mask(rows->index.device.position_count, word);
    for (uint32_t p = 0; p < count; p++)
        ((ea_piece *)(memory + pieces_at))[p] =
            p < blocks ? (ea_piece){p, 0} : (ea_piece){0, EA_NO_CLASS};
    ea_status status = ea_buffer_upload(rows->dev, &rows->d_whole, memory, bytes, "matches", err);
    free(memory);
    EA_TRY(status);
    rows->whole = (ea_window){.pieces = ea_buffer_at(rows->d_whole, pieces_at),
                              .masks = ea_buffer_at(rows->d_whole, masks_at),
                              .piece_count = (uint32_t)count,
                              .subsets = 1,
                              .stamp = 1};
    return EA_OK;
}

static ea_status match(ea_rows *rows, const ea_plain_rule *rules, size_t rule_count,
                       uint32_t *matches, ea_error *err)
{
    EA_TRY(ea_rows_check(rows, err));
    EA_TRY(find_whole(rows, err));
    if (!rule_count)
        return EA_OK;
    upload up = {.job.window = rows->whole};
    EA_TRY(upload_rules(rows, rules, rule_count, &up, err));
    up.job.runs = up.job.slots;
    up.job.slots = 1;
    size_t bytes = 0, match_bytes = rule_count * rows->whole.piece_count * EA_BLOCK_ROWS / 8;
    ea_place(&bytes, rule_count, sizeof *up.job.sums);
    size_t offset = ea_place(&bytes, match_bytes, 1);
    EA_TRY(ea_buffer_reserve(rows->dev, &rows->d_results, bytes, "matches", err));
    up.job.matches = ea_buffer_at(rows->d_results, offset);
    EA_TRY(count(rows, &up, bytes, err));
    EA_TRY(ea_device_read(rows->dev, matches, up.job.matches, match_bytes, err));
    if (!rows->table->share)
        return EA_OK;
    return ea_index_unite_matches(&rows->index, matches, rule_count, rows->whole.piece_count,
                                  ea_rows_match_words(rows) / EA_BLOCK_WORDS, err);
}

ea_status ea_rows_match(ea_rows *rows, const ea_rule_list *rules, uint32_t *matches, ea_error *err)
{
    return match(rows, rules->rules, rules->count, matches, err);
}

static ea_status use_matches(ea_rows *rows, ea_list *list, uint32_t class_id, uint32_t *matches,
                             ea_covering covering, double *by_class, ea_error *err)
{
    size_t words = ea_word_count(rows->index.host.position_count);
    int threads = ea_rows_word_threads(rows);
#pragma omp parallel for copyin(ea_current) num_threads(threads) if (threads > 1)
    for (size_t word = 0; word < words; word++)
        matches[word] &= list->remaining.bits[word];
    if (by_class)
        ea_rows_weigh(rows, matches, by_class);
    if (covering == EA_REMOVE)
        ea_rows_remove(rows, list, matches);
    return covering == EA_ADD_TAIL ? ea_rows_add_tail(rows, list, class_id, matches, err) : EA_OK;
}

ea_status ea_rows_cover(ea_rows *rows, const ea_rule_list *rules, const uint32_t *owners,
                        ea_covering covering, double *by_class, ea_error *err)
{
    EA_TRY(ea_rows_check(rows, err));
    size_t words = ea_rows_match_words(rows);
    size_t group = ea_min(rules->count, ea_ceil_div(MATCH_WORDS, words));
    ea_status status = ea_staging_reserve(rows->dev, &rows->matches,
                                          group * words * sizeof(uint32_t), "matches", err);
    uint32_t *matches = rows->matches.at;
    for (size_t r = 0; r < rules->count && status == EA_OK; r++) {
        if (r % group == 0)
            status = match(rows, rules->rules + r, ea_min(group, rules->count - r), matches, err);
        if (status != EA_OK && r == 0) /* nothing has changed yet */
            break;
        if (status == EA_OK)
            status = use_matches(rows, &rows->lists[owners[r]], rules->rules[r].class_id,
                                 matches + r % group * words, covering,
                                 by_class ? by_class + r * rows->class_count : NULL, err);
        rows->broken = status != EA_OK;
    }
    return status == EA_OK && covering == EA_REMOVE && rules->count ? ea_rows_compact(rows, err)
                                                                    : status;
}
