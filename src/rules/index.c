#include "rules/index.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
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

static ea_status code_all(const ea_row_index *index, ea_levels *levels, uint16_t *codes,
                          ea_error *err)
{
    const ea_table *table = index->table;
    bool ok = true;
#pragma omp parallel for copyin(ea_current) num_threads(index->dev->threads) schedule(dynamic) reduction(&& : ok)
    for (size_t a = 0; a < table->attributes; a++)
        ok = ok && !ea_current->interrupted &&
             ea_levels_code(&table->columns[a], table->rows, index->order,
                            index->options.max_levels, &levels[a], codes + a * table->rows);
    EA_TRY(ea_poll_interrupt(err));
    return ok ? EA_OK : ea_no_memory(err, "the index");
}

static ea_status code_columns(ea_row_index *index, uint16_t *codes, ea_error *err)
{
    const ea_table *table = index->table;
    ea_levels *levels = calloc(table->attributes, sizeof *levels);
    if (!levels)
        return ea_no_memory(err, "the index");
    ea_status status = table->share ? ea_index_code_share(index, levels, err)
                                    : code_all(index, levels, codes, err);
    if (status == EA_OK)
        status = describe_attributes(index, levels, err);
    for (size_t a = 0; a < table->attributes; a++)
        free(levels[a].spans);
    free(levels);
    return status;
}

/* Replaces the rows' codes with those of all their copies. */
static ea_status copy_codes(const ea_row_index *index, uint16_t **codes, ea_error *err)
{
    uint16_t *copied = ea_alloc(index->host.row_count * index->table->attributes, sizeof *copied);
    if (!copied)
        return ea_no_memory(err, "the index");
    ea_index_jitter(index, *codes, copied);
    free(*codes);
    *codes = copied;
    return EA_OK;
}

static ea_status reserve(ea_row_index *index, ea_buffer *buffer, size_t bytes, ea_error *err)
{
    return (index->streamed ? ea_buffer_pin : ea_buffer_reserve)(index->dev, buffer, bytes,
                                                                 "the index", err);
}

/* An index that would leave a card under a quarter of its free memory stays on the host. */
static ea_status store_codes(ea_row_index *index, const uint16_t *codes, ea_error *err)
{
    size_t room, bytes = (size_t)index->own_rows * index->table->attributes * sizeof *codes;
    EA_TRY(ea_device_free_bytes(index->dev, &room, err));
    index->streamed = ea_index_least_bytes(index) > room / 4 * 3;
    index->dev->was_full |= index->streamed;
    EA_TRY(reserve(index, &index->d_codes, bytes, err));
    return ea_device_write(index->dev, index->d_codes.at, codes, bytes, err);
}

static ea_status upload_codes(ea_row_index *index, ea_error *err)
{
    bool shared = index->table->share;
    uint16_t *codes =
        ea_alloc(shared ? 0 : index->table->rows * index->table->attributes, sizeof *codes);
    if (!codes)
        return ea_no_memory(err, "the index");
    ea_status status = code_columns(index, codes, err);
    if (status == EA_OK && index->options.copies > 1 && !shared)
        status = copy_codes(index, &codes, err);
    if (status == EA_OK && index->dev->cuda)
        status = store_codes(index, shared ? index->own_codes : codes, err);
    if (status == EA_OK && !index->dev->cuda && !shared)
        return ea_buffer_adopt(index->dev, &index->d_codes, codes,
                               index->own_rows * index->table->attributes * sizeof *codes,
                               "the data set", err);
    free(codes);
    return status;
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

/* Streamed maps are built by the host, so that nothing crosses to the card twice. */
static ea_status build_maps(ea_row_index *index, bool stoppable, ea_error *err)
{
    ea_device *dev = index->dev;
    ea_index on_host = index->device;
    if (dev->cuda && !index->streamed)
        return build_on_card(dev->cuda, &index->device, err);
    on_host.attributes = index->host.attributes;
    EA_TRY(ea_device_wait(dev, err));
    ea_index_build_cpu(&on_host, dev->threads, stoppable);
    if (stoppable)
        EA_TRY(ea_poll_interrupt(err));
    return index->streamed ? ea_stream_prepare(index, err) : EA_OK;
}

static ea_status build(ea_row_index *index, ea_error *err)
{
    ea_index *stored = &index->device;
    *stored = index->host;
    stored->row_count = index->own_rows;
    if (index->table->share) /* whose positions are their numbers, as the first of all are */
        set_position_count(stored, index->own_rows);
    size_t map_bytes = (size_t)stored->block_count * EA_BLOCK_ROWS / 8;
    size_t number_bytes = stored->position_count * sizeof(uint32_t);
    /* Only a new index can be given up, as an old one is needed to report the rules so far. */
    bool stoppable = !index->d_maps.at && !index->table->share;
    EA_TRY(reserve(index, &index->d_numbers, number_bytes, err));
    EA_TRY(
        ea_device_write(index->dev, index->d_numbers.at, index->host.numbers, number_bytes, err));
    EA_TRY(reserve(index, &index->d_maps, ea_times(index->map_count, map_bytes), err));
    stored->attributes = index->d_attributes.at;
    stored->level_genes = index->d_level_genes.at;
    stored->level_spans = index->d_level_spans.at;
    stored->codes = index->d_codes.at ? index->d_codes.at : index->own_codes;
    stored->numbers = index->d_numbers.at;
    stored->maps = index->d_maps.at;
    EA_TRY(build_maps(index, stoppable, err));
    return index->lookups_need_values ? ea_index_need_values(index, err) : EA_OK;
}

ea_status ea_index_restore(ea_row_index *index, ea_error *err)
{
    for (uint32_t number = 0; number < index->host.row_count; number++)
        ((uint32_t *)index->host.numbers)[number] = number;
    set_position_count(&index->host, index->host.row_count);
    return build(index, err);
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
    EA_TRY(upload_codes(index, err));
    EA_TRY(ea_index_plan(index, (ea_attribute *)index->host.attributes, err));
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
                            &index->stream.d_resident,
                            &index->stream.d_tiles[0],
                            &index->stream.d_tiles[1]};
    for (size_t i = 0; i < sizeof buffers / sizeof(ea_buffer *); i++)
        ea_buffer_free(index->dev, buffers[i]);
    free((void *)index->host.attributes);
    free((void *)index->host.level_genes);
    free((void *)index->host.level_spans);
    free((void *)index->host.numbers);
    free(index->own_codes);
}

ea_status ea_index_compact(ea_row_index *index, const uint32_t *remaining, ea_error *err)
{
    uint32_t *numbers = (uint32_t *)index->host.numbers, kept = 0;
    for (uint32_t position = 0; position < index->host.position_count; position++) {
        numbers[kept] = numbers[position];
        kept += ea_bit(remaining, position);
    }
    set_position_count(&index->host, kept);
    return build(index, err);
}

static void gather_values(const ea_row_index *index, const uint16_t *codes, size_t first,
                          size_t count, double *values)
{
    size_t attributes = index->table->attributes;
#pragma omp parallel for copyin(ea_current) num_threads(index->dev->threads)
    for (size_t i = 0; i < count; i++)
        for (size_t a = 0; a < attributes; a++) {
            size_t coded = a * index->host.row_count + index->host.numbers[first + i];
            values[i * attributes + a] = ea_index_value(index, a, index->table->columns[a].cells,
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
