#include "rules/rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "rules/shuffle.h"

static ea_status set_up(ea_rows *rows, ea_error *err)
{
    const char *const all = NULL;
    if (rows->options.counting == EA_AS_PUBLISHED && !rows->dev->cuda)
        return ea_fail(err, EA_INVALID, "counting: \"published\" needs a CUDA device");
    if (rows->options.counting == EA_BY_ROW && rows->dev->cuda)
        return ea_fail(err, EA_INVALID, "counting: \"scalar\" runs on the CPU only");
    rows->class_count = (uint32_t)ea_table_target(rows->table)->values.count;
    rows->order = ea_alloc(rows->table->rows, sizeof *rows->order);
    rows->class_totals = calloc(rows->class_count, sizeof *rows->class_totals);
    rows->class_starts = calloc(rows->class_count + 1, sizeof *rows->class_starts);
    if (!rows->order || !rows->class_totals || !rows->class_starts)
        return ea_no_memory(err, "the rows");
    /* A rank cannot repeat an exchange alone, so a full card must not make it try again. */
    rows->dev->was_full |= rows->table->share && rows->dev->cuda;
    EA_TRY(ea_shuffle_rows(rows->table, rows->options.index.seed, rows->dev->threads, rows->order,
                           rows->class_totals, err));
    rows->index = (ea_row_index){.dev = rows->dev,
                                 .table = rows->table,
                                 .order = rows->order,
                                 .class_totals = rows->class_totals,
                                 .options = rows->options.index};
    EA_TRY(ea_index_init(&rows->index, err));
    EA_TRY(ea_weights_init(&rows->weights, &rows->index, rows->options.class_weights, err));
    return ea_rows_reset(rows, &all, 1, err);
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
    EA_TRY_OR(set_up(rows, err), ea_rows_free(rows));
    *out = rows;
    return EA_OK;
}

void ea_rows_free(ea_rows *rows)
{
    if (!rows || --rows->references)
        return;
    ea_index_clear(&rows->index);
    ea_weights_clear(&rows->weights);
    ea_rows_clear_lists(rows);
    ea_strata_clear(&rows->all.strata, rows->dev);
    ea_strata_clear(&rows->strata.strata, rows->dev);
    ea_strata_clear(&rows->all_unweighted.strata, rows->dev);
    ea_buffer_free(rows->dev, &rows->d_gradients);
    ea_buffer_free(rows->dev, &rows->d_whole);
    ea_buffer_free(rows->dev, &rows->d_rules);
    ea_buffer_free(rows->dev, &rows->d_results);
    ea_buffer_free(rows->dev, &rows->d_scratch);
    ea_staging_free(rows->dev, &rows->matches);
    free(rows->order);
    free(rows->class_totals);
    free(rows->class_starts);
    ea_table_free(rows->table);
    ea_device_free(rows->dev);
    free(rows);
}

static uint32_t strata_of(const ea_rows *rows, const ea_list *list)
{
    size_t count = ea_list_rows(list)->count;
    size_t wanted = ea_ceil_div(rows->options.strata * count, rows->index.host.row_count);
    return (uint32_t)ea_max(ea_min(wanted, count), 1);
}

uint32_t ea_rows_strata(const ea_rows *rows)
{
    uint32_t most = 1;
    for (uint32_t l = 0; l < rows->list_count && rows->options.strata > 1; l++)
        most = (uint32_t)ea_max(most, strata_of(rows, &rows->lists[l]));
    return most;
}

static ea_status deal_anew(ea_rows *rows, ea_strata_cache *cache, ea_strata_plan plan, bool whole,
                           ea_error *err)
{
    for (uint32_t l = 0; l < rows->list_count; l++)
        rows->splits[l] =
            (ea_split){ea_list_rows(&rows->lists[l]), whole ? 1 : strata_of(rows, &rows->lists[l])};
    plan.splits = rows->splits;
    plan.split_count = rows->list_count;
    plan.subsets_a_split = whole ? 1 : plan.subsets_a_split;
    ea_weights ones = {
        .plain = true, .rows_a_unit = 1.0 / rows->options.index.copies, .plane_count = 1};
    plan.weights = plan.unweighted ? &ones : &rows->weights;
    plan.shared = rows->table->share;
    plan.streamed = rows->index.streamed;
    EA_TRY(ea_strata_deal(&cache->strata, rows->dev, &plan, rows->last_stamp + 1, err));
    rows->last_stamp += cache->strata.count;
    cache->version = rows->version;
    return EA_OK;
}

ea_status ea_rows_window(ea_rows *rows, ea_strata_cache *cache, ea_strata_plan runs, size_t stratum,
                         ea_window *window, ea_error *err)
{
    EA_TRY(ea_rows_check(rows, err));
    bool whole = stratum == EA_ALL_ROWS || ea_rows_strata(rows) == 1;
    if (whole)
        cache = runs.unweighted ? &rows->all_unweighted : &rows->all;
    if (cache->version != rows->version)
        EA_TRY(deal_anew(rows, cache, runs, whole, err));
    *window = ea_strata_window(&cache->strata, stratum);
    if (whole)
        window->runs_a_subset = runs.subsets_a_split;
    if (window->strata)
        window->stamp = ++rows->last_stamp;
    return EA_OK;
}

static ea_status count_own(ea_rows *rows, ea_count_job *job, bool checks, ea_error *err)
{
    ea_counting counting = rows->options.counting;
    if (job->matches || (job->gradients && counting == EA_AS_PUBLISHED))
        counting = EA_BY_INDEX;
    if (counting != EA_BY_INDEX)
        EA_TRY(ea_index_need_values(&rows->index, err));
    if (counting != EA_BY_INDEX || checks)
        EA_TRY(ea_index_need_codes(&rows->index, err));
    job->index = rows->index.device;
    if (counting == EA_AS_PUBLISHED)
        return ea_count_published(rows->dev, job, &rows->d_scratch, err);
    if (counting == EA_BY_ROW)
        return ea_count_by_row(job, err);
    checks |= rows->index.has_lookups || job->index.digit_attributes;
    if (rows->index.streamed)
        return ea_stream_count(&rows->index, job, checks, err);
    return rows->dev->cuda ? ea_count_cuda(&rows->index, job, checks, err)
                           : ea_count_cpu(rows->dev, job, err);
}

ea_status ea_rows_count(ea_rows *rows, ea_count_job *job, bool checks, ea_error *err)
{
    EA_TRY(count_own(rows, job, checks, err));
    if (!rows->table->share || job->matches)
        return EA_OK;
    size_t words =
        job->gradients ? ea_gain_sums_at(job->slots, job->runs, 0) : (size_t)job->runs * job->slots;
    return ea_index_sum_counts(&rows->index, job->sums, words, err);
}
