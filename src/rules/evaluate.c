/* Counting rules that come from the host. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rules/rows.h"
#include "rules/rule_set.h"

typedef struct {
    ea_count_job job;
    bool checks;
} upload;

static ea_status upload_rules(ea_rows *rows, const ea_rule_list *list, upload *up, ea_error *err)
{
    size_t longest = 0;
    for (size_t r = 0; r < list->count; r++)
        longest = ea_max(longest, list->rules[r].clause_count);
    ea_rule_set *set = &up->job.rules;
    *set = ea_rule_set_shape(&rows->index, (uint32_t)longest);
    size_t bytes = ea_rule_set_place(set, list->count, NULL);
    void *memory = ea_alloc_zeroed(bytes, 1);
    if (!memory)
        return ea_no_memory(err, "rules");
    ea_rule_set_place(set, list->count, memory);
    bool needs_values = false;
    for (size_t r = 0; r < list->count; r++) {
        needs_values |= ea_rule_encode(&rows->index, &list->rules[r], ea_rule_at(set, r));
        up->checks |= set->first.head[r].checks > 0;
    }
    ea_status status = ea_buffer_upload(rows->dev, &rows->d_rules, memory, bytes, "rules", err);
    free(memory);
    EA_TRY(status);
    ea_rule_set_place(set, list->count, rows->d_rules.at);
    up->job.runs = 1;
    up->job.slots = (uint32_t)list->count;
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
        counts[r] = (ea_counts){(uint32_t)sums[r], (uint32_t)(sums[r] >> 32),
                                positives[list->rules[r].class_id]};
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
    EA_TRY(
        ea_rows_window(rows, &rows->strata, 1, rows->options.seed, stratum, &up.job.window, err));
    EA_TRY(upload_rules(rows, list, &up, err));
    EA_TRY(ea_buffer_reserve(rows->dev, &rows->d_results, bytes, "counts", err));
    for (size_t i = 0; i < repeats; i++)
        EA_TRY(count(rows, &up, bytes, err));
    return read_counts(rows, list, &up.job.window, counts, err);
}

static ea_status use_matches(ea_rows *rows, const uint32_t *matches, bool remove,
                             uint32_t *by_class, ea_error *err)
{
    const ea_window *all = &rows->all.strata.host;
    memset(by_class, 0, all->class_count * sizeof *by_class);
    for (size_t p = 0; p < all->piece_count && all->pieces[p].class_id != EA_NO_CLASS; p++)
        by_class[all->pieces[p].class_id] += ea_block_rows(matches + p * EA_BLOCK_WORDS);
    return remove ? ea_rows_remove(rows, matches, err) : EA_OK;
}

ea_status ea_rows_cover(ea_rows *rows, const ea_rule_list *list, bool remove, uint32_t *by_class,
                        ea_error *err)
{
    upload up = {0};
    EA_TRY(ea_rows_window(rows, NULL, 1, 0, EA_ALL_ROWS, &up.job.window, err));
    EA_TRY(upload_rules(rows, list, &up, err));
    size_t bytes = 0, match_bytes = (size_t)up.job.window.piece_count * EA_BLOCK_ROWS / 8;
    ea_place(&bytes, 1, sizeof *up.job.sums);
    size_t offset = ea_place(&bytes, match_bytes, 1);
    EA_TRY(ea_buffer_reserve(rows->dev, &rows->d_results, bytes, "matches", err));
    up.job.matches = ea_buffer_at(rows->d_results, offset);
    EA_TRY(count(rows, &up, bytes, err));
    uint32_t *matches = ea_alloc(match_bytes, 1);
    if (!matches)
        return ea_no_memory(err, "matches");
    ea_status status = ea_device_read(rows->dev, matches, up.job.matches, match_bytes, err);
    if (status == EA_OK)
        status = use_matches(rows, matches, remove, by_class, err);
    free(matches);
    return status;
}
