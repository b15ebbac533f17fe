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
static ea_status code_some(ea_row_index *index, uint32_t first, ea_levels *levels, double *cells,
                           uint16_t *plain, ea_error *err)
{
    const ea_table *table = index->table, *share = table->share;
    uint32_t end = (uint32_t)ea_min(first + ea_cluster.size, table->attributes),
             own = first + ea_cluster.rank;
    uint16_t *copies = index->options.copies > 1 ? plain + table->rows : plain;
    EA_TRY(ea_poll_interrupt(err));
    for (uint32_t a = first; a < end; a++)
        EA_TRY(
            ea_cluster_collect(share->columns[a].cells, share->rows, cells, (int)(a - first), err));
    if (own < end) {
        ea_column column = table->columns[own];
        column.cells = cells;
        if (!ea_levels_code(&column, table->rows, index->order, index->options.max_levels,
                            &levels[own], plain))
            return ea_no_memory_final(err, "the index");
        if (copies != plain)
            ea_jitter_column(index, own, levels[own].count, plain, copies);
    }
    for (uint32_t a = first; a < end; a++)
        EA_TRY(distribute_column(index, a, (int)(a - first), &levels[a], copies, err));
    return EA_OK;
}

ea_status ea_index_code_share(ea_row_index *index, ea_levels *levels, ea_error *err)
{
    size_t rows = index->table->rows,
           copied = index->options.copies > 1 ? index->host.row_count : 0;
    index->own_rows = (uint32_t)keep_own(index, NULL, NULL);
    index->own_codes = ea_alloc(index->own_rows * index->table->attributes, sizeof(uint16_t));
    double *cells = ea_alloc(rows, sizeof *cells);
    uint16_t *plain = ea_alloc(rows + copied, sizeof *plain);
    ea_status status =
        index->own_codes && cells && plain ? EA_OK : ea_no_memory_final(err, "the index");
    for (uint32_t a = 0; a < index->table->attributes && status == EA_OK; a += ea_cluster.size)
        status = code_some(index, a, levels, cells, plain, err);
    free(cells);
    free(plain);
    return status;
}

static ea_status gather_values(const ea_row_index *index, double *cells, double *values,
                               ea_error *err)
{
    size_t attributes = index->table->attributes;
    for (size_t a = 0; a < attributes; a++) {
        EA_TRY(ea_table_gather_column(index->table->share, a, cells, err));
        for (size_t own = 0; own < index->own_rows; own++) {
            size_t block = own / EA_BLOCK_ROWS * ea_cluster.size + ea_cluster.rank;
            values[own * attributes + a] =
                ea_index_value(index, a, cells, block * EA_BLOCK_ROWS + own % EA_BLOCK_ROWS,
                               index->own_codes[a * index->own_rows + own]);
        }
    }
    return EA_OK;
}

ea_status ea_index_share_values(ea_row_index *index, ea_error *err)
{
    size_t count = index->own_rows * index->table->attributes;
    double *cells = ea_alloc(index->table->rows, sizeof *cells),
           *values = ea_alloc(count, sizeof *values);
    ea_status status = cells && values ? gather_values(index, cells, values, err)
                                       : ea_no_memory_final(err, "the index");
    if (status == EA_OK)
        status = ea_buffer_upload(index->dev, &index->d_values, values, count * sizeof *values,
                                  "the data set's exact values", err);
    free(cells);
    free(values);
    index->device.values = status == EA_OK ? index->d_values.at : NULL;
    return status == EA_NOMEM ? ea_no_memory_final(err, "the index") : status;
}

ea_status ea_index_fetch_seeds(ea_row_index *index, ea_seed_row *seeds, size_t count,
                               ea_index *seed_index, ea_error *err)
{
    size_t attributes = index->host.attribute_count, bytes = 0;
    ea_place(&bytes, count * attributes, sizeof(uint16_t));
    size_t words = bytes / sizeof(uint64_t);
    size_t numbers_at = ea_place(&bytes, count, sizeof(uint32_t));
    char *memory = ea_alloc_zeroed(bytes, 1);
    if (!memory)
        return ea_no_memory_final(err, "the index");
    for (size_t i = 0; i < count; i++) {
        uint32_t position = seeds[i].position, block = position / EA_BLOCK_ROWS;
        ((uint32_t *)(memory + numbers_at))[i] = (uint32_t)i;
        if (position >= index->host.row_count)
            continue;
        size_t own = (size_t)block / ea_cluster.size * EA_BLOCK_ROWS + position % EA_BLOCK_ROWS;
        for (size_t a = 0; a < attributes && (int)(block % ea_cluster.size) == ea_cluster.rank; a++)
            ((uint16_t *)memory)[a * count + i] = index->own_codes[a * index->own_rows + own];
        seeds[i].position = (uint32_t)i;
    }
    ea_status status = ea_cluster_sum((uint64_t *)memory, words, err); /* the others add 0 */
    if (status == EA_OK)
        status = ea_buffer_upload(index->dev, &index->d_seeds, memory, bytes, "seed rows", err);
    free(memory);
    seed_index->codes = index->d_seeds.at;
    seed_index->numbers = ea_buffer_at(index->d_seeds, numbers_at);
    seed_index->row_count = (uint32_t)count;
    return status;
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
