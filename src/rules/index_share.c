/* Indexes a table that the ranks share. Its blocks are dealt to them in turn, so that each has a
 * like part of every stratum. It is never compacted, as that would move rows between ranks. */
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "data/share.h"
#include "rules/index.h"

/* Copies this rank's blocks of a list of all positions, or with no `own` only counts them. */
static size_t keep_own(const ea_row_index *index, const uint16_t *all, uint16_t *own)
{
    size_t kept = 0, rows = index->host.row_count;
    for (size_t first = (size_t)ea_cluster.rank * EA_BLOCK_ROWS; first < rows;
         first += (size_t)ea_cluster.size * EA_BLOCK_ROWS) {
        size_t count = ea_min(EA_BLOCK_ROWS, rows - first);
        if (own)
            memcpy(own + kept, all + first, count * sizeof *own);
        kept += count;
    }
    return kept;
}

/* Gives every rank a column's levels, and its own blocks of the codes, which the owner has. */
static ea_status distribute_column(ea_row_index *index, uint32_t a, int owner, ea_levels *levels,
                                   uint16_t *codes, ea_error *err)
{
    bool own = owner == ea_cluster.rank;
    void *parts[] = {levels, levels->spans, codes};
    size_t sizes[] = {sizeof *levels, levels->spans ? levels->count * sizeof(ea_span) : 0,
                      index->host.row_count * sizeof *codes};
    void *got[3] = {0};
    ea_status status = EA_OK;
    for (size_t i = 0; i < 3 && status == EA_OK; i++)
        status = ea_cluster_broadcast(own ? &parts[i] : &got[i], &sizes[i], owner, err);
    if (status == EA_OK && !own) {
        *levels = *(ea_levels *)got[0];
        levels->spans = sizes[1] ? got[1] : NULL;
        got[1] = sizes[1] ? NULL : got[1];
    }
    if (status == EA_OK)
        keep_own(index, own ? codes : got[2], index->own_codes + (size_t)a * index->own_rows);
    for (size_t i = 0; i < 3; i++)
        free(got[i]);
    return status;
}

/* Levels must not depend on the ranks, so a column is coded whole. Each rank takes one of those
 * from `first` on. */
static ea_status code_some(ea_row_index *index, uint32_t first, ea_levels *levels, uint16_t *codes,
                           ea_error *err)
{
    const ea_table *table = index->table;
    uint32_t end = (uint32_t)ea_min(first + ea_cluster.size, table->attributes),
             own = first + ea_cluster.rank;
    ea_column column = table->columns[ea_min(own, end - 1)]; /* an outline's has no cells */
    ea_status status = ea_poll_interrupt(err);
    for (uint32_t a = first; a < end && status == EA_OK; a++)
        status = ea_table_collect_column(table->share, a, (int)(a - first), &column.cells, err);
    if (status == EA_OK && own < end &&
        !(ea_levels_find(&column, index->options.max_levels, &levels[own]) &&
          ea_index_code_column(index, own, &column.cells, &levels[own], index->dev->threads,
                               codes)))
        status = ea_no_memory_final(err, "the index");
    ea_cells_clear(&column.cells);
    for (uint32_t a = first; a < end && status == EA_OK; a++)
        status = distribute_column(index, a, (int)(a - first), &levels[a], codes, err);
    return status;
}

ea_status ea_index_code_share(ea_row_index *index, ea_levels *levels, ea_error *err)
{
    index->own_rows = (uint32_t)keep_own(index, NULL, NULL);
    index->own_codes = ea_alloc(index->own_rows * index->table->attributes, sizeof(uint16_t));
    uint16_t *codes = ea_alloc(index->host.row_count, sizeof *codes);
    ea_status status = index->own_codes && codes ? EA_OK : ea_no_memory_final(err, "the index");
    for (uint32_t a = 0; a < index->table->attributes && status == EA_OK; a += ea_cluster.size)
        status = code_some(index, a, levels, codes, err);
    free(codes);
    return status;
}

static ea_status gather_values(const ea_row_index *index, double *values, ea_error *err)
{
    size_t attributes = index->table->attributes;
    for (size_t a = 0; a < attributes; a++) {
        ea_cells cells = {0};
        EA_TRY_OR(ea_table_gather_column(index->table->share, a, &cells, err),
                  ea_cells_clear(&cells));
        for (size_t own = 0; own < index->own_rows; own++) {
            size_t block = own / EA_BLOCK_ROWS * ea_cluster.size + ea_cluster.rank;
            values[own * attributes + a] =
                ea_index_value(index, a, &cells, block * EA_BLOCK_ROWS + own % EA_BLOCK_ROWS,
                               index->own_codes[a * index->own_rows + own]);
        }
        ea_cells_clear(&cells);
    }
    return EA_OK;
}

ea_status ea_index_share_values(ea_row_index *index, ea_error *err)
{
    size_t count = index->own_rows * index->table->attributes;
    double *values = ea_alloc(count, sizeof *values);
    ea_status status =
        values ? gather_values(index, values, err) : ea_no_memory_final(err, "the index");
    if (status == EA_OK)
        status = ea_buffer_upload(index->dev, &index->d_values, values, count * sizeof *values,
                                  "the data set's exact values", err);
    free(values);
    index->device.values = status == EA_OK ? index->d_values.at : NULL;
    return status == EA_NOMEM ? ea_no_memory_final(err, "the index") : status;
}

void ea_index_own_row(const ea_row_index *index, size_t position, uint16_t *codes, size_t step)
{
    size_t block = position / EA_BLOCK_ROWS;
    size_t own = block / ea_cluster.size * EA_BLOCK_ROWS + position % EA_BLOCK_ROWS;
    if ((int)(block % ea_cluster.size) != ea_cluster.rank)
        return;
    for (size_t a = 0; a < index->host.attribute_count; a++)
        codes[a * step] = index->own_codes[a * index->own_rows + own];
}

ea_status ea_index_sum_counts(const ea_row_index *index, uint64_t *d_sums, size_t count,
                              ea_error *err)
{
    if (!index->dev->cuda)
        return ea_cluster_sum(d_sums, count, err);
    uint64_t *sums = ea_alloc(count, sizeof *sums);
    ea_status status = sums ? ea_device_read(index->dev, sums, d_sums, count * sizeof *sums, err)
                            : ea_no_memory_final(err, "the index");
    if (status == EA_OK)
        status = ea_cluster_sum(sums, count, err);
    if (status == EA_OK)
        status = ea_device_write(index->dev, d_sums, sums, count * sizeof *sums, err);
    free(sums);
    return status;
}

ea_status ea_index_unite_matches(const ea_row_index *index, uint32_t *matches, size_t rules,
                                 size_t own_blocks, size_t blocks, ea_error *err)
{
    size_t block_bytes = EA_BLOCK_ROWS / 8, used = ea_ceil_div(index->own_rows, EA_BLOCK_ROWS);
    char *own = ea_alloc(rules * own_blocks, block_bytes);
    if (!own)
        return ea_no_memory_final(err, "the index");
    memcpy(own, matches, rules * own_blocks * block_bytes);
    memset(matches, 0, rules * blocks * block_bytes);
    for (size_t r = 0; r < rules; r++)
        for (size_t b = 0; b < used; b++)
            memcpy(matches + (r * blocks + b * ea_cluster.size + ea_cluster.rank) * EA_BLOCK_WORDS,
                   own + (r * own_blocks + b) * block_bytes, block_bytes);
    free(own);
    return ea_cluster_sum((uint64_t *)matches, rules * blocks * block_bytes / sizeof(uint64_t),
                          err);
}
