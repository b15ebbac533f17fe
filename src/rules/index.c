#include "rules/index.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "device/cuda.h"

enum { VALUE_BATCH_BYTES = 32 << 20 };

/* A level's gene is where its middle lies in the attribute's range. No two may be equal. */
static void place_genes(const ea_span *spans, uint32_t count, uint32_t *genes)
{
    double least = spans[0].low / 2,
           range = spans[count - 1].high / 2 - least; /* cannot overflow */
    genes[0] = 0;
    for (uint32_t l = 1; l < count; l++) {
        double share = (spans[l].low / 4 + spans[l].high / 4 - least) / range;
        size_t gene = share > 0 && share < 1 ? (size_t)(share * EA_GENE_ONE) : 0;
        if (share >= 1 || l + 1 == count)
            gene = EA_GENE_ONE;
        genes[l] = (uint32_t)ea_min(ea_max(gene, genes[l - 1] + 1), EA_GENE_ONE - (count - 1 - l));
    }
}

static ea_status describe_attributes(ea_row_index *index, const ea_levels *levels, ea_error *err)
{
    size_t count = index->table->attributes, first = 0;
    for (size_t a = 0; a < count; a++)
        index->level_count += levels[a].spans ? levels[a].count : 0;
    ea_attribute *attributes = ea_alloc(count, sizeof *attributes);
    uint32_t *genes = ea_alloc(index->level_count, sizeof *genes);
    ea_span *spans = ea_alloc(index->level_count, sizeof *spans);
    index->host.attributes = attributes;
    index->host.level_genes = genes;
    index->host.level_spans = spans;
    if (!attributes || !genes || !spans || index->level_count > INT32_MAX)
        return ea_no_memory(err, "the index");
    for (size_t a = 0; a < count; a++) {
        attributes[a] = (ea_attribute){.encoding = levels[a].spans ? EA_PLANES : EA_LOOKUP,
                                       .levels = levels[a].count,
                                       .has_missing = levels[a].has_missing,
                                       .fill = levels[a].fill,
                                       .first_level = (uint32_t)first};
        if (!levels[a].spans)
            continue;
        memcpy(spans + first, levels[a].spans, levels[a].count * sizeof *spans);
        place_genes(spans + first, levels[a].count, genes + first);
        first += levels[a].count;
    }
    return EA_OK;
}

static ea_status find_all(const ea_row_index *index, ea_levels *levels, ea_error *err)
{
    const ea_table *table = index->table;
    bool ok = true;
#pragma omp parallel for copyin(ea_current) num_threads(index->dev->threads) schedule(dynamic) reduction(&& : ok)
    for (size_t a = 0; a < table->attributes; a++)
        ok = ok && !ea_current->interrupted &&
             ea_levels_find(&table->columns[a], index->options.max_levels, &levels[a]);
    EA_TRY(ea_poll_interrupt(err));
    return ok ? EA_OK : ea_no_memory(err, "the index");
}

static ea_status find_levels(ea_row_index *index, ea_error *err)
{
    const ea_table *table = index->table;
    ea_levels *levels = calloc(table->attributes, sizeof *levels);
    if (!levels)
        return ea_no_memory(err, "the index");
    ea_status status =
        table->share ? ea_index_code_share(index, levels, err) : find_all(index, levels, err);
    if (status == EA_OK)
        status = describe_attributes(index, levels, err);
    for (size_t a = 0; a < table->attributes; a++)
        free(levels[a].spans);
    free(levels);
    return status;
}

static ea_status reserve(ea_row_index *index, ea_buffer *buffer, size_t bytes, ea_error *err)
{
    return (index->streamed ? ea_buffer_pin : ea_buffer_reserve)(index->dev, buffer, bytes,
                                                                 "the index", err);
}

/* A card keeps the codes if it has room, as it rebuilds its maps from them at little cost. An index
 * that would still leave it under a quarter of its free memory stays on the host. */
static ea_status choose_place(ea_row_index *index, ea_error *err)
{
    bool may_be_lean =
        ea_index_is_large(index) && index->options.copies == 1 && !index->table->share;
    size_t room = 0;
    if (index->dev->cuda)
        EA_TRY(ea_device_free_bytes(index->dev, &room, err));
    index->lean = may_be_lean && ea_index_least_bytes(index) > room / 4 * 3;
    index->streamed = index->dev->cuda && ea_index_least_bytes(index) > room / 4 * 3;
    index->dev->was_full |= index->streamed;
    return EA_OK;
}

/* Beside the table, the host holds the rows' order and numbers, and the codes of one attribute. */
static ea_status check_room(const ea_row_index *index, ea_error *err)
{
    size_t rows = index->table->rows, bytes = ea_table_bytes(index->table);
    bytes +=
        rows * (sizeof(uint32_t) + sizeof(uint16_t)) + index->host.row_count * sizeof(uint32_t);
    if (!index->dev->cuda || index->streamed)
        bytes = ea_plus(bytes, ea_index_least_bytes(index));
    return ea_check_room("learning from a table", rows, bytes, err);
}

static ea_status store_codes(ea_row_index *index, ea_error *err)
{
    size_t bytes = (size_t)index->own_rows * index->table->attributes * sizeof(uint16_t);
    if (index->table->share && !index->dev->cuda)
        return EA_OK;
    EA_TRY(reserve(index, &index->d_codes, bytes, err));
    return index->table->share
               ? ea_device_write(index->dev, index->d_codes.at, index->own_codes, bytes, err)
               : ea_index_make_codes(index, err);
}

/* Only the codes go by numbers, and the CPU reads those where they are. */
static ea_status store_numbers(ea_row_index *index, ea_error *err)
{
    size_t bytes = index->device.position_count * sizeof(uint32_t);
    index->device.codes = index->d_codes.at ? index->d_codes.at : index->own_codes;
    if (!index->dev->cuda)
        return EA_OK;
    EA_TRY(reserve(index, &index->d_numbers, bytes, err));
    index->device.numbers = index->d_numbers.at;
    return ea_device_write(index->dev, index->d_numbers.at, index->host.numbers, bytes, err);
}

ea_status ea_index_need_codes(ea_row_index *index, ea_error *err)
{
    if (!index->lean)
        return EA_OK;
    EA_TRY(store_codes(index, err));
    EA_TRY(store_numbers(index, err));
    index->lean = false;
    return EA_OK;
}

static ea_status upload_description(ea_row_index *index, ea_error *err)
{
    ea_device *dev = index->dev;
    const ea_index *host = &index->host;
    const char *what = "the index";
    EA_TRY(ea_buffer_upload(dev, &index->d_attributes, host->attributes,
                            host->attribute_count * sizeof(ea_attribute), what, err));
    EA_TRY(ea_buffer_upload(dev, &index->d_level_genes, host->level_genes,
                            index->level_count * sizeof(uint32_t), what, err));
    return ea_buffer_upload(dev, &index->d_level_spans, host->level_spans,
                            index->level_count * sizeof(ea_span), what, err);
}

static void set_position_count(ea_index *host, size_t count)
{
    host->position_count = (uint32_t)count;
    /* The count is odd, so that the same block of different maps falls in different cache sets. */
    host->block_count = (uint32_t)ea_ceil_div(count, EA_BLOCK_ROWS) | 1;
}

static ea_status build_on_card(ea_cuda *cuda, const ea_index *index, ea_error *err)
{
    size_t words = (size_t)index->attribute_count * index->block_count * EA_BLOCK_WORDS;
    ea_grid grid = {.blocks = ea_ceil_div(words, 128), .threads = 128};
    return ea_cuda_launch(cuda, "build_index.cu", "build_maps", grid, index, err);
}

/* Streamed maps are built by the host, so that nothing crosses to the card twice. `view` has the
 * attributes from `first` on. */
static ea_status build_maps(ea_row_index *index, ea_index view, uint32_t first, bool stoppable,
                            ea_error *err)
{
    ea_device *dev = index->dev;
    bool on_card = dev->cuda && !index->streamed;
    view.attributes = (on_card ? index->device.attributes : index->host.attributes) + first;
    if (on_card)
        return build_on_card(dev->cuda, &view, err);
    EA_TRY(ea_device_wait(dev, err));
    ea_index_build_cpu(&view, dev->threads, stoppable);
    return stoppable ? ea_poll_interrupt(err) : EA_OK;
}

/* While no row is gone, the order leads from a position to its code, as the numbers would. */
static ea_status build_attribute(ea_row_index *index, uint32_t a, const uint16_t *by_row,
                                 const uint32_t *order, ea_error *err)
{
    ea_index view = index->device;
    view.attribute_count = 1;
    view.codes = by_row;
    view.numbers = order;
    return build_maps(index, view, a, false, err);
}

/* `kept` is NULL if all rows are. */
static ea_status build(ea_row_index *index, const ea_row_set *kept, ea_error *err)
{
    ea_index *stored = &index->device;
    if (index->lean && kept)
        EA_TRY(ea_index_pack_maps(index, kept, err));
    *stored = index->host;
    stored->row_count = index->own_rows;
    if (index->table->share) /* whose positions are their numbers, as the first of all are */
        set_position_count(stored, index->own_rows);
    size_t map_bytes = (size_t)stored->block_count * EA_BLOCK_ROWS / 8;
    /* Only a new index can be given up, as an old one is needed to report the rules so far. */
    bool stoppable = !index->d_maps.at && !index->table->share;
    if (!index->lean)
        EA_TRY(store_numbers(index, err));
    EA_TRY(reserve(index, &index->d_maps, ea_times(index->map_count, map_bytes), err));
    stored->attributes = index->d_attributes.at;
    stored->level_genes = index->d_level_genes.at;
    stored->level_spans = index->d_level_spans.at;
    stored->maps = index->d_maps.at;
    if (!index->lean)
        EA_TRY(build_maps(index, *stored, 0, stoppable, err));
    else if (!kept)
        EA_TRY(ea_index_each_attribute(index, stoppable, build_attribute, err));
    if (index->streamed)
        EA_TRY(ea_stream_prepare(index, err));
    return index->lookups_need_values ? ea_index_need_values(index, err) : EA_OK;
}

ea_status ea_index_restore(ea_row_index *index, ea_error *err)
{
    uint32_t *numbers = (uint32_t *)index->host.numbers, count = index->host.row_count;
#pragma omp parallel for copyin(ea_current)                                                        \
    num_threads(index->dev->threads) if (ea_index_is_large(index))
    for (uint32_t number = 0; number < count; number++)
        numbers[number] = number;
    set_position_count(&index->host, count);
    return build(index, NULL, err);
}

ea_status ea_index_init(ea_row_index *index, ea_error *err)
{
    size_t rows = index->table->rows * index->options.copies;
    if (rows > EA_MAX_ROWS)
        return ea_fail(err, EA_INVALID, "copies: that makes more than %d rows", EA_MAX_ROWS);
    index->host = (ea_index){.numbers = ea_alloc(rows, sizeof(uint32_t)),
                             .attribute_count = (uint32_t)index->table->attributes,
                             .row_count = (uint32_t)rows};
    if (!index->host.numbers)
        return ea_no_memory(err, "the index");
    set_position_count(&index->host, rows);
    index->own_rows = (uint32_t)rows;
    EA_TRY(find_levels(index, err));
    EA_TRY(choose_place(index, err));
    EA_TRY(check_room(index, err));
    if (!index->lean)
        EA_TRY(store_codes(index, err));
    EA_TRY(ea_index_plan(index, (ea_attribute *)index->host.attributes, err));
    if (index->lean && index->has_lookups) {
        EA_TRY(store_codes(index, err));
        index->lean = false;
    }
    EA_TRY(upload_description(index, err));
    return ea_index_restore(index, err);
}

void ea_index_clear(ea_row_index *index)
{
    ea_buffer *buffers[] = {&index->d_attributes,
                            &index->d_level_genes,
                            &index->d_level_spans,
                            &index->d_codes,
                            &index->d_numbers,
                            &index->d_values,
                            &index->d_maps,
                            &index->d_seeds,
                            &index->d_packing,
                            &index->stream.d_resident,
                            &index->stream.d_tiles[0],
                            &index->stream.d_tiles[1]};
    for (size_t i = 0; i < sizeof buffers / sizeof(ea_buffer *); i++)
        ea_buffer_free(index->dev, buffers[i]);
    ea_panels_clear(&index->panels, index->dev);
    free((void *)index->host.attributes);
    free((void *)index->host.level_genes);
    free((void *)index->host.level_spans);
    free((void *)index->host.numbers);
    free(index->own_codes);
}

ea_status ea_index_compact(ea_row_index *index, const ea_row_set *remaining, ea_error *err)
{
    ea_index_pack_numbers(index, remaining);
    set_position_count(&index->host, remaining->count);
    return build(index, remaining, err);
}

static void gather_values(const ea_row_index *index, const uint16_t *codes, size_t first,
                          size_t count, double *values)
{
    size_t attributes = index->table->attributes;
#pragma omp parallel for copyin(ea_current) num_threads(index->dev->threads)
    for (size_t i = 0; i < count; i++)
        for (size_t a = 0; a < attributes; a++) {
            size_t coded = a * index->host.row_count + index->host.numbers[first + i];
            values[i * attributes + a] = ea_index_value(index, a, &index->table->columns[a].cells,
                                                        first + i, codes ? codes[coded] : 0);
        }
}

static ea_status download_codes(const ea_row_index *index, uint16_t **codes, ea_error *err)
{
    size_t cells = index->host.row_count * index->table->attributes;
    *codes = ea_alloc(cells, sizeof **codes);
    if (!*codes)
        return ea_no_memory(err, "the data set's exact values");
    return ea_device_read(index->dev, *codes, index->d_codes.at, cells * sizeof **codes, err);
}

ea_status ea_index_need_values(ea_row_index *index, ea_error *err)
{
    if (index->device.values)
        return EA_OK;
    if (index->table->share)
        return ea_index_share_values(index, err);
    size_t row_bytes = index->table->attributes * sizeof(double), rows = index->host.position_count;
    size_t batch = ea_min(rows, VALUE_BATCH_BYTES / row_bytes);
    EA_TRY(ea_buffer_reserve(index->dev, &index->d_values, rows * row_bytes,
                             "the data set's exact values", err));
    double *values = ea_alloc(batch, row_bytes);
    ea_status status = values ? EA_OK : ea_no_memory(err, "the data set's exact values");
    uint16_t *codes = NULL;
    if (status == EA_OK && index->options.copies > 1)
        status = download_codes(index, &codes, err);
    for (size_t first = 0; first < rows && status == EA_OK; first += batch) {
        size_t count = ea_min(batch, rows - first);
        gather_values(index, codes, first, count, values);
        status = ea_device_write(index->dev, ea_buffer_at(index->d_values, first * row_bytes),
                                 values, count * row_bytes, err);
    }
    free(values);
    free(codes);
    if (status == EA_OK)
        index->device.values = index->d_values.at;
    return status;
}

ea_status ea_index_fetch_seeds(ea_row_index *index, ea_seed_row *seeds, size_t count,
                               ea_index *seed_index, ea_error *err)
{
    size_t bytes = 0;
    ea_place(&bytes, count * index->host.attribute_count, sizeof(uint16_t));
    size_t words = bytes / sizeof(uint64_t);
    size_t numbers_at = ea_place(&bytes, count, sizeof(uint32_t));
    char *memory = ea_alloc_zeroed(bytes, 1);
    if (!memory)
        return ea_no_memory_final(err, "the index");
#pragma omp parallel for copyin(ea_current) num_threads(index->dev->threads) if (index->lean)
    for (size_t i = 0; i < count; i++) {
        ((uint32_t *)(memory + numbers_at))[i] = (uint32_t)i;
        if (seeds[i].position >= index->host.row_count)
            continue;
        (index->lean ? ea_index_code_row : ea_index_own_row)(index, seeds[i].position,
                                                             (uint16_t *)memory + i, count);
        seeds[i].position = (uint32_t)i;
    }
    ea_status status = EA_OK;
    if (index->table->share) /* the other ranks add 0 */
        status = ea_cluster_sum((uint64_t *)memory, words, err);
    if (status == EA_OK)
        status = ea_buffer_upload(index->dev, &index->d_seeds, memory, bytes, "seed rows", err);
    free(memory);
    seed_index->codes = index->d_seeds.at;
    seed_index->numbers = ea_buffer_at(index->d_seeds, numbers_at);
    seed_index->row_count = (uint32_t)count;
    return status;
}
