#include "rules/rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "random.h"

enum {
    COMPACT_SHARE = 8,          /* compact when one in this many stored rows has been removed */
    MIN_CARD_COMPACTION = 65536 /* a card counts fewer rows than this no sooner */
};

/* Numbers the rows: class by class, in random order within each. */
static ea_status shuffle_rows(ea_rows *rows, ea_error *err)
{
    const ea_column *target = ea_table_target(rows->table);
    uint32_t count = (uint32_t)rows->table->rows, classes = (uint32_t)target->values.count;
    for (uint32_t row = 0; row < count; row++)
        rows->class_totals[(uint32_t)target->cells[row]]++;
    EA_TRY(ea_live_init(&rows->live, rows->class_totals, classes, err));
    uint32_t *placed = calloc(classes, sizeof *placed);
    if (!placed)
        return ea_no_memory(err, "the rows");
    ea_rng rng;
    for (uint32_t row = 0; row < count; row++) {
        if (row % 4 == 0)
            rng = ea_rng_open(rows->options.seed, 0, 0, row, EA_FOR_SHUFFLE);
        uint32_t c = (uint32_t)target->cells[row], *order = rows->order + rows->live.class_first[c];
        uint32_t last = placed[c]++, at = ea_below(ea_rng_word(&rng), last + 1);
        order[last] = at < last ? order[at] : row;
        order[at] = row;
    }
    free(placed);
    return EA_OK;
}

static ea_status set_up(ea_rows *rows, ea_error *err)
{
    if (rows->options.counting == EA_AS_PUBLISHED && !rows->dev->cuda)
        return ea_fail(err, EA_INVALID, "counting: \"published\" needs a CUDA device");
    if (rows->options.counting == EA_BY_ROW && rows->dev->cuda)
        return ea_fail(err, EA_INVALID, "counting: \"scalar\" runs on the CPU only");
    rows->order = ea_alloc(rows->table->rows, sizeof *rows->order);
    rows->class_totals = calloc(ea_table_target(rows->table)->values.count, sizeof(uint32_t));
    if (!rows->order || !rows->class_totals)
        return ea_no_memory(err, "the rows");
    EA_TRY(shuffle_rows(rows, err));
    rows->index = (ea_row_index){.dev = rows->dev, .table = rows->table, .order = rows->order};
    return ea_index_init(&rows->index, &rows->options.index, err);
}

ea_status ea_rows_new(ea_device *dev, ea_table *table, const ea_rows_options *options,
                      ea_rows **out, ea_error *err)
{
    ea_rows *rows = calloc(1, sizeof *rows);
    if (!rows)
        return ea_no_memory(err, "the rows");
    *rows = (ea_rows){.references = 1,
                      .dev = ea_device_retain(dev),
                      .table = ea_table_retain(table),
                      .options = *options,
                      .version = 1};
    ea_status status = set_up(rows, err);
    if (status == EA_OK)
        *out = rows;
    else
        ea_rows_free(rows);
    return status;
}

ea_rows *ea_rows_retain(ea_rows *rows)
{
    rows->references++;
    return rows;
}

void ea_rows_free(ea_rows *rows)
{
    if (!rows || --rows->references)
        return;
    ea_index_clear(&rows->index);
    ea_live_clear(&rows->live);
    ea_strata_clear(&rows->all.strata, rows->dev);
    ea_strata_clear(&rows->strata.strata, rows->dev);
    ea_buffer_free(rows->dev, &rows->d_rules);
    ea_buffer_free(rows->dev, &rows->d_results);
    ea_buffer_free(rows->dev, &rows->d_scratch);
    free(rows->order);
    free(rows->class_totals);
    ea_table_free(rows->table);
    ea_device_free(rows->dev);
    free(rows);
}

uint32_t ea_rows_strata(const ea_rows *rows)
{
    size_t wanted = ea_ceil_div((size_t)rows->options.strata * rows->live.count, rows->table->rows);
    return (uint32_t)ea_max(ea_min(wanted, rows->live.count), 1);
}

ea_status ea_rows_window(ea_rows *rows, ea_deal *deal, uint32_t runs, uint64_t seed, size_t stratum,
                         ea_window *window, ea_error *err)
{
    uint32_t count = stratum == EA_ALL_ROWS ? 1 : ea_rows_strata(rows);
    if (rows->broken)
        return ea_fail(err, EA_DEVICE, "the rows were lost when the device failed");
    if (count == 1) {
        deal = &rows->all;
        runs = 1;
    }
    if (deal->version != rows->version) {
        EA_TRY(ea_strata_deal(&deal->strata, rows->dev, &rows->live, count, runs, seed,
                              rows->last_stamp + 1, err));
        rows->last_stamp += count;
        deal->version = rows->version;
    }
    *window = ea_strata_window(&deal->strata, stratum);
    return EA_OK;
}

ea_status ea_rows_count(ea_rows *rows, ea_count_job *job, bool checks, ea_error *err)
{
    ea_counting counting = job->matches ? EA_BY_INDEX : rows->options.counting;
    if (counting != EA_BY_INDEX)
        EA_TRY(ea_index_need_values(&rows->index, err));
    job->index = rows->index.device;
    if (counting == EA_AS_PUBLISHED)
        return ea_count_published(rows->dev, job, &rows->d_scratch, err);
    if (counting == EA_BY_ROW)
        return ea_count_by_row(job, err);
    if (rows->dev->cuda)
        return ea_count_cuda(rows->dev->cuda, job, checks || rows->index.has_lookups, err);
    return ea_count_cpu(rows->dev, job, err);
}

static bool worth_compacting(const ea_rows *rows)
{
    uint32_t stored = rows->index.host.position_count, gone = stored - rows->live.count;
    return gone >= stored / COMPACT_SHARE && gone >= EA_BLOCK_ROWS / 2 &&
           (!rows->dev->cuda || stored >= MIN_CARD_COMPACTION);
}

ea_status ea_rows_remove(ea_rows *rows, const uint32_t *matches, ea_error *err)
{
    const ea_window *all = &rows->all.strata.host;
    for (size_t p = 0; p < all->piece_count && all->pieces[p].class_id != EA_NO_CLASS; p++) {
        const uint32_t *words = matches + p * EA_BLOCK_WORDS;
        rows->live.class_rows[all->pieces[p].class_id] -= ea_block_rows(words);
        for (size_t i = 0; i < EA_BLOCK_WORDS; i++)
            rows->live.bits[(size_t)all->pieces[p].block * EA_BLOCK_WORDS + i] &= ~words[i];
    }
    ea_live_recount(&rows->live);
    rows->version++;
    if (!worth_compacting(rows))
        return EA_OK;
    rows->broken = ea_index_compact(&rows->index, rows->live.bits, err) != EA_OK;
    ea_live_compact(&rows->live);
    return rows->broken ? EA_DEVICE : EA_OK;
}
