/* Makes the codes of a table that one rank holds. A large one goes an attribute at a time, so the
 * host never holds more codes than the index keeps. */
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"
#include "device/cuda.h"
#include "index_jobs.h"
#include "rules/index.h"

enum { GROUP_CELLS = 1 << 24, CARD_THREADS = 256 };

ea_levels ea_index_levels(const ea_row_index *index, size_t a)
{
    const ea_attribute *attribute = &index->host.attributes[a];
    ea_span *spans = (ea_span *)index->host.level_spans + attribute->first_level;
    return (ea_levels){attribute->levels, attribute->fill, attribute->has_missing,
                       ea_is_nominal(attribute) ? NULL : spans};
}

bool ea_index_code_column(const ea_row_index *index, uint32_t a, const ea_cells *cells,
                          const ea_levels *levels, int threads, uint16_t *codes)
{
    size_t rows = index->table->rows;
    bool copied = index->options.copies > 1;
    uint16_t *by_row = ea_alloc(rows, (1 + copied) * sizeof *by_row);
    if (!by_row || !ea_levels_code(levels, cells, threads, by_row)) {
        free(by_row);
        return false;
    }
    uint16_t *by_number = copied ? by_row + rows : codes;
    const uint32_t *order = index->order;
#pragma omp parallel for copyin(ea_current) num_threads(threads) if (threads > 1)
    for (size_t i = 0; i < rows; i++)
        by_number[i] = by_row[order[i]];
    if (copied)
        ea_jitter_column(index, a, levels->count, by_number, codes);
    free(by_row);
    return true;
}

/* The threads share out the rows of one attribute, or else the attributes. */
static bool code_group(const ea_row_index *index, size_t first, size_t count, uint16_t *codes)
{
    int threads = index->dev->threads, inner = ea_index_is_large(index) ? threads : 1;
    bool ok = true;
#pragma omp parallel for copyin(ea_current) num_threads(threads) schedule(dynamic) reduction(&& : ok) \
    if (count > 1)
    for (size_t a = first; a < first + count; a++) {
        ea_levels levels = ea_index_levels(index, a);
        ok =
            ok && ea_index_code_column(index, (uint32_t)a, &index->table->columns[a].cells, &levels,
                                       inner, codes + (a - first) * index->host.row_count);
    }
    return ok;
}

static ea_status code_on_host(ea_row_index *index, ea_error *err)
{
    ea_device *dev = index->dev;
    size_t attributes = index->table->attributes, rows = index->host.row_count;
    size_t group = ea_min(attributes, ea_max((size_t)dev->threads, GROUP_CELLS / (rows + 1)));
    group = ea_index_is_large(index) ? 1 : group;
    uint16_t *staged = ea_alloc(dev->cuda ? group * rows : 0, sizeof *staged);
    ea_status status = staged ? EA_OK : ea_no_memory(err, "the index");
    for (size_t first = 0; first < attributes && status == EA_OK; first += group) {
        size_t count = ea_min(group, attributes - first);
        uint16_t *to = ea_buffer_at(index->d_codes, first * rows * sizeof *to);
        status = code_group(index, first, count, dev->cuda ? staged : to)
                     ? ea_poll_interrupt(err)
                     : ea_no_memory(err, "the index");
        if (status == EA_OK && dev->cuda)
            status = ea_device_write(dev, to, staged, count * rows * sizeof *to, err);
    }
    free(staged);
    return status;
}

ea_status ea_index_each_attribute(ea_row_index *index, bool stoppable, ea_attribute_visit *visit,
                                  ea_error *err)
{
    ea_device *dev = index->dev;
    size_t rows = index->table->rows, bytes = rows * sizeof(uint16_t);
    bool on_card = dev->cuda && !index->streamed;
    ea_buffer d_by_row = {0}, d_order = {0};
    ea_staging staged = {0};
    ea_status status = EA_OK;
    if (on_card)
        status = ea_buffer_upload(dev, &d_order, index->order, rows * sizeof *index->order,
                                  "the index", err);
    for (uint32_t a = 0; a < index->table->attributes && status == EA_OK; a++) {
        ea_levels levels = ea_index_levels(index, a);
        status = ea_staging_reserve(dev, &staged, bytes, "the index", err);
        uint16_t *by_row = staged.at;
        if (status == EA_OK &&
            !ea_levels_code(&levels, &index->table->columns[a].cells, dev->threads, by_row))
            status = ea_no_memory(err, "the index");
        if (status == EA_OK && on_card)
            status = ea_buffer_upload(dev, &d_by_row, by_row, bytes, "the index", err);
        if (status == EA_OK)
            status = visit(index, a, on_card ? d_by_row.at : by_row,
                           on_card ? d_order.at : index->order, err);
        if (status == EA_OK && stoppable)
            status = ea_poll_interrupt(err);
    }
    ea_buffer_free(dev, &d_by_row);
    ea_buffer_free(dev, &d_order);
    ea_staging_free(dev, &staged);
    return status;
}

static ea_status order_on_card(ea_row_index *index, uint32_t a, const uint16_t *by_row,
                               const uint32_t *order, ea_error *err)
{
    uint32_t rows = index->host.row_count;
    ea_order_job job = {by_row, order, (uint16_t *)index->d_codes.at + (size_t)a * rows, rows};
    ea_grid grid = {.blocks = ea_ceil_div(rows, CARD_THREADS), .threads = CARD_THREADS};
    return ea_cuda_launch(index->dev->cuda, "move_index.cu", "order_codes", grid, &job, err);
}

ea_status ea_index_make_codes(ea_row_index *index, ea_error *err)
{
    bool by_card = index->dev->cuda && !index->streamed && ea_index_is_large(index) &&
                   index->options.copies == 1;
    return by_card ? ea_index_each_attribute(index, true, order_on_card, err)
                   : code_on_host(index, err);
}

void ea_index_code_row(const ea_row_index *index, size_t position, uint16_t *codes, size_t step)
{
    size_t row = ea_index_row(index, position);
    for (size_t a = 0; a < index->table->attributes; a++) {
        ea_levels levels = ea_index_levels(index, a);
        codes[a * step] = ea_code_of(&levels, ea_cells_at(&index->table->columns[a].cells, row));
    }
}
